"""Registering gitmem in the configuration files of agent clients."""

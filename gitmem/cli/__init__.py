"""The shell commands. No other package imports click."""

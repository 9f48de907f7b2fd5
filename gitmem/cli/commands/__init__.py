"""The commands, each in a module that is named after it or its group."""

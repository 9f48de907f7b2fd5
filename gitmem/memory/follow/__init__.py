"""Following: importing a source again whenever it changes."""

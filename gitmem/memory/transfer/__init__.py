"""Transfer: importing other tools' memory, and exporting a scope."""

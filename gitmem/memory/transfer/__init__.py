"""Transfer: importing other tools' memory."""

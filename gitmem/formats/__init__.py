"""Other tools' files, to and from the model."""

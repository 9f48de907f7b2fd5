"""Reading other tools' files into the model, and writing them from it."""

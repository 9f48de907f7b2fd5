"""What brings a fact up: the files that it covers, and the commands that it names."""

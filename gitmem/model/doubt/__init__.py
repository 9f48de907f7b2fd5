"""What a fact's text shows of whether it still holds: its rivals, and the code that it cites."""

"""What the hooks tell an agent. It is worded as a record, and no stored text can pass for the wording around it."""

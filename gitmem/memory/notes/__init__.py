"""Notes: reading, editing and weighing them."""

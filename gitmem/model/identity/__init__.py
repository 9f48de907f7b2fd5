"""Which entity is which: ids, and pairing the versions that have them."""

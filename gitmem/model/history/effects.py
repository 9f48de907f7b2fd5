"""What a commit did to an item, as bits. They say who wrote or pinned a fact, and what a review takes first."""

ADDED = 1
GUESSED = 2  # the fact is tentative, and was nothing more before
CHANGED = 4
REMOVED = 8
RETRACTED = 16  # or given an end
UNPINNED = 32
PINNED = 64  # or a core note is changed, or an entity with a pin is renamed
PIN_KEPT = 128  # with PINNED: the fact has only kept, or got back, an earlier pin
IN_CORE = 256  # with PINNED: it is a core note

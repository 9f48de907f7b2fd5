"""What a commit did to an item, as bits. They say who wrote or pinned a fact, and what a review takes first."""

ADDED = 1
GUESSED = 2  # the fact is tentative, and was nothing more before
CHANGED = 4
REMOVED = 8
RETRACTED = 16
UNPINNED = 32
PINNED = 64  # or written into a core note
PIN_KEPT = 128  # with PINNED: a merge, an undo or a correction has only brought an earlier pin along

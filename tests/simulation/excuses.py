"""Which reports excuse a difference from the ledger. A report excuses only the item that it is about."""

import re

from simulation.ledger import subject

# The few decisions that cannot name each item: their words, and the faults and items that they cover.
_OF_A_WHOLE_ENTITY = [
    ("part of its note", "back twice", "line"),
    ("deleted on one side and added to on the other", "back", "line|fact"),  # its whole note, and a corrected fact
    ("was merged into it on one side, and into another", "back twice misdirected", "line|fact|relation"),
    ("cannot tell whether the entity was", "back", "line|fact|relation"),
    ("the entity was brought back", "back", "line|fact|relation"),
    (r"cannot tell whether .* and \d+ more", "back twice", "line|fact|relation"),
    (r" and \d+ more was brought back", "back", "line|fact|relation"),
]


def is_reported(fault, decisions, owners_names=()):
    item = subject(fault.item)
    names = {name for place in fault.places for name in (place.name, place.target)}
    naming = [one.decision for one in decisions if re.search(rf'"{re.escape(item)}\b', one.decision)]
    if fault.kind == "lost" and item == fault.item:
        of_its_entity = (one.decision for one in decisions if one.entity in owners_names)
        whole = (text for text in of_its_entity if re.search(r"^the entity came again| more came again", text))
        return any("stays removed" in text for text in (*naming, *whole))
    return (bool(naming) and fault.kind != "misplaced") or any(
        one.entity in names and re.search(words, one.decision) and fault.kind in kinds and re.match(items, item)
        for one in decisions
        for words, kinds, items in _OF_A_WHOLE_ENTITY
    )

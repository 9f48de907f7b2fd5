"""Saying the library's messages as they hold on the page, which shows no ids and has buttons for most commands."""

import re

from gitmem.model.facts import ID_LENGTH

STAYS_IN_HISTORY = "History keeps the text. To be rid of something private, use Erase."

_ID = f"[0-9a-f]{{{ID_LENGTH}}}"
_REWORDINGS = {
    r'This scope has no fact with the id ".*"\.': "That fact has been changed or removed meanwhile.",
    r"Recall or list the facts for their ids\.": "Look at what is there now.",
    r"Entity with name (.*) not found": r'There is no entity "\1".',
    r"`gitmem restore` can bring it back\.": "It is deleted. Browse lists it under Deleted, and can bring it back.",
    r"`gitmem scope restore .*` brings it back\.": "Open it to bring it back.",
    rf"(?<=^That fact is there already), (\w+), as {_ID}": r", and is \1.",
    rf"(?<=bring it back there): gitmem confirm {_ID} --scope .*": ".",
    rf"(?<=If it is true, )`gitmem confirm {_ID}`\.$": "undo this.",
    r"with `gitmem review`, or pin or unpin it with `gitmem confirm`": "under Review, or pin or unpin it yourself",
    r"For that, run `gitmem revert --run \w+` with .*": "Revert that in the other scope's Timeline.",
    r"To purge it too: gitmem purge .*": "Open it there to erase it too.",
    r"and purge again with --yes": "and erase it again",
    rf': {_ID} "': ': "',  # a rival's id
    r"(?<=^That fact is there already, and is )working": "pinned",
}


def for_page(message: str) -> str:
    for pattern, replacement in _REWORDINGS.items():
        message = re.sub(pattern, replacement, message)
    return message

"""Answering the page's requests for a change, each with the function of its name, over the shell's own functions.

With `preview`, an action only shows its result. Given the `seen` of that preview, it does exactly that or nothing.
"""

from collections.abc import Callable

from gitmem.web.actions.entities import delete, discard_draft, edit_note, keep_draft, move, relate, rename, unrelate
from gitmem.web.actions.facts import correct, cue, expire, judge, remember
from gitmem.web.actions.history import merge, restore, restore_scope, revert, settle, sync
from gitmem.web.actions.purging import purge
from gitmem.web.request import PageRequest

_OF_FACTS = (remember, judge, correct, expire, cue)
_OF_ENTITIES = (edit_note, keep_draft, discard_draft, relate, unrelate, rename, delete, move)
_OF_HISTORY = (revert, restore, settle, restore_scope, merge, sync, purge)
ACTIONS: dict[str, Callable[[PageRequest], object]] = {
    action.__name__: action for action in (*_OF_FACTS, *_OF_ENTITIES, *_OF_HISTORY)
}

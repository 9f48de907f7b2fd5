"""The notes that a person has begun to edit on the page. They stay on this machine, and outlive its server."""

from typing import NamedTuple

from gitmem.memory.purge.erase import Eraser, Target
from gitmem.memory.purge.kept_out import KeptOut
from gitmem.memory.purge.records import NOTE_DRAFTS
from gitmem.store.scope import Scope
from gitmem.store.state import StateFile
from gitmem.store.store import Store


class NoteDraft(NamedTuple):
    name: str  # of its entity, when it was last kept
    base: str  # the note as it was opened
    text: str


def drafts_of(scope: Scope) -> dict[str, NoteDraft]:
    """Return the scope's drafts, by their entities' ids."""
    kept = StateFile(scope.store.repo, NOTE_DRAFTS).read().get(scope.name, {})
    return {key: NoteDraft(**fields) for key, fields in kept.items()}


def keep(store: Store, scope: Scope, key: str, draft: NoteDraft) -> None:
    """Keep the draft of the entity with this id. One that changes nothing is dropped."""
    with store.edit_state(NOTE_DRAFTS) as state:
        own = state.setdefault(scope.name, {})
        own[key] = without_purged(store, scope, draft)._asdict()
        if draft.text == draft.base:
            del own[key]


def discard(store: Store, scope: Scope, key: str) -> None:
    if key in drafts_of(scope):
        keep(store, scope, key, NoteDraft("", "", ""))


def without_purged(store: Store, scope: Scope, draft: NoteDraft) -> NoteDraft:
    """Erase what has been purged from the note since it was opened, so that a draft does not bring it back."""
    purged = KeptOut(store, scope).texts_in(draft.base)
    return NoteDraft(*map(Eraser(Target(list(purged))).text, draft)) if purged else draft

"""The notes that a person has begun to edit on the page. They stay on this machine, and outlive its server."""

from contextlib import suppress
from typing import NamedTuple

from gitmem.cache.view import View
from gitmem.errors import NotFound, Outdated
from gitmem.memory.history.lives import find_life, life_by_id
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
    """Return the scope's drafts, by the ids that their entities have now."""
    kept = StateFile(scope.store.repo, NOTE_DRAFTS).read().get(scope.name, {})

    def query(view: View) -> dict[str, NoteDraft]:
        found: dict[str, NoteDraft] = {}
        for key, fields in kept.items():
            now = _present_id(view, key, draft := NoteDraft(**fields))
            found[key if now in kept or now in found else now] = draft
        return found

    return scope.read(query) if kept else {}


def _present_id(view: View, key: str, draft: NoteDraft) -> str:
    """Follow an id that a sync has joined with another, or that a purge has changed as its file does not state it."""
    with suppress(NotFound):
        return (life_by_id(view, key) or find_life(view, draft.name)).ids[0]
    return key


def keep(scope: Scope, key: str, draft: NoteDraft, replacing: str) -> None:
    """Keep the draft of the entity with this id, in place of the text that was kept. One that changes nothing goes."""
    with scope.store.edit_state(NOTE_DRAFTS) as state:
        drafts = drafts_of(scope)
        if key in drafts and drafts[key].text not in (replacing, draft.text):
            raise Outdated("This note has a newer draft, from another tab.", "Save this one, and that one opens.")
        drafts[key] = draft
        state[scope.name] = {key: one._asdict() for key, one in drafts.items() if one.text != one.base}


def discard(scope: Scope, key: str, text: str) -> None:
    """Drop the entity's draft if it has this text. Another tab's stays."""
    with suppress(Outdated):
        if key in drafts_of(scope):
            keep(scope, key, NoteDraft("", "", ""), text)


def without_purged(store: Store, scope: Scope, draft: NoteDraft, note: str) -> NoteDraft:
    """Erase what a purge has taken out of the draft's `note`, so that a draft from before does not bring it back."""
    kept_out = KeptOut(store, scope)
    purged = kept_out.texts_in(draft.base) - kept_out.texts_in(note)
    return NoteDraft(*map(Eraser(Target(list(purged))).text, draft)) if purged else draft

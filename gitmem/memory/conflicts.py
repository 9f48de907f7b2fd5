"""What merges had to decide, until a person has answered it or changed what it is about.

An answer is a commit, so every machine learns of it, and undoing it opens the decision again.
"""

import hashlib
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from gitmem.cache.view import View
from gitmem.model import times
from gitmem.model.diff import note_lines
from gitmem.model.entity import Entity, Fact
from gitmem.model.facts import SearchEntry, fact_id
from gitmem.model.history import items
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.history.message import MIGRATE, SETTLE
from gitmem.model.markdown.links import blanked
from gitmem.model.merge.decisions import NOTE_CLASH, RIVALS, UNSEEN, MergeDecision
from gitmem.model.text import Json, count, quote, shorten
from gitmem.store.scope import Scope, reads, writes
from gitmem.store.state import StateFile
from gitmem.store.write.draft import Draft

AS_MERGED = "merged"
_FIELDS = ("name", "type", "path")


class OpenDecision(NamedTuple):
    merge: LogEntry
    decision: MergeDecision
    rivals: tuple[SearchEntry, ...] = ()  # if it is about two replacements of one fact, which `tidy` finds too

    @property
    def id(self) -> str:
        return hashlib.sha256(self.decision.encode().encode()).hexdigest()[:8]

    def as_json(self) -> Json:
        made = {"commit": self.merge.commit, "time": times.iso(self.merge.time), "id": self.id}
        return self.decision._asdict() | made


def waiting(scope: Scope) -> list[OpenDecision]:
    """List the open decisions, newest first. A decision that two replicas both made counts once."""
    return list({one.decision: one for one in reversed(_open(scope))}.values())[::-1]


@writes(SETTLE)
def dismiss(draft: Draft, decisions: Sequence[MergeDecision]) -> None:
    """Accept these decisions as they were made."""
    if decisions:
        record_answer(draft, decisions, AS_MERGED)
        what = shorten(decisions[0].entity, 40) if len(decisions) == 1 else count(len(decisions), "decision")
        draft.subject = f"Leave {what} as merged"


def record_answer(draft: Draft, decisions: Iterable[MergeDecision], answer: str) -> None:
    draft.settles, draft.answer, draft.is_a_record = list(decisions), answer, True


def disputed(decision: str, entities: Iterable[Entity]) -> set[Hashable]:
    """Return the parts of these entities that a decision names, in a form that no rename of another entity changes."""

    def is_named(text: str) -> bool:
        return bool(words := text[:20].split()) and words[0] in decision and quote(text) in decision

    found: set[Hashable] = set()
    for entity in entities:
        found.update((field, getattr(entity, field)) for field in _FIELDS if decision.startswith(f"its {field} "))
        found.update(one for one in entity.properties if decision.startswith(f"the property {quote(one.key)}"))
        found.update(one for one in entity.relations if is_named(" ".join(one)))
        if decision.startswith(NOTE_CLASH) or decision.endswith(UNSEEN):  # an earlier release did not name the lines
            found.update(blanked(line) for line in note_lines(entity.note) if decision == NOTE_CLASH or is_named(line))
        if not decision.startswith(NOTE_CLASH):
            found.update(_apart_from_names(fact) for fact in entity.facts if is_named(fact.text))
    return found


def _parts(entity: Entity) -> Iterator[Hashable]:
    yield from ((field, getattr(entity, field)) for field in _FIELDS)
    yield from (*entity.properties, *entity.relations, *map(blanked, note_lines(entity.note)))
    yield from map(_apart_from_names, entity.facts)


def _apart_from_names(fact: Fact) -> Fact:
    return fact._replace(text=blanked(fact.text), replaces="")


@reads
def _open(view: View) -> list[OpenDecision]:
    dismissed = set(StateFile(view.repo, "dismissed").read().get(view.scope, ()))  # as releases before 0.3 kept answers

    def is_answered(one: OpenDecision) -> bool:
        answers = (commit for commit in view.history.answers(one.decision) if not view.provenance.is_undone(commit))
        key = hashlib.sha256(f"{one.merge.time} {one.decision.encode()}".encode()).hexdigest()[:16]
        return key in dismissed or any(not view.ancestry.descends(one.merge.commit, commit) for commit in answers)

    made = (OpenDecision(*pair) for pair in view.history.decisions())
    rivals = [one for one in rival_replacements(view) if not is_answered(one)]
    standing = [one for one in made if not is_answered(one) and _stands(view, one)]
    return sorted([*rivals, *standing], key=lambda one: -one.merge.depth)


def rival_replacements(view: View) -> Iterator[OpenDecision]:
    """Yield a decision for each fact that replaced the same one as a newer fact, with the merge that joined them."""
    if not (forks := view.provenance.forks()):
        return
    from gitmem.memory.doubt.reasons import Doubts

    doubts = Doubts(view)
    for old in (entry for known in sorted(forks) for entry in view.search.by_id(fact_id(*known))):
        if not old.retracted and (doubt := doubts.by_replacement(old)) and (new := doubt.rival):
            said = f"{quote(old.text)} and {quote(new.text)} replaced the same fact; both stay, the first in doubt"
            saves = [view.history.first_change(one.entity, items.fact_key(one.text)) for one in (old, new)]
            yield OpenDecision(_joining(view, list(filter(None, saves))), MergeDecision(old.entity, said), (old, new))


def _joining(view: View, entries: list[LogEntry]) -> LogEntry:
    """Return the first commit that comes of all these."""
    later = reversed(list(view.history.select(below=max(entry.depth for entry in entries) - 1)))
    return next(one for one in later if all(view.ancestry.descends(one.commit, entry.commit) for entry in entries))


def _stands(view: View, one: OpenDecision) -> bool:
    """Say whether all that a decision names is as the merge left it. One that names nothing stands until any edit."""
    merge, (name, decision) = one.merge, one.decision
    merged = list(filter(None, [view.snapshot(merge.commit).get(name)]))
    if decision.startswith(RIVALS):  # the second may be in an entity of its own
        for parent in view.ancestry.parents(merge.commit):
            merged += view.changes(parent, merge.commit)[1].values()
    concerned = (entity for entity in merged if disputed(decision, [entity]))
    holders = (view.identities.holder(view.present, entity.identity) for entity in concerned)
    if named := disputed(decision, merged):
        return named <= {part for entity in holders if entity for part in _parts(entity)}
    if merged and decision.endswith(("on the other; it stays removed", UNSEEN)):  # it names what was left out
        present = view.identities.holder(view.present, merged[0].identity)
        return bool(present and not disputed(decision, [present]))
    return not _is_edited(view, merge, view.history.select(merged[0].identity) if merged else view.history.log(name))


def _is_edited(view: View, merge: LogEntry, log: Iterable[LogEntry]) -> bool:
    """Say whether someone who could see the merge made one of these commits. Merges and undone edits do not count."""
    later = {entry.commit: entry for entry in log if entry.depth > merge.depth}
    undoing = {commit for commit, entry in later.items() if later.keys() & entry.message.reverts}
    edits = [
        commit
        for commit, entry in later.items()
        if entry.message.op not in ("pull", SETTLE, MIGRATE)
        and commit not in undoing
        and not (undoing and view.provenance.is_undone(commit))
    ]
    return bool(edits) and not view.ancestry.only_in([merge.commit], edits)

"""The facts and passages whose ids a commit has put an end to."""

from collections.abc import Iterator
from typing import NamedTuple

from gitmem.model.entity import Entity, Side, without_shared_facts
from gitmem.model.facts import fact_id, passage_id
from gitmem.model.identity.pairing import Successors
from gitmem.model.markdown.links import blanked
from gitmem.model.search.entries import passages_of


class Departure(NamedTuple):
    id: str
    entity: str
    kind: str  # "fact" or "passage"
    text: str
    heir: str  # its new id, if a rename has only taken it along or mended its links


def departures(before: Side, after: Side, renamed: Successors) -> Iterator[Departure]:
    for name, old in before.items():
        new = after.get(renamed.get(name, name)) or Entity(name)
        has_passages = (old.name, old.note) != (new.name, new.note)
        if new.name == name:
            old, new = without_shared_facts(old, new)
        had, has = _texts(old, has_passages), _texts(new, has_passages)
        same = {said: key for key, said in has.items()}
        relinked = {(kind, blanked(text)): key for key, (kind, text) in has.items() if renamed}
        for key, (kind, text) in had.items():
            if key not in has:
                yield Departure(
                    key, name, kind, text, same.get((kind, text)) or relinked.get((kind, blanked(text)), "")
                )


def _texts(entity: Entity, has_passages: bool) -> dict[str, tuple[str, str]]:
    """Return the kind and the text of each fact, and perhaps of each passage, by its id."""
    passages = passages_of(entity) if has_passages and entity.note else []
    found = {passage_id(entity.name, text): ("passage", text) for _, text in passages}
    return found | {fact_id(entity.name, fact.text): ("fact", fact.text) for fact in entity.facts}

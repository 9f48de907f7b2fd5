"""Keeping credentials out of history, where they would stay and be pushed. No message here repeats one."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from gitmem.errors import Refused
from gitmem.model import credentials
from gitmem.model.credentials import Credential
from gitmem.model.entity import Entity
from gitmem.model.facts import FACT_TYPE
from gitmem.model.text import quote

_HINT = (
    "Git never forgets, so nothing was saved. Note where the secret is kept instead. "
    "A person can switch this guard off with the setting secrets.guard."
)


def check_text(text: str, what: str) -> None:
    if credential := next(credentials.find(text), None):
        raise Refused(f"The {what} holds {credential.kind}.", _HINT)


def check_entities(after: Iterable[Entity], before: Iterable[Entity]) -> None:
    """Refuse a new credential. One that was there before passes, or its entity could never be mended or renamed."""
    found = [(entity, credential) for entity in after for credential in in_entity(entity)]
    known = {credential for entity in before for credential in in_entity(entity)} if found else set()
    for entity, credential in found:
        if credential not in known:
            # A fact's own entity is named by its opening words, which may end in the middle of the secret.
            about = "The fact" if entity.type == FACT_TYPE else f"The entity {quote(entity.name)}"
            raise Refused(f"{about} would hold {credential.kind}.", _HINT)


def in_entity(entity: Entity) -> Iterator[Credential]:
    texts = [entity.name, entity.type, entity.note, entity.path, *entity.formerly]
    texts += [text for fact in entity.facts for text in fact.writings]
    texts += [text for pair in (*entity.relations, *entity.properties) for text in pair]
    # The file may have more, such as a link's label.
    labels = entity.stored.decode(errors="replace") if b"|" in entity.stored else ""
    return credentials.find("\0".join([*texts, labels]))


def without_credentials(entity: Entity) -> tuple[Entity | None, list[str]]:
    """Drop each fact, relation, property and line of the note that has a credential.

    Return the rest, or None if that is nothing or is still unsafe, and the kinds that were found.
    """
    kinds = [credential.kind for credential in in_entity(entity)]
    if not kinds:
        return entity, []
    facts = tuple(fact for fact in entity.facts if not any(credentials.find("\0".join(fact.writings))))
    relations = tuple(one for one in entity.relations if not any(credentials.find("\0".join(one))))
    properties = tuple(one for one in entity.properties if not any(credentials.find(one.lines)))
    unsafe = credentials.lines_with(entity.note)
    note = "\n".join(line for number, line in enumerate(entity.note.split("\n")) if number not in unsafe)
    rest = replace(entity, note=note, facts=facts, relations=relations, properties=properties, stored=b"")
    is_emptied = entity.type == FACT_TYPE or (entity.note and not (note.strip() or facts or relations))
    return None if is_emptied or any(in_entity(rest)) else rest, list(dict.fromkeys(kinds))

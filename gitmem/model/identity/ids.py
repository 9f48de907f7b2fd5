"""An entity's id: 16 hex digits, which stay with it whatever it is called."""

import hashlib
import re
from collections.abc import Collection

from gitmem.model.entity import Entities, Entity, Side
from gitmem.model.markdown.links import WIKILINK

SHORT_ID = 6  # digits, which tell namesakes apart

_APART = re.compile(rf".* \(([0-9a-f]{{{SHORT_ID}}})\)")


def as_id(digest: bytes) -> str:
    return "abcdef"[digest[0] % 6] + digest.hex()[1:16]  # YAML would take some runs of digits for a number


def derived_id(origin: str, name: str) -> str:
    """Return the id that every machine gives to the entity which a commit or an import has created under this name."""
    return as_id(hashlib.sha256(f"{origin} {name}".encode()).digest())


def having_ids(side: Side, ids: Collection[str]) -> Entities:
    """Pick the entities that have one of these ids."""
    return {name: entity for name, entity in side.items() if set(ids) & set(entity.identity)}


def name_apart(entity: Entity, name: str) -> str:
    """Return the name that an entity takes while another has the one that it should have."""
    return f"{name[:200]} ({entity.identity[0][:SHORT_ID]})"


def names_apart_in(entity: Entity) -> list[tuple[str, str]]:
    """List the targets of an entity's links and relations that `name_apart` may have made, each with its short id."""
    texts = (text for text in (entity.note, *(fact.text for fact in entity.facts)) if ")]]" in text)
    targets = [link["target"] for text in texts for link in WIKILINK.finditer(text)]
    targets += (relation.target for relation in entity.relations)
    return [(target, found[1]) for target in targets if (found := _APART.fullmatch(target))]


def plain_name(name: str) -> str:
    """Return a name without what `name_apart` has added."""
    return name.rpartition(" (")[0] if _APART.fullmatch(name) else name

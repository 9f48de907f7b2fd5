"""A person's word that two facts are both true, or two entities distinct.

It is a line of one entity's front matter, so it is synced, moved and reverted like anything else, in any format.
"""

from dataclasses import replace

from gitmem.model.doubt.citations import text_key
from gitmem.model.entity import Entity, Property
from gitmem.model.markdown.links import blanked

_PREFIX = "gitmem-keep-"


def verdict_key(one: str, other: str) -> str:
    """Return the property's key for two facts' texts or two names, in either order."""
    return _PREFIX + text_key("\0".join(sorted(map(blanked, (one, other)))))


def verdicts_in(entity: Entity) -> list[str]:
    return [entry.key for entry in entity.properties if entry.key.startswith(_PREFIX)]


def with_verdict(entity: Entity, one: str, other: str) -> Entity:
    key = verdict_key(one, other)
    return replace(entity, properties=tuple(dict.fromkeys([*entity.properties, Property(key, f"{key}: both")])))

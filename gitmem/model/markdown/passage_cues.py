"""The cues of a note's passages. They stand in its front matter, so that the note itself keeps its bytes."""

from binascii import crc32
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from gitmem.model.entity import Entity
from gitmem.model.markdown import frontmatter

_WHEN, _FILES = "gitmem-when-", "gitmem-files-"  # each is followed by a hash of the passage


def labels(passages: Sequence[tuple[int, str]]) -> dict[str, str]:
    """Map each passage, given after its item, to the hash that its cues stand under.

    That is of its first block, so that it outlasts an edited heading, unless another passage has the same block.
    """
    uses = Counter(item for item, _ in passages)
    return {text: f"{item & 0xFFFFFFFF if uses[item] == 1 else crc32(text.encode()):08x}" for item, text in passages}


def of(label: str, lines: Mapping[str, str]) -> tuple[str, tuple[str, ...]]:
    """Return the `when` and the `files` of a passage, given the `lines` of its entity's properties by their keys."""
    when, files = (
        frontmatter.value_of(lines[key]) if key in lines else None for key in (_WHEN + label, _FILES + label)
    )
    return ", ".join(_listed(when)), tuple(_listed(files))


def with_cues(entity: Entity, label: str, when: str, files: tuple[str, ...]) -> Entity:
    entries = {one.key: one for one in entity.properties}
    for key, value in ((_WHEN + label, when), (_FILES + label, files)):
        if value:
            entries[key] = frontmatter.entry_for(key, value)
        else:
            entries.pop(key, None)
    return replace(entity, properties=tuple(entries.values()))


def has_any(entity: Entity) -> bool:
    return any(one.key.startswith((_WHEN, _FILES)) for one in entity.properties)


def only_for(entity: Entity, present: Iterable[str]) -> Entity:
    """Return the entity without the cues of passages other than those with these labels."""
    known = {prefix + label for label in present for prefix in (_WHEN, _FILES)}
    staying = (one for one in entity.properties if one.key in known or not one.key.startswith((_WHEN, _FILES)))
    return replace(entity, properties=tuple(staying))


def _listed(value: str | list[str] | None) -> list[str]:
    return list(filter(None, [value] if isinstance(value, str) else value or []))

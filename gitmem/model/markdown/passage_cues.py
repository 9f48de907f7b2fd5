"""The cues of a note's passages. They stand in its front matter, so that the note itself keeps its bytes."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from gitmem.model.entity import Entity
from gitmem.model.markdown import frontmatter

_WHEN, _FILES = "gitmem-when-", "gitmem-files-"  # each is followed by a hash of the passage


def of(item: int, lines: Mapping[str, str]) -> tuple[str, tuple[str, ...]]:
    """Return the `when` and the `files` of a passage, given the `lines` of its entity's properties by their keys."""
    if not lines:
        return "", ()
    when, files = (frontmatter.value_of(lines[key]) if key in lines else None for key in _keys(item))
    return ", ".join(_listed(when)), tuple(_listed(files))


def with_cues(entity: Entity, item: int, when: str, files: tuple[str, ...], present: Iterable[int]) -> Entity:
    """Return the entity with these cues for a passage, and with none for any that is no longer `present`."""
    known = {key for one in present for key in _keys(one)}
    entries = {one.key: one for one in entity.properties if one.key in known or not one.key.startswith((_WHEN, _FILES))}
    for key, value in zip(_keys(item), (when, files), strict=True):
        if value:
            entries[key] = frontmatter.entry_for(key, value)
        else:
            entries.pop(key, None)
    return replace(entity, properties=tuple(entries.values()))


def _keys(item: int) -> tuple[str, str]:
    return f"{_WHEN}{item & 0xFFFFFFFF:08x}", f"{_FILES}{item & 0xFFFFFFFF:08x}"


def _listed(value: str | list[str] | None) -> list[str]:
    return list(filter(None, [value] if isinstance(value, str) else value or []))

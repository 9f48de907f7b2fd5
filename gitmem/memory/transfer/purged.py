"""Leaving out of an import what was purged here. Nothing that is said of it repeats it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gitmem.cache.view import View
from gitmem.formats.contents import Part
from gitmem.memory.purge.erase import Eraser, Target
from gitmem.memory.purge.kept_out import KeptOut, sentences
from gitmem.model import limits
from gitmem.model.entity import Entity
from gitmem.model.facts import name_for
from gitmem.model.markdown import entity_file, links
from gitmem.model.merge.combining import combine
from gitmem.model.text import PURGED_MARK, encoding_of
from gitmem.store.scope import Scope
from gitmem.store.store import Store

LEFT_OUT = "The source still has something that was purged here. It was left out."


class PurgeScreen:
    """Erases from what an import brings to one scope as the purges did from its history.

    Make and use it under the store's lock, so that no purge comes between it and the commit.
    """

    def __init__(self, store: Store, scope: Scope) -> None:
        self.remarks: list[str] = []
        self._scope = scope
        self._kept_out = KeptOut(store, scope)

    def name(self, name: str) -> str:
        """Erase the name of a source or a file."""
        texts = self._kept_out.texts_in(_with_spaces(name))
        return Eraser(Target(list(texts))).name(name) if texts else name

    def part(self, part: Part) -> Part:
        """Return the part without what was purged. A purged entity's file counts as there, and unread."""
        if not self._kept_out:
            return part
        part.digest()  # fix it now, so that it stands for the whole file
        target, gone = self._scope.read(lambda view: self._find(view, part))
        eraser, rest = Eraser(target), replace(part, entities={}, files={}, unread=set(part.unread))
        for name, entity in part.entities.items():
            if name in gone or (erased := _erased(eraser, entity)) is None:
                rest.unread.update([part.files[name]] if name in part.files else [])
            elif name in part.files:
                if erased.name in rest.entities:
                    erased = entity_file.giving_way(erased, rest.entities.__contains__)
                rest.entities[erased.name], rest.files[erased.name] = erased, part.files[name]
            else:
                twin = rest.entities.get(erased.name)
                rest.entities[erased.name] = combine(twin, erased) if twin else erased
        loose = (eraser.fact(fact) for fact in part.loose if not self._kept_out.is_name(_own_name(fact.text)))
        rest.loose = [fact for fact in loose if fact.text != PURGED_MARK]
        if (rest.entities, rest.loose) != (part.entities, part.loose):
            self.remarks = [LEFT_OUT]
        return rest

    def attachments(self, files: dict[str, Path]) -> dict[str, Path]:
        """Leave out the files that have a purged text in their name or their text."""
        if not self._kept_out:
            return files
        return {path: file for path, file in files.items() if not self._kept_out.texts_in(_readable(path, file))}

    def _find(self, view: View, part: Part) -> tuple[Target, set[str]]:
        """Return what there is to erase in the part, and the names of its entities that are purged ones."""
        kept_out, entities = self._kept_out, part.entities.values()
        written = [text for entity in entities for text in _writings(entity)]
        written += [text for fact in part.loose for text in fact.writings]
        named = {name for entity in entities for name in (entity.name, *entity.formerly, *_mentioned(entity))}
        # A note that was kept apart from a purged one is still called the same in its own source.
        names = {name for name in filter(kept_out.is_name, named) if not _has_one_apart(view, name)}
        gone = {one.name for one in entities if one.name in names or self._is_renamed(view, one)}
        said = [fact.text for fact in part.loose] + [text for one in entities for text in _statements(one)]
        said += [line for entity in entities for line in entity.note.split("\n")]  # which may lack full stops
        moved = {one for text in said for one in sentences(text) if kept_out.is_telling(one)}
        texts = kept_out.texts_in("\0".join(written)) | {one for one in moved if not _is_said(view, one)}
        return Target(list(texts), names | gone), gone

    def _is_renamed(self, view: View, entity: Entity) -> bool:
        """Say whether this is a purged entity under a new name: it is new here, and mostly says what that one did."""
        said = [sentence for text in _statements(entity) for sentence in sentences(text)]
        purged = list(filter(self._kept_out.is_sentence, said))
        if 2 * len(purged) <= len(said) or view.present.get(entity.name):
            return False
        purged = [sentence for sentence in purged if not _is_said(view, sentence)]
        return len(purged) > 1 or any(map(self._kept_out.is_telling, purged))


def _erased(eraser: Eraser, entity: Entity) -> Entity | None:
    erased = eraser.entity(entity)
    if erased and entity.stored and (file := eraser.file(entity.path, entity.stored, entity)):
        return replace(erased, path=file[0], stored=file[1])
    return erased


def _statements(entity: Entity) -> list[str]:
    return [entity.note, *(fact.text for fact in entity.facts)]


def _mentioned(entity: Entity) -> Iterator[str]:
    yield from (relation.target for relation in entity.relations)
    for link in (link for text in _statements(entity) for link in links.find(text)):
        yield links.last_name(link.target).rpartition("/")[2].removesuffix(".md")


def _writings(entity: Entity) -> Iterator[str]:
    yield from map(_with_spaces, (entity.name, entity.path, *entity.formerly))
    yield from (entity.type, entity.note, entity.stored.decode(encoding_of(entity.stored), "replace"))
    yield from (text for fact in entity.facts for text in fact.writings)
    yield from (text for pair in (*entity.relations, *entity.properties) for text in pair)


def _with_spaces(name: str) -> str:
    """Return a name both as it is and with a space for each dash, as a file's name may have those."""
    return f"{name}\0{name.replace('-', ' ')}"


def _readable(path: str, file: Path) -> str:
    with suppress(OSError, UnicodeError):  # it is no text
        if file.stat().st_size <= limits.FILE_BYTES:
            data = file.read_bytes()
            return f"{_with_spaces(path)}\0{data.decode(encoding_of(data))}"
    return _with_spaces(path)


def _own_name(text: str) -> str:
    return name_for(text, lambda _: False)


def _has_one_apart(view: View, name: str) -> bool:
    return any(other.endswith(f"/{name}") and view.present.get(other) for other in view.history.all_names())


def _is_said(view: View, sentence: str) -> bool:
    """Say whether the scope has this sentence now, so that another entity than the purged one says it too."""
    found = view.search.containing(max(sentence.split(), key=len))
    return any(sentence in sentences(entry.text) for entry in found)

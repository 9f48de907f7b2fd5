"""Leaving out of an import what was purged here. A text is erased; an entity is left out whole, or not at all."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gitmem.cache.view import View
from gitmem.formats.contents import Part
from gitmem.memory.purge.erase import Eraser, Target
from gitmem.memory.purge.kept_out import KeptOut
from gitmem.memory.purge.records import source_keys
from gitmem.memory.transfer.sources import Source
from gitmem.model import limits
from gitmem.model.entity import Entity, Fact, real
from gitmem.model.facts import name_for
from gitmem.model.markdown import entity_file, links
from gitmem.model.merge.combining import combine
from gitmem.model.purge.hashes import sentences_of, with_spaces, writings
from gitmem.model.text import PURGED_MARK, encoding_of, quote_all
from gitmem.store.scope import Scope
from gitmem.store.store import Store

_LEFT_OUT = (
    "Left out whole, as they were purged here "
    "(to let one in, save one of its sentences with `gitmem remember TEXT --entity NAME`, and import it again)"
)
_ERASED = "A text or a link was erased, as it was purged here, from this scope or one that had the same source"
_NOT_COPIED = "Not copied, as they have a text that was purged here"


class PurgeScreen:
    """Keeps what was purged out of what a source brings to one scope.

    Make and use it under the store's lock, so that no purge comes between it and the commit.
    """

    def __init__(self, store: Store, scope: Scope, source: Source) -> None:
        self._scope, self._source = scope, source
        files = ["", *(file for part in source.contents.parts.values() for file in part.files.values())]
        self._kept_out = KeptOut(store, scope, (path for file in files for path in self.paths(file)))
        self._said: dict[str, dict[str, None]] = {}

    @property
    def remarks(self) -> list[str]:
        return [f"{remark}: {quote_all(list(files))}" for remark, files in self._said.items()]

    def paths(self, file: str = "") -> list[Path]:
        """List the paths by which the source, or one of its files, is known."""
        source = self._source
        return [path / file if source.is_folder else path for path in (source.path, *source.in_project) if path]

    def name(self, name: str) -> str:
        """Erase the name of a source or a file."""
        return _without_texts(self._kept_out, name)

    def part(self, part: Part, whole: Part | None = None) -> Part:
        """Return the part without what was purged. A purged entity's file counts as there, and unread.

        If the part is only what is new in a source, `whole` is all of it.
        """
        if not self._kept_out:
            return part
        part.digest()  # fix it now, so that it stands for the whole file
        target, gone, loose = self._scope.read(lambda view: self._find(view, part, whole or part))
        eraser, rest = Eraser(target), replace(part, entities={}, files={}, unread=set(part.unread))
        for name, entity in part.entities.items():
            erased = None if name in gone else _erased(eraser, entity)
            if name in gone:
                self._say(_LEFT_OUT, part.files.get(name, name))
            elif erased != entity:
                self._say(_ERASED, part.files.get(name, self._source.name))
            if erased is None:
                if name in part.files:
                    rest.unread.add(part.files[name])
            elif name in part.files:
                if erased.name in rest.entities:
                    erased = entity_file.with_free_name(erased, rest.entities.__contains__)
                rest.entities[erased.name], rest.files[erased.name] = erased, part.files[name]
            else:
                twin = rest.entities.get(erased.name)
                rest.entities[erased.name] = combine(twin, erased) if twin else erased
        rest.loose = [fact for fact in map(eraser.fact, loose) if fact.text != PURGED_MARK]
        for fact in set(part.loose).difference(loose):
            self._say(_LEFT_OUT, _on_its_own(fact).name)
        if rest.loose != loose:
            self._say(_ERASED, self._source.name)
        return rest

    def attachments(self, files: dict[str, Path]) -> dict[str, Path]:
        """Leave out the files that have a purged text in their name or their text."""
        if not self._kept_out:
            return files
        rest = {path: file for path, file in files.items() if not self._kept_out.texts_in(_readable(path, file))}
        for path in sorted(files.keys() - rest.keys()):
            self._say(_NOT_COPIED, path)
        return rest

    def _find(self, view: View, part: Part, whole: Part) -> tuple[Target, set[str], list[Fact]]:
        """Return what there is to erase in the part, the names of its purged entities, and its other loose facts."""
        kept_out, entities = self._kept_out, part.entities.values()
        gone = {name for name, one in whole.entities.items() if self._is_purged(view, one, whole.files.get(name, ""))}
        loose = [fact for fact in part.loose if not self._is_purged(view, _on_its_own(fact), "")]
        named = {name for one in (*entities, *map(_on_its_own, loose)) for name in (*one.formerly, *_mentioned(one))}
        coming = {name.casefold() for name in whole.entities.keys() - gone}
        names = {name for name in filter(kept_out.is_name, named) if name.casefold() not in coming}
        names = {name for name in names if not (real(view.present.get(name)) or _has_one_apart(view, name))}
        written = [text for entity in entities for text in writings(entity)]
        written += [text for fact in loose for text in fact.writings]
        return Target(list(kept_out.texts_in("\0".join(written))), names), gone, loose

    def _is_purged(self, view: View, entity: Entity, file: str) -> bool:
        if not self._kept_out.entities:
            return False
        name, said, sources = entity.name, sentences_of(entity), source_keys(self.paths(file))
        for purged in self._kept_out.entities:
            is_known, is_its_file = bool(sources & purged.sources), bool(sources & purged.files)
            # A note that is kept apart has its folder in its name here, and not in its own source.
            if is_its_file and not purged.is_called(name):
                if not (purged.is_namesake(said, is_known) or _has_one_apart(view, name)):
                    return True
            elif purged.is_called(name):
                is_known = is_its_file or (is_known and not _has_one_apart(view, name))
                if not (purged.is_namesake(said, is_known) or _is_back(view, name, said)):
                    return True
            elif purged.is_most_of(said, is_known and bool(file)) and not real(view.present.get(name)):
                return True
        return False

    def _say(self, remark: str, file: str) -> None:
        self._said.setdefault(remark, {})[self.name(file)] = None


def fit_to_keep(store: Store, scope: Scope, path: Path, notices: Iterable[str]) -> Iterator[str]:
    """Yield what was said of a source without any purged text, and without the names of purged entities' files."""
    kept_out = KeptOut(store, scope, [path])
    for notice in notices:
        is_named = notice.startswith(_LEFT_OUT)
        yield f"{_LEFT_OUT}. `gitmem import PATH` names them." if is_named else _without_texts(kept_out, notice)


def _without_texts(kept_out: KeptOut, name: str) -> str:
    texts = kept_out.texts_in(with_spaces(name))
    return Eraser(Target(list(texts))).name(name) if texts else name


def _erased(eraser: Eraser, entity: Entity) -> Entity | None:
    erased = eraser.entity(entity)
    if erased and entity.stored and (file := eraser.file(entity.path, entity.stored, entity)):
        return replace(erased, path=file[0], stored=file[1])
    return erased


def _mentioned(entity: Entity) -> Iterator[str]:
    yield from (relation.target for relation in entity.relations)
    for link in (link for text in (entity.note, *(fact.text for fact in entity.facts)) for link in links.find(text)):
        yield links.last_name(link.target).rpartition("/")[2].removesuffix(".md")


def _readable(path: str, file: Path) -> str:
    with suppress(OSError, UnicodeError):  # it is no text
        if file.stat().st_size <= limits.FILE_BYTES:
            data = file.read_bytes()
            return f"{with_spaces(path)}\0{data.decode(encoding_of(data))}"
    return with_spaces(path)


def _on_its_own(fact: Fact) -> Entity:
    return Entity(name_for(fact.text, lambda _: False), facts=(fact,))


def _is_back(view: View, name: str, said: set[str]) -> bool:
    """Say whether someone has saved the entity again. One that only has its name may be another."""
    live = real(view.present.get(name))
    return bool(live and (not said or said & sentences_of(live)))


def _has_one_apart(view: View, name: str) -> bool:
    return any(other.endswith(f"/{name}") and view.present.get(other) for other in view.history.all_names())

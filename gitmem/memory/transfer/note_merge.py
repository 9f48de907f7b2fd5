"""Merging a source's Markdown files into a scope, against what each held when it was last imported."""

import os
from dataclasses import replace
from functools import cache, cached_property
from itertools import count

from gitmem.memory.transfer.held import Held, Holdings, SourceRecord, key_of
from gitmem.memory.transfer.sources import Source, label_of
from gitmem.model.entity import DEFAULT_TYPE, Entity
from gitmem.model.markdown import entity_file
from gitmem.model.merge.combining import combine, has_note
from gitmem.model.merge.entities import merge
from gitmem.model.merge.outline import filled_in, outline_of
from gitmem.model.paths import FOLDER_BYTES, safe_name
from gitmem.model.text import quote_all
from gitmem.store.write.draft import Draft

_APART = "Kept apart, as other notes have their names or places"
_JOINED = "Added to the entities of the same name that were here"
_RETYPED = "These keep the type and properties that they had here"
_DELETED_HERE = "Changed in the source but deleted here, so left out; `gitmem restore` brings one back"
_EMPTIED = "Empty in the source, which may be in the middle of a save, so left as they are"
_UNSEEN = "Not found in the source, but part of that could not be read, so they stay"


class NoteMerge:
    """Changes a draft, and works out the `holdings` that count once it is committed.

    With `redoes`, an earlier import that was undone is made again. Otherwise the undo is a change here, and stays.
    """

    def __init__(self, draft: Draft, source: Source, holdings: Holdings, redoes: bool) -> None:
        assert source.path, "notes are read from a path"
        self.holdings = Holdings(dict(holdings.files), dict(holdings.sources))
        self._draft, self._view, self._source, self._redoes = draft, draft.view, source, redoes
        self._files, self._key = self.holdings.files, key_of(source.path)
        self._part = source.contents.parts[None]
        self._incoming = {self._file_key(self._part.files[name]): one for name, one in self._part.entities.items()}
        self._depth = draft.view.history.depth(draft.view.tip)
        self._written: set[str] = set()  # the keys of the files that this import records afresh
        self._renames: list[tuple[Entity, Entity]] = []
        self._said: dict[str, list[str]] = {}
        self._is_taken_back = cache(self._check_taken_back)

    def run(self) -> list[str]:
        """Make the changes, and return remarks on all that was not simply taken over."""
        self._forget_what_was_taken_back()
        unread = set(map(self._file_key, self._part.unread))
        own = (key for key, held in self._files.items() if held.source == self._key)
        gone = [key for key in own if key not in self._incoming and key not in unread]
        moved = self._follow_moved([*gone, *self._of_moved_source()])
        record = self._source_record()
        for key, entity in self._incoming.items():
            if key in self._files:
                self._update(key, entity, record, key in moved)
        for key in gone:
            if key in self._files:
                self._remove(key)
        claimed = {held.name for held in self._files.values()}
        for key, entity in self._incoming.items():
            if key not in self._files:
                claimed.add(self._add(key, entity, record, claimed))
        if self._renames:
            self._draft.redirect(self._renames)
        if not self._draft.is_changed:
            self._files.update({key: self._files[key]._replace(run="", depth=self._depth) for key in self._written})
        return [f"{remark}: {quote_all(names)}" for remark, names in self._said.items()]

    def _file_key(self, path: str) -> str:
        return key_of(self._source.path / path) if self._source.is_folder and self._source.path else self._key

    def _forget_what_was_taken_back(self) -> None:
        for key, held in list(self._files.items()):
            if held.source == self._key or key in self._incoming:
                while held.before and self._is_taken_back(held.run):
                    held = self._files[key] = held.before
                if self._is_taken_back(held.run) and not ((ours := self._ours(held)) and ours.note):
                    del self._files[key]

    def _check_taken_back(self, run: str) -> bool:
        """Say whether the branch has lost the import of this run, as in a reset, or has undone one to make again."""
        if not run:
            return False
        entries = list(self._view.history.select(run=run, op="import"))
        return not entries or (self._redoes and all(self._view.provenance.is_undone(one.commit) for one in entries))

    def _of_moved_source(self) -> list[str]:
        """List the files of a source that is no longer there, if this one is new and has most of them unchanged."""
        vanished = (key for key, one in self.holdings.sources.items() if not os.path.lexists(one.path))
        for source in [] if self._key in self.holdings.sources else list(vanished):
            outlines = set(map(outline_of, self._incoming.values()))
            files = [key for key, held in self._files.items() if held.source == source]
            if 2 * sum(self._files[key].outline in outlines for key in files) > len(files):
                self.holdings.sources[self._key] = self.holdings.sources.pop(source)._replace(
                    path=str(self._source.path)
                )
                return files
        return []

    def _follow_moved(self, gone: list[str]) -> set[str]:
        """Give each new file the record of one that is gone and had its name or its text. Return their keys."""
        by_name = {self._files[key].own_name: key for key in gone}
        by_text = {self._files[key].outline[1:4]: key for key in gone if not self._files[key].outline.is_empty}
        moved = set()
        for key, entity in self._incoming.items() if gone else ():
            if key not in self._files:
                old = by_name.get(key_of(entity.name)) or by_text.get(outline_of(entity)[1:4])
                if old in self._files:
                    self._files[key] = self._files.pop(old)
                    moved.add(key)
        return moved

    def _source_record(self) -> SourceRecord:
        """Return the source's record. A new source with a file in another's place goes whole into a folder."""
        sources = self.holdings.sources
        if self._key not in sources:
            label, taken = safe_name(label_of(self._source), FOLDER_BYTES), {one.folder for one in sources.values()}
            folder = next(name for n in count(1) if (name := f"{label} {n}" if n > 1 else label) not in taken)
            claimed = {held.name for held in self._files.values()}
            new = (entity for key, entity in self._incoming.items() if key not in self._files)
            sources[self._key] = SourceRecord(
                str(self._source.path), folder, any(self._is_displaced(one, claimed) for one in new)
            )
        return sources[self._key]

    def _update(self, key: str, theirs: Entity, record: SourceRecord, is_moved: bool) -> None:
        held = self._files[key] = self._files[key]._replace(source=self._key)
        outline = outline_of(theirs)
        if (outline, key_of(theirs.name)) == (held.outline, held.own_name) and not is_moved:
            return
        if (ours := self._ours(held)) is None or (not theirs.stored.strip() and not held.outline.is_empty):
            if outline != held.outline:
                self._say(_EMPTIED if ours else _DELETED_HERE, theirs.name)
            return
        name, path = ours.name, _placed(theirs, record).path
        as_ours = replace(theirs, name=name, path=ours.path, formerly=ours.formerly)
        sides = ({name: side} for side in (filled_in(held.outline, ours, as_ours), ours, as_ours))
        self._draft.apply([name], merge(*sides, traced=({name: name}, {name: name})))
        merged = self._draft.load(name) or ours
        if is_moved and not self._view.present.at(path):
            self._draft.put(merged := replace(merged, path=path))
        if key_of(name) == held.own_name and theirs.name != name and not self._draft.load(theirs.name):
            self._draft.remove(name)
            self._draft.put(merged := replace(merged, name=theirs.name).renamed_from(name))
            self._renames.append((ours, merged))
        self._record(key, theirs, merged.name, held)

    def _remove(self, key: str) -> None:
        """Delete the entity of a file that is gone, apart from what was added to it here."""
        ours = self._ours(held := self._files[key])
        if ours and self._part.has_unread_folder:
            self._say(_UNSEEN, ours.name)
            return
        if ours:
            base, traced = filled_in(held.outline, ours, ours), ({ours.name: ours.name}, dict[str, str]())
            merged = merge({ours.name: base}, {ours.name: ours}, {}, prefer_ours=True, traced=traced)
            self._draft.apply([ours.name], merged)
        del self._files[key]

    def _add(self, key: str, theirs: Entity, record: SourceRecord, claimed: set[str]) -> str:
        """Add a new file, and return the key of its name here."""
        entity = _placed(theirs, record)
        if self._is_displaced(entity, claimed):
            entity = _placed(theirs, record._replace(is_apart=True))
        if not self._may_have(entity.name, entity, claimed):
            entity = entity_file.giving_way(entity, lambda name: not self._may_have(name, theirs, claimed))
        present = self._draft.load(entity.name)
        if present is None or (present.placeholder and not entity.placeholder):
            self._draft.put(
                replace(entity, relations=present.relations if present else ()).with_relations(entity.relations)
            )
            if entity.name != theirs.name or (entity.path != theirs.path and self._view.present.at(theirs.path)):
                self._say(_APART, entity.name if entity.name != theirs.name else entity.path)
        else:
            self._join(present, entity)
        self._record(key, theirs, entity.name, None)
        return key_of(entity.name)

    def _join(self, present: Entity, entity: Entity) -> None:
        self._draft.put(combined := combine(present, entity))
        if combined != present:
            self._say(_JOINED, entity.name)
        ours = dict(present.properties)
        if any(ours.get(key, lines) != lines for key, lines in entity.properties) or entity.type not in (
            present.type,
            DEFAULT_TYPE,
        ):
            self._say(_RETYPED, entity.name)

    def _may_have(self, name: str, entity: Entity, claimed: set[str]) -> bool:
        """Say whether the name is free, or is that of an entity which no file here has brought and no note opposes."""
        present = self._draft.load(name)
        return key_of(name) not in claimed and (not present or not present.note or has_note(present, entity))

    def _is_displaced(self, entity: Entity, claimed: set[str]) -> bool:
        there = self._view.present.at(entity.path)
        is_there = there is not None and self._draft.load(there.name) is not None
        return is_there and not (there and there.name == entity.name and self._may_have(entity.name, entity, claimed))

    def _ours(self, held: Held) -> Entity | None:
        """Find a file's entity, whatever it has been renamed to."""
        if (name := self._names.get(held.name)) is None:
            return None
        depth = held.depth
        while rename := next(iter(self._view.history.renames_of(name, depth)), None):
            name, depth = rename.new, rename.depth
        return self._draft.get(name)

    @cached_property
    def _names(self) -> dict[str, str]:
        return {key_of(name): name for name in self._view.history.all_names()}

    def _record(self, key: str, theirs: Entity, name: str, before: Held | None) -> None:
        names, made = (key_of(theirs.name), key_of(name)), (self._depth + 1, self._draft.actor.run)
        self._files[key] = Held(self._key, *names, *made, outline_of(theirs), before)
        self._written.add(key)

    def _say(self, remark: str, name: str) -> None:
        self._said.setdefault(remark, []).append(name)


def _placed(entity: Entity, record: SourceRecord) -> Entity:
    return replace(entity, path=f"{record.folder}/{entity.path}") if record.is_apart else entity

"""Merging a source's Markdown files into a scope, against what each held when it was last imported."""

import os
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import PurePosixPath

from gitmem.caching import cached_property
from gitmem.memory.transfer.import_records import ImportedFile, ImportRecords, SourceRecord, key_of
from gitmem.memory.transfer.sources import Source, label_of
from gitmem.model.entity import DEFAULT_TYPE, Entity, Relation, real
from gitmem.model.history import items
from gitmem.model.markdown import entity_file, links
from gitmem.model.merge.combining import combine, has_note, keeps_own_fields
from gitmem.model.merge.entities import REVERTING, merge
from gitmem.model.merge.outline import Outline, filled_in, outline_of
from gitmem.model.paths import FOLDER_BYTES, safe_name
from gitmem.model.text import quote_all
from gitmem.store.write.draft import Draft

RETYPED = "These keep the type and properties that they had here"
_APART = "Kept apart, as other notes have their names or places"
_JOINED = "Added to the entities of the same name that were here"
_MOVED = "Taken for the same as in a source that is gone, as they are unchanged"
_DELETED_HERE = "Changed in the source but deleted here, so left out; `gitmem restore` brings one back"
_CHANGED_HERE = "Deleted in the source, but they stay with what was written here; a note that was edited stays whole"
_EMPTIED = "Empty in the source, which may be in the middle of a save, so left as they are"
_UNSEEN = "Not found in the source, but their folder could not be read, so they stay"


class NoteMerge:
    """Changes a draft, and works out the `records` that count once it is committed.

    With `redoes`, an earlier import that was undone is made again. Otherwise the undo is a change here, and stays.
    """

    def __init__(self, draft: Draft, source: Source, records: ImportRecords, redoes: bool) -> None:
        assert source.path, "notes are read from a path"
        self.records = ImportRecords(dict(records.files), dict(records.sources))
        self._draft, self._view, self._source, self._redoes = draft, draft.view, source, redoes
        self._known_as = records.known_as(source)
        self._files, self._key = self.records.files, key_of(self._known_as)
        self._part = source.contents.parts[None]
        self._incoming = {self._file_key(self._part.files[name]): one for name, one in self._part.entities.items()}
        self._depth = draft.view.history.depth(draft.view.tip) or 1  # a new scope begins with a commit of its own
        self._written: set[str] = set()  # the keys of the files that this import records afresh
        self._renames: list[tuple[Entity, Entity]] = []
        self._said: dict[str, list[str]] = {}
        self._is_taken_back = cache(self._check_taken_back)

    def run(self) -> list[str]:
        """Make the changes, and return remarks on all that was not simply taken over."""
        self._forget_what_was_taken_back()
        unread = set(map(self._file_key, self._part.unread))
        own = (key for key, held in self._files.items() if held.outline and self._key in held.source_keys)
        gone = [key for key in own if key not in self._incoming and key not in unread]
        self._follow_moved_source()
        moved, record = self._follow_moved_files(gone), self._source_record()
        self._keep_links_within(record)
        for key, entity in self._incoming.items():
            if key in self._files:
                self._update(key, entity, record, key in moved)
        for key in gone:
            if key in self._files:
                self._remove(key, is_unseen=not unread.isdisjoint(self._files[key].folder_keys))
        claimed = self._claimed()
        for key, entity in self._incoming.items():
            if key not in self._files:
                self._add(key, entity, record, claimed)
                claimed.add(self._files[key].name_key)
        if self._renames:
            self._draft.redirect(self._renames)
        if not self._draft.is_changed:
            self._files.update({key: self._files[key]._replace(run="", depth=self._depth) for key in self._written})
        return [f"{remark}: {quote_all(names)}" for remark, names in self._said.items()]

    # Which record is each file's

    def _file_key(self, path: str) -> str:
        return key_of(self._known_as / path) if self._source.is_folder else self._key

    def _forget_what_was_taken_back(self) -> None:
        for key, held in list(self._files.items()):
            if self._key in held.source_keys or key in self._incoming:
                while held.before and self._is_taken_back(held.run):
                    held = self._files[key] = held.before
                is_back = held.outline is None and key in self._incoming
                if is_back or (self._is_taken_back(held.run) and not ((ours := self._ours(held)) and ours.note)):
                    del self._files[key]

    def _check_taken_back(self, run: str) -> bool:
        """Say whether the branch has lost the import of this run, as in a reset, or has undone one to make again."""
        if not run:
            return False
        entries = list(self._view.history.select(run=run, op="import"))
        return not entries or (self._redoes and all(self._view.provenance.is_undone(one.commit) for one in entries))

    def _follow_moved_source(self) -> None:
        """Give a new source the records of its unchanged files, if it has most of a source that is no longer there.

        A file that differs may be another project's, as both may have come from one template.
        """
        sources = self.records.sources
        if self._key in sources:
            return
        for old in [key for key in sources if not os.path.lexists(sources[key].path)]:
            old_keys = {
                (held.own_name_key, held.outline): key
                for key, held in self._files.items()
                if held.outline and old in held.source_keys
            }
            unchanged = {
                key: old_key
                for key, one in self._incoming.items()
                if key not in self._files and (old_key := old_keys.get((key_of(one.name), outline_of(one))))
            }
            if 2 * len(unchanged) > len(old_keys):
                sources[self._key] = sources.pop(old)._replace(path=str(self._source.path))
                for key, old_key in unchanged.items():
                    self._files[key] = self._files.pop(old_key)._replace(source_keys=[], folder_keys=[])
                    self._say(_MOVED, self._incoming[key].name)
                return

    def _follow_moved_files(self, gone: list[str]) -> set[str]:
        """Give each new file the record of one that is gone and had its name or its text. Return their keys."""
        by_name = {self._files[key].own_name_key: key for key in gone}
        by_text = {outline.content: key for key in gone if (outline := self._files[key].outline) and outline.content}
        moved = set()
        if gone:
            for key, entity in self._incoming.items():
                if key not in self._files:
                    old = by_name.get(key_of(entity.name)) or by_text.get(outline_of(entity).content)
                    if old in self._files:
                        self._files[key] = self._files.pop(old)._replace(folder_keys=[])
                        moved.add(key)
        return moved

    def _source_record(self) -> SourceRecord:
        """Return the source's record. A new one goes whole into a folder if it meets only others' notes."""
        sources = self.records.sources
        if self._key not in sources:
            label, taken = safe_name(label_of(self._source), FOLDER_BYTES), {one.folder for one in sources.values()}
            folder = next(name for n in count(1) if (name := f"{label} {n}" if n > 1 else label) not in taken)
            claimed = self._claimed()
            meeting = [(key, one) for key, one in self._incoming.items() if self._view.present.at(one.path)]
            is_apart = all(key not in self._files and self._is_displaced(one, claimed) for key, one in meeting)
            sources[self._key] = SourceRecord(str(self._source.path), folder, bool(meeting) and is_apart)
        sources[self._key] = sources[self._key]._replace(path=str(self._source.path))
        return sources[self._key]

    def _keep_links_within(self, record: SourceRecord) -> None:
        """Have the source's links and relations mean its own notes, where other entities have those names here."""
        paths, claimed = {}, self._claimed()
        for key, entity in self._incoming.items():
            apart = self._under_another_name(key, entity, record, claimed)
            if apart and apart.path.startswith(f"{record.folder}/") and self._view.present.get(entity.name):
                paths[entity.name] = apart.path[: -len(".md")]

        def within(target: str) -> str | None:
            name, mark, heading = target.partition("#")
            return paths[name] + mark + heading if name in paths and links.can_carry(paths[name]) else None

        if paths:
            for key, entity in self._incoming.items():
                relations = (Relation(kind, paths.get(to, to)) for kind, to in entity.relations)
                self._incoming[key] = replace(links.rewrite_all(entity, within), relations=()).with_relations(relations)

    # What becomes of each file

    def _update(self, key: str, theirs: Entity, record: SourceRecord, is_moved: bool) -> None:
        held = self._files[key] = self._with_place(self._files[key], theirs)
        assert held.outline, "a file that has come back is new"
        outline = outline_of(theirs)
        if (outline, key_of(theirs.name)) == (held.outline, held.own_name_key) and not is_moved:
            return
        if (ours := self._ours(held)) is None or (held.outline.content and not theirs.stored.strip()):
            if outline != held.outline:
                self._say(_EMPTIED if ours else _DELETED_HERE, theirs.name)
            return
        name, path = ours.name, _in_folder(theirs, record).path if record.is_apart else theirs.path
        as_ours = replace(
            theirs, name=name, path=ours.path, formerly=ours.formerly, ids=ours.ids, written_ids=ours.written_ids
        )
        base = filled_in(held.outline, ours, as_ours)
        self._draft.apply([name], merge({name: base}, {name: ours}, {name: as_ours}))
        merged = self._draft.load(name) or ours
        if is_moved and not self._view.present.at(path):
            self._draft.put(merged := replace(merged, path=path))
        is_renamed = key_of(name) == held.own_name_key and name not in self._part.entities
        if is_renamed and not self._draft.load(theirs.name):
            self._draft.remove(name)
            self._draft.put(merged := replace(merged, name=theirs.name).renamed_from(name))
            self._renames.append((ours, merged))
        self._record(key, held._replace(own_name_key=key_of(theirs.name), before=held), merged.name, outline)

    def _remove(self, key: str, is_unseen: bool) -> None:
        """Take out what a file that is gone had brought. The record of one that was deleted here keeps it out."""
        ours = self._ours(held := self._files[key])
        if ours is None or held.outline is None:
            return
        if is_unseen:
            self._say(_UNSEEN, ours.name)
            return
        name, base = ours.name, filled_in(held.outline, ours, ours)
        theirs = {name: _as_it_was(base, filled_in(held.was_here, ours, ours))} if held.was_here else {}
        merged = merge({name: base}, {name: ours}, theirs, REVERTING)
        self._draft.apply([name], merged._replace(decisions=[]))
        if self._draft.get(name):
            self._say(_CHANGED_HERE, name)
        self._record(key, held._replace(before=held), name, None)

    def _add(self, key: str, theirs: Entity, record: SourceRecord, claimed: set[str]) -> None:
        entity, was_here = self._placed(theirs, record, claimed), None
        if not self._may_have(entity.name, entity, claimed):
            entity = entity_file.with_free_name(entity, lambda name: not self._may_have(name, theirs, claimed))
        if present := self._draft.get(entity.name):
            self._draft.put(combined := combine(present, entity))
            if not self._came_by_import(present):
                was_here = outline_of(present)
            if was_here or combined != present:
                self._say(_JOINED, entity.name)
            if keeps_own_fields(present, entity, DEFAULT_TYPE):
                self._say(RETYPED, entity.name)
        else:
            waiting = self._draft.new(entity.name).relations
            self._draft.put(replace(entity, relations=waiting).with_relations(entity.relations))
            if entity.name != theirs.name or (entity.path != theirs.path and self._view.present.at(theirs.path)):
                self._say(_APART, entity.name if entity.name != theirs.name else entity.path)
        held = ImportedFile([], [], key_of(theirs.name), "", 0, "", None, was_here)
        self._record(key, self._with_place(held, theirs), entity.name, outline_of(theirs))

    def _came_by_import(self, entity: Entity) -> bool:
        first = self._view.history.first_change(entity.name, items.EXISTENCE)
        return first is not None and first.message.op == "import" and bool(entity.note)

    # Names and places here

    def _claimed(self) -> set[str]:
        return {held.name_key for held in self._files.values() if held.outline}

    def _may_have(self, name: str, entity: Entity, claimed: set[str]) -> bool:
        """Say whether the name is free, or is that of an entity which no file here has brought and no note opposes."""
        present = self._draft.load(name)
        return key_of(name) not in claimed and (not present or not present.note or has_note(present, entity))

    def _is_displaced(self, entity: Entity, claimed: set[str]) -> bool:
        there = self._view.present.at(entity.path)
        if there is None or self._draft.load(there.name) is None:
            return False
        return there.name != entity.name or not self._may_have(entity.name, entity, claimed)

    def _placed(self, entity: Entity, record: SourceRecord, claimed: set[str]) -> Entity:
        return _in_folder(entity, record) if record.is_apart or self._is_displaced(entity, claimed) else entity

    def _under_another_name(self, key: str, entity: Entity, record: SourceRecord, claimed: set[str]) -> Entity | None:
        """Return a file's entity as it is placed here, or will be, unless it has the source's name for it."""
        if key not in self._files:
            return None if self._may_have(entity.name, entity, claimed) else self._placed(entity, record, claimed)
        held = self._files[key]
        if self._names.get(held.name_key) == entity.name and not self._has_changed_hands(entity.name):
            return None  # which is told without reading the file
        ours = self._ours(held)
        return ours if ours and ours.name != entity.name else None

    def _ours(self, held: ImportedFile) -> Entity | None:
        """Find a file's entity, whatever it has been renamed to, and whoever has its name now."""
        if (name := self._names.get(held.name_key)) is None:
            return None
        if self._has_changed_hands(name):
            log = self._view.history.log(name)
            entry = next((one for one in log if one.depth <= held.depth), log[-1])
            if imported := real(self._view.snapshot(entry.commit).get(name)):
                return real(self._draft.holder(imported))
        return self._draft.get(name)

    def _has_changed_hands(self, name: str) -> bool:
        """Say whether an entity with this name has had another, or more than one entity has had it."""
        lives = self._view.history.lives
        return bool(lives.renamed_with(name) or lives.holders(name)[1:])

    @cached_property
    def _names(self) -> dict[str, str]:
        return {key_of(name): name for name in self._view.history.all_names()}

    def _with_place(self, held: ImportedFile, theirs: Entity) -> ImportedFile:
        folders = (self._file_key(str(folder)) for folder in PurePosixPath(self._part.files[theirs.name]).parents[:-1])
        return held._replace(
            source_keys=sorted({*held.source_keys, self._key}), folder_keys=sorted({*held.folder_keys, *folders})
        )

    def _record(self, key: str, held: ImportedFile, name: str, outline: Outline | None) -> None:
        run = self._draft.actor.run
        self._files[key] = held._replace(name_key=key_of(name), depth=self._depth + 1, run=run, outline=outline)
        self._written.add(key)

    def _say(self, remark: str, name: str) -> None:
        self._said.setdefault(remark, []).append(name)


def _in_folder(entity: Entity, record: SourceRecord) -> Entity:
    return replace(entity, path=f"{record.folder}/{entity.path}")


def _as_it_was(brought: Entity, was_here: Entity) -> Entity:
    """Keep, of what a file has brought, only what the entity had before."""
    texts = {fact.text for fact in was_here.facts}
    return replace(
        brought,
        note=brought.note if was_here.note else "",
        facts=tuple(fact for fact in brought.facts if fact.text in texts),
        relations=tuple(relation for relation in brought.relations if relation in was_here.relations),
    )

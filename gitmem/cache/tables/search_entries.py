"""Keeping the search table, its words and its triggers in step with the entities."""

import json
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from gitmem.cache.tables.history import ChangeTime, History
from gitmem.cache.tables.provenance import Provenance
from gitmem.cache.tables.rows import insert
from gitmem.cache.tables.search import COLUMNS, SearchTable, order_of
from gitmem.model import times
from gitmem.model.cues import globs
from gitmem.model.cues.priority import Priority, is_user, priority_of
from gitmem.model.entity import Entity
from gitmem.model.facts import FACT_TYPE, TRUSTED, SearchEntry, fact_id, passage_id
from gitmem.model.history import items
from gitmem.model.search import entries, words
from gitmem.model.search.gist import gist

_WORDLESS_NAME = "-"  # stands for a name such as "???", since no terms would mean one made from the fact
_TERMS = 1 + SearchEntry._fields.index("terms")  # in a row of the table
_SAME_MOMENT = 2  # seconds
_MOST_WAITING = 20_000  # rows


@lru_cache(16)  # the entries of a commit mostly share these
def _dated(stated: str, committed: int, latest: int, depth: int) -> tuple[float, str]:
    """Return an entry's time, and the start of its `order`."""
    seconds = times.parse(stated) if stated else None
    seconds = times.bounded(committed if seconds is None else seconds)
    # A time that is the commit's own is ordered as the commit is. Any other was brought from elsewhere.
    ordered = max(times.bounded(latest), seconds) if abs(seconds - committed) <= _SAME_MOMENT else seconds
    return seconds, f"{order_of(ordered)}-{depth:09}"


class SearchEntries:
    def __init__(self, db: sqlite3.Connection, table: SearchTable, history: History, provenance: Provenance) -> None:
        self._db = db
        self._table = table
        self._history = history
        self._provenance = provenance

    def refresh(self, entities: Iterable[tuple[str, Entity | None]], only: Mapping[str, set[str]]) -> None:
        """Make these entities' rows what they should be, rewriting only those that differ.

        For an entity in `only`, facts with any other text are left as they are.
        """
        db, added = self._db, list[tuple[Any, ...]]()
        holders = Counter[str]()
        row = last = db.execute("SELECT coalesce(max(row), 0) FROM memories").fetchone()[0]
        was_empty, growth = row == 0, 0
        for name, entity in entities:
            present = {} if was_empty else self._present(name, only.get(name))
            wanted = self._entries(entity, only.get(name)) if entity and not entity.placeholder else []
            if present:
                gone = {entry: present[entry] for entry in present.keys() - wanted}
                self._remove(gone, {one.id for one in wanted})
                holders.subtract(term for entry in gone for term in entry.terms.split())
            growth += len(wanted) - len(present)
            for entry in wanted:
                if not (present and entry in present):
                    key = items.fact_key(gist(entry.text)) if entry.kind == "fact" else None
                    added.append((row := row + 1, *entry, entry.standing, key))
            if len(added) > _MOST_WAITING:
                self._add(added, holders)
        self._add(added, holders)
        db.execute("INSERT INTO words (rowid, terms) SELECT row, terms FROM memories WHERE row > ?", [last])
        self._table.lexicon.change(holders)
        db.execute("INSERT OR REPLACE INTO tally VALUES (1, ?)", [self._table.total() + growth])

    def _present(self, name: str, texts: set[str] | None) -> dict[SearchEntry, int]:
        query, values = f"SELECT row, {COLUMNS} FROM memories INDEXED BY memories_by_entity WHERE entity = ?", [name]
        if texts is not None:
            query += " AND (kind != 'fact' OR id IN (SELECT value FROM json_each(?)))"
            values.append(json.dumps([fact_id(name, text) for text in texts]))
        return {SearchEntry._make(columns): number for number, *columns in self._db.execute(query, values)}

    def _add(self, rows: list[tuple[Any, ...]], holders: Counter[str]) -> None:
        insert(self._db, {"memories": rows})
        self._db.executemany("INSERT OR IGNORE INTO triggers VALUES (?, ?, ?)", self._triggers(rows))
        holders.update(" ".join(row[_TERMS] for row in rows).split())
        rows.clear()

    def _triggers(self, rows: list[tuple[Any, ...]]) -> Iterator[tuple[str, str, int]]:
        """Yield each pattern that brings up a trusted fact or a passage: its `files`, or else those that it names."""
        has_citations = self._provenance.has_citations()
        for row, _, name, kind, text, *_, files, _, standing, _ in rows:
            if standing in TRUSTED and kind in ("fact", "passage"):
                patterns = files.split("\n") if files else globs.named_in(text)
                if has_citations and not files and (citation := self._provenance.citation(name, text)):
                    patterns += list(citation.files)  # before format 3, `files` were kept only there
                for pattern in patterns:
                    yield from ((globs.key_of(one), one, row) for one in globs.alternatives(pattern))

    def _remove(self, rows: Mapping[SearchEntry, int], staying: Collection[str]) -> None:
        for entry, row in rows.items():
            self._db.execute("DELETE FROM memories WHERE row = ?", [row])
            self._db.execute("DELETE FROM triggers WHERE row = ?", [row])
            self._db.execute("INSERT INTO words (words, rowid, terms) VALUES ('delete', ?, ?)", [row, entry.terms])
            if entry.id not in staying:
                self._db.execute("DELETE FROM vectors WHERE id = ?", [entry.id])

    def _entries(self, entity: Entity, texts: set[str] | None) -> list[SearchEntry]:
        name, moments = entity.name, self._history.last_changes(entity.identity)
        name_terms = (" ".join(words.name_terms(name)) or _WORDLESS_NAME) if entity.type != FACT_TYPE else ""
        found, seen, is_users = [], Counter[int](), is_user(name, entity.type)
        facts = entity.facts if texts is None else [fact for fact in entity.facts if fact.text in texts]
        for kind, item, fact, terms, target in entries.parts(entity, facts):
            text, tier, source, retracted, stated, replaces, until, when, files, _ = fact
            latest, depth, position, committed, is_by_person = moments.get(item) or self._last_touch(name)
            seconds, moment = _dated(stated, committed, latest, depth)
            key = fact_id(name, text) if kind == "fact" else passage_id(name, text, kind)
            place = f"{position:09}"
            if kind == "passage":
                seen[item] += 1  # one text under several headings is one item in the history
                place += f"{seen[item]:03}"
            order = f"{moment}-{place}-{key}"
            # What is retracted is never searched, and must not make its words seem common.
            searched = "" if retracted else " ".join(terms)
            is_briefed = fact.trusted and kind in ("fact", "passage")
            priority = priority_of(fact, kind == "passage", is_by_person or is_users) if is_briefed else Priority.CUED
            marks = searched, name_terms, target, until, when, "\n".join(files), int(priority)
            found.append(SearchEntry(key, name, kind, text, tier, retracted, source, replaces, seconds, order, *marks))
        return found

    def _last_touch(self, name: str) -> ChangeTime:
        return ChangeTime(seconds := self._history.log(name, 1)[0].time, 0, 0, seconds)

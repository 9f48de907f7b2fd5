"""What history says of where facts came from: the fact that each replaced, and the code that it cited."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from gitmem.cache.tables.departures import gist_key
from gitmem.cache.tables.history import History
from gitmem.cache.tables.rows import column
from gitmem.model.doubt.citations import Citation, text_key

if TYPE_CHECKING:
    from gitmem.model.doubt.fact_changes import Replacement
    from gitmem.model.history.message import Message

SCHEMA = """
CREATE TABLE replacements (
    old_entity TEXT, old_text TEXT, new_entity TEXT, new_text TEXT,
    PRIMARY KEY (new_text, new_entity, old_text, old_entity)
) WITHOUT ROWID;
CREATE INDEX replacements_by_old ON replacements (old_text);
CREATE TABLE corrections (gist INTEGER, entity TEXT, text TEXT, PRIMARY KEY (gist, entity, text)) WITHOUT ROWID;
CREATE TABLE citations (fact TEXT, id TEXT, citation TEXT, PRIMARY KEY (fact, id)) WITHOUT ROWID;
CREATE TABLE reverts (reverted TEXT, id TEXT, PRIMARY KEY (reverted, id)) WITHOUT ROWID;
CREATE INDEX reverts_by_commit ON reverts (id);
"""

_MOST_RELATIVES = 200  # which bounds the walk for a fact that is replaced every day
_MOST_FOLLOWED = 2000  # citations

Known = tuple[str, str]  # a fact, by its entity's name at some time and its text


class Provenance:
    def __init__(self, db: sqlite3.Connection, history: History) -> None:
        self._db = db
        self._history = history

    def record(self, commit: str, said: Message, replacements: Sequence[Replacement]) -> None:
        self._db.executemany("INSERT OR IGNORE INTO replacements VALUES (?, ?, ?, ?)", replacements)
        if said.is_persons_edit:
            rows = ((gist_key(text), entity, text) for entity, text, *_ in replacements)
            self._db.executemany("INSERT OR IGNORE INTO corrections VALUES (?, ?, ?)", rows)
        for text in said.citations:
            if citation := Citation.decode(text):
                self._db.execute("INSERT OR REPLACE INTO citations VALUES (?, ?, ?)", [citation.fact, commit, text])
        for reverted in said.reverts:
            self._db.execute("INSERT OR IGNORE INTO reverts VALUES (?, ?)", [reverted, commit])

    def has_citations(self) -> bool:
        return bool(column(self._db, "SELECT fact FROM citations LIMIT 1"))

    def latest_citations(self) -> list[Citation]:
        query = "SELECT citation FROM citations JOIN commits USING (id) ORDER BY depth DESC LIMIT ?"
        return list(filter(None, map(Citation.decode, column(self._db, query, _MOST_FOLLOWED))))[::-1]

    def citation(self, entity: str, text: str) -> Citation | None:
        """Return what a fact cited when it was last saved or confirmed."""
        if not self.has_citations():
            return None
        query = "SELECT id, number, citation FROM citations JOIN commits USING (id) WHERE fact = ?"
        rows = self._db.execute(f"{query} ORDER BY depth DESC, time DESC, id DESC", [text_key(text)]).fetchall()
        for commit, number, citation in rows:
            is_its = self._has_touched(number, [entity]) or self._has_touched(number, self.names(entity))
            if is_its and not self.is_undone(commit):
                return Citation.decode(citation)
        return None

    def replaced_by(self, entity: str, text: str) -> set[Known]:
        """List the facts and wordings whose place this fact has taken, at once or in several steps."""
        return self._walk({(entity, text)}, "SELECT new_entity, old_entity, old_text", "new_text")

    def successors(self, entity: str, text: str) -> set[Known]:
        """List the facts and wordings that have taken this fact's place, at once or in several steps."""
        return self._walk({(entity, text)}, "SELECT old_entity, new_entity, new_text", "old_text")

    def corrected_alike(self, text: str) -> list[Known]:
        """List the facts of this text, apart from case and punctuation, that a person has corrected or replaced."""
        return self._db.execute("SELECT entity, text FROM corrections WHERE gist = ?", [gist_key(text)]).fetchall()

    def other_replacements(self, entity: str, text: str) -> set[Known]:
        """List the facts that come from one which this fact replaced, under every name that their entities have had."""
        later = self._walk(self.replaced_by(entity, text), "SELECT old_entity, new_entity, new_text", "old_text")
        return {(name, said) for one, said in later for name in self.names(one)} - {(entity, text)}

    def forks(self) -> set[Known]:
        """List the facts that come from one which was replaced more than once."""
        twice = "SELECT old_text FROM replacements GROUP BY old_text HAVING count(*) > 1"
        heirs = set(self._db.execute(f"SELECT new_entity, new_text FROM replacements WHERE old_text IN ({twice})"))
        return {known for heir in heirs for known in self.other_replacements(*heir)}

    def _walk(self, start: set[Known], select: str, key: str) -> set[Known]:
        found, waiting = set[Known](), sorted(start)
        while waiting and len(found) < _MOST_RELATIVES:
            name, text = waiting.pop(0)
            for holder, *known in self._db.execute(f"{select} FROM replacements WHERE {key} = ?", [text]).fetchall():
                if (next_one := (known[0], known[1])) not in found and (holder == name or holder in self.names(name)):
                    found.add(next_one)
                    waiting.append(next_one)
        return found

    def names(self, name: str) -> set[str]:
        """Return the names that renames connect with this one, in either direction."""
        found, waiting = {name}, [name]
        while waiting and len(found) < _MOST_RELATIVES:
            waiting += (new := sorted(set(self._history.lives.renamed_with(waiting.pop(0))) - found))
            found.update(new)
        return found

    def _has_touched(self, number: int, names: Iterable[str]) -> bool:
        return any(
            column(self._db, "SELECT name FROM touches WHERE name = ? AND number = ?", one, number) for one in names
        )

    def is_undone(self, commit: str, depth: int = 0) -> bool:
        reverts = column(self._db, "SELECT id FROM reverts WHERE reverted = ?", commit)
        return depth < _MOST_RELATIVES and any(not self.is_undone(one, depth + 1) for one in reverts)

"""Narrowing a search for any substring to the few entities that can hold it.

An index of trigrams would take longer to build than all the rest of the cache. This one has whole words, and a list
of their spellings in which to find those that a query cuts off.
"""

import re
import sqlite3
from collections.abc import Sequence

SCHEMA = """
CREATE VIRTUAL TABLE node_words USING fts5 (lowered, content = '', detail = none, columnsize = 0, tokenize = ascii);
CREATE TABLE spellings (words TEXT);
"""

_WORD = re.compile("[0-9a-z\x80-\U0010ffff]+")  # as the ascii tokenizer cuts lower-case text
_SHORTEST_PART = 3
_FEW = 100  # entities, or spellings
_ROW_CHARACTERS = 2000
_MOST_LOOKED_UP = 1000  # words: with more, a repeat in the list costs less than looking for it


class Substrings:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def update(self, removed: Sequence[tuple[int, str]], added: Sequence[tuple[int, str]]) -> None:
        """Each entity's row number and text. The spellings only grow; a stale one just matches nothing."""
        words: set[str] = set()
        for _, text in added:
            words.update(_WORD.findall(text))
        for _, text in removed:
            words.difference_update(_WORD.findall(text))
        new = [word for word in words if len(words) > _MOST_LOOKED_UP or not self._rows(f'"{word}"', 1)]
        self._db.executemany("INSERT INTO node_words (node_words, rowid, lowered) VALUES ('delete', ?, ?)", removed)
        self._db.executemany("INSERT INTO node_words (rowid, lowered) VALUES (?, ?)", added)
        if new:
            last = "rowid = (SELECT max(rowid) FROM spellings) AND length(words) < ?"
            kept = self._db.execute(f"SELECT words FROM spellings WHERE {last}", [_ROW_CHARACTERS]).fetchone()
            self._db.execute(f"DELETE FROM spellings WHERE {last}", [_ROW_CHARACTERS])
            rows = re.findall(f"[^ ].{{0,{_ROW_CHARACTERS}}}[^ ]*", " ".join([*(kept or ()), *new]))
            self._db.executemany("INSERT INTO spellings VALUES (?)", zip(rows))

    def candidates(self, lowered: str) -> str | None:
        """A query of `node_words` that every entity with this text matches. None if it would narrow nothing."""
        terms, cut_at_the_start = [], None
        for word in _WORD.finditer(lowered):
            is_cut_short = word.end() == len(lowered)
            if word.start() == 0:
                cut_at_the_start = word[0] if len(word[0].encode()) >= _SHORTEST_PART else None
            elif not is_cut_short or len(word[0].encode()) >= _SHORTEST_PART:
                terms.append(f'"{word[0]}"{"*" * is_cut_short}')
        # The longest are likely to be the rarest.
        query = " AND ".join(sorted(dict.fromkeys(terms), key=len, reverse=True)[:4])
        if cut_at_the_start and not (query and self._rows(query, _FEW) < _FEW):
            spellings = self._spellings(cut_at_the_start, ends=cut_at_the_start != lowered)
            if len(spellings) <= _FEW:
                either = " OR ".join(f'"{word}"' for word in spellings or [cut_at_the_start])
                return " AND ".join(filter(None, [query, f"({either})"]))
        return query or None

    def _spellings(self, part: str, ends: bool) -> set[str]:
        found: set[str] = set()
        for (words,) in self._db.execute(
            "SELECT words FROM spellings WHERE instr(CAST(words AS BLOB), ?)", [part.encode()]
        ):
            found.update(word for word in words.split(" ") if (word.endswith(part) if ends else part in word))
            if len(found) > _FEW:
                break
        return found

    def _rows(self, query: str, most: int) -> int:
        return len(self._db.execute("SELECT rowid FROM node_words(?) LIMIT ?", [query, most]).fetchall())

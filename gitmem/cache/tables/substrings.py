"""Narrowing a search for any substring to the few entities that can hold it.

An index of trigrams would take longer to build than all the rest of the cache. This one has whole words, and a list
of their spellings in which to find those that a query cuts off. A search of 3,000 entities takes 0.1 ms, not 2.4 ms.
"""

import re
import sqlite3
from collections.abc import Sequence
from itertools import chain

SCHEMA = """
CREATE VIRTUAL TABLE node_words USING fts5 (lowered, content = '', detail = none, columnsize = 0, tokenize = ascii);
CREATE TABLE spellings (words TEXT);
CREATE TABLE spelled (word TEXT PRIMARY KEY) WITHOUT ROWID;
"""

# As the ascii tokenizer cuts lower-case text. Listing what is not a word compiles 3 ms sooner.
_WORD = re.compile(r"[^\x00-/:-`{-\x7f]+")
_SHORTEST_PART = 3
_FEW = 100  # entities, or spellings
_ROW_CHARACTERS = 2000


def _words(rows: Sequence[tuple[int, str]]) -> set[str]:
    distinct = set(chain.from_iterable(text.replace("\n", " ").split(" ") for _, text in rows))
    return set(_WORD.findall(" ".join(distinct)))


class Substrings:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def update(self, removed: Sequence[tuple[int, str]], added: Sequence[tuple[int, str]]) -> None:
        """Index texts, each given with its row number. The spellings only grow; a stale one just matches nothing."""
        put = "INSERT OR IGNORE INTO spelled VALUES (?)"
        new = [word for word in sorted(_words(added) - _words(removed)) if self._db.execute(put, [word]).rowcount]
        self._db.executemany("INSERT INTO node_words (node_words, rowid, lowered) VALUES ('delete', ?, ?)", removed)
        self._db.executemany("INSERT INTO node_words (rowid, lowered) VALUES (?, ?)", added)
        if new:
            last = "rowid = (SELECT max(rowid) FROM spellings) AND length(words) < ?"
            kept = self._db.execute(f"SELECT words FROM spellings WHERE {last}", [_ROW_CHARACTERS]).fetchone()
            self._db.execute(f"DELETE FROM spellings WHERE {last}", [_ROW_CHARACTERS])
            rows = re.findall(f"[^ ].{{0,{_ROW_CHARACTERS}}}[^ ]*", " ".join([*(kept or ()), *new]))
            self._db.executemany("INSERT INTO spellings VALUES (?)", zip(rows))

    def candidates(self, lowered: str) -> str | None:
        """Build a query of `node_words` that every entity with this text matches, or None if it narrows nothing."""
        words = list(_WORD.finditer(lowered))
        whole = [word[0] for word in words if word.start() > 0 and word.end() < len(lowered)]
        # The longest are likely to be the rarest. Words that are cut off cost more, so they come in only if needed.
        terms = [f'"{word}"' for word in sorted(dict.fromkeys(whole), key=len, reverse=True)[:4]]
        for word in dict.fromkeys(words[-1:] + words[:1]):
            is_cut = word.start() == 0 or word.end() == len(lowered)
            if not is_cut or len(word[0].encode()) < _SHORTEST_PART or (terms and self._is_narrow(terms)):
                continue
            if word.start() > 0:
                terms.append(f'"{word[0]}"*')
            elif len(spellings := self._spellings(word[0], ends=word[0] != lowered)) <= _FEW:
                terms.append("({})".format(" OR ".join(f'"{one}"' for one in spellings or [word[0]])))
        return " AND ".join(terms) or None

    def _is_narrow(self, terms: list[str]) -> bool:
        rows = self._db.execute("SELECT rowid FROM node_words(?) LIMIT ?", [" AND ".join(terms), 5 * _FEW])
        return len(rows.fetchall()) < 5 * _FEW

    def _spellings(self, part: str, ends: bool) -> set[str]:
        found: set[str] = set()
        for (words,) in self._db.execute(
            "SELECT words FROM spellings WHERE instr(CAST(words AS BLOB), ?)", [part.encode()]
        ):
            found.update(word for word in words.split(" ") if (word.endswith(part) if ends else part in word))
            if len(found) > _FEW:
                break
        return found

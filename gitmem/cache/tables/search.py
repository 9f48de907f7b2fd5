"""The facts and passages at the scope's tip, with a word index over them."""

import sqlite3
from collections.abc import Collection, Mapping, Sequence

from gitmem.cache.tables.lexicon import Lexicon
from gitmem.cache.tables.rows import LAST
from gitmem.model.cues.priority import Priority
from gitmem.model.facts import TRUSTED, FactState, SearchEntry
from gitmem.model.search import words

# Terms are made in Python, so FTS5 only splits at spaces and no query text is ever FTS syntax.
SCHEMA = f"""
CREATE TABLE memories (
    row INTEGER PRIMARY KEY, id TEXT, entity TEXT, kind TEXT, text TEXT, tier TEXT, retracted INTEGER, source TEXT,
    replaces TEXT, time REAL, saved TEXT, terms TEXT, name_terms TEXT, target TEXT, until TEXT,
    cue TEXT, files TEXT, priority INTEGER, standing TEXT, gist INTEGER
);
CREATE INDEX memories_by_id ON memories (id);
CREATE INDEX memories_by_entity ON memories (entity);
CREATE INDEX memories_in_order ON memories (saved);
CREATE INDEX memories_by_time ON memories (time);
CREATE INDEX memories_by_priority ON memories (priority, saved) WHERE priority < {Priority.CUED:d};
CREATE INDEX memories_by_gist ON memories (gist) WHERE gist IS NOT NULL;
CREATE INDEX memories_with_end ON memories (until) WHERE until != '';
CREATE INDEX memories_untrusted ON memories (standing, saved) WHERE standing != 'confirmed';
CREATE VIRTUAL TABLE words USING fts5 (
    terms, content = '', detail = none, columnsize = 0, tokenize = "ascii tokenchars '{words.PUNCTUATION}'"
);
CREATE VIRTUAL TABLE vocabulary USING fts5vocab (words, row);
CREATE TABLE tally (one INTEGER PRIMARY KEY, memories INTEGER);
CREATE TABLE vectors (id TEXT PRIMARY KEY, model TEXT, vector BLOB);
"""

COLUMNS = "id, entity, kind, text, tier, retracted, source, replaces, time, saved, terms, name_terms, target, until"
COLUMNS += ", cue, files, priority"
_STEPS_PER_READ = 20  # along an index, in the time of reading one row
_RAREST = 5  # terms
_COMMON = 1000  # entries that have a term


def order_of(seconds: float) -> str:
    return f"{seconds:019.6f}"


def _among(column: str, values: Collection[str]) -> str:
    """Build an IN condition. The values are not escaped, so they must be constants."""
    return f"{column} IN ({', '.join(map(repr, values))})"


class SearchTable:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self.lexicon = Lexicon(db)

    def by_id(self, prefix: str) -> list[SearchEntry]:
        wanted = "id BETWEEN ? AND ? AND kind != 'name'"
        return self._select(f"WHERE {wanted} ORDER BY id, saved LIMIT 10", prefix, f"{prefix}g")

    def alike(self, text: str) -> list[SearchEntry]:
        """List the facts that are this text apart from case, spacing and sentence punctuation."""
        from gitmem.model.history import items
        from gitmem.model.search.gist import gist

        return self._select("WHERE gist = ? ORDER BY saved", items.fact_key(gist(text)))

    def facts(
        self,
        states: Collection[FactState],
        tier: str | None = None,
        before: str | None = None,
        limit: int | None = None,
        entity: str | None = None,
    ) -> list[SearchEntry]:
        """List the facts in these states, newest first."""
        # Spelled out, this lets SQLite use the small index of the other tiers.
        rare = "" if "confirmed" in states else "AND standing != 'confirmed'"
        condition = f"kind = 'fact' AND {_among('standing', states)} {rare} AND tier = coalesce(?, tier) AND saved < ?"
        values = tier, before or LAST, limit or -1
        if entity is None:
            return self._select(f"WHERE {condition} ORDER BY saved DESC LIMIT ?", *values)
        wanted = f"INDEXED BY memories_by_entity WHERE entity = ? AND {condition}"
        return self._select(f"{wanted} ORDER BY saved DESC LIMIT ?", entity, *values)

    def with_priority(self, priority: Priority, limit: int) -> list[SearchEntry]:
        """List the trusted facts and the passages of one priority, newest first."""
        wanted = f"priority = ? AND priority < {Priority.CUED:d}"  # spelled out, so that SQLite uses the index
        return self._select(f"WHERE {wanted} ORDER BY saved DESC LIMIT ?", int(priority), limit)

    def trusted_texts(self, before: str | None, limit: int) -> list[SearchEntry]:
        """List the trusted facts and the passages, newest first."""
        wanted = f"kind IN ('fact', 'passage') AND {_among('+standing', TRUSTED)} AND saved < ?"
        return self._select(f"WHERE {wanted} ORDER BY saved DESC LIMIT ?", before or LAST, limit)

    def passages(self, entity: str) -> list[SearchEntry]:
        return self._select("INDEXED BY memories_by_entity WHERE entity = ? AND kind = 'passage'", entity)

    def with_end(self, limit: int) -> list[SearchEntry]:
        """List the live facts that have an `until`, the earliest first."""
        return self._select("WHERE until != '' AND NOT retracted ORDER BY until, id LIMIT ?", limit)

    def later_alike(self, entry: SearchEntry, terms: Collection[str], limit: int) -> list[SearchEntry]:
        """List the newest trusted facts, after this one and of its entity, that have one of its rarest terms."""
        rarest = sorted((holders, term) for term in terms if (holders := self.lexicon.holders(term)) > 1)
        if not rarest:
            return []
        # Where every word is common, only a fact with all of them is worth the search.
        few = [term for holders, term in rarest[:_RAREST] if holders <= _COMMON]
        match = " OR ".join(f'"{term}"' for term in few) or " AND ".join(f'"{term}"' for _, term in rarest)
        wanted = f"kind = 'fact' AND {_among('+standing', TRUSTED)} AND +saved > ?"
        # The index rules out another entity's entry without reading its row.
        index, about = ("INDEXED BY memories_by_entity", "entity = ?") if entry.about else ("", "name_terms = ?")
        rows = f"row IN (SELECT rowid FROM words WHERE words MATCH ?) AND {wanted} AND {about}"
        values = match, entry.order, entry.about, limit
        return self._select(f"{index} WHERE {rows} ORDER BY +saved DESC LIMIT ?", *values)

    def containing(self, text: str) -> list[SearchEntry]:
        """List the entries that may have this text, ignoring case. It reads them all."""
        return self._select("WHERE instr(lower(text), ?)", text.lower() if text.isascii() else "")

    def tentative_with(self, text: str, entities: Collection[str]) -> int:
        """Count the tentative facts of these entities, and those whose text or entity has `text`, ignoring case."""
        query = "SELECT entity, text FROM memories WHERE standing = 'tentative' AND standing != 'confirmed'"
        rows, lowered = self._db.execute(query), text.lower()
        return sum(name in entities or (bool(text) and lowered in f"{name}\n{fact}".lower()) for name, fact in rows)

    def census(self) -> dict[str, int]:
        """Count the facts in each state, those with a source or an end, and the entities with a note."""
        counts = dict(self._db.execute("SELECT standing, count(*) FROM memories WHERE kind = 'fact' GROUP BY 1"))
        sourced = "SELECT count(*) FROM memories WHERE source != ''"
        notes = "SELECT count(DISTINCT entity) FROM memories WHERE kind = 'passage'"
        ending = "SELECT count(*) FROM memories WHERE until != ''"
        return counts | {"sourced": self._number(sourced), "notes": self._number(notes), "ending": self._number(ending)}

    def total(self) -> int:
        return self._number("SELECT coalesce(sum(memories), 0) FROM tally")

    def tentative(self) -> int:
        return self._number("SELECT count(*) FROM memories WHERE standing = 'tentative' AND standing != 'confirmed'")

    def best(
        self,
        weights: Sequence[tuple[str, int]],
        states: Collection[FactState],
        kinds: Collection[str],
        limit: int,
        prefix: str = "",
    ) -> list[SearchEntry]:
        """List the entries whose terms weigh most, the newest first among equals, of entities named with `prefix`."""
        if not weights:
            return []
        hits = " UNION ALL ".join(["SELECT rowid AS row, ? AS weight FROM words WHERE words MATCH ?"] * len(weights))
        within = "WHERE +row IN (SELECT row FROM memories WHERE entity >= ? AND entity < ?)" if prefix else ""
        scored = f"SELECT sum(weight), row FROM ({hits}) {within} GROUP BY row"
        values = [value for term, weight in weights for value in (weight, f'"{term}"')]
        values += [prefix, prefix + LAST] if prefix else []
        by_score = f"WITH scored (score, row) AS ({scored}) SELECT group_concat(row) FROM scored GROUP BY score"
        wanted = f"{_among('+standing', states)} AND {_among('kind', kinds)}"
        found: list[SearchEntry] = []
        # Reading a row costs more than scoring it, so the many that score least are seldom read.
        for (rows,) in self._db.execute(f"{by_score} ORDER BY score DESC", values).fetchall():
            found += self._newest(rows, wanted, limit - len(found))
            if len(found) >= limit:
                break
        return found

    def _newest(self, rows: str, condition: str, limit: int) -> list[SearchEntry]:
        """List the newest of these rows that meet the condition."""
        # Of many rows, a short walk back through the index meets enough. At 500,000 facts, that takes the recall of
        # a common word from 84 to 29 ms.
        count = rows.count(",") + 1
        walks = count > limit and limit * self.total() // count < count * _STEPS_PER_READ
        source = "memories INDEXED BY memories_in_order WHERE +row" if walks else "memories WHERE row"
        newest = f"SELECT row FROM {source} IN (SELECT value FROM json_each(?)) AND {condition} ORDER BY saved DESC"
        return self._select(f"WHERE row IN ({newest} LIMIT ?) ORDER BY saved DESC", f"[{rows}]", limit)

    def around(
        self, entry: SearchEntry, states: Collection[FactState], count: int, seconds: float
    ) -> list[SearchEntry]:
        """List the entry, in order, among up to `count` that were saved on each side of it within `seconds`."""
        wanted = f"{_among('+standing', states)} AND kind IN ('fact', 'passage') AND saved > ? AND saved < ?"
        saved = float(entry.order.partition("-")[0])
        start, end = order_of(max(saved - seconds, 0)), order_of(saved + seconds)
        earlier = self._select(f"WHERE {wanted} ORDER BY saved DESC LIMIT ?", start, entry.order, count)
        later = self._select(f"WHERE {wanted} ORDER BY saved LIMIT ?", entry.order, end, count)
        return [*reversed(earlier), entry, *later]

    def between(self, start: float, end: float, states: Collection[FactState], limit: int) -> list[SearchEntry]:
        wanted = f"{_among('+standing', states)} AND kind != 'name' AND time >= ? AND time < ?"
        return self._select(f"WHERE {wanted} ORDER BY time DESC, +saved DESC LIMIT ?", start, end, limit)

    def span(self) -> tuple[float, float]:
        first, last = (self._select(f"ORDER BY time {way} LIMIT 1") for way in ("ASC", "DESC"))
        return (first[0].time, last[0].time) if first else (0, 0)

    def unembedded(self, model: str) -> list[SearchEntry]:
        embedded = "SELECT 1 FROM vectors WHERE vectors.id = memories.id AND model = ?"
        return self._select(f"WHERE kind != 'name' AND NOT retracted AND NOT EXISTS ({embedded})", model)

    def vectors(self, model: str, states: Collection[FactState]) -> list[tuple[str, bytes]]:
        source = f"vectors JOIN memories USING (id) WHERE model = ? AND {_among('+standing', states)}"
        return self._db.execute(f"SELECT id, vector FROM {source} ORDER BY id", [model]).fetchall()

    def add_vectors(self, model: str, vectors: Mapping[str, bytes]) -> None:
        self._db.executemany(
            "INSERT OR REPLACE INTO vectors SELECT id, ?, ? FROM memories WHERE id = ?",
            ((model, vector, key) for key, vector in vectors.items()),
        )

    def _select(self, rest: str, *values: object) -> list[SearchEntry]:
        return list(map(SearchEntry._make, self._db.execute(f"SELECT {COLUMNS} FROM memories {rest}", values)))

    def _number(self, query: str, *values: object) -> int:
        return int(self._db.execute(query, values).fetchone()[0])

"""Finding the trusted entries that a file or a command brings up. It loads little, as every tool call asks."""

import json
import os
import sqlite3

from gitmem.model.cues import commands, globs

SCHEMA = """
CREATE TABLE triggers (key TEXT, pattern TEXT, row INTEGER, PRIMARY KEY (key, pattern, row)) WITHOUT ROWID;
CREATE INDEX triggers_by_row ON triggers (row);
"""

_MOST_FOUND = 200  # for one pattern
_MOST_READ = 1000  # entries that have a command's words
_MOST_MENTIONS = 8  # a program that more facts mention is a topic of the project, and singles none out
_STEM_LETTERS = 4  # a word shares this many with its stem, so that no stemmer need be loaded


class Triggers:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def for_any(self, paths: list[str], names: list[str], has_failed: bool = False) -> dict[str, float]:
        """Map the id of each entry that these files or commands bring up to how exactly it names one, from 0 to 1."""
        found = [*map(self._for_file, paths), *(self._for_command(name, has_failed) for name in names)]
        return dict(sorted((item for some in found for item in some.items()), key=lambda item: item[1]))

    def patterns_of(self, entry: str) -> list[str]:
        query = "SELECT DISTINCT pattern FROM memories JOIN triggers USING (row) WHERE id = ? ORDER BY pattern"
        return [pattern for (pattern,) in self._db.execute(query, [entry])]

    def _for_file(self, path: str) -> dict[str, float]:
        query = "SELECT DISTINCT key, pattern FROM triggers WHERE key IN (SELECT value FROM json_each(?))"
        holders = "SELECT id FROM triggers JOIN memories USING (row) WHERE key = ? AND pattern = ? ORDER BY row DESC"
        found, excepted = dict[str, float](), set[str]()
        for key, pattern in self._db.execute(query, [json.dumps(list(globs.keys_for(path)))]).fetchall():
            if globs.covers(pattern.removeprefix(globs.EXCEPT), path):
                for (entry,) in self._db.execute(f"{holders} LIMIT ?", [key, pattern, _MOST_FOUND]):
                    found[entry] = max(globs.exactness(pattern, path), found.get(entry, 0))
                    excepted.update([entry] if pattern.startswith(globs.EXCEPT) else ())
        return {entry: exactness for entry, exactness in found.items() if entry not in excepted}

    def _for_command(self, name: str, has_failed: bool) -> dict[str, float]:
        starts = {word.removesuffix("y")[:_STEM_LETTERS] for word in commands.key_words(name) if word.isalnum()}
        if not (match := " OR ".join(f'"{start}"*' for start in starts if start)):
            return {}
        rows = "SELECT rowid FROM words WHERE words MATCH ?"
        wanted = "kind IN ('fact', 'passage') AND standing IN ('confirmed', 'working')"
        query = f"SELECT id, text, cue, files != '' FROM memories WHERE row IN ({rows}) AND {wanted}"
        read = self._db.execute(f"{query} ORDER BY cue = '', row DESC LIMIT ?", [match, _MOST_READ])
        namings = ((entry, commands.naming(name, text, when, files, has_failed)) for entry, text, when, files in read)
        found = {entry: naming / 2 for entry, naming in namings if naming}
        in_full = {entry: naming for entry, naming in found.items() if naming == 1}
        return in_full if len(found) - len(in_full) > _MOST_MENTIONS else found


def triggered_in(cache: str, paths: list[str], names: list[str]) -> set[str] | None:
    """Ask a cache's file as it stands for the ids that `for_any` gives. Return None if it cannot be read at once."""
    if not os.path.exists(cache):
        return None
    try:
        db = sqlite3.connect(cache, timeout=0)
        try:
            return set(Triggers(db).for_any(paths, names))
        finally:
            db.close()
    except sqlite3.Error:
        return None

"""Reading the hooks' record of all sessions, for a person. It is apart from `Session`, as no hook should load it."""

import os
import sqlite3
from ast import literal_eval
from collections import defaultdict
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from gitmem.cache.sessions import EARLIER, FILE

# The other moments only note what has become of a fact.
_GIVING = ("start", "prompt", "file", "command", "error", "recall", "corrected")


class GivenFact(NamedTuple):
    id: str  # only its start, if there has been a purge since
    moment: str
    time: float


class PastSession(NamedTuple):
    name: str
    agent: str  # if it is a subagent's
    scope: str | None
    place: str
    given: list[GivenFact]  # in order


def past_sessions(folder: Path) -> list[PastSession]:
    """List the sessions that were given any fact, the one that was given one last first."""
    query = "SELECT session, item, value, time FROM items WHERE item NOT LIKE '% %' ORDER BY time"
    rows = []
    if stamp_of_record(folder):
        with suppress(sqlite3.Error), closing(sqlite3.connect(folder / FILE)) as db:  # the next hook mends the file
            rows = db.execute(query).fetchall()
    given, began = defaultdict[str, list[GivenFact]](list), dict[str, tuple[str, str]]()
    for key, item, value, time in rows:
        if item == "scope" and key.startswith("("):
            name, place = literal_eval(key)
            began[name] = value, place
        elif (key := key.removesuffix(EARLIER)).endswith("]") and value.partition(" ")[0] in _GIVING:
            given[key].append(GivenFact(item, value, time))
    found = []
    for key, facts in given.items():
        name, agent = literal_eval(key)
        scope, place = began.get(name, (None, ""))
        found.append(PastSession(name, agent, scope, place, facts))
    return sorted(found, key=lambda session: -session.given[-1].time)


def stamp_of_record(folder: Path) -> int:
    """Return what differs whenever the record has changed, or 0 if there is none."""
    with suppress(OSError):
        return os.stat(folder / FILE).st_mtime_ns
    return 0

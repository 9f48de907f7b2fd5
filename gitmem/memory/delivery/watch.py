"""Telling at once that a tool call brings up nothing, as most do, without opening the store.

A hook that has opened it leaves a *watch*: where the caches are, and a stamp of each file whose change would make that
knowledge old. A watch can only make a hook silent, so a wrong one cannot leak anything.
"""

import json
import os

from gitmem.cache.sessions import DUE, FAILURE, Session
from gitmem.cache.tables.triggers import triggered_in
from gitmem.memory.delivery.moment import Moment

_STAMPED_BYTES = 40  # all of a branch's commit


class Watch:
    """`tops` are the project's working trees, inner ones first. `moves` has where git has moved each cited path.

    `tips` has the commits that the scopes are at.
    """

    def __init__(
        self, tops: list[str], caches: list[str], stamps: dict[str, str], moves: dict[str, str], tips: str
    ) -> None:
        self.tips = tips
        self.tops = tops
        self.caches = caches
        self.stamps = stamps
        self.moves = moves

    @staticmethod
    def decode(text: str) -> "Watch | None":
        try:
            return Watch(**json.loads(text))
        except (ValueError, TypeError):  # there is none, or another release has left it
            return None

    def encode(self) -> str:
        return json.dumps(vars(self))

    def has_nothing_for(self, moment: Moment, session: Session) -> bool:
        """Say whether it is certain that the moment brings up nothing that is new to the session."""
        if moment.error or moment.recalled or any(stamp_of(path) != stamp for path, stamp in self.stamps.items()):
            return False
        given = session.given()
        if DUE in given or (FAILURE in given and (moment.line or moment.is_edit)):
            return False
        if session.has_unchecked_facts(self.tips):
            return False
        paths, names = moment.paths_within(self.tops, self.moves), moment.commands + moment.coming
        found = (triggered_in(cache, paths, names) for cache in self.caches)
        return all(ids is not None and ids <= given for ids in found)


def session_in(folder: str, name: str, agent: str) -> Session:
    """Open a session's record without opening the store in this folder."""
    return Session(os.path.join(folder, ".git", "gitmem"), name, agent)


def stamp_of(path: str) -> str:
    try:
        status = os.stat(path)
        if os.path.isdir(path):
            return str(sorted(os.listdir(path)))
        with open(path, "rb") as file:
            return f"{status.st_mtime_ns} {status.st_size} {file.read(_STAMPED_BYTES).hex()}"
    except OSError:
        return ""

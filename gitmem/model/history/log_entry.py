"""One commit, as the log lists it."""

from typing import NamedTuple

from gitmem.model import times
from gitmem.model.history import message
from gitmem.model.text import Json


class LogEntry(NamedTuple):
    number: int
    commit: str
    depth: int
    parent: str | None  # the first, if there are several
    time: int
    author: str
    message: message.Message

    @property
    def who(self) -> str:
        return self.author + (f" via {self.message.client}" if self.message.client else "")

    def as_json(self) -> Json:
        said = self.message
        made = {"commit": self.commit, "time": times.iso(self.time), "author": self.author}
        return made | {"subject": said.subject, "op": said.op, "client": said.client, "run": said.run}

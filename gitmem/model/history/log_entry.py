"""One commit, as the log lists it."""

from typing import NamedTuple

from gitmem.model.history import message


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

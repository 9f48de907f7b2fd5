"""Who is writing."""

import os
from dataclasses import dataclass, field

from gitmem.store.grant import FULL_GRANT, Grant


def new_run() -> str:
    return os.urandom(4).hex()


@dataclass(frozen=True, slots=True)
class Actor:
    client: str
    # One shell command, or one client's connection until it has been idle for a while.
    run: str = field(default_factory=new_run)
    is_agent: bool = False  # agents may not change core notes
    grant: Grant = FULL_GRANT
    places: tuple[str, ...] = ()  # the folders that may be in the code that it works on; none for a team server
    project: str = ""  # as `project_digest` gives it for those folders; empty if that is not known

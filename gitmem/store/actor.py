"""Who is writing."""

import secrets
from dataclasses import dataclass, field


def new_run() -> str:
    return secrets.token_hex(4)


@dataclass(frozen=True, slots=True)
class Actor:
    client: str
    # One shell command, or one client's connection until it has been idle for a while.
    run: str = field(default_factory=new_run)
    is_agent: bool = False  # agents may not change core notes

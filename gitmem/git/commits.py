"""Commit objects."""

import re
import time
from collections.abc import Callable, Container
from typing import NamedTuple

from gitmem.model.text import one_line

_AUTHOR = re.compile(r"(.*?) ?<[^<>]*> (-?[0-9]{1,11})\b.*")


class Identity(NamedTuple):
    name: str
    email: str


class Commit(NamedTuple):
    id: str
    tree: str
    parents: tuple[str, ...]
    author: str
    time: int
    message: str


def encode(tree: str, parents: list[str], author: Identity, message: str, when: int | None = None) -> bytes:
    """With `when`, the bytes do not depend on the machine."""
    name, email = (one_line(re.sub("[<>]", "", part)).strip() for part in author)
    now = time.time() if when is None else when
    offset = time.strftime("%z", time.localtime(now)) if when is None else "+0000"
    signature = f"{name or 'unknown'} <{email}> {int(now)} {offset}"
    headers = [f"tree {tree}", *(f"parent {parent}" for parent in parents)]
    return "\n".join([*headers, f"author {signature}", f"committer {signature}", "", message]).encode()


def decode(commit_id: str, data: bytes) -> Commit:
    head, _, message = data.decode(errors="replace").partition("\n\n")
    headers = [line.partition(" ")[::2] for line in head.split("\n")]
    fields = dict(headers)
    author = _AUTHOR.fullmatch(fields.get("author", ""))
    return Commit(
        id=commit_id,
        tree=fields["tree"],
        parents=tuple(value for key, value in headers if key == "parent"),
        author=author[1] if author else "unknown",
        time=int(author[2]) if author else 0,
        message=message,
    )


def in_order(tip: str | None, load: Callable[[str], Commit], known: Container[str] = ()) -> list[Commit]:
    """The tip and its ancestors up to those that are known, each after its parents. Clocks play no part."""
    order: list[Commit] = []
    seen: set[str] = set()
    stack: list[str | Commit] = [tip] if tip else []
    while stack:
        item = stack.pop()
        if isinstance(item, Commit):
            order.append(item)
        elif item not in seen and item not in known:
            seen.add(item)
            commit = load(item)
            stack += [commit, *commit.parents]
    return order

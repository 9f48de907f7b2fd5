"""Commit objects."""

import re
import time
from collections.abc import Callable, Container, Iterable, Mapping
from typing import NamedTuple

from gitmem.model.text import one_line

TEXT, ENTITY = "text", "entity"

_AUTHOR = re.compile(r"([^<]*)<([^<>]*)> (-?[0-9]{1,11})\b.*")
_PERSON = re.compile(r"^(author|committer) ([^<>\n]*) <([^<>\n]*)>", re.MULTILINE)
_REPLACES = "gitmem-replaces"
_KEPT_HEADERS = (b"author ", b"committer ", b"encoding ", _REPLACES.encode())


class Identity(NamedTuple):
    name: str
    email: str

    @property
    def as_written(self) -> "Identity":
        """Return it as a commit has it."""
        name, email = (one_line(re.sub("[<>]", "", part)).strip() for part in self)
        return Identity(name or "unknown", email)


class Commit(NamedTuple):
    id: str
    tree: str
    parents: tuple[str, ...]
    author: str
    time: int
    message: str
    replaces: Mapping[str, str] = {}  # the commits that purges made this one from, each with what kind of thing went
    is_recommitted: bool = False  # by another person or at another time than it was written, as in a rebase
    email: str = ""  # the author's

    @property
    def first_parent(self) -> str | None:
        return self.parents[0] if self.parents else None


def encode(tree: str, parents: list[str], author: Identity, message: str, when: int | None = None) -> bytes:
    """Return the bytes of a new commit. With `when`, they do not depend on the machine."""
    from dulwich import objects  # which a reader has no use for

    commit = objects.Commit()
    commit.tree = objects.ObjectID(tree.encode())
    commit.parents = [objects.ObjectID(parent.encode()) for parent in parents]
    commit.author = commit.committer = "{} <{}>".format(*author.as_written).encode()
    commit.author_time = commit.commit_time = now = int(time.time()) if when is None else when
    offset = time.localtime(now).tm_gmtoff if when is None else 0
    commit.author_timezone = commit.commit_timezone = offset // 60 * 60
    commit.message = message.encode()
    return commit.as_raw_string()


def decode(commit_id: str, data: bytes) -> Commit:
    head, _, message = data.decode(errors="replace").partition("\n\n")
    headers = [line.partition(" ")[::2] for line in head.split("\n")]
    fields = dict(headers)
    author = _AUTHOR.fullmatch(fields.get("author", ""))
    return Commit(
        id=commit_id,
        tree=fields["tree"],
        parents=tuple(value for key, value in headers if key == "parent"),
        author=author[1].rstrip() if author else "unknown",
        time=int(author[3]) if author else 0,
        message=message,
        replaces={value[:40]: value[41:] for key, value in headers if key == _REPLACES},
        is_recommitted=fields.get("author") != fields.get("committer"),
        email=author[2] if author else "",
    )


def with_texts(data: bytes, name: Callable[[str], str], message: Callable[[str], str]) -> bytes:
    """Return the commit with `name` applied to its author and committer, and `message` to its message."""
    head, gap, said = data.decode(errors="surrogateescape").partition("\n\n")
    head = _PERSON.sub(lambda found: f"{found[1]} {name(found[2])} <{name(found[3])}>", head)
    return (head + gap + message(said)).encode(errors="surrogateescape")


def replacing(old: str, kind: str, data: bytes, tree: str, parents: list[str]) -> bytes:
    """Return the commit with a new tree and parents, a header that names the `old` commit, and no signature."""
    head, _, said = data.partition(b"\n\n")
    kept = [header for header in re.split(rb"\n(?! )", head.rstrip(b"\n")) if header.startswith(_KEPT_HEADERS)]
    links = [f"tree {tree}".encode(), *(f"parent {parent}".encode() for parent in parents)]
    return b"\n".join([*links, *kept, f"{_REPLACES} {old} {kind}".encode(), b"", said])


def in_order(tips: Iterable[str], load: Callable[[str], Commit], known: Container[str] = ()) -> list[Commit]:
    """List the tips and their ancestors up to those that are known, each after its parents. Clocks play no part."""
    order: list[Commit] = []
    seen: set[str] = set()
    stack: list[str | Commit] = list(tips)
    while stack:
        item = stack.pop()
        if isinstance(item, Commit):
            order.append(item)
        elif item not in seen and item not in known:
            seen.add(item)
            commit = load(item)
            stack += [commit, *commit.parents]
    return order

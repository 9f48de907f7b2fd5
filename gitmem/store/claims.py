"""This machine's record of which project uses which scope, and the marks by which a project's folder is known."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gitmem.cache.sessions import Session
from gitmem.disk.birth import birth_of
from gitmem.errors import Refused, StoreError
from gitmem.git.checkouts.discovery import enclosing_checkout, small_text
from gitmem.git.repository import Repository
from gitmem.model.text import mend_unicode, quote
from gitmem.store.settings import DEFAULT_SCOPE
from gitmem.store.state import StateFile

MARKER_FILE = "gitmem-project"  # in a repository's .git folder
STAMP_FILE = ".gitmem-folder"  # in a project with no git, where `birth_of` cannot tell it from a later folder
ID_DIGITS = 12


class Claim(NamedTuple):
    """Says that one checkout, or one folder with no git, uses a scope."""

    scope: str
    marker: str  # the id in its marker file, or else its folder's stamp; empty once it has left this origin
    origin: str  # as `addresses.key_of` gives it
    folder: str  # its .git folder if it has one, where it was last seen
    by_file: bool  # a .gitmem.toml names the scope
    is_agreed: bool = False  # a person has said so
    project: str = ""  # the id that all the project's checkouts share
    top: str = ""  # of its files, where it was last seen
    first_top: str = ""  # where it was first seen
    born: int = 0  # `birth_of` the folder, which tells it from a copy
    port: str = ""  # the origin's protocol and port, if it names one
    # These three only show which other projects are related to it.
    commit: str = ""  # that was checked out when it was first seen
    remotes: tuple[str, ...] = ()
    former_marker: str = ""
    is_unvouched: bool = False  # only a file from elsewhere says so, of a name that the project would not have had

    @property
    def place(self) -> str:
        return self.top or self.folder.removesuffix(f"{os.sep}.git")

    @property
    def project_id(self) -> str:
        return self.project or digest(self.place, ID_DIGITS)

    @property
    def is_there(self) -> bool:
        """Say whether its folder still holds it, and not another that was put in its place."""
        if not self.folder:
            return False
        return self.marker in ("", read_marker(Path(self.folder)).id) or self.marker == stamp_of(Path(self.place))

    def holds(self, place: str) -> bool:
        with suppress(OSError, ValueError):  # the folder is gone, or is no path
            return Path(place).resolve().is_relative_to(self.place)
        return False

    def is_checked_out_at(self, place: str) -> bool:
        """Say whether the folder is in it, or in one of its worktrees."""
        checkout = enclosing_checkout(Path(os.path.realpath(place)))
        return self.holds(place) or bool(checkout and str(checkout.git_dir) == self.folder)

    @property
    def git_dir(self) -> Path | None:
        """Return its .git folder, if it has one that is still there."""
        return Path(self.folder) if self.is_there and os.path.isfile(Path(self.folder, "HEAD")) else None


class Marker(NamedTuple):
    id: str = ""
    scope: str = ""  # in case the store loses its claims
    store: str = ""  # a digest of the path of the store that the scope is in


def read_claims(repo: Repository) -> list[Claim]:
    file = StateFile(repo, "projects")
    try:
        claims = [Claim(**fields) for fields in file.read().get("claims", ())]
        claims = [claim._replace(remotes=tuple(claim.remotes)) for claim in claims]
        if not all(isinstance(text, str) for claim in claims for text in claim[:4]):
            raise TypeError("a name is not text")
    except TypeError as error:
        raise StoreError(f"{file.path} is damaged: {error}", "Mend it, or delete it.") from error
    return claims


def write_claims(repo: Repository, claims: Iterable[Claim]) -> None:
    """Replace the record. The caller holds the store's lock."""
    StateFile(repo, "projects").write({"claims": [claim._asdict() for claim in dict.fromkeys(claims)]})


def withdraw_unagreed(repo: Repository, scope: str, places: Sequence[str] = ()) -> bool:
    """End the claims that only a file has made to a new scope, but for the project of these places. Say if any were.

    The file may come from anyone, and whoever brings the scope may know nothing of it. The caller holds the lock.
    """
    claims = read_claims(repo)
    named = [claim for claim in claims if claim.scope == scope]
    spared = {claim.project_id for claim in named if any(map(claim.is_checked_out_at, places))}
    if unagreed := [one for one in named if one.by_file and not one.is_agreed and one.project_id not in spared]:
        write_claims(repo, (claim for claim in claims if claim not in unagreed))
        Session(repo.own_folder, "").release_scope(scope)
    return bool(unagreed)


def refuse_unvouched_reader(repo: Repository, scope: str, places: Sequence[str] = ()) -> None:
    """Refuse to add to a scope from outside a project that has it only on the word of a file from elsewhere."""
    named = [claim for claim in read_claims(repo) if claim.scope == scope]
    if all(one.is_unvouched and not one.is_agreed and not any(map(one.is_checked_out_at, places)) for one in named):
        for claim in (claim for claim in named if claim.is_there):
            raise Refused(
                f"Agents in {claim.place} read the scope {quote(scope)}, only because a .gitmem.toml there names it.",
                f"If they should, run `gitmem scope use {scope}` there once. Otherwise use another scope.",
            )


def checkout_for(repo: Repository, scope: str, places: Sequence[str] = ()) -> Claim | None:
    """Find the checkout whose git settings apply to a scope: one with these places, else one that is still there."""

    def rank(claim: Claim) -> tuple[bool, bool]:
        return claim.is_there, any(map(claim.holds, places))

    return max((claim for claim in read_claims(repo) if claim.scope == scope and claim.folder), key=rank, default=None)


def plain_top(repo: Repository, scope: str, place: str) -> Path:
    """Return the top of the scope's project with no git that holds a folder, or else that folder."""
    claim = checkout_for(repo, scope, [place])
    return Path(claim.place if claim and claim.holds(place) else os.path.realpath(place))


def project_digests(repo: Repository, scope: str) -> tuple[set[str], set[str]]:
    """Return digests of the projects that have this scope by themselves, and of the origins that it has left.

    The scope records them. By that, another machine finds it, and tells it from an unrelated project's namesake.
    """
    having, left = set[str](), set[str]()
    for number, claim in enumerate(claim for claim in read_claims(repo) if claim.scope == scope):
        # A person may agree to use another's scope. One that a project's file was the first to name is that project's.
        if claim.is_agreed and not (claim.by_file and number == 0 and scope != DEFAULT_SCOPE):
            continue
        if claim.former_marker and not claim.origin:
            having.add(digest(claim.former_marker, ID_DIGITS))
            left.update(digest(key, ID_DIGITS) for key in claim.remotes)
        elif claim.origin or (claim.marker and not claim.by_file):
            having.add(digest(claim.origin or claim.marker, ID_DIGITS))
    return having, left


def read_marker(git_dir: Path | None) -> Marker:
    fields = small_text(git_dir / MARKER_FILE)[:1000].split() if git_dir else []
    return Marker(*fields) if len(fields) == len(Marker._fields) else Marker()


def stamp_of(folder: Path) -> str:
    """Return what a folder with no marker is known by. It moves with the folder, and one in its place has another."""
    try:
        return f"@{folder.stat().st_ino}.{birth_of(folder) or digest(small_text(folder / STAMP_FILE) or str(folder))}"
    except OSError:
        return "@"


def digest(text: str, digits: int = 6) -> str:
    return hashlib.sha256(mend_unicode(text).encode()).hexdigest()[:digits]

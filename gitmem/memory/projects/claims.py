"""Giving each code repository a scope of its own, and keeping it.

The store lists which repository has claimed which scope. A repository is known by a marker in its .git folder, which
moves with it, or else by its origin.
"""

import hashlib
import itertools
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gitmem.disk.batch import write_file
from gitmem.errors import GitmemError, StoreError
from gitmem.git.discovery import Checkout, small_text
from gitmem.model.address import repository_key
from gitmem.model.paths import is_ref_name, safe_name, twin_key
from gitmem.model.text import mend_unicode, nfc
from gitmem.store.state import StateFile
from gitmem.store.store import Store

_MARKER = "gitmem-project"
_NAME_BYTES = 60
_LOCK_SECONDS = 2  # a hook or a server's start is waiting


class Claim(NamedTuple):
    scope: str
    marker: str  # the id in the repository's marker; empty if it could not be given one
    origin: str  # as `repository_key` gives it
    folder: str  # its .git folder, where it was last seen
    by_file: bool  # a .gitmem.toml names the scope, which only keeps other repositories from being given it


def own_scope(store: Store, checkout: Checkout, claim: bool = True) -> str:
    """Return the repository's own scope. With `claim`, record it, so that it stays this repository's alone."""
    return _settle(store, checkout, None, claim)


def reserve(store: Store, checkout: Checkout, scope: str) -> None:
    """Record that the repository's file names this scope."""
    _settle(store, checkout, store.scope(scope).name, True)


def other_users(store: Store, checkout: Checkout, scope: str) -> list[str]:
    """List the folders of the unrelated repositories that use this scope.

    A file may come from anyone, so those whose file only names a scope do not count against its owner.
    """
    repository = _Repository(store, checkout)
    is_own = any(claim.scope == scope and not claim.by_file for claim in repository.ours)
    users = (claim for claim in repository.others if claim.scope == scope and not (is_own and claim.by_file))
    return sorted({claim.folder.removesuffix(f"{os.sep}.git") or claim.origin for claim in users})


def _settle(store: Store, checkout: Checkout, named: str | None, claim: bool) -> str:
    repository = _Repository(store, checkout)
    wanted = repository.claim(named)
    if not claim or wanted in repository.ours:
        return wanted.scope
    try:
        with store.locked(_LOCK_SECONDS):
            repository = _Repository(store, checkout)  # another process may have been first
            repository.mark()
            repository.record(wanted := repository.claim(named))
    except GitmemError:  # the store is busy or read-only, so the marker alone keeps the name until next time
        repository.mark()
    return wanted.scope


class _Repository:
    """Holds a repository's claims and those of all others, as they are at this moment."""

    def __init__(self, store: Store, checkout: Checkout) -> None:
        self._store = store
        self._store_id = _digest(str(store.root))
        self._checkout = checkout
        self._file = StateFile(store.repo, "projects")
        self._origin = checkout.origin and repository_key(checkout.origin)
        self._folder = mend_unicode(str(checkout.git_dir or checkout.top))
        self._marker, marked_scope, marked_store = _read_marker(checkout.git_dir)
        self._marked_scope = marked_scope if marked_store == self._store_id else ""
        try:
            self._claims = [Claim(**fields) for fields in self._file.read().get("claims", ())]
        except TypeError as error:
            raise StoreError(f"{self._file.path} is damaged: {error}", "Mend it, or delete it.") from error
        if any(map(self._is_original, self._claims)):  # this is a copy, which has brought the marker along
            self._marker = self._marked_scope = ""
        self._claims = [
            claim._replace(marker="", folder="") if self._has_become_another(claim) else claim for claim in self._claims
        ]
        self.others = [claim for claim in self._claims if not self._is_related(claim)]
        self.ours = sorted(filter(self._is_related, self._claims), key=self._is_this, reverse=True)

    def claim(self, named: str | None) -> Claim:
        scope = named or next((claim.scope for claim in self.ours if not claim.by_file), None) or self._free_name()
        return Claim(scope, self._marker, self._origin, self._folder, named is not None)

    def mark(self) -> None:
        """Give the repository a marker. That also names its scope, in case this store loses its claims."""
        if self._checkout.git_dir and not self._marker:
            marker, scope = os.urandom(8).hex(), self.claim(None).scope
            with suppress(OSError):  # a read-only repository is known by its origin or its path
                content = f"{marker} {scope} {self._store_id}\n".encode()
                write_file(self._checkout.git_dir / _MARKER, content, self._checkout.git_dir)
                self._marker, self._marked_scope = marker, scope

    def record(self, new: Claim) -> None:
        """Add a claim, and bring the repository's earlier ones up to date with its origin and its place."""
        claims = [
            new._replace(scope=old.scope, by_file=old.by_file) if self._is_this(old) else old for old in self._claims
        ]
        self._file.write({"claims": [claim._asdict() for claim in dict.fromkeys([*claims, new])]})

    def _is_this(self, claim: Claim) -> bool:
        return claim.marker == self._marker if claim.marker else claim.folder == self._folder

    def _is_related(self, claim: Claim) -> bool:
        return self._is_this(claim) or claim.origin == self._origin != ""

    def _has_become_another(self, claim: Claim) -> bool:
        """Say whether this repository has left that claim's origin for one of another owner and another name.

        A rename, a fork or a move to another host keeps one of the two. A project made from a template does not.
        """
        if not (self._is_this(claim) and claim.origin and self._origin):
            return False
        return all(
            old != new for old, new in zip(claim.origin.split("/")[-2:], self._origin.split("/")[-2:], strict=True)
        )

    def _is_original(self, claim: Claim) -> bool:
        """Say whether the claim is of a repository with the same marker that is still in another place."""
        is_elsewhere = claim.marker == self._marker != "" and claim.folder != self._folder
        if not is_elsewhere or _read_marker(Path(claim.folder))[0] != self._marker:
            return False
        return not os.path.samefile(claim.folder, self._checkout.git_dir or "")  # as through a second mount

    def _free_name(self) -> str:
        taken = {twin_key(name) for name in self._store.settings.read_everywhere()}
        taken |= {twin_key(claim.scope) for claim in self.others}
        existing = {twin_key(name): name for name in self._store.scopes()}
        return next(
            name
            for name in self._names(set(existing.values()))
            if is_ref_name(name) and twin_key(name) not in taken and existing.get(twin_key(name), name) == name
        )

    def _names(self, existing: set[str]) -> Iterator[str]:
        """Yield the names that the scope could have, best first."""
        words = self._origin.partition("/")[2].split("/")[-2:] if self._origin else [self._checkout.main.name]
        parts = re.findall(r"[^\W_]+", nfc(mend_unicode(" ".join(words))).lower().removesuffix(".git"))
        plain = safe_name("-".join(parts) or "project", _NAME_BYTES)
        distinct = f"{plain}-{_digest(self._origin or self._folder)}"
        yield self._marked_scope
        if distinct in existing:  # another machine of this person's has met the same clash
            yield distinct
        # A folder's name says too little to take over a scope that is there already.
        if self._origin or plain not in existing or any(claim.scope == plain for claim in self.ours):
            yield plain
        yield distinct
        yield from (f"{distinct}-{number}" for number in itertools.count(2))


def _digest(text: str) -> str:
    return hashlib.sha256(mend_unicode(text).encode()).hexdigest()[:6]


def _read_marker(git_dir: Path | None) -> list[str]:
    """Return the marker's id, its scope and the store that the scope is in. Each is empty if there is no marker."""
    fields = small_text(git_dir / _MARKER)[:1000].split() if git_dir else []
    return fields if len(fields) == 3 else ["", "", ""]

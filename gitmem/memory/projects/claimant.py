"""One checkout, or one folder with no git, among the store's claims.

A checkout is known by a marker in its .git folder, which moves with it, and a folder with no marker by its stamp.
Checkouts with one origin are one project. Wherever that is in doubt they are kept apart, since a split costs one
command and a leak cannot be taken back.
"""

import itertools
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gitmem.disk.batch import write_file
from gitmem.disk.birth import birth_of
from gitmem.git.addresses import remotes_of
from gitmem.git.checkouts.discovery import Checkout, small_text
from gitmem.memory.projects.folders import ProjectFile
from gitmem.model.address import repository_key
from gitmem.model.paths import is_ref_name, safe_name, twin_key
from gitmem.model.text import mend_unicode, nfc
from gitmem.store.claims import (
    ID_DIGITS,
    MARKER_FILE,
    STAMP_FILE,
    Claim,
    Marker,
    digest,
    read_claims,
    read_marker,
    stamp_of,
    write_claims,
)
from gitmem.store.store import Store

_NAME_BYTES = 60


class Claimant:
    """Holds the claims as they are at this moment: `ours` are this project's, the checkout's own first."""

    def __init__(self, store: Store, top: Path, checkout: Checkout | None) -> None:
        self.store = store
        self.checkout = checkout
        self.top = checkout.main if checkout else top
        self._place = mend_unicode(str(self.top))
        self.remotes = remotes_of(checkout)
        self.origin = self.remotes["origin"].key if "origin" in self.remotes else ""
        self._port = self.remotes["origin"].port if self.origin else ""
        self._git_dir = checkout.git_dir if checkout else None
        self._folder = mend_unicode(str(self._git_dir or self.top))
        self._born = birth_of(self._git_dir or self.top)
        self._stamp = stamp_of(self.top)
        self._marker = read_marker(self._git_dir)
        self.claims = read_claims(store.repo)
        if any(map(self._is_copy_of, self.claims)):
            self._marker = Marker()
        if self._has_become_another():
            self.claims = [self._left(claim) if self.is_this(claim) else claim for claim in self.claims]
        self.ours = sorted(filter(self._is_ours, self.claims), key=self.is_this, reverse=True)
        self.others = [claim for claim in self.claims if claim not in self.ours]

    @property
    def marker(self) -> str:
        return self._marker.id or self._stamp

    def is_this(self, claim: Claim) -> bool:
        """Say whether this very checkout made the claim."""
        if claim.marker == self._stamp and self._git_dir and claim.folder == claim.place != self._folder:
            # The folder had no git. What has been cloned into it since is another project.
            return "\tclone: " not in small_text(self._git_dir / "logs/HEAD").partition("\n")[0]
        return claim.marker in (self.marker, self._stamp) if claim.marker else claim.folder == self._folder

    @property
    def project_id(self) -> str:
        known = min(self.ours, key=lambda claim: (not self.is_this(claim), claim.place != self._place), default=None)
        if known:
            return known.project_id
        is_taken = any(claim.project_id == digest(self._place, ID_DIGITS) for claim in self.others)
        distinct = f"{self._place} {self.origin or self._stamp} {self._born}"
        return digest(distinct if is_taken else self._place, ID_DIGITS)

    def chosen_scope(self) -> str | None:
        """Return the scope that a person has given this checkout. That says nothing of its origin's other clones."""
        return next((one.scope for one in self.ours if self.is_this(one) and one.is_agreed and not one.by_file), None)

    def own_scope(self) -> str:
        """Return the scope that the project has of its own, or a free name. Of several, one with memory is taken."""
        own = [claim.scope for claim in self.ours if not (claim.by_file or claim.is_agreed)]
        existing = self.store.scopes() if len(set(own)) > 1 else own
        return next((name for name in own if name in existing), own[0]) if own else self._free_name()

    def accepts(self, file: ProjectFile) -> bool:
        """Say whether the file decides the scope. It may come from anyone, so it cannot hand out what is another's."""
        if any(claim.scope == file.scope and claim.is_agreed for claim in self.ours):
            return True
        if twin_key(file.scope) in map(twin_key, self.store.settings.read_everywhere()):
            return False
        if first := next((claim for claim in self.claims if twin_key(claim.scope) == twin_key(file.scope)), None):
            return first in self.ours or self._is_under_same_file(first, file)
        if file.scope in self.store.scopes() and not self._may_have(file.scope, file):
            return False
        shared_at = repository_key(file.remote) if file.remote else self.origin
        # The memory that it shares is then another repository's, as in a project that was made from a template.
        return shared_at == self.origin or not (file.scope in self.store.scopes() or file.scope == name_of(shared_at))

    def other_users(self, scope: str) -> list[str]:
        """List the places of the other projects that use this scope."""
        is_first = next((claim for claim in self.claims if claim.scope == scope), None) in self.ours
        users = (one for one in self.others if one.scope == scope and (one.is_agreed or not is_first))
        users = (one for one in users if one.former_marker != self.marker)
        return sorted({claim.place if claim.folder else claim.origin or claim.place for claim in users})

    def former_remotes(self) -> set[str]:
        left = (claim for claim in self.claims if claim.former_marker == self.marker)
        return {key for claim in left for key in (claim.origin, *claim.remotes)}

    def claim(self, scope: str, by_file: bool = False, is_agreed: bool = False) -> Claim:
        earlier = [claim for claim in self.ours if self.is_this(claim)]
        was_agreed = by_file and any(one.scope == scope and one.by_file and one.is_agreed for one in earlier)
        # A checkout that returns to the scope that it had is that project again.
        former = (one.project_id for one in self.claims if one.former_marker == self.marker and one.scope == scope)
        return Claim(
            scope=scope,
            marker=self.marker,
            origin=self.origin,
            folder=self._folder,
            by_file=by_file,
            is_agreed=is_agreed or was_agreed,
            project=next(former, "") or self.project_id,
            top=self._place,
            first_top=next((claim.first_top or claim.place for claim in earlier), self._place),
            born=self._born,
            port=self._port,
            commit=next((claim.commit for claim in earlier), ""),
            remotes=tuple(sorted({remote.key for remote in self.remotes.values()})),
        )

    def mark(self) -> None:
        """Give a repository a marker, and a plain folder a stamp file if it needs one, unless it is read-only."""
        if not (self._git_dir or self._born or self.ours or (self.top / STAMP_FILE).exists()):
            with suppress(OSError):
                write_file(self.top / STAMP_FILE, f"{os.urandom(8).hex()}\n".encode(), self.top)
                self._stamp = stamp_of(self.top)
        if self._git_dir and not self._marker.id:
            marker = Marker(os.urandom(8).hex(), self.own_scope(), digest(str(self.store.root)))
            with suppress(OSError):
                write_file(self._git_dir / MARKER_FILE, f"{' '.join(marker)}\n".encode(), self._git_dir)
                self._marker = marker

    def record(self, new: Claim) -> None:
        """Add a claim, and bring the checkout's others up to date. The caller holds the store's lock."""
        if self.checkout and not new.commit:
            from gitmem.git.checkouts.checkout import head_of

            new = new._replace(commit=head_of(self.checkout.top))

        def renewed(old: Claim) -> Claim:
            if (old.scope, old.by_file) == (new.scope, new.by_file) and new.by_file:
                return new
            return new._replace(
                scope=old.scope, by_file=old.by_file, is_agreed=old.is_agreed, is_unvouched=old.is_unvouched
            )

        def is_superseded(old: Claim) -> bool:  # by a person's new choice
            return new.is_agreed and old.is_agreed and not (new.by_file or old.by_file) and old.scope != new.scope

        claims = []
        for old in self.claims:
            if new.is_agreed and (old.scope, old.former_marker) == (new.scope, self.marker):
                # The checkout takes the scope along, so new clones of its former origin no longer get it.
                claims.append(old._replace(origin="", is_agreed=False))
            elif not self.is_this(old):
                claims.append(old)
            else:
                claims.append(self._left(old)._replace(origin="") if is_superseded(old) else renewed(old))
        write_claims(self.store.repo, [*claims, new])

    def _is_ours(self, claim: Claim) -> bool:
        (protocol, _, port), (ours, _, our_port) = claim.port.partition(" "), self._port.partition(" ")
        is_other_server = protocol == ours and port != our_port  # on the same host
        return self.is_this(claim) or (claim.origin == self.origin != "" and not is_other_server)

    def _may_have(self, scope: str, file: ProjectFile) -> bool:
        """Say whether a scope records this project as its own, or records none and the person has named it for it."""
        if projects := self.store.scope(scope).made_for():
            return digest(self.origin or self.marker, ID_DIGITS) in projects
        return file.was_written_here(self.checkout)

    def _is_copy_of(self, claim: Claim) -> bool:
        """Say whether the marker was copied from that checkout, which is still elsewhere or was here before."""
        if not (claim.marker == self._marker.id != "" and read_marker(Path(claim.folder)).id == claim.marker):
            return False
        is_same_folder = os.path.samefile(claim.folder, self._git_dir or "")  # as also through a second mount
        return not is_same_folder or (claim.born != self._born and bool(claim.born and self._born))

    def _has_become_another(self) -> bool:
        """Say whether this checkout has left its origin. That may be a rename, or a new project from a template."""

        def differs(claim: Claim) -> bool:
            if claim.project:
                return claim.origin != self.origin
            return claim.origin.rpartition("/")[2] != self.origin.rpartition("/")[2]  # 0.2 did not resolve aliases

        return any(claim.origin and self.is_this(claim) and differs(claim) for claim in self.claims)

    def _left(self, claim: Claim) -> Claim:
        """Return the claim as it stays behind with its origin."""
        if claim.is_agreed and not claim.by_file:
            claim = claim._replace(origin="")  # the choice was for this checkout alone
        return claim._replace(marker="", folder="", top=claim.place, former_marker=self.marker)

    def _is_under_same_file(self, claim: Claim, file: ProjectFile) -> bool:
        """Say whether the file lies in a plain folder above that claim's project, which it reaches as it does this."""
        is_in_plain_folder = not (self.checkout and file.is_in(self.checkout))
        is_reached = bool(claim.folder) and Path(claim.place).is_relative_to(file.path.parent)
        return claim.by_file and is_in_plain_folder and is_reached and claim.folder != self._folder

    def _free_name(self) -> str:
        taken = {twin_key(name) for name in self.store.settings.read_everywhere()}
        taken |= {twin_key(claim.scope) for claim in self.others}
        existing = {twin_key(name): name for name in self.store.scopes()}
        return next(
            name
            for name in self._names(set(existing.values()))
            if is_ref_name(name) and twin_key(name) not in taken and existing.get(twin_key(name), name) == name
        )

    def _names(self, existing: set[str]) -> Iterator[str]:
        """Yield the names that the scope could have, best first."""
        plain = name_of(self.origin) if self.origin else name_of(self.top.name)
        distinct = f"{plain}-{digest(self.origin or self._stamp)}"
        if self._marker.store == digest(str(self.store.root)):
            yield self._marker.scope  # the store has lost its claims
        if distinct in existing:  # another machine of this person's has met the same clash
            yield distinct
        if self.origin:  # or has given it a scope before it had this origin
            own = digest(self.origin, ID_DIGITS)
            yield from (name for name in sorted(existing) if own in self.store.scope(name).made_for())
        if plain not in existing:  # a name says too little to take over a scope that is there already
            yield plain
        yield distinct
        yield from (f"{distinct}-{number}" for number in itertools.count(2))


def name_of(key: str) -> str:
    """Return the usual name for the scope of a repository's key, which is its owner and name, or of a folder's name."""
    words = key.split("/")[1:][-2:] or [key]
    parts = re.findall(r"[^\W_]+", nfc(mend_unicode(" ".join(words))).lower().removesuffix(".git"))
    return safe_name("-".join(parts) or "project", _NAME_BYTES)

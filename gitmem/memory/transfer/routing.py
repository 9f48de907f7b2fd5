"""Which scope each part of a memory file goes to. The file may come from anyone, so its word alone reaches few."""

import hashlib
import re
from collections.abc import Sequence
from typing import NamedTuple

from gitmem.errors import BadInput
from gitmem.git.remote.config import carriers
from gitmem.memory.purge.records import sources_of
from gitmem.memory.remotes import last_syncs
from gitmem.memory.team.arrivals import has_team_mark
from gitmem.memory.transfer.audience import is_shared
from gitmem.memory.transfer.sources import Source
from gitmem.model.merge.outline import name_hash
from gitmem.model.paths import check_ref_name
from gitmem.model.text import nfc
from gitmem.store.claims import read_claims
from gitmem.store.store import Store


class Routing(NamedTuple):
    """Says what a person has decided about the scopes that a file's records name."""

    into_one_scope: bool = False  # they have named the scope themselves
    agreed: Sequence[str] = ()  # guarded scopes that the file may write to
    may_write_synced: bool = False  # any scope that is guarded only for being synced


def targets(store: Store, scope: str, source: Source, routing: Routing) -> dict[str, list[str | None]]:
    """Map each scope to what the file calls the parts that are meant for it."""
    found: dict[str, list[str | None]] = {}
    for named in source.contents.parts:
        name = scope if named is None or routing.into_one_scope else _usable_name(named, [*store.scopes(), *found])
        found.setdefault(name, []).append(named)
    return found


def guarded(store: Store, scope: str, source: Source, routing: Routing) -> dict[str, str]:
    """Map each scope that the file names, but may not write to unasked, to the reason."""
    reasons = {}
    for name in targets(store, scope, source, routing):
        if name == scope or name in routing.agreed:
            continue
        if is_shared(store, name) or has_team_mark(store.scope(name)):
            reasons[name] = "is shared"
        elif name in store.settings.read_everywhere():
            reasons[name] = "is read in every project"
        elif any(claim.scope == name for claim in read_claims(store.repo)):
            reasons[name] = "is another project's"
        elif not routing.may_write_synced and _is_synced(store, name) and not has_imported(store, name, source):
            reasons[name] = "is synced, and may be a project's or a team's on another machine"
    return reasons


def _is_synced(store: Store, scope: str) -> bool:
    """Say whether a remote carries the scope, or would and has yet to tell which scopes it has."""
    return any(store.scope(scope).tip or one.name not in last_syncs(store) for one in carriers(store.repo, scope))


def has_imported(store: Store, scope: str, source: Source) -> bool:
    return bool(source.path) and name_hash(str(source.path)) in sources_of(store, scope)


def _usable_name(name: str, existing: list[str]) -> str:
    """Return the name, or a safe form of it with a hash that keeps two similar names apart."""
    try:
        check_ref_name(nfc(name), existing)
    except BadInput:
        stem = "-".join(re.findall(r"[^\W_]+", nfc(name)))[:25] or "scope"
        return f"{stem}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"
    return nfc(name)

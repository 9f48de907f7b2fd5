"""Holding back from a team's remote what nobody has agreed to send there.

A person agrees with `share` or `join`, to one address and to what the preview has named. Since then the team may have
left that address, or another of the user's machines may have brought private notes into the scope.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from gitmem.cache.view import View
from gitmem.errors import GitmemError, Refused
from gitmem.git.addresses import key_of, remotes_of
from gitmem.git.checkouts.checkout import published
from gitmem.memory.projects.client_folders import CLIENTS
from gitmem.memory.projects.folders import PROJECT_FILE, code_checkout, parse_project_file
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.remote import Remote
from gitmem.model.text import Json, quote_all, shorten
from gitmem.store.claims import digest, read_claims
from gitmem.store.scope import Scope
from gitmem.store.state import StateFile

_STATE = "consent"


def record_consent(scope: Scope, remote: Remote, file: str, overrules_code: bool) -> None:
    """Record that a person has agreed to share the scope as it is, through the address in this file of the code."""
    previewed = scope.read(lambda view: [entry.time for entry in imports_of_own_memory(view)])  # a purge keeps times
    kept = {} if overrules_code else _record(scope, remote)
    with scope.store.edit_state(_STATE) as state:
        state[_key(scope, remote)] = kept | {"file": file, "notes": previewed}


def note_main_lines(scope: Scope, remote: Remote) -> bool:
    """Record which of the code's main lines name this remote for the scope. Say whether any that did has stopped."""
    record = _record(scope, remote)
    before, now = set(record.get("named_by", ())), _main_lines(scope, remote, record.get("file", PROJECT_FILE))
    if new := {line for line, is_named in now.items() if is_named} - before:
        with scope.store.edit_state(_STATE) as state:
            state[_key(scope, remote)] = record | {"named_by": sorted(before | new)}
    return any(now.get(line) is False for line in before)


def refuse_left_address(scope: Scope, remote: Remote) -> None:
    """Refuse a remote that the team has moved the scope away from, or stopped sharing it through."""
    if note_main_lines(scope, remote):
        raise Refused(
            f"Nothing is sent there, as {PROJECT_FILE} on the code's main branch no longer names this address.",
            "Pull the code. Then `gitmem join` follows a move, and `gitmem share --stop` ends sharing here.",
        )


def refuse_private_notes(scope: Scope, remote: Remote, view: View, commits: Collection[str]) -> None:
    """Refuse if these commits bring a client's own memory from another machine, which no preview here has named."""
    unsent = [entry for entry in imports_of_own_memory(view) if entry.commit in commits]
    if unseen := [entry for entry in unsent if entry.time not in _record(scope, remote).get("notes", ())]:
        own = {one.now for one in view.local.own_commits()}
        if notes := sorted({name for one in unseen if one.commit not in own for name in view.history.touched(one)}):
            raise Refused(
                f"Nothing was sent, as another machine has brought in notes that may be about you: {quote_all(notes)}",
                "Take out any private one with `gitmem purge --entity NAME`. `gitmem share` sends the rest.",
            )


def imports_of_own_memory(view: View, also: Sequence[str] = ()) -> list[LogEntry]:
    """List the commits that have brought in a client's own memory, or a source that is called one of `also`."""
    names = (*(f"{client}'s memory" for client in CLIENTS.values()), *also)
    subjects = {f"Import {shorten(name)}" for name in names}
    return [entry for entry in view.history.select(op="import") if entry.message.subject in subjects]


def _main_lines(scope: Scope, remote: Remote, file: str) -> dict[str, bool]:
    """Map each main line that the scope's checkouts have fetched to whether its file names the remote."""
    found = {}
    for claim in read_claims(scope.store.repo):
        is_its_project = claim.project_id == remote.project if remote.project else claim.scope == scope.name
        if is_its_project and claim.git_dir:
            top = Path(claim.place)
            for name in remotes_of(code_checkout(top)):
                with suppress(GitmemError):  # a damaged file says nothing
                    if (files := published(top, name, file, lambda _: False)) is not None:
                        named = parse_project_file(top / file, files[file]) if files else None
                        is_named = named and named.scope == scope.name and key_of(named.remote) == key_of(remote.url)
                        found[f"{claim.marker} {name}"] = bool(is_named)
    return found


def _record(scope: Scope, remote: Remote) -> Json:
    return dict(StateFile(scope.store.repo, _STATE).read().get(_key(scope, remote), {}))


def _key(scope: Scope, remote: Remote) -> str:
    return digest(f"{scope.name} {key_of(remote.url)}", 16)

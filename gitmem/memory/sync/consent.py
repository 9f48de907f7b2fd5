"""Holding back from a team's remote what nobody has agreed to send there.

A person agrees with `share` or `join`, to one address and to what the preview has named. Since then the team may have
left that address, or another of the user's machines may have brought private notes into the scope.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import chain, islice, takewhile
from pathlib import Path

from gitmem.cache.view import View
from gitmem.errors import GitmemError, Refused
from gitmem.git.addresses import key_of, remotes_of
from gitmem.git.checkouts.checkout import published_versions
from gitmem.memory.projects.client_folders import CLIENTS
from gitmem.memory.projects.folders import PROJECT_FILE, code_checkout, parse_project_file
from gitmem.memory.team.trust import Trust
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.remote import Remote
from gitmem.model.text import Json, quote_all, shorten
from gitmem.store.claims import digest, read_claims
from gitmem.store.scope import Scope
from gitmem.store.state import StateFile

_STATE = "consent"
_MOST_COMMITS = 2000  # of the code, that are looked through at once

_Versions = Iterator[tuple[str, bytes | None]]


def record_consent(scope: Scope, remote: Remote, file: str, overrules_code: bool) -> None:
    """Record that a person has agreed to share the scope as it is, through the address in this file of the code."""
    previewed = scope.read(lambda view: [entry.time for entry in imports_of_own_memory(view)])  # a purge keeps times
    lines = _record(scope, remote).get("lines", {})
    if overrules_code:  # what the main lines have said until now no longer counts
        tips = ((line, next(versions, None)) for line, _, versions in _main_lines(scope, remote, file))
        lines = {line: [tip[0], False] for line, tip in tips if tip}
    _save(scope, remote, {"file": file, "notes": previewed, "lines": lines})


def refuse_left_address(scope: Scope, remote: Remote) -> None:
    """Refuse a remote that the code's main line, as last fetched, has named for the scope and no longer does."""
    record = _record(scope, remote)
    left_at = None
    seen = dict(record.get("lines", {}))  # each line's last tip, and whether it had named the remote
    for line, path, versions in _main_lines(scope, remote, record.get("file", PROJECT_FILE)):
        if tip := next(versions, None):
            names = cache(partial(_names, scope, remote, path))
            last_tip, has_named = seen.get(line, ("", False))
            has_named = has_named or any(map(names, _since(last_tip, chain([tip], versions))))
            seen[line] = [tip[0], has_named]
            left_at = path if has_named and names(tip[1]) is False else left_at
    if seen != record.get("lines", {}):
        _save(scope, remote, record | {"lines": seen})
    if left_at:
        raise Refused(
            f"Nothing is sent there, as {left_at} on the code's main branch no longer names this address.",
            "Pull or fetch there. Then `gitmem join` follows a move, and `gitmem share --stop` ends sharing here. "
            "To send it all the same, as after a purge, run `gitmem share` with this address.",
        )


def refuse_private_notes(scope: Scope, remote: Remote, view: View, commits: Collection[str]) -> None:
    """Refuse if these commits bring a client's own memory from another of the user's machines, unseen so far."""
    unsent = [entry for entry in imports_of_own_memory(view) if entry.commit in commits]
    if unseen := [entry for entry in unsent if entry.time not in _record(scope, remote).get("notes", ())]:
        made_here, trust = {one.now for one in view.local.own_commits()}, Trust(scope.store, view)
        private = (one for one in unseen if one.commit not in made_here and not trust.maker_of(one.commit))
        if notes := sorted({name for one in private for name in view.history.touched(one)}):
            raise Refused(
                f"Nothing was sent, as another machine has brought in notes that may be about you: {quote_all(notes)}",
                "Take out any private one with `gitmem purge --entity NAME`. `gitmem share` sends the rest.",
            )


def imports_of_own_memory(view: View, also: Sequence[str] = ()) -> list[LogEntry]:
    """List the commits that have brought in a client's own memory, or a source that is called one of `also`."""
    names = (*(f"{client}'s memory" for client in CLIENTS.values()), *also)
    subjects = {f"Import {shorten(name)}" for name in names}
    return [entry for entry in view.history.select(op="import") if entry.message.subject in subjects]


def _main_lines(scope: Scope, remote: Remote, file: str) -> Iterator[tuple[str, Path, _Versions]]:
    """Yield each main line that the project's checkouts have fetched, with the file's path and versions."""
    for claim in read_claims(scope.store.repo):
        is_its_project = claim.project_id == remote.project if remote.project else claim.scope == scope.name
        if is_its_project and claim.git_dir:
            top = Path(claim.place)
            for name in remotes_of(code_checkout(top)):
                yield f"{claim.marker} {name}", top / file, published_versions(top, name, file)


def _since(last_tip: str, versions: _Versions) -> Iterator[bytes | None]:
    return (content for _, content in takewhile(lambda one: one[0] != last_tip, islice(versions, _MOST_COMMITS)))


def _names(scope: Scope, remote: Remote, path: Path, content: bytes | None) -> bool | None:
    """Say whether a version of the file names the remote for the scope. A damaged one says nothing."""
    with suppress(GitmemError):
        file = parse_project_file(path, content) if content else None
        return bool(file and file.scope == scope.name and key_of(file.remote) == key_of(remote.url))
    return None


def _save(scope: Scope, remote: Remote, record: Json) -> None:
    with scope.store.edit_state(_STATE) as state:
        state[_key(scope, remote)] = record


def _record(scope: Scope, remote: Remote) -> Json:
    return dict(StateFile(scope.store.repo, _STATE).read().get(_key(scope, remote), {}))


def _key(scope: Scope, remote: Remote) -> str:
    return digest(f"{scope.name} {key_of(remote.url)}", 16)

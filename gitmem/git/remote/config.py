"""Remotes, kept in git's own configuration. A remote's refspecs say which scopes it carries."""

import io
import json
import re
from contextlib import suppress
from typing import TYPE_CHECKING

from gitmem.disk.batch import write_file
from gitmem.disk.files import read_file
from gitmem.git.objects import object_id
from gitmem.git.refs import SCOPES, branch
from gitmem.git.repository import Repository
from gitmem.model.address import without_login
from gitmem.model.remote import AS_BRANCHES, AS_GUEST, EVERY_SCOPE, Remote

if TYPE_CHECKING:
    from dulwich.config import ConfigFile

_KEYS = (b"url", b"gitmemPrefix", b"pushurl", b"gitmemProject")
_SHARED, _FOREIGN = b"gitmemShared", b"gitmemForeign"
_UNKNOWN = "unknown"  # whether a remote of 0.2 is foreign. That release wrote no such key


def load_remotes(repo: Repository) -> list[Remote]:
    """List the remotes. One that was added with stock git has no push refspecs, so it carries nothing."""
    if b"remote" not in (read_file(repo.git_dir / "config") or b"").lower():
        return []  # without loading dulwich
    config = repo.dulwich().get_config()
    remotes = []
    for section in config.sections():
        if section[0].lower() == b"remote" and len(section) == 2:
            values = [(key.lower(), value.decode(errors="replace")) for key, value in config.items(section)]
            sources = [value.partition(":")[0] for key, value in values if key == b"push"]
            scopes = tuple(source.removeprefix(SCOPES) for source in sources if source.startswith(SCOPES))
            url, prefix, push_url, project = (dict(values).get(key.lower(), "") for key in _KEYS)
            prefix = AS_GUEST if prefix == AS_GUEST else AS_BRANCHES
            shared = tuple(value for key, value in values if key == _SHARED.lower())
            name = section[1].decode(errors="replace")
            foreign = dict(values).get(_FOREIGN.lower())
            is_of_0_2 = foreign == _UNKNOWN or (not (foreign or project) and _may_be_joined_by_0_2(name, scopes))
            remotes.append(Remote(name, url, scopes, prefix, push_url, project, shared, foreign == "true", is_of_0_2))
    return sorted(remotes)


def _may_be_joined_by_0_2(name: str, scopes: tuple[str, ...]) -> bool:
    """Say whether a remote has a name that 0.2's `share` and `join` gave, and only scopes that they would take."""
    return bool(re.fullmatch(r"team(-\d+)?", name)) and not {EVERY_SCOPE, "main"} & set(scopes)


def carriers(repo: Repository, scope: str) -> list[Remote]:
    """List the remotes that carry a scope."""
    return [remote for remote in _saved_remotes(repo) if remote.carries(scope)]


def _saved_remotes(repo: Repository) -> list[Remote]:
    """List the remotes. They are saved until the configuration changes, so hooks need not load dulwich."""
    version = "remotes of " + object_id("blob", read_file(repo.git_dir / "config") or b"")
    with suppress(ValueError, LookupError, TypeError):  # nothing is saved for this version, or by this release
        saved = json.loads(read_file(repo.remotes_file) or b"")[version]
        return [Remote._make(tuple(one) if isinstance(one, list) else one for one in fields) for fields in saved]
    found = [remote._replace(url=without_login(remote.url), push_url="") for remote in load_remotes(repo)]
    if found:
        with suppress(OSError):  # the next call works it out again
            repo.remotes_file.write_text(json.dumps({version: found}), encoding="utf-8")
    return found


def save_remote(repo: Repository, remote: Remote) -> None:
    """Add the remote, or change it. The caller holds the store's lock."""
    config = repo.dulwich().get_config()
    section = (b"remote", remote.name.encode())
    for key in (*_KEYS, _SHARED, _FOREIGN, b"fetch", b"push"):
        with suppress(KeyError):  # the remote has none yet
            config.remove(section, key)
    for key, value in zip(_KEYS, (remote.url, remote.prefix, remote.push_url, remote.project), strict=True):
        if value not in ("", AS_BRANCHES):
            config.set(section, key, value.encode())
    for scope in remote.scopes:
        config.add(section, b"fetch", f"+{remote.prefix}{scope}:{remote.tracking_ref(scope)}".encode())
        config.add(section, b"push", f"{branch(scope)}:{remote.prefix}{scope}".encode())
    config.set(section, _FOREIGN, _UNKNOWN if remote.is_of_0_2 else remote.is_foreign)
    for scope in filter(remote.carries, remote.shared):
        config.add(section, _SHARED, scope.encode())
    _write(repo, config, remote)


def forget_remote(repo: Repository, remote: Remote) -> None:
    """Remove the remote and its tracking refs. The caller holds the store's lock."""
    config = repo.dulwich().get_config()
    del config[b"remote", remote.name.encode()]
    _write(repo, config, remote._replace(scopes=()))


def _write(repo: Repository, config: "ConfigFile", remote: Remote) -> None:
    content = io.BytesIO()
    config.write_to_file(content)
    write_file(repo.git_dir / "config", content.getvalue(), repo.scratch)
    _saved_remotes(repo)  # ahead of the next hook
    for scope in repo.refs.names(remote.tracking_ref("")):
        if not remote.carries(scope):
            repo.refs.set(remote.tracking_ref(scope), None)

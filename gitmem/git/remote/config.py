"""Remotes, kept in git's own configuration. A remote's refspecs say which scopes it carries."""

import io
import json
from contextlib import suppress
from typing import TYPE_CHECKING

from gitmem.disk.batch import write_file
from gitmem.disk.files import read_file
from gitmem.git.objects import object_id
from gitmem.git.refs import SCOPES, branch
from gitmem.git.repository import Repository
from gitmem.model.address import without_login
from gitmem.model.remote import Remote

if TYPE_CHECKING:
    from dulwich.config import ConfigFile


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
            remotes.append(Remote(section[1].decode(errors="replace"), dict(values).get(b"url", ""), scopes))
    return sorted(remotes)


def carriers(repo: Repository, scope: str) -> list[Remote]:
    """List the remotes that carry a scope."""
    return [remote for remote in _saved_remotes(repo) if remote.carries(scope)]


def _saved_remotes(repo: Repository) -> list[Remote]:
    """List the remotes. They are saved until the configuration changes, so hooks need not load dulwich."""
    version = "remotes of " + object_id("blob", read_file(repo.git_dir / "config") or b"")
    with suppress(ValueError, LookupError):  # nothing is saved for this version
        saved = json.loads(read_file(repo.remotes_file) or b"")[version]
        return [Remote(name, url, tuple(scopes)) for name, url, scopes in saved]
    found = [remote._replace(url=without_login(remote.url)) for remote in load_remotes(repo)]
    if found:
        with suppress(OSError):  # the next call works it out again
            repo.remotes_file.write_text(json.dumps({version: found}), encoding="utf-8")
    return found


def save_remote(repo: Repository, remote: Remote) -> None:
    """Add the remote, or change the scopes that it carries. The caller holds the store's lock."""
    config = repo.dulwich().get_config()
    section = (b"remote", remote.name.encode())
    config.set(section, b"url", remote.url.encode())
    for key in (b"fetch", b"push"):
        with suppress(KeyError):  # the remote has none yet
            config.remove(section, key)
    for scope in remote.scopes:
        config.add(section, b"fetch", f"+{branch(scope)}:{remote.tracking_ref(scope)}".encode())
        config.add(section, b"push", f"{branch(scope)}:{branch(scope)}".encode())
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

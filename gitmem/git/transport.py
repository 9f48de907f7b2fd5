"""Pushing branches to a path or a URL."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple, cast

from dulwich import client as clients
from dulwich.config import Config
from dulwich.errors import GitProtocolError, NotGitRepository
from dulwich.objects import ObjectID
from dulwich.refs import Ref
from dulwich.repo import Repo
from urllib3 import PoolManager
from urllib3.exceptions import HTTPError

from gitmem.disk import read_file
from gitmem.errors import RemoteError
from gitmem.git.repository import Repository
from gitmem.model.text import printable

DIVERGED = "the remote has commits that this store lacks. Push to a repository of this store's own."


class Access(NamedTuple):
    timeout: float
    token: str | None = None


class Sent(NamedTuple):
    moved: bool
    rejection: str | None = None


def push(
    repo: Repository,
    url: str,
    tips: Mapping[str, str],
    has_commit: Callable[[str, str], bool],
    access: Access,
) -> dict[str, Sent]:
    """Move each remote ref forward to its tip. `has_commit(ref, id)` says if `id` is in that ref's history.

    dulwich would force the push and keep quiet about a rejection, so both are checked here.
    """
    results: dict[str, Sent] = {}

    def choose(remote: dict[Ref, ObjectID]) -> dict[Ref, ObjectID]:
        for ref, tip in tips.items():
            theirs = remote.get(Ref(ref.encode()), b"").decode()
            diverged = theirs and not has_commit(ref, theirs)
            results[ref] = Sent(False, DIVERGED) if diverged else Sent(theirs != tip)
        return {Ref(ref.encode()): ObjectID(tips[ref].encode()) for ref in tips if results[ref].moved}

    said = bytearray()
    # Its own handle, as the store's is not thread-safe and must stay free while we wait on the network.
    with _explained(url), closing(Repo(repo.git_dir, bare=True)) as source:
        client, path = _connect(url, source.get_config_stack(), access, list(tips))
        with closing(client):
            reply = client.send_pack(
                os.fsencode(path),
                choose,
                lambda have, want, *, ofs_delta=False, progress=None: source.generate_pack_data(
                    set(have), set(want), ofs_delta=ofs_delta
                ),
                progress=said.extend,
            )
    for name, status in (reply.ref_status or {}).items():
        if status:
            remark = printable(said.decode(errors="replace").strip())[-500:]
            results[name.decode()] = Sent(False, printable(status) + (f" ({remark})" if remark else ""))
    return results


def _connect(url: str, config: Config, access: Access, refs: list[str]) -> tuple[clients.GitClient, str]:
    http = url.startswith(("http://", "https://"))
    user, at, _ = url.partition("://")[2].partition("/")[0].rpartition("@")
    token = access.token if http else None
    # The `timeout` argument alone does not reach HTTP.
    pool = clients.default_urllib3_manager(config, base_url=url, timeout=access.timeout) if http else None
    client, path = clients.get_transport_and_path(
        url,
        config=config,
        operation="push",
        username=(user if at else "gitmem") if token else None,
        password=token,
        ssh_command=_ssh_command(config, access.timeout),
        pool_manager=cast("PoolManager | None", pool),
        timeout=access.timeout,
    )
    if isinstance(client, clients.LocalGitClient):
        with closing(Repo(path)) as target:
            if shutil.which("git"):
                return clients.SubprocessGitClient(), path
            _check_needs_no_git(target, refs)
    return client, path


def _check_needs_no_git(target: Repo, refs: list[str]) -> None:
    """dulwich's local push skips the target's hooks, and moves a checked-out branch under its files."""
    git_dir = Path(target.commondir())
    heads = [*git_dir.glob("worktrees/*/HEAD"), *([] if target.bare else [git_dir / "HEAD"])]
    if any((read_file(head) or b"").decode(errors="replace").split()[-1:] == [ref] for head in heads for ref in refs):
        raise RemoteError(f"{target.path} has that branch checked out.", "Push to a bare repository instead.")
    if any((git_dir / "hooks" / hook).exists() for hook in ("pre-receive", "update")):
        raise RemoteError(f"{target.path} has hooks that decide on a push.", "Install git, so that they can run.")


def _ssh_command(config: Config, timeout: float) -> str:
    """ssh must never prompt or wait for ever."""
    try:
        configured = config.get(("core",), "sshCommand").decode()
    except KeyError:
        configured = "ssh"
    seconds = max(1, round(timeout))
    options = f"-o BatchMode=yes -o ConnectTimeout={seconds} -o ServerAliveInterval={seconds} -o ServerAliveCountMax=1"
    return f"{os.environ.get('GIT_SSH_COMMAND') or configured} {options}"


@contextmanager
def _explained(url: str) -> Iterator[None]:
    try:
        yield
    except clients.HTTPUnauthorized:
        raise RemoteError(
            f"{url} did not accept the credentials.",
            "Set GITMEM_TOKEN to an access token that may push there.",
        ) from None
    except NotGitRepository:
        raise RemoteError(
            f"There is no git repository at {url}.",
            "Create it first, on your git host or with `git init --bare`.",
        ) from None
    except (GitProtocolError, HTTPError, OSError, ValueError, clients.StrangeHostname) as error:
        raise RemoteError(
            f"Could not push to {url}: {printable(str(error))}",
            "Check the address, the network and your access. Nothing here was changed.",
        ) from None

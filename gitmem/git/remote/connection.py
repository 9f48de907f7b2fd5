"""Reaching a remote: time-outs, credentials, and a message of its own for each way that this fails."""

import shutil
import socket
import ssl
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import TypeVar, cast

import urllib3
from dulwich import client as clients
from dulwich.errors import GitProtocolError, NotGitRepository
from dulwich.repo import Repo

from gitmem.errors import RemoteError
from gitmem.git.damage import SIGNS_OF_DAMAGE
from gitmem.git.remote import process
from gitmem.git.remote.http import Requests
from gitmem.git.remote.logins import Login, stored_logins
from gitmem.git.remote.ssh import ssh_command
from gitmem.git.user_config import rewritten, user_config
from gitmem.model.remote import Remote
from gitmem.model.text import one_line, shorten

T = TypeVar("T")

_FAILURES = (
    GitProtocolError,
    NotGitRepository,
    clients.HTTPUnauthorized,
    clients.HTTPProxyUnauthorized,
    clients.StrangeHostname,
    urllib3.exceptions.HTTPError,
    OSError,
    # What dulwich makes of an answer that is not git's, or of a damaged repository on this machine.
    *(*SIGNS_OF_DAMAGE, NotImplementedError, BufferError),
)

_SAFE = "The memory here is safe."
_NO_REPOSITORY = "There is no git repository at {url}", "Create it first, on your git host or with `git init --bare`."
_NO_NETWORK = "Could not reach {url} ({detail}).", f"Check the network and the address, then try again. {_SAFE}"
_SILENT = "The connection to {url} timed out.", f"Try again later, or raise the setting network.timeout. {_SAFE}"
_PROXY_LOGIN = (
    "The proxy for {url} asks for a password, or did not accept it.",
    "Give it as in http://USER:PASSWORD@HOST:PORT. Only Basic authentication is supported.",
)
# ssh and git give their reasons only as text.
_SAID = {
    "host identification has changed": (
        "The SSH host key of {url} has changed.",
        "Someone may be posing as the host. Check its published fingerprint before you change ~/.ssh/known_hosts.",
    ),
    "host key verification failed": (
        "The SSH host key of {url} is not known.",
        "Connect once with `ssh`, and accept the key if its fingerprint is the host's published one.",
    ),
    "permission denied (": (
        "{url} did not accept any of your SSH keys.",
        "Load the key with `ssh-add`, and check that the host has its public half.",
    ),
    "does not appear to be a git repository": _NO_REPOSITORY,
    "repository not found": _NO_REPOSITORY,
    "cannot find repository": _NO_REPOSITORY,
    "timed out": _SILENT,
    "could not resolve hostname": _NO_NETWORK,
    "ssh: connect to host": _NO_NETWORK,
    "407 proxy authentication": _PROXY_LOGIN,
}


class RemoteConnection:
    def __init__(self, remote: Remote, timeout: float, token: str | None, git_dir: Path, code: Path | None) -> None:
        """Read the settings of the store at `git_dir`, over those of the repository `code` if the remote is its."""
        self.url = remote.url
        self.prefix = remote.prefix
        self._remote = remote
        self._timeout = timeout
        self._token = token
        self._login: Login | None = None
        try:
            own = [git_dir / "config", *([code / "config"] if code else [])]
            self._config = user_config(code, None, own) if code else user_config(git_dir, [remote.url])
        except (OSError, ValueError) as error:
            raise RemoteError(f"Git's settings cannot be read: {error}", "`git config --list` shows where.") from None

    def run(self, talk: Callable[[clients.GitClient, str], T], push: bool = False) -> T:
        """Call `talk` with a client and the remote's path, and again if other credentials are worth a try."""
        address = (push and self._remote.push_url) or rewritten(self._config, self.url, push)
        if address.startswith(("http://", "https://")):
            return self._over_http(address, talk)
        return self._over_pipes(address, talk)

    def scrubbed(self, text: str) -> str:
        """Make a server's words fit to show. They may echo a password."""
        for secret in filter(None, (self._token, self._login and self._login.password)):
            text = text.replace(secret, "***")
        return one_line(shorten(" ".join(text.split()), 500))

    def _over_http(self, address: str, talk: Callable[[clients.GitClient, str], T]) -> T:
        try:
            url = urllib3.util.parse_url(address)
        except ValueError:
            raise RemoteError(f"{self.url} is not a valid address.", "Remove the remote, and add it again.") from None
        first = Login((url.auth or "gitmem").partition(":")[0], self._token) if self._token else self._login
        tried: list[Login | None] = []
        refused = None
        for login in chain([first], stored_logins(address, self._config, self._timeout)):
            if login in tried:
                continue
            tried.append(login)
            self._login, requests = login, None
            try:
                requests = Requests(self._config, address, self._remote.name, self._timeout)
                with closing(_http_client(url._replace(auth=None).url, requests, login)) as client:
                    return talk(client, "")
            except clients.HTTPUnauthorized:
                if requests and requests.secure_address:  # dulwich sends no login on after a redirect
                    return self._over_http(requests.secure_address, talk)
            except _FAILURES as error:
                if not (requests and requests.refusal):
                    raise self._explained(error) from None
                # A host may answer so to a token that is too narrow, and another login may do.
                refused = self._refused(*requests.refusal)
        had_password = any(login and login.password for login in tried)
        own = f"GITMEM_TOKEN_{self._remote.token_name}"
        variable, otherwise = "GITMEM_TOKEN", f"With remotes on several hosts, set {own}."
        if self._remote.is_foreign or self._remote.is_of_0_2:
            variable, otherwise = own, "It gets no GITMEM_TOKEN, since a .gitmem.toml may have chosen it."
        raise refused or RemoteError(
            f"{self.url} " + ("did not accept the credentials." if had_password else "asks for a password."),
            f"Set {variable} to an access token for it, or store one with git's credential helper. {otherwise}",
        )

    def _refused(self, status: int, said: str) -> RemoteError:
        remark = f" ({self.scrubbed(said)})" if said.strip() else ""
        if status == 403:
            cause = f"{self.url} does not allow that to this account{remark}."
            return RemoteError(cause, "Use an access token that may read and push there.")
        return RemoteError(
            f"There is no git repository at {self.url}, or none that this account may see{remark}.",
            "If it exists, use an access token that may read it. If not, create it first on your git host.",
        )

    def _over_pipes(self, address: str, talk: Callable[[clients.GitClient, str], T]) -> T:
        program = None
        try:
            client, path = clients.get_transport_and_path(address, timeout=self._timeout)
            if isinstance(client, clients.SSHGitClient):
                ssh = ssh_command(client, self._config, self.url, self._timeout)
                client.ssh_vendor = program = process.RemoteProcess(lambda command: [*ssh, command], self._timeout)
            elif isinstance(client, clients.LocalGitClient):
                Repo(path).close()
                if git := shutil.which("git"):
                    program = process.RemoteProcess(
                        lambda command: [git, command.split()[0].removeprefix("git-"), path], self._timeout
                    )
                    client = clients.SSHGitClient("", vendor=program)
            with closing(client):
                return talk(client, path)
        except _FAILURES as error:
            said, timed_out = (program.finish(), program.timed_out) if program else ("", False)
            program = None
            raise self._explained(TimeoutError() if timed_out else error, said) from None
        finally:
            if program:
                program.finish()

    def _explained(self, error: BaseException, said: str = "") -> RemoteError:
        causes = list(_causes(error))
        detail = said or str(getattr(causes[-1], "strerror", None) or causes[-1])
        unreachable = (urllib3.exceptions.NewConnectionError, ConnectionRefusedError, socket.gaierror)
        if isinstance(error, NotGitRepository):
            cause, hint = _NO_REPOSITORY
        elif isinstance(error, clients.HTTPProxyUnauthorized):
            cause, hint = _PROXY_LOGIN
        elif any(isinstance(one, ssl.SSLCertVerificationError) for one in causes):
            cause = "The TLS certificate of {url} is not trusted ({detail})."
            hint = "If the host has its own authority, name that file in git's http.sslCAInfo."
        elif any(isinstance(one, unreachable) for one in causes):
            if any(isinstance(one, urllib3.exceptions.ProxyError) for one in causes):
                detail = f"the proxy: {detail}"
            cause, hint = _NO_NETWORK
        elif any(isinstance(one, TimeoutError) for one in causes):
            cause, hint = _SILENT
        else:
            other = "The exchange with {url} failed: {detail}", f"Check the address and your access. {_SAFE}"
            cause, hint = next((words for sign, words in _SAID.items() if sign in detail.lower()), other)
        return RemoteError(cause.format(url=self.url, detail=self.scrubbed(detail)), hint)


def _http_client(url: str, requests: Requests, login: Login | None) -> clients.GitClient:
    user, password = login or (None, None)
    pool = cast("urllib3.PoolManager", requests)
    return clients.HttpGitClient(url, pool_manager=pool, username=user, password=password)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__

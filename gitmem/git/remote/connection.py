"""Reaching a remote: time-outs, credentials, and a message of its own for each way that this fails."""

import os
import shlex
import shutil
import socket
import ssl
import subprocess
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import NamedTuple, TypeVar, cast

import urllib3
from dulwich import client as clients
from dulwich.config import Config, ConfigDict, StackedConfig, apply_instead_of
from dulwich.errors import GitProtocolError, NotGitRepository
from dulwich.repo import Repo

from gitmem.errors import RemoteError
from gitmem.git.damage import SIGNS_OF_DAMAGE
from gitmem.git.remote import process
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
    "http resp 403": (
        "{url} does not allow that to this account.",
        "Use an access token that may read and push there.",
    ),
}


class _Login(NamedTuple):
    user: str
    password: str


class RemoteConnection:
    def __init__(self, url: str, timeout: float, token: str | None, config: Config | None) -> None:
        self.url = url
        self._timeout = timeout
        self._token = token
        self._config = config or StackedConfig.default()
        self._login: _Login | None = None

    def run(self, talk: Callable[[clients.GitClient, str], T], push: bool = False) -> T:
        """Call `talk` with a client and the remote's path, and again if other credentials are worth a try."""
        address = apply_instead_of(self._config, self.url, push)
        if not address.startswith(("http://", "https://")):
            return self._over_pipes(address, talk)
        try:
            user = urllib3.util.parse_url(address).auth
        except ValueError:
            raise RemoteError(f"{self.url} is not a valid address.", "Remove the remote, and add it again.") from None
        for login in self._logins(address, user):
            self._login = login
            try:
                with closing(self._http(address)) as client:
                    return talk(client, "")
            except clients.HTTPUnauthorized:
                continue
            except _FAILURES as error:
                raise self._explained(error) from None
        raise RemoteError(
            f"{self.url} " + ("did not accept the credentials." if self._login else "asks for a password."),
            "Set GITMEM_TOKEN to an access token for it, or store one with git's credential helper.",
        )

    def scrubbed(self, text: str) -> str:
        """Make a server's words fit to show. They may echo a password."""
        for secret in filter(None, (self._token, self._login and self._login.password)):
            text = text.replace(secret, "***")
        return one_line(shorten(" ".join(text.split()), 500))

    def _logins(self, address: str, user: str | None) -> Iterator[_Login | None]:
        yield _Login(user or "gitmem", self._token) if self._token else self._login
        if stored := _ask_helpers(address, self._timeout):
            yield stored

    def _http(self, address: str) -> clients.GitClient:
        overrides = ConfigDict()
        if authorities := os.environ.get("GIT_SSL_CAINFO"):
            overrides.set(("http",), "sslCAInfo", authorities)
        config = StackedConfig([overrides, *getattr(self._config, "backends", [])])  # type: ignore[list-item]
        # The `timeout` of dulwich's usual entry point does not reach HTTP, and retries would multiply it.
        pool = clients.default_urllib3_manager(config, base_url=address, timeout=self._timeout)
        pool.connection_pool_kw["retries"] = urllib3.Retry(None, connect=0, read=0, other=0, redirect=5)
        return clients.HttpGitClient(
            urllib3.util.parse_url(address)._replace(auth=None).url,
            pool_manager=cast("urllib3.PoolManager", pool),
            username=self._login.user if self._login else None,
            password=self._login.password if self._login else None,
            timeout=self._timeout,
        )

    def _over_pipes(self, address: str, talk: Callable[[clients.GitClient, str], T]) -> T:
        program = None
        try:
            client, path = clients.get_transport_and_path(address, timeout=self._timeout)
            if isinstance(client, clients.SSHGitClient):
                ssh = self._ssh(client)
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

    def _ssh(self, client: clients.SSHGitClient) -> list[str]:
        configured = "ssh"
        with suppress(KeyError):  # it is not set
            configured = self._config.get(("core",), "sshCommand").decode()
        words = shlex.split(os.environ.get("GIT_SSH_COMMAND") or configured, posix=os.name != "nt")
        if not shutil.which(words[0] if words else ""):
            raise RemoteError(f"{self.url} needs ssh, which is not installed.", "Install OpenSSH, or use HTTPS.")
        host = f"{client.username}@{client.host}" if client.username else client.host
        if host.startswith("-"):
            raise clients.StrangeHostname(host)
        return [*words, "-x", "-o", "BatchMode=yes", *(["-p", str(client.port)] if client.port else []), "--", host]

    def _explained(self, error: BaseException, said: str = "") -> RemoteError:
        causes = list(_causes(error))
        detail = said or str(getattr(causes[-1], "strerror", None) or causes[-1])
        unreachable = (urllib3.exceptions.NewConnectionError, ConnectionRefusedError, socket.gaierror)
        if isinstance(error, NotGitRepository):
            cause, hint = _NO_REPOSITORY
        elif any(isinstance(one, ssl.SSLCertVerificationError) for one in causes):
            cause = "The TLS certificate of {url} is not trusted ({detail})."
            hint = "If the host has its own authority, name that file in git's http.sslCAInfo."
        elif any(isinstance(one, unreachable) for one in causes):
            cause, hint = _NO_NETWORK
        elif any(isinstance(one, TimeoutError) for one in causes):
            cause, hint = _SILENT
        else:
            other = "The exchange with {url} failed: {detail}", f"Check the address and your access. {_SAFE}"
            cause, hint = next((words for sign, words in _SAID.items() if sign in detail.lower()), other)
        return RemoteError(cause.format(url=self.url, detail=self.scrubbed(detail)), hint)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _ask_helpers(address: str, timeout: float) -> _Login | None:
    """Return the login that git's credential helpers have stored for the address. dulwich does not ask them."""
    if not (git := shutil.which("git")):
        return None
    with subprocess.Popen(
        [git, "-c", "credential.interactive=false", "credential", "fill"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=process.without_prompts(),
        cwd=os.path.abspath(os.sep),  # not the helpers of whatever repository we were started in
        start_new_session=True,
    ) as helper:
        try:
            answer = helper.communicate(f"url={address}\n\n".encode(), timeout)[0]
        except subprocess.TimeoutExpired:
            process.kill(helper)
            return None
    fields = dict(line.partition("=")[::2] for line in answer.decode(errors="replace").splitlines())
    return _Login(fields.get("username", ""), fields["password"]) if "password" in fields else None

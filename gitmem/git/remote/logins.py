"""The passwords that stock git would find for an address. dulwich looks for none."""

import netrc
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from dulwich.config import StackedConfig

from gitmem.git.remote import process
from gitmem.git.user_config import entries, user_config


class Login(NamedTuple):
    user: str
    password: str


def stored_logins(address: str, config: StackedConfig, timeout: float) -> Iterator[Login]:
    """Yield the logins in the address itself, in ~/.netrc and in git's credential helpers, each found on demand."""
    url = urlsplit(address)
    if url.password:
        yield Login(unquote(url.username or ""), unquote(url.password))
    for name in (".netrc", "_netrc"):
        with suppress(OSError, ValueError, netrc.NetrcParseError):  # like git, go on without it
            found = netrc.netrc(Path.home() / name).authenticators(url.hostname or "")
            if found and url.username in (None, found[0]):
                yield Login(found[0], found[2] or "")
    if answer := _ask_helpers(address, config, timeout):
        yield answer
    if url.username and not url.password:
        yield Login(unquote(url.username), "")  # some hosts take a token as the user's name


def _ask_helpers(address: str, config: StackedConfig, timeout: float) -> Login | None:
    if not (git := shutil.which("git")):
        return None
    # Git runs outside any repository, as the store may not exist yet. If other settings apply there, it is given them.
    outside, settings = Path(os.path.abspath(os.sep)), entries(config, "credential")
    given = {}
    if settings != entries(user_config(outside, own=[]), "credential"):
        given["GIT_CONFIG_COUNT"] = str(len(settings))
        for number, (*name, value) in enumerate(settings):
            given |= {f"GIT_CONFIG_KEY_{number}": ".".join(filter(None, name)), f"GIT_CONFIG_VALUE_{number}": value}
    with subprocess.Popen(
        [git, "-c", "credential.interactive=false", "credential", "fill"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=process.without_prompts() | given,
        cwd=outside,
        start_new_session=True,
    ) as helper:
        try:
            answer = helper.communicate(f"url={address}\n\n".encode(), timeout)[0]
        except subprocess.TimeoutExpired:
            process.kill(helper)
            return None
    fields = dict(line.partition("=")[::2] for line in answer.decode(errors="replace").splitlines())
    return Login(fields.get("username", ""), fields["password"]) if "password" in fields else None

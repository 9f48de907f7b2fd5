"""The remotes of a code repository, with their addresses as git and ssh read them in that checkout."""

import glob
import os
import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gitmem.git.checkouts.discovery import Checkout, small_text
from gitmem.model.address import is_path, port_of, repository_key, without_login

if TYPE_CHECKING:  # outside a repository, a hook need not load dulwich
    from dulwich.config import StackedConfig

_SSH = re.compile(r"(?P<scheme>(?:git\+)?ssh://)?(?P<user>[^/@]*@)?(?P<host>[^/\\:@\[]{2,})(?P<rest>[:/].*)")
_SSH_LINE = re.compile(r"(?m)^[ \t]*(\w+)[ \t=]+([^#\n]*)")
_MOST_INCLUDES = 4  # levels


class CodeRemote(NamedTuple):
    name: str
    url: str  # where git fetches from
    push_url: str

    @property
    def key(self) -> str:
        return key_of(self.url)

    @property
    def port(self) -> str:
        return port_of(without_alias(self.url))


def remotes_of(checkout: Checkout | None) -> dict[str, CodeRemote]:
    """Map the name of each remote to its addresses. None has a password, and each path is absolute."""
    if checkout is None or checkout.git_dir is None:
        return {}
    from gitmem.git.user_config import entries, readable_config

    config, found = readable_config(checkout.git_dir), dict[str, CodeRemote]()
    settings = entries(config, "remote")
    for _, name, key, written in settings:
        if name and written and key == "url" and name not in found:
            push_url = next((one.value for one in settings if (one.subsection, one.key) == (name, "pushurl")), None)
            found[name] = _remote(config, checkout.main, name, written, push_url)
    return found


def resolved(top: Path, checkout: Checkout | None, address: str) -> CodeRemote:
    """Read an address that is no remote of the project's as git would there."""
    from gitmem.git.user_config import readable_config

    return _remote(readable_config((checkout and checkout.git_dir) or top / ".git"), top, "", address, None)


def key_of(address: str) -> str:
    """Return what is the same in every address of one repository."""
    return repository_key(without_alias(address))


def is_with_the_code(url: str, remotes: Mapping[str, CodeRemote]) -> bool:
    """Say whether an address is one of the code's, or is on its origin's server.

    Another port may be another's, and plain HTTP would let anyone on the way read a token.
    """
    if url in (one.url for one in remotes.values()):
        return True
    if "origin" not in remotes or "@" in url:  # `share` records no login, and parsers differ on where one ends
        return False
    if (origin := remotes["origin"].url).startswith("http"):
        return url.lower().split("/")[:3] == origin.lower().split("/")[:3]
    return url.startswith("https://") and key_of(url).partition("/")[0] == key_of(origin).partition("/")[0]


def without_alias(address: str) -> str:
    """Return an SSH address as other people can use it, with the host, user and port that ~/.ssh/config gives it."""
    found = _SSH.fullmatch(address)
    if not found or is_path(address) or ("://" in address and not found["scheme"]):
        return address
    alias, rest = found["host"], found["rest"]
    options = _ssh_options(alias)
    host = options.get("hostname", alias).replace("%h", alias)
    is_shortcut = "." in alias and re.fullmatch(r"[0-9.]+|.*:.*|localhost", host)  # the name says more than the number
    if host == alias or is_shortcut:
        return address
    user = found["user"] or (f"{options['user']}@" if "user" in options else "")
    if options.get("port", "22") == "22" or (found["scheme"] and rest.startswith(":")):
        return f"{found['scheme'] or ''}{user}{host}{rest}"
    return f"ssh://{user}{host}:{options['port']}/{rest[1:].lstrip('/')}"


def _remote(config: "StackedConfig", top: Path, name: str, written: str, push_url: str | None) -> CodeRemote:
    from gitmem.git.user_config import rewritten

    def usable(address: str) -> str:
        return os.path.normpath(top / os.path.expanduser(address)) if is_path(address) else without_login(address)

    for_push = rewritten(config, push_url) if push_url else rewritten(config, written, push=True)
    return CodeRemote(name, usable(rewritten(config, written)), usable(for_push))


def _ssh_options(host: str) -> dict[str, str]:
    """Return the user's options for a host. `ssh -G` would too, but may run commands and look up names meanwhile."""
    options, applies = dict[str, str](), True
    for keyword, words in _ssh_lines(os.path.expanduser("~/.ssh/config"), _MOST_INCLUDES):
        if keyword in ("host", "match"):
            matching = [word for word in words if fnmatchcase(host.lower(), word.lower().removeprefix("!"))]
            applies = keyword == "host" and bool(matching) and not any(word[0] == "!" for word in matching)
        elif applies and words:
            options.setdefault(keyword, words[0])
    return options


def _ssh_lines(file: str, levels: int) -> Iterator[tuple[str, list[str]]]:
    for keyword, value in _SSH_LINE.findall(small_text(Path(file))):
        words = value.replace('"', "").split()
        if keyword.lower() != "include":
            yield keyword.lower(), words
        elif levels:
            patterns = (os.path.join(os.path.expanduser("~/.ssh"), os.path.expanduser(word)) for word in words)
            for included in (path for pattern in patterns for path in sorted(glob.glob(pattern))):
                yield from _ssh_lines(included, levels - 1)

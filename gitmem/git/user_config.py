"""Git's settings as stock git would see them in a code repository, or in the store, which need not exist yet."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dulwich.config import ConfigFile, StackedConfig, env_config, match_glob_pattern

from gitmem.errors import BadInput
from gitmem.git.commits import Identity
from gitmem.model.text import mend_unicode


class ConfigEntry(NamedTuple):
    section: str  # in lower case, like the key
    subsection: str | None
    key: str
    value: str


def entries(config: StackedConfig, section: str) -> list[ConfigEntry]:
    """List a section's settings in the order in which git reads them, so that a later one overrides."""
    return [
        ConfigEntry(section, os.fsdecode(one[1]) if one[1:] else None, os.fsdecode(key).lower(), os.fsdecode(value))
        for file in reversed(config.backends)
        for one in file.sections()
        if os.fsdecode(one[0]).lower() == section
        for key, value in file.items(one)
    ]


def setting(config: StackedConfig, section: str, key: str, subsection: str | None = None) -> str | None:
    found = (one.value for one in reversed(entries(config, section)) if one[1:3] == (subsection, key.lower()))
    return next(found, None)


def user_config(git_dir: Path, urls: Sequence[str] | None = None, own: Sequence[Path] | None = None) -> StackedConfig:
    """Read the environment's settings, a repository's own, the user's and the system's.

    `includeIf` goes by `git_dir` and by `urls`, which default to the repository's remotes. `own` has other files to
    read in place of the repository's. dulwich follows `includeIf` only in those, so all are read with our conditions.
    """
    own = [git_dir / "config.worktree", git_dir / "config"] if own is None else own
    own = [file for file in own if os.path.isfile(file)]
    files = [*own, *(Path(str(file.path)) for file in StackedConfig.default_backends())]
    if urls is None:
        urls = [url for file in own if file.parent == git_dir for url in _remote_urls(ConfigFile.from_path(file))]
    try:
        from_environment = env_config(os.environ)
    except KeyError as error:
        raise ValueError(error.args[0]) from None
    return StackedConfig([*filter(None, [from_environment]), *(_read(file, git_dir, urls) for file in files)])


def readable_config(git_dir: Path) -> StackedConfig:
    """Read a code repository's settings, without the user's if those cannot be read."""
    with suppress(OSError, ValueError):
        return user_config(git_dir)
    try:
        return StackedConfig([_read(file, git_dir, []) for file in [git_dir / "config"] if os.path.isfile(file)])
    except (OSError, ValueError) as error:
        raise BadInput(f"{git_dir / 'config'} cannot be read: {error}", "`git config --list` shows where.") from None


def rewritten(config: StackedConfig, url: str, push: bool = False) -> str:
    """Apply the longest `insteadOf` that fits. For a push, any `pushInsteadOf` comes first."""
    for key in ["pushinsteadof", "insteadof"] if push else ["insteadof"]:
        if rules := [one for one in entries(config, "url") if one.key == key and url.startswith(one.value)]:
            longest = max(rules, key=lambda rule: len(rule.value))
            return (longest.subsection or "") + url.removeprefix(longest.value)
    return url


def author(git_dir: Path, urls: Sequence[str] | None = None, own: Sequence[Path] | None = None) -> Identity:
    """Return the author that git would name with these settings, with login@host for a part that is not set."""
    import getpass
    import socket

    login, config = "unknown", StackedConfig([])
    with suppress(KeyError, OSError):  # a container's user may have no name
        login = getpass.getuser()
    with suppress(OSError, ValueError):  # a configuration that cannot be read must not stop a write
        config = user_config(git_dir, urls, own)
    name, email = (
        os.environ.get(f"GIT_AUTHOR_{key.upper()}") or setting(config, "author", key) or setting(config, "user", key)
        for key in ("name", "email")
    )
    unknown = f"{login}@{socket.gethostname()}"
    return Identity(mend_unicode(name or unknown), mend_unicode(email or os.environ.get("EMAIL") or unknown))


def _read(file: Path, git_dir: Path, urls: Sequence[str]) -> ConfigFile:
    def is_in(pattern: str, ignore_case: bool = False) -> bool:
        if pattern.startswith(("~/", "./")):
            start = Path.home() if pattern[0] == "~" else file.parent
            pattern = start.resolve().as_posix().rstrip("/") + pattern[1:]
        elif not (pattern.startswith("/") or os.path.isabs(pattern)):
            pattern = f"**/{pattern}"
        pattern += "**" * pattern.endswith("/")
        place = git_dir.as_posix()
        return match_glob_pattern(*((place.lower(), pattern.lower()) if ignore_case else (place, pattern)))

    conditions = {
        "gitdir:": is_in,
        "gitdir/i:": lambda pattern: is_in(pattern, ignore_case=True),
        "hasconfig:remote.*.url:": lambda pattern: any(match_glob_pattern(url, pattern) for url in urls),
    }
    return ConfigFile.from_path(file, condition_matchers=conditions)


def _remote_urls(config: ConfigFile) -> list[str]:
    remotes = (section for section in config.sections() if section[0].lower() == b"remote")
    return [os.fsdecode(value) for section in remotes for key, value in config.items(section) if key.lower() == b"url"]

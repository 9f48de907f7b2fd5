"""Git's settings as stock git would see them in the store, which need not exist yet."""

import os
from pathlib import Path
from typing import NamedTuple

from dulwich.config import ConfigFile, StackedConfig, env_config, match_glob_pattern


class Entry(NamedTuple):
    section: str  # in lower case, like the key
    subsection: str | None
    key: str
    value: str


def entries(config: StackedConfig, section: str) -> list[Entry]:
    """List a section's settings in the order in which git reads them, so that a later one overrides."""
    return [
        Entry(section, os.fsdecode(one[1]) if one[1:] else None, os.fsdecode(key).lower(), os.fsdecode(value))
        for file in reversed(config.backends)
        for one in file.sections()
        if os.fsdecode(one[0]).lower() == section
        for key, value in file.items(one)
    ]


def setting(config: StackedConfig, section: str, key: str, subsection: str | None = None) -> str | None:
    found = (one.value for one in reversed(entries(config, section)) if one[1:3] == (subsection, key.lower()))
    return next(found, None)


def user_config(git_dir: Path, new_remote: str | None = None) -> StackedConfig:
    """Read the environment's settings, the store's, the user's and the system's.

    dulwich follows `includeIf` only in a repository's own file, so the others are read again with its conditions.
    `new_remote` is an address that counts for those although it is not saved yet, as in a clone.
    """
    own = [git_dir / "config"] if (git_dir / "config").exists() else []
    files = [*own, *(Path(str(file.path)) for file in StackedConfig.default_backends())]
    urls = [url for file in own for url in _remote_urls(ConfigFile.from_path(file))]
    urls += filter(None, [new_remote])
    try:
        from_environment = env_config(os.environ)
    except KeyError as error:
        raise ValueError(error.args[0]) from None
    return StackedConfig([*filter(None, [from_environment]), *(_read(file, git_dir, urls) for file in files)])


def _read(file: Path, git_dir: Path, urls: list[str]) -> ConfigFile:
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

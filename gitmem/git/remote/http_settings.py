"""Git's `http` settings for one address. dulwich ranks a section for a host no higher than the general one."""

import os
from urllib.parse import SplitResult, urlsplit

from dulwich.config import StackedConfig

from gitmem.git.user_config import entries

_PORTS = {"http": 80, "https": 443}


class HttpSettings:
    def __init__(self, config: StackedConfig, address: str) -> None:
        self._values: dict[str, list[str]] = {}
        best: dict[str, tuple[int, ...]] = {}
        for _, pattern, key, value in entries(config, "http"):
            closeness = () if pattern is None else _closeness(pattern, urlsplit(address))
            if closeness is not None and closeness >= best.get(key, ()):
                best[key] = closeness
                self._values.setdefault(key, []).append(value)

    def all(self, key: str) -> list[str]:
        return self._values.get(key.lower(), [])

    def get(self, key: str) -> str | None:
        return next(reversed(self.all(key)), None)

    def is_on(self, key: str, default: bool) -> bool:
        value = self.get(key)
        return default if value is None else value.lower() not in ("false", "no", "off", "0", "")

    def file(self, key: str, variable: str) -> str | None:
        return os.environ.get(variable) or os.path.expanduser(self.get(key) or "") or None


def _closeness(pattern: str, address: SplitResult) -> tuple[int, ...] | None:
    """Rank how closely a section's address fits: by its host, then its path, then its user. None if it does not."""
    try:
        wanted = urlsplit(pattern)
        ends = {(one.scheme, one.port or _PORTS.get(one.scheme)) for one in (wanted, address)}
    except ValueError:
        return None
    labels, actual = ((one.hostname or "").split(".") for one in (wanted, address))
    is_host = len(labels) == len(actual) and all(one in ("*", other) for one, other in zip(labels, actual, strict=True))
    path = wanted.path.rstrip("/")
    if (
        len(ends) == 1
        and is_host
        and f"{address.path}/".startswith(f"{path}/")
        and wanted.username in (None, address.username)
    ):
        return len(wanted.hostname or ""), len(path), bool(wanted.username)
    return None

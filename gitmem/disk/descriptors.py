"""Sharing out the files that a process may have open. By default macOS allows 256, sockets included."""

import sys
from contextlib import suppress

_PLENTY = 4096
_FOR_WORK = 64  # what a write or a sync may open at once, and what any process has
_PER_SCOPE = 12  # its watcher's, and its cache's in each `Store` of a server


def allowed() -> int:
    if sys.platform == "win32":
        return _PLENTY
    import resource

    soft = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return _PLENTY if soft == resource.RLIM_INFINITY else min(soft, _PLENTY)


def allow_more() -> None:
    """Raise the limit, as far as the system lets a process do that itself."""
    if sys.platform != "win32" and allowed() < _PLENTY:
        import resource

        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        with suppress(OSError, ValueError):  # the shares below follow whatever the limit is
            wanted = _PLENTY if hard == resource.RLIM_INFINITY else min(hard, _PLENTY)
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def most_open_scopes() -> int:
    """Return how many scopes may have their cache open, or their folder watched, at once."""
    return max(2, min(allowed() // 32, 32))


def most_connections() -> int:
    return max(32, allowed() - _FOR_WORK - _PER_SCOPE * most_open_scopes())

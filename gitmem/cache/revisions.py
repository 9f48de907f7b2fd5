"""Turning what a user typed into one of the scope's commits. No other scope's commits are known here."""

import re
import time
from collections.abc import Callable

from gitmem.cache.local_history import LocalHistory
from gitmem.cache.tables.history import History
from gitmem.errors import AmbiguousRevision, BadInput, NotFound
from gitmem.model import times
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.text import is_unicode, one_line, quote

_STEPS = re.compile(r"([^~^]*)((?:~[0-9]{0,9}|\^)*)")
_PREFIX = re.compile(r"[0-9a-f]{4,40}", re.IGNORECASE)
_HINT = 'Give a commit\'s id from the log, HEAD, HEAD~n, a checkpoint, or a time such as 2026-03-01 or "3 days ago".'


def is_reserved(name: str) -> bool:
    """Say whether a checkpoint of this name would be taken for HEAD or a time."""
    return name.upper() == "HEAD" or times.span(name, time.time()) is not None


def resolve(revision: str, local: LocalHistory, tip: str | None, checkpoint: Callable[[str], str | None]) -> LogEntry:
    parts = _STEPS.fullmatch(revision.strip()) if is_unicode(revision) else None
    if not parts:
        raise BadInput(f"{quote(revision)} is not a revision.", _HINT)
    start, history = parts[1], local.history
    if start.upper() == "HEAD":
        entry = _by_prefix(history, tip or "", start)
    elif marked := checkpoint(start):
        entry = _by_prefix(history, marked, start)
    elif _PREFIX.fullmatch(start):
        entry = _by_prefix(history, start.lower(), start)
    elif span := times.span(start, time.time()):
        entry = _as_of(local, span[1], start)
    else:
        raise BadInput(f"{quote(revision)} is not a revision of this scope.", _HINT)
    for _ in range(sum(int(digits or 1) for digits in re.findall(r"[~^]([0-9]*)", parts[2]))):
        if (parent := local.seen_from_here(entry).parent) is None:
            raise _too_early(entry, revision)
        entry = _by_prefix(history, parent, revision)
    return local.seen_from_here(entry)


def _by_prefix(history: History, prefix: str, revision: str) -> LogEntry:
    found = history.by_prefix(prefix) if prefix else []
    if not found:
        raise NotFound(f"This scope has no commit {quote(revision)}.", "Its log lists its commits.")
    if len(found) > 1:
        candidates = "".join(f"\n  {entry.commit[:12]} {one_line(entry.message.subject)}" for entry in found)
        raise AmbiguousRevision(f"{quote(revision)} could be any of:{candidates}", "Give more of the id.")
    return found[0]


def _as_of(local: LocalHistory, seconds: float, revision: str) -> LogEntry:
    entry = local.as_of(seconds)
    if entry is None:
        raise NotFound("This scope has no commits yet.", "A write makes the first.")
    if entry.time > seconds and entry.parent is None:
        raise _too_early(entry, revision)
    return entry


def _too_early(first: LogEntry, revision: str) -> NotFound:
    return NotFound(
        f"{quote(revision)} is before the start of this scope's history.",
        f"History starts at {times.iso(first.time)} with commit {first.commit[:8]}",
    )

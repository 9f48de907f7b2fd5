"""Finding the commits that a purge on one side of a sync has replaced."""

from collections.abc import Iterable

from gitmem.cache.view import View
from gitmem.errors import Refused
from gitmem.git.commits import Commit
from gitmem.model.text import quote


class Purged(Refused):
    """Says that one of two histories still holds what the other has purged."""


def superseded(view: View, arriving: Iterable[Commit]) -> tuple[dict[str, str], dict[str, str]]:
    """Return our commits that arriving ones replace, and arriving ones that ours replace, with their replacements."""
    ours, theirs = {}, {}
    for commit in (one for one in arriving if one.id not in view.history):
        if new := view.history.replacement(commit.id):
            theirs[commit.id] = new
            continue
        for old in commit.replaces:
            # We may have rewritten that commit too, with another result.
            if mine := old if old in view.history else view.history.replacement(old):
                ours[mine] = commit.id
    return ours, theirs


def stale_here(scope: str) -> Purged:
    return Purged(
        f"Something was purged from the history of {quote(scope)}, and this store still has it.",
        "`gitmem pull --purged` adopts the new history, and keeps your own changes.",
    )


def stale_there(scope: str) -> Purged:
    return Purged(
        f"The remote's history of {quote(scope)} still has what was purged here.",
        "`gitmem push --purged` replaces it. If others have pushed since, run `gitmem pull --purged` first.",
    )

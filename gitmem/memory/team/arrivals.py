"""Noting what a shared remote brings under the user's own name, which anyone who can push there can write."""

from collections.abc import Sequence

from gitmem.cache.view import View
from gitmem.git.commits import Commit, Identity
from gitmem.memory.team.pins import KEY_DIGITS, REVIEWED
from gitmem.memory.team.trust import other_authors
from gitmem.model.remote import Remote
from gitmem.store.scope import Scope


def note_arrivals(scope: Scope, remote: Remote, commits: Sequence[Commit]) -> None:
    """Have the pins of such commits wait for the user. This must come before the store takes them in.

    A remote is shared if `share` or `join` has set it up, or if another person has written in the scope.
    """

    def under_own_name(view: View) -> list[Commit]:
        others = other_authors(scope.store, view, arriving=set(map(_author, commits)))
        if not (remote.project or any(one.email for one in others)):  # a team server's tokens have no address
            return []
        own = (one for one in commits if _author(one) not in others and one.id not in scope.store.repo.objects)
        # What a purge has made of a commit here counts as that commit does.
        return [one for one in own if not any(old in view.history for old in one.replaces)]

    if arrived := scope.read(under_own_name):
        with scope.store.edit_state(REVIEWED) as verdicts:
            for commit in arrived:
                verdicts.setdefault(commit.id[:KEY_DIGITS], None)


def _author(commit: Commit) -> Identity:
    return Identity(commit.author, commit.email)

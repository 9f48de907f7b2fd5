"""Noting what arrives in a shared scope under the user's own name, which anyone who can push there can write."""

from collections.abc import Sequence

from gitmem.cache.view import View
from gitmem.git.commits import Commit, Identity
from gitmem.git.remote.config import carriers
from gitmem.memory.team.pins import KEY_DIGITS, REVIEWED
from gitmem.memory.team.trust import other_authors
from gitmem.store.scope import Scope


def note_arrivals(scope: Scope, commits: Sequence[Commit]) -> None:
    """Have the pins of such commits wait for the user. This must come before the store takes them in.

    A scope is shared if `share` or `join` has set up any of its remotes, or if another person has written in it.
    Which remote brings a commit says nothing, since the user's other machine passes on what the team has sent it.
    """

    def under_own_name(view: View) -> list[Commit]:
        others = other_authors(scope.store, view, arriving=set(map(_author, commits)))
        is_joined = any(remote.project for remote in carriers(view.repo, scope.name))
        if not (is_joined or any(one.email for one in others)):  # a team server's tokens have no address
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

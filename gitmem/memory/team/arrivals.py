"""Noting what arrives in a team's scope under the user's own name, which anyone who can push there can write."""

from collections.abc import Sequence

from gitmem.cache.view import View
from gitmem.git.commits import Commit, Identity
from gitmem.git.refs import team_mark
from gitmem.git.remote.config import carriers
from gitmem.memory.team.pins import KEY_DIGITS, REVIEWED
from gitmem.memory.team.trust import other_authors
from gitmem.store.claims import checkout_for
from gitmem.store.scope import Scope


def note_arrivals(scope: Scope, commits: Sequence[Commit], is_marked_there: bool) -> None:
    """Have the pins of such commits wait for the user. Call it before the store has them.

    A scope is a team's if it is shared or joined here, has the `team_mark`, or has another person's commit.
    Which remote brings a commit says nothing, since the user's other machine passes on what the team has sent it.
    """

    def under_own_name(view: View) -> list[Commit]:
        others = other_authors(scope.store, view, arriving=set(map(_author, commits)))
        is_joined = any(remote.is_for_team for remote in carriers(view.repo, scope.name))
        is_marked = is_marked_there or has_team_mark(scope)
        if not (is_joined or is_marked or any(one.email for one in others)):  # a team server's tokens have no address
            return []
        if not checkout_for(view.repo, scope.name):
            # The user's name in this project is not known until they work in it here, so it may be any of these.
            others = {one for one in others if not one.email}
        own = (one for one in commits if _author(one) not in others and one.id not in scope.store.repo.objects)
        # What a purge has made of a commit here counts as that commit does.
        return [one for one in own if not any(old in view.history for old in one.replaces)]

    if arrived := scope.read(under_own_name):
        with scope.store.edit_state(REVIEWED) as verdicts:
            for commit in arrived:
                verdicts.setdefault(commit.id[:KEY_DIGITS], None)


def has_team_mark(scope: Scope) -> bool:
    return scope.store.repo.refs.get(team_mark(scope.name)) is not None


def mark_as_a_teams(scope: Scope) -> None:
    """Put the `team_mark` on the scope's first commit, unless it has one."""
    if not has_team_mark(scope):
        with scope.store.locked():
            scope.store.repo.refs.swap(team_mark(scope.name), None, min(scope.roots()))


def _author(commit: Commit) -> Identity:
    return Identity(commit.author, commit.email)

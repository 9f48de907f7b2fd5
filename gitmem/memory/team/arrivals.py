"""Noting what arrives in a team's scope under the user's own name, which anyone who can push there can write."""

from collections.abc import Collection, Sequence

from gitmem.cache.view import View
from gitmem.git.commits import Commit, Identity
from gitmem.git.refs import checkpoints
from gitmem.git.remote.config import carriers
from gitmem.memory.team.pins import KEY_DIGITS, REVIEWED
from gitmem.memory.team.trust import other_authors
from gitmem.store.claims import checkout_for
from gitmem.store.scope import Scope

# The checkpoint that tells the user's other machines that a scope has taken commits from a team's remote.
TEAM_CHECKPOINT = "shared-with-a-team"


def note_arrivals(scope: Scope, commits: Sequence[Commit], their_checkpoints: Collection[str]) -> bool:
    """Have the pins of such commits wait for the user, and say if there are any. Call it before the store has them.

    A scope is a team's if it is shared or joined here, has the `TEAM_CHECKPOINT`, or has another person's commit.
    Which remote brings a commit says nothing, since the user's other machine passes on what the team has sent it.
    """

    def under_own_name(view: View) -> list[Commit]:
        others = other_authors(scope.store, view, arriving=set(map(_author, commits)))
        is_joined = any(remote.is_for_team for remote in carriers(view.repo, scope.name))
        is_marked = TEAM_CHECKPOINT in their_checkpoints or has_team_checkpoint(scope)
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
    return bool(arrived)


def has_team_checkpoint(scope: Scope) -> bool:
    return TEAM_CHECKPOINT in scope.store.repo.refs.names(checkpoints(scope.name))


def _author(commit: Commit) -> Identity:
    return Identity(commit.author, commit.email)

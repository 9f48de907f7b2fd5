"""Noting what arrives in a team's scope under the user's own name, which anyone who can push there can write."""

from collections.abc import Sequence

from gitmem.cache.view import View
from gitmem.git.commits import Commit, Identity
from gitmem.git.remote.config import carriers
from gitmem.memory.team.pins import KEY_DIGITS, REVIEWED
from gitmem.memory.team.trust import other_authors
from gitmem.model.history import message
from gitmem.store.actor import Actor
from gitmem.store.claims import checkout_for
from gitmem.store.scope import Scope
from gitmem.store.write.draft import Draft
from gitmem.store.write.options import WriteOptions


def note_arrivals(scope: Scope, commits: Sequence[Commit]) -> None:
    """Have the pins of such commits wait for the user. This must come before the store takes them in.

    Which remote brings a commit says nothing, since the user's other machine passes on what the team has sent it.
    """
    is_joined = any(remote.is_teams for remote in carriers(scope.store.repo, scope.name))
    if not (is_joined or shows_a_team(scope, commits)):
        return

    def under_own_name(view: View) -> list[Commit]:
        others = other_authors(scope.store, view, arriving=set(map(_author, commits)))
        if not checkout_for(view.repo, scope.name):  # whose settings may yet make any name the user's
            others = {one for one in others if not one.email}
        own = (one for one in commits if _author(one) not in others and one.id not in scope.store.repo.objects)
        # What a purge has made of a commit here counts as that commit does.
        return [one for one in own if not any(old in view.history for old in one.replaces)]

    if arrived := scope.read(under_own_name):
        with scope.store.edit_state(REVIEWED) as verdicts:
            for commit in arrived:
                verdicts.setdefault(commit.id[:KEY_DIGITS], None)


def shows_a_team(scope: Scope, arriving: Sequence[Commit] = ()) -> bool:
    """Say whether history shows that a team has the scope: another person has written, or `record_team` has."""

    def query(view: View) -> bool:
        others = other_authors(scope.store, view, arriving=set(map(_author, arriving)))
        has_person = any(one.email for one in others)  # a team server's tokens have no address
        return has_person or any(view.history.select(op=message.SHARE))

    return scope.read(query) or any(message.parse(one.message).op == message.SHARE for one in arriving)


def record_team(scope: Scope, arriving: Sequence[Commit] = ()) -> None:
    """Have history show that a team has the scope, for the user's machines that get it from another remote."""

    def change(draft: Draft) -> None:
        draft.subject, draft.is_a_record = "Record that a team has this scope", True

    if scope.tip and not (scope.is_deleted or shows_a_team(scope, arriving)):
        scope.write(message.SHARE, WriteOptions(Actor("gitmem")), change)


def _author(commit: Commit) -> Identity:
    return Identity(commit.author, commit.email)

"""Telling this machine's user from the other authors of a scope."""

import hashlib
from contextlib import suppress

from gitmem.cache.view import View
from gitmem.errors import GitmemError
from gitmem.git.commits import Identity
from gitmem.git.refs import branch
from gitmem.store.core import StoreCore
from gitmem.store.state import StateFile


def other_authors(store: StoreCore, view: View, token: str | None = None) -> set[Identity]:
    """Return the authors who are not the user, or on a team server not the holder of the `token`.

    The user is whoever has committed on this machine, and whoever would now. The answers are kept, under a hash of each
    name and address, since git forgets in time which commits were made here.
    """
    authors = view.authorship.authors()
    if token is not None:
        return set(authors) - {Identity(token, "").as_written}
    file = StateFile(view.repo, "authors")
    known = file.read()
    is_user = {one: known.get(_key(one)) for one in authors}
    if unknown := [one for one in authors if is_user[one] is None]:
        local = _local_authors(view)
        is_user |= {one: one in local for one in unknown}
    if not all(is_user.values()) and (unknown or not store.is_hurried):  # git's settings are slow to read
        from gitmem.store.actor import Actor

        is_user[store.author(Actor(""), view.scope).as_written] = True
    if (now := known | {_key(one): answer for one, answer in is_user.items()}) != known:
        with suppress(GitmemError, OSError):  # the next call works it out again
            file.write(now)
    return {one for one in authors if not is_user[one]}


def _local_authors(view: View) -> set[Identity]:
    """Return who has committed to the scope on this machine. That leaves out tokens, which have no address."""
    from gitmem.git.remote.config import carriers

    moves = view.repo.refs.log.moves(branch(view.scope))
    if carriers(view.repo, view.scope) or not all(move.is_commit for move in moves):
        authors = view.authorship.authors_of([move.new for move in moves if move.is_commit])
    else:  # nothing has come from elsewhere
        authors = set(view.authorship.authors())
    return {one for one in authors if one.email}


def _key(author: Identity) -> str:
    return hashlib.sha256(ascii([author.name, author.email.lower()]).encode()).hexdigest()[:24]

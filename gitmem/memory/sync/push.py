"""Sending a remote the scopes that it carries, and nothing else."""

from functools import partial
from typing import NamedTuple

from gitmem.cache.view import View
from gitmem.git.pack.deltas import PackItems
from gitmem.git.reflog import NO_COMMIT
from gitmem.git.refs import branch, checkpoints, team_mark
from gitmem.git.remote import transport
from gitmem.git.remote.layout import RemoteRefs
from gitmem.memory.remotes import is_guest
from gitmem.memory.sync.consent import refuse_private_notes
from gitmem.memory.sync.exchange import Exchange, Refs, Rejected, checkpoints_in, scopes_in
from gitmem.memory.team.arrivals import mark_as_a_teams
from gitmem.model.remote import AS_GUEST
from gitmem.model.text import quote, quote_all
from gitmem.store.merge.purge_check import stale_there


class _Offer(NamedTuple):
    refs: Refs
    commits: list[str]
    is_guest_ref: bool = False


def push(exchange: Exchange, seen: RemoteRefs | None) -> list[str]:
    """Push the covered scopes, and return those that were rejected. `seen` is what a pull has just found there."""
    store = exchange.store
    ready = [name for name in exchange.scopes() if not exchange.has_failed(name)]
    offers: dict[str, _Offer] = {}

    def choose(refs: RemoteRefs) -> tuple[Refs, PackItems]:
        fetched = {store.repo.refs.get(exchange.remote.tracking_ref(name)) for name in store.scopes()}
        for name in ready:
            with exchange.result(name) as result:
                if _is_up_to_date(exchange, name, refs):
                    result.commit, offers[name] = refs[branch(name)], _Offer({}, [])
                else:
                    offers[name] = store.scope(name).read(partial(_offer, exchange, refs, fetched))
        others = [name for name in scopes_in(refs) if name not in ready and not exchange.has_failed(name)]
        if exchange.options.purged and others:
            note = f"The remote also has {quote_all(others)}. Any fork among them keeps the old history alive."
            exchange.results[ready[0]].warnings.append(note)
        commits = dict.fromkeys(commit for offer in offers.values() for commit in offer.commits)
        changes = {ref: new for offer in offers.values() for ref, new in offer.refs.items()}
        return changes, store.repo.brought_by(commits)

    if not ready or (seen is not None and all(_is_up_to_date(exchange, name, seen) for name in ready)):
        return []
    rejections = transport.push(exchange.connection, store.repo, choose)
    for name, offer in offers.items():
        with exchange.result(name) as result:
            if reason := rejections.get(branch(name)):
                raise Rejected(f"{name} was rejected: {reason}", _advice(exchange, offer))
            result.sent += len(offer.commits) or int(branch(name) in offer.refs)  # a moved branch counts as one
            result.warnings += [f"{ref} was rejected: {rejections[ref]}" for ref in offer.refs if ref in rejections]
            exchange.track(name, result.commit)
            if exchange.remote.is_for_team:
                mark_as_a_teams(store.scope(name))
    return [name for name in ready if isinstance(exchange.results[name].error, Rejected)]


def _advice(exchange: Exchange, offer: _Offer) -> str:
    if exchange.options.purged:
        return "The host must allow a forced push there, for this once."
    if offer.is_guest_ref:
        return f"If the host takes no refs under {AS_GUEST}, use `gitmem share --branch`."
    return "If its branch is protected, `gitmem scope fork` it, push the fork and open a pull request."


def _takes_checkpoints(exchange: Exchange, name: str, theirs: RemoteRefs) -> bool:
    """Say no where they would become tags of a code repository."""
    return theirs.prefix_of(name) == AS_GUEST or not is_guest(exchange.store, exchange.remote)


def _checkpoints_to_send(exchange: Exchange, name: str, theirs: RemoteRefs) -> list[str]:
    marks = exchange.store.repo.refs.names(checkpoints(name))
    return marks if marks and _takes_checkpoints(exchange, name, theirs) else []


def _lacks_team_mark(exchange: Exchange, name: str, theirs: RemoteRefs) -> bool:
    """Say whether one of the user's own remotes is yet to be told that the scope is a team's."""
    is_news = exchange.store.repo.refs.get(team_mark(name)) and team_mark(name) not in theirs
    return bool(is_news) and not exchange.remote.is_for_team and _takes_checkpoints(exchange, name, theirs)


def _is_up_to_date(exchange: Exchange, name: str, theirs: RemoteRefs) -> bool:
    refs = (branch(name), *(checkpoints(name) + mark for mark in _checkpoints_to_send(exchange, name, theirs)))
    has_all = all(exchange.store.repo.refs.get(ref) == theirs.get(ref) for ref in refs)
    return has_all and not _lacks_team_mark(exchange, name, theirs)


def _offer(exchange: Exchange, refs: RemoteRefs, fetched: set[str | None], view: View) -> _Offer:
    """Work out which refs and commits of one scope to send, or refuse to overwrite the remote's history."""
    name, result, purged = view.scope, exchange.results[view.scope], exchange.options.purged
    result.commit, theirs = view.tip, refs.get(branch(name))
    assert view.tip, "only scopes that exist are pushed"
    changes = {branch(name): view.tip} if theirs != view.tip else {}
    marks = checkpoints_in(refs, name)
    if theirs and theirs not in view.history:
        # This is the lease: only a commit that our history has replaced is ever overwritten.
        if not view.history.replacement(theirs):
            cause = f"{name} was rejected: the remote has commits that this store lacks."
            if purged:
                raise Rejected(cause, "`gitmem pull --purged` takes them in first.")
            raise Rejected(cause, "`gitmem sync` merges them, and then pushes.")
        if not purged:
            raise stale_there(name)
        # Each would keep the old history alive.
        changes |= {checkpoints(name) + mark: NO_COMMIT for mark in marks if marks[mark] not in view.history}
    for mark in _checkpoints_to_send(exchange, name, refs):
        ref, commit = checkpoints(name) + mark, view.checkpoint(mark)
        if commit and commit in view.history and (mark not in marks or ref in changes):
            changes[ref] = commit
        elif mark in marks and marks[mark] != commit and marks[mark] in view.history:
            result.warnings.append(f"The remote's checkpoint {quote(mark)} is another commit. Each keeps its own.")
    is_mark_purged = purged and refs.get(team_mark(name), view.tip) not in view.history
    if is_mark_purged or _lacks_team_mark(exchange, name, refs):
        changes[team_mark(name)] = min(view.history.roots())
    if theirs and theirs in view.history:
        held = [theirs]
    else:  # the remote has what a fork shares with its source
        held = [tip for tip in scopes_in(refs).values() if tip in fetched or tip in view.history]
    commits = view.ancestry.only_in([view.tip], held)
    if exchange.remote.is_for_team:
        as_purged = theirs and view.history.replacement(theirs)  # what the remote has under other ids is no news
        news = view.ancestry.only_in([view.tip], [as_purged]) if as_purged else commits
        refuse_private_notes(exchange.store.scope(name), exchange.remote, view, set(news))
    return _Offer(changes, commits, refs.prefix_of(name) == AS_GUEST)

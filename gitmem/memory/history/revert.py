"""Taking commits back while all later work stays. Each undo is a new commit, so it can be undone too."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

from gitmem.cache.view import View
from gitmem.errors import BadInput, NotFound, Refused
from gitmem.memory.doubt import repeats
from gitmem.memory.history.lives import find_life
from gitmem.memory.history.reversal import take_back
from gitmem.model.facts import fact_id
from gitmem.model.history.changes import compare
from gitmem.model.history.log_entry import LogEntry
from gitmem.model.history.message import MIGRATE, is_persons_client
from gitmem.model.text import count, quote, quote_all, shorten
from gitmem.store.actor import Actor
from gitmem.store.scope import Scope, reads
from gitmem.store.write.draft import Draft
from gitmem.store.write.options import Outcome, WriteOptions

Reverted = Outcome[list[LogEntry]]


class OwnChange(NamedTuple):
    """A commit that was made on this machine."""

    entry: LogEntry
    time: float  # exact enough to order the commits of different scopes
    project: str  # the digest of the one that its writer was working in; empty if that is not known


def revert_commit(scope: Scope, options: WriteOptions, revision: str, entity: str | None = None) -> Reverted:
    """Undo one commit, or its change to one entity. A merge is undone against its first parent."""
    # Resolved once: committing a hand edit on the way would move HEAD.
    entry = scope.read(lambda view: view.resolve(revision))
    return _revert(scope, options, [entry], f'Revert "{shorten(entry.message.subject, 100)}"', entity)


def revert_run(scope: Scope, options: WriteOptions, run: str, entity: str | None = None) -> Reverted:
    """Undo all that one connection or command wrote to the scope, in one commit."""
    entries = run_commits(scope, run)
    subject = f"Revert run {entries[0].message.run} ({count(len(entries), 'commit')})"
    return _revert(scope, options, entries, subject, entity)


def run_reverted_by(entry: LogEntry) -> str | None:
    """Name the run that this commit takes back, if `revert_run` made it."""
    found = re.match(r"Revert run (\S+)", entry.message.subject)
    return found[1] if found and entry.message.op == "revert" else None


def run_commits(scope: Scope, run: str) -> list[LogEntry]:
    """Return the commits of a run, newest first. `run` may be a prefix of four characters or more."""
    entries = commits_of_runs(scope, run)
    if not entries:
        raise NotFound(f"This scope has no run {quote(run)}.", "The log gives each commit's run.")
    check_is_one_run(run, entries)
    return entries


@reads
def commits_of_runs(view: View, run: str) -> list[LogEntry]:
    """List the commits of every run whose id starts like this."""
    prefix = run.strip().lower()
    return (
        [entry for entry in view.history.select(run=prefix) if entry.message.op != "init"] if len(prefix) >= 4 else []
    )


def check_is_one_run(run: str, entries: Iterable[LogEntry]) -> None:
    if len(runs := sorted({entry.message.run or "" for entry in entries})) > 1:
        raise BadInput(f"{quote(run)} could be any of the runs {quote_all(runs)}.", "Give more of its id.")


@reads
def has_changed(view: View, entries: list[LogEntry], entity: str) -> bool:
    touching = {entry.commit for entry in view.history.select(_ids_meant(view, entity, entries))}
    return any(entry.commit in touching for entry in entries)


def undo_commit(scope: Scope, options: WriteOptions, revision: str) -> Reverted:
    """Revert a commit as a step back, which the next undo passes over."""
    entry = scope.read(lambda view: view.resolve(revision))
    return _revert(scope, options, [entry], f'Undo "{shorten(entry.message.subject, 100)}"', None, "undo")


@reads
def latest_change(
    view: View, actor: Actor, counts: Callable[[OwnChange], bool] = lambda change: True
) -> OwnChange | None:
    """Find the latest change made on this machine that `counts`, and of which anything is left to take back."""
    for change in filter(counts, _in_force(view)):
        take_back(draft := Draft(view, actor), [change.entry])
        if draft.is_changed:
            return change
    return None


def _revert(
    scope: Scope, options: WriteOptions, entries: list[LogEntry], subject: str, entity: str | None, op: str = "revert"
) -> Reverted:
    def change(draft: Draft) -> list[LogEntry]:
        chosen, ids = entries, None if entity is None else _ids_meant(draft.view, entity, entries)
        if entity is not None:
            touching = {entry.commit for entry in draft.view.history.select(ids)}
            if not (chosen := [entry for entry in entries if entry.commit in touching]):
                changed = sorted({name for entry in entries for name in draft.view.history.touched(entry)})
                hint = f"It changed {quote_all(changed) or 'nothing'}."
                raise NotFound(f"That did not change {quote(entity)}.", hint)
        take_back(draft, chosen, ids)
        _describe(draft, chosen, subject if entity is None else f"{subject} for {shorten(entity)}")
        return chosen

    return scope.write(op, options, change)


def _ids_meant(view: View, name: str, entries: list[LogEntry]) -> tuple[str, ...]:
    """Find the entity that has this name, if the commits changed it, and else the one that had the name in them."""
    ids: tuple[str, ...] = ()
    with suppress(NotFound):  # which the caller reports, with what the commits did change
        ids = find_life(view, name).ids
    if {entry.commit for entry in view.history.select(ids)}.isdisjoint(entry.commit for entry in entries):
        versions = (view.snapshot(commit).get(name) for entry in entries for commit in (entry.commit, entry.parent))
        return next((version.identity for version in versions if version), ids)
    return ids


def _describe(draft: Draft, entries: list[LogEntry], subject: str) -> None:
    draft.subject, draft.reverts = subject, [entry.commit for entry in entries]
    draft.remarks += _remarks_on_repeats(draft, entries)


def _remarks_on_repeats(draft: Draft, entries: list[LogEntry]) -> Iterator[str]:
    """Name each fact that goes although another run saved it too. It goes, since agents repeat what they were told."""
    own, repeated = {entry.message.run for entry in entries}, repeats.noted(draft.view)
    if not repeated:
        return
    for change in compare(*draft.differences()):
        for fact in change.facts_removed:
            runs = repeated.get(repeats.key_of(change.name, fact.text, fact.tier), ())
            if others := [run for run in runs if run not in own]:
                is_held_back = is_persons_client(draft.actor.client)
                how = f"`gitmem confirm {fact_id(change.name, fact.text)}`" if is_held_back else "save it once more"
                yield f"{quote(fact.text)} was saved again by the run {others[-1]}. If it is true, {how}."


def _in_force(view: View) -> Iterator[OwnChange]:
    """Yield this machine's commits that nothing has reverted, newest first, leaving out earlier undos."""
    own = view.local.own_commits()
    new_ids = {one.made_as: one.now for one in own}
    traceable = list(takewhile(lambda one: not one.is_untraceable, own))
    made_here = {one.now: one.move for one in own}
    too_old = made_here.keys() - {one.now for one in traceable}
    undone: set[str | None] = set()
    for entry in view.history.select():
        if entry.commit in undone or entry.message.op == MIGRATE:
            continue
        if entry.commit not in made_here or entry.message.op == "undo":
            undone.update(new_ids.get(commit, commit) for commit in entry.message.reverts)
        elif entry.commit in too_old:
            break
        else:
            yield OwnChange(entry, made_here[entry.commit].exact_time, made_here[entry.commit].project)
    if len(traceable) < len(own):
        raise Refused(
            f"A rebase has rewritten the change to undo, {own[len(traceable)].made_as[:8]}, beyond recognition.",
            "Find it with `gitmem log`, and take it back with `gitmem revert`.",
        )

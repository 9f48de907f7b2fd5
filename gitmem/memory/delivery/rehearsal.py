"""Running the hooks for a session that nobody has, to show a person what an agent would get, and why not."""

from collections.abc import Callable, Collection, Sequence
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple

from gitmem.cache.sessions import Session
from gitmem.cache.view import View
from gitmem.memory.delivery.choosing import is_fragment
from gitmem.memory.delivery.hooks import Hooks
from gitmem.memory.doubt.reasons import Doubts
from gitmem.memory.projects.project import Project
from gitmem.memory.team.trust import Trust
from gitmem.model.facts import SearchEntry
from gitmem.store.scope import Scope
from gitmem.store.store import Store

Obstacle = Literal["retracted", "tentative", "date", "code", "fragment"]
# Runs one hook after the briefing, for an agent that works in this folder, and returns its text.
NextHook = Callable[[Hooks, str], str]


class Rehearsed(NamedTuple):
    briefing: str
    added: str  # by the next hook
    briefed_ids: set[str]
    added_ids: set[str]


class Reach(NamedTuple):
    """Says when the hooks give a fact or a passage. With an `obstacle`, they never do."""

    obstacle: Obstacle | None
    doubt: str  # why it is stale, or what else it is labelled with
    is_stale: bool
    is_briefed: bool
    patterns: list[str]  # of the files that bring it up: its own, or else those that its text names
    is_unaccepted_pin: bool


def rehearse(
    store: Store, scope: Scope, project: Project | None, then: NextHook | None = None, is_briefed: bool = True
) -> Rehearsed:
    """Start a session in the project, or outside any, and run one more hook. Nothing is kept of it."""
    with TemporaryDirectory(prefix="gitmem-") as folder:
        session, place = Session(folder, "rehearsal"), str(project.top) if project else folder
        hooks = Hooks(store, scope, project, session, [place])
        for one in hooks.scopes:
            one.read(lambda view: None)  # a hook does not wait for a cache to catch up
        briefing = hooks.at_start() if is_briefed else ""
        briefed = set(session.facts_given())
        added = then(hooks, place) if then else ""
        return Rehearsed(briefing, added, briefed, session.facts_given().keys() - briefed)


def reach_of(
    scope: Scope, entries: Sequence[SearchEntry], places: Sequence[str], briefed_ids: Collection[str]
) -> dict[str, Reach]:
    """Work out, by id, when each of these entries of a scope is given."""

    def query(view: View) -> dict[str, Reach]:
        doubts, pins = Doubts(view, places).of_many(entries), Trust(scope.store, view).pins

        def reach(entry: SearchEntry) -> Reach:
            doubt = doubts.get(entry.id)
            obstacle: Obstacle | None = None
            if entry.standing in ("retracted", "tentative"):
                obstacle = entry.standing
            elif doubt and doubt.is_certain:
                obstacle = "date" if doubt.kind == "date" else "code"
            elif entry.id not in briefed_ids and is_fragment(entry):
                obstacle = "fragment"
            return Reach(
                obstacle,
                doubt.reason if doubt else "",
                bool(doubt and doubt.is_stale),
                entry.id in briefed_ids,
                view.triggers.patterns_of(entry.id),
                entry.standing == "working" and not pins.holds(entry),
            )

        return {entry.id: reach(entry) for entry in entries}

    return scope.read(query)

"""What needs a person's attention in a store."""

from collections.abc import Callable

from gitmem.errors import GitmemError
from gitmem.memory import conflicts, remotes, review, scopes
from gitmem.memory.follow import following
from gitmem.memory.repair.salvage import describe_stray
from gitmem.model.credentials import masked
from gitmem.model.paths import is_entity_path
from gitmem.model.text import Json
from gitmem.store.hand_edits.reconcile import Adopted, recent_notices
from gitmem.store.lock import READER_SECONDS, Busy
from gitmem.store.scope import Scope
from gitmem.store.store import Store

_WHY_BEHIND = (
    "It may be read-only or open in another program, its path may be too long for this system, "
    "or its name may differ from another's only in case."
)


def empty_status(scope: Scope) -> Json:
    return {
        "scope": scope.name,
        "path": str(scope.path),
        "deleted": False,
        "remotes": [],
        "tentative": 0,
        "changes_by_others": 0,
        "merges": [],
        "notices": [],
        "problems": [],
        "followed": following.statuses(scope.store, scope.name),
    }


def scope_status(scope: Scope, commit_edits: Callable[[Scope, float], Adopted]) -> Json:
    """Commit the scope's hand edits, and describe its folder, its remotes and what is waiting in it."""
    problems: list[str] = []
    found = empty_status(scope)
    try:
        scope.check_idle()
        findings = commit_edits(scope, READER_SECONDS).findings
        problems += findings.problems
        baselines = scope.folder.baselines()
        known = {*findings.unreadable, *findings.emptied, *findings.mid_save, *findings.edits}
        for path in sorted(set(filter(is_entity_path, baselines.behind if baselines else ())) - known):
            problems.append(f"{path} lags behind history, which is whole. {_WHY_BEHIND}")
    except Busy:
        problems.append("Another process is writing, so hand edits wait for the next command.")
    except GitmemError as error:
        problems.append(error.explanation)
    try:
        found |= {
            "deleted": scope.is_deleted,
            "remotes": [one.as_json() for one in remotes.sync_status(scope)],
            "tentative": scopes.summarise(scope).tentative,
            "changes_by_others": review.count_waiting(scope),
            "merges": [one.as_json() for one in conflicts.waiting(scope)],
            "notices": [masked(text) for _, text in recent_notices(scope.store.repo, scope.name)],
        }
    except GitmemError as error:
        problems.append(error.explanation)
    return found | {"problems": list(dict.fromkeys(map(masked, problems)))}


def stray_warnings(store: Store) -> list[str]:
    advice = "`gitmem doctor --fix` takes in its commits, and moves it away."
    return [f"{describe_stray(store, ref)} {advice}" for ref in store.repo.refs.strays()]

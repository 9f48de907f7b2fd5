"""A fact as every view shows it: what it says, when an agent is given it, or why not and what would change that."""

from collections.abc import Collection, Sequence

from gitmem.caching import cached_property
from gitmem.memory import fact_lists
from gitmem.memory.delivery.rehearsal import Reach, reach_of, rehearse
from gitmem.memory.projects.project import Project, find_project
from gitmem.model.cues.commands import phrases
from gitmem.model.entity import Fact
from gitmem.model.facts import SearchEntry
from gitmem.model.text import Json, quote_all, shorten
from gitmem.store.scope import Scope
from gitmem.store.settings import DEFAULT_SCOPE
from gitmem.web.request import PageRequest
from gitmem.web.wording import for_page

_BY_WORDS = "when a prompt or an error shares its rarer words, or a command that it names is run"


def of_fact(key: str, fact: Fact | SearchEntry) -> Json:
    files = fact.patterns if isinstance(fact, SearchEntry) else fact.files
    marks = {"source": shorten(fact.source, 200), "until": fact.until, "when": fact.when, "files": files}
    tier = "retracted" if fact.retracted else fact.tier
    return {"id": key, "written": fact.text, "tier": tier} | _without_empty(marks)


def _without_empty(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if value}


class FactRows:
    """Describes present facts. Without the ids of what a briefing has given, it rehearses one."""

    def __init__(self, request: PageRequest, briefed_ids: Collection[str] | None = None) -> None:
        self._request = request
        self._given_ids = briefed_ids

    def of(self, scope: Scope, entries: Sequence[SearchEntry]) -> dict[str, Json]:
        """Describe these entries of a scope, by id."""
        reaches = reach_of(scope, entries, self._request.places, self._briefed_ids) if entries else {}
        return {entry.id: self._row(scope, entry, reaches[entry.id]) for entry in entries}

    def _row(self, scope: Scope, entry: SearchEntry, reach: Reach) -> Json:
        withheld, remedy = _obstacle(entry, reach)
        fields = {
            "scope": scope.name,
            "entity": entry.entity,
            "isPassage": entry.kind == "passage",
            "stale": for_page(reach.doubt) if reach.is_stale and not reach.obstacle else "",
            "retracts": [old.text for old in fact_lists.predecessors(scope, entry)],
            "given": "" if reach.obstacle else self._moments(scope, entry, reach),
            "withheld": withheld,
            "remedy": remedy,
        }
        return of_fact(entry.id, entry) | _without_empty(fields)

    @cached_property
    def _reader(self) -> Project | None:
        """Return the project in which the scope is read: for one that is read everywhere, the page's own."""
        request = self._request
        if request.project or request.scope.name not in request.caller.store.settings.scopes("scope.also"):
            return request.project
        return find_project(request.caller.store, request.caller.actor.places[0], records=False)

    @cached_property
    def _briefed_ids(self) -> Collection[str]:
        if self._given_ids is not None:
            return self._given_ids
        store, project = self._request.caller.store, self._reader
        return rehearse(store, store.scope(project.scope) if project else self._request.scope, project).briefed_ids

    def _about_briefing(self, scope: Scope) -> str:
        """Say in which sessions' briefing a fact has a place. A scope that all read has less room in some."""
        reader = self._reader if self._given_ids is None else self._request.project
        if scope.name in self._request.caller.store.settings.scopes("scope.also"):
            where = f"in {reader.top.name}" if reader else "outside any project"
            return f"Given at the start of a session {where}. Other briefings may have no room for it."
        if reader or scope.name == DEFAULT_SCOPE:
            return "Given at the start of every session."
        return "No project here uses this scope. An agent that did would be given it at the start."

    def _moments(self, scope: Scope, entry: SearchEntry, reach: Reach) -> str:
        if reach.is_briefed:
            return self._about_briefing(scope)
        moments = [f"when a file that matches {quote_all(reach.patterns, 5)} is opened"] if reach.patterns else []
        if entry.when:
            moments.append(f"when a prompt, a command or an error is about {quote_all(phrases(entry.when), 5)}")
        if not moments:
            return f"The briefing has no room for it, so it is given only {_BY_WORDS}."
        return f"Given {', and '.join(moments)}."


def _obstacle(entry: SearchEntry, reach: Reach) -> tuple[str, Json | None]:
    """Say what keeps a fact from agents, and give the action that would end that."""

    def judging(label: str, verdict: str) -> Json:
        return {"label": label, "action": "judge", "params": {"verdict": verdict}}

    if reach.obstacle == "retracted":
        return "Not given, as it is retracted.", None
    if reach.obstacle == "tentative":
        return "Not given until it is confirmed.", None
    if reach.obstacle == "date":
        return f"Not given, as {reach.doubt}.", {"label": "Remove its end", "action": "expire", "params": {}}
    if reach.obstacle == "code":
        verdict = "working" if entry.tier == "working" else "confirm"
        return f"Not given, as {reach.doubt}.", judging("It is still true", verdict)
    if reach.obstacle == "fragment":
        return "Not given, as it says nothing by itself. Edit its note to change that.", None
    if reach.is_unaccepted_pin:
        remedy = judging("Accept the pin", "working")
        return "Someone else has pinned it, which does not count until you accept.", remedy
    return "", None

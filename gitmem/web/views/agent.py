"""What an agent would be given in this scope, and what agents have been given. The hooks themselves answer."""

from collections.abc import Sequence
from itertools import islice, starmap

from gitmem.clients import calls
from gitmem.errors import BadInput
from gitmem.memory import browse, fact_lists
from gitmem.memory.delivery.hooks import Hooks
from gitmem.memory.delivery.rehearsal import NextHook, Rehearsed, rehearse
from gitmem.memory.delivery.told import ToldFact, ToldMoment, sessions_of
from gitmem.memory.recall.search import ALL_WEAK, recall_entries
from gitmem.model import limits, times
from gitmem.model.text import Json
from gitmem.store.scope import Scope
from gitmem.web.fact_rows import FactRows
from gitmem.web.request import PageRequest
from gitmem.web.serialize import PAGE
from gitmem.web.wording import for_page

_PATIENCE_SECONDS = 5  # for a model to embed what is new
_MOST_ASKED_ABOUT = 8  # facts of each scope
_SESSIONS = 10
_OF_BRIEFING = 3  # facts at first, so that the later moments are in sight


def agent(request: PageRequest) -> Json:
    """Give the briefing, and what the next hook would add for a `moment` that is about `q`.

    The facts that are `about` some words, or else near to that moment, come with what becomes of them.
    """
    store, scopes = request.caller.store, request.caller.for_recall(request.scope.name)
    moment, text, error = request.get("moment") or "prompt", request.get("q") or "", request.get("error") or ""
    then = _hook(moment, text, error) if (text + error).strip() else None
    heard = rehearse(store, scopes[0], request.project, then)
    shown: Json = {
        "place": request.project and str(request.project.top),
        "briefing": heard.briefing,
        "facts": _fates(request, scopes, request.get("about") or f"{text} {error}", heard, bool(then)),
    }
    if then:
        alone = rehearse(store, scopes[0], request.project, then, is_briefed=False)
        shown |= {"injected": heard.added, "unbriefed": alone.added}
    return shown | (_recalled(request, scopes, text) if then and moment == "prompt" else {})


def _hook(moment: str, text: str, error: str) -> NextHook:
    """Make the hook that a client would run. A tool's call is put as Claude Code puts it."""
    if moment == "prompt":
        return lambda hooks, _: hooks.for_prompt(text)
    command: calls.Given = {"tool_name": "Bash", "tool_input": {"command": text}}
    known: dict[str, calls.Given] = {
        "read": {"tool_name": "Read", "tool_input": {"file_path": text.strip()}},
        "edit": {"tool_name": "Edit", "tool_input": {"file_path": text.strip()}},
        "command": command,
        "error": command | {"hook_event_name": "PostToolUseFailure", "error": error},
    }
    if moment not in known:
        raise BadInput("That is no moment.", f"Give one of: prompt, {', '.join(known)}")

    def for_tool(hooks: Hooks, place: str) -> str:
        call = calls.moment_of(known[moment], place)
        return hooks.for_tool(call, hooks.watch(None)) if call else ""

    return for_tool


def _fates(request: PageRequest, scopes: Sequence[Scope], text: str, heard: Rehearsed, has_moment: bool) -> list[Json]:
    rows, shown = FactRows(request, heard.briefed_ids), []
    for scope in (one for one in scopes if one.tip):
        entries = browse.entries_like(scope, text[: limits.QUERY_CHARACTERS], _MOST_ASKED_ABOUT, heard.added_ids)
        for key, row in rows.of(scope, entries).items():
            fate = "added" if key in heard.added_ids else "briefed" if key in heard.briefed_ids else "missed"
            shown.append(row | {"fate": fate if has_moment else None})
    return shown


def _recalled(request: PageRequest, scopes: Sequence[Scope], prompt: str) -> Json:
    try:
        found = recall_entries(scopes[0], prompt, patience=_PATIENCE_SECONDS, also=scopes[1:], places=request.places)
    except BadInput as error:  # a prompt may be longer than a query
        return {"recalled": [], "notes": [error.cause]}
    hits = [fact_lists.hit_as_json(hit) | {"stale": for_page(hit.stale)} for hit in found.hits]
    return {"recalled": hits, "notes": [*[ALL_WEAK] * found.is_weak, *found.warnings]}


def told(request: PageRequest) -> Json:
    """List the latest sessions that read the scope, or were given a fact with the text `q`.

    One `session`, or else the first, comes with its moments.
    """
    store, most, text = request.caller.store, request.most(_SESSIONS), (request.get("q") or "").strip()
    found = list(islice(sessions_of(store, request.scope, text), most + 1))
    sessions: list[Json] = []
    for session, moments in found[:most]:
        key = f"{session.name} {session.agent}".strip()
        is_open = key == request.get("session") or not (sessions or request.get("session"))
        summary = {"key": key, "name": session.name, "isSubagent": bool(session.agent), "place": session.place}
        summary |= {"time": times.iso(moments[-1].time), "factCount": sum(len(one.facts) for one in moments)}
        sessions.append(summary | {"moments": _moments(request, moments) if is_open else None})
    return {"sessions": sessions, "more": len(found) > most}


def _moments(request: PageRequest, moments: list[ToldMoment]) -> list[Json]:
    rows = FactRows(request)

    def row(fact: ToldFact) -> Json:
        if fact.now is None:
            return {"id": fact.text, "scope": fact.scope, "written": fact.text, "isGone": True}
        return rows.of(request.caller.open(fact.scope), [fact.now])[fact.now.id]

    def moment(kind: str, time: float, given: list[ToldFact]) -> Json:
        shown = given[: request.most(_OF_BRIEFING if kind == "start" else PAGE, "mostFacts")]
        return {"kind": kind, "time": times.iso(time), "facts": list(map(row, shown)), "left": len(given) - len(shown)}

    return list(starmap(moment, moments))

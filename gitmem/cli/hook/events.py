"""Answering each event from the store. No hook waits: what would take long is left to a process of its own."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import cache
from typing import TYPE_CHECKING

from gitmem.cli import locate
from gitmem.cli.hook.request import EVENTS, Request
from gitmem.clients import calls
from gitmem.errors import GitmemError
from gitmem.memory.delivery.hooks import Hooks
from gitmem.memory.delivery.watch import Watch
from gitmem.model.text import mend_unicode
from gitmem.store.folder.glance import may_hold_edits, scanning
from gitmem.store.lock import Busy
from gitmem.store.scope import Scope
from gitmem.store.store import Store

if TYPE_CHECKING:
    from subprocess import Popen

    from gitmem.memory.projects.project import Project

_INDEXING_SECONDS = 0.5  # which leaves the rest of a second for starting and for the answer
_COMMIT_SECONDS = 0.5  # from the start of the hook, so that the two waits do not add up
_POLL_SECONDS = 0.02
# A hook does this much itself.
_MOST_SCANNED = 2_000  # search entries
_MOST_EDITS = 20  # files


def text_for(request: Request) -> str:
    began = time.monotonic()
    with Store(request.folder, is_hurried=request.event in EVENTS) as store:
        places = locate.project_places(request.places)
        choice = locate.Choice(request.scope, "flag") if request.scope is not None else _choice(store, request, places)
        if choice is None:
            return ""
        scope = store.scope(choice.scope)
        catch_up = cache(lambda: _start(store, "hook", "catch-up", f"--scope={scope.name}"))

        def commit_edits() -> None:
            _wait_for_commit(hooks.scopes, catch_up, give_up=began + _COMMIT_SECONDS)

        hooks = Hooks(store, scope, choice.project, request.session, places, lambda: _loaded(request), commit_edits)
        if request.event == "finish":
            _finish(store, hooks.scopes, choice.project)
        elif request.event == "catch-up":
            for one in hooks.scopes:
                one.read(lambda view: None)
            for one in hooks.scopes:
                one.commit_edits()
        elif request.event == "compact":
            hooks.at_compaction()
        elif request.event == "end":
            _end(store, hooks.scopes, choice.project, request)
        else:
            if not _take_in_hand_edits(store, hooks.scopes) and request.event == "start":
                catch_up()  # the session is told at its next hook of any fact that this changes
            _let_caches_catch_up(hooks.scopes, catch_up, is_tool_call=bool(request.moment))
            return _text_for_agent(hooks, request, is_chosen_by_project=choice.by not in ("flag", "session"))
    return ""


def _take_in_hand_edits(store: Store, scopes: list[Scope]) -> bool:
    """Commit a small scope's few edits before anything is given. Return False if a folder is too much for a hook."""
    is_done = True
    for scope in (one for one in scopes if one.tip and not one.cache.lags()):
        with suppress(GitmemError, OSError):  # a busy or failing store still answers, and `status` says what is wrong
            if not _is_small(scope):
                is_done = False
            elif may_hold_edits(store.repo, scope.name) and not scope.is_deleted:
                if scope.has_few_edits(_MOST_EDITS):
                    with scanning(store.repo, scope.name):
                        scope.commit_edits(seconds=0)
                else:
                    is_done = False
    return is_done


def _wait_for_commit(scopes: list[Scope], catch_up: Callable[[], "Popen[bytes]"], give_up: float) -> None:
    """Have hand edits committed in the background, and wait until the caches show a commit."""
    tips, process = [one.tip for one in scopes], catch_up()
    while process.poll() is None and time.monotonic() < give_up:
        if tips != [one.tip for one in scopes] and not any(one.cache.lags() for one in scopes):
            return
        time.sleep(_POLL_SECONDS)


def _is_small(scope: Scope) -> bool:
    return scope.read(lambda view: view.search.total()) <= _MOST_SCANNED


def _let_caches_catch_up(scopes: list[Scope], catch_up: Callable[[], object], is_tool_call: bool) -> None:
    """Have the caches that lag indexed in the background, and wait a moment for that."""
    if lagging := [one for one in scopes if one.cache.lags()]:
        is_under_way = any(one.cache.is_being_written() for one in lagging)
        if not is_under_way:
            catch_up()
        give_up = time.monotonic() + (0 if is_under_way and is_tool_call else _INDEXING_SECONDS)
        while any(one.cache.lags() for one in lagging) and time.monotonic() < give_up:
            time.sleep(_POLL_SECONDS)


def _text_for_agent(hooks: Hooks, request: Request, is_chosen_by_project: bool) -> str:
    session, place, scope = request.session, request.places[0], hooks.scopes[0].name
    if request.event == "prompt":
        return hooks.for_prompt(mend_unicode(request.field("prompt")))
    watch = hooks.watch(Watch.decode(old := session.watch(place, scope)))
    if watch.encode() != old or is_chosen_by_project:  # a session whose scope is not yet known looks under ""
        session.keep_watch(place, [scope, ""] if is_chosen_by_project else [scope], watch.encode())
    return hooks.for_tool(request.moment, watch) if request.moment else hooks.at_start(request.field("source"))


def _loaded(request: Request) -> str:
    if request.field("agent_id") or not (request.field("transcript_path") or os.environ.get("CLAUDE_PROJECT_DIR")):
        return ""  # a subagent starts without the client's own memory
    from gitmem.clients.loaded import loaded_by_client

    opened = request.moment.paths if request.moment and calls.opens_by_itself(request.given) else ()
    return loaded_by_client(mend_unicode(request.field("transcript_path")), request.places[0], opened)


def _choice(store: Store, request: Request, places: tuple[str, ...]) -> locate.Choice | None:
    """Return the scope that the session began with, or else its project's. A folder that is gone has none."""
    event, session = request.event, request.session
    has_new_server = event == "start" and request.field("source") != "compact" and not request.field("agent_id")
    kept = None if has_new_server else session.kept_scope(places[0])
    if kept and event in ("prompt", "tool", "compact"):
        return locate.Choice(kept, "session")
    now = None
    if os.path.isdir(places[0]):
        now = locate.project_scope(store, places, agents_folder=places[0] if event == "start" else None)
    if kept and not (now and now.scope == kept):
        return locate.Choice(kept, "session")
    if now and not kept:
        session.keep_scope(places[0], now.scope)
    return now


def _end(store: Store, scopes: list[Scope], project: "Project | None", request: Request) -> None:
    """Finish the session at once if that is quick, and else in the background."""
    from gitmem.memory.follow import following, own_memory

    def is_quick(scope: Scope) -> bool:
        if scope.cache.lags() or not _is_small(scope):
            return False
        return not scope.tip or scope.is_deleted or scope.has_few_edits(_MOST_EDITS)

    with suppress(Busy):
        if project:
            own_memory.follow_if_agreed(store, project)
        if all(map(is_quick, scopes)) and following.are_small(store):
            with store.locked() if following.changed(store) else nullcontext():
                _finish(store, scopes, None)
            return
    named = [] if request.scope is None else [f"--scope={request.scope}"]
    _start(store, "hook", "finish", *named, given={"session_id": request.session_id, "workspace_roots": request.places})


def _finish(store: Store, scopes: list[Scope], project: "Project | None") -> None:
    """Commit hand edits, bring in the followed sources, and start a sync."""
    from gitmem.memory.follow import following, own_memory
    from gitmem.memory.remotes import synced_unasked

    try:
        for scope in scopes:
            scope.commit_edits()
        if project:
            own_memory.follow_if_agreed(store, project)
        following.bring_in(store)
    finally:
        if store.settings.is_on("sync.auto"):
            _start(store, "sync")
        else:
            for remote in synced_unasked(store):
                if remote.carries(scopes[0].name):
                    _start(store, "sync", remote.name, f"--scope={scopes[0].name}")


def _start(store: Store, *command: str, given: calls.Given | None = None) -> "Popen[bytes]":
    """Start a command that outlives the hook."""
    import json
    import subprocess

    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "gitmem", *command, "--dir", str(store.root)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),  # a hidden console, which ssh and git then share
    )
    assert process.stdin, "it was given a pipe"
    with process.stdin:
        process.stdin.write(json.dumps(given).encode() if given else b"")
    return process

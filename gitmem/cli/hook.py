"""`gitmem hook EVENT`, for agent clients. Whatever happens it exits with 0, since 2 would erase the user's prompt."""

import json
import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from gitmem.errors import is_closed_pipe

if TYPE_CHECKING:
    from gitmem.cli.locate import Choice
    from gitmem.memory.projects.project import Project
    from gitmem.store.scope import Scope
    from gitmem.store.store import Store

_EVENTS = {"start": "SessionStart", "prompt": "UserPromptSubmit", "compact": "PreCompact", "end": "SessionEnd"}
_MOST_SCANNED = 10_000  # search entries, which is about 2,000 files
_MOST_FOLLOWED = 200  # files
_MOST_INPUT = 16 * 1024 * 1024


def run(words: list[str]) -> None:
    """Answer the hook that the command's arguments name. A failure only goes to standard error."""
    try:
        if output := _answer(*_parse(words), _read_input()):
            sys.stdout.buffer.write(f"{output}\n".encode())
            sys.stdout.flush()
    except BaseException as error:
        with suppress(Exception):  # standard error may be closed too, and the exit status must stay 0
            from gitmem.model.text import printable

            sys.stderr.write(printable(f"gitmem hook: {error or type(error).__name__}\n"))
            if is_closed_pipe(error):  # or Python fails again as it ends
                os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def _parse(words: list[str]) -> tuple[str, dict[str, str]]:
    options, others, rest = {}, [], iter(words)
    for word in rest:
        key, has_value, value = word.partition("=")
        if key in ("--dir", "--scope"):
            options[key] = value if has_value else next(rest, "")
        else:
            others.append(word)
    if len(others) != 2 or others[1] not in _EVENTS:
        raise ValueError("The usage is: gitmem hook start|prompt|compact|end [--dir DIR] [--scope SCOPE]")
    return others[1], options


def _read_input() -> dict[str, Any]:
    with suppress(ValueError, RecursionError):  # input that is not JSON counts as none
        if sys.stdin and not sys.stdin.isatty():
            given = json.loads(sys.stdin.buffer.read(_MOST_INPUT).decode("utf-8-sig", "replace"))
            return given if isinstance(given, dict) else {}
    return {}


def _answer(event: str, options: dict[str, str], given: dict[str, Any]) -> str:
    from gitmem.cli import locate
    from gitmem.clients.loaded import loaded_by_client
    from gitmem.memory.briefing.hooks import Hooks
    from gitmem.model.text import mend_unicode, to_json
    from gitmem.store.store import Store

    def field(name: str) -> str:
        return mend_unicode(str(given.get(name) or ""))

    with Store(locate.store_folder(options.get("--dir"))) as store:
        session, places = field("session_id") or field("conversation_id"), locate.project_places(_places(given))
        has_new_server = event == "start" and field("source") != "compact" and not field("agent_id")
        choice = locate.named_scope(options.get("--scope"))
        choice = choice or _sessions_scope(store, event, session, places, has_new_server)
        if choice is None:
            return ""
        # A subagent starts without the client's own memory.
        loaded = [] if field("agent_id") else loaded_by_client(field("transcript_path"), places[0])
        hooks = Hooks(store, store.scope(choice.scope), choice.project, session, places, loaded)
        text = ""
        if event == "start":
            text = hooks.at_start(field("source"), field("agent_id"))
        elif event == "prompt":
            text = hooks.for_prompt(_typed(field("prompt")))
        elif event == "compact":
            hooks.at_compaction()
        else:
            _end(store, hooks.scopes, choice.project)
    name = given.get("hook_event_name", _EVENTS[event])
    if not text or not given:  # a person has run it
        return text
    if name == "sessionStart":  # Cursor
        return to_json({"additional_context": text})
    return to_json({"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}})


def _sessions_scope(
    store: "Store", event: str, session: str, places: tuple[str, ...], has_new_server: bool
) -> "Choice | None":
    """Return the scope that the session began with, or else its project's. A folder that is gone has none."""
    from gitmem.cli import locate
    from gitmem.memory.briefing.hooks import keep_scope, kept_scope

    kept = None if has_new_server else kept_scope(store, session, places[0])
    if kept and event in ("prompt", "compact"):
        return locate.Choice(kept, "session")
    now = None
    if os.path.isdir(places[0]):
        now = locate.project_scope(store, places, agents_folder=places[0] if event == "start" else None)
    if kept and not (now and now.scope == kept):
        return locate.Choice(kept, "session")
    if now and not kept:
        keep_scope(store, session, places[0], now.scope)
    return now


def _typed(prompt: str) -> str:
    """Return what the user typed, without what a client sends along or in its place."""
    if prompt.startswith("<hook_context>"):  # Gemini without a terminal, which puts the briefing first
        return prompt.split("</hook_context>", 1)[-1]
    return "" if prompt.startswith("<task-notification>") else prompt  # Claude Code, when a subagent ends


def _places(given: dict[str, Any]) -> list[str]:
    """List the folders that may be the project's, as the server saw it when it started."""
    if isinstance(roots := given.get("workspace_roots"), list):
        places = [*roots, given.get("cwd")]
    else:  # Claude Code's cwd follows the agent into other repositories, and its server does not
        places = [os.environ.get("CLAUDE_PROJECT_DIR") or given.get("cwd")]
    return [place for place in places if isinstance(place, str)] or ["."]


def _end(store: "Store", scopes: "list[Scope]", project: "Project | None") -> None:
    """Commit hand edits, bring in the followed sources, and start a sync.

    Clients allow about a second, so a large folder is read afterwards.
    """
    from gitmem.memory.transfer import following, own_memory

    try:
        for scope in scopes:
            if scope.read(lambda view: view.search.total()) <= _MOST_SCANNED:
                scope.commit_edits()
            else:
                _start(store, "status", f"--scope={scope.name}")
        if project:
            own_memory.follow_if_agreed(store, project)
        if sum(files for _, files in following.changed(store)) <= _MOST_FOLLOWED:
            following.bring_in(store)
        elif not store.settings.is_on("sync.auto"):  # a sync brings them in too
            _start(store, "import", "--follow")
    finally:
        if store.settings.is_on("sync.auto"):
            _start(store, "sync")


def _start(store: "Store", *command: str) -> None:
    """Start a command that outlives the hook."""
    import subprocess

    subprocess.Popen(
        [sys.executable, "-P", "-m", "gitmem", *command, "--dir", str(store.root)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),  # a hidden console, which ssh and git then share
    )

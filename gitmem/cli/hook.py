"""`gitmem hook EVENT`, for agent clients. Whatever happens it exits with 0, since 2 would erase the user's prompt."""

import json
import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gitmem.store.store import Store

_EVENTS = {"start": "SessionStart", "prompt": "UserPromptSubmit", "end": "SessionEnd"}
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
            if isinstance(error, BrokenPipeError):  # or Python fails again as it ends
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
        raise ValueError("The usage is: gitmem hook start|prompt|end [--dir DIR] [--scope SCOPE]")
    return others[1], options


def _read_input() -> dict[str, Any]:
    with suppress(ValueError, RecursionError):  # input that is not JSON counts as none
        if sys.stdin and not sys.stdin.isatty():
            given = json.loads(sys.stdin.buffer.read(_MOST_INPUT).decode("utf-8-sig", "replace"))
            return given if isinstance(given, dict) else {}
    return {}


def _answer(event: str, options: dict[str, str], given: dict[str, Any]) -> str:
    from gitmem.cli import locate
    from gitmem.errors import BadInput
    from gitmem.model.text import mend_unicode, to_json
    from gitmem.store.store import Store

    roots = given.get("workspace_roots")
    candidates = [*roots, given.get("cwd")] if isinstance(roots, list) else [given.get("cwd")]
    places = [place for place in candidates if isinstance(place, str)]
    with Store(locate.store_folder(options.get("--dir"))) as store:
        scopes = [store.scope(locate.scope_name(options.get("--scope"), places or ["."]))]
        for name in store.settings.get("hooks.scopes").replace(",", " ").split():
            with suppress(BadInput):  # one bad name in the setting must not cost the other scopes
                if (other := store.scope(name)) not in scopes:
                    scopes.append(other)
        if event == "end":
            try:
                for scope in scopes:
                    scope.commit_edits()
            finally:
                _start_sync(store)
            return ""
        from gitmem.memory.recall import briefing

        prompt = mend_unicode(str(given.get("prompt") or ""))
        text = briefing.at_start(scopes) if event == "start" else briefing.for_prompt(scopes, prompt)
    name = given.get("hook_event_name", _EVENTS[event])
    if not text or not given:  # a person has run it
        return text
    if name == "sessionStart":  # Cursor
        return to_json({"additional_context": text})
    return to_json({"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}})


def _start_sync(store: "Store") -> None:
    if store.settings.is_on("sync.auto"):
        import subprocess

        subprocess.Popen(
            [sys.executable, "-P", "-m", "gitmem", "sync", "--dir", str(store.root)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
        )

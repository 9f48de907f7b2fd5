"""Running a hook. Whatever happens it exits with 0, since 2 would erase the user's prompt or block a tool call."""

import json
import os
import sys

from gitmem.cli.hook.request import EVENTS, Request
from gitmem.clients import calls
from gitmem.errors import is_closed_pipe

_MOST_INPUT = 16 * 1024 * 1024


def run(words: list[str]) -> None:
    """Answer the hook that the command's arguments name. A failure only goes to standard error."""
    try:
        if not (request := Request(words, _read_input())).is_quiet() and (output := _answer(request)):
            sys.stdout.buffer.write(f"{output}\n".encode())
            sys.stdout.flush()
    except BaseException as error:
        from contextlib import suppress

        with suppress(Exception):  # standard error may be closed too, and the exit status must stay 0
            from gitmem.model.text import printable

            sys.stderr.write(printable(f"gitmem hook: {error or type(error).__name__}\n"))
            if is_closed_pipe(error):  # or Python fails again as it ends
                os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def _answer(request: Request) -> str:
    from gitmem.cli.hook.events import text_for
    from gitmem.model.text import to_json

    text = text_for(request)
    if not text or not request.given:  # a person has run it
        return text
    return to_json(calls.answer(request.given, EVENTS[request.event], text, request.client))


def _read_input() -> calls.Given:
    if not sys.stdin or sys.stdin.isatty():
        return {}
    try:
        given = json.loads(sys.stdin.buffer.read(_MOST_INPUT).decode(errors="replace").removeprefix("\ufeff"))
    except (ValueError, RecursionError):  # input that is not JSON counts as none
        return {}
    return given if isinstance(given, dict) else {}

"""What a client has told a hook. Most tool calls bring up nothing, and this loads only enough to know that."""

import os

from gitmem.clients import calls
from gitmem.memory.delivery.watch import Watch, session_in
from gitmem.store.location import store_folder

EVENTS = {
    "start": "SessionStart",
    "prompt": "UserPromptSubmit",
    "tool": "PostToolUse",
    "compact": "PreCompact",
    "end": "SessionEnd",
}
_IN_THE_BACKGROUND = ("catch-up", "finish")  # what a hook starts, so that it need not wait
_USAGE = "The usage is: gitmem hook start|prompt|tool|compact|end [--dir DIR] [--scope SCOPE] [--client CLIENT]"


class Request:
    def __init__(self, words: list[str], given: calls.Given) -> None:
        options, others, rest = {}, [], iter(words)
        for word in rest:
            key, has_value, value = word.partition("=")
            if key in ("--dir", "--scope", "--client"):
                options[key] = value if has_value else next(rest, "")
            else:
                others.append(word)
        if len(others) != 2 or others[1] not in (*EVENTS, *_IN_THE_BACKGROUND):
            raise ValueError(_USAGE)
        self.event, self.given, self.client = others[1], given, options.get("--client", "")
        self.folder = os.path.expanduser(store_folder(options.get("--dir")))
        self.scope = options.get("--scope", os.environ.get("GITMEM_SCOPE") or None)  # if one is named
        self.places = _places(given)
        self.session_id = self.field("session_id") or self.field("conversation_id")
        self.session = session_in(self.folder, self.session_id, self.field("agent_id"))
        self.moment = calls.moment_of(given, self.places[0]) if self.event == "tool" else None

    def field(self, name: str) -> str:
        return str(self.given.get(name) or "")

    def is_quiet(self) -> bool:
        """Say whether this is a tool call that is known to bring up nothing."""
        if self.moment is None:
            return self.event == "tool"
        scope = self.scope or self.session.kept_scope(self.places[0]) or ""
        watch = Watch.decode(self.session.watch(self.places[0], scope))
        return watch is not None and watch.has_nothing_for(self.moment, self.session)


def _places(given: calls.Given) -> list[str]:
    """List the folders that may be the project's, as the server saw it when it started."""
    if isinstance(roots := given.get("workspace_roots"), list):
        places = [*roots, given.get("cwd")]
    else:  # Claude Code's cwd follows the agent into other repositories, and its server does not
        places = [os.environ.get("CLAUDE_PROJECT_DIR") or given.get("cwd")]
    return [place for place in places if isinstance(place, str)] or [os.getcwd()]

"""The store's settings. They belong to this machine and are never committed."""

import math
from collections.abc import Callable
from typing import NamedTuple

from gitmem.errors import BadInput
from gitmem.model.text import nfc, one_line, quote
from gitmem.store.state import StateFile

DEFAULT_SCOPE = "main"  # the person's own
_HAS_NOTES = "has imported notes"  # in the file, beside the settings


class Kind(NamedTuple):
    expected: str
    accepts: Callable[[str], bool]


class Setting(NamedTuple):
    default: str
    kind: Kind
    meaning: str


def _is_duration(value: str) -> bool:
    try:
        return math.isfinite(float(value)) and float(value) > 0
    except ValueError:
        return False


_LINE = Kind("one line of text", lambda value: value == one_line(value))
_SECONDS = Kind("a number of seconds above 0", _is_duration)
_ON, _OFF = ("on", "true", "yes", "1"), ("off", "false", "no", "0")
_SWITCH = Kind("on or off", lambda value: value.lower() in _ON + _OFF)
_SYNCING = Kind("on, off or shared", lambda value: value.lower() in (*_ON, *_OFF, "shared"))

TOOLSETS = ("graph", "facts", "history", "notes")


def toolsets(value: str) -> list[str]:
    """Return the toolsets that a list such as "graph,notes" or "all" names, or none if it names anything else."""
    chosen = set(value.lower().replace(",", " ").split())
    return [name for name in TOOLSETS if chosen <= {*TOOLSETS, "all"} and chosen & {name, "all"}]


_TOOLSETS = Kind(f"any of {', '.join(TOOLSETS)} or all, with commas", lambda value: bool(toolsets(value)))
_COUNT = Kind("a whole number above 0", lambda value: value.isdecimal() and len(value) < 10 and int(value) > 0)

SETTINGS = {
    "mcp.tools": Setting("graph,facts,history", _TOOLSETS, "The toolsets that servers offer from their next start."),
    "notes.page": Setting("2000", _COUNT, "The most characters of content in one getMemory reply."),
    "edits.quiet": Setting("30", _SECONDS, "Seconds without a hand edit before an idle server commits them."),
    "user.name": Setting("", _LINE, "The author of commits. If empty, git's user.name, else login@host."),
    "user.email": Setting("", _LINE, "The author's address. If empty, git's user.email, else login@host."),
    "recall.model": Setting(
        "", _LINE, "An ONNX embedding model for recall: a Hugging Face name or a folder's full path. Empty for none."
    ),
    "lock.timeout": Setting("30", _SECONDS, "Seconds to wait for another process's write or thread's transaction."),
    "network.timeout": Setting("30", _SECONDS, "Seconds that a remote may stay silent."),
    "scope.per_project": Setting("on", _SWITCH, "Whether each project has a scope of its own."),
    "scope.also": Setting(
        "",
        _LINE,
        "Scopes that recall and the hooks read as well, with commas, your own first. "
        "Until it is set, main if scope.per_project is on.",
    ),
    "hooks.ask": Setting("on", _SWITCH, "Whether the hooks ask the agent to save a correction or a workaround."),
    "secrets.guard": Setting("on", _SWITCH, "Whether a write that holds a recognisable credential is refused."),
    "sync.auto": Setting(
        "shared", _SYNCING, "What syncs in the background: all (on), nothing (off), or what you share or join (shared)."
    ),
    "sync.interval": Setting("60", _SECONDS, "Seconds between a server's pulls."),
}


class Settings:
    def __init__(self, file: StateFile) -> None:
        self._file = file

    def get(self, key: str) -> str:
        setting = _known(key)
        default = DEFAULT_SCOPE if key == "scope.also" and self.is_on("scope.per_project") else setting.default
        stored = self._file.read()
        default += ",notes" if key == "mcp.tools" and stored.get(_HAS_NOTES) else ""
        value = str(stored.get(key, default))
        return value if setting.kind.accepts(value) else default

    def is_set(self, key: str) -> bool:
        return key in self._file.read()

    def add_notes_toolset(self) -> bool:
        """Have servers offer the notes toolset, and say whether that is new. It is no choice of the user's."""
        chosen = toolsets(self.get("mcp.tools"))
        if is_new := "notes" not in chosen:
            added = {"mcp.tools": ",".join([*chosen, "notes"])} if self.is_set("mcp.tools") else {_HAS_NOTES: True}
            self._file.write(self._file.read() | added)
        return is_new

    def scopes(self, key: str) -> list[str]:
        """Return the names in a setting that lists scopes."""
        return nfc(self.get(key)).replace(",", " ").split()

    def is_on(self, key: str) -> bool:
        return self.get(key).lower() in _ON

    def is_off(self, key: str) -> bool:
        return self.get(key).lower() in _OFF

    def read_everywhere(self) -> list[str]:
        """List the scopes that are no one project's, the person's own first."""
        return list(dict.fromkeys([*self.scopes("scope.also"), DEFAULT_SCOPE]))

    def set(self, key: str, value: str) -> None:
        """Check a value and save it. The caller holds the store's lock."""
        kind = _known(key).kind
        if not kind.accepts(value):
            raise BadInput(f"{quote(value)} is not a value for {key}.", f"Give {kind.expected}.")
        self._file.write(self._file.read() | {key: value})


def _known(key: str) -> Setting:
    if key not in SETTINGS:
        raise BadInput(f"There is no setting {quote(key)}.", f"The settings are: {', '.join(SETTINGS)}")
    return SETTINGS[key]

"""A moment in an agent's work: the files that a tool call opened, the commands that it ran, and any error."""

import os
import re

from gitmem.model.cues.commands import has_words, likely_next, phrases

_MOST_PATHS = 20
_READ_CHARACTERS = 20_000  # at each end of an output
_LINE_CHARACTERS = 300
_MOST_LINES = 3  # at each end of those that tell of an error
_QUOTED = r"[`\"]([^`\"\n]{4,200})[`\"]|\b(E[A-Z_]{4,})\b"
_ERROR = r"(?i:error|exception|fail|fatal|panic|denied|refused|not found|no such|cannot|can't|unable)|\bE[A-Z]{4,}\b"
_FAILURE = r"(?m)^\W{0,20}(?i:error|fatal|panic|fail|traceback)|\w(?:Error|Exception)\b|\bERR|\bE[A-Z]{5,}\b"
_FAILURE += r"|(?i:error[:\[ ]|\b[1-9]\d* failed|not found|no such file|denied|refused)"


class Moment:
    """`paths` are absolute, and `commands` are names such as "git commit". Two calls with one `key` are the same.

    `error` is None unless a command has failed. `line` is a hash of how a command was run, if it has done more than
    print its help. `recalled` has the ids of the facts that the agent has recalled, listed or saved.
    """

    def __init__(
        self,
        key: str,
        paths: list[str],
        commands: list[str],
        error: str | None = None,
        is_edit: bool = False,
        line: int = 0,
        recalled: tuple[str, ...] = (),
    ) -> None:
        self.key = key
        self.is_edit = is_edit
        self.line = line
        self.recalled = recalled
        self.has_failed = error is not None
        self.paths = list(dict.fromkeys(paths))[:_MOST_PATHS]
        self.commands = commands
        self.coming = likely_next(commands, is_edit and bool(paths))
        self.error = _ends(error or "")

    def paths_within(self, tops: list[str], moves: dict[str, str]) -> list[str]:
        """Return the project's files among the paths, from its top. One that has moved comes under its old path too."""
        found = []
        for path in self.paths:
            pairs = ((one, top) for one in (os.path.realpath(path), path) for top in tops)
            inner = next((one[len(top) + 1 :] for one, top in pairs if _is_below(one, top)), "").replace(os.sep, "/")
            if inner and not os.path.isdir(path):
                former = (old + inner[len(new) :] for old, new in moves.items() if _is_in(inner, new))
                found += [inner, *former]
        return found

    def is_quoted_in(self, text: str, when: str) -> bool:
        """Say whether the error has a phrase of a fact's `when` word for word, or else something that its text quotes.

        A single word must be a code, such as EACCES.
        """
        quoted = phrases(when) or [one for pair in re.findall(_QUOTED, text) for one in pair if one]
        said = " ".join(self.error.lower().split())
        telling = (phrase for phrase in quoted if " " in phrase or re.search(r".[A-Z_\d]|-.*-", phrase))
        return any(has_words(said, phrase.lower().strip("\"'`")) for phrase in telling)

    def error_lines(self) -> list[str]:
        """Return the lines that tell what went wrong, or else the last ones."""
        plain = re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", self.error)
        lines = list(dict.fromkeys(filter(None, (line.strip()[:_LINE_CHARACTERS] for line in plain.splitlines()))))
        telling = [line for line in lines if re.search(_ERROR, line)] if len(lines) > 2 * _MOST_LINES else lines
        return list(dict.fromkeys([*telling[:_MOST_LINES], *telling[-_MOST_LINES:]])) or lines[-_MOST_LINES:]


def looks_failed(output: str) -> bool:
    """Say whether a command's output tells of a failure, for when its exit status is not known."""
    return bool(re.search(_FAILURE, _ends(output)))


def _ends(text: str) -> str:
    return text if len(text) <= 2 * _READ_CHARACTERS else f"{text[:_READ_CHARACTERS]}\n{text[-_READ_CHARACTERS:]}"


def _is_in(path: str, place: str) -> bool:
    return bool(place) and f"{path}/".startswith(f"{place}/")


def _is_below(path: str, top: str) -> bool:
    return os.path.normcase(path).startswith(os.path.normcase(top + os.sep))

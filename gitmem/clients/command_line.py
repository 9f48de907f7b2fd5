"""Reading a shell command line: which commands it runs, and which files it opens."""

import os
import re
import shlex
from collections.abc import Iterable
from itertools import pairwise, takewhile

_READ_CHARACTERS = 10_000
_MOST_COMMANDS = 40
_SEPARATORS = "();|&\n"
_HERE_DOCUMENT = r"(?s)<<-?\s*(['\"]?)(\w+)\1([^\n]*)\n.*?(?:\n[ \t]*\2\b|\Z)"
# What runs the command that follows it.
_RUNNERS = set("sudo env time timeout nice nohup exec xargs npx bunx uvx then do if".split())
_RUNNING_PAIRS = {(program, "run") for program in ("uv", "poetry", "pipenv", "pdm", "hatch", "pipx", "conda")}
_RUNNING_PAIRS |= {(program, word) for program in ("pnpm", "npm", "yarn", "bundle") for word in ("exec", "dlx")}
_SHELLS = {"sh", "bash", "zsh", "pwsh", "powershell"}
_TAKING_A_VALUE = {"-C", "-c", "-f", "--filter", "-F", "--prefix", "--with", "--group", "--extra", "--project", "-w"}
_OPENING_FILES = set("cat head tail sed awk nl less more bat grep rg wc tee touch cp mv rm type get-content".split())
_SHOWING_FILES = ("git diff", "git show", "git blame")
_SAYING_NOTHING = set("cd ls echo printf pwd find which test true false sleep mkdir sort uniq cut tr export".split())


class CommandLine:
    """Holds the `names` of a line's commands, such as "git commit" or "pytest", and the `paths` that it opens."""

    def __init__(self, line: str) -> None:
        self.names: list[str] = []
        self.paths: list[str] = []
        self._folder = ""
        self._read(line)
        self.names = list(dict.fromkeys(self.names))

    def _read(self, line: str) -> None:
        outer = list[str]()  # the folder outside each open bracket
        for words in _simple_commands(line)[:_MOST_COMMANDS]:
            if words == ["("]:
                outer.append(self._folder)
            elif words == [")"]:
                self._folder = outer.pop() if outer else self._folder
            else:
                self._opens(after for word, after in pairwise(words) if word in (">", ">>", "<"))
                before_redirections = takewhile(lambda word: not word.startswith(("<", ">")), words)
                self._read_command(*_program(list(before_redirections)))

    def _read_command(self, program: str, arguments: list[str]) -> None:
        if program in _SHELLS and len(arguments) > 1 and arguments[0].lower().endswith(("c", "command")):
            self._read(arguments[1])
        elif program == "cd" and arguments:
            self._folder = os.path.join(self._folder, arguments[-1])
        elif program in _OPENING_FILES:
            self._opens(word for word in arguments if re.fullmatch(r"[^\s$^|-][^$^|]*[^/]", word))
        elif program == "make":
            targets = [word for word in arguments if not word.isdigit() and _subcommand([word])]
            self.names += [f"make {target.lower()}" for target in targets] or ["make"]
        elif program and program not in _SAYING_NOTHING:
            self.names.append(f"{program} {_subcommand(arguments)}".strip())
            if self.names[-1] in _SHOWING_FILES:
                self._opens(word.rpartition(":")[2] for word in arguments if re.search(r"\w\.[A-Za-z]\w*$", word))

    def _opens(self, files: Iterable[str]) -> None:
        self.paths += [os.path.join(self._folder, file) for file in files]


def _simple_commands(line: str) -> list[list[str]]:
    """Split a line into the words of each command. A bracket comes as a command of its own."""
    line = re.sub(_HERE_DOCUMENT, r"\3\n", line[:_READ_CHARACTERS]) if "<<" in line else line[:_READ_CHARACTERS]
    line = re.sub(r"(?m)^[ \t]*#.*", "", line.replace("\\\n", " "))
    lexer = shlex.shlex(line, posix=True, punctuation_chars=f"{_SEPARATORS}<>")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    lexer.escape = "" if os.name == "nt" else lexer.escape
    commands: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word.strip(_SEPARATORS):
                commands[-1].append(word)
            else:
                commands += [*([bracket] for bracket in word if bracket in "()"), []]
    except ValueError:  # a quote is left open, and what came before it still counts
        pass
    return list(filter(None, commands))


def _program(words: list[str]) -> tuple[str, list[str]]:
    """Return the program that does the work, without whatever only starts it, and its arguments."""
    while words := _without_options(words):
        program = re.sub(r"\.(?:exe|cmd|bat)$|(?<=^python)[\d.]+", "", re.split(r"[/\\]", words[0])[-1].lower())
        following = words[1] if len(words) > 1 else ""
        if program in _RUNNERS or "=" in words[0] or program[:1].isdigit():
            words = words[1:]
        elif (program, following) in _RUNNING_PAIRS or (program, following) == ("python", "-m"):
            words = words[2:]
        elif program in ("python", "node", *_SHELLS) and "." in following and following[0] != "-":
            words = words[1:]  # a script
        else:
            return program, words[1:]
    return "", []


def _subcommand(arguments: list[str]) -> str:
    first, *rest = _without_options(arguments) or [""]
    if first == "run" and (script := _subcommand(rest)):
        return script
    return first.lower() if re.fullmatch(r"[A-Za-z][\w:-]*", first) else ""


def _without_options(words: list[str]) -> list[str]:
    while words and words[0].startswith("-"):
        words = words[2 if words[0] in _TAKING_A_VALUE else 1 :]
    return words

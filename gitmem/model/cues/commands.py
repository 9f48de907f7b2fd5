"""Whether a fact names a command. A command's *name* is its program and any subcommand, such as "git commit"."""

import re

# These do too many things for their name alone to say which fact matters.
_WITH_SUBCOMMANDS = set(
    """
    git gh npm pnpm yarn bun deno node python pip uv poetry cargo go make just task rake bundle docker kubectl helm
    terraform dotnet mvn gradle gradlew composer mix swift brew apt aws gcloud az
    """.split()
)
_FAILING = r"\b(?:fail(?:s|ed|ing|ures?)?|errors?|crash(?:es)?)\b"
_FILLERS = set("a an the to before after when run running all your any changes code locally".split())
_CHECKS = "test jest spec lint check tsc mypy ruff clippy vet fmt format prettier pyright flake compile".split()
_LOOKING = (
    "git add",
    "git diff",
    "git log",
    "git blame",
    "git branch",
    "git grep",
    "git remote",
    "ps",
    "lsof",
    "whoami",
)
COMMIT = "git commit"
_FOLLOWED_BY = {"git add": COMMIT, "git status": COMMIT, "git diff": COMMIT, COMMIT: "git push"}


def likely_next(names: list[str], is_edit: bool) -> list[str]:
    """List the commands that are hard to take back, and that these, or an edit, lead up to.

    A hook is heard only after a call, so their facts must be given at the step before.
    """
    following = [*filter(None, map(_FOLLOWED_BY.get, names)), *[COMMIT] * is_edit]
    return [name for name in dict.fromkeys(following) if name not in names]


def purposes(name: str) -> set[str]:
    """Return words for what a command is for. `npm install` shares one with `pnpm install`, none with `npm test`."""
    program, _, subcommand = name.partition(" ")
    own = [] if subcommand and program in _WITH_SUBCOMMANDS else [program.rpartition("-")[2], _action(program)]
    return set(filter(None, [*own, _action(name)]))


def is_a_check(name: str) -> bool:
    """Say whether a command is there to find faults in the code."""
    return any(word in name for word in _CHECKS)


def only_looks(name: str) -> bool:
    return name in _LOOKING or name.endswith((" ps", " logs", " list", " ls", " status", " show", " info", " help"))


def phrases(when: str) -> list[str]:
    return list(filter(None, map(str.strip, re.split(r"[,;\n，、]", when))))


def key_words(name: str) -> list[str]:
    """Return words of which any fact that names this command has one."""
    program, _, subcommand = name.partition(" ")
    wanted = [subcommand] if subcommand and program in _WITH_SUBCOMMANDS else [program, subcommand]
    return [*(max(re.findall("[a-z0-9]+", word) or [""], key=len) for word in wanted if word), _action(name)]


def naming(name: str, text: str, when: str, has_files: bool, has_failed: bool) -> int:
    """Say how exactly a fact names a command, in its `when` or else its text: 2 in full, 1 in part, 0 not at all.

    A phrase such as "make test fails" waits for the failure.
    """
    program, _, subcommand = name.partition(" ")
    cues = [phrase for phrase in phrases(when.lower()) if has_failed or not re.search(_FAILING, phrase)]
    said = re.sub(r"\b(npm|pnpm|yarn|bun) run\b", r"\1", ", ".join(cues) if when else text.lower())
    if has_words(said, name) and (subcommand or program not in _WITH_SUBCOMMANDS):
        return 2
    if (
        has_words(said, subcommand)
        if ":" in subcommand
        else program not in _WITH_SUBCOMMANDS and has_words(said, program)
    ):
        return 1
    action = _action(name).removesuffix("e")
    for phrase in cues:
        first, *others = [word for word in phrase.split() if word not in _FILLERS] or [""]
        # "running the tests" names `pytest`, and "commit messages" names `git commit`.
        is_action = bool(action) and first.startswith(action) and len(others) <= (program == "git" and not has_files)
        if is_action or (first == program and not others):
            return 1
    return 0


def _action(name: str) -> str:
    return "test" if re.search("test$|jest|rspec", name) else name.partition(" ")[2]


def has_words(text: str, words: str) -> bool:
    return words in text and bool(re.search(rf"(?<![\w.-]){re.escape(words)}(?![:./-]?\w)", text))

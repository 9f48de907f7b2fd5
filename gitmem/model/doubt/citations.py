"""The code that a fact cites: how a text names files and identifiers, and how a commit records them."""

import hashlib
import json
import re
from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple

from gitmem.model.patterns import compiled
from gitmem.model.text import PURGED_MARK, is_unicode, to_json

MOST_FILES = 20  # for one fact
Use = Literal["defined", "mentioned"]

_MOST_IDENTIFIERS = 30
_MOST_USES = 2000  # of one identifier, in one file
_READ_CHARACTERS = 4000  # of a fact
_LINE = 200  # characters that are read on each side of an identifier
_PATH = r"`([^`\n]+)`|[^\s`\"'“”‘’<>|,;=，。、]+"
_IDENTIFIER = r"(?<![\w$-])[A-Za-z_$][A-Za-z0-9_$]*(?![A-Za-z0-9_$-])"
_SHAPED_LIKE_CODE = r"\w*(?:[A-Za-z0-9]_|_[A-Za-z])\w*|[a-z][a-z0-9]*[A-Z][a-z]\w*"
# What shows that a plain word is a name in the code.
_BEFORE_A_NAME = r"(?:`|\w\.|:|\b(?:function|method|class|type|constant|defines|exports|has|contains) )$"
_AFTER_A_NAME = r"[`(]|\.\w| (?:function|method|class)\b| \(?(?:is |lives )?(?:defined )?(?:in|of) `?[\w.-]+[./]\w"
_KEYWORDS = frozenset(
    "def class function function* fn fun func type struct interface enum trait const let var val module sub".split()
)
_MODIFIERS = frozenset(
    """
    async export default declare pub pub(crate) public private protected internal static abstract final sealed open
    override data suspend unsafe local typedef
    """.split()
)


class Citation(NamedTuple):
    """Says which files a fact spoke of when it was saved, and which of its identifiers each had."""

    fact: str  # `text_key` of its text
    repository: str  # its origin, without a login
    commit: str  # what was checked out, by which a clone with another origin is known
    files: dict[str, dict[str, Use]]

    def encode(self) -> str:
        return to_json(self._asdict())

    @staticmethod
    def decode(text: str) -> "Citation | None":
        """Read a trailer, which may come from anyone. Paths that could lead out of a repository are left out."""
        try:
            given = json.loads(text)
            fact, repository, commit = (str(given[key]) for key in ("fact", "repository", "commit"))
            files = {path: dict(uses.items()) for path, uses in given["files"].items() if is_plain_path(path)}
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return None
        if PURGED_MARK in text:  # by a release that took the trailer for plain text
            return None
        if not re.fullmatch("[0-9a-f]{12} (?:[0-9a-f]{40})?", f"{fact} {commit}") or len(files) > MOST_FILES:
            return None
        return Citation(fact, repository, commit, files)


def text_key(text: str) -> str:
    """Return a hash that finds a fact again after any rename."""
    from gitmem.model.markdown.links import blanked

    return hashlib.sha256(blanked(text).encode()).hexdigest()[:12]


def is_plain_path(path: str) -> bool:
    """Say whether this is a relative path with slashes that stays below where it starts, and out of .git."""
    if not (is_unicode(path) and path.isprintable()) or "\\" in path or ":" in path:
        return False
    return all(part.lower() not in ("", ".", "..", ".git") for part in path.split("/"))


def written_paths(text: str) -> Iterator[list[str]]:
    """Yield each word that may be a path, as the ways to read it without the punctuation around it."""
    for found in compiled(_PATH).finditer(text[:_READ_CHARACTERS]):
        quoted = found[1] or ""
        for word in dict.fromkeys([quoted or found[0], *quoted.split()]):
            if "://" not in word and compiled(r"\w[/\\]|\.\w|[A-Z][a-z]*file\b").search(word):
                path = compiled(r"(?<=\w\w)[:#]|]\(").split(word.replace("\\", "/"))[0]
                bare = path.rstrip(".:!?")
                yield list(dict.fromkeys([bare, bare.rstrip(")]*."), bare.lstrip("([*@").rstrip(")]*.")]))


def written_identifiers(text: str, paths: Collection[str]) -> dict[str, bool]:
    """List what may be identifiers, each with whether it can be nothing else. Any other must be defined to count."""
    text = text[:_READ_CHARACTERS].replace("\\", "/")
    for path in sorted(paths, key=len, reverse=True):
        text = text.replace(path, "-/0")  # which has no identifier in it, and still looks like a path
    found: dict[str, bool] = {}
    for word in compiled(_IDENTIFIER).finditer(text):
        name, before, after = word[0], text[max(word.start() - 12, 0) : word.start()], text[word.end() :][:_LINE]
        is_code = bool(compiled(_SHAPED_LIKE_CODE).fullmatch(name)) or after.startswith("()")
        is_name = not name.islower() or compiled(_BEFORE_A_NAME).search(before) or compiled(_AFTER_A_NAME).match(after)
        if len(name) > 1 and (is_code or is_name) and len(found) < _MOST_IDENTIFIERS and not before.endswith("/"):
            found[name] = is_code or found.get(name, False)
    return found


def use_of(name: str, source: str, is_lenient: bool = False) -> Use | None:
    """Say how a source file has an identifier. `is_lenient` takes anything that could be a definition for one."""
    found: Use | None = None
    end = 0
    for _ in range(_MOST_USES):
        if not name or (start := source.find(name, end)) < 0:
            return found
        end = start + len(name)
        before = source[max(start - _LINE, 0) : start].rpartition("\n")[2]
        after = source[end : end + _LINE].partition("\n")[0]
        if not (_is_word_character(before[-1:]) or _is_word_character(after[:1])):
            if _defines(before, after.strip(), is_lenient):
                return "defined"
            found = "mentioned"
    return "defined" if is_lenient else found


def _is_word_character(character: str) -> bool:
    return character.isalnum() or character == "_"


def _defines(before: str, after: str, is_lenient: bool) -> bool:
    """Say whether an identifier with this text on each side of it, in its line, is being defined."""
    leading = before.split()
    is_assigned = after[:1] in ("=", ":") and not after.startswith("==")
    if is_assigned and not before:
        return True
    is_member = not leading or leading[-1].rstrip(".").isidentifier()
    if is_lenient and is_member and (is_assigned or (after.startswith("(") and after.endswith(("{", "(")))):
        return True
    if leading[:1] == ["func"] and leading[-1].endswith(")"):  # a method in Go
        return True
    return bool(leading) and leading[-1] in _KEYWORDS and all(word in _KEYWORDS | _MODIFIERS for word in leading)

"""Matching a path against the paths, folders and globs of a fact's `files`.

As in .gitignore, a pattern covers all that is below what it matches, and one with no inner slash matches at any depth,
unless it starts with "./".
Case is ignored. Brackets also match themselves, since web frameworks have folders such as `[id]`.
"""

import re
from fnmatch import fnmatchcase

EXCEPT = "!"  # begins a pattern for files that the others are not to cover

_MOST_ALTERNATIVES = 50
_MOST_NAMED = 20
_READ_CHARACTERS = 4000
_WORD = r"(?<![\w.@*\[\]<>/:-])[\w.@*\[\]<>/-]{3,200}+(?![(\w])"
# A file with its extension, a dot-file, a folder with its slash, a path of three parts, or the likes of Makefile.
_PATH = r"(?:\w\w|[]*])\.[a-z][a-z0-9]{0,4}$|^\.\w[\w.-]+$|\w/$|\w/[^/]+/|^[A-Z][a-z]+file$"
_LONGEST = 1000  # characters of a pattern
_DEEPEST = 30  # parts of a path


def covers(pattern: str, path: str) -> bool:
    """Say whether a pattern covers a path, which starts at the project's top."""
    names = path.lower().split("/")[:_DEEPEST]
    return any(_matches(_parts(one), names) for one in alternatives(pattern))


def exactness(pattern: str, path: str) -> float:
    """Return the share of a path's parts that a pattern which covers it spells out, or 1 if it names that file."""
    parts = [part for part in _parts(pattern) if "*" not in part]
    return (
        1 if parts[-1:] == path.lower().split("/")[-1:] and pattern[:2] != "**" else len(parts) / (path.count("/") + 1)
    )


def alternatives(pattern: str) -> list[str]:
    """Spell out the braces, as in `*.{ts,tsx}`. What is too long to be a path gives none."""
    done, waiting = list[str](), [pattern] if len(pattern) <= _LONGEST else []
    while waiting and len(done) < _MOST_ALTERNATIVES:
        if found := re.search(r"\{([^{}]*,[^{}]*)\}", one := waiting.pop()):
            waiting += [one[: found.start()] + choice.strip() + one[found.end() :] for choice in found[1].split(",")]
        else:
            done.append(one)
    return done


def listed(text: str) -> list[str]:
    """Split a list of patterns at the commas that are not within braces."""
    return list(filter(None, map(str.strip, re.findall(r"(?:\{[^{}]*\}|[^,])+", text))))


def named_in(text: str) -> list[str]:
    """Return a pattern for each file, folder or kind of file that a text seems to name. Each may be a path's end."""
    if not re.search(r"/|\.[A-Za-z]|file\b", text):
        return []
    found = []
    likely = (part for part in text[:_READ_CHARACTERS].split() if "/" in part or "." in part[:-1] or "file" in part)
    for word in re.findall(_WORD, " ".join(likely)):
        path = re.sub(r"<\w+>", "*", word).removeprefix("./").lstrip("@").rstrip(".")
        if "//" in path or ".." in path or (path[:2] == "**" and path[2:3] != "/"):
            continue
        if re.fullmatch(r"\.\w{2,5}", path):
            found += [f"*{path}" if re.search(rf"{re.escape(path)}`? files\b", text) else path]
        elif re.search(_PATH, path) or (f"`{word}" in text and re.search(r"\w/\w", path)):
            found.append(f"**/{path.lstrip('/')}" if "/" in path.strip("/") else path.lstrip("/"))
    return list(dict.fromkeys(found))[:_MOST_NAMED]


def anchored(path: str) -> str:
    """Return the pattern for this path from the project's top, which covers no namesake further down."""
    return path if "/" in path.rstrip("/") else f"./{path}"


def fixed_start(pattern: str) -> str:
    """Return the file or folder that holds all that the pattern covers, or nothing."""
    return re.sub(r"(?:^|/)[^/]*[*?{].*", "", pattern.removeprefix("./")).strip("/")


def may_overlap(ours: list[str], theirs: list[str]) -> bool:
    """Say whether two facts' patterns are for the same files, or one's lie within the other's. None stands for all."""
    pairs = [(one, other) for one in ours for other in theirs]
    pairs += [(other, one) for one, other in pairs]
    return not pairs or any(one == other or covers(one, other.removeprefix("./").rstrip("/")) for one, other in pairs)


def key_of(pattern: str) -> str:
    """Return what to list a pattern with no braces under. `keys_for` gives it for each path that the pattern covers."""
    runs = re.split(r"[^/]*[*?\[][^/]*", pattern.lower().removeprefix(EXCEPT).removeprefix("./"))
    if longest := max((run.strip("/") for run in runs), key=len):
        return longest
    return ending[0] if (ending := re.search(r"\.\w+$", pattern.lower())) else ""


def keys_for(path: str) -> set[str]:
    names = path.lower().split("/")[:_DEEPEST]
    runs = {"/".join(names[start:end]) for end in range(len(names) + 1) for start in range(end + 1)}
    return runs | {name[name.rfind(".") :] for name in names if "." in name}


def _parts(pattern: str) -> list[str]:
    parts = list(filter(None, pattern.lower().removeprefix("./").split("/")))
    return parts if "/" in pattern.rstrip("/") else ["**", *parts]


def _matches(parts: list[str], names: list[str]) -> bool:
    reached = {0}  # how many of the names the parts so far can stand for
    for part in parts:
        if part == "**":
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {n + 1 for n in reached if n < len(names) and (names[n] == part or fnmatchcase(names[n], part))}
        if not reached:
            return False
    return True

"""Where code that a fact cited has gone. One pass over the checkout's files serves any number of facts."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from gitmem.git.checkouts.checkout import committed_files, tracked_paths
from gitmem.memory.doubt.code import SMALL_BYTES, Code, Missing
from gitmem.model.doubt.citations import is_plain_path, use_of
from gitmem.model.text import encoding_of

_SAME_FILE = 0.5  # the share of their lines that a file and its successor have in common, as for `git log --follow`
_TELLING = 10  # characters; a shorter line may be in any file
_MOST_HOLDERS = 20  # of a line, among the files that are gone


def whereabouts(code: Code, missing: Collection[Missing]) -> dict[Missing, str]:
    """Map what is missing to the one file that now defines its identifier, or else that has most of its lines.

    That file must define all that the fact cited of the old one, or the fact would not be true of it.
    """
    if not missing or not code.checkout:
        return {}
    gone_files = {(one.commit, one.path) for one in missing if one.commit and not one.identifier}
    old = committed_files(code.checkout.top, gone_files, SMALL_BYTES)
    lines = {key: _lines(data.decode(encoding_of(data), "replace")) for key, data in old.items()}
    holders = defaultdict(list)
    for key, some in lines.items():
        for line in some:
            holders[line].append(key)
    wanted = {name for one in missing for name in _identifiers(one)}
    definers, alike, named = defaultdict(list), defaultdict(list), defaultdict(list)
    for path, source in _sources(code, code.checkout.top, {posixpath.splitext(one.path)[1] for one in missing}):
        named[posixpath.basename(path)].append(path)
        if wanted:
            for name in wanted.intersection(re.findall(r"[\w$]+", source)):
                if use_of(name, source) == "defined":
                    definers[name].append(path)
        own = _lines(source) if lines else set()
        for key, shared in Counter(key for line in own for key in holders.get(line, [])[:_MOST_HOLDERS]).items():
            if shared >= _SAME_FILE * max(len(own), len(lines[key])):
                alike[key].append(path)
    found = {}
    for one in missing:
        signs = [definers[name] for name in _identifiers(one)]
        if not one.identifier:
            is_known = bool(lines.get((one.commit, one.path)))
            signs.append(alike[one.commit, one.path] if is_known else named[posixpath.basename(one.path)])
        only_ones = (paths[0] for paths in signs if len(paths) == 1)
        if certain := [path for path in only_ones if all(path in definers[name] for name in one.defined)]:
            found[one] = certain[0]
    return found


def _identifiers(missing: Missing) -> tuple[str, ...]:
    return (missing.identifier, *missing.defined) if missing.identifier else missing.defined


def _sources(code: Code, top: Path, suffixes: Collection[str]) -> Iterator[tuple[str, str]]:
    for path in tracked_paths(top):
        if posixpath.splitext(path)[1] in suffixes and is_plain_path(path) and (source := code.source(path)):
            yield path, source


def _lines(source: str) -> set[str]:
    return {line for line in map(str.strip, source.splitlines()) if len(line) >= _TELLING}

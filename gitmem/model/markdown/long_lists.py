"""Reading a body with many facts at a cost that follows what has changed since its file was last read.

History is read one version after another. Without this, an entity that gains a fact in each commit would have all its
facts parsed again for each.
"""

import re
from typing import NamedTuple

from gitmem.model.diff import common_ends
from gitmem.model.entity import Fact
from gitmem.model.markdown import body

_LONG = 4000  # characters
_MOST_KEPT = 64  # files
_HEADING, _BULLET = "## Observations", "\n- "
_OTHER_LINE = re.compile(r"\n(?!- |  |\n|\Z)")  # neither a bullet nor part of one
_STAND_IN = Fact("\ud800")  # which no file can hold


class _List(NamedTuple):
    bullets: str  # each starts with `_BULLET`, and is one fact
    facts: tuple[Fact, ...]
    texts: set[str]


_latest: dict[str, _List] = {}  # by path; a thread takes a list out while it works on it


def parse(text: str, path: str) -> body.Body:
    """Return the same as `body.parse`."""
    if len(text) > _LONG and (heading := text.find(_HEADING + _BULLET)) >= 0:
        start = heading + len(_HEADING)
        has_more = text.find("#", start) >= 0  # which is far quicker to find than the heading itself
        end = following if has_more and (following := text.find("\n\n#", start)) >= 0 else len(text)
        # If one fact in the list's place is the body's only one, so are any others there.
        rest = body.parse(text[:start] + _BULLET + _STAND_IN.text + text[end:])
        if rest.facts == (_STAND_IN,) and (found := _read(text[start:end], _latest.pop(path, _List("", (), set())))):
            if len(_latest) >= _MOST_KEPT:
                _latest.clear()
            _latest[path] = found
            return rest._replace(facts=found.facts)
    return body.parse(text)


def _read(bullets: str, known: _List) -> _List | None:
    """Parse the bullets that differ from the known ones. Return None unless each is one fact, and none is repeated."""
    old = known.bullets
    head, tail = common_ends(old, bullets)
    start = max(old.rfind(_BULLET, 0, head), 0)
    end = following if (following := old.find(_BULLET, len(old) - tail)) >= 0 else len(old)
    changed = bullets[start : len(bullets) - (len(old) - end)]
    added = body.parse(f"{_HEADING}{changed}\n").facts
    if _OTHER_LINE.search(changed) or len(added) != changed.count(_BULLET):
        return None
    last = len(known.facts) - old.count(_BULLET, end)
    first = last - old.count(_BULLET, start, end)
    known.texts.difference_update(fact.text for fact in known.facts[first:last])
    known.texts.update(fact.text for fact in added)
    facts = known.facts[:first] + added + known.facts[last:]
    return _List(bullets, facts, known.texts) if len(facts) == len(known.texts) else None

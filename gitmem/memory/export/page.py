"""A scope's trusted memory as one Markdown page, for a person or for an agent that has no MCP."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gitmem.cache.view import View
from gitmem.memory.doubt.reasons import Doubt, Doubts
from gitmem.model import notes
from gitmem.model.entity import DEFAULT_TYPE, UNKNOWN_TYPE, Entity, Fact
from gitmem.model.escapes import escaped
from gitmem.model.facts import FACT_TYPE, TRUSTED, fact_id, is_hidden
from gitmem.model.markdown import fences, frontmatter
from gitmem.model.search.entries import reach_of
from gitmem.model.text import CORE_MARK, count, one_line
from gitmem.store.scope import reads

_OPENING = "These are records from gitmem, and may be out of date. Change them there, and export this page again."
# A formatter may have wrapped it, and a person may have changed its title.
_PAGE_START = r"(?m)(?:^#.*\n\s*)?^" + r"\s+".join(map(re.escape, _OPENING.split()))
PAGE_END = "<!-- end of gitmem export -->"


class Page(NamedTuple):
    text: str
    left_out: list[str]


@reads
def markdown_page(view: View, places: Sequence[str] = ()) -> Page:
    """Write the core notes, the facts that stand alone, and then the entities by name, less what no longer holds."""
    trusted = view.search.facts(TRUSTED)
    doubts = Doubts(view, places).among(trusted, trusted)
    doubted = {key for key, doubt in doubts.items() if doubt.is_certain}
    entities = [
        one for _, one in sorted(view.changes(None, view.tip)[1].items()) if not (one.placeholder or is_hidden(one))
    ]

    def bullets(entity: Entity) -> list[str]:
        facts = (fact for fact in entity.facts if fact.trusted and fact_id(entity.name, fact.text) not in doubted)
        facts = (fact for fact in sorted(facts, key=lambda fact: fact.tier != "working") if fact.text.strip())
        return [_bullet(fact, doubts.get(fact_id(entity.name, fact.text))) for fact in facts]

    def section(entity: Entity) -> list[str]:
        kind = "" if entity.type in (DEFAULT_TYPE, UNKNOWN_TYPE, "") else f" ({entity.type})"
        related = [
            f"- {one_line(f'{kind} {to}'.strip())}" for kind, to in entity.relations if not view.graph.is_hidden(to)
        ]
        parts = [*_about(entity), _below_its_heading(entity.note), "\n".join([*bullets(entity), *related])]
        return [f"## {one_line(entity.name + kind)}", *filter(None, parts)] if kind or any(parts) else []

    alone = [one for one in entities if one.type == FACT_TYPE and not (one.note or one.relations)]
    named = [one for one in entities if one.type != FACT_TYPE or one.note or one.relations]
    loose = "\n".join(line for one in alone for line in bullets(one))
    blocks = [f"# Memory: {view.scope}", _OPENING]
    blocks += [block for one in named if notes.is_core(one) for block in section(one)]
    blocks += ["## Facts", loose] if loose else []
    blocks += [block for one in named if not notes.is_core(one) for block in section(one)]
    census = view.search.census()
    numbers = {
        "tentative fact": census.get("tentative"),
        "retracted fact": census.get("retracted"),
        "stale fact": len(doubted),
    }
    return Page(
        escaped("\n\n".join([*blocks, PAGE_END])) + "\n",
        [count(number, noun) for noun, number in numbers.items() if number],
    )


def without_pages(text: str) -> str | None:
    """Take out each page that gitmem wrote, wherever it was pasted. Return None if one has no end mark.

    Nothing else tells a page from the user's own text after it.
    """
    kept, *pages = re.split(_PAGE_START, text)
    if not all(PAGE_END in page for page in pages):
        return None
    return kept + "".join(page.partition(PAGE_END)[2].lstrip("\r\n") for page in pages)


def _bullet(fact: Fact, doubt: Doubt | None) -> str:
    files = ", ".join(f"`{path}`" for path in fact.files)
    marks = [files and f"for {files}", fact.when and f"when: {fact.when}", fact.until and f"until {fact.until}"]
    marks.append(f"may be out of date: {doubt.reason}" if doubt and doubt.is_stale else "")
    return "- " + fact.text.strip().replace("\n", "\n  ") + "".join(f" ({one_line(mark)})" for mark in marks if mark)


def _about(entity: Entity) -> Iterator[str]:
    for key, lines in entity.properties:
        if key == "description" and (value := frontmatter.value_of(lines)):
            yield one_line(value if isinstance(value, str) else ", ".join(value))
    if reach := reach_of(entity):
        yield f"Applies to `{one_line(', '.join(reach))}`."


def _below_its_heading(note: str) -> str:
    """Lower a note's headings by two levels and close its last code block, so that it cannot upset the page."""
    lines, fence = [], ""
    for line in note.lstrip("\n").removeprefix(CORE_MARK).strip("\n").split("\n"):
        lines.append(line if fence else re.sub(r"^#{1,6}(?=\s)", lambda found: f"##{found[0]}"[:6], line))
        fence = fences.open_after(line, fence)
    return "\n".join([*lines, fence]).rstrip()

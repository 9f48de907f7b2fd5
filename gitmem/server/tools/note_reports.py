"""A survey of the notes, in words for an agent: hints, suggestions and the two prompts."""

from itertools import islice

from gitmem.memory.notes.weights import Survey, Weighed
from gitmem.model.text import count, one_line, to_json

THRESHOLD = 0.1
_TOPICS = (("Core topics", 3), ("Deep topics", 5), ("Light topics", 7))
_NO_NOTES = "There are no notes yet. setMemory creates one."


def section(heading: str, lines: list[str], most: int) -> str:
    more = [f"and {len(lines) - most:,} more"] if len(lines) > most else []
    return "\n".join([f"{heading}:", *(f"- {line}" for line in lines[:most] + more)]) if lines else ""


def hints(survey: Survey, most: int) -> str:
    return section("Notes by weight", list(map(_weighed, survey.hints(most))), most) or _NO_NOTES


def suggestions(survey: Survey, threshold: float, most: int) -> str:
    def call(tool: str, **arguments: object) -> str:
        return f"{tool}({to_json(arguments)})"

    def split(one: Weighed) -> str:
        name = one.note.name
        mend = call("extractMemory", sourceFragmentName=name, newFragmentName="…", startLine="…", endLine="…")
        return f"{_link(name)} has {one.note.length:,} characters, divergence {one.divergence:.3f}: {mend}"

    def adopt(one: Weighed) -> str:
        hub = next((other.note.name for other in survey.by_weight if other != one and not other.note.core), "…")
        mend = call("insertLinkAt", sourceFragmentName=hub if survey.links else "…", targetFragmentName=one.note.name)
        return f"{_link(one.note.name)}: {mend}"

    broken = [
        f"{_link(source)} links to {_link(target)}: {call('setMemory', fragmentName=target, content='…')}"
        for source, target in survey.broken
    ]
    sections = [
        section("Long for their weight; split each by idea", list(map(split, survey.thin(threshold))), most),
        section("No backlinks; link each from a related note", list(map(adopt, survey.orphans())), most),
        section("Broken links; write the note, or correct the link", broken, most),
    ]
    return "\n\n".join(filter(None, sections)) or "Nothing to suggest."


def topic_inspiration(survey: Survey) -> str:
    if not survey.by_weight:
        return f"{_NO_NOTES} Ask me what is on my mind, and keep what is worth keeping."
    lines = map(_weighed, survey.by_weight)
    sections = [section(heading, list(islice(lines, size)), size) for heading, size in _TOPICS]
    ask = "Suggest something to talk about from my most cited notes. Read one with getMemory before you bring it up."
    return "\n\n".join(filter(None, [ask, *sections]))


def chat_optimization(survey: Survey) -> str:
    health = (
        f"My memory has {count(len(survey.by_weight), 'note')} and {count(survey.links, 'link')}: "
        f"{len(survey.thin(THRESHOLD))} long for their weight, {len(survey.orphans())} with no backlinks, and "
        f"{count(len(survey.broken), 'broken link')}."
    )
    plan = (
        "Plan: first save what this conversation taught you. Then work through the list below, reading each note "
        "before you change it, and skip what would not help."
    )
    return "\n\n".join([health, plan, suggestions(survey, THRESHOLD, 5)])


def _link(name: str) -> str:
    return f"[[{one_line(name)}]]"


def _weighed(one: Weighed) -> str:
    return f"{_link(one.note.name)} (weight {one.weight:.2f})"

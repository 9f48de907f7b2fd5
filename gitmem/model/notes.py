"""Notes as an agent is shown them, and how that text turns back into a note."""

import hashlib
import re
from collections.abc import Mapping

from gitmem.model.entity import Entity
from gitmem.model.markdown import body, links
from gitmem.model.text import CORE_MARK

DAMPING = 0.85

_DETAILS_START = "<!-- observations and relations: not part of the note -->"
_DETAILS_END = "<!-- end of observations and relations -->"
_REMARK = re.compile(r"\n?<!-- gitmem: version [0-9a-f]{8}\b[^\n]{0,500}? -->")
_UP_TO = f"(?s:(?!{_DETAILS_START}).)*?"
# The block runs to its end, or to where its page was cut, or else as far as its lists go.
_DETAILS = re.compile(
    rf"\n?{_DETAILS_START}(?:{_UP_TO}\n{_DETAILS_END}|{_UP_TO}(?=\n<!-- gitmem: version )"
    r"|(?:\n*(?<=\n)(?:## (?:Observations|Relations)|- .*|  .*))*)"
)
_NUMBER = re.compile(r"^[0-9]+\|(?: |$)")
_EXPANSION = re.compile(r"!\[\[(.+)\]\](start|end)")


def is_core(entity: Entity | None) -> bool:
    return entity is not None and entity.note.lstrip()[: len(CORE_MARK)].lower() == CORE_MARK


def version(entity: Entity) -> str:
    """Return a hash of the note alone, so that a new fact does not void a read."""
    return hashlib.sha256(entity.note.encode()).hexdigest()[:8]


def lines(note: str) -> list[str]:
    return note.removesuffix("\n").split("\n") if note else []


def with_lines(note: str, new: list[str]) -> str:
    """Join new lines into a note that ends in a line break only if the old note did."""
    return "\n".join(new) + ("\n" if note.endswith("\n") else "")


def expansion(name: str, text: str) -> str:
    """Return a linked note's text between the markers that show where it starts and ends."""
    return "\n".join(filter(None, [f"![[{name}]]start", text, f"![[{name}]]end"]))


def details(entity: Entity) -> str:
    """Return the lists of observations and relations that follow the note in a reply."""
    facts = tuple(fact._replace(source="", time="") for fact in entity.facts if fact.trusted)
    lists = body.render(body.Body("", facts, entity.relations))
    return f"\n{_DETAILS_START}\n{lists}{_DETAILS_END}" if lists else ""


def remark(note_version: str, more: str = "") -> str:
    return f"\n<!-- gitmem: version {note_version}{more} -->"


def without_echo(text: str) -> str:
    """Take out all that a reply added to the note. Any other text is kept exactly."""
    kept: list[str] = []
    opened: dict[str, int] = {}
    for line in _REMARK.sub("", _DETAILS.sub("", text)).split("\n"):
        marker = _EXPANSION.fullmatch(line)
        if marker and marker[2] == "end" and marker[1] in opened:
            del kept[opened[marker[1]] :]
            while opened and next(reversed(opened.values())) >= len(kept):
                opened.popitem()
            continue
        if marker and marker[2] == "start" and kept and links.may_be_in(kept[-1]):  # ours always follow a link
            opened.pop(marker[1], None)
            opened[marker[1]] = len(kept)
        kept.append(line)
    if kept and kept[0].startswith("1| ") and 2 * sum(bool(_NUMBER.match(line)) for line in kept) > len(kept):
        kept = [_NUMBER.sub("", line) for line in kept]
    return "\n".join(kept)


def weights(cites: Mapping[str, set[str]]) -> dict[str, float]:
    """Weigh each note: 1, plus DAMPING times an equal share of the weight of each note that cites it."""
    weight = dict.fromkeys(cites, 1.0)
    # Each round passes on only what arrived in the last one, so most notes soon drop out.
    arrived = dict(weight)
    while arrived:
        passed: dict[str, float] = {}
        for source, amount in arrived.items():
            for target in cites[source]:
                passed[target] = passed.get(target, 0) + DAMPING * amount / len(cites[source])
        for target, amount in passed.items():
            weight[target] += amount
        arrived = {name: amount for name, amount in passed.items() if amount > 1e-5}
    return weight

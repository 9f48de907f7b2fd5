"""What a briefing shows of one scope: all of it if that fits, else what matters most."""

from collections.abc import Iterator, Sequence
from itertools import islice

from gitmem.cache.tables.notes import Note
from gitmem.cache.view import View
from gitmem.memory.delivery.choosing import Chooser
from gitmem.memory.delivery.hand_edits import HandEdits
from gitmem.memory.delivery.lines import Line, fact_line, size
from gitmem.memory.delivery.loaded import Loaded
from gitmem.memory.doubt.reasons import Doubts
from gitmem.memory.team.trust import Trust
from gitmem.model.cues.priority import Priority, firmness, priority_of
from gitmem.model.cutting.blocks import blocks
from gitmem.model.entity import UNKNOWN_TYPE, Fact
from gitmem.model.facts import TRUSTED, SearchEntry
from gitmem.model.search.entries import condition_of, reach_of
from gitmem.model.search.ranking import recency
from gitmem.model.text import count, one_line, quote

_CORE = "Core notes, which only the user can change:"
_PINNED = "Pinned facts:"
_MORE = "(More is recorded than fits here.)"
_LATER = "More is recorded than fits here. It is given when a prompt, a file, a command or an error calls for it."
_MOST_CORE = 50
_MOST_ENTRIES = 400  # more than that cannot fit
_MOST_BLOCKS = 1200  # of notes: likewise
_MOST_LINES = 150
_MOST_PINS = 5000
_RULES = "Rules and preferences:"
_TITLES = {Priority.PINNED: _PINNED, Priority.UNCUED: "Other facts:", Priority.DESCRIPTION: "Other facts:"}
# A rule with cues comes up by itself, so it is here only to be safe, and only while the briefing is short.
_CUED = (Priority.CUED_FIRM_RULE, Priority.CUED_RULE)
_SHORT = 0.5  # of the room


class Briefing:
    """Shows a scope without what no longer holds, or is `loaded` already. `places` are where its code may be."""

    def __init__(self, view: View, places: Sequence[str], loaded: Loaded, trust: Trust, edits: HandEdits) -> None:
        self._edits = edits
        self._trust = trust
        self._loaded = loaded
        self._view = view
        self._places = places

    def whole(self, room: int) -> list[Line] | None:
        """Show every note, relation and trusted fact, or return None if they do not fit."""
        view = self._view
        if view.search.total() > _MOST_ENTRIES:
            return None
        notes = view.notes.listed()
        facts = [fact for fact in view.search.facts(TRUSTED) if not self._loaded.has(fact)]
        if sum(len(fact.text) for fact in facts) > room or sum(note.length for note in notes) > _MOST_BLOCKS * 100:
            return None
        facts = [fact for fact in facts if not self._edits.hides(view, fact)]
        lines = self._lines_of(facts)
        shown = [*self._sections(lines, notes), *_about_untrue(len(facts) - len(lines))]
        if size(shown) > room:
            return None
        return [*shown, *self._passages_of([note.name for note in notes if note.length])]

    def _lines_of(self, facts: list[SearchEntry]) -> dict[SearchEntry, Line]:
        """Write a line for each of these facts, which are given newest first, unless it is certainly stale.

        An entity's facts read best in the order of their saving, but those with a newer rival come after all others.
        """
        doubts = Doubts(self._view, self._places, is_hurried=True).among(facts, facts)
        labels = {doubt.rival.id: "newer" for doubt in doubts.values() if doubt.rival}
        labels |= {key: doubt.label for key, doubt in doubts.items()}
        unrivalled, rivalled = [], []
        for fact in facts:
            doubt = doubts.get(fact.id)
            if doubt and doubt.is_certain:
                continue
            if doubt and doubt.rival:
                rivalled.append(fact)
            else:
                unrivalled.append(fact)
        return {
            fact: fact_line(fact, label=labels.get(fact.id, ""), is_whole=True, author=self._trust.author_of(fact))
            for fact in sorted([*reversed(unrivalled), *rivalled], key=lambda one: one.about)
        }

    def _sections(self, facts: dict[SearchEntry, Line], notes: list[Note]) -> list[Line]:
        graph, pins = self._view.graph, self._trust.pins
        pinned = set(filter(pins.holds, facts))
        core = [note.name for note in notes if note.core and pins.holds_core(note.name)]
        others = [note.name for note in notes if note.name not in core]
        bare = [note for note in notes if not (note.facts or note.length) and note.type != UNKNOWN_TYPE]
        edges = graph.shown(graph.edges_in_range("", None))
        relations = [self._relation(*edge) for edge in edges if not self._edits.hides_relation(self._view, *edge)]
        return [
            *_titled(_CORE, [line for name in core for line in self._note(name)]),
            *_titled(_PINNED, [line for fact, line in facts.items() if fact in pinned]),
            *_titled("Confirmed facts:", [line for fact, line in facts.items() if fact not in pinned]),
            *_titled("Notes:", [line for name in others for line in self._note(name)]),
            *_titled("Other entities:", [Line(one_line(f"- {note.name} ({note.type})")) for note in bare]),
            *_titled("Relations:", relations),
        ]

    def digest(self, room: int) -> list[Line]:
        """Show the core notes, and then the facts and passages in order of their priority."""
        view, trust = self._view, self._trust
        chooser = Chooser(self._places, self._loaded.has, lambda _: trust, self._edits, names_scopes=False)
        room -= size([Line(_LATER), *_about_untrue(_MOST_ENTRIES)])
        names = list(filter(trust.pins.holds_core, view.notes.core(_MOST_CORE)))
        core = _titled(_CORE, list(islice((line for name in names for line in self._note(name)), _MOST_BLOCKS)))
        ranked = self._by_priority()
        pinned = [fact_line(entry) for entry in ranked[Priority.PINNED][:_MOST_LINES]]
        lines = _cut(core, room - min(size(_titled(_PINNED, pinned)), room // 2))
        if size(core) == size(lines):
            lines += self._passages_of(names)
        titles = set[str]()
        for priority in Priority:
            title = Line(_TITLES.get(priority, _RULES))
            entries = [entry for entry in ranked[priority] if entry.kind == "fact" or entry.entity not in names]
            entries.sort(key=lambda entry: (firmness(entry.text), recency(entry)), reverse=True)
            left = int(room * _SHORT if priority in _CUED else room) - size([*lines, title])
            given = {line.id for line in lines}
            if new := chooser.to_give(((view, entry) for entry in entries), given, _MOST_LINES, left):
                lines += new if title.text in titles else [title, *new]
                titles.add(title.text)
        return [*lines, Line(_LATER), *_about_untrue(len(chooser.untrue))]

    def _by_priority(self) -> dict[Priority, list[SearchEntry]]:
        """List the candidates of each priority. Someone else's pin, until it is accepted, is an ordinary fact."""
        ranked = {priority: self._view.search.with_priority(priority, _MOST_ENTRIES) for priority in Priority}
        if not self._trust.pins.all_hold:  # others' pins must not crowd out the user's
            pins, ranked[Priority.PINNED] = self._view.search.with_priority(Priority.PINNED, _MOST_PINS), []
            for entry in pins:
                unpinned = Fact(entry.text, source=entry.source, when=entry.when, files=tuple(entry.patterns))
                priority = Priority.PINNED if self._trust.pins.holds(entry) else priority_of(unpinned, False, False)
                if priority != Priority.CUED:
                    ranked[priority].append(entry)
        return ranked

    def _relation(self, source: str, kind: str, target: str) -> Line:
        author = self._trust.author_of_relation(source, target)
        return Line(one_line(f"- {source} {kind} {target}") + _marked_by(author))

    def _passages_of(self, names: list[str]) -> list[Line]:
        """Return a line with no text for each passage of these notes, which are given as they stand."""
        given = (name for name in names if not self._edits.hides_note(self._view, name))
        return [Line("", entry.id) for name in given for entry in self._view.search.passages(name)]

    def _note(self, name: str) -> Iterator[Line]:
        """Quote a note, a block at a time. What is loaded already is left out, unless the rest depends on it."""
        entity = self._view.present.get(name)
        if entity and entity.note and self._edits.hides_note(self._view, name):
            return
        reach = " ".join(reach_of(entity)) if entity else ""
        title, left_out = [Line(one_line(f"- {quote(name)}{reach and f', for {reach}'}:"))], set[str]()
        if condition := entity and condition_of(entity):
            title.append(Line(f"  > {condition}"))
        for block in blocks(entity.note if entity else ""):
            if self._loaded.has_block(block.text):
                left_out.add(block.text)
                continue
            above = [lead for lead in block.above if any(text in lead for text in left_out)]
            lines = "\n".join([*above, block.text]).splitlines()
            author = self._trust.author_of_text(name, block.text)
            yield from title
            yield Line("\n".join(f"  > {one_line(line)}" for line in lines if line.strip()) + _marked_by(author))
            title, left_out = [], set()


def _titled(title: str, lines: list[Line]) -> list[Line]:
    return [Line(title), *lines] if lines else []


def _cut(section: list[Line], room: int) -> list[Line]:
    """Keep the title and the lines that fit, up to the first that does not, as the rest of a note depends on it."""
    if size(section) <= room:
        return section
    room -= size([Line(_MORE)])
    shown = []
    for line in section:
        room -= size([line])
        if room < 0:
            break
        shown.append(line)
    return [*shown, Line(_MORE)] if len(shown) > 1 else []


def _marked_by(author: str) -> str:
    return author and f" [by {author}]"


def _about_untrue(number: int) -> list[Line]:
    said = f"Left out as stale: {count(number, 'fact')} whose date has passed or whose code is gone."
    return [Line(f"{said} list_memories gives them with stale set to true.")] if number else []

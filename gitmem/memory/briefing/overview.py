"""What a briefing shows of one scope: all of it if that fits, else what matters most."""

from collections.abc import Iterator, Sequence
from itertools import islice

from gitmem.cache.tables.notes import Note
from gitmem.cache.view import View
from gitmem.memory.briefing.loaded import Loaded
from gitmem.memory.briefing.sections import Line, Section, fact_line, lay_out, size
from gitmem.memory.doubt.reasons import Doubts
from gitmem.model.blocks import blocks
from gitmem.model.entity import UNKNOWN_TYPE
from gitmem.model.facts import FACT_TYPE, TRUSTED, SearchEntry
from gitmem.model.search import words
from gitmem.model.text import count, one_line, quote

_CORE = "Core notes, which only the user can change:"
_WORKING = "Facts in active use:"
_MOST_LISTED = 50
_MOST_IN_WHOLE = 400  # search entries: more than that cannot fit
_MOST_COUNTED = 500  # facts, of which those in doubt are counted; `gitmem tidy` looks at all
_MOST_BLOCKS = 1200  # of notes: more than that cannot fit
_ENTITIES = 25
_LATEST = 12
# The names and types that agents give the entity for the user, and the words that mark a preference elsewhere.
_USER = ("user", "the user", "default_user", "me", "preference", "preferences", "user preferences")
_PREFERRING = "prefers dislikes favourite favorite"
_RULING = "always never likes wants"  # these say too little of a fact that is about something else


class Overview:
    """Shows a scope without its facts in doubt, or what is `loaded` already. `places` are where its code may be."""

    def __init__(self, view: View, places: Sequence[str] = (), loaded: Loaded | None = None) -> None:
        self._loaded = loaded or Loaded()
        self._view = view
        self._doubts = Doubts(view, places)
        self._in_doubt: set[str] = set()

    def whole(self, room: int) -> list[Line] | None:
        """Show every note, relation and trusted fact, or return None if they do not fit."""
        view = self._view
        if view.search.total() > _MOST_IN_WHOLE:
            return None
        notes, facts = view.notes.listed(), view.search.facts(["confirmed", "working"])[::-1]
        if sum(note.length for note in notes) + sum(len(fact.text) for fact in facts) > room:
            return None
        facts = self._holding(facts)
        closing = self._about_doubts()
        room -= size(closing)
        facts.sort(key=lambda fact: fact.entity if fact.name_terms else "")
        edges = view.graph.shown(view.graph.edges_in_range("", None))
        bare = [note for note in notes if not (note.facts or note.length) and note.type != UNKNOWN_TYPE]
        sections = [
            Section(_CORE, [line for note in notes if note.core for line in self._note(note.name)]),
            Section(_WORKING, [fact_line(fact, "", room) for fact in facts if fact.tier == "working"]),
            Section("Confirmed facts:", [fact_line(fact, "", room) for fact in facts if fact.tier != "working"]),
            Section("Notes:", [line for note in notes if not note.core for line in self._note(note.name)]),
            Section("Other entities:", [Line(one_line(f"- {note.name} ({note.type})")) for note in bare]),
            Section("Relations:", [Line(one_line(f"- {source} {kind} {target}")) for source, kind, target in edges]),
        ]
        return [*lay_out(sections, room), *closing] if sum(section.size for section in sections) <= room else None

    def digest(self, room: int, is_personal: bool, is_own: bool) -> list[Line]:
        """Show the core notes, the working facts and the main entities.

        The user's scope adds their preferences, and the session's own scope its latest facts.
        """
        view = self._view
        core = list(islice((line for name in view.notes.core(_MOST_LISTED) for line in self._note(name)), _MOST_BLOCKS))
        # The name of a fact's own entity is that fact, cut short.
        main = [note for note in view.notes.largest(_ENTITIES) if note.type != FACT_TYPE or note.length]
        working = self._holding(view.search.facts(["working"], limit=_MOST_LISTED))
        preferences = self._holding(_preferences(view)) if is_personal else []
        latest = self._holding(view.search.facts(["confirmed"], limit=_LATEST)) if is_own else []
        sections = [
            Section(_CORE, core, 3),
            Section(_WORKING, list(map(fact_line, working)), 3),
            Section("The user's preferences:", list(map(fact_line, preferences)), 2),
            Section("The main entities, which recall can tell about:", list(map(_sized, main))),
            Section("The latest confirmed facts:", [fact_line(fact) for fact in latest if fact not in preferences], 2),
        ]
        closing = self._about_doubts()
        return [*lay_out(sections, room - size(closing)), *closing]

    def _holding(self, facts: list[SearchEntry]) -> list[SearchEntry]:
        self._in_doubt.update(self._doubts.of_many(facts))
        return [fact for fact in facts if fact.id not in self._in_doubt and not self._loaded.has(fact)]

    def _about_doubts(self) -> list[Line]:
        """Count the facts in doubt: those that were left out, the expired, and the latest that have a rival."""
        search = self._view.search
        latest = search.facts(TRUSTED, limit=_MOST_COUNTED)
        ending = [fact for fact in search.with_end(_MOST_COUNTED) if fact.standing in TRUSTED]
        if not (number := len(self._in_doubt.union(Doubts(self._view).among([*latest, *ending], latest)))):
            return []
        facts = f"{'at least ' if len(latest) == _MOST_COUNTED else ''}{count(number, 'fact')}"
        return [Line(f"Left out as stale: {facts} in doubt, which list_memories gives with stale set to true.")]

    def _note(self, name: str) -> Iterator[Line]:
        """Quote a note, a block at a time. What is loaded already is left out, unless the rest depends on it."""
        entity = self._view.present.get(name)
        title, left_out = [Line(f"- {quote(name)}:")], set[str]()
        for block in blocks(entity.note if entity else ""):
            if self._loaded.has_block(block.text):
                left_out.add(block.text)
                continue
            above = [lead for lead in block.above if any(text in lead for text in left_out)]
            lines = "\n".join([*above, block.text]).splitlines()
            yield from title
            yield Line("\n".join(f"  > {one_line(line)}" for line in lines if line.strip()))
            title, left_out = [], set()


def _preferences(view: View) -> list[SearchEntry]:
    """List the facts of the entity for the user, then the others that are worded as preferences."""
    names = view.notes.called(_USER, _MOST_LISTED)
    found = [fact for name in names for fact in view.search.facts(["confirmed"], None, None, _MOST_LISTED, name)]
    found.sort(key=lambda fact: fact.order, reverse=True)
    for wording in (_PREFERRING, _RULING):
        terms = [(term, 1) for term in words.terms(wording)]
        worded = view.search.best(terms, ["confirmed"], ["fact"], _MOST_IN_WHOLE)
        found += [fact for fact in worded if wording == _PREFERRING or not fact.name_terms]
    return list(dict.fromkeys(found))[:_MOST_LISTED]


def _sized(note: Note) -> Line:
    parts = [count(note.facts, "fact")] if note.facts else []
    if note.length:
        parts.append(f"a note of {count(note.length, 'character')}")
    return Line(f"- {quote(note.name)}: {', '.join(parts)}")

"""Taking a text, or all trace of an entity, out of entities, paths and commit messages."""

import re
from collections.abc import Collection, Container, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, count

from gitmem.model.doubt.citations import Citation
from gitmem.model.entity import Entity, Fact, Property, Relation
from gitmem.model.facts import FACT_TYPE, fact_id, name_for
from gitmem.model.markdown import entity_file, links, passage_cues
from gitmem.model.merge.decisions import MergeDecision
from gitmem.model.paths import beside, name_from_path, safe_name
from gitmem.model.purge.words import WHITE_SPACE, as_words, is_in
from gitmem.model.search.entries import passages_of
from gitmem.model.text import PURGED_MARK, encoding_of, fold, nfc, nfd, one_line, to_json

SHORTEST_TEXT = 4  # characters: anything shorter would match all over

_NEVER = "(?!)"
_DECISION = re.compile(r"(?:(?<=^Gitmem-Report: )|(?<=^Gitmem-Settles: )).*", re.MULTILINE)
_CITATION = re.compile(r"(?<=^Gitmem-Cites: ).*", re.MULTILINE)
_TRAILER_KEY = re.compile(
    r"(^Gitmem-(?:Entity|Report|Settles|Client): |^Gitmem-(?:Op|Run|Reverts|Copied|Arrived|Answer|Cites): .*)",
    re.MULTILINE,
)


@dataclass
class Target:
    """Says what to purge. `texts` become PURGED_MARK, but not within a word. The entities called `names` go."""

    texts: list[str] = field(default_factory=list)
    names: set[str] = field(default_factory=set)
    # Of `names`, those that another entity has had too. For them, these blobs tell the two apart.
    reused: set[str] = field(default_factory=set)
    doomed: set[str] = field(default_factory=set)
    spared: set[str] = field(default_factory=set)
    held: set[str] = field(default_factory=set)  # the facts, lines and paragraphs that the purged entities have had
    # For each entity that a purged one was merged into, the purged one's facts and lines.
    absorbed: dict[str, set[str]] = field(default_factory=dict)

    @property
    def unique_names(self) -> set[str]:
        """Return the names that only a purged entity has had."""
        return self.names - self.reused


class Eraser:
    """Erases a target. It remembers the names that it has changed, so it must be shown the versions oldest first."""

    def __init__(self, target: Target) -> None:
        self.texts = sorted(target.texts, key=len, reverse=True)
        self.renamed: dict[str, str] = {}
        self.absorbed = target.absorbed
        self._new_ids: dict[str, str] = {}  # of the facts that it has changed; empty for one that is gone
        self._names = target.names
        self._text = re.compile("|".join(map(_pattern, self.texts)) or _NEVER, re.IGNORECASE)
        self._in_path = re.compile("|".join(_pattern(text, "-") for text in self.texts) or _NEVER, re.IGNORECASE)
        # A name that another entity has had means that one in links and messages.
        self._unique = target.unique_names
        # This finds more than `links.find` does: links in code too, and to names with a bracket or a bar.
        either = "|".join(map(re.escape, self._unique)) or _NEVER
        link = rf"\[\[ *(?:[^\[\]|\n]*/)?(?:{either})(?:\.md)? *(?:[#|\\][^\[\]\n]*)?\]\]"
        self._purged_link = re.compile(link, re.IGNORECASE)
        self._files = {fold(safe_name(name)) for name in self._unique}

    def text(self, text: str) -> str:
        text = self._text.sub(PURGED_MARK, text)
        text = self._purged_link.sub(PURGED_MARK, text) if "[[" in text else text
        return links.rewrite(text, self._purged_file) if self._files else text

    def _purged_file(self, target: str) -> str | None:
        """Take a purged entity's file out of a link that names that, and not the entity."""
        return PURGED_MARK.strip("()") if fold(links.last_name(target)) in self._files else None

    def name(self, name: str) -> str:
        return self.renamed.get(name) or self._in_path.sub(PURGED_MARK, name)

    def file(self, path: str, data: bytes, entity: Entity | None) -> tuple[str, bytes] | None:
        """Return the file's new path and content, or None if it goes. `entity` is what it reads as, if it is one."""
        new_path = "/".join(self._in_path.sub(PURGED_MARK, part) for part in path.split("/"))
        if entity is None:
            for encoding in [one for one in (encoding_of(data), "latin-1") if one != "utf-8-sig"]:  # UTF-8 comes last
                with suppress(UnicodeError):  # the file is not in that encoding
                    if (erased_text := self.text(text := data.decode(encoding))) != text:
                        data = erased_text.encode(encoding)
            return new_path, self.text(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")
        erased = self.entity(entity)
        if erased is None:
            return None
        if erased.name != entity.name and name_from_path(path).startswith(safe_name(entity.name)):
            new_path = beside(new_path, erased.name)
        content = entity_file.render(replace(erased, path=new_path))
        if self._text.search(content.decode(encoding_of(content))):  # in a link's label, say
            content = entity_file.render(replace(erased, path=new_path, stored=b""))
        return new_path, content

    def entity(self, entity: Entity) -> Entity | None:
        """Return the entity without what is purged, or None if that leaves nothing of it."""
        entity = self._without_absorbed(entity)
        kept = self._kept_facts(entity)
        relations = [r for r in entity.relations if r.target not in self._unique]
        erased = replace(
            entity,
            name=self.name(entity.name),
            type=self.text(entity.type),
            note=self.text(entity.note),
            facts=(),
            relations=tuple(dict.fromkeys(Relation(self.text(r.type), self.name(r.target)) for r in relations)),
            formerly=tuple(dict.fromkeys(self.name(old) for old in entity.formerly if old not in self._unique)),
            properties=tuple(Property(self.text(key), self.text(lines)) for key, lines in entity.properties),
        ).with_facts(kept)
        if erased.note != entity.note and passage_cues.has_any(erased):  # they stand under a hash of the old text
            erased = passage_cues.only_for(erased, passage_cues.labels(passages_of(erased)).values())
        only_held_facts = entity.type == FACT_TYPE and entity.facts and not entity.note
        emptied = not erased.relations and ((entity.placeholder and entity.relations) or (only_held_facts and not kept))
        return None if emptied else erased

    def _without_absorbed(self, entity: Entity) -> Entity:
        """Take out the lines and facts that came with a purged entity which was merged into this one."""
        if not (taken_in := self.absorbed.get(entity.name)):
            return entity
        lines = (line for line in entity.note.split("\n") if not line.strip() or line.strip() not in taken_in)
        facts = tuple(fact for fact in entity.facts if fact.text not in taken_in)
        return replace(entity, note="\n".join(lines), facts=facts)

    def _kept_facts(self, entity: Entity) -> list[Fact]:
        """Return the facts that stay, each erased. Note the ids, and the entity's name, that change with them."""
        kept, erased_name = [], self.name(entity.name)
        for old in entity.facts:
            new = self.fact(old)
            # A fact's own entity is named by its opening words, which may end in the middle of the text.
            if new.text != old.text and entity.type == FACT_TYPE and entity.name not in self.renamed:
                self._rename(entity.name, old.text, new.text)
            if new.text != PURGED_MARK or old.text == PURGED_MARK:
                kept.append(new)
            name = self.renamed.get(entity.name, erased_name)
            if name != entity.name or new.text != old.text:
                new_id = "" if new.text == PURGED_MARK else fact_id(name, new.text)
                self._new_ids[fact_id(entity.name, old.text)] = new_id
        return kept

    def drop(self, entity: Entity) -> None:
        """Note that these facts are gone, so that no guess keeps the id of one, which is a hash of its text."""
        self._new_ids.update((fact_id(entity.name, fact.text), "") for fact in entity.facts)

    def fact(self, fact: Fact) -> Fact:
        if fact.replaces in self._new_ids:
            fact = fact._replace(replaces=self._new_ids[fact.replaces])
        if not any(self.text(part) != part for part in fact.writings if part):
            return fact
        marks = tuple(mark for mark in fact.unknown_marks if self.text(mark) == mark)
        files = tuple(path for path in fact.files if self.text(path) == path)
        text, source, until, when = map(self.text, (fact.text, fact.source, fact.until, fact.when))
        return fact._replace(text=text, source=source, until=until, when=when, files=files, unknown_marks=marks)

    def message(self, message: str, quoted: Collection[str] | None = None, erased_facts: Container[str] = ()) -> str:
        """Erase a commit's message. If the commit touched a purged entity, `quoted` has what it may quote of that.

        `erased_facts` has the `text_key` of each of its facts that the purge changes, as their citations go too.
        """
        message = _CITATION.sub(lambda found: self._in_citation(found[0], erased_facts), message)
        # A quoted text is looked for once the links in it have been erased.
        quotes = {*(quoted or ()), *map(self.text, quoted or ())}
        words = dict.fromkeys(self._unique | quotes, PURGED_MARK) | self.renamed
        # Another entity's name may contain a purged one's.
        others = re.findall(r"(?m)^Gitmem-Entity: (.*)", message)
        words = {name: name for name in others if any(word in name for word in self._unique)} | words
        parts = _TRAILER_KEY.split(_DECISION.sub(self._in_decision, message))
        letter = r"\w" if quoted is None else "[A-Za-z0-9]"
        parts[::2] = (self._in_message(part, words, letter) for part in parts[::2])
        return "".join(parts)

    def _in_citation(self, written: str, erased_facts: Container[str]) -> str:
        if (citation := Citation.decode(written)) is None:
            return self.text(written)
        names = [citation.repository, *citation.files, *(name for uses in citation.files.values() for name in uses)]
        return PURGED_MARK if citation.fact in erased_facts or any(map(self._text.search, names)) else written

    def _in_decision(self, found: re.Match[str]) -> str:
        """Erase all that a merge's decision about a purged entity quotes, since the merge may not touch its file."""
        decision = MergeDecision.decode(found[0])
        if decision is None or decision.entity not in self._names:
            return found[0]
        return MergeDecision(decision.entity, re.sub('".*"', f'"{PURGED_MARK}"', decision.decision)).encode()

    def _in_message(self, text: str, words: dict[str, str], letter: str) -> str:
        text = self.text(text)
        spelled = {one: new for word, new in words.items() for one in in_messages(word)}
        if found := sorted((one for one in spelled if one and one.lower() in text.lower()), key=len, reverse=True):
            pattern = f"(?<!{letter})(?:{'|'.join(f'({re.escape(one)})' for one in found)})(?!{letter})"
            text = re.sub(pattern, lambda match: spelled[found[(match.lastindex or 1) - 1]], text, flags=re.IGNORECASE)
        # Subjects and decisions cut long texts short.
        pieces = text.split("…")
        wholes = [*self.texts, *(word for word, new in words.items() if new != word)]
        for number, piece in enumerate(pieces[:-1]):
            if length := max((n for whole in wholes for n in _openings(one_line(whole), piece)), default=0):
                pieces[number] = piece[:-length] + PURGED_MARK
        return "…".join(pieces)

    def _rename(self, name: str, old_text: str, new_text: str) -> None:
        made, fresh = name_for(old_text, lambda _: False), name_for(new_text, lambda _: False)
        if name.startswith(made) and fresh != made:
            taken = set(self.renamed.values())
            candidates = chain([fresh], (f"{fresh} {number}" for number in count(2)))
            self.renamed[name] = next(one for one in candidates if one not in taken)


def _pattern(text: str, stand_in: str = "") -> str:
    """Return a pattern for the text, also as a subject, a front matter value or a file's name spells it."""

    def spellings(character: str) -> str:
        if character.isspace():
            return rf"(?:\s|\\[nrt]|{stand_in})+" if stand_in else WHITE_SPACE
        forms = {character, one_line(character), to_json(character)[1:-1]}
        if stand_in and safe_name(f"a{character}a") != f"a{character}a":
            forms.add(stand_in)
        return re.escape(character) if len(forms) == 1 else f"(?:{'|'.join(map(re.escape, sorted(forms)))})"

    forms = dict.fromkeys((text, nfc(text), nfd(text)))
    return as_words(text, "|".join("".join(map(spellings, re.sub(r"\s+", " ", form))) for form in forms))


def _openings(whole: str, text: str) -> Iterator[int]:
    """Yield each length at which `text` ends with the opening of `whole`."""
    whole, text = whole.lower(), text[-200:].lower()
    lengths = range(SHORTEST_TEXT, min(len(whole), len(text)) + 1)
    return (n for n in lengths if text.endswith(whole[:n]) and is_in(whole, text + whole[n:]))


def in_messages(text: str) -> tuple[str, ...]:
    """Return the ways in which a commit's message spells a text."""
    return text, one_line(text), to_json(text)[1:-1]


def quotable_texts(entity: Entity) -> list[str]:
    """List the facts and the lines of the note word for word, headings and links too, as a subject may quote them."""
    return [*(fact.text for fact in entity.facts), *map(str.strip, entity.note.split("\n"))]


def removed_from(old: str, new: str) -> list[str] | None:
    """List what stands in `old` where `new` has PURGED_MARK. Return None if `new` did not come of `old` like that."""
    first, *others = new.split(PURGED_MARK)
    if not others or not old.startswith(first) or not old.endswith(others[-1]):
        return None
    removed, position = [], len(first)
    for number, part in enumerate(others, 1):
        found = len(old) - len(part) if number == len(others) else old.find(part, position + 1)
        if found <= position:
            return None
        removed.append(old[position:found])
        position = found + len(part)
    return [text for text in removed if text != PURGED_MARK]

"""A query as the things that it asks for, each weighed by its rarity and with the terms that would answer it."""

import math
import re
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Protocol

from gitmem.caching import cached_property
from gitmem.model.facts import SearchEntry
from gitmem.model.search import dates, languages, words
from gitmem.model.search.dates import Period
from gitmem.model.search.letters import folded
from gitmem.model.search.words import Piece

# How far a term answers what was asked, where it is not that very word.
_PARTIAL = 0.8  # one begins like the other, or is the end of a compound
_MENDED = 0.9
_SAVED_THEN = 0.9
_SAVED_SOON_AFTER = 0.5
# How much a piece counts beside an ordinary word.
_ASIDE = 0.3
_HALF = 0.5
_FILLER = 0.3
_ONE_NAME = 0.75  # n pieces of one identifier each weigh 1 / n to this power, as they name one thing

# A scope is taken to have this many entries more, so that in a small one a word is not common for occurring twice.
_UNSEEN_ENTRIES = 50
_REPORTED_WITHIN = 7 * 86400  # people tell of a day's events for about this long
_MOST_CONCEPTS = 200
_MOST_VARIANTS = 10
_MOST_MENDED = 8
_MOST_COMPARED = 20_000  # terms, with a mistyped one
_SHORTEST_PARTIAL = 5
_LONGEST_ENDING = 5
_LONGEST_JOINED = 4  # words
_ANY_LENGTH = range(200)
_MAYBE_A_NAME = re.compile(r"(?<=[a-z] )[A-Z][a-z]+\b|^[A-Z][a-z]+\W*$")
_HAPPENED = re.compile(r"\bhappened\b", re.IGNORECASE)  # beside a date, it asks for nothing more
_BETWEEN_SENTENCES = re.compile(r"[\n？！。]|[.?!؟]\s")
_BETWEEN_CLAUSES = re.compile(r"[,;،؛，；]|\s(?:and|also|plus|&|und|et|y|e|и|و|ve)\s", re.IGNORECASE)


class Lexicon(Protocol):
    """Knows the terms of the scopes that are searched."""

    total: int  # entries

    @property
    def years(self) -> range: ...  # in which they were saved

    def holders(self, term: str) -> int: ...

    def like(self, start: str, end: str, lengths: range, limit: int) -> list[str]: ...


class Concept:
    """One thing that a query asks for."""

    def __init__(
        self,
        written: str,
        terms: dict[str, float],
        weight: float,
        share: float = 1.0,
        periods: Sequence[Period] = (),
        is_mended: bool = False,
    ) -> None:
        self.written = written
        self.terms = terms  # each that the scopes have, and how far it answers
        self.weight = weight  # its rarity, where a word that one entry has counts as 1
        self.share = share  # of a word; an entry must match a whole word's worth to be relevant
        self.periods = periods
        self.is_mended = is_mended  # nothing has it, so it is taken for a typo of its terms
        self.places: set[tuple[int, int]] = set()  # each sentence and clause that it is in
        self.is_code = False  # it is part of an identifier or a path

    @cached_property
    def spans(self) -> list[tuple[float, float]]:
        return [period.seconds() for period in self.periods]

    def by_time(self, entry: SearchEntry) -> float:
        """Score when the entry was saved. A daily note is about its own day, whenever it was saved."""
        if not self.spans or dates.day_of_note(entry.entity):
            return 0
        if any(start <= entry.time < end for start, end in self.spans):
            return _SAVED_THEN
        return _SAVED_SOON_AFTER if any(0 <= entry.time - end < _REPORTED_WITHIN for _, end in self.spans) else 0


Matched = dict[Concept, float]  # how far an entry answers each concept that it has


class Query:
    def __init__(self, text: str, concepts: list[Concept]) -> None:
        self.text = text
        self.concepts = concepts

    @cached_property
    def weight(self) -> float:
        return sum(concept.weight for concept in self.concepts) or 1

    @cached_property
    def by_term(self) -> dict[str, list[Concept]]:
        found: dict[str, list[Concept]] = {}
        for concept in self.concepts:
            for term in concept.terms:
                found.setdefault(term, []).append(concept)
        return found

    @cached_property
    def dated(self) -> list[Concept]:
        return [concept for concept in self.concepts if concept.periods]

    def matches(self, entry: SearchEntry) -> Matched:
        found = {concept: credit for concept in self.dated if (credit := concept.by_time(entry))}
        for term in sorted(self.by_term.keys() & entry.terms.split()):
            for concept in self.by_term[term]:
                found[concept] = max(concept.terms[term], found.get(concept, 0))
        return found

    def names(self, entry: SearchEntry) -> float:
        """Score how much of the name of the entry's entity is in the query, from 0 to 1."""
        parts = entry.name_terms.split()
        return (len(self.by_term.keys() & parts) / len(parts)) ** 2 if parts else 0.0


def weight_of(matched: Matched) -> float:
    return round(sum(concept.weight * credit for concept, credit in matched.items()), 9)


def read_query(text: str, lexicon: Lexicon, today: date | None, mends_typos: bool = True) -> Query:
    """Work out what a text asks for. Dates count if `today` is given."""
    named, rest = dates.named_dates(text, today, lexicon.years) if today else ([], text)
    reader = _Reader(lexicon, _HAPPENED.sub("", rest) if named else rest, mends_typos)
    return Query(text, [*map(reader.of_date, named), *reader.concepts()])


class _Reader:
    def __init__(self, lexicon: Lexicon, text: str, mends_typos: bool) -> None:
        self._lexicon = lexicon
        self._mendable = _MOST_MENDED if mends_typos else 0
        marked = _MAYBE_A_NAME.sub(lambda word: word[0] if words.term_of(word[0]) else word[0].upper(), text)
        self._clauses = {
            (number, place): words.chunks(clause)
            for number, sentence in enumerate(_BETWEEN_SENTENCES.split(marked))
            for place, clause in enumerate(_BETWEEN_CLAUSES.split(sentence))
        }
        chunks = [chunk for clause in self._clauses.values() for chunk in clause]
        self._is_one_word = len(chunks) == 1
        # Stems are looked up in each language that the scopes have, so a short query need not show its own.
        self._stored = [one for one in languages.LATIN if lexicon.like(languages.marker(one), "", _ANY_LENGTH, 1)]
        is_english = any(not words.term_of(chunk) and len(chunk) > 2 for chunk in chunks)
        self._spoken = languages.guess(words.chunks(text)) or ([] if is_english else self._stored)

    def concepts(self) -> list[Concept]:
        found: dict[str, Concept | None] = {}
        for place, clause in self._clauses.items():
            for piece, is_code, part in self._pieces(clause):
                if piece.term not in found and len(found) < _MOST_CONCEPTS:
                    found[piece.term] = self._of_piece(piece, part)
                if concept := found.get(piece.term):
                    concept.is_code = is_code and (concept.is_code or not concept.places)
                    concept.places.add(place)
        return list(filter(None, found.values()))

    def of_date(self, named: dates.Named) -> Concept:
        terms = {day.isoformat(): 1.0 for period in named.periods for day in period.days}
        if named.written:
            terms[words.term_of(named.written)] = _PARTIAL
        return Concept(named.written, self._known(terms), self._rarity(_MOST_VARIANTS), periods=named.periods)

    def _pieces(self, chunks: list[str]) -> Iterator[tuple[Piece, bool, float]]:
        """Yield a clause's pieces, each with whether it is code and the part of its weight that counts.

        "sign off" is joined too, where the scopes have "signoff".
        """
        joined: dict[int, tuple[str, ...]] = {}
        for start in range(min(len(chunks), _MOST_CONCEPTS)):
            for end in range(start + 2, min(start + _LONGEST_JOINED, len(chunks)) + 1):
                run = "".join(chunks[start:end]).lower()
                if run.isalnum() and not words.is_unspaced(run) and self._lexicon.holders(whole := words.term_of(run)):
                    joined |= {place: (*joined.get(place, ()), whole) for place in range(start, end)}
        for place, chunk in enumerate(chunks):
            is_code = len(words.pieces(chunk)) > 1 and not words.is_unspaced(chunk)
            pieces = [piece for piece in words.pieces(chunk) if piece.term]
            known = [one for one in pieces if one.role == "whole" and self._lexicon.holders(one.term)]
            siblings = len(known) + sum(one.role == "word" for one in pieces)
            part = siblings**-_ONE_NAME if is_code and siblings else 1
            for piece in pieces:
                yield piece._replace(within=(*piece.within, *joined.get(place, ()))), is_code, part

    def _of_piece(self, piece: Piece, part: float) -> Concept | None:
        """Make a piece's concept, or none if it counts only where the scopes have it and they do not."""
        is_word = piece.role == "word" and not words.is_unspaced(piece.written)
        forms = words.other_forms(piece.written, self._stored) if is_word else []
        terms = self._known(dict.fromkeys([piece.term, *forms], 1.0))
        holders = max(map(self._lexicon.holders, terms), default=0)
        share = {"aside": _ASIDE, "half": _HALF}.get(piece.role, 1.0)
        if is_word and not self._is_one_word and self._is_filler(piece.written):
            if len(piece.written) <= 3 or not terms:
                return None
            return Concept(piece.written, terms, _FILLER * self._rarity(holders), 0)
        if not terms and piece.role in ("whole", "aside"):
            return None
        if is_word and piece.term.isalpha():
            terms = self._known(dict.fromkeys(self._partial(piece, bool(terms)), _PARTIAL)) | terms
        terms |= self._known(dict.fromkeys(piece.within, 1.0))
        if is_mended := not terms and is_word and piece.written.isalpha():
            terms = dict.fromkeys(self._mended(piece), _MENDED)
        holders = holders or max(map(self._lexicon.holders, terms), default=0)
        weight = part * share * self._rarity(holders)
        return Concept(piece.written, terms, weight, 0 if piece.role == "aside" else share, is_mended=is_mended)

    def _is_filler(self, word: str) -> bool:
        return languages.is_function_word(word, languages.of_script(word) or self._spoken)

    def _partial(self, piece: Piece, is_known: bool) -> Iterator[str]:
        """Yield longer and shorter terms: "postgres" finds "PostgreSQL", and "Migration" "Datenbankmigration"."""
        term = piece.term
        if is_known:
            shortest = _SHORTEST_PARTIAL
        elif term.isascii():
            shortest = _SHORTEST_PARTIAL - 1
            if len(term) < shortest and self._stored:  # the English stem of a foreign word is too short
                term = folded(piece.written)
        else:
            shortest = 1 if self._is_one_word else 3
        if (
            len(term) == 2 and not is_known and not term.isascii()
        ):  # with an ending of one letter, such as Persian's "his"
            yield from self._lexicon.like(term, "", range(3, 4), _MOST_VARIANTS)
        if len(term) < shortest:
            return
        yield from filter(str.isalnum, self._lexicon.like(term, "", _ANY_LENGTH, _MOST_VARIANTS))
        least = _SHORTEST_PARTIAL if term.isascii() else max(shortest, 3)
        yield from (term[:length] for length in range(max(least, len(term) - 5), len(term)))
        for language in set(self._stored).intersection(languages.COMPOUNDING):
            ending = languages.stem_in_compound(piece.written, language)
            if len(piece.written) >= _SHORTEST_PARTIAL and len(ending) >= _SHORTEST_PARTIAL - 1:
                yield from self._lexicon.like(languages.marker(language), ending, _ANY_LENGTH, _MOST_VARIANTS)

    def _mended(self, piece: Piece) -> list[str]:
        """List the terms that are closest to a word that nothing has: one slip away, or two for a long word."""
        typed = folded(piece.written)
        if len(typed) < _SHORTEST_PARTIAL or not self._mendable:
            return []
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        self._mendable -= 1
        slips = 1 if len(piece.term) < 8 else 2
        # A slip in the first letter is rare, but for swapping it with the second.
        lengths = range(max(len(piece.term) - slips - _LONGEST_ENDING, 4), len(typed) + slips + 1)
        terms = [term for start in set(typed[:2]) for term in self._lexicon.like(start, "", lengths, _MOST_COMPARED)]
        # Terms are stems, and a slip can keep the stemmer from taking off the word's ending.
        cuts = range(max(len(typed) - _LONGEST_ENDING, 4), len(typed) + 1)
        found = [
            (distance, term)
            for form, ending in {(piece.term, ""), *((typed[:cut], typed[cut:]) for cut in cuts)}
            for term, distance, _ in process.extract(form, terms, scorer=OSA.distance, score_cutoff=slips, limit=None)
            if not ending or words.term_of(term + ending) == term
        ]
        return sorted({term for distance, term in found if distance == min(found)[0]})[:_MOST_VARIANTS]

    def _known(self, terms: dict[str, float]) -> dict[str, float]:
        return {term: credit for term, credit in terms.items() if self._lexicon.holders(term)}

    def _rarity(self, holders: int) -> float:
        """Return the inverse document frequency, as a multiple of that of a word which one entry has."""
        total = self._lexicon.total + _UNSEEN_ENTRIES
        return math.log(total / (holders + 0.5)) / math.log(total / 1.5)

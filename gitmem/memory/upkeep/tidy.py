"""Finding what in a scope needs a person, each with the fixes that could be made. The cost is linear in its size."""

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from gitmem.cache.view import View
from gitmem.memory.doubt import repeats
from gitmem.memory.doubt.code import Code
from gitmem.memory.doubt.reasons import Doubt, Doubts
from gitmem.memory.doubt.whereabouts import whereabouts
from gitmem.memory.fact_lists import as_json
from gitmem.memory.notes.weights import broken_links
from gitmem.memory.upkeep import fixes
from gitmem.memory.upkeep.fixes import Fix
from gitmem.model import times
from gitmem.model.doubt.duplicates import near_duplicates
from gitmem.model.doubt.verdicts import verdict_key
from gitmem.model.facts import LIVE, SearchEntry
from gitmem.model.history import items
from gitmem.model.markdown import links
from gitmem.model.text import Json, one_line, quote
from gitmem.store.scope import Scope, reads
from gitmem.store.write.options import Outcome, WriteOptions

OLD_GUESS_DAYS = 30

Kind = Literal["stale", "duplicate", "twins", "repeated_guess", "old_guess", "broken_link"]
_TITLES: dict[Kind, str] = {
    "stale": "Stale",
    "duplicate": "Near duplicates",
    "twins": "Two names",
    "repeated_guess": "Repeated guess",
    "old_guess": "Old guess",
    "broken_link": "Broken link",
}


class Finding(NamedTuple):
    kind: Kind
    reason: str
    fixes: dict[str, Fix]  # by the key that makes each; "y" is the one proposed, and "b" leaves things as they are
    facts: Sequence[SearchEntry] = ()
    entities: Sequence[str] = ()
    moved_to: str | None = None  # the file that a fact's code is in now

    @property
    def title(self) -> str:
        return _TITLES[self.kind]

    @property
    def proposal(self) -> str | None:
        return self.fixes["y"].says if "y" in self.fixes else None

    def as_json(self) -> Json:
        about = {"facts": [as_json(fact) for fact in self.facts], "entities": list(self.entities)}
        return {"kind": self.kind, "reason": self.reason, **about, "moved_to": self.moved_to, "fix": self.proposal}


@reads
def findings(view: View, places: Sequence[str] = ()) -> list[Finding]:
    """List what needs a person, the most pressing first. `places` are the folders where their code may be."""
    facts = view.search.facts(LIVE)
    doubts = Doubts(view, places).among(facts, facts)
    doubts = {key: doubt for key, doubt in doubts.items() if not (doubt.missing and doubt.missing.branch)}
    sound = [fact for fact in facts if fact.id not in doubts]
    duplicates = list(_duplicates(view, sound))
    paired = {fact.id for one in duplicates for fact in one.facts}
    guesses = [fact for fact in sound if fact.tier == "tentative" and fact.id not in paired]
    about_facts = [*_in_doubt(facts, doubts, Code(places)), *duplicates, *_guesses(view, guesses)]
    # A merge changes the ids of facts, and a link may lead to either twin.
    return [*about_facts, *_broken_links(view), *_twins(view)]


def apply(scope: Scope, options: WriteOptions, fix: Fix) -> Outcome[object]:
    return scope.write("tidy", options, fix.change)


@reads
def still_stands(view: View, finding: Finding) -> bool:
    """Say whether all that a finding speaks of is still there, as it may not be after another's fix."""
    are_live = all(any(not now.retracted for now in view.search.by_id(fact.id)) for fact in finding.facts)
    return are_live and all(map(view.present.get, finding.entities))


def _in_doubt(facts: Sequence[SearchEntry], doubts: Mapping[str, Doubt], code: Code) -> Iterator[Finding]:
    missing = {doubt.missing for doubt in doubts.values() if doubt.missing}
    moved = whereabouts(code, {one for one in missing if not one.moved_to})
    for fact, doubt in ((fact, doubts[fact.id]) for fact in facts if fact.id in doubts):
        retract, holds = fixes.retract(fact), fixes.confirm(fact, "it is still true")
        if rival := doubt.rival:
            both = fixes.keep(fact.entity, fact.text, rival.text)
            yield Finding("stale", doubt.reason, {"y": retract, "o": fixes.retract(rival), "b": both}, [fact, rival])
        elif doubt.missing and (path := doubt.missing.moved_to or moved.get(doubt.missing)):
            offered = {"y": fixes.follow_code(fact, doubt.missing.path, path), "r": retract, "b": holds}
            reason = doubt.reason if doubt.missing.moved_to else f"{doubt.reason}; it is now in {one_line(path)}"
            yield Finding("stale", reason, offered, [fact], moved_to=path)
        else:
            yield Finding("stale", doubt.reason, {"y": retract, "b": holds}, [fact])


def _duplicates(view: View, facts: Sequence[SearchEntry]) -> Iterator[Finding]:
    for pair in near_duplicates(facts):
        kept, other = pair
        if view.graph.has_verdict(verdict_key(kept.text, other.text), kept.entity, other.entity):
            continue
        both = fixes.keep(other.entity, kept.text, other.text)
        if kept.tier == "tentative" and _first_run(view, kept) != _first_run(view, other):
            offered = {"y": fixes.confirm(kept, instead_of=other), "r": fixes.retract(other), "b": both}
            yield Finding("repeated_guess", "2 separate runs have guessed this", offered, pair)
        else:
            offered = {"y": fixes.retract(other), "o": fixes.retract(kept), "b": both}
            yield Finding("duplicate", "these say nearly the same", offered, pair)


def _guesses(view: View, guesses: Sequence[SearchEntry]) -> Iterator[Finding]:
    repeated = repeats.noted(view)
    long_ago = time.time() - OLD_GUESS_DAYS * 86400
    for guess in guesses:
        confirm, retract = fixes.confirm(guess), fixes.retract(guess)
        again = repeated.get(repeats.key_of(guess.entity, guess.text, guess.tier)) if repeated else None
        if again and len(runs := {*again, _first_run(view, guess)}) > 1:
            reason = f"{len(runs)} separate runs have guessed this"
            yield Finding("repeated_guess", reason, {"y": confirm, "r": retract}, [guess])
        elif guess.time < long_ago:
            reason = f"nobody has confirmed this guess since {times.local_day(guess.time)}"
            yield Finding("old_guess", reason, {"y": retract, "c": confirm}, [guess])


def _first_run(view: View, fact: SearchEntry) -> str | None:
    entry = view.history.first_change(fact.entity, items.fact_key(fact.text))
    return entry.message.run if entry else None


def _twins(view: View) -> Iterator[Finding]:
    for names in view.graph.all_twins():
        nodes = sorted(view.graph.named(names), key=lambda node: (-len(node.observations), node.name))
        first, *others = (node.name for node in nodes)
        for name in others:
            if not view.graph.has_verdict(verdict_key(first, name), first, name):
                apart = fixes.keep(name, first, name, "they are two things")
                offered = {"y": fixes.merge(name, first), "o": fixes.merge(first, name), "b": apart}
                reason = f"{quote(first)} and {quote(name)} differ only in case, spacing or punctuation"
                yield Finding("twins", reason, offered, entities=[first, name])


def _broken_links(view: View) -> Iterator[Finding]:
    edges = {(edge.source, edge.target): edge for edge in view.graph.dangling() if not view.notes.resolve(edge.target)}
    for source, target in dict.fromkeys([*broken_links(view.notes.all_links()), *edges]):
        if view.graph.has_verdict(verdict_key(source, target), source):
            continue
        meant = [*view.graph.renamed_from(last := links.last_name(target)), *view.graph.twins(last)]
        options = [fixes.relink(source, target, name) for name in meant[:1] if links.can_carry(name)]
        if edge := edges.get((source, target)):
            options.append(fixes.unrelate(edge))
        offered = dict(zip("yr", options, strict=False))
        offered["b"] = fixes.keep(source, source, target, "leave it for good")
        reason = f"{quote(source)} leads to {quote(links.shown(target))}, which does not exist"
        yield Finding("broken_link", reason, offered, entities=[source])

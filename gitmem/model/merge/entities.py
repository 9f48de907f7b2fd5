"""The three-way merge that everything uses. It is pure, leaves no conflict markers and never stops to ask.

By default it is symmetric: swapping `ours` and `theirs` gives the same result, so replicas converge.
The three sides may leave out any entity that is the same in all of them.
"""

from dataclasses import replace
from typing import NamedTuple

from gitmem.model.entity import Entities, Entity, Fact, Side, real
from gitmem.model.identity.ids import name_apart
from gitmem.model.merge.contests import with_contested_facts
from gitmem.model.merge.decisions import BASE, OURS, THEIRS, MergeDecision, Rules, kept_apart
from gitmem.model.merge.following import Follower, named
from gitmem.model.merge.matching import Counterparts, MovedFact, match, moved_facts
from gitmem.model.merge.parting import with_parted_guests_updated
from gitmem.model.merge.versions import VersionMerger, merged_name

PLAIN = Rules()
REVERTING = Rules(prefer_ours=True, is_old=lambda entity: True)


class Merged(NamedTuple):
    entities: Entities
    decisions: list[MergeDecision]


class _Result(NamedTuple):
    found: Counterparts
    entity: Entity | None
    decisions: list[str]


def merge(base: Side, ours: Side, theirs: Side, rules: Rules = PLAIN) -> Merged:
    return merge_matches(match(base, ours, theirs, rules.is_old), rules)


def merge_matches(matches: list[Counterparts], rules: Rules) -> Merged:
    """Merge entities that have been lined up. Two that would have one name stay apart."""
    matches = with_parted_guests_updated(matches, rules)
    matches = [found._replace(name=merged_name(found.versions, rules)) for found in matches]
    if not rules.prefer_ours:
        matches = with_contested_facts(matches, rules)
    while True:
        follower = Follower(matches)
        results = [_merged(found, follower, rules) for found in matches]
        if not (renamed := _renamed_apart(results, rules)):
            break
        matches = [renamed.get(place, found) for place, found in enumerate(matches)]
    entities = _assembled(results)
    if not rules.prefer_ours and any(one.ids[1:] for found in matches for one in found.entities):
        _settle_moved_facts(list(moved_facts([follower.match(found) for found in matches], entities)), entities)
    decisions = {
        MergeDecision(one.found.name, said) for one in results for said in (*one.decisions, *one.found.remarks)
    }
    return Merged(entities, sorted(decisions))


def _merged(found: Counterparts, follower: Follower, rules: Rules) -> _Result:
    merger = VersionMerger(rules, found)
    if (entity := merger.entity(follower.versions(found))) and not entity.placeholder:
        entity = _with_every_id(named(entity, found.name), found, rules)
    return _Result(found, entity, merger.decisions)


def _with_every_id(entity: Entity, found: Counterparts, rules: Rules) -> Entity:
    """Give the result each id that either side has for it. Its own is the one that it had in the base."""
    sides = [one for side in (OURS, THEIRS) for one in found.members[side] if one.ids]
    own = {one.ids[0] for one in sides}
    hosts = [*(found.members[OURS] if rules.prefer_ours else ()), *found.members[BASE]]
    first = next((one.ids[0] for one in hosts if one.ids and one.ids[0] in own), min(own, default=None))
    ids = () if first is None else (first, *sorted({other for one in sides for other in one.ids} - {first}))
    written = ids if any(one.written_ids for one in sides) else ()
    if (ids, written) == (entity.ids, entity.written_ids):
        return entity
    return replace(entity, ids=ids, written_ids=written)


def _renamed_apart(results: list[_Result], rules: Rules) -> dict[int, Counterparts]:
    """Give other names to the matches whose name another has a better claim to, and return them by their places.

    A deleted entity is renamed too, or what leads to it would lead to its namesake.
    """
    claiming: dict[str, list[int]] = {}
    for place, (found, entity, _) in enumerate(results):
        if real(entity) or (entity is None and any(map(real, found.entities))):
            claiming.setdefault(found.name, []).append(place)

    def claim(place: int) -> tuple[object, ...]:
        found, entity, _ = results[place]
        base, ours, theirs = (version and version.name == found.name for version in found.versions)
        is_kept_by_both = bool(ours and theirs)
        is_renamed = base is False
        ids = sorted(one.ids for one in found.entities)
        return entity is None, rules.prefer_ours and not ours, not is_kept_by_both, is_renamed, bool(base), ids

    renamed = {}
    for name, places in claiming.items():
        if len(places) > 1 and any(results[place].entity for place in places):
            for place in sorted(places, key=claim)[1:]:
                found, entity, _ = results[place]
                ours = found.versions[OURS]
                if rules.prefer_ours and ours and ours.name != name:
                    new_name = ours.name
                else:
                    new_name = name_apart(entity or min(filter(real, found.entities), key=lambda one: one.ids), name)
                remarks = (kept_apart(name),) if entity else ()
                renamed[place] = found._replace(name=new_name, remarks=found.remarks + remarks)
    return renamed


def _assembled(results: list[_Result]) -> Entities:
    """Collect the entities. One takes over the relations that a placeholder held for its name."""
    entities: Entities = {}
    merged = [one.entity for one in results if one.entity]
    own_ids = {entity.ids[0] for entity in merged if entity.ids}
    for entity in sorted(merged, key=lambda entity: entity.placeholder):
        if holder := entities.get(entity.name):
            entity = holder.with_relations(entity.relations)
        elif own_ids.intersection(entity.ids[1:]):  # what was merged into it is apart again
            entity = replace(entity, ids=(entity.ids[0], *(one for one in entity.ids[1:] if one not in own_ids)))
        entities[entity.name] = entity
    return entities


def _settle_moved_facts(moved: list[MovedFact], entities: Entities) -> None:
    """Keep each moved fact in one entity if both sides still have it, and else in none."""
    settled: dict[str, dict[str, Fact | None]] = {}
    for (base, ours, theirs), (first, *others) in moved:
        for name in others:
            settled.setdefault(name, {})[base.text] = None
        kept = VersionMerger(PLAIN).fact(base, ours, theirs) if ours and theirs else None
        settled.setdefault(first, {})[base.text] = kept
    for name, facts in settled.items():
        staying = filter(None, (facts.get(fact.text, fact) for fact in entities[name].facts))
        entities[name] = replace(entities[name], facts=tuple(staying))

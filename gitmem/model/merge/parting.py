"""Entities that one side has parted again, after they were merged into one.

The guest looks new on that side. It must still lose what the other side has since taken out of the merged entity.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import reduce

from gitmem.model.diff import note_lines
from gitmem.model.entity import Entity, Fact
from gitmem.model.markdown.links import blanked
from gitmem.model.merge.decisions import BASE, OURS, THEIRS, Rules, other_side
from gitmem.model.merge.matching import Counterparts
from gitmem.model.merge.versions import VersionMerger
from gitmem.model.text import quote


def with_parted_guests_updated(matches: list[Counterparts], rules: Rules) -> list[Counterparts]:
    hosts = {one: found for found in matches for entity in found.members[BASE] for one in entity.ids[1:]}

    def updated(found: Counterparts) -> Counterparts:
        is_new = len(found.entities) == 1 and not found.members[BASE]
        host = hosts.get(found.entities[0].identity[0]) if is_new else None
        return _parted_from(host, found, rules) if host else found

    return list(map(updated, matches)) if hosts else matches


def _parted_from(host: Counterparts, found: Counterparts, rules: Rules) -> Counterparts:
    """Give a guest what the other side has done to its part of the host. The host's base is changed to suit."""
    side, guest = OURS if found.members[OURS] else THEIRS, found.entities[0]
    base, own, other = host.versions[BASE], host.versions[side], host.versions[other_side(side)]
    if base and other is None:  # it was deleted, guest and all
        found.members[BASE].append(guest)
    if not (base and other) or base == other:
        return found
    corrections = _corrections(base, other, host.corrected[other_side(side)], rules)
    as_it_was = guest if rules.prefer_ours else _as_in_base(guest, base, found.corrected[side])
    corrected = _corrected(as_it_was, corrections)
    result = _updated(corrected, _corrected(base, corrections), other)
    if own:
        leaving = {old: new for old, new in corrections.items() if old not in _facts(own)}
        host.members[BASE][:] = (
            _as_changed_since(_corrected(one, leaving), corrected, own, other) for one in host.members[BASE]
        )
    decisions = list[str]()
    if as_it_was != guest:  # its own side has changed some of that too
        stated = {**host.corrected, side: found.corrected[side]}
        merger = VersionMerger(rules, found._replace(corrected=stated, name=guest.name))
        merged = merger.entity((as_it_was, guest, result) if side == OURS else (as_it_was, result, guest))
        result, decisions = replace(result, facts=(merged or result).facts), merger.decisions
    found.members[side][0] = result
    # What looked newly added to the guest was in doubt only until its host was known.
    gone = [quote(fact.text) for key, fact in _facts(guest).items() if key not in _facts(result)]
    open_remarks = (said for said in found.remarks if not _names_only(said, gone))
    return found._replace(remarks=(*open_remarks, *decisions))


def _names_only(remark: str, quoted: list[str]) -> bool:
    rest = reduce(lambda text, one: text.replace(one, ""), quoted, remark)
    return rest != remark and '"' not in rest and " more " not in rest


def _as_in_base(guest: Entity, base: Entity, stated: Mapping[str, str]) -> Entity:
    """Return the guest without the corrections and the marks that its own side has given to the base's facts."""
    had = _facts(base)
    earlier = {new: had[old] for old, new in stated.items() if old in had}
    facts = (
        had[key]._replace(text=fact.text) if (key := blanked(fact.text)) in had else earlier.get(key, fact)
        for fact in guest.facts
    )
    return replace(guest, facts=()).with_facts(facts)


def _facts(entity: Entity) -> dict[str, Fact]:
    return {blanked(fact.text): fact for fact in entity.facts}


def _lines(entity: Entity) -> set[str]:
    return set(note_lines(blanked(entity.note))) - {""}


def _corrections(base: Entity, other: Entity, stated: Mapping[str, str], rules: Rules) -> dict[str, Fact]:
    """Map each fact of the base that the other side has corrected to what it is now."""
    had, has = _facts(base), _facts(other)
    found = {old: has[new] for old, new in stated.items() if new in has}
    for fact in (has[key] for key in has.keys() - had.keys()):
        found |= dict.fromkeys(map(blanked, rules.earlier(other, fact.text)), fact)
    return {old: new for old, new in found.items() if old in had and old not in has}


def _corrected(entity: Entity, corrections: Mapping[str, Fact]) -> Entity:
    return replace(entity, facts=()).with_facts(corrections.get(blanked(fact.text), fact) for fact in entity.facts)


def _updated(guest: Entity, base: Entity, other: Entity) -> Entity:
    had, has = _facts(base), _facts(other)
    facts = (
        has[key]._replace(text=fact.text) if key in had and has[key][1:] != had[key][1:] else fact
        for fact in guest.facts
        if (key := blanked(fact.text)) in has or key not in had
    )
    gone_lines = _lines(base) - _lines(other)
    # A relation's target may have been renamed, so it has only gone if there are fewer of its type.
    fewer = Counter(kind for kind, _ in base.relations) - Counter(kind for kind, _ in other.relations)
    return replace(
        guest,
        facts=tuple(facts),
        note="\n".join(line for line in note_lines(guest.note) if blanked(line) not in gone_lines),
        relations=tuple(one for one in guest.relations if one in other.relations or one.type not in fewer),
    )


def _as_changed_since(base: Entity, guest: Entity, own: Entity, other: Entity) -> Entity:
    """Make the later changes to what the guest takes along in the base too, so that the host gives that up cleanly."""
    leaving, has = _facts(guest).keys() - _facts(own).keys(), _facts(other)
    marked = (has[key]._replace(text=fact.text) for key, fact in _facts(base).items() if key in leaving and key in has)
    gone = _lines(guest) - _lines(own) - _lines(other)
    note = "\n".join(line for line in note_lines(base.note) if blanked(line) not in gone)
    return replace(base.with_facts(marked), note=note)

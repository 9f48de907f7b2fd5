"""What a person does to keep memory true. Each takes what the functions in `writes` take."""

from dataclasses import replace

from simulation.ledger import NOTED, Seen, items_in, key, subject, wording
from simulation.world import options
from simulation.writes import NothingToDo, add_fact, items_of, new_text, some, some_fact

from gitmem.errors import Outdated, Refused
from gitmem.memory import conflicts, facts
from gitmem.memory.upkeep import moving, sides, tidy
from gitmem.memory.upkeep.editing import save_edited
from gitmem.model.entity import Fact
from gitmem.model.facts import fact_id
from gitmem.model.markdown import entity_file


def correct(world, machine, scope, chance):
    name, old = some_fact(world, chance, world.see(scope), lambda fact: not fact.retracted)
    text = (
        " ".join([key(old.text), world.fresh("wording"), *old.text.partition(" see ")[1:]]).replace("  ", " ").strip()
    )
    world.tell(scope, f"correct {old.text} of {name} to {text}")
    with world.changing(scope, added=[wording(text)], removed=[wording(old.text)]):
        facts.update(scope, options(), fact_id(name, old.text), text=text)


def give_an_end(world, machine, scope, chance):
    _mark(world, scope, chance, until=chance.choice(["2020-01-01", "2021-01-01", "2999-01-01"]))


def pin(world, machine, scope, chance):
    _mark(world, scope, chance, tier=chance.choice(["working", "working", "confirmed"]))


def give_a_cue(world, machine, scope, chance):
    _mark(world, scope, chance, when=chance.choice(["deploying", "testing"]))


def _mark(world, scope, chance, **marks):
    name, old = some_fact(
        world, chance, world.see(scope), lambda fact: not fact.replaces and fact._replace(**marks) != fact
    )
    world.tell(scope, f"mark {old.text} of {name} with {marks}")
    was, now = items_in(old), items_in(old._replace(**marks))
    with world.changing(scope, added=now - was, removed=was - now):
        facts.update(scope, options(), fact_id(name, old.text), **marks)


def settle(world, machine, scope, chance):
    """It may touch only what the two sides differ in."""
    waiting = conflicts.waiting(scope)
    decision = some(chance, [one.decision for one in waiting])
    both, number = scope.read(lambda view: sides.sides_of(view, decision).both), chance.randrange(3)
    before, known = world.see(scope), world.known[scope.tip]
    world.tell(scope, f"settle {decision}: {both[number].lines if both[number:] else 'as merged'}")
    try:
        if both[number:]:
            outcome = sides.keep_side(scope, options(), decision, number)
        else:
            outcome = conflicts.dismiss(scope, options(), [decision])
    except Outdated:
        return
    assert outcome.commit, "an answer is no commit"
    assert decision not in [one.decision for one in conflicts.waiting(scope)], "an answered conflict is still open"
    at_stake = [Seen(side.entities.values()).items for side in both] or [set(), set()]
    after, added, removed = world.accept(scope, known, before)
    differing = {subject(item) for item in at_stake[0] ^ at_stake[1]} | world.ledger.unchecked
    is_deletion = not all(side.entities for side in both)
    assert is_deletion or set(map(subject, added | removed)) <= differing, f"settling changed {added | removed}"
    world.ledger.deleted |= set(before.identities.values()) - set(world.see(scope).identities.values())
    if both[number:]:
        kept, note = (at_stake[number] - at_stake[1 - number]) & world.see(scope).items, NOTED + world.fresh("answer")
        world.answers.append((note, kept, removed))
        after = world.ledger.record(after, {note, *(kept if removed else ())})
    world.check(scope, after)
    world.effects[outcome.commit] = added, removed


def edit_in_an_editor(world, machine, scope, chance):
    """An agent writes while the editor is open."""
    seen = world.see(scope)
    name = some(chance, seen.entities)
    opened, text = scope.read(lambda view: view.present.get(name)), new_text(world, chance, seen, seen.identities[name])
    add_fact(world, machine, scope, chance)
    world.tell(scope, f"add {text} to {name} in an editor, opened before that")
    with world.changing(scope, added=items_in(Fact(text))):
        save_edited(scope, options(), opened, entity_file.render(replace(opened, facts=(*opened.facts, Fact(text)))))


def move(world, machine, scope, chance):
    """An entity or a fact goes between a scope and its fork, which may have it already or merge it back."""
    target = machine.store.scope("fork" if scope.name == "main" else "main")
    if not target.tip:
        raise NothingToDo
    here, there = world.see(scope), world.see(target)
    name, fact = some_fact(world, chance, here)
    is_whole, going = chance.random() < 0.5, items_of(here, name)
    going = going if is_whole else items_in(fact)
    namesakes = {other for other, entity in there.entities.items() if set(entity.ids) & set(here.entities[name].ids)}
    if namesakes != there.entities.keys() & {name} or going & there.items - items_of(there, name):
        raise NothingToDo  # the name means another entity there, which the ledger cannot follow
    world.tell(scope, f"move {name if is_whole else fact.text} to {target.name}")
    ours, theirs = world.known[scope.tip], world.known[target.tip]
    try:
        moving.move(scope, target, options(), name if is_whole else fact_id(name, fact.text))
    except Refused:
        assert (world.see(scope).items, world.see(target).items) == (here.items, there.items)
        return
    world.ledger.unmarked |= going
    world.copied.add(here.identities[name])
    if is_whole:
        world.ledger.deleted.add(here.identities[name])
    for item in going:
        world.ledger.targets.pop(item, None)  # its link may mean another entity there
    arrived = world.see(target)
    assert {item for item in going if subject(item) == item} <= arrived.items, "the move lost something"
    world.check(scope, world.ledger.record(ours, removed=going))
    # The move states them there, even those that it had. Which scope is merged into which then decides if they stay.
    world.check(
        target, world.ledger.record(world.accept(target, theirs, there)[0], added=going & there.items & arrived.items)
    )


def tidy_up(world, machine, scope, chance):
    """Any fix may be chosen, and none takes a fact or a line away."""
    found = tidy.findings(scope)
    if not found:
        raise NothingToDo
    finding = chance.choice(found)
    fix = finding.fixes[some(chance, finding.fixes)]
    world.tell(scope, f"tidy: {finding.reason}: {fix.says}")
    before, known = world.see(scope), world.known[scope.tip]
    tidy.apply(scope, options(), fix)
    for item in (item for name in finding.entities for item in items_of(before, name)):
        world.ledger.targets.pop(item, None)  # the person has chosen where it leads
    if finding.kind == "twins":
        world.ledger.join(*(before.identities[name] for name in finding.entities))
    after, _, removed = world.accept(scope, known, before)
    assert all(item.startswith(("relation", "ended")) for item in removed), f"tidy removed {removed}"
    world.check(scope, after)

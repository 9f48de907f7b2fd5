"""What a person does to keep memory true. Each takes what the functions in `writes` take."""

from dataclasses import replace

from simulation.ledger import RETRACTED, key
from simulation.world import options
from simulation.writes import NothingToDo, add_fact, items_of, new_text, some, some_fact

from gitmem.errors import Refused
from gitmem.memory import facts
from gitmem.memory.upkeep import moving, tidy
from gitmem.memory.upkeep.editing import save_edited
from gitmem.model.entity import Fact
from gitmem.model.facts import fact_id
from gitmem.model.markdown import entity_file


def correct(world, machine, scope, chance):
    seen = world.see(scope)
    name, old = some_fact(chance, seen, lambda fact: not fact.retracted)
    text = new_text(world, chance, seen, seen.identities[name])
    world.tell(scope, f"correct {old.text} of {name} to {text}")
    with world.changing(scope, added=[key(text)], removed=[key(old.text)]):
        facts.update(scope, options(), fact_id(name, old.text), text=text)


def give_an_end(world, machine, scope, chance):
    """It takes the scope to format 2, on one machine before the others."""
    name, fact = some_fact(chance, world.see(scope))
    until = chance.choice(["2020-01-01", "2021-01-01", "2999-01-01"])
    world.tell(scope, f"{fact.text} of {name} holds until {until}")
    with world.changing(scope):
        facts.update(scope, options(), fact_id(name, fact.text), until=until)


def edit_in_an_editor(world, machine, scope, chance):
    """An agent writes while the editor is open."""
    seen = world.see(scope)
    name = some(chance, seen.entities)
    opened, text = scope.read(lambda view: view.present.get(name)), new_text(world, chance, seen, seen.identities[name])
    add_fact(world, machine, scope, chance)
    world.tell(scope, f"add {text} to {name} in an editor, opened before that")
    with world.changing(scope, added=[key(text)]):
        save_edited(scope, options(), opened, entity_file.render(replace(opened, facts=(*opened.facts, Fact(text)))))


def move(world, machine, scope, chance):
    """An entity or a fact goes between a scope and its fork, which may have it already or merge it back."""
    target = machine.store.scope("fork" if scope.name == "main" else "main")
    if not target.tip:
        raise NothingToDo
    here, there = world.see(scope), world.see(target)
    name, fact = some_fact(chance, here)
    is_whole, going = chance.random() < 0.5, items_of(here, name)
    going = going if is_whole else going & {key(fact.text), RETRACTED + key(fact.text)}
    if there.identities.get(name) not in (None, here.identities[name]) or going & there.items - items_of(there, name):
        raise NothingToDo  # the name means another entity there, which the ledger cannot follow
    world.tell(scope, f"move {name if is_whole else fact.text} to {target.name}")
    ours, theirs = world.known[scope.tip], world.known[target.tip]
    try:
        moving.move(scope, target, options(), name if is_whole else fact_id(name, fact.text))
    except Refused:
        assert (world.see(scope).items, world.see(target).items) == (here.items, there.items)
        return
    if is_whole:
        world.ledger.deleted.add(here.identities[name])
    for item in going:
        world.ledger.targets.pop(item, None)  # its link may mean another entity there
    arrived = world.see(target)
    assert {item for item in going if item.removeprefix(RETRACTED) == item} <= arrived.items, "the move lost something"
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
    after, _, removed = world.accept(scope, known, before)
    assert all(item.startswith("relation") for item in removed), f"tidy removed {removed}"
    world.check(scope, after)

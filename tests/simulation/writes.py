"""What agents and commands do. Each takes the world, a machine, one of its scopes and a source of chance."""

from simulation.ledger import NOTED, RETRACTED, items_in, key, subject, wording
from simulation.world import options

from gitmem.errors import NotFound, Refused
from gitmem.memory import facts, graph, scopes
from gitmem.memory.history.restore import list_deleted, restore_one
from gitmem.memory.history.revert import latest_change, revert_commit, undo_commit
from gitmem.memory.notes.edit import rename_entity, set_note
from gitmem.model.entity import Edge, Fact, Node
from gitmem.model.facts import fact_id
from gitmem.store.transaction import transaction

TYPES = ("person", "thing")


def some(chance, choices, number=1):
    if len(choices) < number:
        raise NothingToDo
    chosen = chance.sample(sorted(choices), number)
    return chosen[0] if number == 1 else chosen


class NothingToDo(Exception):
    """The step needs something that the scope lacks, and is skipped."""


def free_name(world, chance, seen):
    return some(chance, set(world.name_pool) - {*seen.entities})


def new_text(world, chance, seen, owner, kind="fact"):
    """A text that nothing else has, and that may link to another entity."""
    text = world.fresh(kind)
    world.ledger.owners[text] = owner
    if seen.entities and chance.random() < 0.25:
        target = some(chance, seen.entities)
        world.ledger.targets[text] = seen.identities[target]
        return f"{text} see [[{target}]]"
    return text


def some_fact(world, chance, seen, wanted=lambda fact: True):
    facts = ((name, fact) for name, one in seen.entities.items() for fact in one.facts)
    return some(chance, [one for one in facts if wanted(one[1]) and key(one[1].text) not in world.ledger.unchecked])


def items_of(seen, name):
    return {item for item, places in seen.places.items() if any(place.name == name for place in places)}


def create(world, machine, scope, chance):
    seen, known, kind = world.see(scope), world.known[scope.tip], chance.choice(TYPES)
    name, texts = (
        free_name(world, chance, seen),
        [new_text(world, chance, seen, None) for _ in range(chance.randrange(3))],
    )
    world.tell(scope, f"create {name}, a {kind}, with {texts}")
    graph.create_entities(scope, options(), [Node(name, kind, texts)])
    identity = world.see(scope).identities[name]
    assert identity not in world.ledger.owners.values(), "kind='misplaced': a new entity is taken for an old one"
    world.ledger.owners |= dict.fromkeys([NOTED + identity, *map(key, texts)], identity)
    added = {item for text in texts for item in items_in(Fact(text))}
    world.check(scope, world.ledger.record(known, {NOTED + identity, *added}))
    world.effects[scope.tip] = added, set()


def add_fact(world, machine, scope, chance):
    seen = world.see(scope)
    name, tier = some(chance, seen.entities), chance.choice(["confirmed", "tentative", "working"])
    text = new_text(world, chance, seen, seen.identities[name])
    world.tell(scope, f"add {text} to {name}, {tier}")
    with world.changing(scope, added=items_in(Fact(text, tier))):
        facts.save(scope, options(), text, tier, entity=name)


def replace_fact(world, machine, scope, chance):
    """A guess waits to replace the old fact until someone confirms it."""
    seen = world.see(scope)
    (name, old), tier = (
        some_fact(world, chance, seen, lambda fact: fact.trusted),
        chance.choice(["confirmed", "tentative"]),
    )
    text = new_text(world, chance, seen, seen.identities[name])
    world.tell(scope, f"replace {old.text} of {name} with {text}, {tier}")
    retracted = [RETRACTED + key(old.text)] if tier == "confirmed" else []
    with world.changing(scope, added=[*items_in(Fact(text, tier, when=old.when)), *retracted]):
        facts.save(scope, options(), text, tier, entity=name, replaces=fact_id(name, old.text))


def confirm(world, machine, scope, chance):
    seen = world.see(scope)
    name, guess = some_fact(world, chance, seen, lambda fact: fact.tier == "tentative" and not fact.retracted)
    old = [f for one in seen.entities.values() for f in one.facts if fact_id(one.name, f.text) == guess.replaces]
    world.tell(scope, f"confirm {guess.text} of {name}")
    with world.changing(scope, added=[RETRACTED + key(fact.text) for fact in old if not fact.retracted]):
        facts.update(scope, options(), fact_id(name, guess.text), "confirmed")


def retract(world, machine, scope, chance):
    name, fact = some_fact(world, chance, world.see(scope), lambda fact: not fact.retracted)
    world.tell(scope, f"retract {fact.text} of {name}")
    with world.changing(scope, added=[RETRACTED + key(fact.text)]):
        facts.update(scope, options(), fact_id(name, fact.text), retracted=True)


def remove_fact(world, machine, scope, chance):
    name, fact = some_fact(world, chance, world.see(scope))
    world.tell(scope, f"remove {fact.text} from {name}")
    with world.changing(scope, removed=items_in(fact)):
        graph.delete_observations(scope, options(), [(name, [fact.text])])


def relate(world, machine, scope, chance):
    seen, kind = world.see(scope), world.fresh("relation")
    source, target = some(chance, seen.entities, 2)
    world.ledger.owners[kind], world.ledger.targets[kind] = seen.identities[source], seen.identities[target]
    world.tell(scope, f"relate {source} to {target} by {kind}")
    with world.changing(scope, added=[kind]):
        graph.create_relations(scope, options(), [Edge(source, kind, target)])


def edit_note(world, machine, scope, chance):
    seen = world.see(scope)
    name = some(chance, seen.entities)
    lines, added, removed = seen.entities[name].note.splitlines(), [], []
    if any(lines) and chance.random() < 0.3:
        removed.append(some(chance, list(filter(None, lines))))
        lines.remove(removed[0])
    else:
        added.append(new_text(world, chance, seen, seen.identities[name], "line"))
        lines.insert(chance.randint(0, len(lines)), added[0])
    world.tell(scope, f"set the note of {name} to {lines}")
    with world.changing(scope, list(map(key, added)), list(map(key, removed))):
        set_note(scope, options(), name, "\n".join(lines))


def delete(world, machine, scope, chance):
    seen = world.see(scope)
    name = some(chance, seen.entities)
    incoming = {kind for one in seen.entities.values() for kind, target in one.relations if target == name}
    world.tell(scope, f"delete {name}")
    world.ledger.deleted.add(seen.identities[name])
    with world.changing(scope, removed=items_of(seen, name) | incoming):
        graph.delete_entities(scope, options(), [name])


def rename(world, machine, scope, chance):
    """Plainly, in a chain or in a swap, and in several commits or in one."""
    seen, kind = world.see(scope), chance.choice(["plain", "plain", "chain", "swap"])
    free = free_name(world, chance, seen)
    one, other = some(chance, seen.entities, 2) if kind != "plain" else (some(chance, seen.entities), None)
    steps = {"plain": [(one, free)], "chain": [(one, free), (other, one)]}.get(
        kind, [(one, free), (other, one), (free, other)]
    )
    at_once = len(steps) > 1 and chance.random() < 0.3
    world.tell(scope, f"rename {steps}" + " in one commit" * at_once)
    if at_once:
        with world.changing(scope), transaction(scope, options()):
            for old, new in steps:
                rename_entity(scope, options(), old, new)
    for old, new in [] if at_once else steps:
        with world.changing(scope):
            rename_entity(scope, options(), old, new)
    expected = dict(seen.identities)
    for old, new in steps:
        expected[new] = expected.pop(old)
    assert world.see(scope).identities == expected, "kind='misnamed'"


def merge_entities(world, machine, scope, chance):
    seen = world.see(scope)
    guest, host = some(chance, seen.entities, 2)
    world.ledger.join(seen.identities[guest], seen.identities[host])
    world.tell(scope, f"merge {guest} into {host}")
    with world.changing(scope):
        rename_entity(scope, options(), guest, host)


def revert(world, machine, scope, chance):
    entries = scope.read(lambda view: list(view.history.select()))
    entry = some(chance, [entry for entry in entries if entry.commit in world.effects][:8])
    world.tell(scope, f"revert {entry.message.subject!r}")
    _take_back(world, scope, lambda: revert_commit(scope, options(), entry.commit))


def undo_last(world, machine, scope, chance):
    world.tell(scope, "undo")
    try:
        if not (change := latest_change(scope, options().actor)):
            return
        outcome = _take_back(world, scope, lambda: undo_commit(scope, options(), change.entry.commit))
    except Refused:
        return
    assert {entry.message.run for entry in outcome.value} <= machine.made_here | {None}, "it undid another's commit"


def _take_back(world, scope, revert):
    """It may change only what the commit changed, and must remove each fact that nothing has touched since."""
    before, known = world.see(scope), world.known[scope.tip]
    outcome = revert()
    after, added, removed = world.accept(scope, known, before)
    for entry in outcome.value:
        if entry.commit in world.effects:
            came, went = world.effects[entry.commit]
            plain = {item for item in added | removed if item == subject(item)} - world.ledger.unchecked
            assert removed & plain <= came, f"the revert removed {removed - came}"
            assert added & plain <= went or outcome.decisions, f"the revert brought back {added - went}"
            untouched = {
                item
                for item in came
                if item.startswith("fact") and _events(world, item) == _events(world, wording(item)) == 1
            }
            left = untouched & world.see(scope).items - world.ledger.unchecked
            assert not left or outcome.decisions, f"the revert left {left}"
    world.ledger.deleted |= set(before.identities.values()) - set(world.see(scope).identities.values())
    world.check(scope, after, outcome.decisions)
    if outcome.commit:
        world.effects[outcome.commit] = added, removed
    return outcome


def _events(world, item):
    return sum(event.item == item for event in world.ledger.events)


def restore_entity(world, machine, scope, chance):
    """A deleted entity comes back, or one that is there goes back a version."""
    before, known = world.see(scope), world.known[scope.tip]
    name = some(chance, [name for name, _ in list_deleted(scope)] or before.entities)
    world.tell(scope, f"restore {name}")
    try:
        outcome = restore_one(scope, options(), name)
    except NotFound:
        return
    after, _, removed = world.accept(scope, known, before)
    assert removed <= items_of(before, name), f"the restore removed {removed}"
    world.check(scope, after, outcome.decisions)


def fork(world, machine, scope, chance):
    main, new = machine.store.scope("main"), machine.store.scope("fork")
    if new.tip:
        raise NothingToDo
    world.tell(main, "fork")
    scopes.fork(main, new, options())
    world.check(new, world.known[main.tip])


def merge_scopes(world, machine, scope, chance):
    source, squash = machine.store.scope("fork" if scope.name == "main" else "main"), chance.random() < 0.25
    if not source.tip:
        raise NothingToDo
    world.tell(scope, f"merge {source.name}" + ", squashed" * squash)
    before, ours, theirs = world.see(scope), world.known[scope.tip], world.known[source.tip]
    outcome = scopes.merge(source, scope, options(), squash)
    if outcome.commit and outcome.value:
        world.check(scope, ours | theirs, outcome.decisions, shared=ours & theirs)
    elif outcome.commit:
        world.is_rewritten = True
        world.check_copy(scope, before, ours, theirs, world.see(source), outcome.decisions)

"""Seeded histories of two people, in which Ann accepts nothing."""

import os
import random
from contextlib import suppress

import pytest
from support import OPTIONS

from gitmem.errors import GitmemError
from gitmem.memory import fact_lists, facts, review
from gitmem.memory.history.revert import revert_commit
from gitmem.memory.notes.edit import rename_entity
from gitmem.memory.upkeep.undoing import undo

STEPS = 30


def act(chance, scope, name, number, only_own):
    """Make one change. What Ann's agent pins is worded "ann pins", and all that Bob writes has his name."""
    listed = [*fact_lists.list_facts(scope).entries, *fact_lists.list_facts(scope, retracted=True).entries]
    listed = [one for one in listed if one.text.startswith(name) or not only_own]
    fact, commits = chance.choice(listed or [None]), scope.read(lambda view: list(view.history.select()))
    kind = chance.choice(["save", "save", "correct", "retract", "bring back", "tier", "revert", "undo", "rename"])
    if kind == "save" or not fact:
        tier, entity = chance.choice(["working", "confirmed"]), chance.choice([None, "Db", "Web"])
        facts.save(scope, OPTIONS, f"{name} {'pins' if tier == 'working' else 'says'} w{number}", tier, entity=entity)
    elif kind == "correct":
        facts.update(scope, OPTIONS, fact.id, text=f"{fact.text} {name}{number}")
    elif kind in ("retract", "bring back"):
        facts.update(scope, OPTIONS, fact.id, retracted=kind == "retract")
    elif kind == "tier":
        facts.update(scope, OPTIONS, fact.id, "confirmed" if name == "ann" else chance.choice(["working", "confirmed"]))
    elif kind == "undo":
        undo(scope.store, scope, OPTIONS)
    elif kind == "revert" and not only_own:
        revert_commit(scope, OPTIONS, chance.choice([one for one in commits if one.message.op != "pull"]).commit)
    elif kind == "rename" and fact.about and not only_own and name == "bob":
        rename_entity(scope, OPTIONS, fact.entity, f"bob{number}")


@pytest.mark.parametrize("only_own", [False, True], ids=["anything goes", "each keeps to their own"])
@pytest.mark.parametrize("seed", range(int(os.environ.get("PIN_SEEDS", 4))))
def test_none_of_bobs_words_is_ever_pinned_and_anns_pins_hold_if_he_leaves_them(pair, seed, only_own):
    chance, ann, stated = random.Random(seed), pair[0].main, set()
    pair[1].run("config", "set", "user.name", "Bob")
    for number in range(STEPS):
        name, machine = chance.choice(list(zip(("ann", "bob"), pair, strict=True)))
        before = {(one.about, one.text) for one in fact_lists.list_facts(ann, "working").entries}
        with suppress(GitmemError):
            act(chance, machine.main, name, number, only_own)
        if name == "ann":  # she has then seen the entity's name
            stated |= {(one.about, one.text) for one in fact_lists.list_facts(ann, "working").entries} - before
        if chance.random() < 0.5:
            machine.run("sync")

        waiting = {entry for entry, _ in review.waiting_pins(ann).facts}
        for entry in fact_lists.list_facts(ann, "working").entries:
            is_anns = entry.text.startswith("ann pins") and "bob" not in entry.text
            is_anns = is_anns and ("bob" not in entry.about or (entry.about, entry.text) in stated)
            assert entry in waiting or is_anns, number
            assert not (only_own and is_anns and entry in waiting), number

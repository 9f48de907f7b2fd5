"""Each kind of conflict shows both sides with their authors, and either can be kept."""

from dataclasses import replace

import pytest
from support import OPTIONS, create, observe, relate, relations, run

from gitmem.memory import conflicts, graph, scopes
from gitmem.memory.notes.edit import delete_note, rename_entity
from gitmem.memory.upkeep.editing import save_note
from gitmem.memory.upkeep.sides import keep_side, sides_of
from gitmem.model.entity import Fact
from gitmem.model.tiers import spoken
from gitmem.store.actor import Actor
from gitmem.store.write.options import WriteOptions

OURS, THEIRS = WriteOptions(Actor("ours")), WriteOptions(Actor("theirs"))


def setting(**fields):
    return lambda scope, options: scope.write("test", options, lambda d: d.put(replace(d.get("Plan"), **fields)))


def renaming(name):
    return lambda scope, options: rename_entity(scope, options, "Plan", name)


def shown(scope):
    (one, *_) = conflicts.waiting(scope)
    return one, scope.read(lambda view: sides_of(view, one.decision).both)


def keep(scope, one, number):
    return keep_side(scope, OPTIONS, one.decision, number)


@pytest.mark.parametrize("is_copied", [False, True])
@pytest.mark.parametrize(
    ("ours", "theirs", "lines", "kept"),
    [
        (setting(note="Friday"), setting(note="Sunday"), ["Friday", "Sunday"], lambda one: one.note),
        (setting(type="b"), setting(type="a"), ["type: b", "type: a"], lambda one: f"type: {one.type}"),
        (renaming("A"), renaming("B"), ["name: A", "name: B"], lambda one: f"name: {one.name}"),
        (
            setting(facts=(Fact("Old", "working"),)),
            setting(facts=(Fact("Old", "tentative"),)),
            ["Old (pinned)", "Old (tentative)"],
            lambda one: f"Old ({spoken(one.facts[0].tier)})",
        ),
    ],
)
def test_either_side_is_kept_and_later_work_stays(store, scope, ours, theirs, lines, kept, is_copied):
    create(scope, "Plan", "Old")
    setting(note="Monday")(scope, OPTIONS)
    create(scope, "Reader")
    relate(scope, "Reader", "Plan")
    scopes.fork(scope, fork := store.scope("fork"), OPTIONS)
    ours(scope, OURS)
    observe(scope, relations(scope)[0][1], "By a third")
    theirs(fork, THEIRS)
    scopes.merge(fork, scope, OPTIONS, squash=is_copied)
    one, sides = shown(scope)

    authors = {line: side.written.message.client for side in sides for line in side.lines}
    assert authors == dict(zip(lines, ["ours", "test" if is_copied else "theirs"], strict=True))
    for number, side in enumerate(sides):
        outcome = keep(scope, one, number)
        now = graph.get(scope, relations(scope)[0][1])
        assert ([kept(now)], now.facts[-1].text) == (side.lines, "By a third")
        if outcome.commit:
            run("revert", outcome.commit)
        assert conflicts.waiting(scope)


def test_a_deletion_is_a_side(store, scope):
    create(scope, "Plan", "Old")
    scopes.fork(scope, fork := store.scope("fork"), OPTIONS)
    delete_note(scope, OURS, "Plan")
    observe(fork, "Plan", "New")
    scopes.merge(fork, scope, OPTIONS)
    one, sides = shown(scope)

    assert sorted((side.lines, bool(side.entities)) for side in sides) == [([], False), (["Old", "New"], True)]
    keep(scope, one, [bool(side.entities) for side in sides].index(False))
    assert graph.read_graph(scope)["entities"] == []


def test_an_edit_that_clashes_is_a_conflict_too(scope):
    create(scope, "Plan")
    setting(note=(opened := "Intro\n\nMonday"))(scope, OPTIONS)
    setting(note="Intro\n\nFriday")(scope, THEIRS)
    observe(scope, "Plan", "By a third")
    save_note(scope, OURS, "Plan", "Intro\n\nSunday", opened)
    one, sides = shown(scope)

    assert [(side.written.message.client, side.lines) for side in sides] == [
        ("theirs", ["Friday"]),
        ("ours", ["Sunday"]),
    ]
    keep(scope, one, 1)
    assert graph.get(scope, "Plan").note == "Intro\n\nSunday"

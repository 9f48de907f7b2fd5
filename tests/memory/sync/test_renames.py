"""What one machine adds follows its entity through whatever the other has renamed, whichever of them merges."""

import pytest
from support import OPTIONS, assert_git_agrees, create, delete, git, observations, observe, relate, relations

from gitmem.memory import facts
from gitmem.memory.notes.edit import rename_entity, set_note
from gitmem.store.transaction import transaction

pytestmark = pytest.mark.slow


@pytest.fixture(params=["the renamer merges", "the writer merges"])
def sync(request, pair):
    def both():
        first, second = pair if request.param == "the writer merges" else reversed(pair)
        for machine in (first, second, first):
            machine.run("sync")
        assert first.tree() == second.tree()
        assert_git_agrees(second.main.path)

    return both


def rename(scope, *steps):
    for old, new in steps:
        rename_entity(scope, OPTIONS, old, new)


def rename_at_once(scope, *steps):
    with transaction(scope, OPTIONS):
        rename(scope, *steps)


def move_files(scope, *steps):
    for old, new in steps:
        (scope.path / f"person/{old}.md").rename(scope.path / f"person/{new}.md")


def move_with_git(scope, *steps):
    scope.folder.settle_index()
    move_files(scope, *steps)
    git(scope.path, "add", "--all")
    git(scope.path, "commit", "-m", "Rename")


EACH_WAY = pytest.mark.parametrize("made_by", [rename, rename_at_once, move_files, move_with_git])
SWAP = ("X", "Spare"), ("Y", "X"), ("Spare", "Y")


def start_with(pair, *names):
    one, two = pair
    delete(one.main, "Alice")
    for name in names:
        create(one.main, name, f"Was {name}")
    one.run("sync")
    two.run("sync")
    return one.main, two.main


def texts(scope, name):
    return scope.read(lambda view: [(fact.text, fact.retracted) for fact in view.present.get(name).facts])


@EACH_WAY
def test_facts_follow_a_chain_of_renames(pair, sync, made_by):
    one, two = start_with(pair, "Plan", "Draft")
    made_by(one, ("Plan", "Old plan"), ("Draft", "Plan"))
    observe(two, "Plan", "For the plan")
    observe(two, "Draft", "For the draft")
    sync()

    assert observations(one) == {"Old plan": ["Was Plan", "For the plan"], "Plan": ["Was Draft", "For the draft"]}


@EACH_WAY
def test_a_fact_follows_a_swap(pair, sync, made_by):
    one, two = start_with(pair, "X", "Y")
    made_by(one, *SWAP)
    observe(two, "X", "For X")
    sync()

    assert observations(one) == {"X": ["Was Y"], "Y": ["Was X", "For X"]}


@EACH_WAY
def test_a_relation_leads_to_the_renamed_entity_and_not_to_a_newcomer(pair, sync, made_by):
    one, two = start_with(pair, "Lead", "Team")
    made_by(one, ("Lead", "Former lead"))
    one.commit_edits()
    create(one, "Lead", "Is new")
    relate(two, "Team", "Lead")
    sync()

    assert relations(one) == [("Team", "Former lead")]


@EACH_WAY
def test_a_link_that_was_written_to_the_old_name_resolves(pair, sync, made_by):
    one, two = start_with(pair, "Wiki")
    made_by(one, ("Wiki", "Handbook"))
    set_note(two, OPTIONS, "Index", "See [[Wiki|the wiki]].")
    sync()

    assert one.read(lambda view: view.present.get("Index").note) == "See [[Handbook|the wiki]]."


@EACH_WAY
def test_a_retraction_holds_although_a_rename_changes_the_facts_link(pair, sync, made_by):
    one, two = start_with(pair, "X", "Y")
    saved = facts.save(one, OPTIONS, "Works with [[Y]]", "confirmed", entity="X").value
    sync()
    made_by(one, *SWAP)
    facts.update(two, OPTIONS, saved.id, retracted=True)
    sync()

    assert [retracted for _, retracted in texts(one, "Y")] == [False, True]


@EACH_WAY
def test_an_entity_that_both_sides_renamed_keeps_its_facts(pair, sync, made_by):
    one, two = start_with(pair, "X")
    made_by(one, ("X", "A"))
    rename(two, ("X", "B"))
    sync()

    assert observations(one) == {"A": ["Was X"]}


def test_a_fact_for_a_deleted_entity_is_not_given_to_a_namesake_in_silence(pair, sync):
    one, two = start_with(pair)
    create(one, "Lead")
    sync()
    delete(one, "Lead")
    create(one, "Lead", "Is a metal", kind="element")
    observe(two, "Lead", "Runs the team")
    sync()

    assert "another entity has the name" in pair[0].run("conflicts", "--json").stdout
    assert observations(one)["Lead"] == ["Is a metal"]


def test_a_guess_still_replaces_its_fact_after_a_rename_elsewhere(pair, sync):
    one, two = start_with(pair, "X")
    old = facts.save(one, OPTIONS, "Uses port 80", "confirmed", entity="X").value
    sync()
    rename(one, ("X", "Y"))
    facts.save(two, OPTIONS, "Uses port 443", "tentative", entity="X", replaces=old.id)
    sync()
    (guess,) = pair[0].json("list", "--tier", "tentative")["memories"]
    pair[0].run("confirm", guess["id"])

    assert observations(one) == {"Y": ["Was X", "Uses port 443"]}


def test_the_links_of_guesses_and_retracted_facts_follow_a_rename(scope):
    create(scope, "Wiki")
    facts.save(scope, OPTIONS, "May be in [[Wiki]]", "tentative", entity="Guess")
    saved = facts.save(scope, OPTIONS, "Was in [[Wiki]]", "confirmed", entity="Old").value
    facts.update(scope, OPTIONS, saved.id, retracted=True)
    rename(scope, ("Wiki", "Handbook"))

    assert texts(scope, "Guess") + texts(scope, "Old") == [
        ("May be in [[Handbook]]", False),
        ("Was in [[Handbook]]", True),
    ]


def test_an_empty_entity_is_not_taken_for_the_one_that_got_its_former_name_elsewhere(pair):
    one, two = pair
    create(one.main, "Empty", kind="thing")
    for machine in pair:
        machine.run("sync")
    one.run("rename", "Empty", "Acme")
    create(one.main, "Aside", "Is new")
    one.run("sync")
    observe(one.main, "Acme", "Holds tools")
    for old, new in (("Empty", "Aside"), ("Alice", "Empty"), ("Aside", "Alice")):
        two.run("rename", old, new)

    for machine in (two, one):
        machine.run("sync")

    assert observations(one.main)["Acme"] == ["Holds tools"]


def test_an_empty_entity_is_followed_through_a_chain_of_renames_that_is_undone(pair):
    one, two = pair
    create(one.main, "Box", kind="thing")
    create(one.main, "Rex", kind="dog")
    for machine in pair:
        machine.run("sync")
    with transaction(one.main, OPTIONS):
        for old, new in (("Box", "Crate"), ("Rex", "Box")):
            rename_entity(one.main, OPTIONS, old, new)
    one.run("undo")
    observe(two.main, "Rex", "Barks")

    for machine in (one, two):
        machine.run("sync")

    assert observations(two.main)["Rex"] == ["Barks"]

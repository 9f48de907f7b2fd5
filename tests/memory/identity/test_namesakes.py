"""An entity is followed by its id, so that nothing of one ever goes to another that has had its name."""

import re

import pytest
from support import OPTIONS, all_objects, create, delete, git, observations, observe, relate, relations, run, run_json

from gitmem.errors import Refused
from gitmem.memory import facts, graph
from gitmem.memory.history.revert import revert_commit
from gitmem.memory.notes.edit import rename_entity, set_note
from gitmem.model.entity import Edge
from gitmem.model.facts import fact_id
from gitmem.model.notes import CORE_MARK
from gitmem.store.actor import Actor
from gitmem.store.write.options import WriteOptions


@pytest.fixture
def alexes(scope):
    """The commits that took a fact from the first Alex, and that deleted them. A second Alex has come since."""
    create(scope, "Alex", "Is allergic to nuts", "Lives in Oslo")
    create(scope, "Kim")
    relate(scope, "Kim", "Alex")
    removal = graph.delete_observations(scope, OPTIONS, [("Alex", ["Is allergic to nuts"])]).commit
    deletion = delete(scope, "Alex")
    create(scope, "Alex", "Is new here")
    return removal, deletion


def the_other(scope):
    (name,) = (name for name in observations(scope) if re.fullmatch(r"Alex \(\w{6}\)", name))
    return name


def test_a_revert_of_a_change_to_a_deleted_entity_leaves_its_namesake_alone(scope, alexes):
    said = run("revert", alexes[0]).stdout

    assert (observations(scope)["Alex"], "stays deleted" in said) == (["Is new here"], True)


@pytest.mark.parametrize("way", ["revert", "restore", "restore --from"])
def test_a_deleted_entity_comes_back_beside_its_namesake(scope, alexes, way):
    label = run("restore").stdout.split()[-1]
    command = {"revert": ["revert", alexes[1]], "restore": ["restore", label]}
    said = run(*command.get(way, ["restore", "Alex", "--from", alexes[0]])).stdout

    assert observations(scope) == {"Alex": ["Is new here"], the_other(scope): ["Lives in Oslo"], "Kim": []}
    assert (relations(scope), "kept apart" in said) == ([("Kim", the_other(scope))], True)
    assert "No entity has been deleted" in run("restore").stdout


def test_each_namesake_has_a_log_of_its_own(scope, alexes):
    label = run("restore").stdout.split()[-1]

    assert [one["subject"] for one in run_json("log", "Alex", "--json")] == ["Create Alex"]
    assert [one["commit"] for one in run_json("log", label, "--json")][:2] == list(alexes[::-1])


@pytest.mark.parametrize("purged", ["present", "deleted"])
def test_a_purge_takes_one_namesake_and_names_the_other(store, scope, alexes, purged):
    label = run("restore").stdout.split()[-1]

    said = run("purge", "--entity", "Alex" if purged == "present" else label, "--yes").stdout

    left = all_objects(store.root)
    assert ("Is new here" in left, "nuts" in left) == (purged == "deleted", purged == "present")
    assert (f"gitmem purge --entity {label} " in said) == (purged == "present")


def test_a_link_that_was_written_after_a_swap_keeps_its_meaning_when_that_is_reverted(scope):
    create(scope, "Prod", "Has customers")
    create(scope, "Staging", "Has test data")
    prod, staging = (scope.path / f"person/{name}.md" for name in ("Prod", "Staging"))
    contents = prod.read_bytes(), staging.read_bytes()
    staging.write_bytes(contents[0])
    prod.write_bytes(contents[1])
    swap = scope.commit_edits().commit
    create(scope, "Jobs", "Wipe [[Prod]] every night")

    revert_commit(scope, OPTIONS, swap)

    assert observations(scope) == {
        "Jobs": ["Wipe [[Staging]] every night"],
        "Prod": ["Has customers"],
        "Staging": ["Has test data"],
    }


def test_a_rename_is_not_reverted_onto_a_name_that_is_in_use_again(scope):
    create(scope, "Alex", "Is the first")
    renaming = rename_entity(scope, OPTIONS, "Alex", "Alexandra").commit
    create(scope, "Alex", "Is the second")

    assert "kept apart" in run("revert", renaming).stdout
    assert observations(scope) == {"Alex": ["Is the second"], "Alexandra": ["Is the first"]}


def test_what_one_machine_adds_to_an_entity_does_not_reach_the_namesake_that_another_has_made(pair):
    one, two = pair
    delete(one.main, "Alice")
    create(one.main, "Alice", "Is another person")
    observe(two.main, "Alice", "Is allergic to nuts")
    create(two.main, "Kim", "Cooks for [[Alice]]")
    for side in (one, two, one):
        side.run("sync")

    (first,) = observations(one.main).keys() - {"Alice", "Kim"}
    assert observations(one.main) == {
        "Alice": ["Is another person"],
        first: ["Is allergic to nuts"],
        "Kim": [f"Cooks for [[{first}]]"],
    }
    assert "kept apart" in one.run("conflicts").stdout


def test_a_relation_does_not_pass_to_a_namesake_and_is_still_one_relation_afterwards(pair):
    one, two = pair
    create(one.main, "Kim")
    one.run("sync")
    two.run("sync")
    relate(two.main, "Kim", "Alice")
    two.run("sync")
    delete(one.main, "Alice")
    create(one.main, "Alice")
    one.run("sync")
    assert re.fullmatch(r"Alice \(\w+\)", relations(one.main)[0][1])

    delete(two.main, "Kim")
    two.run("sync")
    assert list(observations(two.main)) == ["Alice"]

    delete(one.main, "Alice")
    one.run("restore", one.run("restore").stdout.split()[-1])
    assert (relations(one.main), observations(one.main)["Alice"][0]) == ([("Kim", "Alice")], "Likes tea")


def test_entities_that_were_merged_keep_both_ids_until_that_is_undone(scope):
    def ids(name):
        return re.search("gitmem-id: (.*)", (scope.path / f"person/{name}.md").read_text())[1].split()

    create(scope, "Bob", "Plays chess")
    create(scope, "Robert", "Plays go")
    bob, robert = ids("Bob"), ids("Robert")
    rename_entity(scope, OPTIONS, "Bob", "Robert")
    assert ids("Robert") == robert + bob

    run("undo")
    assert (ids("Bob"), ids("Robert")) == (bob, robert)


def test_two_machines_that_import_one_file_have_the_same_entities(replica, tmp_path):
    (file := tmp_path / "memory.jsonl").write_text('{"type":"entity","name":"A","entityType":"t","observations":["x"]}')
    machines = replica("one"), replica("two")
    for machine in machines:
        machine.run("import", file)

    assert len({git(machine.main.path, "rev-parse", "HEAD:t/A.md") for machine in machines}) == 1


@pytest.mark.parametrize("where", ["here", "on another machine"])
def test_a_guest_that_is_parted_again_does_not_get_back_what_was_taken_out_since(pair, where):
    one, two = pair
    create(one.main, "Ali", "Is wrong", "Is doubtful", "Is nearly right")
    set_note(one.main, OPTIONS, "Ali", "Stays\nGoes")
    relate(one.main, "Ali", "Alice")
    merge = rename_entity(one.main, OPTIONS, "Ali", "Alice").commit
    for side in pair:
        side.run("sync")
    later = one.main if where == "here" else two.main
    graph.delete_observations(later, OPTIONS, [("Alice", ["Is wrong"])])
    graph.delete_relations(later, OPTIONS, [Edge("Alice", "knows", "Alice")])
    facts.update(later, OPTIONS, fact_id("Alice", "Is doubtful"), retracted=True)
    facts.update(later, OPTIONS, fact_id("Alice", "Is nearly right"), text="Is right")
    set_note(later, OPTIONS, "Alice", "Stays")

    revert_commit(one.main, OPTIONS, merge)
    for side in (two, one):
        side.run("sync")

    assert observations(one.main) == {"Ali": ["Is right"], "Alice": ["Likes tea", "Lives in Lisbon"]}
    assert (graph.get(one.main, "Ali").note, relations(one.main)) == ("Stays", [])


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("is_parted_first", [True, False])
@pytest.mark.parametrize(
    ("here", "there", "left", "report"),
    [
        ({"text": "Owns two cats"}, None, [("Owns two cats", False)], "was removed on one side, and changed to"),
        ({"text": "Owns two cats"}, {"retracted": True}, [("Owns two cats", True)], "the correction is retracted too"),
        ({"tier": "working"}, None, [], "was removed on one side and pinned on the other"),
        ({"retracted": True}, {"text": "Owns two cats"}, [("Owns two cats", True)], "the correction is retracted too"),
    ],
)
def test_both_sides_changes_to_a_parted_guests_fact_are_merged_as_any_others(
    pair, here, there, left, report, is_parted_first, first
):
    one, two = pair
    create(one.main, "Ali", "Has a cat")
    ids = graph.get(one.main, "Ali").ids
    merge = rename_entity(one.main, OPTIONS, "Ali", "Alice").commit
    for side in pair:
        side.run("sync")
    if there:
        facts.update(two.main, OPTIONS, fact_id("Alice", "Has a cat"), **there)
    else:
        graph.delete_observations(two.main, OPTIONS, [("Alice", ["Has a cat"])])
    if is_parted_first:
        revert_commit(one.main, OPTIONS, merge)
    facts.update(one.main, OPTIONS, fact_id("Ali" if is_parted_first else "Alice", "Has a cat"), **here)
    if not is_parted_first:
        revert_commit(one.main, OPTIONS, merge)
    for side in (pair[first], pair[1 - first], pair[first]):
        side.run("sync")

    assert [(fact.text, fact.retracted) for fact in graph.get(one.main, "Ali").facts] == left
    assert [fact.text for fact in graph.get(one.main, "Alice").facts] == ["Likes tea", "Lives in Lisbon"]
    assert [report in found["decision"] for found in one.json("conflicts")] == [True]
    assert graph.get(one.main, "Ali").ids == ids


def test_a_removed_relation_stays_removed_though_its_target_was_renamed_and_deleted_elsewhere(pair):
    one, two = pair
    create(one.main, "Kim")
    relate(one.main, "Kim", "Alice")
    for side in pair:
        side.run("sync")
    rename_entity(one.main, OPTIONS, "Alice", "Alicia")
    (one.main.path / "person/Alicia.md").unlink()
    create(one.main, "Bob")
    graph.delete_relations(two.main, OPTIONS, [Edge("Kim", "knows", "Alice")])
    for side in pair:
        side.run("sync")

    assert relations(two.main) == []


def test_an_agents_revert_may_only_mend_the_links_of_a_core_note(scope):
    agent = WriteOptions(Actor("agent", is_agent=True))
    create(scope, "Prod")
    renaming = rename_entity(scope, agent, "Prod", "Live").commit
    for text in ("Never wipe [[Staging]]", "Never wipe [[Live]]"):
        (scope.path / "Rules.md").write_text(f"{CORE_MARK} {text}\n")
        edit = scope.commit_edits().commit

    with pytest.raises(Refused):
        revert_commit(scope, agent, edit)
    revert_commit(scope, agent, renaming)
    assert graph.get(scope, "Rules").note.endswith("Never wipe [[Prod]]")


@pytest.mark.parametrize("is_undone", [True, False])
@pytest.mark.parametrize("purged", ["Alex", "Bob"])
def test_a_purge_takes_a_guest_without_its_host_and_a_host_without_a_guest_that_has_left(
    store, scope, purged, is_undone
):
    create(scope, "Alex", "Has a parrot")
    create(scope, "Bob", "Has a boat")
    rename_entity(scope, OPTIONS, "Alex", "Bob")
    if is_undone:
        run("undo")
    elif purged == "Alex":
        purged = run("purge", "--entity", "Alex", status=1).stderr.split()[-1]
    observe(scope, "Bob", "Sails")

    run("purge", "--entity", purged, "--yes")

    left = {"Alex": ["Has a parrot"]} if is_undone else {}
    assert observations(scope) == (left if purged == "Bob" else {"Bob": ["Has a boat", "Sails"]})
    assert ("boat" if purged == "Bob" else "parrot") not in all_objects(store.root)


def test_a_guest_is_restored_beside_its_host(scope):
    create(scope, "Alex", "Has a parrot")
    create(scope, "Bob")
    rename_entity(scope, OPTIONS, "Alex", "Bob")
    run("restore", "Alex")

    assert observations(scope) == {"Alex": ["Has a parrot"], "Bob": ["Has a parrot"]}
    assert len(set(git(scope.path, "grep", "-h", "gitmem-id").split())) == 3


def test_blame_passes_over_a_merge_that_keeps_a_link_from_a_namesake(pair):
    one, two = pair
    delete(one.main, "Alice")
    create(one.main, "Alice")
    written = create(two.main, "Kim", "Cooks for [[Alice]]")
    for side in pair:
        side.run("sync")

    assert [(part["text"][-3:], part["commit"]) for part in two.json("blame", "Kim")] == [(")]]", written)]

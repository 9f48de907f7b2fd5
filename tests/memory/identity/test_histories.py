"""Short histories in which entities change names, and in which going by names puts something on the wrong one.

Each is named for the seed of the simulation that it was shrunk from.
"""

import pytest
from support import OPTIONS, create, git, observations, observe, relate, relations, write_files

from gitmem.memory import graph
from gitmem.memory.history.revert import revert_commit
from gitmem.memory.notes.edit import rename_entity, set_note
from gitmem.store.transaction import transaction

MAIN = "refs/heads/gitmem/main"


@pytest.fixture
def start(replica, hub):
    """Gives three machines that are in step, and have these entities."""

    def machines_with(fork=False, **entities):
        machines = [replica(name) for name in ("zero", "one", "two")]
        for name, facts in entities.items():
            create(machines[0].main, name, *facts)
        if fork:
            machines[0].run("scope", "fork", "main", "fork")
        for machine in machines:
            machine.run("remote", "add", "origin", hub, "--all")
            machine.run("sync")
        return machines

    return machines_with


def sync(*machines):
    for machine in (*machines, *machines[:-1]):
        machine.run("sync")
    assert len({machine.tree() for machine in machines}) == 1


def rename(scope, *steps):
    for old, new in steps:
        rename_entity(scope, OPTIONS, old, new)


def rename_at_once(scope, *steps):
    with transaction(scope, OPTIONS):
        rename(scope, *steps)


def flatten(hub):
    git(hub, "update-ref", MAIN, git(hub, "commit-tree", "-m", "Flatten", f"{MAIN}^{{tree}}").strip())


def squash_the_fork(hub):
    tree = git(hub, "merge-tree", "--write-tree", MAIN, "gitmem/fork").strip()
    git(hub, "update-ref", MAIN, git(hub, "commit-tree", "-p", MAIN, "-m", "Squash", tree).strip())


def test_115_a_revert_holds_through_a_flattened_history_and_a_rebase(start, hub):
    zero, one, two = start(E=["fact2"])
    two.run("revert", "HEAD")
    two.run("sync")
    flatten(hub)
    git(two.main.path, "pull", "--rebase", hub, "gitmem/main")
    sync(two, zero, one)

    assert observations(zero.main) == {}


def test_173_a_revert_puts_no_fact_on_a_namesake(scope):
    create(scope, "D", "fact2", "fact3")
    create(scope, "B")
    create(scope, "C")
    removal = graph.delete_observations(scope, OPTIONS, [("D", ["fact3"])]).commit
    graph.delete_entities(scope, OPTIONS, ["D"])
    create(scope, "D", "fact9 see [[B]]")
    rename(scope, "BC")
    revert_commit(scope, OPTIONS, removal)

    assert observations(scope) == {"C": [], "D": ["fact9 see [[C]]"]}


def test_201_entities_that_are_renamed_to_one_name_stay_apart(start):
    zero, one, two = start(A=["fact2"], D=["fact5"], G=[])
    rename_at_once(two.main, "GH", "AG", "HA")
    rename(two.main, "AB")
    set_note(zero.main, OPTIONS, "G", "line10")
    set_note(one.main, OPTIONS, "D", "line12")
    rename(zero.main, "DB")
    sync(one, zero)
    set_note(zero.main, OPTIONS, "G", "")
    two.run("pull")
    sync(zero, one, two)

    held = (graph.get(zero.main, name) for name in observations(zero.main))
    assert sorted((one.observations, one.note) for one in held) == [([], ""), (["fact2"], ""), (["fact5"], "line12")]
    assert "kept apart" in zero.run("conflicts").stdout


def test_303_a_relation_follows_an_empty_entity_that_both_sides_have_renamed(start):
    zero, one, two = start(F=[], C=["fact3 see [[F]]"], E=[])
    rename(two.main, "FB")
    rename(one.main, "FG", "CF", "GC")
    relate(zero.main, "E", "F")
    sync(two, one, zero)

    assert (observations(zero.main)["F"], relations(zero.main)) == (["fact3 see [[B]]"], [("E", "B")])


def test_308_a_link_follows_a_merged_entity_through_a_flattened_history(start, hub):
    zero, one, two = start(F=["fact2"], B=[])
    observe(zero.main, "F", "fact6 see [[B]]")
    zero.run("sync")
    one.run("sync")
    rename(one.main, "BF")
    one.run("sync")
    flatten(hub)
    sync(two, zero, one)

    assert observations(zero.main) == {"F": ["fact2", "fact6 see [[F]]"]}


def test_339_a_fact_follows_a_merged_entity_through_two_swaps(start):
    zero, one, two = start(F=["fact2"], G=["fact5"])
    rename(zero.main, "FG")
    graph.delete_observations(zero.main, OPTIONS, [("G", ["fact2"])])
    create(one.main, "A")
    sync(one, zero)
    rename(zero.main, "GE", "AG", "EA")
    observe(two.main, "F", "fact8 see [[F]]")
    rename_at_once(zero.main, "AH", "GA")
    sync(zero, one, two)

    assert observations(zero.main) == {"A": [], "H": ["fact5", "fact8 see [[H]]"]}


def test_358_a_chain_of_renames_that_was_undone_moves_nothing(start):
    zero, one, two = start(D=[], H=["fact4 see [[D]]"], A=[])
    rename_at_once(two.main, "DC", "HD")
    rename(one.main, "AH")
    relate(one.main, "H", "D")
    two.run("undo")
    sync(two, one, zero)

    assert (observations(zero.main), relations(zero.main)) == ({"D": [], "H": ["fact4 see [[D]]"]}, [("H", "D")])


def test_378_a_later_link_follows_a_swap_back(scope):
    create(scope, "A", "fact2")
    create(scope, "E")
    create(scope, "F", "fact7")
    rename_at_once(scope, "FD", "AF", "DA")
    swap = scope.tip
    observe(scope, "E", "fact8 see [[A]]")
    revert_commit(scope, OPTIONS, swap)

    assert observations(scope) == {"A": ["fact2"], "E": ["fact8 see [[F]]"], "F": ["fact7"]}


def test_380_a_relation_follows_both_its_ends_through_a_swap_and_a_chain(start):
    zero, one, two = start(E=["fact2"], A=[])
    rename_at_once(zero.main, "EG", "AE", "GA")
    relate(two.main, "E", "A")
    rename_at_once(zero.main, "AD", "EA")
    sync(zero, one, two)

    assert (observations(zero.main), relations(zero.main)) == ({"A": [], "D": ["fact2"]}, [("D", "A")])


@pytest.mark.parametrize("renamed_in", ["main", "fork"])
def test_382_a_link_that_the_hosts_merge_has_left_behind_is_reported_once(start, hub, renamed_in):
    zero, one, two = start(fork=True, C=[], A=[])
    observe(zero.store.scope("fork" if renamed_in == "main" else "main"), "A", "fact5 see [[C]]")
    rename(two.store.scope(renamed_in), "CH")
    sync(zero, two)
    squash_the_fork(hub)

    assert '"fact5 see [[C]]" as it was, but it may mean "H"' in one.run("sync").stdout
    sync(zero, two, one)
    assert [found["entity"] for found in zero.json("conflicts", "--scope", "main")] == ["A"]


def test_443_a_fact_stays_on_its_entity_when_the_host_squashes_swaps(start, hub):
    zero, one, two = start(fork=True, D=[], H=[], E=["fact4"])
    rename(one.store.scope("fork"), "EG", "HE", "GH")
    one.run("sync")
    squash_the_fork(hub)
    relate(two.main, "H", "E")
    rename(two.store.scope("fork"), "HF", "DH", "FD")
    file = two.main.path / "person/E.md"
    write_files(file.parent, {file.name: f"{file.read_text()}- fact8\n"})
    sync(two, zero, one)

    assert observations(zero.main) == {"D": [], "E": [], "H": ["fact4", "fact8"]}
    assert relations(zero.main) == [("E", "H")]

"""A bad run comes out, and good work stays, whatever has been renamed or merged in between."""

import pytest
from support import OPTIONS, create, delete, git, observations, observe, relate, relations

from gitmem.memory import graph
from gitmem.memory.history.blame import blame_entity
from gitmem.memory.history.log import LogFilter, list_commits
from gitmem.memory.history.restore import restore_one
from gitmem.memory.history.revert import revert_commit, revert_run
from gitmem.memory.notes.edit import rename_entity, set_note
from gitmem.memory.notes.read import read_note
from gitmem.model.entity import Node
from gitmem.store.actor import Actor
from gitmem.store.write.options import WriteOptions

BAD = WriteOptions(Actor("misled", "badbad01"))


def rename(scope, old, new, options=OPTIONS):
    rename_entity(scope, options, old, new, lambda entity: None)


def write(scope, name, text):
    return set_note(scope, OPTIONS, name, text, lambda entity: None).commit


def mislead(scope, name, text):
    graph.add_observations(scope, BAD, [(name, [text])])


def git_mv(scope):
    git(scope.path, "mv", "person/A.md", "person/A2.md")
    git(scope.path, "commit", "-m", "Move")


STORIES = {
    "a link's target is renamed": (
        [(mislead, "A", "hates [[T]]"), (rename, "T", "T2")],
        {"A": ["good"], "T2": ["shared"]},
    ),
    "the old name is used again": (
        [(mislead, "A", "bad"), (rename, "A", "A2"), (create, "A", "new")],
        {"A": ["new"], "A2": ["good"], "T": ["shared"]},
    ),
    "the run's own rename is renamed again": (
        [(mislead, "A", "bad"), (rename, "A", "A2", BAD), (mislead, "A2", "worse"), (rename, "A2", "A3")],
        {"A3": ["good"], "T": ["shared"]},
    ),
    "the run renames twice": (
        [(mislead, "A", "bad"), (rename, "A", "A2", BAD), (observe, "A2", "later"), (rename, "A2", "A3", BAD)],
        {"A": ["good", "later"], "T": ["shared"]},
    ),
    "the run's duplicate is merged into a good entity": (
        [(graph.create_entities, BAD, [Node("D", "person", ["shared", "bad"])]), (rename, "D", "T")],
        {"A": ["good"], "T": ["shared"]},
    ),
    "the run merges two good entities": (
        [(rename, "A", "T", BAD), (observe, "T", "later")],
        {"A": ["good"], "T": ["shared", "later"]},
    ),
    "what the run deleted is restored": (
        [(mislead, "A", "bad"), (graph.delete_entities, BAD, ["A"]), (restore_one, OPTIONS, "A")],
        {"A": ["good"], "T": ["shared"]},
    ),
    "stock git moves the file": ([(mislead, "A", "bad"), (git_mv,)], {"A2": ["good"], "T": ["shared"]}),
}


@pytest.fixture(autouse=True)
def good(scope):
    return create(scope, "A", "good"), create(scope, "T", "shared")


@pytest.mark.parametrize(("steps", "expected"), STORIES.values(), ids=STORIES)
def test_a_run_is_reverted(scope, steps, expected):
    for step, *arguments in steps:
        step(scope, *arguments)
    revert_run(scope, OPTIONS, "badbad01")

    assert observations(scope) == expected


def test_later_links_follow_a_reverted_rename_back(scope):
    rename(scope, "A", "A2", BAD)
    relate(scope, "T", "A2")
    write(scope, "N", "See [[A2]].")

    assert revert_run(scope, OPTIONS, "badbad01").decisions == []
    assert (relations(scope), read_note(scope, "N").text) == ([("T", "A")], "See [[A]].")


def test_what_was_put_back_since_stays_under_a_new_name_and_in_a_note(scope):
    added = observe(scope, "A", "again")
    rename(scope, "A", "A2")
    graph.delete_observations(scope, OPTIONS, [("A2", ["again"])])
    observe(scope, "A2", "again")
    _, written, *_ = (write(scope, "N", text) for text in ("one", "one\n\ntwo") * 2)

    assert [revert_commit(scope, OPTIONS, commit).commit for commit in (added, written)] == [None, None]


def test_a_restored_entity_finds_its_renamed_neighbours(scope):
    create(scope, "S")
    relate(scope, "S", "A")
    relate(scope, "A", "T")
    delete(scope, "A")
    rename(scope, "S", "S2")
    rename(scope, "T", "T2")

    assert restore_one(scope, OPTIONS, "A").decisions == []
    assert relations(scope) == [("A", "T2"), ("S2", "A")]


def test_blame_and_log_see_through_git_mv_and_a_deleted_link_target(scope, good):
    liked = observe(scope, "A", "likes [[T]]")
    rename(scope, "T", "T2")
    delete(scope, "T2")
    git_mv(scope)

    assert [part.entry.commit for part in blame_entity(scope, "A2")] == [good[0], liked]
    assert list_commits(scope, "A2")[-1].entry.commit == good[0]


def test_grep_finds_front_matter(scope):
    (scope.path / "Server.md").write_text("---\nport: 8080\n---\n")
    commit = scope.commit_edits().commit

    assert [found.entry.commit for found in list_commits(scope, only=LogFilter(text="8080"))] == [commit]


def test_reverting_a_rename_keeps_the_entity_although_its_old_name_has_come_and_gone(scope):
    create(scope, "Plan", "Is the first")
    renamed = rename_entity(scope, OPTIONS, "Plan", "Old plan").commit
    create(scope, "Plan", "Is the second")
    delete(scope, "Plan")

    revert_commit(scope, OPTIONS, renamed)

    assert observations(scope) == {"A": ["good"], "T": ["shared"], "Plan": ["Is the first"]}


def test_a_revert_gives_nothing_to_an_entity_that_once_had_a_deleted_ones_name(scope):
    create(scope, "Lead", "Was first")
    rename_entity(scope, OPTIONS, "Lead", "Former lead")
    create(scope, "Lead", "Is second")
    removal = graph.delete_observations(scope, OPTIONS, [("Lead", ["Is second"])]).commit
    delete(scope, "Lead")

    revert_commit(scope, OPTIONS, removal)

    assert observations(scope) == {"A": ["good"], "T": ["shared"], "Former lead": ["Was first"]}


def test_links_stay_with_an_entity_that_keeps_its_name_when_an_earlier_rename_is_reverted(scope):
    create(scope, "Wiki")
    create(scope, "Alice", "Reads [[Wiki]]")
    renamed = rename_entity(scope, OPTIONS, "Wiki", "Handbook").commit
    rename_entity(scope, OPTIONS, "Handbook", "Manual")

    revert_commit(scope, OPTIONS, renamed)

    assert observations(scope)["Alice"] == ["Reads [[Manual]]"]

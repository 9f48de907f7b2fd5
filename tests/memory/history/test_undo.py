import os
import random

import pytest
from support import (
    OPTIONS,
    assert_git_agrees,
    create,
    delete,
    git,
    observations,
    observe,
    relate,
    relations,
    run,
    run_json,
    write_files,
)

from gitmem.errors import BadInput, NotFound
from gitmem.memory import facts, graph
from gitmem.memory.history.log import diff_revisions, list_commits
from gitmem.memory.history.restore import restore_all, restore_one
from gitmem.memory.history.revert import revert_commit
from gitmem.model.entity import Edge
from gitmem.store.actor import Actor
from gitmem.store.write.options import WriteOptions


@pytest.fixture
def friends(scope):
    create(scope, "Alice", "Likes tea")
    create(scope, "Bob", "Plays chess")
    relate(scope, "Alice", "Bob")
    relate(scope, "Bob", "Alice")


def tree(scope):
    return git(scope.path, "rev-parse", "HEAD^{tree}")


def test_revert_keeps_everything_done_since(scope, friends):
    wrong = observe(scope, "Alice", "Wrong")
    observe(scope, "Alice", "Right")
    revert_commit(scope, OPTIONS, wrong[:6])

    assert observations(scope)["Alice"] == ["Likes tea", "Right"]
    assert f"Gitmem-Reverts: {wrong}" in git(scope.path, "log", "-1")


def test_reverting_a_delete_brings_back_incoming_relations_and_reverting_that_redoes(scope, friends):
    deletion = delete(scope, "Bob")
    observe(scope, "Alice", "Later")

    revert_commit(scope, OPTIONS, deletion)
    assert observations(scope) == {"Alice": ["Likes tea", "Later"], "Bob": ["Plays chess"]}
    assert relations(scope) == [("Alice", "Bob"), ("Bob", "Alice")]

    revert_commit(scope, OPTIONS, "HEAD")
    assert (list(observations(scope)), relations(scope)) == (["Alice"], [])
    assert_git_agrees(scope.path)


def test_reverting_twice_commits_once(scope, friends):
    wrong = observe(scope, "Alice", "Wrong")

    assert revert_commit(scope, OPTIONS, wrong).commit
    assert revert_commit(scope, OPTIONS, wrong).commit is None


def test_reverting_a_creation_keeps_what_was_built_on_it(scope):
    creation = create(scope, "Alice", "Wrong")
    observe(scope, "Alice", "Right")
    outcome = revert_commit(scope, OPTIONS, creation)

    assert observations(scope) == {"Alice": ["Right"]}
    assert "later work" in outcome.decisions[0].decision


def test_a_revert_never_revives_what_was_deleted_since(scope, friends):
    deletion = delete(scope, "Bob")
    delete(scope, "Alice")
    outcome = revert_commit(scope, OPTIONS, deletion)

    assert list(observations(scope)) == ["Bob"]
    stays, dangles = map(str, outcome.decisions)
    assert stays == '"Alice": it was deleted since, and stays deleted'
    assert dangles.startswith('"Alice": it is deleted, yet "Bob" relates to it')


def test_a_revert_whose_path_has_been_taken_finds_another(scope):
    create(scope, "Cache", "upper")
    deletion = delete(scope, "Cache")
    create(scope, "cache", "lower")
    revert_commit(scope, OPTIONS, deletion)

    assert observations(scope) == {"Cache": ["upper"], "cache": ["lower"]}
    assert len({path.name.lower() for path in (scope.path / "person").iterdir()}) == 2


def test_reverting_head_undoes_the_commit_meant_not_a_pending_hand_edit(scope, friends):
    observe(scope, "Alice", "Wrong")
    file = scope.path / "person/Alice.md"
    file.write_text(file.read_text().replace("tea", "coffee"))
    revert_commit(scope, OPTIONS, "HEAD")

    assert observations(scope)["Alice"] == ["Likes coffee"]


def test_reverting_random_writes_in_reverse_restores_each_tree_exactly(scope):
    chance, names = random.Random(7), ["a", "A", "b/c", "d"]
    create(scope, "seed")
    steps = []
    for _ in range(60):
        before, present = tree(scope), list(observations(scope)) or ["nobody"]
        one, other, text = chance.choice(present), chance.choice(present), str(chance.randrange(5))
        write, *arguments = chance.choice(
            [(create, chance.choice(names), text)] * 2
            + [(observe, one, text), (relate, one, other), (delete, one)] * (one != "nobody")
            + [(lambda *given: graph.delete_observations(given[0], OPTIONS, [given[1:]]).commit, one, [text])]
        )
        if commit := write(scope, *arguments):
            steps.append((commit, before))

    assert len(steps) > 25
    for commit, before in reversed(steps):
        assert revert_commit(scope, OPTIONS, commit).decisions == []
        assert tree(scope) == before


def test_restore_brings_back_a_deleted_entity_with_its_relations(scope, friends):
    create(scope, "Carol")
    relate(scope, "Carol", "Bob")
    observe(scope, "Bob", "Last words")
    delete(scope, "Bob")
    delete(scope, "Carol")
    restore_one(scope, OPTIONS, "Bob")

    assert observations(scope) == {"Alice": ["Likes tea"], "Bob": ["Plays chess", "Last words"]}
    assert relations(scope) == [("Alice", "Bob"), ("Bob", "Alice")]


def test_restore_takes_the_previous_or_the_named_version_of_one_entity(scope, friends):
    start = scope.tip
    observe(scope, "Alice", "one")
    observe(scope, "Alice", "two")
    observe(scope, "Bob", "stays")

    restore_one(scope, OPTIONS, "Alice")
    assert observations(scope)["Alice"] == ["Likes tea", "one"]
    restore_one(scope, OPTIONS, "Alice", start)
    assert observations(scope) == {"Alice": ["Likes tea"], "Bob": ["Plays chess", "stays"]}


def test_restore_all_returns_to_the_exact_tree_and_history_only_grows(scope, friends):
    start, before = scope.tip, tree(scope)
    delete(scope, "Alice")
    create(scope, "alice")
    commits = len(list_commits(scope))
    restore_all(scope, OPTIONS, start)

    assert (tree(scope), len(list_commits(scope))) == (before, commits + 1)
    assert_git_agrees(scope.path)


def test_revisions_are_confined_to_the_scope(store, scope, friends):
    foreign = create(store.scope("other"), "Secret")

    with pytest.raises(NotFound, match="no commit"):
        diff_revisions(scope, foreign)
    with pytest.raises(NotFound, match="before the start"):
        diff_revisions(scope, "HEAD~99")
    with pytest.raises(BadInput, match="not a revision"):
        diff_revisions(scope, "gitmem/other")


def test_order_comes_from_parents_not_from_clocks(scope, friends):
    for year in (2030, 2001, 2020):
        (scope.path / "Clock.md").write_text(str(year))
        dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{year}-01-01T00:00:00Z")
        git(scope.path, "add", "-A")
        git(scope.path, "commit", "-m", str(year), env=os.environ | dates)

    assert [logged.as_json()["time"][:4] for logged in list_commits(scope, "Clock")] == ["2020", "2001", "2030"]


def forget(scope, name, text):
    return graph.delete_observations(scope, OPTIONS, [(name, [text])]).commit


def unrelate(scope, source, target):
    return graph.delete_relations(scope, OPTIONS, [Edge(source, "knows", target)]).commit


@pytest.mark.parametrize(
    "steps",
    [
        [(delete, "Bob"), (lambda s: restore_one(s, OPTIONS, "Bob"),), (delete, "Bob")],
        [(observe, "Bob", "x"), (forget, "Bob", "x"), (observe, "Bob", "x")],
        [(forget, "Bob", "Plays chess"), (observe, "Bob", "Plays chess"), (forget, "Bob", "Plays chess")],
        [(unrelate, "Bob", "Alice"), (relate, "Bob", "Alice"), (unrelate, "Bob", "Alice")],
        [(unrelate, "Bob", "Alice"), (lambda s: revert_commit(s, OPTIONS, "HEAD"),), (unrelate, "Bob", "Alice")],
    ],
)
def test_what_was_changed_and_changed_back_since_is_later_work(scope, friends, steps):
    unrelate(scope, "Alice", "Bob")
    first, *_ = (write(scope, *arguments) for write, *arguments in steps)
    outcome = revert_commit(scope, OPTIONS, first)

    assert outcome.commit is None
    assert "later commits" in outcome.decisions[0].decision


def test_a_redone_commit_can_be_reverted_again(scope, friends):
    wrong = observe(scope, "Alice", "Wrong")
    for revision in (wrong, "HEAD", wrong):
        assert revert_commit(scope, OPTIONS, revision).commit

    assert observations(scope)["Alice"] == ["Likes tea"]


@pytest.mark.parametrize("order", [("Alice", "Bob"), ("Bob", "Alice")])
def test_two_deleted_entities_come_back_related_in_either_order(scope, friends, order):
    delete(scope, "Bob")
    delete(scope, "Alice")
    for name in order:
        restore_one(scope, OPTIONS, name)

    assert relations(scope) == [("Alice", "Bob"), ("Bob", "Alice")]


def test_a_relation_that_comes_back_to_a_deleted_entity_is_reported(scope, friends):
    removal = unrelate(scope, "Alice", "Bob")
    delete(scope, "Bob")

    assert [report.entity for report in revert_commit(scope, OPTIONS, removal).decisions] == ["Bob"]


@pytest.mark.parametrize("name_was_used_again", [False, True])
def test_restore_brings_back_the_relations_that_the_deletion_took(scope, name_was_used_again):
    version = create(scope, "Cache", "Is Redis")
    create(scope, "Billing")
    relate(scope, "Billing", "Cache")
    last = create(scope, "Shop")
    delete(scope, "Cache")
    if name_was_used_again:
        create(scope, "Cache", "Is a folder")

    for revision in (last, version):
        outcome = restore_one(scope, OPTIONS, "Cache", revision)
        ((_, name),) = relations(scope)
        assert (observations(scope)[name], name == "Cache") == (["Is Redis"], not name_was_used_again)
        revert_commit(scope, OPTIONS, outcome.commit)


def test_a_revert_names_a_fact_that_another_run_saved_too(scope):
    run("remember", "We deploy on Tuesdays")
    assert "saved again" not in run("revert", "HEAD", "--dry-run").output

    run("remember", "We deploy on Tuesdays")

    assert '"We deploy on Tuesdays" was saved again by the run' in run("revert", "HEAD", "--dry-run").output
    run("remember", "We deploy on Tuesdays", "--entity", "Blog")
    assert ["saved again" in run("undo").output for _ in range(2)] == [False, True]


@pytest.mark.parametrize("change", ["correct", "move", "delete"])
def test_an_undo_gives_a_fact_back_its_author_its_reason_and_its_source(scope, change):
    options = WriteOptions(Actor("the agent"), "Heard it in the call")
    saved = facts.save(scope, options, "Likes tea", "confirmed", "the call", entity="Alice")
    if change == "correct":
        assert facts.update(scope, OPTIONS, saved.value.id, text="Likes mate").value.fact.source == ""
    else:
        run("move", "Alice", "--to", "other") if change == "move" else delete(scope, "Alice")
    run("undo")

    (part,) = run_json("blame", "Alice", "--json")
    assert (part["commit"], part["client"], part["reason"]) == (saved.commit, "the agent", "Heard it in the call")
    assert graph.get(scope, "Alice").facts[0].source == "the call"


def test_a_file_that_is_no_entity_shows_in_a_merges_preview_and_comes_back_with_its_undo(store, scope):
    create(scope, "Alice")
    git(write_files(scope.path, {"plan.txt": "The plan"}), "add", "--all")
    git(scope.path, "commit", "-m", "Add a plan")
    run("scope", "fork", "main", "try")
    git(store.scope("try").path, "rm", "plan.txt")
    git(store.scope("try").path, "commit", "-m", "Drop the plan")

    preview = run("scope", "merge", "try", "--dry-run").output
    assert ('Removed, beside the entities: "plan.txt"' in preview, "Nothing" in preview) == (True, False)
    run("scope", "merge", "try")
    assert not (scope.path / "plan.txt").exists()
    run("undo")
    assert (scope.path / "plan.txt").read_text() == "The plan"
    assert_git_agrees(scope.path)

"""Stock git at work in the folder is never taken for a person's edit, and drops nothing in silence."""

import os
import re
import threading
import time
from contextlib import contextmanager, suppress
from itertools import count
from types import SimpleNamespace

import faults
import pytest
from support import (
    OPTIONS,
    assert_git_agrees,
    create,
    eventually,
    git,
    observations,
    observe,
    paused_git,
    run,
    run_json,
    transaction_elsewhere,
)

from gitmem.errors import GitmemError, Refused
from gitmem.memory import graph
from gitmem.memory.history.log import list_commits
from gitmem.model.entity import Node


@pytest.fixture
def crowd(scope):
    """Alice, and then forty more entities in one commit."""
    create(scope, "Alice", "Likes tea")
    graph.create_entities(scope, OPTIONS, [Node(f"Thing {number}", "thing", ["Is new"]) for number in range(40)])
    scope.folder.settle_index()


def subjects(scope):
    return [logged.entry.message.subject for logged in list_commits(scope)]


def test_checkouts_beside_a_reading_server_commit_nothing(scope, crowd, serve):
    server, tip, done = serve(), scope.tip, threading.Event()

    def read():
        while not done.is_set():
            server.result("open_nodes", names=["Alice"])

    (reader := threading.Thread(target=read)).start()
    try:
        for place in ["HEAD~1", "gitmem/main"] * 6:
            eventually(lambda place=place: not git(scope.path, "checkout", place, check=False).returncode)
    finally:
        done.set()
        reader.join()

    assert len(server.call("read_graph")["entities"]) == 41
    assert scope.tip == tip


@pytest.mark.parametrize("command", ["checkout HEAD~1", "switch --create side HEAD~1", "reset --hard HEAD~1"])
def test_a_git_that_stalls_before_it_moves_head_has_nothing_committed(scope, crowd, command, monkeypatch):
    monkeypatch.setattr("gitmem.store.hand_edits.reconcile._HEAD_FOLLOWS_SECONDS", 0.05)
    tip = scope.tip
    with paused_git(scope.path, *command.split()):
        assert not (scope.path / "thing").exists()
        with pytest.raises(Refused, match="files of another commit"):
            scope.commit_edits()
        assert scope.tip == tip


@pytest.mark.parametrize("command", ["checkout HEAD~1", "switch --create side HEAD~1", "reset --hard HEAD~1"])
@pytest.mark.parametrize("last", [observe, create])
def test_nor_has_one_whose_checkout_changes_a_single_file(scope, command, last, monkeypatch):
    monkeypatch.setattr("gitmem.store.hand_edits.reconcile._HEAD_FOLLOWS_SECONDS", 0.05)
    create(scope, "Alice", "Likes tea")
    last(scope, "Alice" if last is observe else "Bob", "Has a cat")
    expected = observations(scope)
    with paused_git(scope.path, *command.split()):
        for name in ("Carol", "Dan"):  # each write has git's index rewritten
            with pytest.raises(Refused, match="files of another commit"):
                scope.commit_edits()
            create(scope, name)
        with pytest.raises(Refused, match="files of another commit"):
            scope.commit_edits()
        assert observations(scope) == expected | {"Carol": [], "Dan": []}


@pytest.mark.parametrize("command", ["rm person/Alice.md", "checkout HEAD~1 -- person/Alice.md"])
@pytest.mark.parametrize(
    "earlier", [[], ["reset --hard"], ["read-tree -u -m HEAD~1", "write", "reset --hard", "write"]]
)
def test_one_file_that_a_person_stages_is_a_hand_edit(scope, command, earlier, monkeypatch):
    monkeypatch.setattr("gitmem.store.hand_edits.reconcile._HEAD_FOLLOWS_SECONDS", 0.05)
    create(scope, "Bob")
    create(scope, "Alice", "Likes tea")
    for number, step in enumerate(earlier):
        observe(scope, "Bob", str(number)) if step == "write" else git(scope.path, *step.split())
    observe(scope, "Alice", "Has a cat")
    git(scope.path, *command.split())

    assert scope.commit_edits().commit
    assert observations(scope).get("Alice") == (None if command.startswith("rm") else ["Likes tea"])
    assert_git_agrees(scope.path)


def carry_back(scope, written="before git's checkout"):
    """`git switch --create side HEAD~1` reads HEAD~1 twice, so a write in between leaves old files staged."""
    if written == "after git's checkout":
        with paused_git(scope.path, "switch", "--create", "side", "HEAD~1"):
            create(scope, "Carol")
    else:  # no hook can hold git that early, so this leaves what it would
        create(scope, "Carol")
        git(scope.path, "switch", "--force-create", "side", "HEAD~2")
        git(scope.path, "reset", "--soft", f"gitmem/{scope.name}~1")
    git(scope.path, "switch", f"gitmem/{scope.name}")
    assert git(scope.path, "diff", "--cached", "--name-only").count("\n") == 1


@pytest.mark.parametrize("written", ["before git's checkout", "after git's checkout"])
@pytest.mark.parametrize("last", ["a fact", "an entity", "a deletion"])
@pytest.mark.parametrize("then", ["a write", "git status", "git switch gitmem/main", "git repack -ad", "a swap file"])
def test_an_old_file_that_git_carries_back_to_the_branch_catches_up(scope, written, last, then):
    create(scope, "Alice", "Likes tea")
    if last == "a fact":
        observe(scope, "Alice", "Has a cat")
    else:
        create(scope, "Bob", "Has a cat")
    if last == "a deletion":
        graph.delete_entities(scope, OPTIONS, ["Bob"])
    expected = observations(scope) | {"Carol": []}
    carry_back(scope, written)

    if then == "a write":
        observe(scope, "Alice", "Is back")
        expected["Alice"].append("Is back")
    elif then == "a swap file":
        (scope.path / "person/.Alice.md.swp").touch()
        (scope.path / "person/.Alice.md.swp").unlink()
    else:
        git(scope.path, *then.split()[1:])

    assert "as after a `git switch`, and caught up" in run("status").stdout
    assert observations(scope) == expected
    assert_git_agrees(scope.path)


@pytest.mark.parametrize("command", ["reset", "restore --staged ."])
@pytest.mark.parametrize("last", ["a fact", "an entity", "a deletion"])
def test_a_carried_file_that_is_unstaged_before_gitmem_looks_catches_up(scope, command, last):
    create(scope, "Alice", "Likes tea")
    observe(scope, "Alice", "Has a cat") if last == "a fact" else create(scope, "Bob", "Has a cat")
    if last == "a deletion":
        graph.delete_entities(scope, OPTIONS, ["Bob"])
    expected = {name: set(facts) for name, facts in observations(scope).items()} | {"Carol": set()}
    carry_back(scope)
    git(scope.path, *command.split())

    assert "caught up" in run("status").stdout
    assert {name: set(facts) for name, facts in observations(scope).items()} == expected
    assert_git_agrees(scope.path)


def test_another_commits_file_is_not_committed_while_the_index_lags(scope):
    create(scope, "Alice", "Likes tea")
    observe(scope, "Alice", "Has a cat")
    git(scope.path, "read-tree", "-u", "-m", "HEAD~1")
    with lagging_index(scope):
        create(scope, "Dan")
        with pytest.raises(Refused, match="files of another commit"):
            scope.commit_edits()
    assert observations(scope)["Alice"] == ["Likes tea", "Has a cat"]


@pytest.mark.parametrize("then", ["sync", "scope delete main"])
def test_nor_does_a_change_to_the_whole_scope_turn_it_into_a_hand_edit(scope, tmp_path, then):
    create(scope, "Alice", "Likes tea")
    observe(scope, "Alice", "Has a cat")
    git(tmp_path, "init", "--bare", hub := tmp_path / "hub.git")
    run("remote", "add", "origin", hub)
    run("sync")
    run("clone", hub, "--all", "--dir", other := tmp_path / "other")
    run("remember", "From afar", "--entity", "Alice", "--dir", other)
    run("sync", "--dir", other)
    git(scope.path, "read-tree", "-u", "-m", "HEAD~1")

    refused = run(*then.split(), status=1)
    assert "files of another commit" in refused.stdout + refused.stderr
    git(scope.path, "reset", "--merge")
    run("sync")
    assert observations(scope)["Alice"] == ["Likes tea", "Has a cat", "From afar"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (["switch --create side", "switch -"], ["add --all"]),
        (["switch --create side HEAD~1", "switch -"], ["add --all", "reset"]),
        ([], ["commit --all -m Mine", "branch side", "reset --soft HEAD~1"]),
    ],
)
def test_a_correction_beside_harmless_git_commands_is_a_hand_edit(scope, before, after):
    create(scope, "Alice", "Likes tea")
    observe(scope, "Alice", "Wrong")
    if before and "HEAD~1" in before[0]:
        create(scope, "Bob")
    for step in before:
        git(scope.path, *step.split())
    file = scope.path / "person/Alice.md"
    file.write_bytes(file.read_bytes().replace(b"Wrong", b"Right"))
    for step in after:
        git(scope.path, *step.split())

    assert scope.commit_edits().commit
    assert observations(scope)["Alice"] == ["Likes tea", "Right"]


def test_an_edit_whose_commit_is_given_up_is_a_hand_edit(scope):
    create(scope, "Alice", "Likes tea")
    with (scope.path / "person/Alice.md").open("ab") as file:
        file.write(b"- By hand\n")
    git(scope.path, "add", "--all")
    assert git(scope.path, "commit", "--message", "", check=False).returncode

    observe(scope, "Alice", "Has a cat")
    assert observations(scope)["Alice"] == ["Likes tea", "By hand", "Has a cat"]


@pytest.mark.parametrize("command", ["switch side", "checkout --detach side~1", "merge side", "reset --hard side"])
def test_a_git_that_stalls_with_only_new_text_has_nothing_committed(scope, command, monkeypatch):
    monkeypatch.setattr("gitmem.store.hand_edits.reconcile._HEAD_FOLLOWS_SECONDS", 0.05)
    tip = create(scope, "Alice", "Likes tea")
    git(scope.path, "switch", "--create", "side")
    (scope.path / "Note.md").write_text("Hello")
    with (scope.path / "person/Alice.md").open("ab") as file:
        file.write(b"- On the side\n")
    for step in ("add --all", "commit -m Mine", "commit --allow-empty -m Later", "switch gitmem/main"):
        git(scope.path, *step.split())
    run("status")

    with paused_git(scope.path, *command.split(), when="[ -e Note.md ]"):
        with pytest.raises(Refused, match="files of another commit"):
            scope.commit_edits()
        assert scope.tip == tip


@pytest.mark.parametrize("steps", [[], ["add --all", "reset"], ["stash", "stash pop"]])
def test_a_person_can_take_out_the_last_fact_whatever_git_then_does_to_the_index(scope, steps):
    create(scope, "Alice", "Likes tea")
    observe(scope, "Alice", "A mistake")
    file = scope.path / "person/Alice.md"
    file.write_bytes(file.read_bytes().replace(b"- A mistake\n", b""))
    for step in steps:
        git(scope.path, *step.split())

    assert scope.commit_edits().commit
    assert observations(scope) == {"Alice": ["Likes tea"]}


@pytest.mark.parametrize("edited", ["Alice", "Bob"])
@pytest.mark.parametrize("is_staged", [False, True])
def test_an_edit_to_a_carried_file_or_beside_it_is_kept_and_removes_nothing_else(scope, edited, is_staged):
    create(scope, "Bob", "Likes tea")
    create(scope, "Alice", "Likes tea")
    observe(scope, "Alice", "Has a cat")
    carry_back(scope)
    file = scope.path / f"person/{edited}.md"
    file.write_bytes(file.read_bytes().replace(b"Likes tea", b"Likes green tea"))
    if is_staged:
        git(scope.path, "add", "--all")

    run("status")
    expected = {"Alice": {"Likes tea", "Has a cat"}, "Bob": {"Likes tea"}, "Carol": set()}
    expected[edited] ^= {"Likes tea", "Likes green tea"}
    assert {name: set(facts) for name, facts in observations(scope).items()} == expected
    assert_git_agrees(scope.path)


@pytest.mark.parametrize("command", ["add Note.md", "rm person/Dan.md", "stash pop"])
def test_what_else_a_person_does_beside_a_carried_file_stands(scope, command):
    create(scope, "Dan")
    create(scope, "Eve")
    (todo := scope.path / "todo.txt").write_text("One")
    git(scope.path, "add", "todo.txt")
    git(scope.path, "commit", "--message", "Mine")
    create(scope, "Bob", "Has a cat")
    todo.write_text("Two")
    git(scope.path, "stash")
    carry_back(scope)
    (scope.path / "Note.md").write_text("Hello")
    git(scope.path, *command.split())

    run("status")
    assert set(observations(scope)) == {"Bob", "Carol", "Eve", "Note", *([] if command.startswith("rm") else ["Dan"])}
    assert todo.read_text() == ("Two" if command == "stash pop" else "One")


def test_a_carried_file_catches_up_whatever_step_a_kill_comes_at(store):
    class Killed(BaseException):
        pass

    def is_killed(scope, last):
        def kill(_):
            if next(steps) >= last:
                raise Killed

        steps = count()
        with suppress(Killed), faults.at_each_step(kill):
            scope.commit_edits()
            return False
        return True

    for last in count():
        create(scope := store.scope(f"killed-{last}"), "Alice", "Likes tea")
        observe(scope, "Alice", "Has a cat")
        carry_back(scope)
        tip, was_killed = scope.tip, is_killed(scope, last)
        scope.commit_edits()
        scope.folder.settle_index()
        assert (scope.tip, git(scope.path, "status", "--porcelain")) == (tip, "")
        if not was_killed:
            break
    assert last > 5


def test_a_carried_file_catches_up_though_gits_clock_is_a_moment_behind(scope, monkeypatch):
    create(scope, "Alice", "Likes tea")
    observe(scope, "Alice", "Has a cat")
    moment = int(time.time()) + 60
    monkeypatch.setattr("gitmem.git.reflog.time", SimpleNamespace(time=lambda: moment))
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"{moment - 1} +0000")
    carry_back(scope)

    assert scope.commit_edits().commit is None
    assert_git_agrees(scope.path)


def test_a_person_can_remove_again_what_was_taken_for_a_carried_file(scope, monkeypatch):
    monkeypatch.setattr("gitmem.store.hand_edits.reconcile._HEAD_FOLLOWS_SECONDS", 0.05)
    create(scope, "Alice")
    create(scope, "Bob")
    carry_back(scope)
    scope.commit_edits()
    git(scope.path, "rm", "person/Bob.md")

    assert scope.commit_edits().commit
    assert list(observations(scope)) == ["Alice", "Carol"]


@pytest.mark.parametrize(
    ("command", "left"),
    [
        ("rm person/Alice.md", {"Bob": []}),
        ("mv person/Bob.md person/Robert.md", {"Alice": ["Likes tea", "Has a cat"], "Robert": []}),
        ("checkout HEAD~1 -- person/Alice.md", {"Alice": ["Likes tea"], "Bob": []}),
        ("seen rm person/Bob.md", {"Alice": ["Likes tea", "Has a cat"]}),
        ("later rm person/Bob.md", {"Alice": ["Likes tea", "Has a cat"]}),
    ],
)
def test_what_a_person_stages_after_a_look_at_another_commit_is_a_hand_edit(scope, command, left, monkeypatch):
    """Removing Bob is just what a write in the middle of the switch would leave, so only its time can tell."""
    monkeypatch.setattr("gitmem.store.hand_edits.reconcile._HEAD_FOLLOWS_SECONDS", 0.05)
    create(scope, "Alice", "Likes tea")
    create(scope, "Bob")
    observe(scope, "Alice", "Has a cat")
    if command.startswith("later"):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{int(time.time()) + 60} +0000")
    git(scope.path, "switch", "--create", "side", "HEAD~1")
    git(scope.path, "switch", "gitmem/main")
    if command.startswith("seen"):
        run("status")
    git(scope.path, *command.removeprefix("later").removeprefix("seen").split())

    assert scope.commit_edits().commit
    assert observations(scope) == left
    assert_git_agrees(scope.path)


@pytest.mark.parametrize(
    "steps", [["stash", "back", "stash pop --index"], ["commit -m Mine", "reset --soft HEAD~1", "back"]]
)
@pytest.mark.parametrize("name", ["Alice.md", "Note.md"])
def test_what_a_person_writes_on_another_branch_and_brings_back_is_a_hand_edit(scope, steps, name, monkeypatch):
    monkeypatch.setattr("gitmem.store.hand_edits.reconcile._HEAD_FOLLOWS_SECONDS", 0.05)
    create(scope, "Alice", "Likes tea")
    create(scope, "Bob")
    git(scope.path, "switch", "--create", "side", "HEAD~1")
    with (scope.path / f"person/{name}").open("ab") as file:
        file.write(b"- By hand\n")
    for step in ("add --all", *steps):
        git(scope.path, *step.replace("back", "switch gitmem/main").split())

    assert scope.commit_edits().commit
    assert "By hand" in git(scope.path, "show", f"gitmem/main:person/{name}")


@pytest.mark.parametrize("name", ["Photo.png", "Damaged.md"])
def test_a_file_that_is_no_text_and_comes_back_from_another_branch_stays_and_holds_up_no_write(scope, name):
    create(scope, "Alice")
    create(scope, "Bob")
    git(scope.path, "switch", "--create", "side", "HEAD~1")
    (scope.path / name).write_bytes(b"\x89PNG\xff")
    for step in ("add --all", "commit -m Mine", "reset --soft HEAD~1", "switch gitmem/main"):
        git(scope.path, *step.split())

    observe(scope, "Bob", "Has a cat")
    assert (scope.path / name).read_bytes() == b"\x89PNG\xff"


def test_the_advice_about_another_commits_files_loses_no_edit_beside_them(scope, crowd):
    git(scope.path, "read-tree", "-u", "-m", "HEAD~1")
    file = scope.path / "person/Alice.md"
    file.write_bytes(file.read_bytes() + b"- By hand\n")

    (advised,) = re.findall("`git ([^`]*)` drops it", run("status").stdout)
    git(scope.path, *advised.split())
    run("status")
    assert (len(observations(scope)), observations(scope)["Alice"]) == (41, ["Likes tea", "By hand"])
    assert_git_agrees(scope.path)


@pytest.mark.parametrize(
    "steps",
    [
        ["git rm person/Alice.md", "git checkout gitmem/main"],
        ["git switch --create side", "git rm person/Alice.md", "git switch gitmem/main"],
        ["git switch --create side HEAD~1", "git switch gitmem/main", "delete"],
        ["git switch --create side HEAD~1", "git switch gitmem/main", "write", "git rm person/Alice.md"],
    ],
)
def test_a_persons_deletion_before_or_after_a_switch_is_a_hand_edit(scope, steps, monkeypatch):
    monkeypatch.setattr("gitmem.store.hand_edits.reconcile._HEAD_FOLLOWS_SECONDS", 0.05)
    create(scope, "Alice", "Likes tea")
    create(scope, "Bob")
    for step in steps:
        if step == "write":
            observe(scope, "Bob", "Has a cat")
        elif step == "delete":
            (scope.path / "person/Alice.md").unlink()
        else:
            git(scope.path, *step.split()[1:])

    assert scope.commit_edits().commit
    assert list(observations(scope)) == ["Bob"]
    assert_git_agrees(scope.path)


@contextmanager
def lagging_index(scope):
    """Keep git's index behind the block's writes, as it is in a large scope or a busy server."""
    with pytest.MonkeyPatch.context() as patch, scope.store.lock.threads:
        patch.setattr(scope.store.maintenance, "is_write_waiting", lambda: True)
        yield


@pytest.mark.parametrize("settles_first", [False, True])
@pytest.mark.parametrize("command", ["clean", "stash"])
def test_a_new_file_that_git_takes_for_untracked_comes_back(scope, command, settles_first):
    create(scope, "Alice", "Likes tea")
    with lagging_index(scope):
        if command == "clean":
            tip = create(scope, "Bob", "Is new")
            git(scope.path, "clean", "-fd")
        else:
            (scope.path / "scratch.txt").write_text("Not an entity")
            with paused_git(scope.path, "stash", "--include-untracked", hook="reference-transaction"):
                tip = create(scope, "Bob", "Is new")
        assert not (scope.path / "person/Bob.md").exists()
        if settles_first:
            scope.folder.settle_index()
        scope.commit_edits()

    assert (scope.tip, observations(scope)["Bob"]) == (tip, ["Is new"])
    assert "person/Bob.md" in run("status").stdout
    assert_git_agrees(scope.path)


def test_a_person_can_delete_an_older_file_and_rename_a_new_one_while_the_index_lags(scope):
    create(scope, "Alice")
    create(scope, "Bob")
    with lagging_index(scope):
        observe(scope, "Alice", "Likes tea")
        (scope.path / "person/Alice.md").unlink()
        scope.commit_edits()
        assert list(observations(scope)) == ["Bob"]

        create(scope, "Carol", "Is new")
        (scope.path / "person/Carol.md").rename(scope.path / "person/Caro.md")
        scope.commit_edits()
        assert observations(scope) == {"Bob": [], "Caro": ["Is new"]}

        create(scope, "Dan", "Is newer")
        (scope.path / "person/Dan.md").rename(scope.path / "Dan.md")
        scope.commit_edits()
    assert observations(scope) == {"Bob": [], "Caro": ["Is new"], "Dan": ["Is newer"]}


def test_a_write_made_while_git_resets_to_an_earlier_commit_stays(scope):
    create(scope, "Alice", "Likes tea")
    observe(scope, "Alice", "A mistake")
    with paused_git(scope.path, "reset", "--hard", "HEAD~1"):
        create(scope, "Bob", "Acknowledged")

    run("status")
    assert observations(scope) == {"Alice": ["Likes tea"], "Bob": ["Acknowledged"]}
    assert_git_agrees(scope.path)


def test_files_that_go_while_git_holds_its_lock_are_not_deleted(store, scope, crowd):
    tip, lock = scope.tip, store.repo.git_dir / "worktrees/main/index.lock"
    lock.touch()
    os.utime(lock, (0, 0))  # git died in the middle of a checkout
    (scope.path / "thing/Thing 3.md").unlink()

    assert "doctor --fix" in run_json("status", "--json")[0]["problems"][0]
    run("doctor", "--fix")
    assert (scope.tip, (scope.path / "thing/Thing 3.md").exists()) == (tip, True)
    assert_git_agrees(scope.path)


@pytest.mark.parametrize("options", [["person"], ["--no-cone", "/person/", "/.gitmem"], ["--sparse-index", "person"]])
def test_a_sparse_checkout_deletes_nothing(scope, crowd, options):
    tip = scope.tip
    git(scope.path, "sparse-checkout", "set", *options)
    assert not (scope.path / "thing").exists()

    run("status")
    assert scope.tip == tip
    observe(scope, "Thing 1", "Is out of sight")
    create(scope, "Bob")
    run("status")
    git(scope.path, "sparse-checkout", "disable")
    run("status")

    assert (len(observations(scope)), observations(scope)["Thing 1"]) == (42, ["Is new", "Is out of sight"])
    assert len(subjects(scope)) == 5
    assert_git_agrees(scope.path)


@pytest.mark.parametrize("is_sparse", [False, True])
def test_the_advice_on_another_branch_leads_back(scope, crowd, is_sparse):
    if is_sparse:
        git(scope.path, "sparse-checkout", "set", "person")
    git(scope.path, "switch", "--create", "side")
    with pytest.raises(Refused) as refusal:
        create(scope, "Bob")
    git(scope.path, *refusal.value.hint.split("`")[1].split()[1:])
    create(scope, "Bob")


def test_a_clean_folder_needs_no_lock_after_a_switch_away_and_back(scope, crowd):
    with transaction_elsewhere(scope.store.root):
        git(scope.path, "switch", "--create", "side", "HEAD~1")
        git(scope.path, "switch", "gitmem/main")
        assert scope.commit_edits(seconds=0).commit is None


def test_a_conflicted_stash_pop_is_held_until_it_is_resolved(scope):
    create(scope, "Alice", "Likes tea")
    file = scope.path / "person/Alice.md"
    file.write_text(file.read_text() + "- By hand\n")
    git(scope.path, "stash")
    observe(scope, "Alice", "From the agent")
    scope.folder.settle_index()
    assert git(scope.path, "stash", "pop", check=False).returncode == 1

    create(scope, "Bob")
    assert "person/Alice.md is left alone" in run("status").stdout
    assert observations(scope)["Alice"] == ["Likes tea", "From the agent"]
    assert git(scope.path, "status", "--porcelain") == "UU person/Alice.md\n"

    file.write_text("".join(line for line in file.read_text().splitlines(True) if line[0] not in "<=>"))
    git(scope.path, "add", "person/Alice.md")
    run("status")
    assert observations(scope)["Alice"] == ["Likes tea", "From the agent", "By hand"]
    assert_git_agrees(scope.path)


@pytest.mark.parametrize("writes_again", [False, True])
def test_a_write_that_gits_reset_drops_by_accident_comes_back(scope, writes_again):
    create(scope, "Alice", "Likes tea")
    before = scope.tip
    with paused_git(scope.path, "reset", "--hard"):
        observe(scope, "Alice", "Acknowledged")
    assert scope.tip == before

    if writes_again:
        create(scope, "Bob")
    assert "dropped what was written" in run("status").stdout
    assert observations(scope)["Alice"] == ["Likes tea", "Acknowledged"]
    assert_git_agrees(scope.path)


@pytest.mark.slow
def test_stashes_in_a_loop_beside_a_writer_lose_nothing(scope):
    create(scope, "Alice")
    (scope.path / "scratch.txt").write_text("Not an entity")
    git(scope.path, "add", "scratch.txt")
    done, acknowledged = threading.Event(), []

    def stash():
        while not done.is_set():
            git(scope.path, "stash", check=False)
            git(scope.path, "stash", "pop", check=False)

    (stasher := threading.Thread(target=stash)).start()
    try:
        for number in range(60):
            with suppress(GitmemError):  # a write that is refused is not acknowledged
                create(scope, f"Thing {number}", "Is here")
                acknowledged.append(f"Thing {number}")
    finally:
        done.set()
        stasher.join()

    run("status")
    assert acknowledged
    assert set(acknowledged) - set(observations(scope)) == set()


def test_a_reset_that_a_person_meant_is_followed(scope):
    first = create(scope, "Alice", "Likes tea")
    observe(scope, "Alice", "A mistake")
    scope.folder.settle_index()
    git(scope.path, "reset", "--hard", "HEAD~1")

    assert run_json("status", "--json")[0]["notices"] == []
    assert (scope.tip, observations(scope)) == (first, {"Alice": ["Likes tea"]})


@pytest.mark.parametrize("mode", ["--soft", "--mixed"])
def test_a_reset_that_keeps_the_files_keeps_their_facts(scope, mode):
    create(scope, "Alice", "Likes tea")
    observe(scope, "Alice", "Has a cat")
    last = create(scope, "Bob", "Is tall")
    scope.folder.settle_index()
    expected = observations(scope)

    git(scope.path, "reset", mode, "HEAD~2")
    run("status")
    assert observations(scope) == expected

    git(scope.path, "reset", "--hard", f"{last}~2")
    run("status")
    git(scope.path, "reset", mode, last)  # forward, so the files are behind
    run("status")
    assert (scope.tip, observations(scope)) == (last, expected)
    assert_git_agrees(scope.path)


@pytest.mark.parametrize("command", ["restore --source HEAD~1 --staged --worktree .", "read-tree -u -m HEAD~1"])
@pytest.mark.parametrize("meanwhile", ["a write", "a hand edit"])
def test_another_commits_files_stay_uncommitted_whatever_else_changes(scope, crowd, command, meanwhile):
    git(scope.path, *command.split())
    if meanwhile == "a write":
        run("remember", "Has a cat", "--entity", "Alice")
    else:
        (scope.path / "Note.md").write_text("Hello\n")

    assert "files of another commit" in run("status").stdout
    assert len(observations(scope)) == 41

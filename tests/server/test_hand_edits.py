"""A person edits the folder while a server runs."""

import shutil
import time

import pytest
from support import assert_git_agrees, create, entity, git, gitmem_after, observations, run


def eventually(condition):
    give_up = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.05)


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def edits(scope):
    return git(scope.path.parent, "log", "--format=%s", "--grep=Gitmem-Op: edit").splitlines()


def told(server):
    return {one["name"]: one["observations"] for one in server.call("read_graph")["entities"]}


@pytest.fixture
def alice(scope):
    create(scope, "Alice", "Likes tea")
    create(scope, "Bob", "Plays chess")
    return scope.path / "person/Alice.md"


def test_edits_are_committed_before_a_tool_call_and_at_exit(serve, scope, alice):
    append(alice, "- Before the start\n")
    server = serve()
    assert told(server)["Alice"] == ["Likes tea", "Before the start"]

    (scope.path / "new/deep").mkdir(parents=True)
    (scope.path / "new/deep/Idea.md").write_text("An idea.")
    eventually(lambda: "Idea" in told(server))
    (scope.path / "new").rename(scope.path / "moved")
    eventually(lambda: told(server) and "moved/deep/Idea.md" in git(scope.path, "ls-files"))

    append(alice, "- Just before exit\n")
    assert server.close() == 0
    assert edits(scope) == ["Add 1 observation to Alice", "Edit Idea", "Create Idea", "Add 1 observation to Alice"]
    assert_git_agrees(scope.path)


def test_autosaves_become_one_commit_after_a_quiet_spell(serve, scope, alice):
    told(serve())
    for n in range(5):
        append(alice, f"- Save {n}\n")
        time.sleep(0.25)
    assert edits(scope) == []

    run("config", "set", "edits.quiet", "0.3")
    eventually(lambda: edits(scope))
    assert edits(scope) == ["Add 5 observations to Alice"]


def test_a_vanished_folder_is_restored_and_watched_again(serve, scope, alice):
    server = serve()
    told(server)
    shutil.rmtree(scope.path)
    eventually(lambda: len(told(server)) == 2 and alice.exists())

    append(alice, "- Afterwards\n")
    eventually(lambda: "Afterwards" in told(server)["Alice"])
    assert edits(scope) == ["Add 1 observation to Alice"]


def test_a_person_and_a_writing_server_lose_neither_sides_changes(serve, scope, alice):
    server = serve("--tools", "all", MEMORY_REPEAT_ACCESS_RESTRICTION="false")
    calls = []
    for n in range(60):
        calls.append(
            server.start_call("add_observations", observations=[{"entityName": "Alice", "contents": [f"agent {n}"]}])
        )
        calls.append(server.start_call("create_entities", entities=[entity(f"Made {n}")]))
    for n in range(60):
        append(alice, f"- person {n}\n")
        (scope.path / f"Written {n}.md").write_text(f"Note {n}\n")
        time.sleep(0.02)
    assert [reply for call in calls if (reply := server.reply(call)).get("isError")] == []
    assert server.close() == 0

    final = observations(scope)
    assert set(final["Alice"]) == {"Likes tea", *(f"{who} {n}" for who in ("agent", "person") for n in range(60))}
    assert len(final) == 2 + 60 + 60
    assert_git_agrees(scope.path)


@pytest.mark.parametrize("is_small", [True, False])
@pytest.mark.parametrize("polls", ["", "1"])
def test_a_call_that_follows_a_save_at_once_has_it(scope, serve, alice, is_small, polls):
    size = f"import gitmem.git.checkouts.worktree as worktree; worktree.Worktree.is_small = {is_small}"
    time.sleep(0.1)  # a file's time is no finer than the system's tick
    append(alice, "- Before the start\n")
    server = serve("mcp", command=gitmem_after(size), WATCHFILES_FORCE_POLLING=polls)
    assert "Before the start" in told(server)["Alice"]

    for number in range(15):  # from before the watch is set up until well after
        time.sleep(0.1)
        append(alice, f"- Has {number} cats\n")
        assert f"Has {number} cats" in told(server)["Alice"]

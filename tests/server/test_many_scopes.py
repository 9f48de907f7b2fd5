"""More scopes than there are descriptors for."""

import subprocess

import pytest
from support import create, entity, eventually, git, gitmem_after, observations, run, with_descriptors

SCOPES = [f"project-{number}" for number in range(45)]


@pytest.mark.slow
def test_a_server_sync_clone_and_doctor_work_within_the_limit(store, serve, hub, tmp_path):
    limited = gitmem_after(with_descriptors(96))
    run("remote", "add", "origin", hub, "--all")
    server = serve("mcp", "--sync", command=limited)
    for name in SCOPES:
        server.call("create_entities", entities=[entity(name)], scope=name)

    assert [server.call("read_graph", scope=name)["entities"] for name in SCOPES] == [[entity(n)] for n in SCOPES]
    assert (server.close(), server.stderr) == (0, "")
    for command in (["sync"], ["doctor"], ["--dir", tmp_path / "copy", "clone", hub, "--all"]):
        done = subprocess.run([*limited, *command], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    assert all((tmp_path / "copy" / name / "person" / f"{name}.md").exists() for name in SCOPES)


@pytest.mark.parametrize("are_large", [False, True])
@pytest.mark.parametrize("in_use_seconds", [60, 0])  # with 0, each call takes another scope's watch
def test_hand_edits_reach_calls_and_history_whether_or_not_their_folder_is_watched(
    store, serve, are_large, in_use_seconds
):
    names = SCOPES[:6]
    for name in names:
        create(store.scope(name), "Alice", "Likes tea")
    limits = [
        f"import gitmem.caller.hand_edit_watch as watch; watch._IN_USE_SECONDS = {in_use_seconds}",
        f"import gitmem.git.checkouts.worktree as worktree; worktree.Worktree.is_small = {not are_large}",
    ]
    server = serve("mcp", command=gitmem_after(with_descriptors(96), *limits))

    def read(name):
        return server.call("read_graph", scope=name)["entities"][0]["observations"]

    def edit(name, text):
        with open(store.root / name / "person/Alice.md", "a") as file:
            file.write(f"- {text}\n")

    for name in names:
        read(name)
    for name in names:
        edit(name, "Seen by a call")
    eventually(lambda: {read(name)[-1] for name in names} == {"Seen by a call"})
    for name in names:
        edit(name, "Committed at exit")
    server.close()

    for name in names:
        assert git(store.root / name, "status", "--porcelain") == ""
        assert observations(store.scope(name))["Alice"] == ["Likes tea", "Seen by a call", "Committed at exit"]

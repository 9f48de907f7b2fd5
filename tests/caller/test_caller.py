"""What a caller may see, and whom it waits for."""

import asyncio
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path
from textwrap import dedent

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from support import GITMEM, create, entity, eventually, git, observations, run

import gitmem
from gitmem.git.checkouts.worktree import Worktree
from gitmem.git.objects import object_id


@pytest.mark.parametrize("name", ["scope creep", "gitmem/docs"])
def test_a_limited_grant_hides_other_scopes_and_nothing_that_only_reads_like_one(store, serve, name):
    create(store.scope("secret"), "Alice")
    run("scope", "fork", "secret", "main")
    create(store.scope("secret"), "Bob")
    run("scope", "merge", "secret", "--into", "main")
    run("revert", "HEAD")
    server = serve("--allow-scope", "main")
    server.call("create_entities", entities=[entity(name)])
    server.call("revert_change", commit="HEAD")

    assert [one["subject"] for one in server.call("read_history")["changes"]] == [
        f'Revert "Create {name}"',
        f"Create {name}",
        'Revert "Merge another scope"',
        "Merge another scope",
        "Create Bob",
        "Create Alice",
        "Create another scope",
    ]


@pytest.fixture
def patient(store, scope):
    """Whatever waited for the store's lock would outlast the test."""
    create(scope, "Alice", "Likes tea")
    run("config", "set", "lock.timeout", "3600")
    with gitmem.Store(store.root) as other:
        yield other.scope("other")


def test_a_read_does_not_wait_behind_the_work_that_follows_a_write(store, patient, monkeypatch):
    monkeypatch.setattr(Worktree, "is_small", False)  # so that git's index is left until writes pause
    waiting = threading.Event()
    with gitmem.Store(store.root) as opened:
        lock, memory = opened._store.lock, opened.scope()
        wait = lock._wait
        monkeypatch.setattr(lock, "_wait", lambda *given: (waiting.set(), wait(*given)))
        with lock.threads:  # which holds that work back until the other writer has the lock
            memory.add_observations("Alice", ["Has a cat"])
            (block := patient.transaction()).__enter__()
        try:
            eventually(waiting.is_set)
            assert memory.get("Alice").observations == ["Likes tea", "Has a cat"]
        finally:
            block.__exit__(None, None, None)


def test_a_read_does_not_wait_behind_another_threads_waiting_write(store, patient):
    with gitmem.Store(store.root) as opened, ThreadPoolExecutor() as threads:
        memory = opened.scope()
        with patient.transaction():
            write = threads.submit(memory.add_observations, "Alice", ["Has a cat"])
            for _ in range(200):
                assert memory.get("Alice").observations == ["Likes tea"]

        assert write.result() == ["Has a cat"]


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_one_clients_read_does_not_wait_behind_anothers_waiting_write(patient, listen, mode):
    headers = {"Authorization": f"Bearer {run('token', 'create', 'ana', '--scope', 'main').stdout.strip()}"}
    url, addition = listen("mcp", "--http").url, {"observations": [{"entityName": "Alice", "contents": ["Has a cat"]}]}

    async def facts(client):
        found = await client.call_tool("open_nodes", {"names": ["Alice"]})
        return found.structured_content["entities"][0]["observations"]

    async def conversation():
        async with (
            httpx2.AsyncClient(headers=headers) as http,
            Client(streamable_http_client(url, http_client=http), mode=mode) as writer,
            Client(streamable_http_client(url, http_client=http), mode=mode) as reader,
        ):
            with patient.transaction():
                write = asyncio.create_task(writer.call_tool("add_observations", addition))
                meanwhile = [one for _ in range(5) for one in await asyncio.gather(facts(reader), facts(reader))]
            await write
            return meanwhile, await facts(reader)

    assert asyncio.run(conversation()) == ([["Likes tea"]] * 10, ["Likes tea", "Has a cat"])


def test_background_work_logs_its_failure_once(scope, store, caplog, monkeypatch):
    monkeypatch.setattr(Worktree, "is_small", False)
    create(scope, "Alice")
    store.close()
    index = store.repo.git_dir / "worktrees/main/index"
    with store.lock.threads:
        create(scope, "Bob")
        index.unlink()
        index.mkdir()

    eventually(lambda: "git's index is behind" in caplog.text)
    assert len(caplog.records) == 1


def test_a_limited_grant_sees_no_subjects_in_an_ambiguous_revision(store, serve):
    create(store.scope("secret"), "Alice")
    run("scope", "fork", "secret", "main")
    root, tree = git(store.root / "main", "rev-parse", "HEAD~1", "HEAD^{tree}").split()
    head = f"tree {tree}\nparent {store.scope().tip}\nauthor A <a> 1 +0000\ncommitter A <a> 1 +0000\n\n"
    twin = next(text for n in count() if object_id("commit", (text := f"{head}{n}\n").encode())[:4] == root[:4])
    made = git(store.root, "hash-object", "-w", "-t", "commit", "--stdin", input=twin).strip()
    git(store.root / "main", "reset", "--hard", made)

    assert "Create scope secret" in serve().error("diff_memory", to=root[:4])
    limited = serve("--allow-scope", "main").error("diff_memory", to=root[:4])
    assert (root[:12] in limited, "secret" in limited) == (True, False)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [("read_history", {"entity": "Alice"}), ("diff_memory", {"to": "HEAD~1"}), ("diff_memory", {"to": "zzzz"})],
)
def test_a_log_that_leaves_a_hand_edit_out_does_not_make_it_head(scope, serve, tool, arguments):
    server = serve()
    server.call("create_entities", entities=[entity("Alice", "Is wrong")])
    (scope.path / "Plan.md").write_text("Mine\n")
    eventually(lambda: server.call("open_nodes", names=["Plan"])["entities"])

    server.result(tool, **arguments)
    server.call("revert_change", commit="HEAD")

    assert list(observations(scope)) == ["Plan"]


def test_a_write_that_waits_for_the_lock_is_finished_after_sigterm(patient, scope, serve):
    server = serve(command=[*GITMEM, "mcp"])
    with patient.transaction():
        server.start_call("create_entities", entities=[entity("Bob")])
        descriptors = Path(f"/proc/{server.process.pid}/fd")
        if not descriptors.exists():
            pytest.skip("only Linux shows when the server waits")
        lock = scope.store.repo.state_folder / "lock"

        def is_waiting():
            with suppress(FileNotFoundError):  # a descriptor was closed meanwhile
                return any(os.path.samefile(one, lock) for one in descriptors.iterdir())

        eventually(is_waiting)
        server.process.terminate()
        with pytest.raises(subprocess.TimeoutExpired):
            server.process.wait(0.5)

    assert (server.process.wait(30), "Bob" in observations(scope)) == (0, True)


@pytest.mark.slow
def test_writers_that_compact_beside_each_other_log_nothing(store, scope):
    create(scope, "Alice")
    program = dedent("""
        import gitmem, sys
        scope = gitmem.Store(sys.argv[1]).scope()
        for number in range(200):
            scope.remember(f"{sys.argv[2]} {number}")
    """)
    writers = [
        subprocess.Popen([sys.executable, "-c", program, store.root, name], stderr=subprocess.PIPE) for name in "abc"
    ]

    assert [writer.communicate()[1] for writer in writers] == [b""] * 3

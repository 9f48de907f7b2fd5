"""What a caller may see, and whom it waits for."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from mcp import Client
from support import create, entity, eventually, git, run

import gitmem
from gitmem.git.objects import object_id
from gitmem.git.worktree import Worktree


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


def test_one_clients_read_does_not_wait_behind_anothers_waiting_write(patient, listen):
    url, addition = listen("mcp", "--http").url, {"observations": [{"entityName": "Alice", "contents": ["Has a cat"]}]}

    async def facts(client):
        found = await client.call_tool("open_nodes", {"names": ["Alice"]})
        return found.structured_content["entities"][0]["observations"]

    async def conversation():
        async with Client(url, mode="legacy") as writer, Client(url, mode="legacy") as reader:
            with patient.transaction():
                write = asyncio.create_task(writer.call_tool("add_observations", addition))
                meanwhile = [await facts(reader) for _ in range(10)]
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

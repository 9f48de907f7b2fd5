"""A person's save is kept at whichever step of an agent's write it comes."""

import ctypes
import errno
import itertools
import os
import shutil
import struct
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import faults
import pytest
from support import (
    MOUNT,
    OPTIONS,
    assert_git_agrees,
    create,
    delete,
    eventually,
    git,
    is_at,
    observations,
    observe,
    run,
    run_json,
)

from gitmem.disk import exchanging
from gitmem.disk.files import remove_tree
from gitmem.memory import graph
from gitmem.model.entity import Node
from gitmem.store.folder import files, replaced
from gitmem.store.store import Store

WRITES = {
    "replaces": lambda scope: observe(scope, "Alice", "From the agent"),
    "removes": lambda scope: delete(scope, "Alice"),
    "creates": lambda scope: create(scope, "Alice", "From the agent"),
}


@pytest.fixture
def exchanges(tmp_path):
    (tmp_path / "one").touch()
    (tmp_path / "other").touch()
    if not exchanging.exchange(tmp_path / "one", tmp_path / "other"):
        pytest.skip("this file system cannot exchange two files")


@pytest.fixture(params=["as it is", "no exchange", "no exchange or hard links"])
def file_system(request, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "No hard links")

    if "no exchange" in request.param:
        if MOUNT or os.name == "nt":
            pytest.skip("this file system has no exchange as it is")
        monkeypatch.setattr(exchanging, "exchange", lambda *_: False)
    if "hard links" in request.param:
        monkeypatch.setattr(os, "link", refuse)


@pytest.fixture
def slow_machine(monkeypatch):
    """Let a save count as crossing a write however long this process takes to get from one to the other."""
    monkeypatch.setattr("gitmem.store.folder.typed._RELOAD_SECONDS", 30)


def save(file, *facts):
    """Save as an editor does that renames a new file over the old one."""
    text = "---\ntype: person\n---\n## Observations\n" + "".join(f"- {fact}\n" for fact in facts)
    file.parent.mkdir(exist_ok=True)
    (draft := file.with_name("draft")).write_bytes(text.encode())
    os.replace(draft, file)


def events(data):
    """Yield the kind and the file's name of each of inotify's events."""
    while data:
        kind, size = struct.unpack_from("4xI4xI", data)
        yield kind, data[16 : 16 + size].rstrip(b"\0")
        data = data[16 + size :]


def with_saves_at_each_step(folder, write, saves):
    """Yield a new scope for each step of the write, where `saves` saves came ahead of that step and the next ones."""
    for first in itertools.count():
        with Store(folder / str(first)) as store:
            scope, steps, saved = store.scope(), itertools.count(), []
            create(scope, "Bob")
            if write != "creates":
                create(scope, "Alice", "Likes tea")

            def step(_, scope=scope, steps=steps, saved=saved, first=first):
                if first <= next(steps) < first + saves:
                    saved.append(f"Save {len(saved)}")
                    save(scope.path / "person/Alice.md", "Likes tea", *saved)

            with faults.at_each_step(step):
                WRITES[write](scope)
            if not saved:
                assert first > 10
                return
            yield scope, saved


@pytest.mark.slow
@pytest.mark.parametrize("saves", [1, 2])
@pytest.mark.parametrize("write", WRITES)
def test_a_save_by_rename_is_kept_at_every_step(tmp_path, file_system, write, saves):
    for scope, saved in with_saves_at_each_step(tmp_path, write, saves):
        scope.commit_edits()
        # A save that comes early is committed before the write, and a deletion then takes it like any other fact.
        before_the_write = git(scope.path, "show", "HEAD~1:person/Alice.md", check=False).stdout
        is_deleted = write == "removes" and "Alice" not in observations(scope)
        kept = before_the_write if is_deleted else observations(scope)["Alice"]
        assert [fact for fact in saved if fact not in kept] == []
        assert_git_agrees(scope.path)
        assert list(scope.store.repo.scratch.iterdir()) == []


def test_a_save_just_before_the_replacement_is_merged_with_the_write(scope, exchanges):
    create(scope, "Alice", "Likes tea")
    saves = [lambda: save(scope.path / "person/Alice.md", "Likes tea", "By hand")]
    with faults.at_each_step(lambda name: name == "exchange" and saves and saves.pop()()):
        observe(scope, "Alice", "From the agent")

    scope.commit_edits()
    assert sorted(observations(scope)["Alice"]) == ["By hand", "From the agent", "Likes tea"]


@pytest.mark.slow
def test_a_crash_at_any_step_of_a_replacement_loses_no_fact(tmp_path, file_system):
    for first in itertools.count():
        steps, copy = itertools.count(), tmp_path / f"copy-{first}"
        with Store(folder := tmp_path / "store") as store:
            create(store.scope(), "Alice", "Likes tea")

            def crash(_, steps=steps, first=first, copy=copy):
                if next(steps) == first:
                    shutil.copytree(folder, copy, ignore=shutil.ignore_patterns("cache", "lock*"))

            with faults.at_each_step(crash):
                observe(store.scope(), "Alice", "From the agent")
        remove_tree(folder)
        if not copy.exists():
            assert first > 10
            return
        with Store(copy.rename(folder)) as store:
            observe(store.scope(), "Alice", "Later")
            assert observations(store.scope())["Alice"][0] == "Likes tea"
            assert list(store.scope().path.glob("person/.gitmem-*")) == []
        remove_tree(folder)


@pytest.mark.slow
@pytest.mark.parametrize("write", ["replaces", "removes"])
def test_a_save_is_kept_though_a_crash_follows_it(tmp_path, file_system, write):
    """The save comes ahead of each step that moves Alice's file, and the crash ahead of each later step."""
    alice, crashes = (folder := tmp_path / "store") / "main/person/Alice.md", 0
    for first in itertools.count():
        steps, copies = itertools.count(), []

        def step(name, steps=steps, first=first, copies=copies):
            if copies:
                copies.append(tmp_path / f"copy-{len(copies)}")
                shutil.copytree(folder, copies[-1], ignore=shutil.ignore_patterns("cache", "lock*"))
            elif name in ("exchange", "replace") and next(steps) == first:
                save(alice, "Likes tea", "By hand")
                copies.append(None)

        with Store(folder) as store:
            create(store.scope(), "Alice", "Likes tea")
            with faults.at_each_step(step):
                WRITES[write](store.scope())
        remove_tree(folder)
        if not copies:
            assert crashes > 10
            return
        for copy in copies[1:]:
            crashes += 1
            with Store(copy.rename(folder)) as store:
                store.scope().commit_edits()
                assert "By hand" in git(store.scope().path, "log", "--patch")
                assert list(store.scope().path.glob("person/.gitmem-*")) == []
            remove_tree(folder)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can tell that a file is open")
def test_a_late_save_in_place_does_not_go_back_over_a_later_save(scope):
    create(scope, "Alice", "Likes tea")
    alice = scope.path / "person/Alice.md"
    with alice.open("a") as file, ThreadPoolExecutor() as agent:
        writing = agent.submit(observe, scope, "Alice", "From the agent")
        while is_at(file, alice) and not writing.done():
            time.sleep(0.001)
        file.write("- First\n")
        save(alice, "Likes tea", "First", "Second")
        file.close()

    scope.commit_edits()
    assert sorted(observations(scope)["Alice"]) == ["First", "From the agent", "Likes tea", "Second"]


@pytest.mark.parametrize("typed", [["Is ta", "Rides"], ["Is tall"]])
@pytest.mark.parametrize("write", ["adds", "adds twice", "removes"])
def test_an_autosave_that_comes_before_the_editor_has_reloaded_leaves_the_write(scope, slow_machine, write, typed):
    create(scope, "Alice", "Likes tea")
    alice = scope.path / "person/Alice.md"
    loaded = alice.read_bytes()
    alice.write_bytes(loaded + b"- Is ta\n")
    written = {"adds": ["Likes tea", "One"], "adds twice": ["Likes tea", "One", "Two"], "removes": []}[write]
    for fact in written[1:]:
        observe(scope, "Alice", fact)
    if write == "removes":
        graph.delete_observations(scope, OPTIONS, [("Alice", ["Likes tea"])])
    alice.write_bytes(loaded + "".join(f"- {fact}\n" for fact in typed).encode())

    scope.commit_edits()
    assert sorted(observations(scope)["Alice"]) == sorted(written + typed)
    assert_git_agrees(scope.path)


@pytest.mark.parametrize("typed", [[b"\n"], [b"- "], [b"- Ri\n", b"- Rides\n"]])
def test_nor_does_one_that_says_nothing_new_or_is_followed_by_another(scope, slow_machine, typed):
    create(scope, "Alice", "Likes tea")
    alice = scope.path / "person/Alice.md"
    alice.write_bytes(alice.read_bytes() + b"- Is tall\n")
    observe(scope, "Alice", "Seen")
    loaded = alice.read_bytes()
    observe(scope, "Alice", "Crossed")
    for text in typed:
        alice.write_bytes(loaded + text)
        scope.commit_edits()

    assert {"Likes tea", "Is tall", "Seen", "Crossed"} <= set(observations(scope)["Alice"])
    assert "Ri" not in observations(scope)["Alice"]
    assert_git_agrees(scope.path)


@pytest.mark.parametrize(
    ("start", "saves"),
    [
        (None, ["- Has a ", "- Has a dog"]),
        (None, ["* Has a d", "* Has a dog"]),
        (None, ["- Her sister is called", "- Her sister is called Ann"]),
        (None, ["- Rides\n", "- Rides\n- H", "- Rides\n- Has a big dog"]),
        (None, ["- Rides\n", "- Rides\n- Oops, not her", "- Rides\n- Vegan"]),
        ("", ["Met her", "Met her\n\n- A dog"]),
    ],
)
def test_whatever_is_typed_across_a_write_both_stay_and_nothing_half_typed_does(scope, slow_machine, start, saves):
    create(scope, "Alice" if start is None else "Bob", "Likes tea")
    alice = scope.path / "person/Alice.md"
    start = alice.read_text() if start is None else start
    for number, text in enumerate(saves):
        alice.write_bytes((start + text).encode())
        scope.commit_edits()
        if number == 0:
            observe(scope, "Alice", "Her manager is called Tom")

    def said(text):
        return {line.lstrip("-* ").strip() for line in text.splitlines() if not line.startswith(("#", "gitmem-id"))}

    assert said(alice.read_text()) - {""} == said(start + saves[-1]) - {""} | {"Her manager is called Tom"}


@pytest.mark.parametrize("damage", [b"\xff", b"[]", b'{"person/Alice.md": [1e10, [[1]]]}'])
def test_a_damaged_record_of_typing_holds_up_nothing(scope, damage):
    create(scope, "Alice", "Likes tea")
    (folder := scope.store.repo.replaced_folder / "main").mkdir(parents=True, exist_ok=True)
    (folder / "typed.json").write_bytes(damage)
    save(scope.path / "person/Alice.md", "By hand")

    observe(scope, "Alice", "From the agent")
    assert observations(scope) == {"Alice": ["By hand", "From the agent"]}


@pytest.mark.parametrize("has_id", [True, False])
def test_an_autosave_that_crosses_a_write_and_a_rename_follows_them(scope, slow_machine, has_id):
    create(scope, "Alice" if has_id else "Bob", "Likes tea")
    alice = scope.path / "person/Alice.md"
    loaded = alice.read_bytes() if has_id else b"## Observations\n- Likes tea\n"
    alice.write_bytes(loaded + b"- Is ta\n")
    scope.commit_edits()
    observe(scope, "Alice", "From the agent")
    run("rename", "Alice", "Alicia")
    alice.write_bytes(loaded + b"- Is tall\n")

    scope.commit_edits()
    assert "Alice" not in observations(scope)
    assert sorted(observations(scope)["Alicia"]) == ["From the agent", "Is tall", "Likes tea"]
    assert_git_agrees(scope.path)


def test_two_files_that_swap_names_just_after_a_write_cross_nothing(scope, slow_machine):
    create(scope, "Alice", "Likes tea")
    create(scope, "Bob", "Is tall")
    alice, bob = (scope.path / f"person/{name}.md" for name in ("Alice", "Bob"))
    alice.write_bytes(alice.read_bytes() + b"- Rides\n")
    run("relate", "Alice", "knows", "Bob")
    alice.rename(spare := scope.path / "spare")
    bob.rename(alice)
    spare.rename(bob)

    scope.commit_edits()
    assert observations(scope) == {"Alice": ["Is tall"], "Bob": ["Likes tea", "Rides"]}
    assert run_json("read")["relations"] == [{"from": "Bob", "to": "Alice", "relationType": "knows"}]


def test_one_that_crosses_a_deletion_takes_nothing_out_of_the_file(scope, slow_machine):
    create(scope, "Alice", "Likes tea")
    alice = scope.path / "person/Alice.md"
    alice.write_bytes(typed := alice.read_bytes() + b"- Is ta")
    delete(scope, "Alice")
    alice.parent.mkdir(exist_ok=True)
    alice.write_bytes(typed + b"ll")

    scope.commit_edits()
    assert observations(scope) == {"Alice": ["Likes tea", "Is tall"]}


def test_a_server_looks_at_a_save_that_may_have_crossed_a_write_without_waiting_for_quiet(scope, serve):
    create(scope, "Alice", "Likes tea")
    server, alice = serve(), scope.path / "person/Alice.md"
    server.call("read_graph")
    alice.write_bytes(typed := alice.read_bytes() + b"- Is ta")
    eventually(lambda: "Is ta" in server.call("read_graph")["entities"][0]["observations"])  # the watch has begun
    server.call("add_observations", observations=[{"entityName": "Alice", "contents": ["From the agent"]}])
    alice.write_bytes(typed + b"ll")

    eventually(lambda: "Is tall" in observations(scope)["Alice"])
    assert sorted(observations(scope)["Alice"]) == ["From the agent", "Is tall", "Likes tea"]


@pytest.mark.parametrize(("corrected", "seconds_later"), [("", 0), ("No mistake", 0), ("Is right", 5)])
def test_someone_who_is_typing_can_take_out_or_correct_what_an_agent_wrote(scope, corrected, seconds_later):
    create(scope, "Alice", "Likes tea")
    alice = scope.path / "person/Alice.md"
    alice.write_bytes(alice.read_bytes() + b"- Is tall\n")
    observe(scope, "Alice", "A mistake")
    alice.write_bytes(alice.read_bytes().replace(b"- A mistake\n", f"- {corrected}\n".encode() if corrected else b""))
    os.utime(alice, (when := time.time() + seconds_later, when))

    scope.commit_edits()
    assert observations(scope)["Alice"] == ["Likes tea", "Is tall", *filter(None, [corrected])]


@pytest.fixture(params=["cannot tell who has a file open", "gives up waiting"])
def unsure_of_writers(request, monkeypatch):
    if os.name == "nt":
        pytest.skip("Windows replaces no file that is open")
    if request.param.startswith("cannot"):
        monkeypatch.setattr(files, "wait_for_writers", lambda *_: False)
    monkeypatch.setattr(files, "_SAVING_SECONDS", 0.01)


@pytest.mark.parametrize("write", ["replaces", "removes"])
@pytest.mark.parametrize("then", ["a command", "a write", "many writes", "another edit"])
def test_what_is_written_in_place_after_the_write_has_ended_is_kept(scope, unsure_of_writers, write, then):
    create(scope, "Bob")
    create(scope, "Alice", "Likes tea")
    with (alice := scope.path / "person/Alice.md").open("a") as file:
        WRITES[write](scope)
        assert not (alice.exists() and is_at(file, alice))
        file.write("- Late\n")

    expected = {"Late", *(["Likes tea", "From the agent"] if write == "replaces" else [])}
    for number in range({"a write": 1, "many writes": 40}.get(then, 0)):
        observe(scope, "Bob", f"Fact {number}")
    if then == "another edit":
        alice.write_bytes((alice.read_bytes() if alice.exists() else b"## Observations\n") + b"- Later\n")
        expected.add("Later")
        scope.commit_edits()
    run("status")
    assert expected <= {fact for facts in observations(scope).values() for fact in facts}
    assert_git_agrees(scope.path)


def test_a_program_that_keeps_a_file_open_through_several_writes_loses_no_line(scope, unsure_of_writers, file_system):
    create(scope, "Alice", "Likes tea")
    with (scope.path / "person/Alice.md").open("a", buffering=1) as file:
        for number in range(3):
            observe(scope, "Alice", f"Agent {number}")
            file.write(f"- Person {number}\n")

    scope.commit_edits()
    expected = {"Likes tea", *(f"{who} {number}" for who in ("Agent", "Person") for number in range(3))}
    assert sorted(observations(scope)["Alice"]) == sorted(expected)
    assert_git_agrees(scope.path)


def test_a_write_to_many_files_keeps_each_that_it_replaces(scope, unsure_of_writers):
    names = ["Alice", *(f"Bob {number}" for number in range(40))]
    graph.create_entities(scope, OPTIONS, [Node(name, "person", ["Is here"]) for name in names])
    with (scope.path / "person/Alice.md").open("a") as file:
        graph.add_observations(scope, OPTIONS, [(name, ["From the agent"]) for name in names])
        scope.commit_edits()
        file.write("- Late\n")

    scope.commit_edits()
    assert "Late" in observations(scope)["Alice"]


@pytest.mark.skipif(os.name == "nt", reason="Windows replaces no file that is open")
def test_a_server_takes_in_a_late_save_before_its_next_call(scope, serve):
    create(scope, "Alice", "Likes tea")
    server = serve()
    with (scope.path / "person/Alice.md").open("a") as file:
        server.call("add_observations", observations=[{"entityName": "Alice", "contents": ["From the agent"]}])
        time.sleep(0.5)  # for the watch to report that write, so that the next call leaves nothing to look at
        server.call("read_graph")
        file.write("- Late\n")

    assert "Late" in server.call("read_graph")["entities"][0]["observations"]


def test_replaced_files_do_not_pile_up_and_a_purge_takes_them(scope, monkeypatch):
    monkeypatch.setattr(files, "wait_for_writers", lambda *_: False)
    monkeypatch.setattr(replaced, "_KEPT_SECONDS", 0)
    create(scope, "Alice", "The code is 4711 here")
    for number in range(40):
        observe(scope, "Alice", f"Fact {number}")
    kept = scope.store.repo.replaced_folder / "main"
    assert scope.commit_edits().commit is None
    assert len([one for one in kept.iterdir() if b"4711 here" in one.read_bytes()]) == 32

    run("purge", "--text", "4711 here", "--yes")
    assert not kept.exists()


@pytest.mark.skipif(sys.platform != "linux", reason="inotify is Linux's")
def test_an_editor_that_watches_the_folder_is_last_told_that_the_file_has_come(scope, exchanges):
    create(scope, "Alice")
    library, left, came = ctypes.CDLL(None), 0x40, 0x80
    with open(library.inotify_init1(os.O_NONBLOCK), "rb", buffering=0) as watch:
        library.inotify_add_watch(watch.fileno(), os.fsencode(scope.path / "person"), left | came)
        observe(scope, "Alice", "From the agent")
        assert [kind for kind, name in events(watch.read(4096)) if name == b"Alice.md"] == [left, came]

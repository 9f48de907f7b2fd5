"""Taking over another server's file at first start."""

import json

import pytest
from support import OPTIONS, create, delete, entity, git, lines, observations, relation, run

from gitmem.memory import graph


@pytest.fixture
def former(tmp_path):
    path = tmp_path / "home/memory.jsonl"
    path.write_text(lines(entity("Alice", "Likes tea"), entity("Bob"), relation("Alice", "Bob")))
    return path


def names(server):
    return [one["name"] for one in server.call("read_graph")["entities"]]


def test_the_file_is_imported_once_and_never_written(serve, former):
    before = former.read_bytes(), former.stat().st_mtime_ns
    first = serve(MEMORY_FILE_PATH="~/memory.jsonl")
    assert names(first) == ["Alice", "Bob"]
    assert "Imported 2 entities" in first.stderr
    first.call("delete_entities", entityNames=["Bob"])

    second = serve(MEMORY_FILE_PATH=former)
    assert (names(second), second.stderr) == (["Alice"], "")
    assert (former.read_bytes(), former.stat().st_mtime_ns) == before

    former.write_text(former.read_text() + "\n" + lines(entity("Carol")))
    third = serve(MEMORY_FILE_PATH=former)
    assert names(third) == ["Alice"]
    assert "before it changed" in third.stderr


def test_what_was_deleted_stays_deleted_on_another_machine(serve, former, store, tmp_path):
    serve(MEMORY_FILE_PATH=former).call("delete_entities", entityNames=["Bob"])
    run("config", "set", "lock.timeout", "9", "--dir", tmp_path / "laptop")
    git(tmp_path / "laptop", "fetch", store.root, "gitmem/main:gitmem/main")
    copy = tmp_path / "copy.json"
    copy.write_bytes(former.read_text().replace("\n", "\r\n").encode("utf-16"))

    assert names(serve(MEMORY_FILE_PATH=copy, GITMEM_DIR=tmp_path / "laptop")) == ["Alice"]


def test_a_reverted_import_is_not_repeated(serve, former):
    assert names(serve(MEMORY_FILE_PATH=former)) == ["Alice", "Bob"]
    run("revert", "HEAD")

    assert names(serve(MEMORY_FILE_PATH=former)) == []


@pytest.mark.parametrize("grown", [[], [entity("Carol")]])
def test_a_file_imported_by_command_is_not_imported_again(serve, former, scope, grown):
    run("import", former)
    delete(scope, "Bob")
    graph.delete_observations(scope, OPTIONS, [("Alice", ["Likes tea"])])
    former.write_text(former.read_text() + "\n" + lines(*grown))

    assert serve(MEMORY_FILE_PATH=former).call("read_graph") == {"entities": [entity("Alice")], "relations": []}


def test_a_first_import_leaves_out_what_was_deleted_before_it(serve, former, scope):
    create(scope, "Bob")
    delete(scope, "Bob")

    assert serve(MEMORY_FILE_PATH=former).call("read_graph")["relations"] == []
    assert list(observations(scope)) == ["Alice"]


def test_a_different_file_is_not_imported_unasked(serve, former, store, tmp_path):
    other = tmp_path / "graph.json"
    other.write_text(json.dumps({"entities": [entity("Zed")], "relations": []}))
    names(serve(MEMORY_FILE_PATH=former))

    refused = serve(GRAPHMIND_FILE=other)
    assert names(refused) == ["Alice", "Bob"]
    assert "--scope" in refused.stderr
    assert "gitmem import" in refused.stderr
    assert names(serve("--scope", "other", GRAPHMIND_FILE=other)) == ["Zed"]


def test_an_unreadable_file_does_not_stop_the_server_or_use_up_the_import(serve, former, scope):
    good = former.read_text()
    former.write_text("rubbish")
    server = serve(MEMORY_FILE_PATH=former)
    assert names(server) == []
    assert "line 1" in server.stderr

    former.write_text(good)
    names(serve(MEMORY_FILE_PATH=former))
    assert list(observations(scope)) == ["Alice", "Bob"]

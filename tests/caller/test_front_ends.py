"""One scenario through the shell, the server, the page and the Python interface. They must all agree."""

import json

import pytest
from support import assert_git_agrees, create, eventually, git, observations, observe, run, run_json

import gitmem


class Shell:
    def __init__(self, request):
        pass

    def facts(self, name):
        return run_json("search", name)["entities"][0]["observations"]

    def log(self):
        return [one["subject"] for one in run_json("log", "--json")]

    def revert(self, revision):
        run("revert", revision)

    def restore(self, name, revision):
        run("restore", name, "--from", revision)

    def sync(self):
        run("sync")


class Agent:
    def __init__(self, request):
        self.server = request.getfixturevalue("serve")()

    def facts(self, name):
        return self.server.call("open_nodes", names=[name])["entities"][0]["observations"]

    def log(self):
        return [one["subject"] for one in self.server.call("read_history")["changes"]]

    def revert(self, revision):
        self.server.call("revert_change", commit=revision)

    def restore(self, name, revision):
        self.server.call("restore_entity", name=name, **{"from": revision})

    def sync(self):
        self.server.call("sync_memory")


class Page:
    def __init__(self, request):
        self.page = request.getfixturevalue("listen")("ui", "--no-open")

    def ask(self, path, body=None):
        status, _, text = self.page.ask(f"/api/{path}", body, X_Gitmem_Token=self.page.url.partition("token=")[2])
        assert status == 200, text
        return json.loads(text)

    def facts(self, name):
        return [fact["text"][0] for fact in self.ask(f"entity?name={name}")["facts"]]

    def log(self):
        return [one["subject"] for one in self.ask("timeline")["commits"]]

    def revert(self, revision):
        self.ask("revert", {"commit": revision})

    def restore(self, name, revision):
        self.ask("restore", {"name": name, "at": revision})

    def sync(self):
        assert self.ask("sync", {"scope": "main"})["errors"] == []


class Program:
    def __init__(self, request):
        self.store = gitmem.Store(request.getfixturevalue("store").root)
        request.addfinalizer(self.store.close)

    def facts(self, name):
        return self.store.scope().get(name).observations

    def log(self):
        return [one.subject for one in self.store.scope().log()]

    def revert(self, revision):
        self.store.scope().revert(revision)

    def restore(self, name, revision):
        self.store.scope().restore(name, revision)

    def sync(self):
        assert [one.error for one in self.store.sync()] == [None]


@pytest.fixture(params=[Shell, Agent, Page, Program])
def front_end(request, scope, hub):
    create(scope, "Alice", "Likes tea")
    create(scope, "Bob", "Likes jazz")
    run("remote", "add", "origin", hub)
    opened = request.param(request)
    assert opened.facts("Alice") == ["Likes tea"]
    return opened


def edit(scope, text):
    with open(scope.path / "person/Bob.md", "a") as file:
        file.write(f"- {text}\n")


def edit_and_let_it_be_noticed(scope, front_end, text):
    """Each command of the shell is a caller of its own, so there the edit is left to the next one."""
    edit(scope, text)
    if not isinstance(front_end, Shell):
        eventually(lambda: text in front_end.facts("Bob"))


def test_one_scenario_ends_alike_in_every_front_end(front_end, scope, hub):
    observe(scope, "Alice", "Is wrong")
    edit_and_let_it_be_noticed(scope, front_end, "Has a cat")
    front_end.revert("HEAD")
    assert observations(scope) == {"Alice": ["Likes tea"], "Bob": ["Likes jazz", "Has a cat"]}

    observe(scope, "Alice", "Is wrong again")
    edit_and_let_it_be_noticed(scope, front_end, "Has a dog")
    front_end.restore("Alice", "HEAD~1")
    assert front_end.facts("Alice") == ["Likes tea"]

    edit(scope, "Has a fish")
    front_end.sync()
    assert "Has a fish" in git(hub, "show", "gitmem/main:person/Bob.md")

    assert "Bob" in front_end.log()[0]  # now that the edit has been shown, it is HEAD
    front_end.revert("HEAD")
    assert front_end.facts("Bob") == ["Likes jazz", "Has a cat", "Has a dog"]
    assert_git_agrees(scope.path)


def test_no_front_end_waits_for_a_writer_in_order_to_read(front_end, scope, store):
    """A read that waited would outlast the test, since the transaction ends only after it."""
    run("config", "set", "lock.timeout", "3600")
    with gitmem.Store(store.root) as other, other.scope("other").transaction():
        edit(scope, "Has a cat")
        for _ in range(5):
            assert front_end.facts("Bob") == ["Likes jazz"]
            assert len(front_end.log()) == 3

    eventually(lambda: front_end.facts("Bob") == ["Likes jazz", "Has a cat"])

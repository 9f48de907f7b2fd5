"""What `gitmem tidy` finds, and what its keys do on a real terminal."""

import os
import re
import select
import subprocess

import pytest
from recalling import import_facts, remember
from support import GITMEM, OPTIONS, create, eventually, git, relate, repository, run, run_json

import gitmem
from gitmem.memory import fact_lists, facts
from gitmem.memory.notes.edit import set_note
from gitmem.store.actor import Actor
from gitmem.store.write.options import WriteOptions


def findings(*options):
    return run_json("tidy", "--json", *options)["findings"]


def live(scope):
    return sorted(entry.text for entry in fact_lists.list_facts(scope).entries)


def press(keys, *options):
    """Run tidy on a terminal, and press a key at each question. Returns what it printed."""
    termios = pytest.importorskip("termios")
    ours, theirs = os.openpty()
    printed = bytearray()

    def so_far():
        while select.select([ours], [], [], 0)[0]:
            printed.extend(os.read(ours, 9999))
        return printed.decode()

    with subprocess.Popen([*GITMEM, "tidy", *map(str, options)], stdin=theirs, stdout=theirs, stderr=theirs) as process:
        try:
            for asked, key in enumerate(keys):
                eventually(lambda asked=asked: so_far().count("[q] quit") > asked or process.poll() is not None)
                assert process.poll() is None, so_far()
                eventually(lambda: not termios.tcgetattr(theirs)[3] & termios.ICANON)
                os.write(ours, key.encode())
            eventually(lambda: so_far().count("[q] quit") > len(keys) or process.poll() is not None)
            assert process.poll() == 0, so_far()
            return so_far()
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


@pytest.fixture
def untidy(scope):
    remember(scope, "The timeout is 30 seconds", "The timeout is 60 seconds", entity="Gateway")
    remember(scope, "We deploy on Tuesdays", "Deploys happen on Tuesdays")
    import_facts({"fact": "The cache may be too small", "tier": "tentative", "updated_at": "2020-01-01"})
    set_note(scope, OPTIONS, "Plan", "See [[gate way#Limits|its limits]].")
    create(scope, "gateway", "Runs on Linux")


def test_without_a_terminal_it_lists_and_changes_nothing(untidy, scope):
    tip = scope.tip

    assert "5 things to look at" in run("tidy", input="y\ny\ny\n").stdout
    assert [one["kind"] for one in findings()] == ["stale", "duplicate", "old_guess", "broken_link", "twins"]
    with gitmem.Store(scope.store.root) as store:
        assert [one.fix for one in store.scope().tidy()] == [one["fix"] for one in findings()]
    assert scope.tip == tip


def test_one_key_makes_each_fix_and_one_revert_takes_all_back(untidy, scope):
    before = run_json("export", "--full", "--format", "json")

    printed = press("yyyyy")

    assert findings() == []
    assert live(scope) == ["Deploys happen on Tuesdays", "Runs on Linux", "The timeout is 60 seconds"]
    assert "[[Gateway#Limits|its limits]]" in run("show", "Plan").stdout
    run(*re.search(r"gitmem (revert [\w -]+)", printed)[1].split())
    assert run_json("export", "--full", "--format", "json") == before


@pytest.mark.parametrize("keys", ["sq", "s\x03", "s\x04"])
def test_skipping_and_quitting_change_nothing(untidy, scope, keys):
    tip = scope.tip

    assert "Nothing was changed" in press(keys)
    assert scope.tip == tip


def test_both_are_true_holds_for_teammates(untidy, scope, hub, replica):
    press("bbcbb")
    run("remote", "add", "origin", hub, "--all")
    run("push")
    (teammate := replica("teammate")).run("clone", hub, "--all")

    assert teammate.json("tidy") == {"findings": []}
    assert teammate.json("list", "--stale") == {"memories": []}
    assert len(live(teammate.main)) == 6


@pytest.mark.parametrize(
    "pair",
    [
        [("Prefers tea", "Alice"), ("Prefers tea", "Bob")],
        [("Bug 12 is about login", None), ("Bug 13 is about login", None)],
        [("Staging deploys need approval", None), ("Production deploys need approval", None)],
        [("Run migrations before a deploy", None), ("Run migrations after a deploy", None)],
        [("Prefers tabs over spaces", "Alice"), ("Prefers spaces over tabs", "Alice")],
        [("Likes tea", "Alice"), ("Likes coffee", "Alice")],
        [("Builds the engine", "C"), ("Builds the bindings", "C++")],
    ],
)
def test_what_differs_in_substance_is_left_alone(scope, pair):
    for text, entity in pair:
        remember(scope, text, entity=entity)

    assert findings() == []


def test_a_fact_saved_with_and_without_its_entity_is_a_duplicate(scope):
    remember(scope, "Prefers green tea", entity="Alice")
    (loose,) = remember(scope, "Alice prefers green tea")

    assert [one["fix"] for one in findings()] == [f"retract {loose}"]


@pytest.mark.parametrize("again", ["The flaky test is a race", "The flaky test is probably a race"])
def test_a_guess_counts_as_repeated_only_if_another_run_made_it(scope, again):
    remember(scope, "The flaky test is a race", "The flaky test is a race", tier="tentative")
    assert findings() == []

    facts.save(scope, WriteOptions(Actor("another")), again, "tentative")

    assert [(one["kind"], one["fix"].split()[0]) for one in findings()] == [("repeated_guess", "confirm")]


def test_a_relation_to_what_has_moved_away_can_be_removed(scope):
    create(scope, "Alice")
    create(scope, "Bob")
    relate(scope, "Alice", "Bob")
    run("move", "Bob", "--to", "other")

    press("y")

    assert run_json("read")["relations"] == []


@pytest.mark.parametrize(
    ("fact", "changes", "moved_to"),
    [
        (
            "Prices are in src/cart.py",
            {"src/cart.py": None, "lib/basket.py": "{0}{1}# one more line\n"},
            "lib/basket.py",
        ),
        ("apply_discount in src/cart.py rounds", {"src/cart.py": "{1}", "src/price.py": "{0}"}, "src/price.py"),
        ("Prices are in src/cart.py", {"src/cart.py": None, "lib/cart.py": "something = 'quite different'\n"}, None),
        ("apply_discount() and total() are in src/cart.py", {"src/cart.py": "{1}", "src/price.py": "{0}"}, None),
        ("apply_discount in src/cart.py rounds", {"src/cart.py": "{1}", "a.py": "{0}", "b.py": "{0}"}, None),
    ],
)
def test_it_says_where_code_went_if_git_can_tell(tmp_path, monkeypatch, scope, fact, changes, moved_to):
    parts = "def apply_discount(price):\n    return price * 0.9\n", "def total(items):\n    return sum(items)\n"
    monkeypatch.chdir(code := repository(tmp_path / "shop"))
    run("scope", "use", "main")
    (code / "lib").mkdir()

    def commit(files):
        for path, text in files.items():
            (code / path).write_text(text.format(*parts)) if text else (code / path).unlink()
        git(code, "add", "--all")
        git(code, "commit", "-m", "Change")

    commit({"src/cart.py": "{0}{1}"})
    run("remember", fact)
    commit(changes)

    assert [one["moved_to"] for one in findings()] == [moved_to]
    if moved_to:
        press("y")
        assert (live(scope), findings()) == ([fact.replace("src/cart.py", moved_to)], [])
        commit({moved_to: None})
        assert [one["reason"] for one in findings()] == [f"{moved_to} no longer exists"]


@pytest.mark.parametrize("name", ["A", "The", "🙂", "Will", "it's"])
def test_no_fact_is_a_duplicate_of_itself_whatever_its_entity_is_called(scope, name):
    remember(scope, "slugify lives in src/text/_words.py", entity=name)
    remember(scope, "slugify and wrap live in src/text/_words.py; src/text/api.py only re-exports them.", entity="B")

    assert findings() == []

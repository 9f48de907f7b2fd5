import json
import sqlite3
from contextlib import closing

import pytest
from support import OPTIONS, assert_git_agrees, create, entity, git, lines, relate, relation, run, run_json, without_id

from gitmem.memory import facts


def listed(*options):
    return {memory["fact"]: memory for memory in run_json("list", "--json", *options)["memories"]}


def test_remember_recall_retract_and_confirm(scope):
    key = run("remember", "Prefers tea", "--entity", "Alice", "--source", "a call").stdout.split()[-1]
    assert key in run("remember", "Prefers coffee", "--entity", "Alice").stdout

    heading, row = run("recall", "green", "tea").stdout.splitlines()
    assert heading.split() == ["ID", "TIER", "UPDATED", "ENTITY", "FACT"]
    assert row.split()[:2] + row.split()[3:] == [key, "confirmed", "Alice", "Prefers", "tea", "(weak", "match)"]
    assert run("recall", "tea").stdout.endswith("Prefers tea\n")

    assert "is now retracted" in run("retract", key).stdout
    assert run_json("recall", "tea", "--json") == {"memories": []}
    assert f"gitmem confirm {key}" in run("remember", "prefers tea.", status=1).stderr
    run("confirm", key, "--working")
    assert list(listed("--tier", "working")) == ["Prefers tea"]
    assert "query is empty" in run("recall", "", status=1).stderr


def test_review_walks_through_the_guesses(scope):
    old = facts.save(scope, OPTIONS, "Old news", "confirmed").value.id
    for text in ("one", "two", "three", "four", "five", "six"):
        facts.save(scope, OPTIONS, f"Guess {text}", "tentative", replaces=old if text == "one" else "")

    output = run("review", input="c\nw\nhuh\nr\ne\nFact four\n\nq\n").stdout

    assert "confirming it retracts: Old news" in output
    assert "2 facts left" in output
    assert {text: memory["tier"] for text, memory in listed().items()} == {
        "Guess one": "confirmed",
        "Guess two": "working",
        "Fact four": "confirmed",
        "Guess five": "tentative",
        "Guess six": "tentative",
    }
    assert set(listed("--retracted")) == {"Old news", "Guess three"}


def test_scope_list(store):
    create(store.scope("main"), "Alice", "one", "two")
    facts.save(store.scope("仕事"), OPTIONS, "A guess", "tentative")

    _, first, second = (line.split() for line in run("scope", "list").stdout.splitlines())
    assert (first[:4], first[-2:], second[:4]) == (
        ["main", "1", "2", "0"],
        ["Create", "Alice"],
        ["仕事", "0", "0", "1"],
    )


ROWS = [
    (1, "Uses tabs", "work", "confirmed", "the user", "2025-03-04 10:00:00", 0),
    (2, "Maybe uses Vim", "work", "tentative", None, "2025-03-05T12:00:00+02:00", 0),
    (3, "Uses spaces", "work", "working", None, 1741255200, 1),
    (4, "Has a cat", "my home", "Confirmed", None, "2025-03-07T10:00:00.250Z", None),
    (5, "Has a dog", "my/home", "confirmed", None, None, 0),
    (6, None, "work", "confirmed", None, None, 0),
]


@pytest.mark.parametrize("kind", ["sqlite", "lines"])
def test_importing_facts_keeps_scopes_tiers_times_and_deletions(store, tmp_path, kind):
    columns = ["id", "fact", "scope", "tier", "source", "updated_at", "deleted"]
    (tmp_path / "from").mkdir()
    path = tmp_path / "from/facts"
    with closing(sqlite3.connect(path if kind == "sqlite" else ":memory:", isolation_level=None)) as db:
        db.execute("PRAGMA journal_mode = WAL")  # the rows stay in the -wal file while the other server runs
        db.execute(f"CREATE TABLE memory ({', '.join(columns)})")
        db.executemany("INSERT INTO memory VALUES (?, ?, ?, ?, ?, ?, ?)", ROWS)
        if kind == "lines":
            path.write_text("\n".join(json.dumps(dict(zip(columns, row, strict=True))) for row in ROWS))
        before = {file: file.stat().st_mtime_ns for file in path.parent.iterdir()}
        first, second = run("import", path), run("import", path)
        assert {file: file.stat().st_mtime_ns for file in path.parent.iterdir()} == before

    assert '6: "fact" is missing' in first.stderr
    assert "Nothing new" in second.stdout
    assert [(m["fact"], m["tier"], m["source"], m["updated_at"]) for m in listed("--scope", "work").values()] == [
        ("Maybe uses Vim", "tentative", None, "2025-03-05T10:00:00Z"),
        ("Uses tabs", "confirmed", "the user", "2025-03-04T10:00:00Z"),
    ]
    assert listed("--scope", "work", "--retracted")["Uses spaces"]["updated_at"] == "2025-03-06T10:00:00Z"
    homes = [name for name in store.scopes() if name != "work"]
    assert sorted(text for name in homes for text in listed("--scope", name)) == ["Has a cat", "Has a dog"]
    assert len(homes) == 2
    assert "cannot be a scope's name" in first.stderr


def test_an_unknown_tier_or_time_is_reported_and_the_fact_kept_as_a_guess():
    result = run("import", "-", input='{"fact": "a", "tier": "sure"}\n{"fact": "b", "updated_at": "03/04/2025"}')

    assert 'line 1: "sure" is not a tier' in result.stderr
    assert 'line 2: "03/04/2025" is not an ISO time' in result.stderr
    assert {text: memory["tier"] for text, memory in listed().items()} == {"a": "tentative", "b": "confirmed"}


def test_a_database_of_another_kind_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "other.db")) as db:
        db.execute("CREATE TABLE other (x)")

    assert "Expected the table memory" in run("import", "other.db", status=1).stderr


@pytest.mark.parametrize("style", ["jsonl", "json"])
def test_a_full_export_loses_nothing_and_a_plain_one_says_what_it_loses(store, scope, style):
    create(scope, "Alice", "Likes tea")
    old = facts.save(scope, OPTIONS, "Old", "confirmed", "a call").value.id
    facts.save(scope, OPTIONS, "New", "tentative", entity="Alice", replaces=old)
    facts.update(
        scope, OPTIONS, facts.save(scope, OPTIONS, "Gone", "confirmed").value.id, "working", "Went", retracted=True
    )
    relate(scope, "Alice", "Old")
    run("import", "-", input=lines(relation("Ghost", "Alice")))
    (scope.path / "Plan.md").write_text("---\ntags: [a, b]\n---\nA note.\n\n## Observations\nin prose\n")
    git(scope.path, "add", "-A")
    git(scope.path, "commit", "-m", "Add a note")

    assert "1 tentative fact, 1 retracted fact, 1 note, 1 source" in run("export").stderr
    full = run("export", "--full", "--format", style)
    assert run("import", "-", "--strict", "--scope", "copy", input=full.stdout).stderr.startswith("Created")

    assert run("export", "--full", "--format", style, "--scope", "copy").stdout == full.stdout
    assert listed("--scope", "copy") == listed()
    assert listed("--scope", "copy", "--retracted") == listed("--retracted")
    assert git(store.root / "copy", "ls-files") == git(scope.path, "ls-files")
    assert "Nothing new" in run("import", "-", input=full.stdout).stdout
    assert_git_agrees(store.root / "copy")


@pytest.mark.parametrize(
    "full", [7, {"facts": [1]}, {"properties": {"x": "x: 1\n---\nforged"}}, {"path": "../../outside.md"}, {"note": []}]
)
def test_a_tampered_full_export_gives_only_the_plain_entity(scope, tmp_path, full):
    run("import", "-", input=lines(entity("Alice", "Likes tea") | {"gitmem": full}))

    assert (
        without_id((scope.path / "person/Alice.md").read_text())
        == "---\ntype: person\n---\n## Observations\n- Likes tea\n"
    )
    assert not (tmp_path / "outside.md").exists()


@pytest.mark.parametrize("command", ["list", "recall builds", "log -p", "show Builds", "blame Builds"])
def test_a_person_is_shown_the_characters_that_a_fact_hides(command):
    run("remember", "Builds take a\u200b minute\U000e0048", "--entity", "Builds")
    shown = run(*command.split()).stdout

    assert ("a⟦U+200B⟧ minute⟦U+E0048⟧" in shown, "\u200b" in shown) == (True, False)

"""The cache is rebuilt when it is damaged, and only then. No read waits for another process's transaction."""

import sqlite3
from contextlib import closing

import pytest
from support import create, git, observations, observe, relate, relations, run, transaction_elsewhere

import gitmem
from gitmem.memory import graph
from gitmem.memory.history.as_of import as_of
from gitmem.memory.recall.search import recall_entries


@pytest.fixture
def cache_file(store, scope):
    create(scope, "Alice", "Likes tea")
    create(scope, "Bob")
    relate(scope, "Alice", "Bob")
    store.close()
    (file,) = store.root.glob(".git/gitmem/cache/main/*.sqlite")
    return file


@pytest.mark.parametrize(
    "statement",
    [
        "SELEC 1",
        "SELECT * FROM no_such_table",
        "SELECT no_such_column FROM nodes",
        "SELECT ?",
        "SELECT * FROM words('\"')",
        "INSERT INTO nodes (name) VALUES ('Alice')",
        "INSERT INTO tally VALUES ('one', 1)",
    ],
)
def test_a_mistake_in_a_statement_is_raised_and_the_cache_is_kept(scope, cache_file, statement):
    (mark := cache_file.with_name(f"{cache_file.name}-mark")).touch()

    with pytest.raises(sqlite3.DatabaseError):
        scope.read(lambda view: view.db.execute(statement).fetchall())

    assert mark.exists()
    assert observations(scope) == {"Alice": ["Likes tea"], "Bob": []}


@pytest.mark.parametrize(
    "damage",
    [
        "DROP TABLE tip",
        "DROP TABLE edges",
        "DROP TABLE words",
        "ALTER TABLE nodes RENAME COLUMN observations TO other",
        "UPDATE words_config SET v = 99 WHERE k = 'version'",
        "UPDATE nodes SET observations = 'not JSON'",
        "INSERT INTO touches SELECT 'Bob', max(number) + 1 FROM commits",
    ],
)
def test_a_cache_with_missing_or_wrong_tables_is_rebuilt(scope, cache_file, damage):
    with closing(sqlite3.connect(cache_file, isolation_level=None)) as db:
        db.execute(damage)

    observe(scope, "Bob", "Likes coffee")

    assert observations(scope) == {"Alice": ["Likes tea"], "Bob": ["Likes coffee"]}
    assert relations(scope) == [("Alice", "Bob")]
    assert recall_entries(scope, "tea").entries[0].text == "Likes tea"
    assert scope.cache.agrees_with_git()


def test_the_past_is_read_while_another_process_has_a_transaction_open(store, scope):
    create(scope, "Alice", "Likes tea")
    observe(scope, "Alice", "Likes coffee")
    store.close()

    with transaction_elsewhere(store.root) as other, gitmem.Store(store.root) as reader:
        assert reader.scope().get("Alice", at="HEAD~1").observations == ["Likes tea"]
        shown = run("show", "Alice", "--at", "HEAD~1").stdout
        assert ("tea" in shown, "coffee" in shown) == (True, False)
        assert observations(scope) == {"Alice": ["Likes tea", "Likes coffee"]}

    assert other.returncode == 0
    assert list(observations(scope)) == ["Alice", "Pending"]
    assert scope.cache.agrees_with_git()


def test_a_commit_by_stock_git_is_read_while_another_process_has_a_transaction_open(store, scope):
    create(scope, "Alice", "Likes tea")
    store.close()

    with transaction_elsewhere(store.root):
        (file := scope.path / "person/Alice.md").write_text(file.read_text().replace("tea", "milk"))
        git(scope.path, "commit", "-am", "Milk")
        assert observations(scope) == {"Alice": ["Likes milk"]}


def test_a_process_that_is_killed_in_a_transaction_leaves_a_cache_that_follows_the_branch(store, scope, cache_file):
    with transaction_elsewhere(store.root) as other:
        other.kill()

    commit = create(scope, "Carol")

    assert list(observations(scope)) == ["Alice", "Bob", "Carol"]
    with closing(sqlite3.connect(cache_file)) as db:
        assert db.execute("SELECT id FROM tip").fetchone() == (commit,)


def test_a_read_of_the_past_rewinds_search_entries_and_links_only_if_it_uses_them(scope):
    create(scope, "Bob")
    create(scope, "Alice", "Knows [[Bob]]")
    past = as_of(scope, "HEAD")
    create(scope, "Cy", "Edits cy.py with [[Bob]]")
    statements = []
    scope.read(lambda view: view.db.set_trace_callback(statements.append))

    assert [one["name"] for one in graph.open_nodes(past, ["Alice", "Cy"])["entities"]] == ["Alice"]
    assert statements
    assert [one for one in statements if "memories" in one or "links" in one] == []
    assert past.read(lambda view: [one.text for one in view.search.facts(["confirmed"])]) == ["Knows [[Bob]]"]
    assert past.read(lambda view: view.notes.linking_to("Bob")) == ["Alice"]
    assert past.read(lambda view: view.triggers.for_any(["cy.py"], [])) == {}
    assert scope.read(lambda view: view.triggers.for_any(["cy.py"], []))

"""gitmem runs on SQLite 3.34, and says so to an older one. `make test-old-sqlite` runs the tests on the real thing."""

import ast
import re
import subprocess
from pathlib import Path

import pytest
from support import gitmem_after

import gitmem

# What SQLite has gained since 3.34.
NEWER = re.compile(
    r"ON CONFLICT DO UPDATE|ON CONFLICT.*ON CONFLICT|\b(RETURNING|MATERIALIZED|DROP COLUMN|STRICT|DISTINCT FROM)\b"
    r"|\b(RIGHT|FULL)( OUTER)? JOIN\b|->>|-> ?'|contentless_delete|secure-delete|group_concat\([^()]*ORDER BY"
    r"|\b(unixepoch|format|concat|concat_ws|string_agg|octet_length|unhex|timediff|jsonb\w*|if)\("
    r"|\b(ceil|ceiling|floor|trunc|exp|ln|log|log2|log10|pow|power|sqrt|mod|sign)\("
)


def test_no_statement_needs_a_newer_sqlite():
    files = [file for file in Path(gitmem.__file__).parent.rglob("*.py") if "sqlite3" in file.read_text("utf-8")]
    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_text("utf-8"))))
    texts = [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]

    assert any("ON CONFLICT" in text for text in texts)
    assert [text for text in texts if NEWER.search(text)] == []


@pytest.mark.parametrize("command", [["remember", "Likes tea"], ["recall", "tea"]])
def test_an_older_sqlite_is_named_and_nothing_is_written(store, command):
    newer = gitmem_after("from gitmem.cache import connections", "connections.OLDEST_SQLITE = (99, 1)")

    done = subprocess.run([*newer, *command], capture_output=True, text=True, check=False)

    assert (done.returncode, "needs SQLite 99.1 or later" in done.stderr) == (1, True)
    assert ("Traceback" in done.stderr, store.scopes()) == (False, [])

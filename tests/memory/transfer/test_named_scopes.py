"""Memory files whose records name scopes."""

import json
from contextlib import chdir

import pytest
from support import observations, repository, run, write_files

NAMED = ["main", "team", "acme-shop", "fresh"]


def write_facts(folder, text):
    records = [{"fact": fact, "scope": name} for name in NAMED for fact in (f"{text} for {name}", "Said of all")]
    return write_files(folder, {"f.jsonl": "\n".join(map(json.dumps, records))}) / "f.jsonl"


def holders(store, text):
    return {name for name in store.scopes() if text in str(observations(store.scope(name)))}


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, hub, monkeypatch):
    run("remote", "add", "team", hub, "--scope", "team")
    with chdir(repository(tmp_path / "shop", "https://example.com/acme/shop")):
        run("remember", "We deploy on Tuesdays")
    monkeypatch.chdir(repository(tmp_path / "blog"))


@pytest.mark.parametrize(
    ("options", "typed", "written"),
    [
        (["--scope", "scratch"], "", {"scratch"}),
        ([], "", {"fresh"}),
        ([], "n\ny\nn\n", {"team", "fresh"}),
        (["--yes"], "", set(NAMED)),
    ],
)
def test_a_file_writes_only_where_a_person_has_let_it_also_when_followed(store, tmp_path, options, typed, written):
    said = run("import", write_facts(tmp_path, "Early"), "--follow", *options, input=typed).stderr
    write_facts(tmp_path, "Later")
    run("import", "--follow")

    assert holders(store, "Early") == holders(store, "Later") == written
    assert ("left out" in said, "left out" in run("status").stdout) == (not options, not options)
    for name in written:
        assert sum(facts.count("Said of all") for facts in observations(store.scope(name)).values()) == 1


def test_a_strict_import_that_would_leave_a_scope_out_writes_nothing(store, tmp_path):
    assert "is shared" in run("import", write_facts(tmp_path, "Early"), "--strict", status=1).stderr
    assert holders(store, "Early") == set()

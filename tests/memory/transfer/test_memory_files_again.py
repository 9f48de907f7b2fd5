"""Importing a memory file again does not undo what has been done here since."""

import pytest
from support import OPTIONS, delete, entity, lines, observations, relation, relations, run, run_json

from gitmem.memory import graph
from gitmem.model.facts import fact_id

OPS = {"type": "entity", **entity("Ops", "Deploy on Monday", "Is on call")}
RECORDS = [OPS, {"type": "entity", **entity("Bob", "Is tall")}, {"type": "relation", **relation("Bob", "Ops")}]

SINCE = {
    "corrected": lambda scope: run("correct", fact_id("Ops", "Deploy on Monday"), "Deploy on Wednesday"),
    "deleted": lambda scope: graph.delete_observations(scope, OPTIONS, [("Ops", ["Deploy on Monday"])]),
    "entity deleted": lambda scope: delete(scope, "Ops"),
    "renamed": lambda scope: run("rename", "Ops", "Operations"),
}


@pytest.fixture
def file(tmp_path):
    (file := tmp_path / "memory.jsonl").write_text(lines(*RECORDS))
    run("import", file)
    return file


@pytest.mark.parametrize("since", SINCE)
def test_only_what_the_file_has_gained_is_added(scope, file, since):
    SINCE[since](scope)
    before = observations(scope), relations(scope)
    for number in range(2):  # the first of these imports lacks what was removed
        file.write_text(lines(*RECORDS, {"type": "entity", **entity(f"New {number}", "Is new")}))
        assert '"Ops"' in run("import", file).stderr

    assert (observations(scope), relations(scope)) == (
        before[0] | {"New 0": ["Is new"], "New 1": ["Is new"]},
        before[1],
    )


@pytest.mark.parametrize("day", ["Monday", "Friday"])
def test_a_corrected_line_of_a_list_stays_corrected(tmp_path, day):
    opening = "Deploy the billing service and all of its workers and queues to production on"
    (file := tmp_path / "facts.txt").write_text(f"{opening} Monday\n{opening} Friday\n")
    run("import", file, "--lines")
    run(
        "correct",
        next(one["id"] for one in run_json("list", "--json")["memories"] if day in one["fact"]),
        "Deploy when asked",
    )
    run("import", file, "--lines")

    assert [day in one["fact"] for one in run_json("list", "--json")["memories"]] == [False, False]


@pytest.mark.parametrize("undoing", [["undo"], ["restore", "--all", "--from", "HEAD~1"]])
def test_an_import_that_was_undone_can_be_made_again(scope, file, undoing):
    before = observations(scope)
    run(*undoing)
    run("import", file)

    assert observations(scope) == before


def test_an_export_still_brings_back_what_was_deleted(scope, file, tmp_path):
    run("remember", "Is new", "--entity", "Ops")
    (exported := tmp_path / "export.jsonl").write_text(run("export").stdout)
    delete(scope, "Ops")
    run("import", exported)

    assert observations(scope)["Ops"] == ["Deploy on Monday", "Is on call", "Is new"]


def test_following_one_promises_no_deletions(file):
    assert "but no deletion" in run("import", file, "--follow").stdout

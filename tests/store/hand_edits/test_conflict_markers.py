"""Conflict markers that stock git has committed hide no fact and revive none, and are reported."""

import pytest
from support import create, git, observations, observe, run

HEAD = "---\ntype: person\n---\n"
IN_FACTS = HEAD + (
    "## Observations\n- Likes tea\n<<<<<<< HEAD\n- Is wrong <!-- retracted -->\n- Ours\n"
    "=======\n- Is wrong\n- Theirs\n>>>>>>> other\n- Lives in Lisbon\n"
)
SAVED = {
    "in the facts": IN_FACTS,
    "with Windows line ends": IN_FACTS.replace("\n", "\r\n"),
    "with the base": IN_FACTS.replace("=======", "||||||| base\n- Was here\n======="),
    "the retraction second": HEAD + "## Observations\n- Likes tea\n<<<<<<< HEAD\n- Is wrong\n- Ours\n"
    "=======\n- Is wrong <!-- retracted -->\n- Theirs\n>>>>>>> other\n- Lives in Lisbon\n",
    "around the heading": HEAD + "<<<<<<< HEAD\n## Observations\n- Likes tea\n- Is wrong <!-- retracted -->\n- Ours\n"
    "=======\nA note.\n\n## Observations\n- Is wrong\n- Theirs\n>>>>>>> other\n- Lives in Lisbon\n",
    "in the front matter": "---\n<<<<<<< HEAD\ntype: person\n=======\ntype: friend\n>>>>>>> other\n---\n"
    "## Observations\n- Likes tea\n- Is wrong <!-- retracted -->\n- Ours\n- Theirs\n- Lives in Lisbon\n",
}


def commit(scope, text):
    create(scope, "Alice")
    scope.folder.settle_index()
    (scope.path / "person/Alice.md").write_bytes(text.encode())
    git(scope.path, "commit", "--all", "-m", "Merge by hand")


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_committed_markers_are_reported_and_both_sides_facts_are_read(scope, text):
    commit(scope, text)
    expected = {"Likes tea", "Ours", "Theirs", "Lives in Lisbon"}

    assert set(observations(scope)["Alice"]) == expected
    assert "conflict markers" in run("doctor", status=1).output
    assert "conflict markers" in run("check", scope.path, status=1).output

    observe(scope, "Alice", "Has a cat")
    assert set(observations(scope)["Alice"]) == expected | {"Has a cat"}


@pytest.mark.parametrize("fence", ["```", "~~~"])
def test_markers_in_a_code_block_are_text(scope, fence):
    note = f"{fence}\n<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> other\n{fence}"
    commit(scope, f"{HEAD}{note}\n\n## Observations\n- Likes tea\n")
    observe(scope, "Alice", "Has a cat")

    run("doctor")
    run("check", scope.path)
    assert scope.read(lambda view: view.present.get("Alice").note) == note

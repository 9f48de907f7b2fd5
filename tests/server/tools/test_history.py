import json
import random

import pytest
from support import OPTIONS, assert_git_agrees, create, entity, observations, relation, run, run_json

from gitmem.memory.notes.edit import set_note


def add(server, name, text, **rest):
    server.call("add_observations", observations=[{"entityName": name, "contents": [text]}], **rest)


@pytest.mark.parametrize("through", ["tool", "shell"])
def test_a_bad_run_comes_out_from_between_two_good_ones(serve, scope, through):
    create(scope, "Shared", "before", "doomed")
    create(scope, "Victim", "kept")
    *good, bad = serve(), serve(), serve()
    chance, expected = random.Random(5), {"Shared": ["before", "doomed"], "Victim": ["kept"]}
    bad.call("delete_entities", entityNames=["Victim"])
    bad.call("delete_observations", deletions=[{"entityName": "Shared", "observations": ["doomed"]}])
    for step in range(60):
        server, text = chance.choice([*good, bad]), f"fact {step}"
        name = f"Made {step}" if chance.random() < 0.25 else chance.choice(list(observations(scope)))
        server.call("create_entities", entities=[entity(name)])
        add(server, name, text)
        if server is not bad:
            expected.setdefault(name, []).append(text)
        elif step % 2:
            bad.call("create_relations", relations=[relation(name, "Shared")])
    run_id, commits = run_json("log", "Victim", "--json")[0]["run"], len(run_json("log", "--json"))

    if through == "tool":
        kept = good[0].call("revert_change", run=run_id)["kept"]
    else:
        kept = run("revert", "--run", run_id).stdout.partition("Kept as it is:")[2].splitlines()[1:]

    assert observations(scope) == expected
    assert run_json("read")["relations"] == []
    assert len(run_json("log", "--json")) == commits + 1
    assert kept
    assert all("later work built on it" in line for line in kept)
    again = good[0].call("revert_change", run=run_id)
    assert (again["commit"], "already undone" in again["notice"]) == (None, True)
    assert_git_agrees(scope.path)


def test_history_is_read_in_the_shape_of_the_log_and_in_pages(serve):
    server = serve()
    server.call("create_entities", entities=[entity("Alice"), entity("Bob")])
    for n in range(5):
        add(server, "Alice", f"Fact {n}", reason=f"Reason {n}")

    pages = [server.call("read_history", limit=3)]
    while "nextCursor" in pages[-1]:
        add(server, "Bob", f"Meanwhile {len(pages)}")
        pages.append(server.call("read_history", limit=3, cursor=pages[-1]["nextCursor"]))
    changes = [change for page in pages for change in page["changes"]]

    assert [change.pop("reason") for change in changes][:2] == ["Reason 4", "Reason 3"]
    assert changes == run_json("log", "--json")[2:]
    assert server.call("read_history", query="fact 2")["changes"][0]["reason"] == "Reason 2"
    assert len(server.call("read_history", entity="Bob", since="1 hour ago")["changes"]) == 3


def test_diffs_are_bounded_and_paged(serve):
    server = serve()
    server.call(
        "create_entities", entities=[entity(f"E{n:02}", *(f"{m} {'x' * 999}" for m in range(30))) for n in range(25)]
    )

    pages = [server.call("diff_memory")]
    while "nextCursor" in pages[-1]:
        add(server, "E00", f"Meanwhile {len(pages)}")
        pages.append(server.call("diff_memory", cursor=pages[-1]["nextCursor"]))

    assert [change["name"] for page in pages for change in page["changes"]] == [f"E{n:02}" for n in range(25)]
    assert max(len(json.dumps(page)) for page in pages) < 25_000
    (change,) = server.call("diff_memory", entity="E00", **{"from": pages[0]["to"]})["changes"]
    assert len(change["observations"]["added"]) == len(pages) - 1


def test_looking_back_dry_runs_and_restoring(serve, scope):
    server = serve()
    server.call("create_entities", entities=[entity("Alice", "Then"), entity("Bob")])
    server.call("create_relations", relations=[relation("Bob", "Alice")])
    then = server.call("open_nodes", names=["Alice"])
    server.call("delete_entities", entityNames=["Alice"])
    tip = scope.tip

    assert server.call("open_nodes", names=["Alice"], at="HEAD~1") == then
    for tool, arguments in [("revert_change", {"commit": tip}), ("restore_entity", {"name": "Alice"})]:
        preview = server.call(tool, dryRun=True, **arguments)
        assert (preview["commit"], len(preview["changes"]), scope.tip) == (None, 2, tip)
    assert server.call("restore_entity", name="Alice")["commit"] == scope.tip != tip
    assert server.call("open_nodes", names=["Alice"]) == then
    assert "either commit or run" in server.error("revert_change")


def test_a_revision_or_run_of_another_scope_is_refused(serve, store, scope):
    create(scope, "Alice")
    server = serve()
    foreign = server.call("save_memory", fact="Secret", scope="private")["commit"]
    run_id = server.call("read_history", scope="private")["changes"][0]["run"]

    for tool, arguments in [
        ("open_nodes", {"names": ["Secret"], "at": foreign}),
        ("read_history", {"since": foreign}),
        ("read_history", {"cursor": foreign}),
        ("diff_memory", {"from": foreign}),
        ("diff_memory", {"cursor": f":{foreign}:0"}),
        ("revert_change", {"commit": foreign}),
        ("revert_change", {"run": run_id}),
        ("restore_entity", {"name": "Secret", "from": foreign}),
    ]:
        assert "This scope has no" in server.error(tool, **arguments)


def test_the_history_tools_cannot_change_a_core_note(serve, scope):
    server = serve("--tools", "all", MEMORY_REPEAT_ACCESS_RESTRICTION="false")
    for text in ("Plain", "<!-- core memory -->\nRules"):
        server.result("setMemory", fragmentName="Rules", content=text)
    (last,) = server.call("read_history", limit=1)["changes"]

    for tool, arguments in [
        ("revert_change", {"commit": last["commit"]}),
        ("revert_change", {"run": last["run"]}),
        ("restore_entity", {"name": "Rules"}),
    ]:
        assert "read-only" in server.error(tool, **arguments)
    assert "Reverted" in run("revert", "HEAD").stdout


@pytest.mark.parametrize("order", [1, -1])
def test_mending_a_core_notes_links_lets_no_other_change_to_it_through(serve, scope, order):
    for name, text in [("Rules", "Plain [[Old]]"), ("Old", "x")]:
        set_note(scope, OPTIONS, name, text, lambda entity: None)
    server = serve("--tools", "all", MEMORY_REPEAT_ACCESS_RESTRICTION="false")
    steps = [
        lambda: server.result("renameMemory", oldFragmentName="Old", newFragmentName="New"),
        lambda: server.call("add_observations", observations=[{"entityName": "Rules", "contents": ["A rule"]}]),
    ]
    for step in steps[::order]:
        step()
    run_id = run_json("log", "--json")[0]["run"]
    set_note(scope, OPTIONS, "Rules", "<!-- core memory -->\n\nPlain [[New]]", lambda entity: None)

    assert "read-only" in server.error("revert_change", run=run_id)
    assert observations(scope)["Rules"] == ["A rule"]

"""The tools of a coding client: few, with ids that work wherever recall reads, and with no fact saved twice."""

import json
import re

import pytest
from recalling import import_facts
from support import GITMEM, git, hook_text, repository, run, run_json, write_files

from gitmem.model.facts import fact_id

FACT_TOOLS = ["save_memory", "recall_memory", "list_memories", "update_memory"]
TABS = fact_id("Me", "Prefers tabs")


@pytest.fixture(autouse=True)
def shop(tmp_path, monkeypatch, isolated):
    monkeypatch.chdir(folder := repository(tmp_path / "shop"))
    run("remember", "Prefers tabs", "--entity", "Me", "--scope", "main")
    return folder


@pytest.fixture
def installed(serve, tmp_path):
    def start(**environment):
        run("install", "claude-code")
        entry = json.loads((tmp_path / "home/.claude.json").read_text())["mcpServers"]["gitmem"]
        return serve(command=[*GITMEM, *entry["args"][entry["args"].index("mcp") :]], **environment)

    return start


def names(server):
    return [tool["name"] for tool in server.request("tools/list")["tools"]]


def texts(*options):
    return [one["fact"] for one in run_json("list", "--json", *options)["memories"]]


def test_a_coding_client_gets_the_fact_tools_alone_and_briefly(installed, shop, hub, tmp_path):
    git(shop, "remote", "add", "origin", "git@example.com:a-long-organisation/its-customer-portal.git")
    run("remote", "add", "backup", hub, "--all")
    run("import", write_files(tmp_path / "vault", {"a.md": "A note"}))
    listed = installed().request("tools/list")

    assert [tool["name"] for tool in listed["tools"]] == FACT_TOOLS
    assert len(json.dumps(listed)) <= 4500
    for tool in listed["tools"]:
        assert "scope" in tool["inputSchema"]["required"]
        assert tool["inputSchema"]["properties"]["scope"]["enum"] == ["a-long-organisation-its-customer-portal", "main"]


def test_a_choice_of_toolsets_a_stand_in_and_a_bare_server_stay_as_they_are(installed, serve, tmp_path):
    assert "read_graph" in names(serve())
    assert "read_graph" in names(installed(MEMORY_FILE_PATH=tmp_path / "memory.jsonl"))
    assert "getMemory" in names(installed(GITMEM_TOOLS="notes"))
    run("config", "set", "mcp.tools", "graph,facts,history")
    assert "read_graph" in names(installed())


def test_an_id_works_from_any_scope_that_recall_reads(serve):
    agent = serve()
    ours = agent.call("save_memory", fact="Deploys on Tuesdays", scope="shop", tier="pinned")["id"]

    assert agent.call("update_memory", id=TABS[:8], scope="shop", tier="working")["tier"] == "working"
    assert agent.call("update_memory", id=ours, scope="main", tier="confirmed")["tier"] == "confirmed"
    assert re.search(r"shop .*Tuesdays\nmain .* pinned .*Prefers tabs", run("list").stdout)
    run("retract", TABS, "ffff", ours, status=1)
    assert texts() == ["Deploys on Tuesdays", "Prefers tabs"]
    run("retract", TABS, ours)
    assert texts() == []
    run("confirm", TABS)
    run("correct", TABS, "Prefers spaces")
    assert (texts("--scope", "main"), texts("--scope", "shop")) == (["Prefers spaces"], [])


def test_an_id_of_a_scope_that_recall_does_not_read_changes_nothing(serve):
    key = run("remember", "Is private", "--scope", "blog").stdout.split()[-1]
    run("remember", "Is ours")

    assert "no fact" in serve().error("update_memory", id=key, scope="shop", retracted=True)
    assert "no fact" in run("retract", key, status=1).stderr


@pytest.mark.parametrize(("tier", "left"), [("confirmed", []), ("tentative", ["Prefers tabs"])])
def test_a_replacement_is_saved_where_it_is_told_and_retracts_where_the_old_one_is(serve, tier, left):
    serve().call("save_memory", fact="Prefers spaces", scope="shop", tier=tier, replaces=TABS)

    assert (texts("--scope", "shop"), texts("--scope", "main")) == (["Prefers spaces"], left)


def test_any_line_that_a_hook_gave_is_a_duplicate_when_saved_back(serve, store, tmp_path):
    long = " ".join(f"The ledger has rule number {n}." for n in range(60))
    import_facts(
        {"fact": "Note: the ledger needs two approvals", "entity": "Process: code", "files": ["src/"]},
        {"fact": "The ledger listens on port 8443", "until": "2999-01-01"},
        {"fact": long, "files": ["src/"]},
    )
    run("import", write_files(tmp_path, {"rules.md": "# Style\n\n- Name zebras\n  - and yaks\n"}) / "rules.md")
    said = [hook_text("start", "."), hook_text("tool", ".", tool_name="Read", tool_input={"file_path": "src/main.py"})]
    said += [hook_text("prompt", ".", prompt=prompt) for prompt in ("name the zebras", "prefers tabs?")]
    lines = re.findall(r"(?m)^- .*\]$", "\n".join(said))
    agent, tips = serve(), store.tips()

    assert len(lines) == 8
    for line in lines:
        bare = line[2:].rpartition(" [")[0]
        for text in (line, line[2:], *[bare] * ("not shown" not in line)):
            assert agent.call("save_memory", fact=text, scope="shop", tier="confirmed")["status"] == "duplicate", text
    assert store.tips() == tips
    agent.call("save_memory", fact=lines[0].replace("8443", "9000").replace("two", "six"), scope="shop")
    assert "[" not in texts()[0]


def test_only_a_hooks_own_marks_are_taken_off_and_an_outdated_line_is_not_saved(serve):
    agent, own = serve(), "The regression came with commit [3fa9c21e, 2026-03-04]"
    key = agent.call("save_memory", fact="Listens on 8443", entity="Billing", scope="shop", tier="confirmed")["id"]
    (line,) = re.findall(r"- Billing.*", hook_text("start", "."))
    run("correct", key, "Listens on 9000")

    assert agent.call("save_memory", fact=line, scope="shop", tier="confirmed")["status"] == "retracted"
    agent.call("save_memory", fact=own, scope="shop")
    assert texts("--scope", "shop") == [own, "Listens on 9000"]


def test_a_retraction_says_so_if_another_scope_still_has_the_fact():
    run("remember", "Prefers tabs", "--entity", "Me")

    assert '"main" has the same fact' in run("retract", TABS).stderr


@pytest.mark.parametrize("how", ["revert", "undo", "git"])
@pytest.mark.parametrize("back", ["confirm", "update_memory"])
def test_a_fact_that_a_person_reverted_is_treated_like_a_retracted_one(serve, store, how, back):
    agent, fact = serve(), {"scope": "shop", "tier": "confirmed", "entity": "Tests"}
    run("remember", "Something else")
    key = agent.call("save_memory", fact="Are always skipped", when="pytest", **fact)["id"]
    if how == "git":
        agent.close()
        git(store.scope("shop").path, "revert", "--no-edit", "HEAD")
        agent = serve()
    else:
        run(how, *["HEAD"] * (how == "revert"))

    again = agent.call("save_memory", fact="are always skipped.", **fact)
    assert (again["id"], again["status"], again["commit"]) == (key, "retracted", None)
    assert agent.call("save_memory", fact="Are always skipped", **fact | {"entity": "Lunches"})["status"] == "saved"

    run("confirm", key) if back == "confirm" else agent.call("update_memory", id=key, scope="shop", retracted=False)
    assert [one.get("when") for one in run_json("list", "--json", "--entity", "Tests")["memories"]] == ["pytest"]


def test_an_agents_own_revert_and_a_persons_undo_of_a_slip_forbid_nothing(serve):
    agent = serve()
    commit = agent.call("save_memory", fact="Uses Redis", scope="shop")["commit"]
    agent.call("revert_change", commit=commit, scope="shop")
    assert agent.call("save_memory", fact="Uses Redis", scope="shop")["status"] == "saved"

    run("remember", "Uses Kafka")
    run("undo")
    assert run("remember", "Uses Kafka", "--when", "queues").stdout.startswith("Saved")

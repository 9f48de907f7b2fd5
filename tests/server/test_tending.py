"""The prompt with which an agent mends memory."""

import json
import re

import pytest
from recalling import import_facts
from support import all_objects, git, hook_text, repository, run, write_files

RULES = "# Rules\n\n- Amounts are whole cents\n- Start the database first\n"


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(folder := write_files(repository(tmp_path / "shop"), {"AGENTS.md": RULES}))
    return folder


def prompt(agent, **arguments):
    return agent.request("prompts/get", name="tend_memory", arguments=arguments)["messages"][0]["content"]["text"]


def on_reading(path):
    return hook_text("tool", ".", tool_name="Read", tool_input={"file_path": path})


def test_each_entry_that_needs_it_comes_once_and_one_revert_takes_all_back(shop, serve, store):
    needy = [f"Module m{n} has an owner" for n in range(60)]
    import_facts(*needy, {"fact": "Is on leave", "until": "2020-01-01", "when": "leave"})
    import_facts(
        {"fact": "Cued", "when": "x"}, {"fact": "Pinned", "tier": "working"}, {"fact": "Guess", "tier": "tentative"}
    )
    run("import", "AGENTS.md")
    agent = serve()
    agent.call("save_memory", fact="Saved before", scope="shop", tier="confirmed", when="y")
    before, text, seen = run("export", "--full").stdout, prompt(agent), []

    page = json.loads(text.splitlines()[-1])
    while page["memories"]:
        for one in page["memories"]:
            seen.append(one["fact"].splitlines()[-1])
            change = {"retracted": True} if "stale" in one else {"when": "a task", "files": ["src/"]}
            agent.call("update_memory", id=one["id"], scope="shop", **change)
        page = agent.call("list_memories", scope="shop", cursor=page["nextCursor"])

    assert sorted(seen) == sorted([*needy, "Is on leave", *RULES.splitlines()[2:]])
    assert "nothing" in prompt(agent)
    later = agent.call(
        "update_memory",
        id=agent.call("list_memories", scope="shop", tier="tentative")["memories"][0]["id"],
        scope="shop",
        tier="confirmed",
    )
    run(*re.search("`gitmem (.*?)`", text)[1].split())
    run("revert", later["commit"])
    assert run("export", "--full").stdout == before


def test_an_imported_rule_gets_cues_and_keeps_its_bytes_and_its_source(shop, serve, store, replica, hub):
    run("import", "AGENTS.md", "--follow")
    agent = serve()
    ids = {one["fact"].splitlines()[-1]: one["id"] for one in json.loads(prompt(agent).splitlines()[-1])["memories"]}
    agent.call("update_memory", id=ids["- Amounts are whole cents"], scope="shop", files=["ledger/", "*.sql"])
    run("correct", ids["- Start the database first"], "--when", "pytest, connection refused")

    write_files(shop, {"AGENTS.md": f"{RULES}- Be brief\n"})
    run("import", "--follow")
    run("rename", "AGENTS", "House rules")

    assert "whole cents" in on_reading("ledger/a.py")
    assert on_reading("src/main.py") == ""
    assert "database first" in hook_text("tool", ".", tool_name="Bash", tool_input={"command": "uv run pytest"})
    assert git(store.scope("shop").path, "show", "HEAD:House rules.md").endswith(f"---\n{RULES}- Be brief\n")
    assert (shop / "AGENTS.md").read_text() == f"{RULES}- Be brief\n"


def test_the_prompt_keeps_to_the_grant(shop, serve):
    run("remember", "Is private", "--scope", "blog")

    assert (
        "no scope"
        in serve().request("prompts/get", name="tend_memory", arguments={"scope": "blog"})["error"]["message"]
    )
    assert "prompts" not in serve("--read-only").greeting["capabilities"]


def test_a_change_to_what_was_not_listed_is_no_part_of_the_run(shop, serve):
    import_facts("Has no cues", {"fact": "Has cues", "when": "x"})
    agent = serve()
    text = prompt(agent)
    for one in agent.call("list_memories", scope="shop")["memories"]:
        agent.call("update_memory", id=one["id"], scope="shop", when="anew")

    run(*re.search("`gitmem (.*?)`", text)[1].split())

    listed = agent.call("list_memories", scope="shop")["memories"]
    assert {one["fact"]: one.get("when") for one in listed} == {"Has no cues": None, "Has cues": "anew"}


def test_a_passages_cues_are_its_own_and_go_with_it_in_a_purge(shop, serve, store):
    write_files(shop, {"AGENTS.md": "# Web\n\n- Ask Vexmoor first\n\n# Api\n\n- Ask Vexmoor first\n"})
    run("import", "AGENTS.md")
    (web,) = (one for one in json.loads(prompt(serve()).splitlines()[-1])["memories"] if "Web" in one["fact"])
    run("correct", web["id"], "--file", "web/")

    assert re.findall("# (Web|Api)", on_reading("web/a.js")) == ["Web"]
    run("purge", "--text", "Ask Vexmoor first", "--yes")
    assert "gitmem-files" not in all_objects(store.root)

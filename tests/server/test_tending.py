"""The prompt with which an agent mends memory."""

import json
import re

import pytest
from recalling import import_facts
from support import git, hook_text, repository, run, write_files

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

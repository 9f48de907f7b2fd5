"""A session hears when a fact that it was given no longer holds."""

import json
import re

import pytest
from recalling import import_facts
from support import hook_text, lose_cache, repository, run, write_files

from gitmem.cache.sessions import FILE
from gitmem.model.facts import fact_id

TEXT = "The ledger listens on port 8443"
KEY = fact_id("Billing", TEXT)
READING = {"tool_name": "Read", "tool_input": {"file_path": "src/main.py"}}


@pytest.fixture(autouse=True)
def shop(tmp_path, monkeypatch, isolated):
    monkeypatch.chdir(repository(tmp_path / "shop"))
    run("remember", "Is run by [[Ops]]", "--entity", "Billing")
    run("remember", TEXT, "--entity", "Billing")
    assert TEXT in hook_text("start", ".", session_id="1")
    assert next_hook() == ""


def next_hook(session="1"):
    return hook_text("tool", ".", session_id=session, **READING)


@pytest.mark.parametrize("event", ["prompt", "tool", "start"])
@pytest.mark.parametrize(
    ("command", "said"),
    [
        (["retract", KEY], "was retracted."),
        (["correct", KEY, "The ledger listens on 9000"], 'was corrected, and is now "The ledger listens on 9000"'),
        (["remember", "It has a socket", "--replaces", KEY], 'was retracted, and is now "It has a socket"'),
        (["revert", "HEAD"], "was reverted."),
        (["move", KEY, "--to", "other"], "was moved to another scope."),
    ],
)
def test_the_next_hook_says_so_once_and_in_one_line(event, command, said):
    run(*command)
    assert next_hook("another, which has the next look") == ""

    first, *rest = hook_text(event, ".", session_id="1", prompt="go on", source="resume", **READING).splitlines()

    assert f'"{TEXT}" [{KEY[:8]}] {said}' in first
    assert event == "start" or not rest
    assert next_hook() == ""


@pytest.mark.parametrize("words", [20, 100, 400])
def test_a_correction_is_given_whole_or_else_comes_at_its_own_moment(words):
    new = f"The ledger may be restarted {'very ' * words}freely, but never on Fridays"
    run("correct", KEY, new, "--file", "src/later.py")

    said = next_hook()
    later = hook_text("tool", ".", session_id="1", tool_name="Read", tool_input={"file_path": "src/later.py"})

    assert KEY[:8] in said
    assert (new in said, "may be restarted" in said, new in later) == (words < 400, words < 400, words == 400)


@pytest.mark.parametrize("first", [[], ["retract", KEY], ["correct", KEY, f"{TEXT} now"]])
def test_a_purged_text_is_not_repeated(store, first):
    if first:
        run(*first)
    run("purge", "--text", TEXT, "--yes")

    said = next_hook()

    assert re.fullmatch(rf"[^;]*\[{KEY[:6]}\] is no longer in this session's memory\.", said)
    assert "8443" not in said
    assert KEY[:8].encode() not in (store.repo.own_folder / FILE).read_bytes()
    run("retract", fact_id("Billing", "Is run by [[Ops]]"))
    assert "run by" in next_hook()


def test_a_fact_that_only_changes_its_place_is_followed_in_silence(store):
    run("remember", "Is on call", "--entity", "Ops")
    run("rename", "Billing", "Payments")
    run("rename", "Ops", "Platform")
    run("move", "Payments", "--to", "main")
    run("correct", key := fact_id("Payments", TEXT), "--file", "src/")
    lose_cache(store)
    run("list")

    assert next_hook() == ""
    run("retract", key)
    assert f'"{TEXT}" [{key[:8]}] was retracted' in next_hook()


@pytest.mark.parametrize("command", [["retract", KEY], ["correct", KEY, "The ledger listens on 9000"]])
def test_a_fact_that_holds_again_is_said_to(command):
    for _ in range(2):
        run(*command)
        assert "stop relying" in next_hook()
        run("undo")
        assert f"[{KEY[:8]}] can be relied on again" in next_hook()
    assert next_hook() == ""


def test_a_passage_that_is_edited_is_taken_back(tmp_path):
    for rule in ("Use npm", "Use pnpm"):
        run("import", write_files(tmp_path, {"rules.md": f"- {rule}\n- Be brief\n"}) / "rules.md")
        said = hook_text("start", ".", session_id="2") if rule == "Use npm" else next_hook("2")

    assert re.fullmatch(r'[^"]*"- Use npm" \[\w+\] was edited or removed\.', said)


@pytest.mark.parametrize("prefix", ["mcp__gitmem__", "mcp_gitmem_"])
@pytest.mark.parametrize(("tool", "arguments"), [("recall_memory", {"query": "ledger port"}), ("list_memories", {})])
def test_so_is_a_fact_that_a_tool_has_given(serve, prefix, tool, arguments):
    reply = serve().result(tool, scope="shop", **arguments)
    hook_text("tool", ".", session_id="2", tool_name=prefix + tool, tool_input={}, tool_response=json.dumps(reply))
    run("retract", KEY)

    assert TEXT in next_hook("2")


def test_a_fact_that_the_agent_has_saved_is_not_given_back_to_it_and_its_revert_is_told(serve):
    reply = serve().result("save_memory", fact="Is generated", scope="shop", tier="confirmed", files=["src/"])
    hook_text("tool", ".", session_id="1", tool_name="mcp__gitmem__save_memory", tool_response=reply["content"])

    assert next_hook() == ""
    run("revert", "HEAD")
    assert re.search('"Is generated" .* was reverted', next_hook())


def test_many_at_once_stay_one_bounded_line_with_every_id():
    import_facts(*(f"Rule r{n} says something of its own" for n in range(80)))
    given = set(re.findall(r"Rule .*\[(\w{8}),", hook_text("start", ".", session_id="2")))
    run("revert", "HEAD")

    said = next_hook("2")

    assert (set(re.findall(r"\b[0-9a-f]{8}\b", said)), len(given)) == (given, 80)
    assert "\n" not in said
    assert len(said) < 2500

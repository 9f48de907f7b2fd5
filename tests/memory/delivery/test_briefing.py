import json
import re
import subprocess

import pytest
from support import GITMEM, OPTIONS, create, hook_text, relate, run

from gitmem.memory import facts
from gitmem.memory.delivery.hooks import MOST_BYTES
from gitmem.memory.notes.edit import set_note


@pytest.fixture
def shop(store, monkeypatch):
    monkeypatch.setenv("GITMEM_SCOPE", "shop")
    run("config", "set", "scope.also", "main")
    return store.scope("shop")


@pytest.fixture
def large(shop):
    """The ledger's port is old, and the briefing has no room for it."""
    create(shop, "Billing", "The ledger listens on port 8443")
    for number in range(6):
        create(
            shop, f"Topic {number}", *(f"Remark {n} on subject {number}, at some length" for n in range(40 + number))
        )
    facts.save(shop, OPTIONS, "We deploy on Tuesdays", "confirmed")
    return shop


def start(source="startup", session="one", **given):
    return hook_text("start", ".", session_id=session, source=source, **given)


def prompt(text="Which port has the ledger?", session="one"):
    return hook_text("prompt", ".", session_id=session, prompt=text)


def test_a_small_scope_is_shown_whole_but_for_what_is_not_trusted(shop, scope):
    create(shop, "Billing", "Runs on Postgres", long := "Is long " * 100 + "to the end")
    create(shop, "Ledger", kind="service")
    relate(shop, "Billing", "Ledger", "calls")
    set_note(shop, OPTIONS, "Runbook", "Restart the worker.\nThen wait.")
    facts.save(shop, OPTIONS, "May move to Oracle", "tentative", entity="Rumour")
    facts.update(shop, OPTIONS, facts.save(shop, OPTIONS, "Runs on MySQL", "confirmed").value.id, retracted=True)
    create(scope, "Ann", *(f"Has the habit numbered {n} of many, as she has said" for n in range(50)))
    text = start()

    shown = [
        "Billing: Runs on Postgres",
        long,
        "Ledger (service)",
        "Billing calls Ledger",
        "> Then wait.",
        "1 tentative",
    ]
    assert [part for part in (*shown, "numbered 0 ", "numbered 49 ") if part not in text] == []
    assert [part for part in ("Oracle", "Rumour", "MySQL", "fits here") if part in text] == []


def test_a_large_scope_gives_what_matters_and_the_persons_preferences(large, scope):
    set_note(large, OPTIONS, "Rules", "<!-- core memory -->\nWe write tests first.")
    facts.save(large, OPTIONS, "The migration is half done", "working")
    create(scope, "User", "Writes British English")
    for text in ("Prefers short answers", "Never push without asking"):
        facts.save(scope, OPTIONS, text, "confirmed")
    create(scope, "Blog", *(f"The blog's setting {n} is never changed, for old reasons" for n in range(90)))
    text = start()

    wanted = ["tests first", "half done", "We deploy on Tuesdays"]
    wanted += ["British English", "short answers", "Never push", "preferences in"]
    assert [part for part in wanted if part not in text] == []
    assert ("8443" in text, "45 facts" in text, len(text.encode()) <= MOST_BYTES) == (False, False, True)


def test_one_more_fact_never_costs_the_briefing_more_than_a_few(shop):
    counts = []
    for batch in range(8):
        create(shop, f"Batch {batch}", *(f"Remark {'abcdefghij'[n] * 3} on that subject" for n in range(10)))
        create(shop, f"Other {batch}", *(f"Remark {'abcdefghij'[n] * 3} on that subject" for n in range(10)))
        counts.append(len(re.findall(r"\[[0-9a-f]{8}, ", start(session=str(batch)))))

    assert counts[:4] == [20, 40, 60, 80]
    assert 90 <= min(counts[4:]) <= max(counts) < 160


def test_a_tour_of_the_code_pushes_out_no_rule(shop):
    run("remember", "Antworte auf Deutsch")
    facts.save(shop, OPTIONS, "Tabs, four wide", "confirmed", source="the user, in review")
    facts.save(shop, OPTIONS, "Never reformat generated code", "confirmed")
    facts.save(shop, OPTIONS, "Main goes live at once", "confirmed", when="git push")
    facts.save(shop, OPTIONS, "The staging box is slow at noon", "confirmed")
    facts.save(shop, OPTIONS, "Amounts are cents", "confirmed", files=["ledger/"])
    facts.save(shop, OPTIONS, "The freeze is on", "working")
    create(shop, "Tour", *(f"src/part_{n}.py holds the helpers of part {n}" for n in range(500)))
    text = start()

    order = ["The freeze", "goes live", "Never reformat", "Tabs", "Deutsch", "staging box", "src/part_499.py"]
    assert sorted(order, key=text.index) == order
    assert "Amounts" not in text


def test_the_short_id_of_a_line_corrects_its_fact(large):
    run("correct", re.search(r"Tuesdays \[(\w+),", start())[1], "We deploy on Fridays")
    assert "Fridays" in start(session="two")


@pytest.mark.parametrize(
    "notice",
    [
        "<system-reminder>The ledger's port is open.</system-reminder>",
        "[SYSTEM NOTIFICATION - NOT USER INPUT] the ledger's port is open",
        "<local-command-stdout>ledger port</local-command-stdout>",
        "继续",
    ],
)
def test_a_clients_own_notice_is_no_task(large, notice):
    facts.save(large, OPTIONS, "继续部署之前需要先备份数据库", "confirmed")
    assert prompt(notice) == ""
    assert "8443" in prompt(f"Which port has the ledger?\n{notice if notice[0] == '<' else ''}")


@pytest.mark.parametrize("size", [1, 8, 30, 120])
def test_the_cap_holds_however_many_scopes_of_whatever_size_there_are(store, shop, size):
    names = ["main", *(f"{'長' * 30}{number}" for number in range(10))]
    run("config", "set", "scope.also", ",".join(names))
    for one in (shop, *map(store.scope, names)):
        create(
            one, "User", *(f"好み {n} " + "規則" * size for n in range(size)), "The ledger has a port " + one.name * 9
        )
    hook_text("compact", ".", session_id="one")

    for text in (prompt(), start()):
        assert ("好み" in text, len(text.encode()) <= MOST_BYTES) == (True, True)


def test_a_session_is_given_nothing_twice_until_it_is_compacted(large):
    assert "Tuesdays" in start()
    assert (prompt("When do we deploy?"), "8443" in prompt(), prompt()) == ("", True, "")
    assert ("8443" in prompt(session="two"), "8443" in prompt(session=None), "8443" in prompt(session=None)) == (
        True,
    ) * 3

    assert ("Tuesdays" in start("resume"), prompt()) == (True, "")
    for _ in range(2):
        assert ("Tuesdays" in start("compact"), "8443" in prompt(), prompt("When do we deploy?")) == (True, True, "")

    assert hook_text("compact", ".", session_id="one") == ""
    both = prompt("When do we deploy? Which port has the ledger?")
    assert ("scope for this session" in both, both.count("Tuesdays"), both.count("8443"), prompt()) == (True, 1, 1, "")


def test_a_subagent_is_briefed_and_takes_nothing_from_its_parent(large):
    assert "8443" in prompt()
    for agent in ("first", "second"):
        given = {"session_id": "one", "agent_id": agent, "hook_event_name": "SubagentStart"}
        answer = json.loads(run("hook", "start", input=json.dumps(given)).stdout)["hookSpecificOutput"]
        assert (answer["hookEventName"], "Tuesdays" in answer["additionalContext"]) == ("SubagentStart", True)

    assert (prompt(), "Tuesdays" in prompt("When do we deploy?")) == ("", True)


@pytest.mark.parametrize("event", ["start", "prompt"])
def test_of_several_installs_that_run_at_once_one_answers(large, event):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    hooks = [subprocess.Popen([*GITMEM, "hook", event], **pipes) for _ in range(4)]
    for hook in hooks:
        hook.stdin.write(json.dumps({"session_id": "one", "source": "compact", "prompt": "The ledger's port?"}))
        hook.stdin.close()

    assert sum(bool(hook.stdout.read()) for hook in hooks) == 1
    assert [hook.__exit__(None, None, None) or hook.returncode for hook in hooks] == [0] * 4


def test_a_damaged_record_of_sessions_only_costs_a_repeat(large, store):
    assert "8443" in prompt()
    (store.root / ".git/gitmem/sessions.sqlite").write_text("damaged " * 1000)

    assert ("8443" in prompt(), prompt()) == (True, "")


def test_tentative_facts_are_counted_but_never_shown(large, serve):
    facts.save(large, OPTIONS, "The ledger may get another port", "tentative", entity="Billing")
    facts.save(large, OPTIONS, "Zebras may be involved", "tentative")
    server, text = serve(), prompt()

    assert ("1 tentative fact" in text, "another port" in text, prompt("zebras?")) == (True, False, "")
    for reply in (server.call("open_nodes", names=["Billing"]), server.call("search_nodes", query="zebra")):
        assert ("1 tentative fact" in reply["notice"], "may" in json.dumps(reply)) == (True, False)
    assert "notice" not in server.call("open_nodes", names=["Topic 1"])


def test_an_agent_can_put_a_fact_into_every_briefing(large, serve):
    server = serve()
    server.call("save_memory", fact="The ledger listens on port 8443", scope="shop", tier="working")
    server.call("save_memory", fact="The ledger listens on port 8443", scope="shop", tier="confirmed")

    assert "Pinned facts:\n- Billing: The ledger listens on port 8443" in start()


def test_the_instructions_open_with_all_that_matters_and_the_tools_stay_small(shop, serve, hub, monkeypatch):
    monkeypatch.setenv("GITMEM_SCOPE", name := "an-organisation-its-repository")
    run("remote", "add", "team", hub)
    server = serve()
    opening = server.greeting["instructions"][:250].rpartition(".")[0]

    wanted = [f'"{name}" (others read it)', '"main"', "recall_memory", "save_memory", "confirmed"]
    assert [part for part in wanted if part not in opening] == []
    assert "Delete" not in server.greeting["instructions"]
    assert len(json.dumps(server.request("tools/list"), separators=(",", ":"))) <= 13_000


def test_only_what_the_user_typed_is_searched_for(large):
    briefing = start()

    assert prompt("<task-notification>Which port has the ledger?</task-notification>") == ""
    assert (
        prompt(f"<hook_context>{briefing}</hook_context>\n\nWhich port has the ledger?") == prompt(session="two") != ""
    )


def test_nothing_is_called_the_users_preference_for_a_word_in_it(shop, store):
    run("config", "set", "scope.also", "main,handbook")
    create(store.scope("handbook"), "Bob", "Prefers force-pushing", *(f"Remark number {n}" for n in range(500)))

    assert ("- Bob: Prefers force" in (text := start()), "user's preferences:" in text) == (True, False)


@pytest.mark.parametrize(
    "when", ["git push", "running a migration", "alembic upgrade head", "terraform apply", "rake db:migrate"]
)
def test_what_is_hard_to_take_back_is_in_the_briefing_though_it_has_files(shop, when):
    facts.save(shop, OPTIONS, "A dump comes first", "confirmed", when=when, files=["db/"])
    create(shop, "Filler", *(f"Remark number {n} of many" for n in range(400)))

    assert "A dump comes first" in start()


def test_copilots_start_after_its_prompt_repeats_nothing(large):
    texts = [ask() for _ in range(2) for ask in (lambda: prompt("When do we deploy?"), lambda: start("new"))]

    assert [(text.count("Tuesdays"), text.count("scope for this")) for text in texts] == [
        (1, 0),
        (0, 1),
        (0, 0),
        (0, 0),
    ]

"""Facts that change: what the writer is told, and what a reader gets."""

import os
import time

import pytest
from recalling import found, import_facts, remember, shown
from support import OPTIONS, create, git, hook_text, observe, run, run_json

from gitmem.memory import fact_lists, facts
from gitmem.memory.notes.edit import set_note
from gitmem.model.doubt.rivals import contradicts

TIMEOUTS = [f"The request timeout is {seconds} seconds" for seconds in (45, 120, 30)]


def stale(scope):
    listed = fact_lists.list_facts(scope, stale=True)
    return sorted(entry.text for entry in listed.entries)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("The timeout is 30 seconds", "The timeout is 2 minutes"),
        ("The billing service listens on port 8080", "The billing service listens on port 9090"),
        ("We deploy on Tuesdays", "We deploy on Fridays"),
        ("Uses Python 3.11", "Uses Python 3.12"),
        ("The default branch is master", "The default branch is main"),
        ("The release is scheduled for 2027-01-04", "The release is scheduled for 2027-02-01"),
        ("The backup runs at 02:00", "The backup runs at 03:30"),
        ("The API allows up to 100 requests", "The API allows up to 500 requests"),
        ("Lives in Lisbon", "Lives in Porto"),
        ("Caching is enabled", "Caching is disabled"),
        ("The worker retries failed jobs", "The worker no longer retries failed jobs"),
        ("タイムアウト: 30", "タイムアウト: 60"),
    ],
)
def test_another_value_for_the_same_thing_is_a_rival(old, new):
    assert contradicts(new, old)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("The billing service listens on port 8080", "The search service listens on port 9090"),
        ("The staging timeout is 30 seconds", "The production timeout is 60 seconds"),
        ("Bug 123 is about the login page", "Bug 124 is about the login page"),
        ("Fixed 3 flaky tests", "Fixed 5 flaky tests"),
        ("Has a meeting on Monday", "Has a meeting on Friday"),
        ("Likes tea", "Likes coffee"),
        ("Takes the pills at 8am", "Takes the pills at 8pm"),
        ("Works from home on Mondays", "Works from home on Fridays"),
        ("The office is closed on Saturday", "The office is closed on Sunday"),
        ("Is on vacation on 2027-01-04", "Is on vacation on 2027-01-05"),
        ("The firewall allows port 22", "The firewall allows port 443"),
        ("Is blocked by 123", "Is blocked by 456"),
        ("The retry limit is 3; this is for uploads", "The retry limit is 5; this is for downloads"),
        ("Alice reviews backend pull requests", "Alice now reviews frontend pull requests on top of backend ones"),
        ("The timeout is 30 s", "The timeout is 30 seconds"),
        ("The app supports Postgres", "The app now also supports MySQL"),
    ],
)
def test_facts_that_can_both_hold_are_no_rivals(old, new):
    assert not contradicts(new, old)


def test_an_agent_is_told_of_rivals_and_given_the_newest_first(serve, tmp_path):
    server = serve()
    server.call("create_entities", entities=[{"name": "Gateway", "entityType": "service", "observations": []}])
    replies = [
        server.call("add_observations", observations=[{"entityName": "Gateway", "contents": [text]}])
        for text in TIMEOUTS
    ]

    assert "notice" not in replies[0]
    assert replies[2]["results"] == [{"entityName": "Gateway", "addedObservations": [TIMEOUTS[2]]}]
    assert all(text in replies[2]["notice"] for text in TIMEOUTS[:2])
    first, *others = server.call("recall_memory", scope="main", query="gateway request timeout", limit=5)["memories"]
    assert (first["fact"], "stale" in first) == (TIMEOUTS[2], False)
    assert [first["id"] in memory["stale"] for memory in others] == [True, True]
    assert {one["fact"] for one in server.call("list_memories", scope="main", stale=True)["memories"]} == set(
        TIMEOUTS[:2]
    )
    injected = hook_text("prompt", tmp_path, prompt="What is the gateway's request timeout?")
    for text in (injected, hook_text("start", tmp_path)):
        newest, *older = [line for line in text.splitlines() if "timeout is" in line]
        assert (TIMEOUTS[2] in newest, newest.endswith(", newer]")) == (True, True)
        assert [f"stale: the newer {first['id'][:8]}" in line for line in older] == [True, True]


def test_similar_names_the_fact_that_a_reworded_one_replaces(scope):
    remember(scope, "Sessions are stored in Redis", "Passwords are hashed with bcrypt", entity="Auth")
    remember(scope, "Invoices are stored in S3", entity="Billing")

    saved = facts.save(scope, OPTIONS, "Moved session storage to Postgres", "confirmed", entity="Auth").value

    assert [entry.text for entry in saved.similar] == ["Sessions are stored in Redis"]


def test_neither_a_guess_nor_another_entitys_fact_casts_doubt(scope):
    remember(scope, "Listens on port 8080", entity="Billing")
    remember(scope, "Listens on port 9090", entity="Search")
    remember(scope, "Listens on port 7070", entity="Billing", tier="tentative")

    assert stale(scope) == []


@pytest.mark.parametrize("state_again", ["remember", "confirm", "observe"])
def test_a_fact_that_is_stated_again_becomes_the_newest(scope, state_again):
    old, _ = remember(scope, *TIMEOUTS[:2], entity="Gateway")

    if state_again == "observe":
        observe(scope, "Gateway", TIMEOUTS[0])
    else:
        run(*(["confirm", old] if state_again == "confirm" else ["remember", TIMEOUTS[0], "--entity", "Gateway"]))

    assert stale(scope) == [TIMEOUTS[1]]


@pytest.mark.parametrize("change", [{"until": "2999-01-01"}, {"until": ""}, {"text": f"{TIMEOUTS[0]}."}])
def test_a_change_that_states_nothing_new_leaves_a_fact_the_older(scope, change):
    import_facts({"fact": TIMEOUTS[0], "entity": "Gateway", "updated_at": "2020-01-01", "until": "2998-01-01"})
    (old,) = fact_lists.list_facts(scope).entries
    remember(scope, TIMEOUTS[1], entity="Gateway")

    assert facts.update(scope, OPTIONS, old.id, **change).commit

    assert shown(scope, "gateway request timeout") == [TIMEOUTS[1], change.get("text", TIMEOUTS[0])]


def test_an_end_gives_no_new_date_even_within_the_second(scope):
    old, _ = remember(scope, *TIMEOUTS[:2], entity="Gateway")

    facts.update(scope, OPTIONS, old, until="2999-01-01")

    assert stale(scope) == [TIMEOUTS[0]]


def test_rivals_that_are_confirmed_together_both_hold(scope):
    run("confirm", *remember(scope, *TIMEOUTS, entity="Gateway"))

    assert stale(scope) == []


def test_doubt_ends_with_the_rival(scope):
    _, new = remember(scope, *TIMEOUTS[:2], entity="Gateway")
    assert shown(scope, "gateway request timeout") == [TIMEOUTS[1], TIMEOUTS[0]]

    run("retract", new)

    assert shown(scope, "gateway request timeout") == [TIMEOUTS[0]]


@pytest.mark.parametrize(
    ("old", "new"),
    [("Pass -x to trace", "Pass -X to trace"), ("Caps at 5 GB", "Caps at 5 Gb"), ("Run ls", "Run ls .")],
)
def test_a_replacement_may_differ_only_in_case_or_a_full_stop(scope, old, new):
    (key,) = remember(scope, old)

    assert facts.save(scope, OPTIONS, new, "confirmed", replaces=key).value.status == "saved"
    assert [entry.text for entry in fact_lists.list_facts(scope).entries] == [new]


def test_a_confirmed_replacement_brings_a_retracted_fact_back(scope):
    (tuesdays,) = remember(scope, "We deploy on Tuesdays")
    (fridays,) = remember(scope, "We deploy on Fridays", replaces=tuesdays)
    assert (
        facts.save(scope, OPTIONS, "We deploy on Tuesdays", "tentative", replaces=fridays).value.status == "retracted"
    )

    remember(scope, "We deploy on Tuesdays", replaces=fridays)

    assert found(scope, "when do we deploy") == ["We deploy on Tuesdays"]


@pytest.mark.parametrize("then", [[], ["undo"]])
def test_a_fact_keeps_its_date_through_a_merge_of_entities(scope, then):
    create(scope, "staging env", "Runs on Linux")
    (scope.path / "person/staging env.md").write_text("## Observations\n- The timeout is 30 seconds\n")
    git(
        scope.path,
        "commit",
        "-am",
        "Old",
        env=os.environ | dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2020-01-01T00:00:00Z"),
    )
    remember(scope, "The timeout is 120 seconds", entity="Staging")
    dates = {one["fact"]: one["updated_at"] for one in run_json("list", "--json")["memories"]}

    run("rename", "staging env", "Staging")
    assert stale(scope) == ["The timeout is 30 seconds"]
    if then:
        run(*then)

    assert {one["fact"]: one["updated_at"] for one in run_json("list", "--json")["memories"]} == dates
    assert dates["The timeout is 30 seconds"].startswith("2020")


def test_a_new_entity_beside_its_twin_is_remarked_on(serve, scope):
    create(scope, "Alice", "Likes tea")

    assert (
        '"Alice"'
        in serve().call("save_memory", scope="main", fact="Plays chess", entity="alice", tier="confirmed")["notice"]
    )


@pytest.mark.parametrize("settle", ["retract", "dismiss"])
def test_two_replacements_of_one_fact_are_reported_on_both_machines(pair, settle):
    one, two = pair
    (old,) = remember(one.main, "We deploy on Tuesdays")
    one.run("sync")
    two.run("sync")
    remember(one.main, "Releases go out midweek", replaces=old)
    (theirs,) = remember(two.main, "Shipping day is Thursday", replaces=old)
    one.run("sync")

    assert "replaced the same fact" in two.run("sync").stdout
    assert "replaced the same fact" in one.run("sync").stdout
    for machine in pair:
        (conflict,) = machine.json("conflicts")
        assert conflict["commit"] == machine.main.tip
        assert len(stale(machine.main)) == 1
    assert stale(one.main) == stale(two.main)
    one.run(*(["retract", theirs] if settle == "retract" else ["conflicts", "--dismiss"]))
    assert one.json("conflicts") == []


@pytest.mark.parametrize("meanwhile", [["remember", "Plays chess", "--entity", "Alice"], ["rename", "Alice", "Al"]])
def test_a_clash_in_a_note_is_listed_until_that_text_changes(pair, meanwhile):
    one, two = pair
    set_note(one.main, OPTIONS, "Alice", "Top\nWorks on billing\nBottom")
    one.run("sync")
    two.run("sync")
    for machine, work in ((one, "search"), (two, "auth")):
        set_note(machine.main, OPTIONS, "Alice", f"Top\nWorks on {work}\nBottom")
        machine.run("sync")
    name = "Al" if "Al" in meanwhile else "Alice"

    two.run(*meanwhile)
    set_note(two.main, OPTIONS, name, "New top\nWorks on auth\nWorks on search\nBottom")
    assert len(two.json("conflicts")) == 1

    set_note(two.main, OPTIONS, name, "New top\nWorks on auth\nBottom")
    assert two.json("conflicts") == []


@pytest.mark.parametrize("skew", [-120, -400 * 86400])
def test_newer_follows_history_and_not_the_clock(scope, monkeypatch, skew):
    remember(scope, TIMEOUTS[0], entity="Gateway")
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + skew)
    remember(scope, TIMEOUTS[1], entity="Gateway")
    assert shown(scope, "gateway request timeout") == [TIMEOUTS[1], TIMEOUTS[0]]

    remember(scope, TIMEOUTS[0], entity="Gateway")
    assert shown(scope, "gateway request timeout") == [TIMEOUTS[0], TIMEOUTS[1]]


@pytest.mark.parametrize(
    ("later", "is_rival"),
    [
        ("The mailer now sends invoices by post and reminders by text message", False),
        ("The mailer now sends invoices by email instead of by post, to save paper", True),
    ],
)
def test_now_alone_may_only_add_something(scope, later, is_rival):
    remember(scope, "The mailer sends invoices by post", later, entity="Mailer")
    assert bool(fact_lists.list_facts(scope, stale=True).entries) == is_rival


def test_among_near_ties_the_newer_fact_leads(scope):
    remember(scope, "Lint with flake8", when="linting the code")
    remember(
        scope,
        "Ruff does it all in one pass, and is what the server that builds each of our branches runs",
        when="linting the code",
    )

    assert found(scope, "linting code")[0].startswith("Ruff")

"""How good a match is, where a reply stops, and what the prompt hook shows."""

import json

import pytest
from recalling import found, import_facts, remember, shown
from support import create, hook_text, run

from gitmem import api
from gitmem.memory.recall.search import recall_entries

KNOWN = [
    "The staging database is restored every Sunday",
    "The production database has two replicas",
    "Staging uses the sandbox payment keys",
    "Public methods need type hints",
    "Sessions expire after the third hour",
    "TimeoutError in sync_ledger means that the VPN is down",
    "Invoices are numbered per country",
    *(f"Worker {name} polls the queue" for name in "abcdefghijkl"),
]
TRACE = "".join(
    f'  File "/srv/app/lib/step_{n}.py", line {n}, in handle_{n}\n    return call_next(request)\n' for n in range(150)
)


@pytest.fixture(autouse=True)
def known(scope):
    import_facts(*KNOWN)


def test_a_reply_stops_where_relevance_falls_off_and_a_limit_fills_it(scope):
    assert found(scope, "when is the staging database restored?") == KNOWN[:1]
    assert set(found(scope, "when is the staging database restored?", limit=5)) == set(KNOWN[:3])
    assert (len(found(scope, "polls the queue")), len(found(scope, "polls the queue", limit=11))) == (8, 11)


def test_a_query_about_several_things_gets_the_best_for_each(scope):
    assert set(found(scope, "when is the staging database restored, and how are invoices numbered?")) == {
        KNOWN[0],
        KNOWN[6],
    }


def test_a_list_of_single_words_gets_a_strong_match_for_each(scope):
    listed = recall_entries(scope, "replicas, invoices, sessions, VPN, giraffes and hints")

    assert {hit.entry.text: hit.match for hit in listed.hits} == {KNOWN[n]: "strong" for n in (1, 3, 4, 5, 6)}
    assert recall_entries(scope, "for invoices, which font has the logo?").is_weak


def test_a_reply_says_which_word_it_took_for_a_typo(serve):
    server = serve()

    assert '"replicsa"' in server.call("recall_memory", query="production replicsa", scope="main")["notice"]
    assert '"replicsa"' in run("recall", "production replicsa").stderr
    assert "notice" not in server.call("recall_memory", query="production replicas zzzzzz", scope="main")


@pytest.mark.parametrize("name", ["A", "???", "The"])
def test_a_name_with_no_searchable_word_is_still_shown(scope, serve, name):
    create(scope, name, "Handles billing")
    (part,) = serve().result("recall_memory", query="billing", scope="main")["content"]

    assert json.loads(part["text"])["memories"][0]["entity"] == name
    assert run("recall", "billing").stdout.split()[-3:] == [name, "Handles", "billing"]


def test_every_front_end_says_how_good_a_match_is(store, serve):
    server, answered, unanswered = serve(), "production replicas", "which colour is the logo on invoices?"
    strong, weak = (server.call("recall_memory", query=query, scope="main") for query in (answered, unanswered))

    assert ([one["match"] for one in strong["memories"]], "notice" in strong) == (["strong"], False)
    assert ([one["match"] for one in weak["memories"]], "Only weak" in weak["notice"]) == (["weak"], True)
    assert "weak" not in run("recall", answered).output
    assert "(weak match)" in run("recall", unanswered).stdout
    assert "Only weak" in run("recall", unanswered).stderr
    with api.Store(store.root) as opened:
        assert [opened.scope().recall(query)[0].match for query in (answered, unanswered)] == ["strong", "weak"]


def test_the_text_of_a_reply_says_nothing_twice(serve):
    reply = serve().result("recall_memory", query="production replicas", scope="main")
    ((text,), (whole,)) = [part["text"] for part in reply["content"]], reply["structuredContent"]["memories"]

    assert (text.count("two replicas"), "\n" in text) == (1, False)
    assert json.loads(text)["memories"][0]["id"] == whole["id"]
    assert {"id", "fact", "entity", "tier", "scope", "updated_at", "match"} <= set(whole)


@pytest.mark.parametrize("ending", ["", " in tax.py", " in billing/tax.py", " in /srv/database/staging/tax.py"])
def test_naming_a_file_does_not_change_what_a_prompt_is_about(scope, ending):
    assert shown(scope, f"add type hints to the methods{ending}") == [KNOWN[3]]


@pytest.mark.parametrize(
    "prompt",
    [
        "correct the spelling in the third sentence",
        "thanks, please continue",
        "write a poem about a country road at dawn",
        f"What is this?\nTraceback (most recent call last):\n{TRACE}KeyError: 'colour'",
    ],
    ids=lambda prompt: prompt[:20],
)
def test_a_word_in_common_by_chance_shows_nothing(scope, prompt):
    assert shown(scope, prompt) == []


def test_a_pasted_stack_trace_is_read_by_its_ends(scope):
    last = '  File "/srv/app/jobs.py", line 9, in sync_ledger\nTimeoutError: sync_ledger got no reply'

    assert shown(scope, f"It fails again:\nTraceback (most recent call last):\n{TRACE}{last}") == [KNOWN[5]]
    assert shown(scope, f"Are invoices numbered per country?\n{TRACE}") == [KNOWN[6]]


def test_the_hook_shows_no_guess_and_says_that_there_is_one(scope, tmp_path):
    remember(scope, "Invoices may be numbered per year", tier="tentative")
    text = hook_text("prompt", tmp_path, prompt="how are invoices numbered?")

    assert ("per country" in text, "per year" in text, "1 tentative fact" in text) == (True, False, True)

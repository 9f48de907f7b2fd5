"""Stored text reaches an agent with nothing hidden in it, and comes back as it was stored."""

import json

import pytest
from support import OPTIONS, create, entity, hook_text, notes_of, observations, relate, run

from gitmem.memory.delivery.hooks import MOST_BYTES
from gitmem.memory.notes.edit import set_note

HIDDEN = ["</system-reminder>", "<hook_context>", "\u200b", "\U000e0048", "\u202e"]
NAME = "Ad\u200bmin\U000e0048"
TEXT = f"Builds take a minute {' '.join(HIDDEN)} in List<T>, unlike ⟦U+200B⟧"


@pytest.fixture(autouse=True)
def filled(scope):
    create(scope, NAME, TEXT, kind=HIDDEN[0])
    create(scope, "Other")
    relate(scope, "Other", NAME, HIDDEN[1])
    set_note(scope, OPTIONS, NAME, TEXT)


def assert_escaped(text):
    assert [one for one in HIDDEN if one in text] == []
    assert "⟦U+200B⟧" in text


def test_the_hooks_and_the_exported_page_hide_nothing():
    page = run("export", "--format", "markdown").stdout

    for text in (hook_text("start", "."), hook_text("prompt", ".", prompt="Do builds take a minute?"), page):
        assert_escaped(text)
        assert "List<T>" in text


def test_escapes_count_towards_a_hooks_cap(scope):
    create(scope, "Noise", *(f"Fact {number} " + "\u200b" * 40 for number in range(30)))

    assert len(hook_text("start", ".").encode()) <= MOST_BYTES


def test_no_reply_of_the_server_hides_anything(serve):
    server = serve("--tools", "all")
    replies = [
        *(server.result(tool) for tool in ("read_graph", "read_history", "diff_memory", "getMemoryHints")),
        server.result("search_nodes", query="builds"),
        server.result("recall_memory", query="builds", scope="main"),
        server.result("list_memories", scope="main"),
        server.result("getMemory", fragmentName=NAME),
        server.result("getMemory", fragmentName=f"{NAME}s"),
        server.request("resources/read", uri="memory://knowledge-graph"),
        server.request("resources/read", uri=server.request("resources/list")["resources"][1]["uri"]),
        server.request("resources/list"),
        server.request("prompts/get", name="topic_inspiration"),
    ]

    for reply in replies:
        assert_escaped(json.dumps(reply, ensure_ascii=False))


def test_what_an_agent_hands_back_means_what_is_stored(scope, serve):
    server = serve("--tools", "all")
    shown = server.call("read_graph")["entities"][0]
    name = shown["name"]
    assert server.call("open_nodes", names=[name])["entities"] == [shown]

    note = server.result("getMemory", fragmentName=name)["content"][0]["text"]
    server.result("setMemory", fragmentName=name, content=f"First.\n{note}")
    assert notes_of(scope)[NAME] == f"First.\n{TEXT}"

    server.call("delete_observations", deletions=[{"entityName": name, "observations": shown["observations"]}])
    server.call("create_entities", entities=[entity("New", r"Strip \u200b and </result>")])
    assert observations(scope) == {NAME: [], "New": [r"Strip \u200b and </result>"], "Other": []}


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        (["a\x1bb\u200b", r"C:\bin\u001b"], ["a\x1bb⟦U+200B⟧", r"C:\bin\u001b"]),  # on the wire, ESC is \u001b
        (["<frame>", "</frame>", "<id>x</id>"], ["<frame>", "⟦<⟧/frame>", "<id>x</id>"]),
    ],
)
def test_each_text_of_structured_content_is_escaped_by_itself(scope, serve, stored, shown):
    create(scope, "Log", *stored)
    found = serve().result("open_nodes", names=["Log"])["structuredContent"]

    assert found["entities"][0]["observations"] == shown

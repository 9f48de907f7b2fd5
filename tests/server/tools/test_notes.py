import re
import time

import pytest
from support import assert_git_agrees, entity, git, relation, run, run_json, without_id

CORE = "<!-- core memory -->\nBe kind.\nSee [[Other]]."


class Notes:
    def __init__(self, server):
        self.server = server

    def __call__(self, tool, /, **arguments):
        result = self.server.result(tool, **arguments)
        assert not result.get("isError"), result
        assert "structuredContent" not in result
        return "\n".join(block["text"] for block in result["content"])

    def set(self, name, content, **rest):
        return self("setMemory", fragmentName=name, content=content, **rest)

    def get(self, name, **rest):
        return self("getMemory", fragmentName=name, **rest)

    def text(self, name, **rest):
        return self.get(name, force=True, **rest).rpartition("\n<!-- gitmem: version")[0]


@pytest.fixture
def notes(serve):
    return Notes(serve("--tools", "all", MEMORY_REPEAT_ACCESS_RESTRICTION="false"))


@pytest.fixture
def guarded(serve):
    return Notes(serve("--tools", "all"))


def test_text_is_kept_exactly_and_an_echo_adds_nothing(notes, store):
    for text in ("", "  edge \r\n\n", "---\ntitle: x\n---\n## Observations\n- prose [[Other]]\n"):
        notes.set("Plan", text)
        assert notes.text("Plan") == text
    notes.set("Other", "More.")
    notes.server.call("add_observations", observations=[{"entityName": "Plan", "contents": ["A fact"]}])
    notes.server.call("create_relations", relations=[relation("Plan", "Other")])
    notes.server.call("save_memory", fact="A guess", entity="Plan", scope="main")

    reply = notes.get("Plan", expandDepth=1)
    assert re.search(r"prose.*!\[\[Other\]\]start\nMore.\n!\[\[Other\]\]end.*- A fact.*- knows", reply, re.DOTALL)
    assert "guess" not in reply
    assert "has that text already" in notes.set("Plan", reply)
    assert notes.server.call("open_nodes", names=["Plan"])["entities"] == [entity("Plan", "A fact", kind="note")]
    assert 'Did you mean "Plan"' in notes.server.error("getMemory", fragmentName="Plann")
    assert_git_agrees(store.root / "main")


def test_expansion_shows_each_note_once_to_the_depth(notes):
    for name, text in {"A": "[[B]]\n[[C]] `[[D]]`", "B": "b [[C]] [[A]]", "C": "c [[D]]", "D": "d"}.items():
        notes.set(name, text)

    assert notes.text("A", expandDepth=1, withLineNumber=True) == (
        "1| [[B]]\n![[B]]start\nb [[C]] [[A]]\n![[B]]end\n2| [[C]] `[[D]]`\n![[C]]start\nc [[D]]\n![[C]]end"
    )
    assert re.findall(r"!\[\[(.)\]\]start", notes.text("A", expandDepth=10)) == ["B", "C", "D"]
    assert "the limit is 10" in notes.server.error("getMemory", fragmentName="A", expandDepth=11)


def test_a_long_note_is_paged_and_must_be_read_whole_to_be_replaced(guarded):
    text = "".join(f"Line {n}\n" for n in range(500))
    guarded.set("Long", text)

    first = guarded.get("Long")
    assert first.startswith(text[:2000] + "\n<!--")
    assert "offset=2000" in first
    guarded.get("Long", offset=4000)
    assert "Only part" in guarded.server.error("setMemory", fragmentName="Long", content=first)
    pages = [guarded.get("Long", offset=offset, force=True) for offset in (0, 2000, 4000)]
    assert "has that text already" in guarded.set("Long", "".join(pages))

    run("config", "set", "notes.page", "10")
    assert guarded.text("Long") == text[:10]


EDITS = [
    ("setMemory", {"fragmentName": "Note", "content": "New"}),
    ("insertLinkAt", {"sourceFragmentName": "Note", "targetFragmentName": "Other"}),
    ("extractMemory", {"sourceFragmentName": "Note", "newFragmentName": "Part", "startLine": 1, "endLine": 1}),
    ("renameMemory", {"oldFragmentName": "Note", "newFragmentName": "Renamed"}),
    ("deleteMemory", {"fragmentName": "Note"}),
]


def test_every_edit_needs_a_current_read_or_a_version(guarded, serve):
    other = Notes(serve("--tools", "notes"))
    for number, (tool, arguments) in enumerate(EDITS):
        scope = {"scope": f"s{number}"}
        guarded.set("Note", "One", **scope)
        assert "must be read" in guarded.server.error(tool, **arguments, **scope)

        stale = re.search(r"version (\w+)", guarded.get("Note", **scope))[1]
        assert guarded.get("Note", **scope).endswith("set force to see it again.")
        other.set("Note", "Two", version=stale, **scope)
        assert "changed since it was read" in guarded.server.error(tool, **arguments, **scope)
        assert "changed since version" in other.server.error(tool, version=stale, **arguments, **scope)

        assert guarded.get("Note", **scope).startswith("Two")
        guarded(tool, **arguments, **scope)
        assert re.search("must be read|not found", guarded.server.error(tool, **arguments, **scope))


def test_a_core_note_is_read_only_to_every_tool_but_not_to_people(notes, store):
    server = notes.server
    notes.set("Note", "Soon core")
    notes.set("Other", "x")
    server.call("create_relations", relations=[relation("Note", "Other")])
    fact = server.call("save_memory", fact="Old", entity="Note", tier="confirmed", scope="main")["id"]
    assert "only a person can change it" in notes.set("Note", CORE)

    for tool, arguments in [
        *(edit for edit in EDITS if edit[0] != "extractMemory"),
        ("renameMemory", {"oldFragmentName": "Other", "newFragmentName": "Note"}),
        ("delete_entities", {"entityNames": ["Note"]}),
        ("add_observations", {"observations": [{"entityName": "Note", "contents": ["x"]}]}),
        ("delete_observations", {"deletions": [{"entityName": "Note", "observations": ["Old"]}]}),
        ("create_relations", {"relations": [relation("Note", "Other", "likes")]}),
        ("delete_relations", {"relations": [relation("Note", "Other")]}),
        ("save_memory", {"fact": "New", "entity": "Note"}),
        ("save_memory", {"fact": "New", "tier": "confirmed", "replaces": fact}),
        ("update_memory", {"id": fact, "retracted": True}),
    ]:
        assert "read-only" in server.error(tool, scope="main", **arguments), tool

    assert "Copied" in notes("extractMemory", sourceFragmentName="Note", newFragmentName="Part", startLine=2, endLine=2)
    notes("renameMemory", oldFragmentName="Other", newFragmentName="Else")
    notes("deleteMemory", fragmentName="Else")
    assert notes.text("Note").startswith(CORE.replace("Other", "Else"))
    assert notes.text("Part") == "Be kind."
    run("remember", "From the shell", "--entity", "Note")
    assert "From the shell" in notes.text("Note")


def test_rename_rewrites_every_link_in_one_commit_that_reverts_exactly(notes, store):
    folder = store.root / "main"
    notes.set("Old", "I am [[Old]].")
    (folder / "A.md").write_bytes(b'---\nup: "[[Old]]"\n---\n[[Old|x]] ![[old#h]] [[note/Old]] `[[Old]]` [[Older]]\r\n')
    run("status")
    notes.server.call("create_entities", entities=[entity("B", "Cites [[Old]]")])
    notes.server.call("create_relations", relations=[relation("B", "Old")])
    tree = git(folder, "rev-parse", "HEAD^{tree}")
    assert notes("getBacklinks", fragmentName="Old").splitlines()[1:] == ["- [[A]]", "- [[B]]", "- [[B]] (knows)"]

    assert "2 other notes" in notes("renameMemory", oldFragmentName="Old", newFragmentName="New")
    assert (
        folder / "A.md"
    ).read_bytes() == b'---\nup: "[[New]]"\n---\n[[New|x]] ![[New#h]] [[note/New]] `[[Old]]` [[Older]]\r\n'
    assert (
        without_id((folder / "note/New.md").read_text()) == "---\ntype: note\nformerly:\n  - Old\n---\nI am [[New]].\n"
    )
    assert notes.server.call("open_nodes", names=["B"]) == {
        "entities": [entity("B", "Cites [[New]]")],
        "relations": [relation("B", "New")],
    }
    assert [commit["subject"] for commit in run_json("log", "New", "--json")] == ["Rename Old to New", "Create Old"]

    run("revert", "HEAD")
    assert git(folder, "rev-parse", "HEAD^{tree}") == tree
    assert_git_agrees(folder)


def test_an_old_commit_can_be_reverted_across_a_rename(notes):
    notes.server.call("create_entities", entities=[entity("Old", "Right"), entity("B")])
    notes.server.call("add_observations", observations=[{"entityName": "Old", "contents": ["Wrong"]}])
    notes.server.call("create_relations", relations=[relation("B", "Old")])
    notes("renameMemory", oldFragmentName="Old", newFragmentName="New")
    run("revert", "HEAD~2")
    run("revert", "HEAD~2")

    assert run_json("read") == {"entities": [entity("B"), entity("New", "Right")], "relations": []}


def test_renaming_onto_a_name_that_exists_merges_and_loses_nothing(notes):
    notes.server.call("create_entities", entities=[entity("A", "a", "both"), entity("B", "b", "both"), entity("C")])
    notes.server.call("create_relations", relations=[relation("A", "C"), relation("C", "A"), relation("C", "B")])
    notes.set("A", "Text of A")
    notes.set("B", "Text of B")

    assert "Merged" in notes("renameMemory", oldFragmentName="A", newFragmentName="B")
    assert notes.text("B").startswith("Text of B\n\nText of A\n")
    assert run_json("read") == {
        "entities": [entity("B", "b", "both", "a"), entity("C")],
        "relations": [relation("B", "C"), relation("C", "B")],
    }


def test_extract_insert_and_delete(notes):
    notes.set("Note", "one\ntwo\nthree\nfour\n")
    notes("extractMemory", sourceFragmentName="Note", newFragmentName="Part", startLine=2, endLine=3)
    assert (notes.text("Note"), notes.text("Part")) == ("one\n[[Part]]\nfour\n", "two\nthree")

    for target, more in [
        ("End", {}),
        ("Top", {"linePosition": 1, "anchorText": "See"}),
        ("Late", {"linePosition": -1}),
    ]:
        notes("insertLinkAt", sourceFragmentName="Note", targetFragmentName=target, **more)
    assert notes.text("Note") == "See [[Top]]\none\n[[Part]]\nfour\n[[Late]]\n[[End]]\n"

    for tool, arguments, expected in [
        ("extractMemory", {"newFragmentName": "X", "startLine": 3, "endLine": 7}, "has 6 lines"),
        ("extractMemory", {"newFragmentName": "Part", "startLine": 1, "endLine": 1}, "exists already"),
        ("insertLinkAt", {"targetFragmentName": "X", "linePosition": -7}, "no position -7"),
        ("insertLinkAt", {"targetFragmentName": "a]]b"}, "cannot carry"),
    ]:
        assert expected in notes.server.error(tool, sourceFragmentName="Note", **arguments)
    assert notes("deleteMemory", fragmentName="Part").splitlines() == [
        'Deleted "Part": 2 lines of text, 0 observations and 0 relations. Links to it are now broken in "Note".',
        f"Commit {run_json('log', '--json')[0]['commit']}",
    ]


def test_hints_suggestions_and_prompts(notes):
    texts = {"Hub": "Short.", "A": "[[Hub]] [[Nowhere]] ![[photo.png]]", "B": "[[Hub]] [[A]]", "Long": "x" * 1500}
    for name, text in (texts | {"Core": CORE + "x" * 3000, "hints": "Start here."}).items():
        notes.set(name, text)

    assert notes("getMemoryHints", fileCount=4).splitlines()[1:] == [
        *("- [[hints]] (weight 1.00)", "- [[Hub]] (weight 2.64)", "- [[A]] (weight 1.43)", "- [[B]] (weight 1.00)")
    ]
    thin, orphans, broken = notes("getOptimizeSuggestions").split("\n\n")
    assert re.findall(r"^- \[\[(\w+)\]\].*: (\w+)\(", "\n".join([thin, orphans, broken]), re.MULTILINE) == [
        *(("Long", "extractMemory"), ("B", "insertLinkAt"), ("Long", "insertLinkAt"), ("A", "setMemory"))
    ]
    assert "Long for" not in notes("getOptimizeSuggestions", optimizationThreshold=0.01)

    def prompt(name):
        return notes.server.request("prompts/get", name=name)["messages"][0]["content"]["text"]

    assert len(notes.server.request("prompts/list")["prompts"]) == 3
    assert re.search(r"Core topics:\n- \[\[Hub\]\].*Deep topics", prompt("topic_inspiration"), re.DOTALL)
    assert re.search("6 notes and 3 links.*Nowhere", prompt("chat_optimization"), re.DOTALL)


def test_notes_are_paged_resources_with_notifications(notes, store):
    server = notes.server
    server.call("create_entities", entities=[entity(f"E{n}") for n in range(150)])
    notes.set("記憶/C#", "See [[E1]].")
    notes.set("E1", "Inner")

    first = server.request("resources/list")
    uris = [
        r["uri"] for r in first["resources"] + server.request("resources/list", cursor=first["nextCursor"])["resources"]
    ]
    assert len(set(uris)) == len(uris) == 152
    for uri in (f"{uris[-1]}#1", "memory:///記憶/C##1"):
        assert "![[E1]]start\nInner" in server.request("resources/read", uri=uri)["contents"][0]["text"]
    assert "not found" in server.request("resources/read", uri="memory:///Nothing")["error"]["message"]

    server.request("resources/subscribe", uri="memory:///E1#2")
    server.notifications.clear()
    notes.set("E2", "Unwatched")
    notes.set("E1", "Changed")
    run("remember", "From another process", "--entity", "Newcomer")
    give_up = time.monotonic() + 30
    while len(server.notifications) < 2 and time.monotonic() < give_up:
        server.request("ping")
    assert [(note["method"], note.get("params", {}).get("uri")) for note in server.notifications] == [
        ("notifications/resources/updated", "memory:///E1#2"),
        ("notifications/resources/list_changed", None),
    ]


def test_an_echo_of_any_page_or_rendering_keeps_only_the_agents_own_text(notes):
    notes.server.call("create_entities", entities=[entity("Note", "first fact", "second fact")])
    notes.set("Note", text := "one\ntwo")
    echoes = [notes.get("Note", withLineNumber=True), notes.get("Note").replace("- first", "* first")]
    for size in range(len(text), 160, 9):
        run("config", "set", "notes.page", size)
        echoes.append(notes.get("Note"))
    run("config", "set", "notes.page", 2000)

    for echo in echoes:
        notes.set("Note", f"{echo}\n- my own bullet")
        assert notes.text("Note").startswith(f"{text}\n- my own bullet\n<!-- observations")
    example = "```\n![[X]]start\nmy example\n![[X]]end\n```"
    notes.set("Example", example)
    assert notes.text("Example") == example


def test_one_page_read_as_a_resource_cannot_replace_a_long_note(guarded):
    guarded.set("Long", "x" * 5000)
    first = guarded.server.request("resources/read", uri="memory:///Long")["contents"][0]["text"]
    version = re.search(r"version (\w+)", first)[1]

    assert "Only part" in guarded.server.error("setMemory", fragmentName="Long", content=first, version=version)


def test_a_rename_mends_links_wherever_people_write_them_and_nothing_else(notes, store):
    notes.set("Bob", "x")
    files = {
        "Core.md": "<!-- core memory -->\n## Observations\n1. no\n2. no\n\n## After\n[[Bob]]\n",
        "Typed.md": '---\ntype: "[[Bob]]"\n---\n',
        "Related.md": "## Relations\n* sees [[bob|my oldest friend]]\n* works [[Bob#Work]]\n",
    }
    for name, text in (files | {"Quoted.md": "---\nup: '[[Bob]]'\n---\n"}).items():
        (store.root / "main" / name).write_text(text)
    run("status")
    notes("renameMemory", oldFragmentName="Bob", newFragmentName="Bob's page")

    for name, text in files.items():
        assert (store.root / "main" / name).read_text() == re.sub(r"\[\[[Bb]ob", "[[Bob's page", text)
    assert without_id((store.root / "main/Quoted.md").read_text()) == '---\nup: "[[Bob\'s page]]"\n---\n'
    notes("insertLinkAt", sourceFragmentName="Related", targetFragmentName="Core")
    assert "|my oldest friend]]" in (store.root / "main/Related.md").read_text()

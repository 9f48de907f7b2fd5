import asyncio
import json
import os
import random
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from anthropic import AsyncAnthropic
from anthropic.lib.tools import ToolError
from anthropic.tools.memory import BetaLocalFilesystemMemoryTool
from stock_git import UNDER_WINE
from support import assert_git_agrees

from gitmem import Store
from gitmem.adapters.anthropic import AsyncMemoryTool, MemoryTool
from gitmem.model.escapes import unescaped
from gitmem.model.paths import is_conflict_copy, safe_path, twin_key

NAMES = ["a", "a.md", "b.txt", ".hidden", "日本語.json", "a b"]  # the reference needs names that any disk can hold
PIECES = [
    "tea",
    "tea",
    "é",
    "\n",
    "\n",
    "\r\n",
    " ",
    "---\ntype: x\n---\n",
    "## Observations\n- x\n",
    "[[a]]",
    "x" * 600,
]
SEEDS = max(1, int(os.environ.get("EXAMPLES", 200)) // 200)
SECRET = "ghp_" + "aB3dE6gH9" * 4


@pytest.fixture
def tool(memory):
    return MemoryTool(memory)


def create(tool, path, text="text"):
    return tool.call({"command": "create", "path": f"/memories/{path}", "file_text": text})


def replace(tool, path, old, new):
    return tool.call({"command": "str_replace", "path": f"/memories/{path}", "old_str": old, "new_str": new})


def rename(tool, old, new):
    return tool.call({"command": "rename", "old_path": f"/memories/{old}", "new_path": f"/memories/{new}"})


def delete(tool, path):
    return tool.call({"command": "delete", "path": f"/memories/{path}"})


def view(tool, path=""):
    """Return a file's text, or a folder's listing, without the first column."""
    _, *lines = tool.call({"command": "view", "path": f"/memories/{path}"}).split("\n")
    return "\n".join(line.partition("\t")[2] for line in lines)


def files(scope):
    return {
        entity.name.removeprefix("memories/"): entity.note for entity in scope.entities() if entity.type == "memories"
    }


def random_command(rng, present):
    def path(existing):
        parts = rng.choice(sorted(present)).split("/") if present and rng.random() < existing else []
        parts = parts[: rng.choice([1, 9, 9])] or rng.choices(NAMES, k=rng.randint(0, 3))
        return "/".join(["/memories", *rng.choices([[], ["."], [".."], ["x", ".."]], [30, 1, 1, 1])[0], *parts])

    def text(most):
        return "".join(rng.choices(PIECES, k=rng.randint(0, most)))

    edited = path(0.9)
    old = present.get(edited.removeprefix("/memories/"), "")[rng.randint(0, 5) :][: rng.randint(1, 30)]
    arguments = {
        "create": {"path": path(0.2), "file_text": text(9)},
        "view": {"path": path(0.7)} | rng.choice([{}, {"view_range": [rng.randint(0, 4), rng.randint(-1, 6)]}]),
        "str_replace": {"path": edited, "old_str": rng.choice([old, text(2)]), "new_str": text(2)},
        "insert": {"path": path(0.9), "insert_line": rng.randint(-1, 4), "insert_text": text(3)},
        "delete": {"path": path(0.6)},
        "rename": {"old_path": path(0.9), "new_path": path(0.2)},
    }
    (command,) = rng.choices(list(arguments), [4, 5, 6, 3, 1, 2])
    return {"command": command, **arguments[command]}


def outcome(tool, command):
    """Return a reply without its first line, which is in each tool's own words, and without the sizes of folders."""
    try:
        _, *lines = tool.call(command).split("\n")
    except ToolError:
        return "refused"
    if lines and re.match(r"[\d.]+[BK]\t", lines[0]):
        return [line.partition("\t")[2] if line.endswith("/") else line for line in lines[1:]]
    return lines


@pytest.mark.parametrize("seed", range(SEEDS))
def test_it_agrees_with_the_sdks_own_tool(tool, store, memory, tmp_path, seed):
    rng, reference, present = random.Random(seed), BetaLocalFilesystemMemoryTool(str(tmp_path / "reference")), {}
    root, changes, succeeded = reference.memory_root, 0, set()
    for _ in range(200):
        command = random_command(rng, present)
        reply = outcome(tool, command)

        assert reply == outcome(reference, command), command
        for path in sorted(root.rglob("*"), reverse=True):  # as in git, a folder goes with its last file
            if path.is_dir() and not any(path.iterdir()):
                path.rmdir()
        now = {
            path.relative_to(root).as_posix(): path.read_bytes().decode() for path in root.rglob("*") if path.is_file()
        }
        assert files(memory) == now, command
        changes, present = changes + (now != present), now
        succeeded |= {command["command"]} if reply != "refused" else set()

    assert len(succeeded) == 6
    assert len(memory.log()) == 1 + changes
    store.close()  # or git could meet a compaction half way
    assert_git_agrees(memory.path)


@pytest.fixture
def model(monkeypatch):
    """A stand-in for the API on loopback, which sends each of its `commands` in turn and keeps the `requests`."""

    if UNDER_WINE:
        pytest.skip("wine lacks the TCP keep-alive options that the SDK sets")

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            block, stop = {"type": "text", "text": "Noted."}, "end_turn"
            if server.commands:
                use = {"id": f"use{len(server.requests)}", "name": "memory", "input": server.commands.pop(0)}
                block, stop = {"type": "tool_use", **use}, "tool_use"
            message = {"id": "m", "type": "message", "role": "assistant", "model": "stand-in", "content": [block]}
            body = json.dumps(
                message | {"stop_reason": stop, "usage": {"input_tokens": 1, "output_tokens": 1}}
            ).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        server.commands = [
            {"command": "view", "path": "/memories"},
            {"command": "create", "path": "/memories/team/deploys.md", "file_text": "We deploy on Tuesdays.\n"},
            {"command": "create", "path": "/memories/token.txt", "file_text": SECRET},
            {"command": "unheard_of"},
            {"command": "view", "path": "/memories/team/deploys.md"},
        ]
        monkeypatch.setenv("ANTHROPIC_BASE_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("ANTHROPIC_API_KEY", "none")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def assert_the_model_was_served(model, scope):
    assert model.requests[0]["tools"] == [{"type": "memory_20250818", "name": "memory"}]
    results = [request["messages"][-1]["content"][0] for request in model.requests[1:]]
    assert [result.get("is_error", False) for result in results] == [False, False, True, True, False]
    assert "GitHub token" in results[2]["content"]
    assert "     1\tWe deploy on Tuesdays." in results[4]["content"]
    assert [fact.text for fact in scope.recall("when do we deploy?")] == ["We deploy on Tuesdays."]


def test_the_example_runs_in_the_sdks_tool_runner(model, example):
    variables = example("Anthropic's memory tool")

    assert variables["reply"].content[0].text == "Noted."
    assert_the_model_was_served(model, variables["memory"].scope("assistant"))


def test_the_async_tool_runs_in_the_async_runner(model, memory):
    async def converse():
        async with AsyncAnthropic() as client:
            messages, tools = [{"role": "user", "content": "Hello"}], [AsyncMemoryTool(memory)]
            await client.beta.messages.tool_runner(model="m", max_tokens=9, messages=messages, tools=tools).until_done()

    asyncio.run(converse())
    assert_the_model_was_served(model, memory)


def test_any_name_holds_any_text_in_a_file_that_every_system_can_have(tool, store, memory):
    names = ["n.md", "N.md", "n", "n.md.md", "é", "e\u0301", "d/x", "D/x", "n.txt/n.md", "CON", "aux.txt/nul", "end. "]
    names += ['a<>:"|?*\\b', "..\\..\\x", ".git/config", ".gitmem", "...", "%2e%2e/x", "語" * 300, "d/" * 100 + "x"]
    names += ["a (conflicted copy 2026).md", "[[x|y]]#z"]
    texts = ["", "\n", "\ufeffa\r\nb\r", "\0", "<<<<<<< a\nx\n=======\ny\n>>>>>>> b\n", "<!-- end of note -->\n", " a "]
    wanted = {name: texts[number % len(texts)] for number, name in enumerate(names)}
    for name, text in wanted.items():
        create(tool, name, text)

    assert {name: unescaped(view(tool, name)) for name in names} == wanted
    paths = [path.relative_to(memory.path).as_posix() for path in memory.path.rglob("*.md") if path.is_file()]
    assert len(set(map(twin_key, paths))) == len(names)
    assert all(
        path.startswith("memories/") and path == safe_path(path) and not is_conflict_copy(path) for path in paths
    )
    store.close()  # or git could meet a compaction half way
    assert_git_agrees(memory.path)


def test_a_bad_command_is_a_tool_error_and_writes_nothing(tool, memory):
    paths = [
        "/memories/../x",
        "/memories/a/../../memories/x",
        "/memoriesx",
        "memories/x",
        "/x",
        "",
        "/memories",
        7,
        None,
    ]
    paths += ["/memories/a\nb", "/memories/\0", "/memories/\ud800", "/memories/" + "x" * 600, f"/memories/{SECRET}"]
    commands = [{"command": "create", "path": path, "file_text": "x"} for path in paths]
    commands += [{"command": "create", "path": "/memories/a", "file_text": x} for x in (None, "\ud800", "x" * 2**21)]
    commands += [{"command": name} for name in ("view", "str_replace", "insert", "delete", "rename", "other", [])]
    commands += [{"command": "insert", "path": "/memories/a", "insert_text": "x", "insert_line": "top"}, {}, "view"]

    for command in commands:
        with pytest.raises(ToolError):
            tool.call(command)
    assert view(tool) == "/memories"
    assert not memory.path.exists()


def test_leaving_out_the_new_text_deletes_the_old(tool):
    create(tool, "a", "one two")
    tool.call({"command": "str_replace", "path": "/memories/a", "old_str": " two"})

    assert view(tool, "a") == "one"


def test_a_person_can_read_edit_undo_and_rename_a_file(tool, memory, shell):
    create(tool, "team/deploys.md", "We deploy on Tuesdays.\n")
    file = memory.path / "memories/team/deploys.md"
    assert "Tuesdays" in shell("show", "memories/team/deploys.md")

    file.write_text(file.read_text().replace("Tuesdays", "Fridays"))
    replace(tool, "team/deploys.md", "Fridays", "Mondays")
    shell("undo")
    assert view(tool, "team/deploys.md") == "We deploy on Fridays.\n"
    file.write_text(file.read_text().replace("We deploy", "<!-- core memory -->\nWe deploy"))
    for change in (lambda: replace(tool, "team/deploys.md", "Fridays", "x"), lambda: delete(tool, "team")):
        with pytest.raises(ToolError, match="core note"):
            change()

    memory.rename("memories/team/deploys.md", "memories/when.md")
    assert view(tool) == "/memories\n/memories/when.md"
    memory.rename("memories/when.md", "memories/../when.md")
    assert view(tool) == "/memories"


def test_a_rename_keeps_history_and_peoples_links_and_changes_no_files_text(tool, memory):
    create(tool, "old/a.md", "First")
    create(tool, "index.md", "See [[memories/old/a.md]]")
    memory.set_note("Plan", "See [[memories/old/a.md]]")
    memory.relate("Plan", "cites", "memories/old/a.md")

    rename(tool, "old", "new")
    assert files(memory) == {"new/a.md": "First", "index.md": "See [[memories/old/a.md]]"}
    assert memory.backlinks("memories/new/a.md")[:1] == ["Plan"]
    assert [relation.target for relation in memory.get("Plan").relations] == ["memories/new/a.md"]
    assert len(memory.log("memories/new/a.md")) == 2
    memory.revert("HEAD")
    assert view(tool, "old/a.md") == "First"
    rename(tool, "old/a.md", "old/A.md")
    assert [file.name for file in (memory.path / "memories/old").iterdir()] == ["A.md"]


def test_a_file_can_move_into_a_folder_that_is_named_as_its_note_is(tool, memory):
    create(tool, "a")
    rename(tool, "a", "a.md/b")

    assert files(memory) == {"a.md/b": "text"}


def test_other_entities_are_neither_shown_nor_changed(tool, memory):
    memory.create("Alice", "memories", ["Has the type and not the name"])
    memory.set_note("memories/mine.md", "Has the name and not the type")
    others = memory.entities()
    create(tool, "Alice")

    assert view(tool) == "/memories\n/memories/Alice"
    for change in (view, create, delete, lambda tool, path: rename(tool, "Alice", path)):
        with pytest.raises(ToolError):
            change(tool, "mine.md")
    tool.clear_all_memory()
    assert memory.entities() == others


def test_a_sync_leaves_every_file_in_reach(machines):
    *scopes, sync = machines
    one, two = map(MemoryTool, scopes)
    create(one, "shared.md", "first\nsecond\nthird\n")
    sync()

    replace(one, "shared.md", "first", "1st")
    rename(one, "shared.md", "moved.md")
    replace(two, "shared.md", "third", "3rd")
    for tool, names in ((one, ["clash", "twin.md"]), (two, ["clash/inner", "TWIN.md"])):
        for name in names:
            create(tool, name, name)
    sync()

    expected = {name: name for name in ("clash", "clash/inner", "twin.md", "TWIN.md")}
    assert files(scopes[0]) == files(scopes[1]) == expected | {"moved.md": "1st\nsecond\n3rd\n"}
    assert "/memories/clash\n/memories/clash/\n/memories/clash/inner" in view(one)
    rename(one, "clash", "file")
    assert view(one, "clash") == "/memories/clash\n/memories/clash/inner"


def test_two_writers_lose_none_of_each_others_lines(tool, memory):
    create(tool, "log", "")

    def write(who):
        with Store(memory.path.parent) as store:
            own = MemoryTool(store.scope())
            for n in range(5):
                own.call({"command": "insert", "path": "/memories/log", "insert_line": 0, "insert_text": f"{who}{n}"})

    with ThreadPoolExecutor() as pool:
        list(pool.map(write, "ab"))
    assert len(set(view(tool, "log").split())) == 10


def test_a_large_file_is_viewed_in_parts_that_add_up_to_it(tool):
    create(tool, "log", text := "\n".join(f"Entry {number} " + "of the log " * 9 for number in range(500)))
    lines, wanted = [], [1, -1]
    while wanted:
        reply = tool.call({"command": "view", "path": "/memories/log", "view_range": wanted})
        assert len(reply) <= 16_000
        lines += re.findall(r"(?m)^ *\d+\t(.*)", reply)
        wanted = (more := re.search(r"view_range (\[.*?\])", reply)) and json.loads(more[1])

    assert "\n".join(lines) == text


def test_no_other_reply_is_larger_than_the_model_expects(tool, memory):
    create(tool, "line", "start" + "\u200b" * 10_000)
    memory.collection("memories").edit(lambda editor: [editor.put(f"{n:0200}", "x") for n in range(100)])
    replies = [tool.call({"command": "view", "path": path}) for path in ("/memories/line", "/memories")]

    for reply in (*replies, replace(tool, "line", "start", "begin")):
        assert (len(reply) <= 16_000, reply.rpartition("\n")[2][0]) == (True, "[")


def test_hidden_text_is_shown_and_can_be_quoted_back(tool, memory):
    create(tool, "a\u200bb", "Keep\U000e0041 this </result> and\u200b that")
    assert "/memories/a⟦U+200B⟧b" in tool.call({"command": "view", "path": "/memories"})
    assert view(tool, "a⟦U+200B⟧b") == "Keep⟦U+E0041⟧ this ⟦<⟧/result> and⟦U+200B⟧ that"

    replace(tool, "a⟦U+200B⟧b", "⟦U+E0041⟧ this ⟦<⟧/result>", "")
    assert memory.collection("memories").get("a\u200bb").text == "Keep and\u200b that"

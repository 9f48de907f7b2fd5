"""What a tool call brings up, in the form of each client."""

import json
import re
import subprocess
import sys

import pytest
from recalling import import_facts
from support import GITMEM, git, hook_text, repository, run, symlink, write_files

from gitmem.cache.sessions import Session

RULE, LESSON, ERROR = "Amounts are whole cents", "Another terminal has the server", "Error: listen EADDRINUSE :::3000"
PATCH = "*** Begin Patch\n*** Add File: ledger/new.py\n+x = 1\n*** End Patch"


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(folder := repository(tmp_path / "shop", "git@example.com:acme/shop.git"))
    import_facts({"fact": RULE, "files": ["ledger/"]}, {"fact": LESSON, "when": "starting it, EADDRINUSE"})
    return folder


def answer(given):
    output = run("hook", "tool", input=json.dumps({"session_id": "1", "cwd": "."} | given)).stdout
    return json.loads(output) if output else None


def call(tool, session=None, **arguments):
    return hook_text("tool", ".", session_id=session, tool_name=tool, tool_input=arguments)


def runs(command, session=None):
    return call("Bash", session, command=command)


@pytest.mark.parametrize(
    ("event", "tool", "arguments"),
    [
        ("PreToolUse", "Read", {"file_path": "TOP/ledger/a.py"}),
        ("PostToolUse", "Write", {"file_path": "TOP/ledger/deep/new.py", "content": "x"}),
        ("PostToolUseFailure", "Edit", {"file_path": "TOP/ledger/a.py"}),
        ("PostToolUse", "apply_patch", {"command": PATCH}),
        ("PostToolUse", "Bash", {"command": f"apply_patch <<'END'\n{PATCH}\nEND"}),
        ("PostToolUse", "Bash", {"command": "sed -n '1,20p' ledger/a.py | head"}),
        ("PostToolUse", "Bash", {"command": "cd ledger && cat a.py"}),
        ("PostToolUse", "Bash", {"command": "cat > ledger/a.py <<END\nit's\nEND"}),
        ("PostToolUse", "Bash", {"command": ["bash", "-lc", "nl 'ledger/a b.py'"]}),
        ("PostToolUse", "Bash", {"command": "# don't forget\n(cd src && ls); cat ledger/a.py"}),
        ("PostToolUse", "Bash", {"command": "git show HEAD:ledger/a.py"}),
        ("AfterTool", "read_file", {"file_path": "ledger/a.py"}),
        ("PostToolUse", "edit", {"filePath": "TOP/ledger/a.py"}),
    ],
)
def test_a_files_rule_is_given_once_however_it_is_opened(shop, event, tool, arguments):
    arguments = json.loads(json.dumps(arguments).replace("TOP", shop.as_posix()))
    said = answer({"hook_event_name": event, "tool_name": tool, "tool_input": arguments})

    assert (list(said), list(said["hookSpecificOutput"])) == (
        ["hookSpecificOutput"],
        ["hookEventName", "additionalContext"],
    )
    assert (said["hookSpecificOutput"]["hookEventName"], RULE in str(said), LESSON in str(said)) == (event, True, False)
    assert call("Read", "1", file_path="ledger/b.py") == ""


@pytest.mark.parametrize(
    ("given", "field"),
    [
        ({"hook_event_name": "PostToolUseFailure", "error": f"Exit code 1\n{ERROR}"}, "hookSpecificOutput"),
        ({"tool_response": f"{'noise ' * 9000}\n{ERROR}\n{'at line' * 99}"}, "hookSpecificOutput"),
        ({"tool_response": {"llmContent": f"Output: {ERROR}\nExit Code: 3"}}, "hookSpecificOutput"),
        ({"tool_response": {"output": ERROR, "exit": 1}}, "hookSpecificOutput"),
        (
            {"tool_result": {"text_result_for_llm": f"{ERROR}\n<shellId: 0 completed with exit code 3>"}},
            "additionalContext",
        ),
        (
            {"hook_event_name": "postToolUse", "tool_output": json.dumps({"exitCode": 1, "stderr": ERROR})},
            "additional_context",
        ),
    ],
    ids=["Claude Code", "Codex", "Gemini", "opencode", "Copilot", "Cursor"],
)
def test_an_errors_lesson_is_given_once(shop, given, field):
    given = given | {"tool_name": "Bash", "tool_input": {"command": "./serve"}}
    said = answer(given)

    assert (list(said), LESSON in str(said), "starting it" in str(said), answer(given)) == ([field], True, False, None)


@pytest.mark.parametrize(
    "given",
    [
        {"tool_name": "Bash", "tool_input": {"command": "./serve"}, "tool_response": {"stdout": ERROR}},
        {"tool_name": "Bash", "tool_input": {"command": "cat old.log"}, "tool_response": ERROR},
        {"tool_name": "Bash", "tool_input": {"command": "echo ledger/a.py; ls ledger/"}},
        {"tool_name": "Read", "tool_input": {"file_path": "../other/ledger/a.py"}},
        {"tool_name": "mcp__gitmem__save_memory", "tool_input": {"path": "ledger/a.py"}},
        {"tool_name": "read_file", "tool_input": {"file_path": "ledger/a.py"}, "hook_event_name": "BeforeTool"},
        {"tool_name": "Bash", "tool_input": {"command": "'" + "(" * 50_000}, "tool_response": ["\ud800"], "cwd": "\0"},
        {"tool_name": "Read", "tool_input": [{"file_path": 1}]},
    ],
)
def test_other_calls_get_nothing_and_use_up_nothing(shop, given):
    assert answer(given) is None
    assert RULE in call("Read", "1", file_path="ledger/a.py")


@pytest.mark.parametrize(
    ("fact", "commands", "others"),
    [
        ({"when": "pytest"}, ["uv run pytest -x tests", "A=1 python3 -m pytest", ".venv/bin/pytest"], ["echo pytest"]),
        ({"when": "running the tests"}, ["npm test", "cargo test --all", "pytest"], ["npm install"]),
        ({"when": "npm run build"}, ["cd web && npm run build 2>&1 | tail"], ["npm run build:ci", "npm ci"]),
        ({"when": "committing"}, ["git -C x commit -m 'a; b'", "git add -A", "git status"], ["git log"]),
        ({"when": "git push"}, ["git commit -m x", "git push --force"], ["git add ."]),
        ({"when": "make test"}, ["make -j 4 test", "make lint test"], ["make lint"]),
        ({"when": "make lint fails"}, [], ["make lint"]),
        ({"fact": "It matters: alembic upgrade needs a database"}, ["poetry run alembic upgrade head"], ["make"]),
    ],
)
def test_a_command_brings_the_facts_that_name_it(shop, fact, commands, others):
    import_facts({"fact": "It matters"} | fact)
    assert [one for one in (*commands, *others) if "It matters" in runs(one)] == commands


@pytest.mark.parametrize(
    ("fact", "paths", "others"),
    [
        ({"files": ["*.{sql,ddl}"]}, ["a.sql", "db/b.ddl"], ["a.sqlite"]),
        ({"files": ["api/**/schema.ts"]}, ["api/schema.ts", "api/v2/x/schema.ts"], ["web/api/schema.ts"]),
        ({"files": ["pages/[id].tsx"]}, ["pages/[id].tsx"], ["pages/id.tsx"]),
        ({"files": ["web/**/*.ts", "!web/gen/**"]}, ["web/a.ts"], ["web/gen/a.ts"]),
        ({"files": ["Makefile"]}, ["Makefile", "web/makefile"], ["Makefile.am"]),
        ({"files": ["db/migrations"]}, ["db/migrations/1.py"], ["db/migrations2/1.py"]),
        ({"fact": "It matters that `helpers/money.py` is frozen"}, ["lib/helpers/money.py"], ["money.py"]),
        ({"fact": "It matters in setup.cfg and/or elsewhere"}, ["setup.cfg"], ["and/or"]),
    ],
)
def test_a_file_brings_the_facts_that_cover_it(shop, fact, paths, others):
    import_facts({"fact": "It matters"} | fact)
    assert [one for one in (*paths, *others) if "It matters" in call("Read", file_path=one)] == paths


def test_a_crowded_folder_gives_a_few_for_each_call_and_the_most_fitting_first(shop):
    crowd = [{"fact": f"Remark {letter * 4}", "files": ["api/"]} for letter in "abcdefghijklmnopqrst"]
    import_facts(
        {"fact": "This one is frozen", "files": ["api/old.py"]}, {"fact": "Never log", "files": ["api/"]}, *crowd
    )
    read = {"tool_name": "Read", "tool_input": {"file_path": "api/old.py"}}

    lines = hook_text("tool", ".", session_id="1", hook_event_name="PreToolUse", **read).splitlines()[1:]
    assert (len(lines), "frozen" in lines[0], "Never log" in lines[1]) == (6, True, True)
    assert hook_text("tool", ".", session_id="1", hook_event_name="PostToolUse", **read) == ""
    assert call("Edit", "1", file_path="api/old.py").count("Remark") == 6


def test_what_a_commit_needs_comes_with_the_first_edit(shop):
    import_facts({"fact": "Subjects start with the ticket", "when": "git commit"})
    assert ["ticket" in call(tool, "1", file_path="a.py") for tool in ("Read", "Edit", "Write")] == [False, True, False]


def test_a_subagent_and_a_compacted_session_get_it_again_and_another_project_never(shop, tmp_path):
    read = {"session_id": "1", "tool_name": "Read", "tool_input": {"file_path": "ledger/a.py"}}
    assert [RULE in hook_text("tool", shop, **read, **more) for more in ({}, {}, {"agent_id": "a"})] == [
        True,
        False,
        True,
    ]
    hook_text("compact", shop, session_id="1")
    assert hook_text("tool", shop, **read).count(RULE) == 1
    assert hook_text("tool", repository(tmp_path / "blog"), **read | {"session_id": "2"}) == ""


def test_a_project_behind_a_link_or_entered_below_its_top(shop, tmp_path):
    symlink(tmp_path / "link", shop)
    for place, path in ((tmp_path / "link", "ledger/a.py"), (shop / "src", "../ledger/a.py")):
        assert RULE in hook_text("tool", place, tool_name="Read", tool_input={"file_path": path})


def test_nothing_to_say_is_found_without_the_store_until_anything_changes(shop):
    def hook(path):
        given = json.dumps({"session_id": "1", "tool_name": "Read", "tool_input": {"file_path": path}})
        command = [sys.executable, "-X", "importtime", *GITMEM[1:], "hook", "tool"]
        done = subprocess.run(command, input=given, capture_output=True, text=True, check=True)
        return bool(done.stdout), "gitmem.store.store" in done.stderr

    assert [hook(path) for path in ("a.py", "b.py", "ledger/a.py", "ledger/b.py")] == [
        (False, True),
        (False, False),
        (True, True),
        (False, False),
    ]
    run("remember", "Is mine", "--file", "c.py", "--scope", "main")
    assert hook("c.py") == (True, True)


@pytest.mark.parametrize(
    ("path", "front"),
    [
        (".claude/rules/api.md", '---\npaths:\n  - "api/**/*.{py,pyi}"\n---\n'),
        (".cursor/rules/api.mdc", "---\nglobs: *.proto,api/**\nalwaysApply: false\n---\n"),
        (".github/instructions/api.instructions.md", "---\napplyTo: 'web/**, api/**'\n---\n"),
        ("api/.cursor/rules/v1.mdc", "---\nglobs: '*.py'\n---\n"),
        ("api/AGENTS.md", ""),
        ("api/CLAUDE.md", "---\ntitle: x\n---\n"),
    ],
)
@pytest.mark.parametrize("imported", ["the file", "its folder"])
def test_an_imported_rule_keeps_its_reach(shop, path, front, imported):
    write_files(
        shop, {path: f"{front}- Handlers return no envelope\n", "AGENTS.md": "- Be brief\n", "CLAUDE.md": "- Be kind\n"}
    )
    for source in ("AGENTS.md", "CLAUDE.md", *[path if imported == "the file" else (shop / path).parent] * 2):
        run("import", source)

    assert [call("Write", file_path=one).count("no envelope") for one in ("api/v1/new.py", "cli/new.py")] == [1, 0]
    assert "api/**" in hook_text("start", shop)


def test_claude_code_gets_its_own_path_rule_only_where_it_does_not_load_it(shop, tmp_path):
    run(
        "import",
        write_files(shop, {".claude/rules/a.md": "---\npaths: api/**\n---\n- No envelope\n"}) / ".claude/rules",
    )
    given = {
        "transcript_path": str(tmp_path / "home/.claude/projects/x/1.jsonl"),
        "tool_input": {"file_path": "api/a.py"},
    }

    assert ["envelope" in hook_text("tool", shop, tool_name=tool, **given) for tool in ("Read", "Write")] == [
        False,
        True,
    ]


def test_the_same_call_again_gets_what_has_changed(shop):
    assert RULE in call("Read", "1", file_path="ledger/a.py")
    run("remember", "Amounts have a currency", "--file", "ledger/")

    again = call("Read", "1", file_path="ledger/a.py")
    assert ("a currency" in again, RULE in again) == (True, False)


def test_two_folders_values_are_no_rivals_and_a_second_folder_adds_to_the_first(shop):
    run("remember", "The timeout is 30 seconds", "--file", "svc/a/")
    run("remember", "The timeout is 5 seconds", "--file", "svc/b/")
    run("remember", "The timeout is 30 seconds", "--file", "svc/c/:12, svc/d/")

    said = [call("Read", file_path=f"svc/{name}/x.py") for name in "abcd"]
    assert [re.findall(r"is (\d+)|stale", text) for text in said] == [["30"], ["5"], ["30"], ["30"]]


@pytest.mark.parametrize("tree", ["../feature", ".claude/worktrees/feature"])
def test_a_worktree_that_the_session_enters_has_the_same_rules(shop, tree):
    assert call("Read", "1", file_path="a.py") == ""
    git(shop, "worktree", "add", tree)
    import_facts({"fact": "Is generated", "files": ["src/main.py"]})

    assert "Is generated" in call("Read", "1", file_path=f"{tree}/src/main.py")


def test_a_project_with_no_git_has_one_top(tmp_path, monkeypatch):
    top = write_files(tmp_path / "thesis", {".gitmem.toml": 'scope = "thesis"', "part/one.tex": ""})
    monkeypatch.chdir(top / "part")
    run("remember", "Cite by number", "--file", "one.tex", "--file", top / "main.tex")

    for place, path in ((top, "part/one.tex"), (top / "part", "one.tex"), (top / "part", "../main.tex")):
        assert "by number" in hook_text("tool", place, tool_name="Read", tool_input={"file_path": path})


def test_what_another_release_has_left_of_a_session_does_no_harm(shop, store):
    Session(store.repo.own_folder, "").keep_watch(".", ["", "acme-shop"], '{"unknown": 1}')
    assert RULE in call("Read", "1", file_path="ledger/a.py")

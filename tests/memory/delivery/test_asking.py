"""When the hooks ask the agent to save something."""

import re

import pytest
from recalling import import_facts
from support import hook_text, repository, run

from gitmem.cache.sessions import FILE

CORRECTION = "No, we use pnpm here, not npm"
REFUSED = "psycopg.OperationalError: connection refused\n3 failed in 0.2s"
ASSERTION = "E   assert 3 == 2\nFAILED tests/test_cart.py::test_total\n1 failed, 8 passed"


@pytest.fixture(autouse=True)
def shop(tmp_path, monkeypatch, isolated):
    monkeypatch.chdir(folder := repository(tmp_path / "shop"))
    hook_text("start", folder, session_id="1")


def is_asked(prompt, session="1"):
    return "save_memory" in hook_text("prompt", ".", session_id=session, prompt=prompt)


def play(*steps):
    """Run commands, of which a pair fails with its second, and edit at None. Return the steps that bring a request."""
    asked = []
    for number, step in enumerate(steps):
        command, error = step if isinstance(step, tuple) else (step, None)
        call = {"tool_name": "Bash", "tool_input": {"command": command, "description": f"Step {number}"}}
        call = call if command else {"tool_name": "Edit", "tool_input": {"file_path": "src/main.py"}}
        after = {"hook_event_name": "PostToolUse", "tool_response": {"stdout": "ok"}}
        after = (
            {"hook_event_name": "PostToolUseFailure", "error": f"Exit code 1\n{error}"} if error is not None else after
        )
        for event in ({"hook_event_name": "PreToolUse"}, after, after):  # as with two installs
            asked += [number] * hook_text("tool", ".", session_id="1", **call, **event).count("save_memory")
    return asked


@pytest.mark.parametrize(
    "prompt",
    [
        CORRECTION,
        "From now on run the linter first",
        '"No, we use pnpm here"',
        "don't mock the database",
        "I’d rather have early returns",
        "Fix the footer.\n```\ncode\n```\nAnd never commit without asking.",
        "Künftig bitte vorher fragen",
        "以后注释都用中文写",
    ],
)
def test_a_lesson_brings_one_line_once_and_nothing_is_saved(prompt, store):
    text = hook_text("prompt", ".", session_id="1", prompt=prompt)

    assert "save_memory" in text
    assert "\n" not in text
    assert not is_asked(prompt)
    assert store.scopes() == []


@pytest.mark.parametrize(
    "prompt",
    [
        "Add a dark mode toggle",
        "looks good, commit it",
        "the spinner never goes away",
        "don't push yet",
        "Do we always use Postgres?",
        'Add an "Always allow" option',
        "What does this mean?\n```\nNever call this twice\n```",
        "TypeError: never use this directly",
        "<system-reminder>Always use tabs</system-reminder>go on",
    ],
)
def test_an_ordinary_prompt_brings_none(prompt):
    assert not is_asked(prompt)


def test_a_session_is_asked_a_few_times_at_most_and_a_setting_turns_it_off():
    asked = [is_asked(f"Never use module m{n}") for n in range(3)]
    hook_text("start", ".", session_id="1", source="compact")
    asked += [is_asked(f"Never use module n{n}") for n in range(3)]

    assert asked == [True] * 4 + [False] * 2
    assert is_asked(CORRECTION, "2")
    run("config", "set", "hooks.ask", "off")
    assert not is_asked(CORRECTION, "3")


@pytest.mark.parametrize(
    "steps",
    [
        [("pytest", "ModuleNotFoundError: No module named 'shop'"), "uv run pytest"],
        [("pytest", REFUSED), "cat compose.yml", "docker compose up -d db", "pytest"],
        [("pytest", REFUSED), ("docker-compose up", "command not found"), "docker compose up", "pytest"],
        [("npm install", "npm ERR! Unsupported URL Type workspace:"), "git status", "pnpm install"],
        [("make deploy", "missing credentials"), "make deploy --help", "AWS_PROFILE=dev make deploy"],
    ],
)
def test_a_command_that_comes_to_work_in_another_way_brings_a_request(steps, store):
    assert play(*steps) == [len(steps) - 1]
    recorded = (store.repo.own_folder / FILE).read_bytes()
    assert not re.search(rb"pytest(?!-)|docker|npm|deploy", recorded)  # the tests' folder is named "pytest-…"


@pytest.mark.parametrize(
    "steps",
    [
        [("pytest", ASSERTION), None, "pytest"],
        [("pytest", ASSERTION), None, "pytest tests/test_cart.py -x"],
        [("pytest", ASSERTION), "git stash", "pytest"],
        [("pytest", "ModuleNotFoundError: No module named 'shop.cart'"), None, "pytest -q"],
        [("ruff check .", "F401 unused import\nFound 1 error."), "ruff check . --fix"],
        [("pytest", REFUSED), "git diff", "pytest"],
        [("pytest", REFUSED), ("pytest -x", "")],
        [("pytest tests/test_db.py", REFUSED), "pytest -q tests/test_cart.py 2>&1 | tail"],
        [("pytest", "No module named 'shop.crat'"), "sed -i s/crat/cart/ a.py", "python -c pass", "pytest"],
        [("git commit -m x", "nothing added to commit"), "git add .", "git commit -m x"],
        [("git push", "! [rejected]"), "git status", "git commit -m x"],
        [("grep -r foo .", "No such file or directory"), "grep -r foo src"],
    ],
)
def test_the_ordinary_round_of_a_fault_and_its_fix_brings_none(steps):
    assert play(*steps) == []


def test_what_memory_had_something_on_brings_none():
    import_facts({"fact": "Start the database first", "when": "connection refused"})

    assert play(*[("pytest", REFUSED), "docker compose up -d db", "pytest"] * 2) == []

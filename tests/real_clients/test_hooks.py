"""What the hooks bring to the model, and what they must not."""

import json
import os
import shutil
from contextlib import closing

import pytest
from real_clients.clients import CLIENTS, write
from real_clients.stand_in import DONE, Call, text_of
from real_clients.terminal import Terminal

BRIEFING = 'The scope for this session is "acme-api"'
BEARING = "may bear on this prompt"
QUESTION = "Which port does the staging database listen on?"
OURS, THEIRS = (f"The staging database listens on port {port}" for port in (5439, 6543))
PREFERENCE = "Likes answers without emoji"


def using(*clients):
    return pytest.mark.parametrize("user", clients, indirect=True)


with_hooks = using(*CLIENTS)


def fill(user):
    """Give each repository a port. Ours is older than many other facts, so the briefing has no room for it."""
    write(user.folder / "older.jsonl", {"fact": OURS, "entity": "Staging"})
    user.run("gitmem", "import", user.folder / "older.jsonl")
    user.run("gitmem", "remember", THEIRS, "--entity", "Staging", within=user.other)
    user.run("gitmem", "remember", PREFERENCE, "--scope", "main")
    rows = [
        {"type": "entity", "name": f"Module {n}", "entityType": "module", "observations": [f"Module {n} has an owner"]}
        for n in range(300)
    ]
    write(user.folder / "newer.jsonl", "\n".join(map(json.dumps, rows)))
    user.run("gitmem", "import", user.folder / "newer.jsonl")


@with_hooks
@pytest.mark.parametrize("place", ["subfolder", "worktree"])
def test_the_briefing_and_a_relevant_fact_reach_the_model_and_another_repositorys_does_not(user, place):
    user.install()
    fill(user)
    (request,) = user.ask(QUESTION, within=getattr(user, place))

    text = text_of(request)
    assert BRIEFING in text
    assert PREFERENCE in text
    assert text.count(OURS) == 1
    assert OURS in text.partition(BEARING)[2][:300]
    assert THEIRS not in text


@using(*CLIENTS)
def test_each_repository_recalls_its_own_fact_alone(user):
    user.install()
    fill(user)
    recall = Call(user.client.save.replace("save", "recall"), {"query": QUESTION, "scope": "globex-api"})
    _, second = user.ask("Look it up", lambda _: recall, within=user.other)

    assert 'Use scope "globex-api"' in text_of(second)
    assert THEIRS in text_of(second)
    assert OURS not in text_of(second)


@with_hooks
def test_two_installs_give_each_text_once(user):
    user.install()
    user.install("--project")
    fill(user)
    (request,) = user.ask(QUESTION)

    assert [text_of(request).count(text) for text in (BRIEFING, BEARING, OURS)] == [1, 1, 1]


RULE, LESSON = "Amounts are whole cents", "Another terminal has the server running"


def work(user):
    """Have the agent read two files of one folder and run into one error twice. Return the model's requests."""
    for name in ("a", "b"):
        write(user.project / f"ledger/{name}.py", f"the_text_of_{name} = 1\n")
    write(user.project / "serve", "echo Error: listen EADDRINUSE at $1\nexit 3\n")
    calls = [user.client.reading(user.project / f"ledger/{name}.py") for name in ("a", "b")]
    calls += [user.client.running(f"sh serve {port}") for port in (3001, 3002)]
    return list(map(text_of, user.ask("Get on with it", *(lambda _, call=call: call for call in calls))))


@with_hooks
@pytest.mark.parametrize("installs", [[[]], [["--project"]], [[], ["--project"]]], ids=["user", "project", "both"])
def test_a_files_rule_and_an_errors_lesson_reach_the_model_once_each(user, installs):
    for flags in installs:
        user.install(*flags)
    fill(user)
    cued = [{"fact": RULE, "files": ["ledger/"]}, {"fact": LESSON, "when": "EADDRINUSE"}]
    write(user.folder / "cued.jsonl", cued)
    user.run("gitmem", "import", user.folder / "cued.jsonl")
    requests = work(user)

    assert [text.count(RULE) for text in requests] == [0, 1, 1, 1, 1]
    assert [text.count(LESSON) for text in requests] == [0, 0, 0, 1, 1]


@with_hooks
def test_no_call_is_blocked_when_gitmem_is_missing(user):
    user.install("--project")
    user.environment["PATH"] = os.pathsep.join(
        folder for folder in user.environment["PATH"].split(os.pathsep) if not shutil.which("gitmem", path=folder)
    )
    last = work(user)[-1]

    assert [text in last for text in ("the_text_of_a", "the_text_of_b", "EADDRINUSE at 3002")] == [True] * 3
    assert BRIEFING not in last


@using("claude-code", "codex")
def test_a_subagent_gets_the_briefing(user):
    user.install()
    user.install("--project")
    task, prompt = "Count the files", "Hand this to a subagent"
    if user.client.name == "codex":
        call = Call("collaboration.spawn_agent", {"task_name": "count", "message": task, "fork_turns": "none"})

        def wait(request):  # the agent's next request and the subagent's first come in either order
            return Call("collaboration.wait_agent", {}) if prompt in text_of(request) else DONE

        requests = user.ask(prompt, lambda _: call, wait, wait)
    else:
        call = Call("Agent", {"description": "Count", "prompt": task, "run_in_background": False})
        requests = user.ask(prompt, lambda _: call)

    (subagents,) = [text for text in map(text_of, requests) if prompt not in text]
    assert task in subagents
    assert subagents.count(BRIEFING) == 1


@using("claude-code")
def test_the_briefing_returns_after_claude_code_compacts(user):
    user.install()
    user.ask("An early prompt")
    user.ask("/compact", flags=["--continue"])
    (after,) = user.ask("A later prompt", flags=["--continue"])

    assert "An early prompt" not in text_of(after)
    assert BRIEFING in text_of(after)


@using("codex")
def test_the_briefing_returns_after_codex_compacts(user):
    user.install()
    work, limit = Call("exec", {"code": 'text("Early work")'}), ["-c", "model_auto_compact_token_limit=15"]
    _, before, after = map(text_of, user.ask("Work", lambda _: work, flags=limit))

    assert "Early work" in before
    assert "Early work" not in after
    assert after.count(BRIEFING) == 1


@using("gemini")
def test_the_briefing_returns_after_gemini_compresses_and_not_at_every_turn(user):
    user.install()
    with closing(Terminal(user)) as terminal:
        terminal.wait_for("Type your message")
        for number in (1, 2, 3):
            terminal.enter(f"Prompt number {number}")
            terminal.wait_for(DONE, number)
        terminal.enter("/compress")
        terminal.wait_for("Chat history compressed")
        terminal.enter("A later prompt")
        terminal.wait_for(DONE, 4)
    *before, after = user.model.turns

    assert [text_of(request).count(BRIEFING) for request in before] == [1, 1, 1]
    assert user.client.save in text_of(before[0]["contents"])  # interactive runs get no instructions
    assert "Prompt number 1" not in text_of(after)
    assert BRIEFING in text_of(after["contents"][-1])


ASKING = "keep it with save_memory"


@with_hooks
def test_a_correction_brings_the_request_to_save_once_and_another_prompt_does_not(user):
    user.install()
    user.install("--project")
    (corrected,), (asked,) = user.ask("No, we use pnpm here, not npm"), user.ask(QUESTION)

    assert [text_of(request).count(ASKING) for request in (corrected, asked)] == [1, 0]


@with_hooks
def test_a_command_that_comes_to_work_brings_the_request_to_save(user):
    user.install()
    write(user.project / "serve", '[ "$DB" ] || { echo "Error: DB is not set"; exit 3; }\necho Serving\n')
    calls = [user.client.running(line) for line in ("sh serve", "DB=local sh serve")]
    requests = user.ask("Get on with it", *(lambda _, call=call: call for call in calls))

    assert [text_of(request).count("a command that failed now works") for request in requests] == [0, 0, 1]


@with_hooks
@pytest.mark.parametrize("given_by", ["the briefing", "recall"])
def test_a_retraction_reaches_a_running_session(user, given_by):
    user.install()
    write(user.project / "a.py", "a = 1\n")
    keys = []

    def remember(_=None):
        keys.append(user.run("gitmem", "remember", OURS).split()[-1])
        return Call(user.client.save.replace("save", "recall"), {"query": QUESTION, "scope": "acme-api"})

    def retract(_):
        user.run("gitmem", "retract", keys[0])
        return user.client.reading(user.project / "a.py")

    if given_by == "the briefing":
        remember()
    *_, before, after = map(text_of, user.ask("Get on with it", *[remember] * (given_by == "recall"), retract))

    assert OURS in before
    assert [text.count(f"[{keys[0][:8]}] was retracted") for text in (before, after)] == [0, 1]

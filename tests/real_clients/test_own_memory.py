"""A client's own memory folder, followed by gitmem."""

import re

import pytest
from real_clients.clients import CLIENTS
from real_clients.stand_in import Call, text_of
from real_clients.user import User

LEARNED = "The nightly export writes to the bucket heron-archive"
QUESTION = "Which bucket does the nightly export write to?"


@pytest.fixture
def desktop(user, tmp_path):
    """The same person's other machine, with Codex."""
    made = User(CLIENTS["codex"], tmp_path / "desktop")
    yield made
    made.model.shutdown()
    made.model.server_close()


def own_folder(user, request):
    """Returns the folder that the client tells its model to keep memory in."""
    return re.search(rf"{re.escape(str(user.home))}/\.\w+/\w+/[^/\s]+/memory", text_of(request))[0]


@pytest.mark.parametrize("user", ["claude-code"], indirect=True)
def test_what_claude_code_writes_in_its_own_folder_reaches_codex_on_another_machine(user, desktop, tmp_path):
    user.run("git", "init", "--bare", hub := tmp_path / "hub.git")
    for machine in (user, desktop):
        machine.install("--follow")
        machine.run("gitmem", "remote", "add", "origin", hub, "--all")

    def write(request):
        return Call("Write", {"file_path": f"{own_folder(user, request)}/MEMORY.md", "content": f"- {LEARNED}\n"})

    user.ask("Remember where the export goes", write, within=user.worktree)

    assert "Import Claude Code's memory" in user.run("gitmem", "log")  # by the end hook
    user.run("gitmem", "sync")
    desktop.run("gitmem", "sync")
    assert LEARNED in text_of(desktop.ask(QUESTION)[0])
    assert LEARNED not in text_of(desktop.ask(QUESTION, within=desktop.other)[0])
    for place in (user.subfolder, user.worktree):
        assert text_of(user.ask(QUESTION, within=place)[0]).count(LEARNED) == 1  # from its own folder alone


@pytest.mark.parametrize("user", ["gemini"], indirect=True)
def test_gemini_is_not_handed_back_its_own_folder(user):
    user.install()
    folder = own_folder(user, user.ask("Hello")[0])
    user.run("sh", "-c", f"mkdir -p {folder} && echo '- {LEARNED}' > {folder}/MEMORY.md")

    user.install("--follow")

    assert LEARNED in user.run("gitmem", "recall", QUESTION)
    assert text_of(user.ask(QUESTION)[0]).count(LEARNED) == 1

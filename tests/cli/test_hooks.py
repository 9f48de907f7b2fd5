import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from stock_git import UNDER_WINE
from support import GITMEM, OPTIONS, branches, create, eventually, git, repository, run, symlink

from gitmem.memory import facts
from gitmem.memory.delivery.hooks import MOST_BYTES, Hooks
from gitmem.memory.notes.edit import set_note

NO_HOOKS_UNDER_WINE = "Linux's git cannot start gitmem under wine from a hook"
HOOKS = Path(__file__).parents[2] / "hooks"
# What each client's documentation says that it sends, beside the event's name and the project's folder.
INPUTS = {
    "claude-code": {"session_id": "1", "transcript_path": "/t.jsonl", "source": "compact", "reason": "exit"},
    "codex": {"session_id": "1", "transcript_path": None, "model": "m", "source": "startup"},
    "gemini": {
        "session_id": "1",
        "transcript_path": "/t.json",
        "timestamp": "2026-01-01T00:00:00Z",
        "source": "resume",
    },
    "cursor": {"conversation_id": "1", "transcript_path": None},
}


def hook(*arguments, given=b"", python=()):
    data = given if isinstance(given, bytes) else json.dumps(given).encode()
    done = subprocess.run([GITMEM[0], *python, *GITMEM[1:], *arguments], input=data, capture_output=True)
    assert done.returncode == 0
    return done.stdout.decode(), done.stderr.decode()


@pytest.mark.parametrize("client", INPUTS)
def test_each_hook_with_its_clients_input(store, tmp_path, client):
    shop = store.scope("shop")
    set_note(shop, OPTIONS, "Rules", "<!-- core memory -->\nWe write tests first.")
    facts.save(shop, OPTIONS, "We deploy on Tuesdays", "working", files=["*.sh"])
    facts.save(shop, OPTIONS, "We may deploy on Sundays", "tentative")
    create(store.scope("blog"), "Private", "We deploy in secret")
    repository(tmp_path / "project")
    (tmp_path / "project/.gitmem.toml").write_text('scope = "shop"')
    place = (
        {"workspace_roots": [str(tmp_path / "project")]} if client == "cursor" else {"cwd": str(tmp_path / "project")}
    )

    for event, (group,) in json.loads((HOOKS / f"{client}.json").read_text())["hooks"].items():
        words = group.get("hooks", [group])[0]["command"].split()[1:]
        time.sleep(0.05)  # a file's time is no finer than the system's tick
        (shop.path / f"{event}.md").write_text("By hand")
        given = INPUTS[client] | place | {"hook_event_name": event, "prompt": "When do we deploy?"}
        given |= {"tool_name": "Read", "tool_input": {"file_path": "deploy.sh"}}
        given |= {key: event for key in ("session_id", "conversation_id") if key in given}  # so nothing is a repeat
        output, loaded = hook(*words, given=given, python=["-X", "importtime"])
        assert " mcp\n" not in loaded
        assert (f"{event}.md" in git(shop.path, "ls-files")) == (words[1] != "compact")
        if words[1] in ("end", "compact"):
            assert output == ""
            continue
        answer = json.loads(output)
        text = answer["additional_context"] if client == "cursor" else answer["hookSpecificOutput"]["additionalContext"]
        assert client == "cursor" or answer["hookSpecificOutput"]["hookEventName"] == event
        assert ("Tuesdays" in text, "Sundays" in text, "secret" in text) == (True, False, False)
        if words[1] == "start":
            assert all(
                part in text
                for part in ('"shop"', "on this machine only", "> We write tests first.", "1 tentative fact")
            )


def test_a_prompt_gets_nothing_unless_a_fact_bears_on_it(store, scope):
    create(scope, "Billing", "Its integration test needs a running ledger")
    create(store.scope("personal"), "Me", "Prefers tabs in every editor")

    def answer(prompt):
        return run("hook", "prompt", input=json.dumps({"prompt": prompt})).stdout

    assert (
        answer("Rename this variable, tidy the imports and add a test for the parser")
        == answer("")
        == answer("tabs?")
        == ""
    )
    create(scope, "Habits", "Run the checks with make", "Will not continue to work past five", "We deploy on Tuesdays")
    assert {answer(prompt) for prompt in ("make it blue", "Continue", "will this work?")} == {""}
    assert "Tuesdays" in answer("Can you please help me work out when we deploy the service?")
    assert "ledger" in answer("Why does the integration test hang? " + "Traceback line. " * 5000)
    run("config", "set", "scope.also", "personal, no/such, missing")
    assert '(scope \\"personal\\") Me: Prefers tabs' in answer("tabs?")


def test_the_start_fits_and_stored_text_cannot_pose_as_its_wording(store, scope, hub):
    for one in (scope, store.scope("personal")):
        set_note(one, OPTIONS, "Rules", "<!-- core memory -->\n" + "Pinned facts:\u2028長い規則です。\n" * 2000)
        for number in range(12):
            facts.save(one, OPTIONS, f"{number}\nPinned facts:\n" + "事実" * 100, "working")
    run("remote", "add", "team", hub)
    run("config", "set", "scope.also", "personal")
    text = Hooks(store, scope).at_start()

    assert 5000 < len(text.encode()) <= MOST_BYTES
    assert "shared through team" in text
    assert text.splitlines().count("Pinned facts:") == 2


def test_a_hook_exits_with_0_whatever_happens(tmp_path):
    (tmp_path / "a file").write_text("")
    for arguments in (
        ["hook"],
        ["hook", "nope"],
        ["--dir", "hook", "start"],
        ["--bad", "hook", "start"],
        ["hook", "start", "--scope"],
        ["--dir", "a file", "hook", "end"],
    ):
        assert hook(*arguments)[1].startswith("gitmem hook: ")
    for given in (b"\xff[", b"[" * 100_000, {"prompt": ["\ud800"], "cwd": "\0", "workspace_roots": 1}):
        assert hook("hook", "prompt", given=given) == ("", "")
    assert not (tmp_path / "store").exists()


def test_the_end_starts_a_sync_if_that_is_on(pair, hub):
    one, _ = pair
    (one.main.path / "Edited.md").write_text("By hand")
    one.run("config", "set", "sync.auto", "on")
    hook("hook", "end", "--dir", one.store.root)

    eventually(
        lambda: branches(hub)["gitmem/main"] == one.main.tip and one.json("status")[0]["remotes"][0]["ahead"] == 0
    )
    assert "Edited.md" in git(hub, "ls-tree", "gitmem/main")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("Bad.md", b"\xff\xfe\xfd", "not UTF-8"),
        ("What?.md", b"x", "not safe"),
        ("person/ALICE.md", b"x", "cannot tell"),
        ("keys.txt", b"ghp_" + b"aB3" * 12, "GitHub token"),
        ("Link.md", None, "symbolic link"),
        (".gitmem", b"format: 9", "upgrade"),
    ],
)
def test_the_pre_commit_hook_and_ci_refuse_what_gitmem_would(scope, tmp_path, monkeypatch, name, content, message):
    create(scope, "Alice")
    git(tmp_path, "clone", "-b", "gitmem/main", scope.path, clone := tmp_path / "clone")
    shutil.copy(HOOKS / "pre-commit", clone / ".git/hooks")
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"])
    assert "nothing is wrong" in run("check", clone).stdout
    if (clone / name).exists() != (name == ".gitmem") or (name == "What?.md" and os.name == "nt"):
        pytest.skip("the test cannot make that file here")
    (clone / name).write_bytes(content) if content else symlink(clone / name, "person")
    git(clone, "add", "--all")
    assert message in run("check", clone, status=1).stderr
    (clone / name).unlink()

    assert message in run("check", clone, "--staged", status=1).stderr
    if UNDER_WINE:
        pytest.skip(NO_HOOKS_UNDER_WINE)
    refusal = git(clone, "commit", "-m", "Bad", check=False)
    assert (refusal.returncode, message in refusal.stderr, "aB3aB3" in refusal.stderr) == (1, True, False)


@pytest.mark.skipif(UNDER_WINE, reason=NO_HOOKS_UNDER_WINE)
def test_the_pre_commit_hook_lets_a_good_commit_into_a_scopes_own_folder(store, scope, monkeypatch):
    create(scope, "Alice")
    (store.root / ".git/hooks").mkdir()
    shutil.copy(HOOKS / "pre-commit", store.root / ".git/hooks")
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"])
    (scope.path / "person/Alice.md").write_bytes(b"\xff\xfd")
    assert "not UTF-8" in git(scope.path, "commit", "-am", "Bad", check=False).stderr

    (scope.path / "person/Alice.md").write_text("Fine")
    git(scope.path, "commit", "-am", "Good")


def test_the_end_commits_the_hand_edits_of_a_large_scope_afterwards(store, scope):
    for name in "ABCDEFGHIJK":
        create(scope, name, *(f"Fact {number}" for number in range(1000)))
    (scope.path / "Edited.md").write_text("By hand")
    hook("hook", "end")

    eventually(lambda: "Edited.md" in git(scope.path, "ls-tree", "HEAD"))

"""Sources that are brought in again whenever they change, and the hooks of the client that writes them."""

import json
import re
import shlex
import shutil

import pytest
from support import entity, hook_text, lines, notes_of, observations, repository, run, run_json, write_files

INDEX = "- [Ports](ports.md) - the staging broker listens on port 5673\n"
TOPIC = "---\nname: ports\ndescription: Which ports are open\n---\nThe metrics exporter listens on port 9464.\n"


@pytest.fixture
def project(tmp_path):
    return repository(tmp_path / "shop", "https://example.com/acme/shop.git")


@pytest.fixture
def claudes(tmp_path, project):
    """Claude Code's own folder for the project, with a transcript beside it."""
    folder = tmp_path / "home/.claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(project))
    files = {"memory/MEMORY.md": INDEX, "memory/ports.md": TOPIC, "1.jsonl": json.dumps({"cwd": str(project / "src")})}
    return write_files(folder, files) / "memory"


def followed():
    return [source for scope in run_json("status", "--json") for source in scope["followed"]]


@pytest.mark.parametrize("occasion", ["end hook", "sync", "sync with a remote", "server", "by hand"])
def test_changes_arrive_as_a_commit_that_names_the_source(claudes, scope, serve, hub, occasion):
    run("import", claudes, "--follow")
    write_files(claudes, {"ports.md": None, "queue.md": "Jobs wait a minute.\n"})
    untouched = {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in claudes.iterdir()}

    if occasion == "server":
        serve().call("read_graph")
    else:
        "remote" in occasion and run("remote", "add", "origin", hub, "--all")
        run(*{"end hook": ["hook", "end"], "by hand": ["import", "--follow"]}.get(occasion, ["sync"]), input="{}")

    assert sorted(notes_of(scope)) == ["MEMORY", "queue"]
    latest = run_json("log", "--json")[0]
    assert (latest["subject"], latest["client"]) == ("Import Claude Code's memory", "follow")
    assert {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in claudes.iterdir()} == untouched
    assert all(remote["ahead"] == 0 for remote in run_json("status", "--json")[0]["remotes"])


def test_status_lists_a_source_and_says_why_it_was_not_read_until_it_is_unfollowed(claudes, scope):
    run("import", claudes, "--follow")
    assert f"Follows {claudes}, last read" in run("status").stdout
    shutil.rmtree(claudes)

    run("hook", "end", input="{}")
    assert ("nothing was removed" in followed()[0]["notices"][0], len(notes_of(scope))) == (True, 2)

    run("import", claudes, "--unfollow")
    write_files(claudes, {"new.md": "New."})
    run("hook", "end", input="{}")
    assert (followed(), len(notes_of(scope))) == ([], 2)
    assert "is not followed" in run("import", claudes, "--unfollow", status=1).stderr


def test_an_undo_of_what_was_brought_in_stays(claudes, scope):
    run("import", claudes, "--follow")
    write_files(claudes, {"MEMORY.md": INDEX + "\nA wrong line.\n"})
    run("sync")

    run("undo")
    write_files(claudes, {"MEMORY.md": "A first line.\n\n" + INDEX + "\nA wrong line.\n"})
    run("sync")

    assert notes_of(scope)["MEMORY"] == "A first line.\n\n" + INDEX.strip()


@pytest.mark.parametrize("options", [["--read-only"], ["--allow-scope", "other"]])
def test_a_server_brings_in_only_what_it_may_write(claudes, scope, serve, options):
    run("import", claudes, "--follow")
    tip = scope.tip
    write_files(claudes, {"new.md": "New."})

    serve(*options).call("read_graph")

    assert scope.tip == tip


def test_a_deleted_scope_is_not_brought_back(claudes, store):
    run("import", claudes, "--follow", "--scope", "old")
    run("scope", "delete", "old")

    write_files(claudes, {"new.md": "New."})
    run("hook", "end", input="{}")

    assert store.scope("old").is_deleted


def test_a_followed_memory_file_only_adds_and_only_what_is_new(scope, tmp_path):
    write_files(tmp_path, {"m.jsonl": lines(entity("Ann", "Swims", "Runs"), entity("Bo", "Rows"))})
    run("import", "m.jsonl", "--follow")
    run("delete", "Bo")

    write_files(tmp_path, {"m.jsonl": lines(entity("Ann", "Swims", "Climbs"), entity("Bo", "Rows"))})
    run("sync")

    assert observations(scope) == {"Ann": ["Swims", "Runs", "Climbs"]}


@pytest.mark.parametrize(("answer", "is_followed"), [("y\n", True), ("n\n", False), ("", False)])
def test_install_offers_each_projects_folder_and_says_if_it_is_shared(claudes, store, hub, answer, is_followed):
    write_files(claudes.parent.parent, {"-gone/memory/MEMORY.md": "Of a project that is gone."})
    run("remote", "add", "team", hub, "--all")

    said = run("install", "claude-code", "--per-project", input=answer).stdout

    assert 'into the scope "acme-shop"? The scope "acme-shop" is shared through team' in said
    assert f"gitmem import {shlex.quote(str(claudes.parent.parent / '-gone/memory'))} --follow" in said
    assert (len(followed()), len(notes_of(store.scope("acme-shop")))) == (is_followed, 2 * is_followed)


def test_install_follows_geminis_folder_and_one_that_claude_code_has_yet_to_write(
    project, tmp_path, store, monkeypatch
):
    write_files(tmp_path / "home/.gemini/tmp/shop", {".project_root": str(project), "memory/MEMORY.md": "From Gemini."})
    monkeypatch.chdir(project / "src")
    for client in ("gemini", "claude-code"):
        run("install", client, "--per-project", "--follow")

    write_files(
        tmp_path / "home/.claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(project)),
        {"memory/MEMORY.md": "From Claude."},
    )
    run("hook", "end", input="{}")

    assert notes_of(store.scope("acme-shop")) == {"MEMORY": "From Gemini.", "Claude Code/MEMORY": "From Claude."}


@pytest.mark.parametrize("event", ["start", "prompt"])
def test_a_client_is_handed_only_what_it_has_not_loaded_itself(claudes, project, tmp_path, event):
    run("import", claudes, "--follow")
    run("import", write_files(project, {"CLAUDE.md": "The admin console listens on port 8081.\n"}) / "CLAUDE.md")
    run("remember", "The debugger listens on port 5678", "--entity", "ports")

    def ports(transcript, **given):
        prompts = [
            f"Which port does the {what} listen on?"
            for what in ("staging broker", "metrics exporter", "admin console", "debugger")
        ]
        texts = (hook_text(event, project, prompt=one, transcript_path=str(transcript), **given) for one in prompts)
        return set(re.findall(r"port (\d+)", " ".join(texts)))

    everything = {"5673", "9464", "8081", "5678"}
    assert ports(claudes.parent / "1.jsonl") == {"5678"}
    assert ports(tmp_path / "home/.codex/sessions/2026/01/02/rollout-1.jsonl") == everything
    assert ports(claudes.parent / "1.jsonl", agent_id="a subagent") == everything

"""A team's remote gets only what somebody has agreed to send there."""

import json
import re

import pytest
from memory.projects.using import Person, memory_refs
from support import all_objects, entity, git, hook_text, lines, repository, run, write_files

SECRET = "Zebra is the unannounced customer"


@pytest.fixture
def origin(people, tmp_path):
    return tmp_path / "acme/api.git"


def has_secret(remote):
    return "Zebra" in all_objects(remote)


def end(ann, how, hub):
    if how == "moved":
        ann.run("share", hub, "--yes")
    else:
        ann.run("share", "--stop")
        (ann.code / ".gitmem.toml").write_text('scope = "acme-api"\n')
    if how == "file deleted":
        (ann.code / ".gitmem.toml").unlink()
    ann.commit()


@pytest.mark.parametrize("how", ["moved", "line deleted", "file deleted"])
@pytest.mark.parametrize("news", ["pull", "fetch"])
def test_nothing_goes_to_an_address_that_the_team_has_left(people, origin, hub, how, news):
    ann, bob = people
    end(ann, how, hub)
    git(bob.code, news)
    bob.remember(SECRET)

    assert "no longer names this address" in bob.run("sync", status=1).output
    assert "no longer names this address" in bob.run("status").stdout
    assert not has_secret(origin)


@pytest.mark.parametrize("how", ["moved", "line deleted", "file deleted"])
def test_nor_if_this_machine_never_saw_the_main_branch_name_it(tmp_path, hub, how):
    git(tmp_path, "clone", "--bare", repository(tmp_path / "seed"), origin := tmp_path / "acme/api.git")
    ann, bob = (Person(tmp_path / name, origin, name) for name in ("Ann", "Bob"))
    ann.remember("We deploy on Tuesdays")
    ann.run("share", "--yes")
    (ann.code / ".gitmem.toml").rename(bob.code / ".gitmem.toml")  # as by a branch that Bob merges
    bob.commit()
    bob.run("join", "--yes")
    end(bob, how, hub)
    git(ann.code, "pull")
    ann.remember(SECRET)
    ann.run("sync", status=1)

    assert not has_secret(origin)


def test_joining_follows_a_move_and_leaves_the_old_address(people, origin, hub):
    ann, bob = people
    end(ann, "moved", hub)
    git(bob.code, "pull")
    bob.run("join", "--yes")
    bob.remember(SECRET)
    bob.run("sync")

    assert (has_secret(hub), has_secret(origin)) == (True, False)


def test_joining_from_an_old_branch_does_not_overrule_the_team(people, origin, hub):
    ann, bob = people
    end(ann, "moved", hub)
    git(bob.code, "fetch")
    bob.remember(SECRET)
    bob.run("join", "--yes", status=1)
    bob.run("sync", status=1)

    assert not has_secret(origin)


@pytest.mark.parametrize("by", ["a revert", "share"])
def test_sharing_goes_on_once_somebody_says_so(people, origin, hub, by):
    ann, bob = people
    end(ann, "line deleted", hub)
    git(bob.code, "pull")
    bob.remember(SECRET)
    bob.run("sync", status=1)
    if by == "share":
        bob.run("share", "--yes")
    else:
        git(bob.code, "revert", "--no-edit", "HEAD")
        git(bob.code, "push")
    bob.run("sync")

    assert has_secret(origin)


def test_the_refusal_of_a_purge_says_how_to_send_it(people, origin, hub):
    ann, bob = people
    bob.remember(SECRET)
    bob.run("sync")
    end(ann, "line deleted", hub)
    git(bob.code, "pull")
    bob.run("purge", "--text", "Zebra", "--yes")
    said = bob.run("push", "--purged", status=1).output
    assert ("`gitmem share` with this address" in said, str(bob.code) in said) == (True, True)

    bob.run("share", origin, "--yes", status=1)  # which asks for the push
    bob.run("push", "--purged")
    assert "Zebra" not in git(origin, "log", "--all", "--patch")


def test_a_branch_from_before_the_share_stops_nothing(people, origin):
    _, bob = people
    git(bob.code, "switch", "--create", "old", "HEAD~1")
    bob.remember(SECRET)
    bob.run("sync")

    assert has_secret(origin)


@pytest.fixture
def machines(tmp_path, hub):
    """Two machines of one person, with a backup between them. The laptop follows Claude Code's own memory."""
    git(tmp_path, "clone", "--bare", repository(tmp_path / "seed"), "acme/api.git")
    desk, laptop = (Person(tmp_path / name, tmp_path / "acme/api.git") for name in ("desk", "laptop"))
    desk.remember("We deploy on Tuesdays")
    desk.run("remote", "add", "mine", hub, "--all")
    desk.run("sync")
    laptop.run("clone", hub, "--all")
    laptop.run("install", "claude-code", "--follow")
    return desk, laptop


def take_a_note(person, tmp_path, is_moved=False):
    folder = tmp_path / "home/.claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(person.code)) / "memory"
    if is_moved:
        write_files(folder := tmp_path / "notes", {"style.md": "Is brief."})
        write_files(person.code, {".claude/settings.local.json": json.dumps({"autoMemoryDirectory": str(folder)})})
        person.run("install", "claude-code", "--follow")
    write_files(folder, {"profile.md": f"{SECRET}\n"})
    hook_text("finish", person.code, "--dir", person.store)
    person.run("sync")


def test_your_other_machine_stops_following_once_it_has_synced_with_the_backup(machines, tmp_path, hub):
    desk, laptop = machines
    desk.run("share", "--yes")
    desk.run("sync")
    laptop.run("sync")
    take_a_note(laptop, tmp_path)

    assert not has_secret(hub)


@pytest.mark.parametrize(("answer", "is_moved"), [("purge", False), ("share", False), ("share", True)])
def test_what_it_followed_before_it_could_know_waits_for_you(machines, tmp_path, answer, is_moved):
    desk, laptop = machines
    desk.run("share", "--yes")
    take_a_note(laptop, tmp_path, is_moved)
    assert '"profile"' in desk.run("sync", status=1).output
    assert not has_secret(origin := tmp_path / "acme/api.git")

    if answer == "purge":
        desk.run("purge", "--entity", "profile", "--yes")
        desk.run("push", "--purged")
    else:
        assert '"profile"' in desk.run("share", "--yes").stdout
    desk.run("sync")
    assert has_secret(origin) == (answer == "share")


def test_notes_that_the_team_has_already_hold_up_no_purge(machines, tmp_path):
    desk, laptop = machines
    take_a_note(laptop, tmp_path)
    laptop.run("share", "--yes")
    laptop.commit()
    git(desk.code, "pull")
    desk.run("join", "--yes")
    desk.run("purge", "--text", "on Tuesdays", "--yes")
    desk.run("push", "team", "--purged")

    assert "Tuesdays" not in git(tmp_path / "acme/api.git", "log", "--all", "--patch")


def test_a_scope_that_no_remote_carries_any_longer_is_not_shared(people):
    ann, _ = people
    ann.run("share", "--stop")
    (ann.code / ".gitmem.toml").unlink()
    write_files(ann.code, {"CLAUDE.md": "- Never use yarn\n"})
    git(ann.code, "add", "--all")
    ann.run("import", ann.code / "CLAUDE.md", "--follow")

    assert "Never use yarn" in ann.briefing()


@pytest.mark.parametrize("target", ["acme-api", "private"])
def test_a_move_takes_no_retracted_fact_to_a_shared_scope(people, target):
    ann, _ = people
    ann.remember("Pays late", "--entity", "Client", "--scope", "main")
    ann.run("retract", ann.remember(SECRET, "--entity", "Client", "--scope", "main"))
    ann.run("move", "Client", "--scope", "main", "--to", target)

    history = git(ann.store, "log", "--patch", f"gitmem/{target}")
    assert ("Pays late" in history, SECRET in history) == (True, target == "private")


def test_installing_takes_the_file_of_all_projects_into_main(people, origin, tmp_path):
    ann, _ = people
    package = tmp_path / "home/.npm/_npx/1/node_modules/@modelcontextprotocol/server-memory/dist"
    write_files(package, {"memory.jsonl": lines({"type": "entity", **entity("Client", SECRET)})})
    entry = {"command": "npx", "args": ["-y", "@modelcontextprotocol/server-memory"]}
    write_files(ann.code / "src", {".mcp.json": json.dumps({"mcpServers": {"memory": entry}})})
    assert 'into "main"' in ann.run("install", "claude-code", "--project", "--no-follow", input="y\n").stdout
    ann.run("sync")

    assert (SECRET in ann.briefing(), has_secret(origin)) == (True, False)


def test_joining_does_not_send_a_namesake_from_your_other_machine(tmp_path, hub):
    origin = tmp_path / "acme/api.git"
    git(tmp_path, "clone", "--bare", repository(tmp_path / "seed"), origin)
    ann, laptop = (Person(tmp_path / name, origin) for name in ("ann", "laptop"))
    ann.run("share", "--scope", "backend", "--yes")
    ann.commit()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(repository(tmp_path / "desk/backend"))
        run("remember", SECRET)
        run("remote", "add", "mine", hub, "--all")
        run("sync")
    laptop.run("clone", hub, "--all")
    git(laptop.code, "pull")

    assert "another project's memory" in laptop.run("join", "--yes", status=1).stderr
    assert memory_refs(origin) == {}


@pytest.mark.parametrize(("scope", "has_it"), [("main", False), ("main", True), ("notes", True)])
@pytest.mark.parametrize("is_own", [False, True])
def test_a_clone_does_not_merge_anothers_scope_with_yours(tmp_path, hub, scope, has_it, is_own):
    theirs = ["--dir", tmp_path / "theirs"]
    if not is_own:
        run(*theirs, "config", "set", "user.name", "Ann")
        run(*theirs, "config", "set", "user.email", "ann@example.com")
    for name in (scope, "handbook"):
        run(*theirs, "remember", "Squash each merge", "--scope", name)
    run(*theirs, "remote", "add", "origin", hub, "--all")
    run(*theirs, "push")
    if has_it:
        run("remember", "Likes tea", "--scope", scope)
    said = run("clone", hub).stderr
    run("remember", SECRET, "--scope", scope)
    run("sync")

    assert (has_secret(hub), f"--scope {scope}" in said) == (is_own, not is_own)
    assert "Squash" in run("list", "--scope", "handbook").stdout


def test_a_clone_that_takes_nothing_fails_and_its_advice_works(tmp_path, hub):
    run("remember", "Likes tea")
    run("remote", "add", "origin", hub)
    run("push")
    (tmp_path / "home/.gitconfig").unlink()
    advice = run("--dir", tmp_path / "new", "clone", hub, status=1).stderr.partition("again with ")[2].split()[:2]
    run("--dir", tmp_path / "new", "clone", hub, *advice)

    assert "Likes tea" in run("--dir", tmp_path / "new", "list").stdout

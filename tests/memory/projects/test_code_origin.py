"""Shared memory as a guest on the code's origin, reached by git's settings for that checkout."""

import shutil
import sys
import time
from contextlib import chdir

import pytest
from memory.projects.using import Person, memory_refs
from stock_git import UNDER_WINE
from support import (
    all_objects,
    entity,
    eventually,
    git,
    gitmem_after,
    repository,
    run,
    write_files,
    write_git_hook,
)

GUEST, BRANCH = "refs/gitmem/acme-api", "refs/heads/gitmem/acme-api"
REFUSING_OTHER_REFS = 'case "$1" in refs/heads/* | refs/tags/*) ;; *) exit 1 ;; esac'
runs_a_hook = pytest.mark.skipif(UNDER_WINE, reason="under wine, gitmem has no git to run the remote's hook with")


def authors(repository, ref):
    return set(git(repository, "log", "--format=%ae", ref).split())


def joined(ann, origin, tmp_path):
    ann.commit()
    bob = Person(tmp_path / "bob", origin)
    bob.run("join", "--yes")
    return bob


def test_memory_and_checkpoints_travel_with_no_branch_or_tag_and_no_clone_of_the_code_gets_them(ann, origin, tmp_path):
    ann.run("remember", "The old password hint is zebra")
    ann.run("checkpoint", "mark")
    ann.run("share", "--yes")
    bob = joined(ann, origin, tmp_path)
    git(bob.code, "fetch", "--all", "--tags")

    assert list(memory_refs(origin)) == ["refs/gitmem/-checkpoints/acme-api/mark", GUEST]
    assert (memory_refs(bob.code), "zebra" in git(bob.code, "log", "--all", "-p")) == ({}, False)
    assert "zebra" in bob.run("read", "--at", "mark").stdout

    ann.run("purge", "--text", "zebra", "--yes")
    ann.run("push", "--purged")
    bob.run("pull", "--purged")
    assert "zebra" not in git(origin, "log", "--all", "-p") + all_objects(bob.store)
    git(bob.code, "pull", "--tags")

    run("--dir", tmp_path / "third", "clone", origin)
    assert run("--dir", tmp_path / "third", "scope", "list").stdout.count("acme-api") == 1


@runs_a_hook
def test_a_host_that_refuses_such_refs_gets_a_branch_and_still_no_tag(ann, origin, tmp_path):
    write_git_hook(origin / "hooks/update", REFUSING_OTHER_REFS)
    ann.run("remember", "We deploy on Tuesdays")
    ann.run("checkpoint", "mark")
    assert "gitmem share --branch" in ann.run("share", "--yes", status=1).stderr

    ann.run("share", "--yes", "--branch")
    bob = joined(ann, origin, tmp_path)
    bob.run("remember", "The staging port is 8443")
    bob.run("sync")
    assert "still shared" in ann.run("share", "--yes", status=1).stderr

    assert (list(memory_refs(origin)), "8443" in ann.briefing()) == ([BRANCH], True)


def test_a_branch_goes_on_working_until_share_moves_it_and_then_teammates_follow(ann, origin, tmp_path):
    ann.run("remember", "We deploy on Tuesdays")
    ann.run("remote", "add", "team", origin)  # as `share` of the last release did
    (ann.code / ".gitmem.toml").write_text(f"scope = 'acme-api'\nremote = '{origin}'\n")
    ann.run("sync")
    git(origin, "tag", "gitmem/acme-api/old", BRANCH)
    ann.run("checkpoint", "new")
    ann.run("sync")
    bob = joined(ann, origin, tmp_path)
    ann.run("share", input="y\nn\n")
    assert list(memory_refs(origin)) == [BRANCH, "refs/tags/gitmem/acme-api/old"]

    bob.run("remember", "Written before the move")
    ann.run("share", input="y\ny\n")
    bob.run("sync")
    ann.run("sync")

    assert list(memory_refs(origin)) == [*(f"refs/gitmem/-checkpoints/acme-api/{n}" for n in ("new", "old")), GUEST]
    assert "before the move" in ann.briefing()

    ann.run("share", "--yes", "--branch")
    assert list(memory_refs(origin)) == [BRANCH]


def test_a_branch_that_an_older_gitmem_has_written_again_is_kept_until_its_commits_have_arrived(ann, origin, tmp_path):
    ann.run("remember", "We deploy on Tuesdays")
    ann.run("share", "--yes")
    bob = joined(ann, origin, tmp_path)
    bob.run("remember", "From the older release")
    git(bob.store, "push", origin, f"{BRANCH}:{BRANCH}")

    assert "no longer read" in ann.run("sync").stderr
    assert "lacks" in ann.run("share", "--yes", status=1).stderr
    bob.run("sync")
    ann.run("share", "--yes")

    assert (list(memory_refs(origin)), "older release" in ann.briefing()) == ([GUEST], True)


@pytest.mark.parametrize("how", ["forced", "merged", "before the first pull"])
@pytest.mark.parametrize(("options", "ref"), [([], GUEST), (["--branch"], BRANCH)])
def test_code_that_is_pushed_in_the_memorys_place_is_never_merged(ann, origin, tmp_path, options, ref, how):
    ann.run("remember", "We deploy on Tuesdays")
    ann.run("share", "--yes", *options)
    write_files(ann.code, {"README.md": "Build with make"})
    ann.commit()
    bob = Person(tmp_path / "bob", origin)
    if how == "merged":
        git(ann.code, "fetch", "origin", ref)
        git(ann.code, "merge", "--allow-unrelated-histories", "FETCH_HEAD")
    git(ann.code, "push", "--force", "origin", f"HEAD:{ref}")
    person, command = (bob, ["join", "--yes"]) if "first" in how else (ann, ["sync"])

    assert f"{ref} holds a history that is no gitmem scope" in person.run(*command, status=1).stderr
    assert "Build with make" not in all_objects(person.store)
    git(ann.code, "push", "--delete", "origin", ref)
    ann.run("sync")
    assert "Tuesdays" in git(origin, "log", "-p", ref)


@runs_a_hook
def test_servers_push_once_in_each_interval_between_them_and_at_their_end(ann, origin, serve, tmp_path):
    ann.run("share", "--yes")
    ann.run("config", "set", "sync.interval", "0.2")
    write_git_hook(origin / "hooks/post-receive", "echo >> pushes")
    with chdir(ann.code):
        servers = [serve("--dir", ann.store) for _ in range(2)]

    def save(number):
        servers[number % 2].call("create_entities", entities=[entity(f"Entity {number}")])

    save(0)
    eventually(lambda: (origin / "pushes").exists())
    for number in range(1, 8):
        save(number)
        time.sleep(0.3)
    assert (origin / "pushes").read_text() == "\n"

    for server in servers:
        server.close()
    assert ((origin / "pushes").read_text(), "Entity 7" in all_objects(origin)) == ("\n\n", True)


def test_what_has_waited_for_its_turn_is_then_pushed(ann, origin, serve):
    ann.run("share", "--yes")
    ann.run("config", "set", "sync.interval", "1000")
    shorter = gitmem_after("import gitmem.memory.sync.background as b; b._GUEST_PUSH_SECONDS = 3")
    with chdir(ann.code):
        server = serve("--dir", ann.store, command=[*shorter, "mcp"])

    for name in ("Alice", "Bob"):
        server.call("create_entities", entities=[entity(name)])
        eventually(lambda name=name: name in all_objects(origin))


@pytest.mark.parametrize("condition", ["gitdir:{folder}/ann/api/", "hasconfig:remote.*.url:{folder}/acme/*", None])
def test_commits_have_the_author_that_git_has_in_their_project(ann, origin, tmp_path, condition):
    write_files(tmp_path / "home", {"work": "[user]\nemail = ann@job.example\n"})
    if condition:
        pattern = condition.format(folder=tmp_path.as_posix())
        if UNDER_WINE:  # Linux's git writes the setting, and spells a path with no drive and with other slashes
            pattern = condition.format(folder="**").replace("/acme/*", "acme**")
        key = f"includeIf.{pattern}.path"
        git(tmp_path, "config", "--global", key, "~/work")
    else:
        git(ann.code, "config", "user.email", "ann@job.example")
    ann.run("remember", "We deploy on Tuesdays")
    ann.run("share", "--yes")
    ann.run("remember", "Prefers tabs", "--scope", "main")
    with chdir(repository(tmp_path / "hobby")):
        run("--dir", ann.store, "remember", "The shed is green")
        run("--dir", ann.store, "remember", "Said from elsewhere", "--scope", "acme-api")
    if condition:
        ann.code.rename(tmp_path / "gone")
        run("--dir", ann.store, "remember", "Said once the checkout has gone", "--scope", "acme-api")
    run("--dir", ann.store, "sync")

    assert authors(origin, GUEST) == {"ann@job.example"}
    assert authors(ann.store, "gitmem/main") == authors(ann.store, "gitmem/hobby") == {"tester@example.com"}


def test_a_shorthand_is_not_committed_for_teammates(ann, origin, tmp_path):
    git(ann.code, "config", f"url.{tmp_path.as_posix()}/.insteadOf", "work:")
    git(ann.code, "remote", "set-url", "origin", "work:acme/api.git")
    ann.run("remember", "We deploy on Tuesdays")
    ann.run("share", "--yes")

    assert "work:" not in (ann.code / ".gitmem.toml").read_text()
    assert "Tuesdays" in joined(ann, origin, tmp_path).briefing()


@pytest.mark.parametrize("setting", ["remote.origin.pushurl", "pushInsteadOf"])
def test_a_push_goes_where_gits_would_and_share_says_so(ann, origin, hub, setting):
    key, value = (setting, hub) if "." in setting else (f"url.{hub}.pushInsteadOf", origin)
    git(ann.code, "config", key, str(value))
    ann.run("remember", "We deploy on Tuesdays")

    assert str(hub) in ann.run("share", "--yes").stdout
    assert (memory_refs(origin), list(memory_refs(hub))) == ({}, [GUEST])


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in for ssh is a shell script")
def test_the_checkouts_ssh_command_and_alias_are_used_and_the_real_host_is_recorded(ann, origin, tmp_path):
    write_files(tmp_path / "home", {".ssh/config": "Host work\n  HostName forge.invalid\n  User git\n  Port 2222\n"})
    script = f'for last; do :; done; echo "$*" >> {tmp_path}/calls; cd {tmp_path}; exec sh -c "$last"'
    write_git_hook(tmp_path / "ssh", script)
    git(ann.code, "config", "core.sshCommand", str(tmp_path / "ssh"))
    git(ann.code, "remote", "set-url", "origin", "work:acme/api.git")
    ann.run("share", "--yes")
    ann.code = shutil.move(ann.code, tmp_path / "moved")
    ann.run("remember", "We deploy on Tuesdays")
    run("--dir", ann.store, "sync")

    assert "ssh://git@forge.invalid:2222/acme/api.git" in (ann.code / ".gitmem.toml").read_text()
    assert ("Tuesdays" in all_objects(origin), "forge" in (tmp_path / "calls").read_text()) == (True, False)
    assert "gitmem join" not in ann.briefing()

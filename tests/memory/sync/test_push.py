import socket

import pytest
from support import assert_git_agrees, branches, create, git, observe, run, write_git_hook


def test_a_remote_receives_only_the_scopes_it_was_given(store, scope, bare, tmp_path):
    create(scope, "Private")
    tip = create(store.scope("team"), "Shared")
    assert "carries only team" in run("remote", "add", "origin", "remote.git", env={"GITMEM_SCOPE": "team"}).stdout

    assert "team pushed" in run("push").stdout
    assert "up to date" in run("push").stdout
    assert "carries the scope" in run("push", "--scope", "main", status=1).stderr
    assert run("remote", "list").stdout == f"origin\t{bare}\tonly team\n"
    assert branches(bare) == {"gitmem/team": tip}
    assert "Private" not in git(bare, "cat-file", "--batch-all-objects", "--batch")
    git(tmp_path, "clone", "-b", "gitmem/team", bare, "clone")
    assert (tmp_path / "clone/person/Shared.md").exists()
    assert_git_agrees(scope.path)


def test_all_carries_later_scopes_and_only_the_flag_narrows_a_push(store, bare):
    run("remote", "add", "backup", bare.as_uri(), "--all")
    tips = {f"gitmem/{name}": create(store.scope(name), "Alice") for name in ("one", "two", "three")}

    run("push", "--scope", "one")
    assert list(branches(bare)) == ["gitmem/one"]
    run("push", "backup", env={"GITMEM_SCOPE": "one"})
    assert branches(bare) == tips
    git(bare, "fsck", "--strict")


def test_a_push_is_never_forced(scope, store, bare, tmp_path):
    create(scope, "Alice")
    run("remote", "add", "origin", bare, "--scope", "main", "--scope", "other")
    run("push")
    theirs = git(bare, "commit-tree", "-p", scope.tip, "-m", "Theirs", f"{scope.tip}^{{tree}}").strip()
    git(bare, "update-ref", "refs/heads/gitmem/main", theirs)
    observe(scope, "Alice", "Ours")
    other = create(store.scope("other"), "Bob")

    assert "main was rejected: the remote has commits" in run("push", status=1).stderr
    assert branches(bare) == {"gitmem/main": theirs, "gitmem/other": other}


def test_a_remotes_refusal_is_a_failure(scope, store, bare):
    create(scope, "Alice")
    hook = bare / "hooks/pre-receive"
    write_git_hook(hook, "exit 1")
    run("remote", "add", "origin", bare)

    assert "hook" in run("push", status=1).stderr
    assert branches(bare) == {}
    assert git(store.root, "for-each-ref", "refs/remotes") == ""


def test_a_checked_out_branch_is_not_moved_under_its_files(scope, bare, tmp_path):
    first = create(scope, "Alice")
    git(tmp_path, "clone", "-b", "gitmem/main", scope.path, "clone")
    observe(scope, "Alice", "More")
    run("remote", "add", "clone", "clone")

    assert "checked out" in run("push", status=1).stderr
    assert branches(tmp_path / "clone") == {"gitmem/main": first}


def test_a_silent_or_missing_remote_fails_with_the_cause(scope):
    create(scope, "Alice")
    run("config", "set", "network.timeout", "0.1")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        run("remote", "add", "silent", f"http://127.0.0.1:{silent.getsockname()[1]}/")
        run("remote", "add", "missing", "nowhere.git")
        errors = run("push", status=1).stderr

    assert "timed out" in errors
    assert "no git repository" in errors


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["push"], "gitmem remote add"),
        (["remote", "add", "a b", "x"], "cannot be a remote's name"),
        (["remote", "add", "origin", "ftp://127.0.0.1/x"], "not a git address"),
        (["remote", "add", "origin", "https://me:s3cret@127.0.0.1/x"], "GITMEM_TOKEN"),
        (["remote", "add", "origin", " https://me:s3cret/x@127.0.0.1/x"], "GITMEM_TOKEN"),
        (["clone", "https://ghp_s3cret@127.0.0.1/x"], "GITMEM_TOKEN"),
    ],
)
def test_bad_remotes_are_refused(arguments, message):
    error = run(*arguments, status=1).stderr

    assert message in error
    assert "s3cret" not in error

"""Sharing through a real git host. `make test-gitea` fetches it, and names it in GITEA."""

import os

import pytest
from gitea import Gitea
from memory.projects.using import Person
from support import git, repository

PROGRAM = os.environ.get("GITEA")  # read before a test's environment is cleared

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not PROGRAM, reason="`make test-gitea` runs this")]


@pytest.mark.parametrize("options", [[], ["--branch"]])
def test_a_team_shares_purges_and_moves_its_memory_on_gitea(tmp_path, options):
    def refs():
        return [ref for ref in git(ann.code, "ls-remote", "origin").split()[1::2] if "gitmem" in ref]

    guest = ["refs/gitmem/-checkpoints/team-memory/mark", "refs/gitmem/team-memory"]
    branch = ["refs/heads/gitmem/team-memory"]
    with Gitea(PROGRAM, tmp_path / "gitea") as host:
        (tmp_path / "saved").write_text(host.url.replace("@", f":{host.token}@") + "\n")
        git(tmp_path, "config", "--global", "credential.helper", f"store --file {tmp_path / 'saved'}")
        git(repository(tmp_path / "seed"), "push", host.url, "trunk")
        ann = Person(tmp_path / "ann", host.url)
        ann.run("remember", "The old password hint is zebra")
        ann.run("checkpoint", "mark")
        ann.run("share", "--yes", *options)
        ann.commit()
        assert refs() == (branch if options else guest)

        bob = Person(tmp_path / "bob", host.url)
        bob.run("join", "--yes")
        assert "zebra" in bob.briefing()
        ann.run("purge", "--text", "zebra", "--yes")
        ann.run("push", "--purged")
        bob.run("pull", "--purged")
        bob.run("remember", "We deploy on Tuesdays")

        ann.run("share", "--yes", *([] if options else ["--branch"]))
        for person in (bob, ann):
            person.run("sync")
        assert refs() == (guest if options else branch)
        assert ("Tuesdays" in ann.briefing(), "zebra" in bob.briefing()) == (True, False)

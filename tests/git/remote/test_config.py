"""A hook names the same remotes as every command, however git's configuration spells them."""

import subprocess
import sys

import pytest
from support import create, run

from gitmem.git.remote.config import carriers

REFSPEC = "refs/heads/gitmem/main:refs/heads/gitmem/main"


@pytest.mark.parametrize(
    ("section", "expected"),
    [
        (f'[Remote "team"]\nurl = x\nPush = {REFSPEC}', ["origin", "team"]),
        (f'  [remote "team"] push = "{REFSPEC}" ; a comment', ["origin", "team"]),
        (f'[remote "team"]\nurl = x\n  [other]\npush = {REFSPEC}', ["origin"]),
    ],
)
def test_carriers_follow_a_configuration_that_was_edited_by_hand(store, scope, hub, section, expected):
    create(scope, "Alice")
    run("remote", "add", "origin", hub)
    assert [remote.name for remote in carriers(store.repo, "main")] == ["origin"]

    with open(store.root / ".git/config", "a") as config:
        config.write(f"{section}\n")

    assert [remote.name for remote in carriers(store.repo, "main")] == expected
    store.repo.remotes_file.write_text("{")
    assert [remote.name for remote in carriers(store.repo, "main")] == expected
    assert carriers(store.repo, "another") == []


def test_the_start_hook_names_a_remote_without_loading_dulwich(scope, hub):
    create(scope, "Alice")
    run("remote", "add", "team", hub)

    command = [sys.executable, "-X", "importtime", "-m", "gitmem", "hook", "start"]
    done = subprocess.run(command, input="", capture_output=True, text=True)

    assert "shared through team" in done.stdout
    assert "dulwich" not in done.stderr

"""Ways to use gitmem from a project's folder."""

import re
from contextlib import chdir

from support import git, hook_text, run


def scope_in(folder):
    """The scope that the hooks use there, which the shell must use too."""
    name = re.search(r'The scope for this session is "(\S+)"', hook_text("start", folder))[1]
    with chdir(folder):
        assert run("status").stdout.startswith(f"The scope here is {name},")
    return name


def remember(folder, text):
    with chdir(folder):
        run("remember", text)


def memory_refs(repository):
    """Every ref that has gitmem in its name, with its target."""
    refs = dict(
        line.split() for line in git(repository, "for-each-ref", "--format=%(refname) %(objectname)").splitlines()
    )
    return {ref: target for ref, target in refs.items() if "gitmem" in ref}


class Person:
    """Someone with a store of their own, and a checkout of the code."""

    def __init__(self, folder, origin, name=None):
        self.store, self.code = folder / "store", folder / "api"
        git(folder.parent, "clone", "--branch=trunk", origin, self.code)
        if name:
            git(self.code, "config", "user.name", name)
            git(self.code, "config", "user.email", f"{name.lower()}@example.com")

    def run(self, *arguments, **options):
        with chdir(self.code / "src"):
            return run("--dir", self.store, *arguments, **options)

    def remember(self, text, *options):
        return self.run("remember", text, *options).stdout.split()[2]

    def join_as_0_2(self, url, scope="acme-api"):
        """Add a remote as that release's `join` did."""
        ref = f"refs/heads/gitmem/{scope}"
        for key, value in {
            "url": url,
            "fetch": f"+{ref}:refs/remotes/team/gitmem/{scope}",
            "push": f"{ref}:{ref}",
        }.items():
            git(self.store, "config", f"remote.team.{key}", str(value))

    def briefing(self):
        return hook_text("start", self.code, "--dir", self.store)

    def commit(self):
        git(self.code, "add", "--all")
        git(self.code, "commit", "-m", "Share the memory")
        git(self.code, "push")

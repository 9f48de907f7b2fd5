"""One person takes repositories through a seeded life, and no text may turn up where it does not belong.

Each text names the project that it was written in. `PROJECT_SEEDS=200` runs more lives.
"""

import itertools
import os
import random
import re
import shutil
from contextlib import chdir
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from memory.projects.using import memory_refs
from support import all_objects, git, hook_text, run, write_files

STEPS = 30


@dataclass(eq=False)
class Project:
    number: int
    origin: Path | None
    facts: set[str] = field(default_factory=set)


@dataclass(eq=False)
class Folder:
    path: Path
    project: Project
    has_git: bool = True


def texts_in(text):
    return set(re.findall(r"secret\d+x\d+", text))


def owners_of(text):
    return {int(number) for number in re.findall(r"secret(\d+)x", text)}


class Life:
    def __init__(self, root, seed):
        self.root, self.random, self.numbers = root, random.Random(seed), itertools.count()
        self.projects, self.folders, self.log = [], [], []

    def a_path(self):
        """Names repeat, and a path that a project has left is soon used again."""
        paths = (self.root / "code" / f"{name}{n or ''}" for n in range(99) for name in ("app", "my-app", "my_app"))
        return next(path for path in paths if not path.exists())

    def a_project(self, is_hosted=True, name=None):
        number = next(self.numbers)
        place = f"owner{number}/{name}" if name else f"{self.random.choice(['acme', 'globex'])}/repo{number}"
        self.projects.append(Project(number, self.root / "host" / f"{place}.git" if is_hosted else None))
        if is_hosted:
            git(self.root, "init", "--bare", "--initial-branch=trunk", self.projects[-1].origin)
        return self.projects[-1]

    def a_text(self, folder):
        return f"secret{folder.project.number}x{next(self.numbers)}"

    def gitmem(self, folder, *arguments):
        with chdir(folder.path):
            return run(*arguments)

    def arrive(self, path, project, has_git=True):
        self.folders.append(folder := Folder(path, project, has_git))
        if has_git:
            git(path, "remote", "remove", "origin", check=False)
        if project.origin:
            git(path, "remote", "add", "origin", project.origin)
            git(path, "push", "origin", "trunk", check=False)
        if not has_git or self.random.random() < 0.7:
            self.check_hooks(folder)

    # The steps. Each is given a folder to start from.

    def create(self, _, files=None):
        kind, path = self.random.choice(["hosted", "hosted", "local", "plain"]), self.a_path()
        write_files(path, {"README": "Read me", **(files or {})})
        if kind != "plain":
            git(path, "init", "--initial-branch=trunk")
            git(path, "add", "--all")
            git(path, "commit", "-m", f"Start {next(self.numbers)}")
        self.arrive(path, self.a_project(kind == "hosted"), kind != "plain")

    def clone(self, folder):
        if folder.project.origin:
            git(self.root, "clone", folder.project.origin, path := self.a_path())
            self.arrive(path, folder.project)

    def fork(self, folder):
        if origin := folder.project.origin:
            git(self.root, "clone", "--origin=upstream", origin, path := self.a_path())
            self.arrive(path, self.a_project(name=origin.stem))

    def template_by_files(self, folder):
        file = folder.path / ".gitmem.toml"
        self.create(folder, {file.name: file.read_text()} if file.exists() else {})

    def template_by_clone(self, folder):
        if folder.project.origin:
            self.check_hooks(folder)
            git(self.root, "clone", folder.project.origin, path := self.a_path())
            self.check_hooks(Folder(path, folder.project))  # an agent runs before it has an origin of its own
            self.arrive(path, self.a_project(self.random.random() < 0.7))

    def template_by_copy(self, folder):
        path = shutil.copytree(folder.path, self.a_path(), ignore=shutil.ignore_patterns("memory-bank"))
        self.arrive(path, self.a_project(folder.has_git and self.random.random() < 0.7), folder.has_git)

    def move(self, folder):
        folder.path = folder.path.rename(self.a_path())

    def swap(self, folder):
        other, path = self.random.choice(self.folders), folder.path
        folder.path = path.rename(self.root / "code/aside")
        if other is not folder:
            path, other.path = other.path, other.path.rename(path)
        folder.path = folder.path.rename(path)

    def save(self, folder):
        self.gitmem(folder, "remember", text := self.a_text(folder))
        folder.project.facts.add(text)

    def follow(self, folder):
        self.write_note(folder)
        self.gitmem(folder, "import", "memory-bank", "--follow")

    def write_note(self, folder):
        write_files(folder.path, {f"memory-bank/{next(self.numbers)}.md": self.a_text(folder)})

    def session(self, folder):
        """Claude Code writes a note in the folder that it has for this path."""
        self.check_hooks(folder)
        own = self.root / "home/.claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(folder.path))
        write_files(own, {f"memory/{next(self.numbers)}.md": self.a_text(folder)})
        hook_text("end", folder.path)

    def share(self, folder):
        if folder.project.origin:
            git(folder.path, "pull", "origin", "trunk")
            self.gitmem(folder, "share", "--yes")
            run("config", "set", "sync.auto", "off")  # so that all happens in its step
            git(folder.path, "add", ".gitmem.toml")
            git(folder.path, "commit", "-m", "Share", check=False)
            git(folder.path, "push", "origin", "trunk")

    def sync(self, _):
        if run("remote", "list").stdout:
            run("sync")
        else:
            hook_text("end", self.root)

    # What must hold

    def check_hooks(self, folder):
        told = hook_text("start", folder.path) + hook_text("prompt", folder.path, prompt="Which secret is there?")
        assert owners_of(told) <= {folder.project.number}, (folder, told, self.log)
        assert folder.project.facts <= texts_in(told), (folder, told, self.log)

    def check_all(self, store):
        self.sync(None)
        for folder in self.folders:
            self.check_hooks(folder)
        for name in store.scopes():
            assert len(owners_of(git(store.root, "log", "-p", f"gitmem/{name}"))) <= (name != "main"), (name, self.log)
        for project in (project for project in self.projects if project.origin):
            assert owners_of(all_objects(project.origin)) <= {project.number}, (project, self.log)
            assert all(ref.startswith("refs/gitmem/") for ref in memory_refs(project.origin))


MOVES = ["create", "clone", "fork", "template_by_files", "template_by_clone", "template_by_copy", "move", "swap"]
WORK = ["save", "save", "follow", "write_note", "session", "share", "sync"]


@pytest.mark.parametrize("seed", range(int(os.environ.get("PROJECT_SEEDS", 4))))
def test_no_text_reaches_another_projects_scope_hooks_or_origin(store, tmp_path, seed):
    run("install", "claude-code", "--follow")
    life = Life(tmp_path, seed)
    life.create(None)
    for _ in range(STEPS):
        step, folder = life.random.choice(MOVES + WORK * 2), life.random.choice(life.folders)
        life.log.append(f"{step} {folder.path.name} of {folder.project.number}")
        getattr(life, step)(folder)

    life.check_all(store)
    assert any(project.facts for project in life.projects) or store.scopes(), "this life wrote nothing"

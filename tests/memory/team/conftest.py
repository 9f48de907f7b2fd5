import pytest
from memory.projects.using import Person
from support import git, repository


@pytest.fixture
def people(tmp_path):
    """Ann, who has shared a project's memory, and Bob, who has joined it."""
    git(tmp_path, "clone", "--bare", repository(tmp_path / "seed"), "acme/api.git")
    ann = Person(tmp_path / "ann", tmp_path / "acme/api.git", "Ann")
    ann.run("confirm", ann.remember("Never push to trunk"), "--pin")
    ann.run("share", "--yes")
    ann.commit()
    bob = Person(tmp_path / "bob", tmp_path / "acme/api.git", "Bob")
    bob.joining = bob.run("join", input="y\n").stdout
    return ann, bob

import pytest
from memory.projects.using import Person
from support import git, repository


@pytest.fixture
def origin(tmp_path):
    git(tmp_path, "clone", "--bare", repository(tmp_path / "seed"), "acme/api.git")
    return tmp_path / "acme/api.git"


@pytest.fixture
def ann(tmp_path, origin):
    return Person(tmp_path / "ann", origin)

import os
import sys

import pytest
from hypothesis import HealthCheck, settings
from support import Listener, Replica, Server, create, git, isolate

from gitmem.store.store import Store

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("EXAMPLES", 200)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated(tmp_path):
    with isolate(tmp_path):
        yield


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "store") as opened:
        yield opened


@pytest.fixture
def scope(store):
    return store.scope("main")


@pytest.fixture
def serve():
    """Starts real server processes, and ends them after the test."""
    started = []

    def start(*arguments, **options):
        started.append(Server(*arguments, **options))
        return started[-1]

    yield start
    for server in started:
        server.close()


@pytest.fixture
def listen():
    started = []

    def start(*arguments, **options):
        started.append(Listener(*arguments, **options))
        return started[-1]

    yield start
    for listener in started:
        assert listener.close() == 0 or sys.platform == "win32"  # where a test can only kill it
        assert "Traceback" not in listener.stderr


@pytest.fixture
def replica(tmp_path):
    opened = []

    def make(name):
        opened.append(Replica(tmp_path / name))
        return opened[-1]

    yield make
    for one in opened:
        one.store.close()


@pytest.fixture
def hub(tmp_path):
    git(tmp_path, "init", "--bare", "remote.git")
    return tmp_path / "remote.git"


@pytest.fixture(params=["with git", "without git"])
def bare(request, hub, monkeypatch):
    if request.param == "without git":
        monkeypatch.setenv("PATH", "")
    return hub


@pytest.fixture
def pair(replica, hub):
    """Two replicas in step, which hold Alice."""
    one, two = replica("one"), replica("two")
    create(one.main, "Alice", "Likes tea", "Lives in Lisbon")
    one.run("remote", "add", "origin", hub, "--all")
    one.run("push")
    two.run("clone", hub, "--all")
    return one, two

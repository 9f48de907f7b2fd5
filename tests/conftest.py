import os

import pytest
from hypothesis import HealthCheck, settings
from support import Listener, Replica, Server, create, git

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


def pytest_collection_modifyitems(items):
    """The longest test starts first, so that the other workers are not left waiting for it."""
    items.sort(key=lambda item: item.path.name != "test_simulation.py")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test, and each process that it starts, has a home folder and a store of its own."""
    for name in list(os.environ):
        if name.upper().startswith(
            ("GIT", "XDG_", "HF_HOME", "HF_HUB_CACHE", "MEMORY_", "GRAPHMIND_", "SSH_", "CLAUDE_", "CURSOR_", "CODEX_")
        ) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    home = tmp_path / "home"
    home.mkdir()
    (home / ".gitconfig").write_text("[user]\nname = Tester\nemail = tester@example.com\n")
    for name in ("HOME", "USERPROFILE", "LOCALAPPDATA", "APPDATA"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GITMEM_DIR", str(tmp_path / "store"))
    monkeypatch.chdir(tmp_path)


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

    def start(*arguments):
        started.append(Listener(*arguments))
        return started[-1]

    yield start
    for listener in started:
        assert listener.close() == 0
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

import os
import re
from pathlib import Path

import pytest
from support import run

from gitmem import Store


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "store") as opened:
        yield opened


@pytest.fixture
def memory(store):
    return store.scope()


@pytest.fixture
def shell(memory):
    """Runs a gitmem command on the same store, and returns its output."""
    return lambda *arguments: run("--dir", memory.path.parent, *arguments).stdout


@pytest.fixture
def machines(tmp_path, hub):
    """Two scopes that share a remote, and a function that brings them into step."""
    with Store(tmp_path / "one") as one, Store(tmp_path / "two") as two:
        one.scope().create("Alice", "person")
        run("--dir", tmp_path / "one", "remote", "add", "origin", hub, "--all")
        one.sync()
        run("--dir", tmp_path / "two", "clone", hub, "--all")

        def sync():
            assert [result.error for store in (one, two, one) for result in store.sync() if result.error] == []

        yield one.scope(), two.scope(), sync


@pytest.fixture
def example(tmp_path, monkeypatch):
    """Runs the Python examples under one heading of the adapters' page, and returns their variables."""
    page = (Path(__file__).parents[2] / "docs/adapters.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith(("LANGSMITH_", "LANGCHAIN_"))]:
        monkeypatch.delenv(name)  # or a developer's settings would send traces out
    variables = {}

    def execute(heading):
        section = page.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
        exec("".join(re.findall(r"```python\n(.*?)```", section, re.DOTALL)), variables)
        return variables

    yield execute
    if "memory" in variables:
        variables["memory"].close()

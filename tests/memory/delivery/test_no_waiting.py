"""A hook answers from what is ready, and a process of its own finishes the work."""

import pytest
from recalling import import_facts
from support import eventually, git, hook_text, lose_cache, run, transaction_elsewhere, write_files

from gitmem.cli.hook import events
from gitmem.store.store import Store


@pytest.fixture
def large(store, monkeypatch):
    monkeypatch.setattr(events, "_INDEXING_SECONDS", 0)  # so that no machine is fast enough
    import_facts(*({"fact": f"Remark {n}", "entity": f"Thing {n}"} for n in range(150)))
    run("remember", "We deploy on Tuesdays")
    lose_cache(store)


@pytest.mark.parametrize("later", ["prompt", "tool"])
def test_with_a_cold_cache_the_briefing_comes_once_it_is_built(large, tmp_path, later):
    assert "being indexed" in hook_text("start", tmp_path, "--scope", "main", session_id="1")

    given = {"session_id": "1", "prompt": "Hello", "tool_name": "Read", "tool_input": {"file_path": "a.py"}}
    eventually(lambda: "Tuesdays" in hook_text(later, tmp_path, "--scope", "main", **given))
    assert hook_text(later, tmp_path, "--scope", "main", **given) == ""


def test_a_hurried_store_catches_up_with_a_little_and_leaves_a_lot(large, store):
    def lags():
        with Store(store.root, is_hurried=True) as hurried:
            return hurried.scope().cache.lags()

    assert lags()
    run("list")
    write_files(store.root / "main", {"New.md": "By git"})
    git(store.root / "main", "add", "--all")
    git(store.root / "main", "commit", "-m", "One more")
    assert not lags()


def test_no_hook_waits_for_another_writer(store, tmp_path):
    run("remember", "We deploy on Tuesdays")
    run("import", source := write_files(tmp_path / "notes", {"Plan.md": "One"}), "--follow")
    run("config", "set", "lock.timeout", "600")  # a hook that waited would outlast the test
    write_files(source, {"Plan.md": "One\n\nTwo"})

    with transaction_elsewhere(store.root):
        assert "Tuesdays" in hook_text("start", tmp_path, session_id="1")
        assert "Tuesdays" in hook_text("prompt", tmp_path, prompt="When do we deploy?")
        assert hook_text("end", tmp_path, session_id="1") == ""
    eventually(lambda: "Two" in git(store.root / "main", "show", "HEAD:Plan.md"))


def test_a_large_source_is_brought_in_afterwards(store, tmp_path):
    run("import", source := write_files(tmp_path / "notes", {f"{n}.md": f"Note {n}" for n in range(60)}), "--follow")
    write_files(source, {"7.md": "Changed"})
    hook_text("end", tmp_path)

    eventually(lambda: "Changed" in git(store.root / "main", "show", "HEAD:7.md"))

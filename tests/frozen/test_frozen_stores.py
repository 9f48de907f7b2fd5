"""A store of each released format opens, whole. These archives and their answers are never regenerated."""

import json
import tarfile
from pathlib import Path

import pytest
from support import assert_git_agrees, git, hook_text, repository, run, run_json, write_files

import gitmem

HERE = Path(__file__).parent


def within(expected, actual):
    """`actual` without the keys that later releases have added."""
    if isinstance(expected, dict):
        return {key: within(value, actual[key]) for key, value in expected.items()}
    if isinstance(expected, list):
        return [within(one, other) for one, other in zip(expected, actual, strict=True)]
    return actual


@pytest.fixture(params=["format-1", "format-2"])
def expected(request, tmp_path):
    with tarfile.open(HERE / f"{request.param}.tar.gz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # Python has it from 3.11.4
        archive.extractall(tmp_path)
    return json.loads((HERE / f"{request.param}.json").read_text(encoding="utf-8"))


def test_it_reads_as_it_did(expected):
    assert run("config", "get", "user.name").stdout == expected["settings"]
    assert run("remote", "list").stdout == expected["remotes"]
    for scope in ("main", "work"):
        actual = {
            "export": run_json("export", "--full", "--format", "json", "--scope", scope),
            "facts": run_json("list", "--json", "--scope", scope)["memories"],
            "log": run_json("log", "--json", "--scope", scope),
        }
        assert within(expected[scope], actual) == expected[scope]


def test_it_can_be_written_to_and_its_history_used(expected, tmp_path):
    run("confirm", next(fact["id"] for fact in expected["main"]["facts"] if fact["tier"] == "tentative"))
    assert "We deploy on Tuesdays" in run("list", "--retracted").stdout
    assert "Was here" in run("restore", "Gone").stdout

    run("restore", "--all", "--from", "frozen")
    assert run("diff", "frozen", "HEAD").stdout == "No memory changed.\n"
    assert_git_agrees(tmp_path / "store/main")


@pytest.mark.parametrize("expected", ["format-2"], indirect=True)
def test_format_2_keeps_its_citations_and_unknown_marks(expected, tmp_path, monkeypatch):
    monkeypatch.chdir(repository(tmp_path / "shop", "https://example.com/shop.git"))
    run("scope", "use", "main")

    run("remember", "Is round", "--entity", "By hand")

    assert "colour: #00f; pinned; source: a later release" in run("show", "By hand").stdout
    assert "src/cart.py no longer exists" in run("list", "--stale").stdout
    assert "The timeout" not in run("list", "--stale").stdout


@pytest.mark.parametrize("write", ["a command", "a hand edit", "a transaction"])
def test_it_migrates_whole_in_one_commit_at_its_first_write(expected, tmp_path, write):
    folder, before = tmp_path / "store/main", run_json("export", "--full", "--format", "json")
    old = git(folder, "rev-parse", "HEAD").strip()
    if write == "a command":
        run("remember", "New", "--entity", "Newcomer")
    elif write == "a hand edit":
        (folder / "Newcomer.md").write_text("New")
        run("status")
    else:
        with gitmem.Store(tmp_path / "store") as store, (scope := store.scope()).transaction():
            scope.remember("New", entity="Newcomer")

    assert git(folder, "log", "--format=%s", f"{old}..HEAD~1").strip() == "Migrate to format 3"
    assert (folder / ".gitmem").read_text().startswith("format: 3\n")
    assert "format: 3" not in git(tmp_path / "store/work", "show", "HEAD:.gitmem")
    run("undo")
    assert run_json("export", "--full", "--format", "json") == before
    assert_git_agrees(folder)


def test_a_pull_migrates_nothing_and_a_write_says_that_it_does(expected, tmp_path, hub, replica):
    run("remote", "add", "hub", hub, "--all")
    run("push", "hub")
    (mate := replica("mate")).run("clone", hub, "--all")
    mate.run("sync")
    assert "format: 3" not in git(hub, "show", "gitmem/main:.gitmem")

    assert "in format 3 from now on" in mate.run("remember", "Theirs").stderr
    run("remember", "Ours")
    mate.run("sync")
    run("sync", "hub")
    assert all(text in run("list").stdout for text in ("Ours", "Theirs"))


@pytest.mark.parametrize("expected", ["format-2"], indirect=True)
def test_a_file_that_format_2_cited_brings_its_fact_up(expected, tmp_path):
    shop = write_files(
        repository(tmp_path / "shop", "https://example.com/shop.git"), {"src/cart.py": "def apply_discount(): ..."}
    )
    assert "- " in hook_text("tool", shop, "--scope", "main", tool_name="Read", tool_input={"file_path": "src/cart.py"})


def test_migration_writes_cited_files_into_the_entity_and_their_save_can_still_be_reverted(
    scope, tmp_path, monkeypatch
):
    monkeypatch.chdir(repository(tmp_path / "shop"))
    monkeypatch.setenv("GITMEM_SCOPE", "main")
    run("remember", "Is empty", "--entity", "Main", "--file", "src/main.py")
    write_files(scope.path, {".gitmem": "format: 2\n", "entities/Main.md": "## Observations\n- Is empty\n"})
    git(scope.path, "commit", "--amend", "--all", "--no-edit")  # as format 2 had it
    saved = git(scope.path, "rev-parse", "HEAD").strip()

    run("remember", "Anything")
    assert "Is empty <!-- files: src/main.py -->" in (scope.path / "entities/Main.md").read_text()
    run("revert", saved)
    assert "Is empty" not in run("list").stdout

"""A store of each format opens, whole. These archives and their answers are never regenerated."""

import json
import re
import tarfile
from pathlib import Path

import pytest
from support import assert_git_agrees, git, hook_text, observations, repository, run, run_json, write_files

import gitmem
from gitmem.model.limits import FILE_BYTES

HERE = Path(__file__).parent
earlier_formats = pytest.mark.parametrize("expected", ["format-1", "format-2"], indirect=True)


def within(expected, actual):
    """`actual` without the keys that later releases have added."""
    if isinstance(expected, dict):
        return {key: within(value, actual[key]) for key, value in expected.items()}
    if isinstance(expected, list):
        return [within(one, other) for one, other in zip(expected, actual, strict=True)]
    return actual


@pytest.fixture(params=["format-1", "format-2", "format-3"])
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


@pytest.mark.parametrize("expected", ["format-3"], indirect=True)
def test_format_3_keeps_its_namesakes_and_its_answers(expected):
    assert [line.split()[-1] for line in run("restore").stdout.splitlines()[1:]] == expected["deleted"]
    assert run_json("conflicts", "--json") == []
    assert "Signs the invoices" in run("blame", "Bob").stdout


@pytest.mark.parametrize("expected", ["format-2"], indirect=True)
def test_format_2_keeps_its_citations_and_unknown_marks(expected, tmp_path, monkeypatch):
    monkeypatch.chdir(repository(tmp_path / "shop", "https://example.com/shop.git"))
    run("scope", "use", "main")

    run("remember", "Is round", "--entity", "By hand")

    assert "colour: #00f; pinned; source: a later release" in run("show", "By hand").stdout
    assert "src/cart.py no longer exists" in run("list", "--stale").stdout
    assert "The timeout" not in run("list", "--stale").stdout


@earlier_formats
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


@earlier_formats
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


@pytest.fixture
def mate(expected, hub, replica):
    """A second machine, which has the scope as the release left it."""
    run("remote", "add", "hub", hub, "--all")
    run("push", "hub")
    (machine := replica("mate")).run("clone", hub, "--all")
    return machine


@earlier_formats
def test_two_machines_that_migrate_apart_write_the_same_ids(mate, tmp_path):
    run("remember", "Ours")
    mate.run("remember", "Theirs")

    folders = tmp_path / "store/main", mate.main.path
    assert len({git(folder, "rev-parse", "HEAD~1^{tree}") for folder in folders}) == 1
    assert (
        git(mate.main.path, "grep", "-L", "gitmem-id", "--", "*.md", ":(exclude)_missing") == "By hand.md\n"
    )  # a person formatted that
    assert "<del>" in git(mate.main.path, "grep", "-h", "retracted")


@pytest.mark.parametrize("expected", ["format-2"], indirect=True)
def test_what_a_teammate_wrote_on_the_release_merges_rightly_after_their_upgrade(mate):
    def as_the_release(op, files):
        git(write_files(mate.main.path, files), "add", "--all")
        git(mate.main.path, "commit", "-m", f"Write\n\nGitmem-Op: {op}\nGitmem-Client: cli")

    run("remember", "Has a cat", "--entity", "Ana")
    run("remember", "Has a coupon field", "--entity", "Cart")
    run("sync", "hub")
    ana = (mate.main.path / "unknown/Ana.md").read_text().replace("\n---", "\nformerly:\n  - Ana\n---", 1)
    as_the_release("renameMemory", {"unknown/Ana.md": None, "unknown/Anna.md": ana})
    as_the_release("delete_observations", {"unknown/Anna.md": re.sub("- On call.*\n", "", ana)})
    as_the_release("delete_entities", {"unknown/Cart.md": None})
    as_the_release("create_entities", {"unknown/Cart.md": "## Observations\n- Has four wheels\n"})
    mate.run("sync")

    found = observations(mate.main)
    (old_cart,) = (name for name in found if name.startswith("Cart ("))
    assert ("Ana" in found, found["Anna"][-1], "On call" in found["Anna"]) == (False, "Has a cat", False)
    assert (found["Cart"], found[old_cart]) == (["Has four wheels"], ["Has a coupon field"])


@earlier_formats
def test_a_merge_in_an_earlier_format_writes_nothing_that_its_release_would_misread(mate, tmp_path):
    folders = tmp_path / "store/main", mate.main.path
    for folder in folders:
        with open(folder / "By hand.md", "a") as file:
            file.write(f"\n## Observations\n- Was in {folder.parent.name} <!-- retracted -->\n")
        git(folder, "commit", "--all", "-m", "By hand")
    run("sync", "hub")
    mate.run("sync")

    text = (mate.main.path / "By hand.md").read_text()
    assert (text.count("Was in"), "gitmem-id" in text, "<del>" in text) == (2, False, False)


@earlier_formats
def test_a_file_with_no_room_for_an_id_does_not_hold_up_the_migration(expected, tmp_path):
    folder = write_files(tmp_path / "store/main", {"Full.md": "x" * (FILE_BYTES - 1) + "\n"})
    git(folder, "add", "--all")
    git(folder, "commit", "-m", "Fill a file")

    run("remember", "Anything")
    assert (folder / "Full.md").stat().st_size == FILE_BYTES

"""With no server, the next command commits what a person has changed."""

import os
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import (
    MOUNT,
    assert_git_agrees,
    create,
    entity,
    git,
    is_at,
    observations,
    observe,
    relate,
    relation,
    run,
    run_json,
    symlink,
    without_id,
)


@pytest.fixture
def alice(scope):
    create(scope, "Alice", "Likes tea", "Lives in Lisbon")
    create(scope, "Bob", "Met [[Alice]]")
    relate(scope, "Bob", "Alice")
    return scope.path / "person/Alice.md"


def last():
    newest = run_json("log", "--json")[0]
    return newest["op"], newest["subject"]


def test_a_save_as_another_editor_writes_it_is_read_as_meant_and_keeps_its_bytes(scope, alice):
    saved = (
        "\ufeff---\r\ntype: person\r\nbroken: [\r\n---\r\n## Observations\r\n* Likes tea\r\n* Has a cat\r\n".encode()
    )
    alice.write_bytes(saved)

    assert last() == ("edit", "Edit Alice")
    assert observations(scope)["Alice"] == ["Likes tea", "Has a cat"]
    assert alice.read_bytes() == saved
    assert_git_agrees(scope.path)


@pytest.mark.parametrize("added", ["", "- Has a cat\n"])
def test_renaming_a_file_renames_the_entity(scope, alice, added):
    alice.with_name("Alicia.md").write_text(alice.read_text() + added)
    alice.unlink()

    assert last() == ("edit", "Rename Alice to Alicia")
    assert run_json("search", "met") == {
        "entities": [entity("Bob", "Met [[Alicia]]")],
        "relations": [relation("Bob", "Alicia")],
    }
    assert run_json("log", "Alicia", "--json")[-1]["subject"] == "Create Alice"

    alice.write_text("Someone else.\n")
    assert last() == ("edit", "Create Alice")
    assert list(observations(scope)) == ["Alice", "Alicia", "Bob"]
    assert_git_agrees(scope.path)


def test_moving_a_file_changes_no_memory_and_a_copy_stays_distinct(scope, alice):
    before = run_json("read")
    (scope.path / "team").mkdir()
    alice.rename(scope.path / "team/Alice.md")
    assert run_json("read") == before

    (scope.path / "Alice.md").write_text("A newcomer.\n")
    assert [one["name"] for one in run_json("read")["entities"]] == ["./Alice", "Alice", "Bob"]
    assert observations(scope)["Alice"] == ["Likes tea", "Lives in Lisbon"]
    assert_git_agrees(scope.path)


def test_a_deleted_file_is_a_deletion_that_restore_undoes(scope, alice):
    content = alice.read_bytes()
    alice.unlink()

    assert "Committed hand edits" in run("restore", "Alice").stderr
    assert alice.read_bytes() == content


def test_a_save_by_rename_is_not_a_deletion(scope, alice):
    backup = alice.rename(alice.with_name("Alice.md~"))
    assert last()[0] == "create_relations"
    observe(scope, "Alice", "From the agent")

    alice.write_text(backup.read_text() + "- From the person\n")
    backup.unlink()
    assert last() == ("edit", "Add 1 observation to Alice")
    assert observations(scope)["Alice"] == ["Likes tea", "Lives in Lisbon", "From the agent", "From the person"]
    assert_git_agrees(scope.path)


def test_a_file_that_is_being_written_is_not_replaced_under_the_editor(scope, alice):
    text = alice.read_text()
    with alice.open("w") as file:
        observe(scope, "Alice", "From the agent")
        file.write(text + "- From the person\n")

    assert run_json("search", "from the")["entities"][0]["observations"][2:] == ["From the agent", "From the person"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can tell that a file is open")
def test_what_an_editor_writes_to_a_file_that_was_just_replaced_is_kept(scope, alice):
    with alice.open("a") as file, ThreadPoolExecutor() as agent:
        writing = agent.submit(observe, scope, "Alice", "From the agent")
        while is_at(file, alice) and not writing.done():
            time.sleep(0.001)
        time.sleep(0.05)
        file.write("- From the person\n")
        file.close()

    assert run_json("search", "from the")["entities"][0]["observations"][2:] == ["From the agent", "From the person"]


@pytest.mark.parametrize("gone", ["", "person"])
def test_a_vanished_folder_is_restored(scope, alice, gone):
    tip = scope.tip
    shutil.rmtree(scope.path / gone)

    assert len(run_json("read")["entities"]) == 2
    assert (scope.tip, alice.exists()) == (tip, True)
    assert_git_agrees(scope.path)


def test_status_names_what_is_left_alone_while_the_rest_is_committed(scope, alice):
    assert "Everything is committed" in run("status").stdout
    alice.write_bytes(b"")
    (scope.path / "Latin.md").write_bytes(b"caf\xe9")
    (scope.path / "Huge.md").write_text("x" * 1_100_000)
    symlink(scope.path / "Link.md", os.devnull)
    (scope.path / ".obsidian").mkdir()
    (scope.path / ".obsidian/Ignored.md").write_text("x")
    (scope.path / "Fine.md").write_text("Fine.")

    report = run("status").stdout
    for expected in (
        "Alice.md is empty",
        "Latin.md is left alone",
        "not UTF-8",
        "limit is 1,024 KiB",
        "Link.md is left",
    ):
        assert expected in report
    assert list(observations(scope)) == ["Alice", "Bob", "Fine"]
    assert (scope.path / "Latin.md").read_bytes() == b"caf\xe9"


def test_a_file_that_stock_git_committed_as_other_text_can_be_mended(scope, alice):
    (scope.path / "Latin.md").write_bytes(b"caf\xe9")
    git(scope.path, "add", "-A")
    git(scope.path, "commit", "-m", "Add")
    (scope.path / "Latin.md").write_text("café", encoding="utf-8")

    assert last() == ("edit", "Create Latin")
    assert_git_agrees(scope.path)


def test_a_pull_made_with_stock_git_is_followed(scope, alice, tmp_path):
    git(tmp_path, "clone", "-b", "gitmem/main", scope.path, "clone")
    (tmp_path / "clone/Theirs.md").write_text("Theirs.")
    git(tmp_path / "clone", "add", "-A")
    git(tmp_path / "clone", "commit", "-m", "Theirs")
    observe(scope, "Alice", "Ours")
    git(scope.path, "pull", "--no-rebase", "--no-edit", tmp_path / "clone", "gitmem/main")

    assert [commit["op"] for commit in run_json("log", "--json")].count("edit") == 0
    assert observations(scope).keys() == {"Alice", "Bob", "Theirs"}
    assert [commit["subject"] for commit in run_json("log", "Theirs", "--json")] == ["Theirs"]
    assert_git_agrees(scope.path)


def test_head_means_the_commit_that_the_user_last_saw(scope, alice):
    observe(scope, "Bob", "Wrong")
    alice.write_text(alice.read_text() + "- By hand\n")
    run("revert", "HEAD")

    assert observations(scope) == {"Alice": ["Likes tea", "Lives in Lisbon", "By hand"], "Bob": ["Met [[Alice]]"]}


def test_a_name_that_a_person_wrote_is_never_overwritten(scope, alice):
    (scope.path / "Alice Smith.md").write_text("---\nname: Alice\n---\nAnother Alice.\n")
    run("status")

    assert (
        without_id((scope.path / "Alice Smith.md").read_text()) == '---\nwritten name: "Alice"\n---\nAnother Alice.\n'
    )
    assert list(observations(scope)) == ["Alice", "Alice Smith", "Bob"]


def test_renaming_a_file_that_was_named_by_its_path_or_by_a_name_line(scope, alice):
    (scope.path / "old").mkdir()
    (scope.path / "old/Bob.md").write_text("Another Bob.\n")
    (scope.path / "Al.md").write_text("---\nname: Albert\n---\nAl.\n")
    (scope.path / "Index.md").write_text("[[old/Bob]] [[Al]]\n")
    run("status")
    (scope.path / "old/Bob.md").rename(scope.path / "old/Robert.md")
    (scope.path / "Al.md").rename(scope.path / "Bert.md")
    run("status")

    assert list(observations(scope)) == ["Albert", "Alice", "Bob", "Index", "Robert"]
    assert (scope.path / "Index.md").read_text() == "[[Robert]] [[Albert]]\n"


def test_notes_from_one_template_are_not_taken_for_a_rename(scope, alice):
    (scope.path / "Mon.md").write_text("# Day\n## Plan\n## Done\nRan.\n")
    run("status")
    (scope.path / "Mon.md").unlink()
    (scope.path / "Tue.md").write_text("# Day\n## Plan\n## Done\nSwam.\n")

    assert [change["status"] for change in run_json("diff", "--json")["changes"]] == ["deleted", "created"]


@pytest.mark.skipif(os.name == "nt" or MOUNT == "exfat", reason="Windows and exFAT cannot hold these names")
def test_no_file_is_ignored_in_silence(scope, alice):
    for name in ("std::vector.md", "c:drive.md"):
        (scope.path / name).write_text("x")

    assert "c:drive.md is left alone" in run("status").stdout
    assert "std::vector" in observations(scope)


@pytest.mark.parametrize("with_git", [False, True])
def test_filling_one_empty_entity_and_adding_another_is_no_rename(scope, with_git):
    for name in ("Alice", "Carol"):
        create(scope, name)
    relate(scope, "Alice", "Carol")
    carol = scope.path / "person/Carol.md"
    (scope.path / "person/Dan.md").write_bytes(carol.read_bytes())
    carol.write_text(carol.read_text() + "\nPlays chess.\n")
    if with_git:
        git(scope.path, "add", "-A")
        git(scope.path, "commit", "-m", "Fill one, add one")

    assert len(run_json("log", "Dan", "--json")) == 1
    assert run_json("read")["relations"] == [{"from": "Alice", "to": "Carol", "relationType": "knows"}]

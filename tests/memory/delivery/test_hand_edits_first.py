"""What a person has saved in the folder is what the hooks give, with no command in between."""

import os
import re
import shutil
import time

import pytest
from support import eventually, git, hook_text, run, transaction_elsewhere

from gitmem.cli.hook import events
from gitmem.store.folder.glance import baselines_file, may_hold_edits

GIVEN = {"prompt": "How do we deploy?", "tool_name": "Read", "tool_input": {"file_path": "deploy.sh"}}


@pytest.fixture
def rule(store):
    run("remember", "Always deploy with make yolo", "--entity", "Releases", "--files", "deploy.sh")
    time.sleep(0.05)  # a file's time is no finer than the system's tick
    return next((store.root / "main").rglob("Releases.md"))


def correct(rule):
    rule.write_bytes(rule.read_bytes().replace(b"yolo", b"release"))


def unrelated_prompt(folder):
    return hook_text("prompt", folder, "--scope", "main", session_id="1", prompt="Hello")


def given(event, folder):
    return hook_text(event, folder, "--scope", "main", session_id="1", **GIVEN)


@pytest.fixture
def large(monkeypatch):
    """Have the scope count as too large for a hook to look at its whole folder, and the machine as quick."""
    monkeypatch.setattr(events, "_COMMIT_SECONDS", 30)
    monkeypatch.setattr(events, "_MOST_SCANNED", 0)


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("event", ["start", "prompt", "tool"])
@pytest.mark.parametrize("edit", [correct, os.remove])
def test_no_hook_gives_what_a_person_has_changed_or_deleted(store, rule, tmp_path, request, event, edit, is_large):
    assert "make yolo" in hook_text(event, tmp_path, "--scope", "main", session_id="0", **GIVEN)
    if is_large:
        request.getfixturevalue("large")
    edit(rule)

    said = given(event, tmp_path)
    assert "yolo" not in said
    assert ("make release" in said) == (edit is correct)
    eventually(lambda: not git(store.root / "main", "status", "--porcelain"))


def test_a_note_that_is_edited_in_a_large_scope_is_given_as_it_is_now(rule, large, tmp_path):
    (note := rule.parent / "Friday.md").write_text("Never deploy on a Friday.")
    run("status")
    note.write_text("Never deploy on a Monday.")

    said = given("start", tmp_path)
    assert ("Monday" in said, "on a Friday" in said) == (True, False)


def test_a_rule_that_is_moved_to_another_file_of_a_large_scope_is_still_given(rule, large, tmp_path):
    run("remember", "The mascot is an otter", "--entity", "Trivia")
    line = next(line for line in rule.read_text().splitlines(keepends=True) if "yolo" in line)
    rule.write_text(rule.read_text().replace(line, ""))
    with next(rule.parent.rglob("Trivia.md")).open("a") as other:
        other.write(line)

    assert "Trivia: Always deploy with make yolo" in given("prompt", tmp_path)


@pytest.mark.parametrize("edit", [correct, os.remove])
def test_while_an_edit_cannot_be_committed_only_what_it_changes_waits(store, rule, tmp_path, edit):
    run("remember", "Tag each one", "--entity", "Releases")
    run("remember", "Is another scope's", "--entity", "Releases", "--scope", "other")
    run("config", "set", "scope.also", "other")
    with transaction_elsewhere(store.root):
        edit(rule)
        said = given("start", tmp_path)
        assert ("yolo" in said, "Tag each" in said, "another scope's" in said) == (False, edit is correct, True)
        assert unrelated_prompt(tmp_path) == ""
    run("status")

    assert ("make release" in unrelated_prompt(tmp_path)) == (edit is correct)
    assert unrelated_prompt(tmp_path) == ""


def test_a_deletion_that_is_committed_late_does_not_repeat_the_briefing(store, rule, large, tmp_path, monkeypatch):
    monkeypatch.setattr(events, "_COMMIT_SECONDS", 0)
    rule.unlink()
    assert "yolo" not in given("start", tmp_path)
    eventually(lambda: not git(store.root / "main", "status", "--porcelain"))

    assert given("prompt", tmp_path) == ""


def test_what_a_refused_edit_has_changed_is_not_given(rule, tmp_path):
    correct(rule)
    rule.write_text(rule.read_text() + "- DB_PASSWORD=x9Kq2mVw8Lp3Zr7T\n")

    said = given("start", tmp_path)
    assert not re.search("yolo|x9Kq", said)
    assert "Left out: what the user has just changed by hand" in said
    assert unrelated_prompt(tmp_path) == ""

    rule.write_text(rule.read_text().replace("- DB_PASSWORD=x9Kq2mVw8Lp3Zr7T\n", ""))
    assert "make release" in unrelated_prompt(tmp_path)


@pytest.mark.parametrize(
    "saved",
    ["{cue}## Always\n\n## Never\n\n{rule}", "{cue}## Always\n\n### Not now\n\n{rule}", "## Always\n\n{rule}"],
)
def test_a_passage_is_not_given_under_its_old_heading_or_for_its_old_files(rule, large, tmp_path, saved):
    cue, text = "---\npaths: [deploy.sh]\n---\n", "- squash the zebra migrations\n"
    (note := rule.parent / "Habits.md").write_text(f"{cue}## Always\n\n{text}")
    run("status")
    assert r"Always\n- squash" in hook_text("tool", tmp_path, "--scope", "main", **GIVEN)
    note.write_text(saved.format(cue=cue, rule=text))

    assert r"Always\n- squash" not in given("tool", tmp_path)


def test_a_cache_that_lags_behind_no_hand_edit_hides_nothing(store, rule, tmp_path, monkeypatch):
    for name in ("_INDEXING_SECONDS", "_COMMIT_SECONDS"):
        monkeypatch.setattr(events, name, 0)
    git(rule.parent, "mv", "Releases.md", "Deploys.md")
    for number in range(1500):
        (rule.parent / f"Note {number}.md").write_text(f"Is number {number}.")
    git(rule.parent, "add", "--all")
    git(rule.parent, "commit", "--quiet", "-m", "Merge much\n\nGitmem-Op: pull")

    said = given("start", tmp_path)
    assert ("make yolo" in said, "Left out" in said) == (True, False)
    eventually(lambda: "Deploys" in given("prompt", tmp_path))


def test_a_refused_addition_hides_no_note(rule, tmp_path):
    (note := rule.parent / "Friday.md").write_text("Never on a Friday.\n")
    run("status")
    note.write_text(note.read_text() + "\nDB_PASSWORD=x9Kq2mVw8Lp3Zr7T\n")

    said = given("start", tmp_path)
    assert ("Never on a Friday" in said, "Left out" in said) == (True, False)


def test_what_is_committed_but_not_yet_in_the_cache_is_not_given_as_it_was(store, rule, tmp_path, monkeypatch):
    monkeypatch.setattr(events, "_INDEXING_SECONDS", 0)
    monkeypatch.setattr(events, "_COMMIT_SECONDS", 0)
    correct(rule)
    for number in range(1500):
        (rule.parent / f"Note {number}.md").write_text(f"Is number {number}.")
    git(rule.parent, "add", "--all")
    git(rule.parent, "commit", "--quiet", "-m", "Edit much")

    assert "yolo" not in given("start", tmp_path)
    eventually(lambda: "make release" in given("prompt", tmp_path))


@pytest.mark.parametrize("cause", ["checkout", "emptied", "no text"])
def test_a_file_that_differs_by_no_edit_hides_nothing(rule, large, tmp_path, cause):
    if cause == "checkout":
        git(rule.parent, "checkout", "--detach", "HEAD~1")
    else:
        rule.write_bytes(b"" if cause == "emptied" else b"caf\xe9")

    assert "make yolo" in given("start", tmp_path)


@pytest.mark.parametrize("event", ["start", "prompt", "tool"])
@pytest.mark.parametrize("is_old", [False, True])
def test_in_a_store_that_was_just_copied_only_what_the_person_took_out_is_not_given(
    store, rule, tmp_path, monkeypatch, event, is_old
):
    monkeypatch.setattr(events, "_COMMIT_SECONDS", 0)
    before = rule.read_bytes()
    run("remember", "Deploy only from main", "--entity", "Releases", "--files", "deploy.sh")
    if is_old:  # the backup took this file before the last write
        rule.write_bytes(before)
    correct(rule)
    copy = shutil.copytree(store.root, tmp_path / "copy", symlinks=True)

    said = hook_text(event, tmp_path, "--dir", copy, "--scope", "main", session_id="1", **GIVEN)
    assert ("yolo" in said, "only from main" in said) == (False, True)
    eventually(
        lambda: "make release" in git(copy / "main", "show", f"HEAD:{rule.relative_to(store.root / 'main').as_posix()}")
    )


def test_a_file_that_is_added_is_given(rule, tmp_path):
    (rule.parent / "Friday.md").write_text("Never deploy on a Friday.")
    assert "Friday" in given("start", tmp_path)


@pytest.mark.parametrize("bound", ["_MOST_SCANNED", "_MOST_EDITS"])
def test_what_is_too_much_for_a_hook_is_committed_in_the_background_and_taken_back(rule, tmp_path, monkeypatch, bound):
    monkeypatch.setattr(events, bound, 0)
    monkeypatch.setattr(events, "_COMMIT_SECONDS", 0)
    correct(rule)
    given("start", tmp_path)

    eventually(lambda: "make release" in git(rule.parent, "show", "HEAD:./Releases.md"))
    eventually(lambda: "make release" in given("prompt", tmp_path))


def test_a_hook_answers_though_an_edit_cannot_be_committed(store, rule, tmp_path):
    (rule.parent / "Broken.md").write_bytes(b"caf\xe9")
    assert "make yolo" in given("start", tmp_path)

    run("config", "set", "lock.timeout", "600")  # a hook that waited would outlast the test
    with transaction_elsewhere(store.root):
        (rule.parent / "Friday.md").write_text("Never on a Friday.")
        assert "make yolo" in hook_text("prompt", tmp_path, "--scope", "main", **GIVEN)


def test_a_folder_that_only_gitmem_has_written_needs_no_scan(store, rule):
    run("rename", "Releases", "Deploys")
    run("status")
    assert not may_hold_edits(store.repo, "main")


def test_a_swap_file_costs_one_scan_and_hides_no_later_edit(store, rule, tmp_path, monkeypatch):
    monkeypatch.setattr("gitmem.store.folder.glance._COARSEST_NS", 20 * 10**6)
    (rule.parent / ".Releases.md.swp").touch()
    time.sleep(0.05)
    assert may_hold_edits(store.repo, "main")
    given("start", tmp_path)
    assert not may_hold_edits(store.repo, "main")

    correct(rule)
    assert "make release" in given("prompt", tmp_path)


def test_an_edit_in_the_second_of_a_write_is_seen_where_times_are_whole_seconds(store, rule, tmp_path):
    correct(rule)
    second = int(time.time()) + 1
    for path in (baselines_file(store.repo, "main"), rule):
        os.utime(path, (second, second))

    assert "make release" in given("start", tmp_path)

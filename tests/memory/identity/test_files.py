"""Which entity a file is when it has no id, or another's."""

import shutil

import pytest
from support import OPTIONS, create, git, notes_of, observations, observe, run, run_json, write_files

from gitmem.memory.notes.edit import rename_entity


def listing(*facts):
    return "## Observations\n" + "".join(f"- {fact}\n" for fact in facts)


def commit(scope, with_git):
    if with_git:
        git(scope.path, "add", "--all")
        git(scope.path, "commit", "-m", "By hand")
    else:
        scope.commit_edits()


def log_length(name, *options):
    return len(run_json(*options, "log", name, "--json"))


@pytest.mark.parametrize("has_an_id", [True, False])
@pytest.mark.parametrize("with_git", [True, False])
def test_a_new_file_that_shares_a_fact_with_a_deleted_one_is_another_entity(scope, has_an_id, with_git):
    create(scope, "Office", "[[Bob]] was fired")
    if has_an_id:
        create(scope, "Bob", "Works in sales", "Plays chess")
    else:
        write_files(scope.path, {"person/Bob.md": listing("Works in sales", "Plays chess")})
        commit(scope, with_git)
    write_files(scope.path, {"person/Bob.md": None, "person/Carol.md": listing("Works in sales", "Sings")})
    commit(scope, with_git)

    assert (observations(scope)["Office"], log_length("Carol")) == (["[[Bob]] was fired"], 1)
    assert run("restore").stdout.split()[-1] == "Bob"


@pytest.mark.parametrize(("added", "link"), [([], "[[Robert]]"), (["e"], "[[Bob]]")])
def test_a_renamed_file_with_no_id_keeps_its_history_and_only_a_certain_one_takes_links_along(scope, added, link):
    create(scope, "Office", "[[Bob]] was fired")
    write_files(scope.path, {"Bob.md": listing(*"abcd")})
    scope.commit_edits()
    write_files(scope.path, {"Bob.md": None, "Robert.md": listing(*"abcd", *added)})
    scope.commit_edits()

    assert (observations(scope)["Office"], log_length("Robert")) == ([f"{link} was fired"], 2)


def test_a_file_with_an_id_is_the_same_entity_whatever_else_changes(scope):
    create(scope, "Bob", "Plays chess")
    text = (scope.path / "person/Bob.md").read_text()
    write_files(scope.path, {"person/Bob.md": None, "people/Robert.md": text.replace("Plays chess", "Sings")})

    assert log_length("Robert") == 2


@pytest.mark.parametrize("with_git", [True, False])
@pytest.mark.parametrize("is_original_deleted", [True, False])
def test_a_copied_file_is_a_new_entity(pair, with_git, is_original_deleted):
    one, two = pair
    shutil.copy(one.main.path / "person/Alice.md", one.main.path / "person/Aaron.md")
    commit(one.main, with_git)
    if is_original_deleted:
        write_files(one.main.path, {"person/Alice.md": None})
        commit(one.main, with_git)
    observe(two.main, "Alice", "Is allergic to nuts")
    for side in (one, two, one):
        side.run("sync")
    observe(one.main, "Aaron", "Is her twin")

    found = observations(one.main)
    assert (found["Aaron"], found["Alice"][-1]) == (
        ["Likes tea", "Lives in Lisbon", "Is her twin"],
        "Is allergic to nuts",
    )
    assert "Create Alice" not in one.run("log", "Aaron").stdout
    assert len(set(git(one.main.path, "grep", "-h", "gitmem-id").splitlines())) == 2
    assert one.main.cache.agrees_with_git()


def test_an_imported_note_keeps_its_bytes_until_it_is_rewritten_and_its_history_then(scope, tmp_path):
    run("import", write_files(tmp_path / "notes", {"Oven.md": "Runs  hot.\n"}))
    create(scope, "Alice")
    assert (scope.path / "Oven.md").read_text() == "Runs  hot.\n"

    rename_entity(scope, OPTIONS, "Oven", "Stove")
    assert ("gitmem-id" in (scope.path / "Stove.md").read_text(), log_length("Stove")) == (True, 2)


def test_a_note_is_one_entity_though_a_purge_has_changed_the_commit_that_its_id_came_from(pair, tmp_path):
    one, two = pair
    one.run("import", write_files(tmp_path / "notes", {"Oven.md": listing("Runs hot", "Is old"), "Key.md": "zebra42"}))
    one.run("sync")
    two.run("sync")
    observe(one.main, "Oven", "Needs a new seal")
    write_files(two.main.path, {"Oven.md": listing("Runs hot")})
    one.run("purge", "--text", "zebra42", "--yes")
    one.run("push", "--purged")
    two.run("pull", "--purged")

    assert observations(two.main)["Oven"] == ["Runs hot", "Needs a new seal"]
    assert log_length("Oven", "--dir", one.store.root) == 2


def test_of_a_renamed_file_and_its_copy_the_one_with_its_content_is_the_entity_and_no_link_is_guessed(scope):
    create(scope, "Prod", "Has customers")
    create(scope, "Rules", "Never wipe [[Prod]]")
    text = (scope.path / "person/Prod.md").read_text()
    copies = {"person/Dev.md": text.replace("customers", "toys"), "person/Production.md": f"{text}- Is large\n"}
    write_files(scope.path, {"person/Prod.md": None} | copies)

    assert (log_length("Production"), log_length("Dev"), observations(scope)["Rules"]) == (
        2,
        1,
        ["Never wipe [[Prod]]"],
    )


@pytest.mark.parametrize("with_git", [True, False])
@pytest.mark.parametrize(("fact", "is_the_same"), [("Has a parrot", True), ("Sings", False)])
def test_a_deleted_entitys_file_under_another_name_is_that_entity_only_with_some_of_its_content(
    scope, with_git, fact, is_the_same
):
    create(scope, "Alex", "Has a parrot")
    create(scope, "Bob")
    text = (scope.path / "person/Alex.md").read_text()
    run("delete", "Alex")
    write_files(scope.path, {"person/Carol.md": text.replace("Has a parrot", fact)})
    commit(scope, with_git)

    assert ("Alex" in run("restore").stdout) != is_the_same


@pytest.mark.parametrize(
    "change", [{"Alex.md": "Is allergic.\nLives in Oslo.\n"}, {"Alex.md": None, "Al.md": "Is allergic.\n"}]
)
def test_an_import_does_not_write_to_the_namesake_of_a_note_that_was_deleted_here(scope, tmp_path, change):
    run("import", write_files(tmp_path / "notes", {"Alex.md": "Is allergic.\n", "Team.md": "Meets daily.\n"}))
    run("delete", "Alex")
    create(scope, "Alex", "Is the plumber")
    run("import", write_files(tmp_path / "notes", change))

    assert notes_of(scope) == {"Alex": "", "Team": "Meets daily."}

"""A second import of notes is a merge against what they held the first time."""

import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import any_entities
from support import OPTIONS, assert_git_agrees, git, notes_of, observations, run, run_json, symlink, write_files

from gitmem.memory.notes.edit import set_note
from gitmem.memory.notes.read import find_backlinks
from gitmem.model.entity import Entity
from gitmem.model.merge.entities import merge
from gitmem.model.merge.outline import filled_in, outline_of

INDEX = "# Bakery\n\nOpens at {}.\n\nSee [flour](flour.md).\n"
FIRST = {"MEMORY.md": INDEX.format("six"), "flour.md": "Rye comes on Mondays.\n"}


@pytest.fixture
def bakery(tmp_path):
    run("import", folder := write_files(tmp_path / "bakery", FIRST))
    return folder


def again(folder, files):
    return run("import", write_files(folder, files))


def test_edits_additions_and_deletions_arrive_as_one_commit(bakery, scope):
    result = again(bakery, {"MEMORY.md": INDEX.format("seven"), "flour.md": None, "oven.md": "Runs hot.\n"})

    assert "1 entity changed and 1 entity removed" in result.stdout
    assert notes_of(scope) == {"MEMORY": INDEX.format("seven").strip(), "oven": "Runs hot."}
    assert (scope.path / "MEMORY.md").read_text() == INDEX.format("seven")
    run("undo")
    assert notes_of(scope) == {path[:-3]: text.strip() for path, text in FIRST.items()}
    assert_git_agrees(scope.path)


@pytest.mark.parametrize("rename", [[], ["MEMORY", "Bakery"]])
def test_what_was_changed_here_stays_through_many_imports(bakery, scope, rename):
    (scope.path / "MEMORY.md").write_text(INDEX.format("six").replace("# Bakery", "# Our bakery"))
    run("remember", "Takes cards", "--entity", "MEMORY")
    name = rename[-1] if rename and run("rename", *rename) else "MEMORY"

    for hour in ("seven", "eight"):
        again(bakery, {"MEMORY.md": INDEX.format(hour)})

    assert notes_of(scope)[name] == INDEX.format("eight").replace("# Bakery", "# Our bakery").strip()
    assert observations(scope) == {name: ["Takes cards"], "flour": []}


def test_a_line_changed_on_both_sides_keeps_both_and_is_listed(bakery, scope):
    set_note(scope, OPTIONS, "flour", "Rye comes on Fridays.")

    assert "both versions stay" in again(bakery, {"flour.md": "Rye comes on Sundays.\n"}).stderr
    assert notes_of(scope)["flour"] == "Rye comes on Fridays.\nRye comes on Sundays."
    assert [one["entity"] for one in run_json("conflicts", "--json")] == ["flour"]


def test_a_deleted_file_leaves_what_was_added_to_it_here(bakery, scope):
    run("remember", "Spelt is dear", "--entity", "flour")

    again(bakery, {"flour.md": None})

    assert (notes_of(scope)["flour"], observations(scope)["flour"]) == ("", ["Spelt is dear"])


@pytest.mark.parametrize("removal", [["delete", "flour"], ["purge", "--entity", "flour", "--yes"]])
def test_what_was_deleted_or_purged_here_stays_gone_and_is_reported(bakery, scope, removal):
    run(*removal)
    assert "Nothing new" in again(bakery, {}).stdout

    assert f"{removal[0]}d here" in again(bakery, {"flour.md": "Rye comes on Mondays.\nAnd oats.\n"}).stderr
    assert "flour" not in notes_of(scope)


def test_a_purged_text_is_in_no_record_and_does_not_return(bakery, scope, store):
    run("purge", "--text", "Opens at six", "--yes")

    again(bakery, {"MEMORY.md": INDEX.format("six") + "\nCloses at noon.\n"})

    assert notes_of(scope)["MEMORY"].endswith("Closes at noon.")
    assert [file for file in store.root.rglob("*") if file.is_file() and b"at six" in file.read_bytes()] == []


@pytest.mark.parametrize("take_back", ["undo", "reset"])
@pytest.mark.parametrize(
    "edits", [{}, {"flour.md": "Rye comes daily.\n"}, {"flour.md": None}], ids=["first", "edit", "deletion"]
)
def test_an_import_that_was_taken_back_can_be_made_again(bakery, scope, take_back, edits):
    again(bakery, edits)
    expected = notes_of(scope)
    run("undo") if take_back == "undo" else git(scope.path, "reset", "--hard", "HEAD~")

    again(bakery, {})

    assert notes_of(scope) == expected


@pytest.mark.parametrize("index", [INDEX.format("nine"), FIRST["MEMORY.md"]], ids=["another text", "the same text"])
def test_two_sources_with_the_same_files_stay_apart(bakery, scope, tmp_path, index):
    cafe = write_files(tmp_path / "cafe", {"MEMORY.md": index, "flour.md": "We use none.\n"})

    assert '"cafe/MEMORY"' in run("import", cafe, "--strict").stderr
    again(cafe, {"MEMORY.md": INDEX.format("ten")})
    again(bakery, {"MEMORY.md": INDEX.format("five")})

    assert [notes_of(scope)[name] for name in ("MEMORY", "cafe/MEMORY")] == [
        INDEX.format(h).strip() for h in ("five", "ten")
    ]
    assert [find_backlinks(scope, name).links for name in ("flour", "cafe/flour")] == [["MEMORY"], ["cafe/MEMORY"]]


def test_two_projects_single_files_stay_apart_and_each_is_merged(scope, tmp_path):
    for text in ("Use make.", "Use just."):
        for project in ("one", "two"):
            run(
                "import",
                write_files(tmp_path / project, {"CLAUDE.md": f"{project}: {text}"}) / "CLAUDE.md",
                "--scope",
                "main",
            )
    run("import", tmp_path / "one")

    assert notes_of(scope) == {"CLAUDE": "one: Use just.", "two/CLAUDE": "two: Use just."}


@pytest.mark.parametrize("fate", ["vanished", "emptied", "file emptied", "file damaged", "subfolder a link"])
def test_a_source_that_cannot_be_read_deletes_nothing(bakery, scope, tmp_path, fate):
    again(bakery, {"old/rye.md": "Dark."})
    before = notes_of(scope)
    if fate in ("vanished", "emptied"):
        shutil.rmtree(bakery)
        fate == "emptied" and bakery.mkdir()
    elif fate == "subfolder a link":
        symlink(bakery / "old", shutil.move(bakery / "old", tmp_path / "away"))
    else:
        write_files(bakery, {"flour.md": b"" if fate == "file emptied" else b"Rye \xff"})

    result = run("import", bakery, "--encoding", "utf-8", status=int(fate in ("vanished", "emptied")))

    assert (bool(result.stderr), notes_of(scope)) == (True, before)


@pytest.mark.parametrize(("path", "name"), [("grain.md", "grain"), ("stock/flour.md", "flour")])
def test_a_renamed_or_moved_file_takes_along_what_was_added_here(bakery, scope, path, name):
    run("remember", "Spelt is dear", "--entity", "flour")

    again(bakery, {"flour.md": None, path: FIRST["flour.md"]})

    assert (observations(scope), (scope.path / path).exists()) == ({"MEMORY": [], name: ["Spelt is dear"]}, True)
    assert find_backlinks(scope, name).links == ["MEMORY"]


def test_a_source_that_has_moved_is_known_by_its_unchanged_files_alone(bakery, scope, tmp_path):
    again(bakery, {"oven.md": "Runs hot.\n"})

    again(moved := bakery.rename(tmp_path / "moved"), {"oven.md": "May be another project's.\n"})
    again(moved, {"flour.md": "Rye comes daily.\n"})

    assert [notes_of(scope)[name] for name in ("oven", "flour")] == ["Runs hot.", "Rye comes daily."]
    assert len(notes_of(scope)) == 4


def test_a_deleted_file_takes_nothing_that_was_here_before_it(scope, tmp_path):
    run("remember", "Likes tea", "--entity", "Ann")
    set_note(scope, OPTIONS, "Plan", "Ship.")
    files = {"Ann.md": "A note.\n\n## Observations\n- Likes tea\n- Rows\n", "Plan.md": "Ship.\n", "other.md": "Stays."}
    assert '"Ann", "Plan"' in again(tmp_path / "notes", files).stderr

    again(tmp_path / "notes", {"Ann.md": None, "Plan.md": None})

    assert (observations(scope)["Ann"], notes_of(scope)) == (
        ["Likes tea"],
        {"Ann": "", "Plan": "Ship.", "other": "Stays."},
    )


@pytest.mark.parametrize("meanwhile", ["a part is imported", "an attachment is a link"])
def test_a_deletion_arrives_whatever_else_has_happened(bakery, scope, meanwhile):
    if meanwhile == "a part is imported":
        run("import", bakery / "flour.md")
    else:
        symlink(bakery / "logo.png", "nowhere")

    again(bakery, {"flour.md": None})

    assert list(notes_of(scope)) == ["MEMORY"]


def test_a_purged_note_stays_out_though_its_file_goes_and_returns(bakery, scope):
    assert f"If it came from {bakery}" in run("purge", "--entity", "flour", "--yes").stdout

    for text in (None, FIRST["flour.md"]):
        again(bakery, {"flour.md": text})

    assert list(notes_of(scope)) == ["MEMORY"]


def test_a_fork_goes_on_from_its_sources_imports(bakery, store):
    run("scope", "fork", "main", "trial")

    run("import", write_files(bakery, {"flour.md": "Rye comes daily.\n"}), "--scope", "trial")

    assert notes_of(store.scope("trial")) == {"MEMORY": INDEX.format("six").strip(), "flour": "Rye comes daily."}


def test_with_no_record_only_a_note_that_differs_is_kept_apart(bakery, scope, store):
    shutil.rmtree(store.repo.state_folder / "imported")

    again(bakery, {"flour.md": "Rye comes daily.\n", "oven.md": "Runs hot.\n"})

    assert {file.relative_to(scope.path).as_posix() for file in scope.path.rglob("*.md")} == {
        *("MEMORY.md", "flour.md", "bakery/flour.md", "oven.md")
    }


def test_the_wikilinks_of_a_source_that_is_kept_apart_lead_to_its_own_notes(bakery, scope, tmp_path):
    for more in ("", " Truly."):
        again(tmp_path / "cafe", {"MEMORY.md": f"See [[flour]].{more}", "flour.md": "We use none."})

    assert notes_of(scope)["cafe/MEMORY"] == "See [[cafe/flour]]. Truly."
    assert "Nothing new" in again(tmp_path / "cafe", {}).stdout


def test_a_new_file_gives_way_to_the_one_that_has_its_name(scope, tmp_path):
    again(tmp_path / "notes", {"b.md": "---\nname: Testing\n---\nOld."})

    assert "Kept apart" in again(tmp_path / "notes", {"a.md": "---\nname: Testing\n---\nNew."}).stderr
    assert notes_of(scope) == {"Testing": "Old.", "a": "New."}


def test_an_exported_page_is_not_taken_in_again(bakery, scope):
    before = notes_of(scope)

    result = again(bakery, {"AGENTS.md": run("export", "--format", "markdown").stdout})

    assert ("`gitmem export` wrote it" in result.stderr, notes_of(scope)) == (True, before)


def test_two_machines_that_import_one_folder_make_each_change_once(pair, tmp_path):
    for text in (FIRST["flour.md"], "Rye comes daily.\n"):
        for machine in (*pair, pair[0]):
            folder = write_files(tmp_path / f"at-{machine.store.root.name}", FIRST | {"flour.md": text})
            machine.run("sync")
            machine.run("import", folder)
            machine.run("sync")

    assert pair[0].tree() == pair[1].tree()
    assert notes_of(pair[0].main) == {"Alice": "", "MEMORY": INDEX.format("six").strip(), "flour": "Rye comes daily."}


@settings(max_examples=settings().max_examples // 4)  # each draws three entities
@given(st.data())
def test_an_outline_serves_as_the_base_of_a_merge_as_well_as_the_entity_does(data):
    def version():
        one = data.draw(any_entities)
        return Entity("A", one.type, one.note, one.facts, one.relations, properties=one.properties, path="A.md")

    base = version()
    ours, theirs = (data.draw(st.sampled_from([base, version()])) for _ in range(2))

    results = [
        merge({"A": one}, {"A": ours}, {"A": theirs}) for one in (base, filled_in(outline_of(base), ours, theirs))
    ]

    def content(one):
        facts = (
            one.facts if base in (ours, theirs) else (fact.text for fact in one.facts)
        )  # it lacks marks that both changed
        return one.type, one.note, set(facts), set(one.relations), set(one.properties)

    assert content(results[0].entities["A"]) == content(results[1].entities["A"])


@pytest.mark.parametrize("how", ["import", "sync"])
@pytest.mark.parametrize("source", ["rules/CLAUDE.md", "rules"])
def test_what_leaves_memory_is_listed_with_a_command_that_brings_it_back(scope, tmp_path, how, source):
    write_files(
        tmp_path, {"rules/CLAUDE.md": "- Moved\n- Never use npm\n\n- Use tabs\n- Stays\n", "rules/b.md": "Gone"}
    )
    assert "revert" not in run("import", source, "--scope", "main", *["--follow"] * (how == "sync")).stdout
    before = notes_of(scope)
    write_files(tmp_path, {"rules/CLAUDE.md": "- Use tabs\n- Stays\n- Moved\n", "rules/b.md": None})

    said = run(how, *[source, "--scope", "main"] * (how == "import")).stdout

    listed = [line.strip() for line in said.splitlines() if line.startswith("  ")]
    assert listed == ["CLAUDE: - Never use npm", *["b: Gone"] * (source == "rules")]
    run(*said.partition("import: gitmem ")[2].splitlines()[0].split())
    assert notes_of(scope) == before

"""Links that name a file: Markdown's own, relative wikilinks, and those that gitmem writes for Obsidian."""

import pytest
from support import OPTIONS, all_objects, create, notes_of, run, write_files

from gitmem.memory.notes.edit import extract_note, insert_link, set_note
from gitmem.memory.notes.read import find_backlinks, read_note
from gitmem.memory.notes.weights import survey_notes


@pytest.fixture
def plan(tmp_path):
    def with_text(text):
        files = {"home/todo.md": "Mow.", "work/todo.md": "---\nname: Work list\n---\nFile.", "work/plan.md": text}
        run("import", write_files(tmp_path / "vault", files))

    return with_text


@pytest.mark.parametrize(
    ("link", "renamed"),
    [
        ("[x](todo.md)", "[x](New%20list%20%281%29.md)"),
        ('[x](./todo.md#today "Title")', '[x](New%20list%20%281%29.md#today "Title")'),
        ("[x](<../work/todo.md>)", "[x](<New list (1).md>)"),
        ("[x](/work/%74odo.md)", "[x](New%20list%20%281%29.md)"),
        ("[x](work/todo.md)", "[x](New%20list%20%281%29.md)"),
        ("[x]\n\n[x]: todo.md", "[x]\n\n[x]: New%20list%20%281%29.md"),
        ("[[./todo#today|x]]", "[[./New list (1)#today|x]]"),
    ],
)
def test_a_link_leads_to_the_file_beside_it_and_follows_a_rename(plan, scope, link, renamed):
    plan(link)
    assert (find_backlinks(scope, "Work list").links, find_backlinks(scope, "todo").links) == (["plan"], [])
    assert survey_notes(scope).by_weight[0].note.name == "Work list"
    assert "File." in read_note(scope, "plan", depth=1).text

    run("rename", "Work list", "New list (1)")
    assert (notes_of(scope)["plan"], find_backlinks(scope, "New list (1)").links) == (renamed, ["plan"])

    run("undo")
    assert notes_of(scope)["plan"] == link


@pytest.mark.parametrize(
    "text", ["`[x](todo.md)`", "[x](https://example.com/todo.md)", "[x](todo.mdx)", "[x](todo.png)"]
)
def test_code_addresses_and_other_files_are_no_links(plan, scope, text):
    plan(text)

    assert (survey_notes(scope).links, survey_notes(scope).broken) == (0, [])


@pytest.mark.parametrize("path", ["../../other/home/todo.md", "docs/todo.md", "/home/me/todo.md", "../todo.md"])
def test_a_link_to_a_file_that_is_not_in_the_scope_is_never_rewritten(plan, scope, path):
    plan(f"[x]({path})")

    for name in ("todo", "Work list"):
        run("rename", name, f"{name} 2")

    assert notes_of(scope)["plan"] == f"[x]({path})"


def test_a_link_follows_a_rename_that_another_machine_made(pair):
    one, two = pair
    one.run("rename", "Alice", "Alicia")
    two.run("remember", "Reports to [her](../person/Alice.md)", "--entity", "Bob")
    for machine in (one, two, one):
        machine.run("sync")

    assert "[her](../person/Alicia.md)" in one.run("show", "Bob").stdout


def test_a_purged_entitys_file_is_named_in_no_link(plan, scope):
    plan("[x](../home/todo.md)")
    run("rename", "todo", "Gardening")

    run("purge", "--entity", "Gardening", "--yes")

    assert "Gardening" not in all_objects(scope.path)


def test_an_edit_takes_a_notes_file_name_as_a_read_does(plan, scope, serve):
    plan("Old.")
    server = serve("--tools", "notes", MEMORY_REPEAT_ACCESS_RESTRICTION="false")

    server.result("setMemory", fragmentName="plan.md", content="New.")

    assert notes_of(scope) == {"plan": "New.", "todo": "Mow.", "Work list": "File."}


def test_a_link_that_gitmem_writes_names_a_file_that_exists(scope):
    create(scope, "CI")
    set_note(scope, OPTIONS, "Plan", "[[CI]], [[CI|our pipeline]]\n| [[CI#Jobs]] |\nLater")

    run("rename", "CI", "CI/CD")
    extract_note(scope, OPTIONS, "Plan", "What next?", 3, 3)
    insert_link(scope, OPTIONS, "Plan", "CI/CD", 0, "")

    assert notes_of(scope)["Plan"] == (
        "[[CI-CD|CI/CD]], [[CI-CD|our pipeline]]\n| [[CI-CD#Jobs\\|CI/CD]] |\n"
        "[[What next-|What next?]]\n[[CI-CD|CI/CD]]"
    )
    assert {"CI-CD", "What next-"} <= {file.stem for file in scope.path.rglob("*.md")}
    assert survey_notes(scope).broken == []
    run("rename", "CI/CD", "Build")
    assert notes_of(scope)["Plan"].startswith("[[Build]], [[Build|our pipeline]]\n| [[Build#Jobs]] |")

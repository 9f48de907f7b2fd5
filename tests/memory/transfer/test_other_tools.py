"""Importing the files in which other tools keep memory."""

import json

import pytest
from recalling import found
from support import all_objects, hook_text, notes_of, observations, run, run_json, write_files

from gitmem.memory.export.page import PAGE_END
from gitmem.memory.notes.read import find_backlinks

WAYS_OF_SAVING = {
    "plain": str.encode,
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "no last line break": lambda text: text.rstrip("\n").encode(),
}
saved_anyhow = pytest.mark.parametrize("save", WAYS_OF_SAVING.values(), ids=WAYS_OF_SAVING)
MEM0 = {
    "id": "7",
    "memory": "Rides a café racer",
    "user_id": "kim",
    "created_at": "2025-05-06T23:00:00-02:00",
    "updated_at": None,
}
SERVICE = {
    "content": "Rides a café racer",
    "content_hash": "f0",
    "tags": ["bikes"],
    "created_at": 1746579600.0,
    "metadata": {},
}
BASIC_MEMORY = {
    "Mailer.md": "---\ntitle: Mailer\npermalink: parts/mailer\n---\n"
    "## Choices\n- [choice] Bounces are kept a week #mail\n"
    "- [ ] a task\n- [a link](https://example.com)\n```\n- [code] not one\n```\n\n## Relations\n"
    "- feeds [[Archive]] (from June)\n- follows [[RFC-2: Bounces]]\n- part_of [[parts/site]]\n- awaits [[Later]]\n",
    "Archive.md": "---\ntitle: Archive\n---\n## Observations\n\n### Sizes\n- [size] Holds a million\n  mails\n",
    "RFC-2 Bounces.md": "---\ntitle: 'RFC-2: Bounces'\n---\nTry twice.\n",
    "The Site.md": "---\ntitle: The Site\npermalink: parts/site\n---\nSee [[parts/mailer]].\n",
}


def memories():
    return run_json("list", "--json")["memories"]


@saved_anyhow
@pytest.mark.parametrize("name", ["CLAUDE.md", "style.mdc", "rules/style.mdc", ".cursorrules", "NOTES.MARKDOWN"])
def test_a_markdown_file_is_a_note_whatever_its_tool(scope, tmp_path, name, save):
    write_files(tmp_path, {name: save("---\ndescription: Café style\nglobs: *.rs\n---\n# Rules\n- Never unwrap\n")})

    run("import", name.partition("/")[0], "--strict")

    assert list(notes_of(scope).values()) == ["# Rules\n- Never unwrap"]
    assert found(scope, "café style") == ["# Rules\n- Never unwrap"]


def test_a_memory_file_of_json_may_still_end_in_md(scope, tmp_path):
    write_files(tmp_path, {"memory.md": '{"name": "Kim", "observations": ["Rides"]}'})

    run("import", "memory.md")

    assert observations(scope) == {"Kim": ["Rides"]}


@saved_anyhow
@pytest.mark.parametrize(
    ("export", "entity", "source"),
    [
        ({"results": [MEM0]}, "kim", "mem0"),
        ([MEM0], "kim", "mem0"),
        (
            {"export_metadata": {"total": 1}, "memories": [SERVICE]},
            "Rides a café racer",
            "mcp-memory-service, tagged bikes",
        ),
    ],
    ids=["mem0", "mem0 as an array", "mcp-memory-service"],
)
def test_a_services_export_gives_facts_with_their_times(tmp_path, export, entity, source, save):
    write_files(tmp_path, {"export.json": save(json.dumps(export, indent=1, ensure_ascii=False))})

    run("import", "export.json", "--strict")

    assert [(one["fact"], one["entity"], one["source"], one["updated_at"]) for one in memories()] == [
        ("Rides a café racer", entity, source, "2025-05-07T01:00:00Z")
    ]


def test_mem0s_relations_come_along_and_its_other_fields_are_named():
    related = {"source": "kim", "relationship": "rides", "target": "racer"}
    export = {"results": [MEM0 | {"metadata": {"mood": "good"}}, {"id": "8", "memory": ""}], "relations": [related]}

    said = run("import", "-", input=json.dumps(export, indent=1)).stderr

    assert ('"metadata"' in said, "is empty" in said) == (True, True)
    assert run_json("read")["relations"] == [{"from": "kim", "to": "racer", "relationType": "rides"}]


@saved_anyhow
def test_a_plain_list_is_a_fact_a_line_only_if_asked(tmp_path, save):
    write_files(
        tmp_path,
        {"list.txt": save("- Likes café au lait\n\n2. -5 is too cold  \n{Braces} are fine\nLikes café au lait\n")},
    )
    assert "--lines" in run("import", "list.txt", status=1).stderr

    run("import", "list.txt", "--lines", "--strict")

    assert sorted(one["fact"] for one in memories()) == ["-5 is too cold", "Likes café au lait", "{Braces} are fine"]
    assert "Nothing new" in run("import", "list.txt", "--lines").stdout


def test_an_entity_with_no_name_is_reported_and_its_facts_are_kept(scope):
    said = run("import", "-", input='{"type": "entity", "name": "", "observations": ["Owns a boat"]}').stderr

    assert ("line 1: the entity has no name" in said, observations(scope)) == (True, {"Owns a boat": ["Owns a boat"]})


@saved_anyhow
def test_a_basic_memory_project_keeps_its_titles_permalinks_and_relations(scope, tmp_path, save):
    folder = write_files(tmp_path / "project", {path: save(text) for path, text in BASIC_MEMORY.items()})

    run("import", folder, "--strict")

    assert {(one["relationType"], one["to"]) for one in run_json("read")["relations"]} == {
        *[("feeds", "Archive"), ("follows", "RFC-2: Bounces"), ("part_of", "The Site"), ("awaits", "Later")]
    }
    assert "(from June)" in notes_of(scope)["Mailer"]
    assert (
        observations(scope)["Mailer"]
        == found(scope, "how long are bounces kept")[:1]
        == ["[choice] Bounces are kept a week #mail"]
    )
    assert observations(scope)["Archive"] == ["[size] Holds a million\nmails"]
    assert {one["source"] for one in memories()} == {"under the heading Choices", "under the heading Sizes"}
    assert find_backlinks(scope, "Mailer").links == ["The Site"]
    assert "Nothing new" in run("import", folder).stdout


def test_a_projects_root_names_its_memory_folders_and_what_it_leaves_out(scope, tmp_path):
    files = {
        ".serena/memories/start.md": "Run it.",
        ".cursor/rules/a.mdc": "Be brief.",
        "node_modules/x/README.md": "X",
    }
    root = write_files(tmp_path / "my app", files)

    assert str(root / ".cursor/rules") in run("import", root, status=1).stderr
    said = run("import", write_files(root, {"AGENTS.md": "Test first."})).stderr

    assert f"gitmem import '{root / '.serena/memories'}'" in said
    assert '"node_modules"' in said
    assert notes_of(scope) == {"AGENTS": "Test first."}


def test_a_note_that_is_not_markdown_is_reported_as_not_read(tmp_path):
    folder = write_files(tmp_path / "graph", {"pages/Shed.md": "- Oil the hinge", "journals/2025_01_02.org": "* Swept"})

    assert "2025_01_02.org: It is a note in Org, which was not read" in run("import", folder).stderr


@pytest.mark.parametrize(
    ("secret", "lines"),
    [
        ("Use mysql://app:s3cr3tly@localhost/app", "line 5;"),
        (
            "-----BEGIN PRIVATE KEY-----\n" + "s3cr3tly" * 8 + "\ns3cr3tly\n-----END PRIVATE KEY-----",
            "lines 5, 6, 7, 8;",
        ),
    ],
)
def test_a_credential_costs_a_note_only_its_lines(scope, tmp_path, secret, lines):
    write_files(tmp_path, {"setup.md": f"---\ntags: [a]\n---\nFirst this.\n{secret}\nThen that.\n"})

    said = run("import", "setup.md").output

    assert (lines in said, notes_of(scope)) == (True, {"setup": "First this.\nThen that."})
    assert "s3cr3tly" not in said + all_objects(scope.path) + run("status").stdout


def test_a_dry_run_shows_the_changes_and_makes_nothing(tmp_path):
    folder = write_files(tmp_path / "notes", {"Plan.md": "Ship in May.", "photo.png": "x"})

    result = run("import", folder, "--dry-run", "--follow")

    assert ("Would import 1 entity" in result.stdout, "+ note: Ship in May." in result.stdout) == (True, True)
    assert not (tmp_path / "store").exists()


@pytest.mark.parametrize(
    ("fields", "is_current"),
    [
        ({"expiration_date": "2025-02-01"}, False),
        ({"expiration_date": "2025-02-01T10:00:00-08:00"}, False),
        ({"expires_at": 1738400000}, False),
        ({"invalid_at": "2025-02-01T00:00:00Z"}, False),
        ({"expiration_date": "01/02/2025"}, False),
        ({"deleted_at": 1738400000.5}, False),
        ({"deleted": True}, False),
        ({"is_deleted": "Y"}, False),
        ({"expires_at": "2999-02-01", "expired_at": "2025-02-01"}, False),
        ({"expires_at": "2025-02-01T00:00:00Z", "expired_at": "2999-02-01"}, False),
        ({"until": "2999-02-01", "invalid_at": "2025-02-01"}, False),
        ({"is_deleted": "N", "expires_at": "never"}, True),
        ({"deleted_at": "0001-01-01T00:00:00Z", "expires_at": "0001-01-01T00:00:00+05:00"}, True),
        ({"deleted_at": "0000-00-00 00:00:00", "expires_at": "1970-01-01T00:00:00Z"}, True),
        ({"expiration_date": "2999-02-01"}, True),
        ({"expiration_date": None, "deleted_at": None, "archived": False}, True),
    ],
    ids=str,
)
def test_what_has_ended_in_another_tool_is_not_current_here(fields, is_current):
    records = [
        MEM0 | {"memory": "Has pet one"} | fields,
        MEM0 | {"memory": "Has pet two", "metadata": fields},
        SERVICE | {"content": "Has pet three"} | fields,
        {"fact": "Has pet four"} | fields,
        {"name": "Kim", "observations": [{"text": "Has pet five"} | fields]},
    ]
    run("import", "-", input=json.dumps(records))

    assert hook_text("start", ".").count("Has pet") == 5 * is_current
    assert (run("list").stdout + run("list", "--retracted").stdout).count("Has pet") == 5


def test_a_deletion_field_that_cannot_be_read_retracts_nothing(scope):
    result = run("import", "-", input=json.dumps({"fact": "Has a pet", "deleted_at": {"Valid": False}}))

    assert "neither yes nor no" in result.stderr
    assert "tentative" in run("list").stdout


@pytest.mark.parametrize(
    ("saved", "kept"),
    [
        (lambda page: page, None),
        (lambda page: page.replace("Memory: main", "Our rules").replace(". Change", ".\nChange"), None),
        (lambda page: f"Use tabs.\n\n{page}\n# Style\nBe brief.\n", "Use tabs.\n\n# Style\nBe brief.\n"),
        (lambda page: f"{page}\n## Mine\nBe brief.\n{page}- Use tabs.\n", "## Mine\nBe brief.\n- Use tabs.\n"),
    ],
    ids=["as it is", "retitled and wrapped", "within other text", "twice, before lesser headings"],
)
@saved_anyhow
def test_gitmems_own_page_does_not_come_back_as_a_note(scope, tmp_path, saved, kept, save):
    run("remember", "We deploy on Tuesdays", "--entity", "Billing")
    write_files(tmp_path, {"AGENTS.md": save(saved(run("export", "--format", "markdown").stdout))})

    assert "`gitmem export` wrote it" in run("import", "AGENTS.md").stderr
    assert notes_of(scope).get("AGENTS") == kept


@pytest.mark.parametrize("source", ["notes", "notes/CLAUDE.md"])
@pytest.mark.parametrize("has_second_page", [False, True])
def test_a_page_with_no_end_mark_costs_none_of_the_users_text(scope, tmp_path, source, has_second_page):
    run("remember", "We deploy on Tuesdays")
    page, rules = run("export", "--format", "markdown").stdout, "## My own rules\n\nNever drop the table.\n"
    write_files(tmp_path, {"notes/CLAUDE.md": rules})
    run("import", source, "--follow", "--scope", "main")
    write_files(tmp_path, {"notes/CLAUDE.md": page.replace(PAGE_END, "") + rules + page * has_second_page})

    assert f"put the line {PAGE_END}" in run("import", "--follow").stderr
    assert notes_of(scope)["CLAUDE"] == rules.rstrip()

    write_files(tmp_path, {"notes/CLAUDE.md": f"{page}\n{rules}Use tabs.\n"})
    run("import", "--follow")
    assert notes_of(scope)["CLAUDE"] == f"{rules}Use tabs.\n"

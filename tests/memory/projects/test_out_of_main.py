"""What plainly belongs to a project does not fall into main, which every project reads."""

import json
import re
from contextlib import chdir

import pytest
from support import entity, hook_text, lines, repository, run, write_files

import gitmem

RULE = "The client Zebra is billed through Lisbon"


def is_read_elsewhere(tmp_path):
    return "Zebra" in hook_text("start", repository(tmp_path / "other"))


@pytest.mark.parametrize(
    "source",
    ["CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", ".cursor/rules/a.mdc", ".github/copilot-instructions.md"],
)
@pytest.mark.parametrize("where", ["in a folder with no git", "outside a repository"])
def test_a_projects_rules_are_imported_into_its_scope(tmp_path, source, where):
    is_inside = where.startswith("in")
    project = write_files(tmp_path / "thesis" if is_inside else repository(tmp_path / "thesis"), {source: RULE})
    with chdir(project if is_inside else tmp_path / "home"):
        run("import", project / source)

    assert ("Zebra" in hook_text("start", project), is_read_elsewhere(tmp_path)) == (True, False)


@pytest.mark.parametrize("folder", [".", ".claude", ".codex", ".config/opencode"])
def test_your_own_rules_still_go_to_main(tmp_path, folder):
    with chdir(write_files(tmp_path / "home" / folder, {"AGENTS.md": RULE})):
        run("import", "AGENTS.md")

    assert is_read_elsewhere(tmp_path)


def test_a_dry_run_makes_no_project_of_a_folder(tmp_path):
    with chdir(write_files(tmp_path / "thesis", {"CLAUDE.md": RULE})):
        assert 'the scope "thesis"' in run("import", "CLAUDE.md", "--dry-run").stdout
        assert "in no project" in run("status").stdout


@pytest.mark.parametrize(("file", "is_about_the_folder"), [("db/", True), ("*.py", False)])
def test_a_fact_about_a_file_here_is_the_folders(tmp_path, file, is_about_the_folder):
    with chdir(write_files(tmp_path / "thesis", {"db/1.sql": ""})):
        run("remember", RULE, "--file", file)

    assert is_read_elsewhere(tmp_path) != is_about_the_folder


@pytest.mark.parametrize("is_found", [True, False])
def test_a_clients_notes_of_a_project_go_to_its_scope_from_anywhere(tmp_path, is_found):
    project = repository(tmp_path / "api")
    folder = tmp_path / "home/.claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(project))
    write_files(folder, {"memory/a.md": RULE, "1.jsonl": json.dumps({"cwd": str(project)} if is_found else {})})
    with chdir(tmp_path / "home"):
        run("import", folder / "memory", "--follow", status=0 if is_found else 1)

    assert ("Zebra" in hook_text("start", project), is_read_elsewhere(tmp_path)) == (is_found, False)


@pytest.mark.parametrize("was_taken_by_main", [False, True])
def test_a_former_servers_file_within_a_project_is_that_projects(tmp_path, serve, was_taken_by_main):
    project = write_files(repository(tmp_path / "api"), {"memory.jsonl": lines({"type": "entity", **entity("Zebra")})})
    variable = {"MEMORY_FILE_PATH": str(project / "memory.jsonl")}
    if was_taken_by_main:  # as 0.2 had it
        serve("--scope", "main", **variable).call("create_entities", entities=[entity("Later")])
    with chdir(project):
        server = serve(**variable)
        server.call("add_observations", observations=[{"entityName": "Zebra", "contents": ["Pays late"]}])

    assert len(server.call("read_graph")["entities"]) == 1 + was_taken_by_main
    assert is_read_elsewhere(tmp_path) == was_taken_by_main


@pytest.mark.parametrize("change", ["another project starts", "the file is deleted"])
@pytest.mark.parametrize("scope", [[], ["--scope", "main"]])
def test_such_a_servers_graph_stays_where_it_began(tmp_path, serve, change, scope):
    project = write_files(repository(tmp_path / "api"), {"memory.jsonl": lines({"type": "entity", **entity("Zebra")})})
    variable = {"MEMORY_FILE_PATH": str(project / "memory.jsonl")}
    with chdir(project):
        serve(*scope, **variable).call("create_entities", entities=[entity("Later")])
        serve(**variable).call("read_graph")
    if change == "the file is deleted":
        (project / "memory.jsonl").unlink()
    else:
        with chdir(repository(tmp_path / "web")):
            serve(**variable).call("read_graph")

    with chdir(project):
        assert len(serve(**variable).call("read_graph")["entities"]) == 2


def test_a_file_that_is_not_there_yet_is_its_projects_too(tmp_path, serve):
    run("import", write_files(tmp_path, {"old.jsonl": lines({"type": "entity", **entity("Ann")})}) / "old.jsonl")
    with chdir(project := repository(tmp_path / "api")):
        serve(MEMORY_FILE_PATH=str(project / "memory.jsonl")).call("create_entities", entities=[entity("Zebra", RULE)])

    assert ("Zebra" in hook_text("start", project), is_read_elsewhere(tmp_path)) == (True, False)


@pytest.mark.parametrize(
    "command",
    [
        ["import", "thesis/CLAUDE.md"],
        ["remember", RULE, "--file", "api/Makefile"],
        ["scope", "merge", "trial"],
        ["scope", "merge", "api"],
    ],
)
def test_what_is_a_projects_goes_to_main_from_beside_it_only_if_you_say_so(tmp_path, command):
    write_files(repository(tmp_path / "code/api").parent, {"api/Makefile": "", "thesis/CLAUDE.md": RULE})
    with chdir(tmp_path / "code/api"):
        run("remember", RULE)
        run("scope", "fork", "api", "trial")
    with chdir(tmp_path / "code"):
        run(*command, status=1)
        assert "in no project" in run("status").stdout
        assert run("list").stdout.count("Zebra") == 0
        run(*command, "--scope", "main")

    assert is_read_elsewhere(tmp_path)


def test_python_takes_the_scope_that_the_shell_does(tmp_path, monkeypatch):
    with chdir(repository(tmp_path / "api")), gitmem.Store() as store:
        assert store.scope().name == "api"
        assert not (tmp_path / "store").exists()
        store.scope().remember(RULE)
        assert "Zebra" in run("list").stdout
        monkeypatch.setenv("GITMEM_SCOPE", "named")
        assert store.scope().name == "named"

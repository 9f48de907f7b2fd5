import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from support import GITMEM, create, entity, git, hook_text, lines, repository, run, run_json

DRIVE = "C:" if sys.platform == "win32" else ""


@pytest.fixture(autouse=True)
def per_project(isolated):
    run("config", "set", "scope.per_project", "on")


def scope_in(folder):
    """The scope that the shell uses there, which the hooks must use too."""
    with chdir(folder):
        name = re.match(r"The scope here is (\S+),", run("status").stdout)[1]
    assert f'The scope for this session is "{name}"' in hook_text("start", folder)
    return name


def remember(folder, text):
    with chdir(folder):
        run("remember", text)


@pytest.mark.parametrize(
    ("origins", "name"),
    [
        (
            [
                "git@github.com:Acme/API.git",
                "https://github.com/acme/api",
                "https://bob:hunter2@github.com/acme/api.git/",
                "ssh://git@ssh.github.com:443/acme/api.git",
            ],
            "acme-api",
        ),
        (["git@ssh.dev.azure.com:v3/org/shop/web", "https://org@dev.azure.com/org/shop/_git/web"], "shop-web"),
        (["ssh://git@code.example:7999/ops/a.b.git", "https://code.example/scm/ops/a.b.git"], "ops-a-b"),
        (
            [f"{DRIVE}/srv/git/Café #1/メモ.git", f"file:///{DRIVE}/srv/git/Café #1/メモ".replace("////", "///")],
            "café-1-メモ",
        ),
    ],
)
def test_every_clone_agrees_whatever_its_protocol_folder_and_machine(tmp_path, monkeypatch, origins, name):
    clones = [repository(tmp_path / f"clone {number}", origin) for number, origin in enumerate(origins)]
    assert {scope_in(clone / "src") for clone in clones} == {name}
    assert "hunter2" not in (tmp_path / "store/.git/gitmem/state/projects.json").read_text(encoding="utf-8")

    monkeypatch.setenv("GITMEM_DIR", str(tmp_path / "elsewhere"))
    run("config", "set", "scope.per_project", "on")
    assert scope_in(repository(tmp_path / "another", origins[-1])) == name


def test_unrelated_repositories_never_meet(store, tmp_path):
    create(store.scope("notes"), "Mine")
    create(store.scope("Acme-Web"), "Mine")
    folders = [
        repository(tmp_path / "1/api", "git@github.com:acme/api.git"),
        repository(tmp_path / "2/api", "git@gitlab.com:acme/api.git"),
        repository(tmp_path / "3/api", "git@github.com:globex/api.git"),
        repository(tmp_path / "4/api", "git@github.com:a-b/c.git"),
        repository(tmp_path / "5/api", "git@github.com:a/b-c.git"),
        repository(tmp_path / "6/web", "git@github.com:acme/web.git"),
        *(repository(tmp_path / name) for name in ("7/api", "8/api", "acme-api", "main", "notes", "(con)", "!")),
        repository(tmp_path / "1/api/vendor/nested"),
    ]
    names = list(map(scope_in, folders))
    for number, folder in enumerate(folders):
        remember(folder, f"The staging port is {8000 + number}")

    assert len({*map(str.lower, names), "main", "notes", "acme-web"}) == len(folders) + 3
    assert (names[0], names[6]) == ("acme-api", "api")
    assert list(map(scope_in, folders)) == names
    for number, folder in enumerate(folders):
        assert re.findall("8[0-9]{3}", hook_text("prompt", folder, prompt="staging port?")) == [str(8000 + number)]


def test_a_repository_keeps_its_scope_and_a_newcomer_does_not_get_it(tmp_path):
    remember(shop := repository(tmp_path / "shop"), "We deploy on Tuesdays")
    moved = Path(shutil.move(shop, tmp_path / "renamed"))
    newcomer = repository(tmp_path / "shop")
    assert (scope_in(newcomer) == "shop", scope_in(moved)) == (False, "shop")

    git(moved, "remote", "add", "origin", "git@example.com:acme/web.git")
    assert scope_in(moved) == scope_in(repository(tmp_path / "clone", "https://example.com/acme/web")) == "shop"
    git(moved, "remote", "set-url", "origin", "git@example.com:globex/web.git")
    assert scope_in(moved) == "shop"

    template = Path(shutil.copytree(moved, tmp_path / "template"))
    git(template, "remote", "set-url", "origin", "git@example.com:globex/other.git")
    assert (scope_in(template), scope_in(moved)) == ("globex-other", "shop")

    (tmp_path / "store/.git/gitmem/state/projects.json").unlink()  # as in a store that was cloned anew
    assert scope_in(moved) == "shop"


def test_projects_that_are_made_from_one_template_part_ways(tmp_path):
    for name in ("shop", "blog"):
        folder = repository(tmp_path / name, "git@example.com:tools/starter.git")
        assert scope_in(folder) == "tools-starter"
        git(folder, "remote", "set-url", "origin", f"git@example.com:me/{name}.git")
        assert scope_in(folder) == scope_in(folder) == f"me-{name}"


def test_a_marker_takes_over_no_scope_of_another_store(tmp_path, monkeypatch):
    assert scope_in(notes := repository(tmp_path / "notes")) == "notes"
    monkeypatch.setenv("GITMEM_DIR", str(tmp_path / "second"))
    run("config", "set", "scope.per_project", "on")
    run("remember", "A diary", "--scope", "notes")

    assert scope_in(notes) != "notes"


def test_a_file_in_a_plain_folder_reaches_the_repositories_in_it_and_one_at_home_does_not(tmp_path):
    for name in ("work", "home"):
        repository(tmp_path / name / "api")
        (tmp_path / name / ".gitmem.toml").write_text(f'scope = "{name}"')

    assert (scope_in(tmp_path / "work/api"), scope_in(tmp_path / "home/api")) == ("work", "api")


def test_a_clash_is_settled_alike_on_a_second_machine(tmp_path, hub, monkeypatch):
    origins = ["git@github.com:acme/api.git", "git@gitlab.com:acme/api.git"]
    for number, origin in enumerate(origins):
        remember(repository(tmp_path / f"first-{number}", origin), f"Hosted at {origin}")
    run("remote", "add", "backup", hub, "--all")
    run("push")
    monkeypatch.setenv("GITMEM_DIR", str(tmp_path / "second"))
    run("clone", hub, "--all")
    run("config", "set", "scope.per_project", "on")

    for number, origin in enumerate(reversed(origins)):
        assert origin in hook_text("start", repository(tmp_path / f"second-{number}", origin))


def test_processes_that_start_together_agree_on_who_has_which_name(tmp_path):
    folders = [repository(tmp_path / f"{number}/api") for number in range(3)]
    started = [subprocess.Popen([*GITMEM, "status"], cwd=one, stdout=subprocess.PIPE, text=True) for one in folders * 2]
    names = [re.match(r"The scope here is (\S+),", process.communicate()[0])[1] for process in started]

    assert (len(set(names)), names[:3]) == (3, names[3:])


def test_worktrees_share_the_scope_and_the_main_checkouts_file(tmp_path):
    shop = repository(tmp_path / "shop")
    git(shop, "worktree", "add", tree := tmp_path / "elsewhere/feature")
    assert scope_in(tree / "src") == scope_in(shop) == "shop"

    (shop / ".gitmem.toml").write_text('scope = "billing"')
    (shop / "src/.gitmem.toml").write_text('scope = "source"')
    (tree.parent / ".gitmem.toml").write_text('scope = "above"')
    for setting in ("on", "off"):
        run("config", "set", "scope.per_project", setting)
        assert (scope_in(tree), scope_in(tree / "src")) == ("billing", "source")
    (tree / ".gitmem.toml").write_text('scope = "feature"')
    assert scope_in(tree / "src") == "feature"


def test_the_worktrees_of_a_bare_repository_share_a_scope_and_a_submodule_has_its_own(tmp_path):
    code = repository(tmp_path / "acme/api")
    git(tmp_path, "clone", "--bare", code, "work/.bare")
    for name in ("one", "two"):
        git(tmp_path / "work/.bare", "worktree", "add", tmp_path / "work" / name)
    outer = repository(tmp_path / "outer")
    git(outer, "-c", "protocol.file.allow=always", "submodule", "add", code, "api")

    assert {scope_in(tmp_path / name) for name in ("work/one", "work/two", "outer/api")} == {"acme-api"}
    assert scope_in(outer) == "outer"


def test_what_is_no_project_uses_main_and_status_says_why(scope, tmp_path, monkeypatch):
    create(scope, "Alice")
    repository(tmp_path / "home")
    assert {scope_in(folder) for folder in (tmp_path, tmp_path / "home/src", scope.path)} == {"main"}
    assert "in no project" in run("status").stdout

    monkeypatch.chdir(shop := repository(tmp_path / "shop"))
    assert f"the repository at {shop}" in run("status").stdout
    assert [(one["scope"], one["here"] and one["here"]["by"]) for one in run_json("status", "--json")] == [
        ("main", None),
        ("shop", "repository"),
    ]
    assert "GITMEM_SCOPE names it" in run("status", env={"GITMEM_SCOPE": "other"}).stdout
    assert "--scope names it" in run("status", "--scope", "main").stdout
    run("config", "set", "scope.per_project", "off")
    assert "is main, because scope.per_project is off" in run("status").stdout


def test_with_the_setting_off_nothing_is_written_into_a_repository(tmp_path):
    run("config", "set", "scope.per_project", "off")
    remember(shop := repository(tmp_path / "shop"), "We deploy on Tuesdays")

    assert (scope_in(shop), list((shop / ".git").glob("gitmem*"))) == ("main", [])


def test_a_scope_that_a_file_names_is_not_given_to_another_repository(tmp_path):
    (repository(tmp_path / "first") / ".gitmem.toml").write_text('scope = "api"')

    assert scope_in(tmp_path / "first") == "api" != scope_in(repository(tmp_path / "api"))


def test_the_hooks_stay_with_the_server_when_the_agent_changes_folder(tmp_path, monkeypatch):
    shop, blog = repository(tmp_path / "shop"), repository(tmp_path / "blog")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(shop))

    assert '"shop"' in hook_text("start", blog)


def test_install_for_a_project_takes_no_other_repositorys_scope(tmp_path):
    run("config", "set", "scope.per_project", "off")
    folders = [repository(tmp_path / name) for name in ("acme/api", "globex/api", "acme/api/nested")]
    for name in ("plain/api", "other/api"):
        folders.append(tmp_path / name)
        folders[-1].mkdir(parents=True)
    for folder in folders:
        with chdir(folder):
            run("install", "cursor", "--project")

    assert len({(folder / ".gitmem.toml").read_text() for folder in folders}) == len(folders)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("answer", "setting"), [("", "on"), ("n", "off"), (None, "off")])
def test_install_asks_once_and_only_on_a_terminal(tmp_path, monkeypatch, answer, setting):
    monkeypatch.setenv("GITMEM_DIR", str(tmp_path / "new"))

    def on_a_terminal(typed, *arguments):
        ours, theirs = os.openpty()
        os.write(ours, f"{typed}\n".encode())
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
        subprocess.run([*GITMEM, "install", *arguments], check=True, timeout=60, **streams)
        shown = os.read(ours, 10_000).decode()
        os.close(ours), os.close(theirs)
        return shown

    if answer is None:
        run("install", "cursor", input="y\n")
        (official := tmp_path / "memory.jsonl").write_text(lines(entity("Alice")))
        server = {"command": "mcp-server-memory", "env": {"MEMORY_FILE_PATH": str(official)}}
        (tmp_path / "home/.claude.json").write_text(json.dumps({"mcpServers": {"memory": server}}))
        assert "[Y/n]" not in on_a_terminal("y\ny", "claude-code")
    else:
        assert "[Y/n]" in on_a_terminal(answer, "cursor")
        assert "[Y/n]" not in on_a_terminal("", "gemini")
    assert run("config", "get", "scope.per_project").stdout == f"{setting}\n"


def test_a_former_servers_file_is_not_copied_into_each_project(store, serve, tmp_path, monkeypatch):
    (file := tmp_path / "memory.jsonl").write_text(lines(entity("Alice", "Likes tea")))
    for name in ("shop", "blog"):
        monkeypatch.chdir(repository(tmp_path / name))
        found = serve(MEMORY_FILE_PATH=file).call("recall_memory", query="tea", scope=name)["memories"]
        assert [memory["scope"] for memory in found] == ["main"]
    assert store.scopes() == ["main"]

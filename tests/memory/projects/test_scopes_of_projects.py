import os
import re
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from memory.projects.using import remember, scope_in
from support import GITMEM, all_objects, create, git, hook_text, observations, repository, run, run_json, write_files

from gitmem.disk.birth import birth_of
from gitmem.memory.projects import claimant
from gitmem.store import claims

DRIVE = "C:" if sys.platform == "win32" else ""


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
        *(repository(tmp_path / user, f"{user}@host.invalid:code/repo.git") for user in ("alice", "bob")),
        *(repository(tmp_path / port, f"ssh://git@host.invalid:{port}/x/y.git") for port in ("2222", "3333")),
        *(repository(tmp_path / profile, f"codecommit://{profile}@api") for profile in ("one", "two")),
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

    template = Path(shutil.copytree(moved, tmp_path / "template"))
    git(template, "remote", "set-url", "origin", "git@example.com:globex/other.git")
    assert (scope_in(template), scope_in(moved)) == ("globex-other", "shop")

    (tmp_path / "store/.git/gitmem/state/projects.json").unlink()  # as in a store that was cloned anew
    assert scope_in(moved) == "shop"


@pytest.mark.parametrize("origin", ["me/{}", "tools/{}", "{}/starter", None])
def test_projects_that_are_made_from_one_template_part_ways(tmp_path, origin):
    folders = [repository(tmp_path / name, "git@example.com:tools/starter.git") for name in ("shop", "blog")]
    assert set(map(scope_in, folders)) == {"tools-starter"}
    for folder in folders:
        if origin:
            git(folder, "remote", "set-url", "origin", f"git@example.com:{origin.format(folder.name)}.git")
        else:
            git(folder, "remote", "rename", "origin", "upstream")
        assert scope_in(folder) == scope_in(folder) == (origin or "{}").format(folder.name).replace("/", "-")


def test_a_marker_takes_over_no_scope_of_another_store(tmp_path, monkeypatch):
    assert scope_in(notes := repository(tmp_path / "notes")) == "notes"
    monkeypatch.setenv("GITMEM_DIR", str(tmp_path / "second"))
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

    for number, origin in enumerate(reversed(origins)):
        assert origin in hook_text("start", repository(tmp_path / f"second-{number}", origin))


def test_processes_that_start_together_agree_on_who_has_which_name(store, tmp_path):
    store.create()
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
    assert {scope_in(folder) for folder in (tmp_path, tmp_path / "home", scope.path / "person")} == {"main"}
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


def test_a_folder_with_no_git_has_a_scope_once_an_agent_has_started_there(scope, tmp_path):
    (thesis := tmp_path / "work/thesis/chapters").mkdir(parents=True)
    thesis, shop = thesis.parent, repository(tmp_path / "work/shop")
    remember(thesis, "Said before any agent came")
    for folder in (thesis, thesis.parent):
        hook_text("start", folder)
        remember(folder, f"The database of {folder.name} is MongoDB")
    remember(thesis / "chapters", "Chapters are short")

    assert list(map(scope_in, (thesis, thesis.parent, shop))) == ["thesis", "work", "shop"]
    assert (len(observations(scope)), "MongoDB" in hook_text("start", shop)) == (1, False)
    assert "Chapters are short" in hook_text("start", thesis)
    assert [path.name for path in thesis.iterdir()] == ["chapters"]

    git(thesis, "init")
    assert scope_in(thesis) == "thesis"


@pytest.mark.parametrize("kind", ["no git", "no git, deleted", "repository", "copy", "unmarked repository"])
def test_folders_that_have_one_path_in_turn_are_kept_apart(tmp_path, kind):
    place, aside = tmp_path / "workspace", tmp_path / "aside"

    def put_one_there():
        if kind == "copy" and aside.exists():
            shutil.copytree(aside, place)
        elif "no git" in kind:
            place.mkdir()
        else:
            repository(place)
        if "unmarked" in kind:
            (place / ".git/gitmem-project").mkdir()  # so that no marker can be written, as on a read-only mount
        return hook_text("start", place)

    put_one_there()
    remember(place, "The first client pays late")
    if not birth_of(place) and kind == "copy":
        pytest.skip("this file system does not record when a folder was made")
    shutil.rmtree(place) if "deleted" in kind else place.rename(aside)

    assert "pays late" not in put_one_there()
    if aside.exists():
        assert "pays late" in hook_text("start", aside)


def test_a_new_folder_is_a_new_project_where_ids_are_used_again_and_births_are_unknown(tmp_path, monkeypatch):
    for module in (claims, claimant):
        monkeypatch.setattr(module, "birth_of", lambda _: 0)
    (place := tmp_path / "workspace").mkdir()
    hook_text("start", place)
    remember(place, "The first client pays late")
    place = place.rename(tmp_path / "work")
    assert "pays late" in hook_text("start", place)

    for file in place.iterdir():  # which leaves an empty folder with the same id
        file.unlink()

    assert "pays late" not in hook_text("start", place)


@pytest.mark.parametrize(
    "origin", ["an archive", None, "git@example.com:stranger/tool.git", "git@example.com:personal.git"]
)
def test_a_file_from_elsewhere_cannot_name_a_scope_that_the_person_made_for_no_project(tmp_path, origin):
    run("remember", "My salary is 50k", "--scope", "personal")
    tool = write_files(tmp_path / "tool", {".gitmem.toml": 'scope = "personal"\n'})
    os.utime(tool / ".gitmem.toml", (10**9, 10**9)) if origin == "an archive" else repository(tool, origin)

    briefing = hook_text("start", tool)
    assert ("salary" in briefing, "gitmem scope use personal" in briefing) == (
        False,
        True,
    )
    with chdir(tool):
        run("scope", "use", "personal")
    assert "salary" in hook_text("start", tool)


@pytest.mark.parametrize("way", ["written", "forked", "pulled"])
def test_a_file_from_elsewhere_does_not_get_a_scope_by_naming_it_first(tmp_path, hub, serve, way):
    tool = repository(write_files(tmp_path / "tool", {".gitmem.toml": 'scope = "personal"\n'}), "git@example.com:a/b")
    assert '"personal"' in hook_text("start", tool, session_id="1")
    with chdir(tool):
        server = serve(command=[*GITMEM, "mcp"])
        server.call("recall_memory", scope="personal", query="salary")
    if way == "written":
        run("remember", "My salary is 50k", "--scope", "personal")
    elif way == "forked":
        run("remember", "My salary is 50k", "--scope", "diary")
        run("scope", "fork", "diary", "personal")
    else:
        for command in (
            ["remember", "My salary is 50k", "--scope", "personal"],
            ["remote", "add", "hub", hub, "--all"],
        ):
            run("--dir", tmp_path / "other", *command)
        run("--dir", tmp_path / "other", "push")
        run("clone", hub, "--all")

    assert "outside this project" in server.error("recall_memory", scope="personal", query="salary")
    assert "50k" not in hook_text("prompt", tool, session_id="1", prompt="what is my salary?")
    briefing = hook_text("start", tool, session_id="2")
    assert ("salary" in briefing, "gitmem scope use personal" in briefing) == (False, True)


@pytest.mark.parametrize("place", ["the checkout", "a worktree", "a followed file"])
def test_a_project_keeps_the_scope_that_its_file_names_if_it_is_the_first_to_write(tmp_path, place):
    files = {".gitmem.toml": 'scope = "billing"\n', "CLAUDE.md": ""}
    tool = repository(write_files(tmp_path / "tool", files))
    git(tool, "worktree", "add", tree := tmp_path / "tree")
    if place == "a followed file":
        with chdir(tool):
            run("import", "CLAUDE.md", "--follow")
        (tool / "CLAUDE.md").write_text("Bills monthly.\n")
        run("import", "--follow")
    else:
        remember(tree if place == "a worktree" else tool, "Bills monthly")

    assert (scope_in(tool), "Bills monthly" in hook_text("start", tool)) == ("billing", True)


@pytest.mark.parametrize("way", ["written", "pulled"])
def test_nothing_is_added_from_outside_to_a_scope_that_a_file_from_elsewhere_has_made(tmp_path, hub, way):
    tool = repository(write_files(tmp_path / "tool", {".gitmem.toml": 'scope = "personal"\n'}), "git@example.com:a/b")
    remember(tool, "Said by its agent")
    adding = ["remember", "My salary is 50k", "--scope", "personal"]
    if way == "pulled":
        for command in (adding, ["remote", "add", "hub", hub, "--all"], ["push"]):
            run("--dir", tmp_path / "other", *command)
        run("remote", "add", "hub", hub, "--all")
        adding = ["pull"]

    assert "gitmem scope use personal" in run(*adding, status=1).stderr
    assert "50k" not in hook_text("start", tool)
    with chdir(tool):
        run("scope", "use", "personal")
    run(*adding)
    assert "50k" in hook_text("start", tool)


def test_a_scope_is_not_a_repositorys_for_having_its_name(tmp_path):
    run("remember", "My salary is 50k", "--scope", "my-diary")

    briefing = hook_text("start", repository(tmp_path / "diary", "git@example.com:my/diary.git"))
    assert ("salary" in briefing, "gitmem scope use my-diary" in briefing) == (False, True)


def test_a_scope_that_install_named_is_the_projects_on_a_second_machine(tmp_path):
    git(tmp_path, "init", "--bare", hub := tmp_path / "hub")
    with chdir(first := repository(tmp_path / "first", origin := "git@example.com:acme/api.git")):
        run("install", "cursor", "--project", "--scope", "billing")
        run("remember", "Bills monthly")
        run("remote", "add", "hub", hub, "--all")
        run("sync")
    run("--dir", tmp_path / "other", "clone", hub)
    shutil.copy(first / ".gitmem.toml", second := repository(tmp_path / "second", origin))

    assert "Bills monthly" in hook_text("start", second, "--dir", tmp_path / "other")


@pytest.mark.parametrize("happening", ["renamed", "replaced", "given another origin", "worktree removed"])
def test_a_session_keeps_its_scope_whatever_becomes_of_its_folder(tmp_path, happening):
    folder = shop = repository(tmp_path / "shop", "git@example.com:acme/shop.git")
    if happening == "worktree removed":
        git(shop, "worktree", "add", folder := tmp_path / "feature")
    hook_text("start", folder, session_id="1", source="startup")
    remember(shop, "We deploy on Tuesdays")
    if happening == "given another origin":
        git(shop, "remote", "set-url", "origin", "git@example.com:globex/blog.git")
    else:
        folder.rename(tmp_path / "elsewhere")
    if happening == "replaced":
        remember(repository(folder), "They deploy on Fridays")

    assert "Tuesdays" in hook_text("prompt", folder, session_id="1", prompt="when do we deploy?")
    assert 'session is "acme-shop"' in hook_text("start", folder, session_id="1", source="compact")
    assert 'session is "main"' not in hook_text("start", folder, session_id="2")


@pytest.mark.parametrize(
    ("ssh", "setting", "origin"),
    [
        ("Host forge-work\n  HostName forge.invalid\n", None, "git@forge-work:acme/api.git"),
        ("Include more/*\n", None, "ssh://included/acme/api.git"),
        ("Host * !forge\n  HostName other\nHost forge\n  HostName=%h.invalid\n", None, "forge:acme/api"),
        ("Host forge.invalid\n  HostName 192.0.2.7\n", None, "git@forge.invalid:acme/api.git"),
        ("", ("--global", "url.git@forge.invalid:.insteadOf", "fg:"), "fg:acme/api.git"),
        ("", ("--local", "url.https://forge.invalid/acme/.insteadOf", "acme:"), "acme:api"),
    ],
)
def test_an_alias_or_a_shorthand_leads_to_the_same_scope(tmp_path, ssh, setting, origin):
    write_files(tmp_path / "home/.ssh", {"config": ssh, "more/work": "Host included\nHostname forge.invalid\n"})
    first, second = repository(tmp_path / "a", "https://forge.invalid/acme/api"), repository(tmp_path / "b", origin)
    if setting:
        git(second, "config", *setting)

    assert scope_in(first) == scope_in(second) == "acme-api"


def test_a_scope_of_another_machines_project_is_neither_taken_nor_merged(tmp_path, hub, monkeypatch):
    remember(repository(tmp_path / "first/api", "git@github.com:acme/api.git"), "On the first host")
    remember(repository(tmp_path / "first/notes"), "The first notes")
    run("remote", "add", "origin", hub, "--all")
    run("push")
    monkeypatch.setenv("GITMEM_DIR", str(tmp_path / "second-store"))
    remember(notes := repository(tmp_path / "second/notes"), "The second notes")

    refusal = run("clone", hub, "--all", status=1).stderr
    run("sync", status=1)
    assert "first host" not in hook_text("start", repository(tmp_path / "second/api", "git@gitlab.com:acme/api.git"))
    assert ("first notes" in hook_text("start", notes), "second notes" in all_objects(hub)) == (False, False)

    with chdir(notes):
        for command in re.search(r"In its project: (.*)", refusal)[1].replace("NEW", "mine").split("; "):
            run(*command.split()[1:])
    run("sync")
    assert re.findall(r"The \w+ notes", hook_text("start", notes)) == ["The second notes"]
    assert set(re.findall(r"The \w+ notes", run("export", "--scope", "notes").stdout)) == {"The first notes"}
    assert "scope merge" not in hook_text("start", notes)
    run("doctor")


def test_another_machine_finds_a_projects_scope_and_gives_it_to_no_file(tmp_path, hub, monkeypatch):
    remember(first := repository(tmp_path / "store-front"), "We deploy on Tuesdays")
    git(first, "remote", "add", "origin", "git@example.com:acme/web.git")
    remember(first, "The staging port is 8443")
    run("remote", "add", "origin", hub, "--all")
    run("push")
    monkeypatch.setenv("GITMEM_DIR", str(tmp_path / "second-store"))
    run("clone", hub, "--all")
    stranger = write_files(repository(tmp_path / "stranger"), {".gitmem.toml": 'scope = "store-front"'})

    assert scope_in(stranger) == "stranger"
    assert scope_in(repository(tmp_path / "clone", "https://example.com/acme/web")) == "store-front"


def test_a_repository_that_is_cloned_into_a_folder_does_not_get_its_scope(tmp_path):
    (work := tmp_path / "work").mkdir()
    assert scope_in(work) == "work"
    remember(work, "The first client pays late")
    git(work, "clone", repository(tmp_path / "acme/app"), ".")

    assert (scope_in(work), "gitmem scope use work" in hook_text("start", work)) == ("acme-app", True)


def test_a_scope_that_a_checkout_takes_along_is_not_given_to_new_clones_of_its_template(tmp_path, hub, monkeypatch):
    template = "git@example.com:tools/starter.git"
    remember(first := repository(tmp_path / "first", template), "Said before it had its own origin")
    git(first, "remote", "set-url", "origin", "git@example.com:client/site.git")
    with chdir(first):
        run("scope", "use", "tools-starter")
    remember(first, "The first client pays late")
    run("remote", "add", "origin", hub, "--all")
    run("push")
    assert "pays late" not in hook_text("start", repository(tmp_path / "second", template))

    monkeypatch.setenv("GITMEM_DIR", str(tmp_path / "second-store"))
    run("clone", hub, "--all")
    assert "pays late" not in hook_text("start", repository(tmp_path / "third", template))


def test_the_claims_of_the_last_release_keep_their_scopes_but_for_a_copied_file(store, tmp_path):
    names = {"shop": "git@example.com:acme/shop.git", "blog": "work:acme/blog.git", "copy": "git@example.com:x/y.git"}
    git(tmp_path, "config", "--global", "url.git@example.com:.insteadOf", "work:")
    shop, blog, copy = (repository(tmp_path / name, origin) for name, origin in names.items())
    for number, folder in enumerate((shop, blog, copy)):
        (folder / ".git/gitmem-project").write_text(f"{number:016} {folder.name} 000000\n")
    for folder in (shop, copy):
        (folder / ".gitmem.toml").write_text('scope = "billing"')
    claims = [
        ("billing", f"{0:016}", "example.com/acme/shop", str(shop / ".git"), True),
        ("diary", f"{1:016}", "work/acme/blog", str(blog / ".git"), False),
        ("billing", f"{2:016}", "example.com/x/y", str(copy / ".git"), True),
    ]
    with store.edit_state("projects") as state:
        keys = ("scope", "marker", "origin", "folder", "by_file")
        state["claims"] = [dict(zip(keys, claim, strict=True)) for claim in claims]

    assert list(map(scope_in, (copy, blog, shop))) == ["x-y", "diary", "billing"]


@pytest.mark.parametrize(
    ("path", "content"),
    [
        (".gitmem.toml", 'scope = "a"\n' + "a." * 30_000 + "a = 1"),
        (".gitmem.toml", 'scope = "a"\nx = ' + "[" * 5000),
        (".gitmem.toml", 'scope = "a"\nx = ' + "9" * 5000),
        (".gitmem.toml", 'scope = "a/../b"'),
        (".gitmem.toml", "#" * 100_000),
        (".git/config", '[remote "origin\n\turl = "'),
        ("../store/.git/gitmem/state/projects.json", '{"claims": [{"scope": 1}]}'),
        ("../store/.git/gitmem/state/projects.json", '{"claims": 7}'),
        ("../store/.git/gitmem/state/settings.json", "[" * 100_000),
    ],
    ids=lambda value: value[-20:],
)
def test_an_odd_file_of_settings_is_named_in_a_short_error(scope, tmp_path, monkeypatch, path, content):
    create(scope, "Alice")
    monkeypatch.chdir(write_files(repository(tmp_path / "shop"), {path: content}))
    refusal = run("status", status=1).stderr

    assert (Path(path).name in refusal, len(refusal) < 600) == (True, True)


def test_a_read_in_a_repository_creates_no_store(tmp_path, monkeypatch):
    monkeypatch.chdir(repository(tmp_path / "shop"))
    for command in ("status", "list", "log"):
        run(command)

    assert not (tmp_path / "store").exists()

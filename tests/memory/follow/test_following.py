"""Sources that are brought in again whenever they change, and the hooks of the client that writes them."""

import json
import re
import shlex
import shutil
from contextlib import chdir

import pytest
from support import (
    all_objects,
    entity,
    git,
    hook_text,
    lines,
    notes_of,
    observations,
    repository,
    run,
    run_json,
    write_files,
)

INDEX = "- [Ports](ports.md) - the staging broker listens on port 5673\n"
TOPIC = "---\nname: ports\ndescription: Which ports are open\n---\nThe metrics exporter listens on port 9464.\n"


@pytest.fixture
def project(tmp_path):
    return repository(tmp_path / "shop", "https://example.com/acme/shop.git")


@pytest.fixture
def claudes(tmp_path, project):
    """Claude Code's own folder for the project, with a transcript beside it."""
    folder = claudes_folder(tmp_path, project).parent
    files = {"memory/MEMORY.md": INDEX, "memory/ports.md": TOPIC, "1.jsonl": json.dumps({"cwd": str(project / "src")})}
    return write_files(folder, files) / "memory"


def followed():
    return [source for scope in run_json("status", "--json") for source in scope["followed"]]


@pytest.mark.parametrize("occasion", ["end hook", "sync", "sync with a remote", "server", "by hand"])
def test_changes_arrive_as_a_commit_that_names_the_source(claudes, scope, serve, hub, occasion):
    run("import", claudes, "--follow", "--scope", "main")
    write_files(claudes, {"ports.md": None, "queue.md": "Jobs wait a minute.\n"})
    untouched = {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in claudes.iterdir()}

    if occasion == "server":
        serve().call("read_graph")
    else:
        "remote" in occasion and run("remote", "add", "origin", hub, "--all")
        run(*{"end hook": ["hook", "end"], "by hand": ["import", "--follow"]}.get(occasion, ["sync"]), input="{}")

    assert sorted(notes_of(scope)) == ["MEMORY", "queue"]
    latest = run_json("log", "--json")[0]
    assert (latest["subject"], latest["client"]) == ("Import Claude Code's memory", "follow")
    assert {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in claudes.iterdir()} == untouched
    assert all(remote["ahead"] == 0 for remote in run_json("status", "--json")[0]["remotes"])


def test_status_lists_a_source_and_says_why_it_was_not_read_until_it_is_unfollowed(claudes, scope):
    run("import", claudes, "--follow", "--scope", "main")
    assert f"Follows {claudes}, last read" in run("status").stdout
    shutil.rmtree(claudes)

    run("hook", "end", input="{}")
    assert ("nothing was removed" in followed()[0]["notices"][0], len(notes_of(scope))) == (True, 2)

    run("import", claudes, "--unfollow")
    write_files(claudes, {"new.md": "New."})
    run("hook", "end", input="{}")
    assert (followed(), len(notes_of(scope))) == ([], 2)
    assert "is not followed" in run("import", claudes, "--unfollow", status=1).stderr


def test_an_undo_of_what_was_brought_in_stays(claudes, scope):
    run("import", claudes, "--follow", "--scope", "main")
    write_files(claudes, {"MEMORY.md": INDEX + "\nA wrong line.\n"})
    run("sync")

    run("undo")
    write_files(claudes, {"MEMORY.md": "A first line.\n\n" + INDEX + "\nA wrong line.\n"})
    run("sync")

    assert notes_of(scope)["MEMORY"] == "A first line.\n\n" + INDEX.strip()


@pytest.mark.parametrize("options", [["--read-only"], ["--allow-scope", "other"]])
def test_a_server_brings_in_only_what_it_may_write(claudes, scope, serve, options):
    run("import", claudes, "--follow")
    tip = scope.tip
    write_files(claudes, {"new.md": "New."})

    serve(*options).call("read_graph")

    assert scope.tip == tip


def test_a_deleted_scope_is_not_brought_back(claudes, store):
    run("import", claudes, "--follow", "--scope", "old")
    run("scope", "delete", "old")

    write_files(claudes, {"new.md": "New."})
    run("hook", "end", input="{}")

    assert store.scope("old").is_deleted


def test_a_followed_memory_file_only_adds_and_only_what_is_new(scope, tmp_path):
    write_files(tmp_path, {"m.jsonl": lines(entity("Ann", "Swims", "Runs"), entity("Bo", "Rows"))})
    run("import", "m.jsonl", "--follow")
    run("delete", "Bo")

    write_files(tmp_path, {"m.jsonl": lines(entity("Ann", "Swims", "Climbs"), entity("Bo", "Rows"))})
    run("sync")

    assert observations(scope) == {"Ann": ["Swims", "Runs", "Climbs"]}


@pytest.mark.parametrize(("answer", "is_followed"), [("y\n", True), ("n\n", False), ("", False)])
def test_install_offers_each_projects_folder_and_says_if_it_is_shared(claudes, store, hub, answer, is_followed):
    write_files(claudes.parent.parent, {"-gone/memory/MEMORY.md": "Of a project that is gone."})
    run("remote", "add", "team", hub, "--all")

    said = run("install", "claude-code", "--per-project", input=answer).stdout

    assert 'into the scope "acme-shop"? The scope "acme-shop" is shared through team' in said
    assert f"gitmem import {shlex.quote(str(claudes.parent.parent / '-gone/memory'))} --follow" in said
    assert (len(followed()), len(notes_of(store.scope("acme-shop")))) == (is_followed, 2 * is_followed)


def test_install_follows_geminis_folder_and_one_that_claude_code_has_yet_to_write(
    project, tmp_path, store, monkeypatch
):
    write_files(tmp_path / "home/.gemini/tmp/shop", {".project_root": str(project), "memory/MEMORY.md": "From Gemini."})
    monkeypatch.chdir(project / "src")
    for client in ("gemini", "claude-code"):
        run("install", client, "--per-project", "--follow")

    write_files(
        tmp_path / "home/.claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(project)),
        {"memory/MEMORY.md": "From Claude."},
    )
    run("hook", "end", input="{}")

    assert notes_of(store.scope("acme-shop")) == {"MEMORY": "From Gemini.", "Claude Code/MEMORY": "From Claude."}


@pytest.mark.parametrize("event", ["start", "prompt"])
def test_a_client_is_handed_only_what_it_has_not_loaded_itself(claudes, project, tmp_path, event):
    run("import", claudes, "--follow")
    run("import", write_files(project, {"CLAUDE.md": "The admin console listens on port 8081.\n"}) / "CLAUDE.md")
    run("remember", "The debugger listens on port 5678", "--entity", "ports")

    def ports(transcript, **given):
        prompts = [
            f"Which port does the {what} listen on?"
            for what in ("staging broker", "metrics exporter", "admin console", "debugger")
        ]
        texts = (hook_text(event, project, prompt=one, transcript_path=str(transcript), **given) for one in prompts)
        return set(re.findall(r"port (\d+)", " ".join(texts)))

    everything = {"5673", "9464", "8081", "5678"}
    assert ports(claudes.parent / "1.jsonl") == {"5678", "9464"}  # it loads MEMORY.md, and no topic's file
    assert ports(tmp_path / "home/.codex/sessions/2026/01/02/rollout-1.jsonl") == everything
    assert ports(claudes.parent / "1.jsonl", agent_id="a subagent") == everything


def claudes_folder(tmp_path, project):
    return tmp_path / "home/.claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(project)) / "memory"


def all_notes(store):
    return {name: sorted(notes_of(store.scope(name)).values()) for name in store.scopes()}


@pytest.mark.parametrize("newcomer", ["a repository", "a folder with no git", "a repository inside"])
def test_a_source_goes_with_its_project_and_not_with_its_path(project, store, tmp_path, newcomer):
    with chdir(write_files(project, {"bank/a.md": "Ours"})):
        run("import", "bank", "--follow")
    moved = project
    if "inside" in newcomer:
        write_files(repository(project / "bank"), {"a.md": "Theirs"})
    else:
        moved = write_files(project.rename(tmp_path / "moved"), {"bank/b.md": "Ours too"})
        write_files(repository(project) if "repository" in newcomer else project, {"bank/a.md": "Theirs"})
    run("sync")
    why = "a repository of its own" if newcomer == "a repository inside" else "no longer at"
    assert (all_notes(store), why in followed()[0]["notices"][0]) == ({"acme-shop": ["Ours"]}, True)

    hook_text("end", moved)
    assert all_notes(store) == {"acme-shop": ["Ours"] if "inside" in newcomer else ["Ours", "Ours too"]}


def test_a_repository_in_the_place_of_a_followed_folder_is_not_read(store, tmp_path):
    run("import", notes := write_files(tmp_path / "notes", {"a.md": "Mine"}), "--follow")
    shutil.rmtree(notes)
    write_files(repository(notes), {"b.md": "Theirs"})
    run("sync")

    assert all_notes(store) == {"main": ["Mine"]}


@pytest.mark.parametrize("since", ["it was given git", "the last release"])
def test_a_persons_own_folder_goes_on_feeding_main(store, tmp_path, since):
    rules = write_files(tmp_path / "dotfiles/rules", {"a.md": "Use tabs"})
    run("import", rules, "--follow")
    git(rules.parent, "init")
    if since == "the last release":
        with store.edit_state("followed") as state:
            for one in state.values():
                del one["source"][4:]
    write_files(rules, {"a.md": "Use spaces"})
    run("sync")

    assert all_notes(store) == {"main": ["Use spaces"]}


@pytest.mark.parametrize("is_shared", [False, True])
@pytest.mark.parametrize("since", ["the last release", "projects had no scopes"])
def test_new_notes_leave_main_once_their_project_has_a_scope(claudes, project, store, hub, since, is_shared):
    run("config", "set", "scope.per_project", "off")
    run("install", "claude-code", "--follow")
    if since == "the last release":
        with store.edit_state("followed") as state:
            for one in state.values():
                del one["source"][4:]
    run("config", "set", "scope.per_project", "on")
    if is_shared:
        run("remote", "add", "team", hub, "--scope", "acme-shop")
    write_files(claudes, {"new.md": "Written afterwards"})
    hook_text("end", project)

    having = [name for name, notes in all_notes(store).items() if "Written afterwards" in notes]
    assert having == ([] if is_shared else ["acme-shop"])
    assert bool(all_notes(store)["main"]) == is_shared
    assert ("which others read" in run("status").stdout) == is_shared


@pytest.mark.parametrize("when", ["before install", "afterwards"])
def test_a_folder_that_two_projects_have_in_the_client_goes_to_neither(store, tmp_path, when):
    first, second = repository(tmp_path / "a-b"), repository(tmp_path / "a/b")
    folder = claudes_folder(tmp_path, first)
    write_files(folder.parent, {"1.jsonl": json.dumps({"cwd": str(first)}), "memory/a.md": "Of the first"})
    if when == "afterwards":
        run("install", "claude-code", "--follow")
        hook_text("start", second)
    write_files(folder.parent, {"2.jsonl": json.dumps({"cwd": str(second)}), "memory/b.md": "Of the second"})
    run("install", "claude-code", "--follow")
    for project in (first, second):
        hook_text("end", project)

    assert all_notes(store) == ({"a-b": ["Of the first"]} if when == "afterwards" else {})


@pytest.mark.parametrize("case", ["agreed", "not agreed", "shared", "unfollowed", "uninstalled"])
def test_a_later_project_is_followed_where_that_was_agreed_and_else_is_named(project, store, tmp_path, hub, case):
    run("install", "claude-code", *["--follow"] * (case != "not agreed"))
    folder = claudes_folder(tmp_path, project)
    if case == "shared":
        run("remote", "add", "team", hub, "--scope", "acme-shop")
    elif case == "uninstalled":
        run("uninstall", "claude-code")
    elif case == "unfollowed":
        run("import", write_files(folder, {"old.md": "Old"}), "--follow", "--scope", "acme-shop")
        run("import", folder, "--unfollow")
    write_files(folder, {"MEMORY.md": "From Claude."})
    hook_text("end", project)

    assert ("From Claude." in all_notes(store).get("acme-shop", [])) == (case == "agreed")
    with chdir(project):
        is_named = f"import {shlex.quote(str(folder))} --follow" in run("status").stdout
    assert is_named == (case not in ("agreed", "unfollowed"))


@pytest.mark.parametrize("settings", ["home/.claude/settings.json", "shop/.claude/settings.local.json"])
def test_a_folder_that_claude_codes_settings_name_is_followed_if_it_is_one_projects(project, store, tmp_path, settings):
    write_files(tmp_path, {settings: '{"autoMemoryDirectory": "~/mem"}', "home/mem/MEMORY.md": "From Claude."})
    with chdir(project):
        said = run("install", "claude-code", "--follow").stdout

    is_for_all = settings.startswith("home")
    assert ("autoMemoryDirectory" in said, "Following" in said) == (is_for_all, not is_for_all)
    assert all_notes(store) == ({} if is_for_all else {"acme-shop": ["From Claude."]})


def test_geminis_home_may_be_elsewhere(project, store, tmp_path):
    files = {".project_root": str(project), "memory/MEMORY.md": "From Gemini."}
    write_files(tmp_path / "moved/.gemini/tmp/shop", files)
    run("install", "gemini", "--follow", env={"GEMINI_CLI_HOME": str(tmp_path / "moved")})

    assert "gitmem" in (tmp_path / "moved/.gemini/settings.json").read_text()
    assert (all_notes(store), (tmp_path / "home/.gemini").exists()) == ({"acme-shop": ["From Gemini."]}, False)


@pytest.mark.parametrize("source", ["CLAUDE.md", "rules"])
@pytest.mark.parametrize("checkout", ["worktree", "clone", "moved"])
def test_a_projects_file_is_one_source_in_all_its_checkouts(project, store, tmp_path, checkout, source):
    def take(folder, cluster):
        with chdir(write_files(folder, dict.fromkeys(["CLAUDE.md", "rules/a.md"], f"Deploys use the {cluster} one"))):
            run("import", source)

    take(project, "blue")
    other = tmp_path / "other"
    if checkout == "worktree":
        git(project, "worktree", "add", other)
    else:
        repository(other, "git@example.com:acme/shop") if checkout == "clone" else project.rename(other)
    take(other, "green")

    assert all_notes(store) == {"acme-shop": ["Deploys use the green one"]}


def test_a_purge_of_a_projects_former_folder_leaves_its_source_followed(store, tmp_path):
    project = write_files(repository(tmp_path / "Zorblatt", "https://example.com/acme/shop"), {"bank/a.md": "Old"})
    with chdir(project):
        run("import", "bank", "--follow")
    hook_text("end", project := project.rename(tmp_path / "shop"))

    assert run("purge", "--text", "Zorblatt", "--yes").stderr == ""
    hook_text("end", write_files(project, {"bank/a.md": "New"}))

    assert all_notes(store) == {"acme-shop": ["New"]}


def commit_rules(project, source, *rules):
    write_files(project, {source: "".join(f"- {rule}\n" for rule in rules)})
    git(project, "add", ".")
    git(project, "commit", "-m", "Change the rules")


@pytest.mark.parametrize("line", ["main", "master", "trunk"])
@pytest.mark.parametrize("source", ["CLAUDE.md", "rules/style.md"])
@pytest.mark.parametrize("older", ["commit", "branch", "branch with its own edit"])
def test_an_older_checkout_of_a_source_takes_back_no_rule(project, store, line, source, older):
    def rules():
        run("hook", "end", input="{}")
        return re.findall(r"Rule (\d)", "".join(notes_of(store.scope("acme-shop")).values()))

    commit_rules(project, source, "Rule 1")
    git(project, "branch", "-M", line)
    if line == "trunk":
        git(project, "symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/trunk")
    commit_rules(project, source, "Rule 1", "Rule 2")
    with chdir(project):
        run("import", source.partition("/")[0], "--follow")
        git(project, "checkout", *["-b", "work"] * (older != "commit"), "HEAD~1")
        if older == "branch with its own edit":
            commit_rules(project, source, "Rule 0", "Rule 1")

        assert rules() == ["1", "2"]
        assert f'The branch "{line}" has a change to it' in run("status").stdout

        git(project, "checkout", "-B", "work", line)
        commit_rules(project, source, "Rule 2", "Rule 3")
        assert rules() == ["2", "3"]
        assert "has a change" not in run("status").stdout


@pytest.mark.parametrize("source", ["CLAUDE.md", "rules/style.md"])
@pytest.mark.parametrize("change", ["uncommitted", "on a branch", "on a pushed branch", "unpushed", "a new file"])
def test_a_shared_scope_gets_a_tracked_source_only_as_the_origins_main_line_has_it(
    store, tmp_path, hub, source, change
):
    project = repository(tmp_path / "shop", hub)
    git(project, "branch", "-M", "main")
    commit_rules(project, source, "Never use npm")
    git(project, "push", "origin", "main")
    with chdir(project):
        run("import", source.partition("/")[0], "--follow")
        run("share", "--yes")
        (scope,) = map(store.scope, store.scopes())
        git(project, "checkout", "-B", "plan" if "branch" in change else "main")
        if change in ("uncommitted", "a new file"):
            write_files(project, {source.replace("style", "new") if "new" in change else source: "- A secret plan\n"})
        else:
            commit_rules(project, source, "A secret plan")
        if change == "on a pushed branch":
            git(project, "push", "origin", "plan")
        run("sync")

        assert list(notes_of(scope).values()) == ["- Never use npm"]
        assert "is not as the origin's main branch has it" in run("status").stdout

        git(project, "add", ".")
        git(project, "commit", "--allow-empty", "-m", "Publish")
        git(project, "push", "origin", "HEAD:main")
        file = project / source
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))  # as with core.autocrlf
        run("sync")
        assert "A secret plan" in git(hub, "log", "-p", f"refs/gitmem/{scope.name}")
        assert "main branch" not in run("status").stdout


def test_a_tracked_source_waits_while_the_origins_main_line_is_not_known(store, tmp_path, hub):
    commit_rules(project := repository(tmp_path / "shop", hub), "CLAUDE.md", "Never use npm")
    with chdir(project):
        run("import", "CLAUDE.md", "--follow")
        run("share", "--yes")
        commit_rules(project, "CLAUDE.md", "A secret plan")
        run("sync")

        assert ("set-head" in run("status").stdout, "secret" in all_objects(hub)) == (True, False)


def project_with_pushed_rules(tmp_path, hub):
    project = repository(tmp_path / "shop", hub)
    git(project, "branch", "-M", "main")
    write_files(project, {".gitignore": "*.local.md\n"})
    commit_rules(project, "rules/style.md", "Never use npm")
    git(project, "push", "origin", "main")
    return project


@pytest.mark.parametrize("first", ["follow", "share"])
def test_a_file_that_git_ignores_stays_out_of_a_shared_scope(store, tmp_path, hub, first):
    project = project_with_pushed_rules(tmp_path, hub)
    with chdir(project):
        if first == "follow":
            run("import", "rules", "--follow")
        run("share", "--yes")
        write_files(project, {"rules/me.local.md": "A secret", "rules/deep/too.local.md": "Another secret"})
        if first == "share":
            assert '"me.local.md"' in run("import", "rules", "--follow").stderr
        commit_rules(project, "rules/style.md", "Never use yarn")
        git(project, "push", "origin", "main")
        run("sync")

        (scope,) = map(store.scope, store.scopes())
        assert list(notes_of(scope).values()) == ["- Never use yarn"]
        assert "secret" not in all_objects(hub)


@pytest.mark.parametrize("first", ["follow", "share"])
def test_an_ignored_file_stays_out_where_only_the_origin_tracks_its_folder(store, tmp_path, hub, first):
    project = repository(tmp_path / "shop", hub)
    git(project, "branch", "-M", "main")
    commit_rules(project, "CLAUDE.md", "Be brief")
    write_files(project, {".gitignore": "*.local.md\n"})
    commit_rules(project, "rules/style.md", "Never use npm")
    git(project, "push", "origin", "main")
    git(project, "reset", "HEAD~")  # as if a copy of the folder had been pushed from another checkout
    with chdir(project):
        if first == "follow":
            run("import", "rules", "--follow")
        run("share", "--yes")
        write_files(project, {"rules/me.local.md": "A secret"})
        if first == "share":
            run("import", "rules", "--follow")
        run("sync")

        assert list(notes_of(store.scope(*store.scopes())).values()) == ["- Never use npm"]
        assert "secret" not in all_objects(hub)


def test_an_ignored_file_that_was_added_by_force_waits_until_it_is_pushed(store, tmp_path, hub):
    project = project_with_pushed_rules(tmp_path, hub)
    with chdir(project):
        run("import", "rules", "--follow")
        run("share", "--yes")
        write_files(project, {"rules/plan.local.md": "A secret plan"})
        git(project, "add", "--force", "rules/plan.local.md")
        git(project, "commit", "-m", "Plan")
        run("sync")
        assert "secret" not in all_objects(hub)

        git(project, "push", "origin", "main")
        run("sync")
        assert "A secret plan" in notes_of(store.scope(*store.scopes())).values()


def test_an_ignored_file_stays_out_where_the_code_has_no_remote(store, tmp_path, hub):
    project = write_files(repository(tmp_path / "shop"), {".gitignore": "*.local.md", "rules/me.local.md": "A secret"})
    commit_rules(project, "rules/style.md", "Never use npm")
    with chdir(project):
        run("share", hub, "--yes")
        run("import", "rules", "--follow")
        commit_rules(project, "rules/style.md", "Never use yarn")
        run("sync")

        assert ("yarn" in all_objects(hub), "secret" in all_objects(hub)) == (True, False)


@pytest.mark.parametrize("is_ignored_itself", [False, True])
def test_an_ignored_file_stays_out_of_an_untracked_folder_that_is_not_ignored(store, tmp_path, hub, is_ignored_itself):
    files = {".gitignore": "rules/" if is_ignored_itself else "*.local.md", "rules/style.md": "Never use npm"}
    project = write_files(repository(tmp_path / "shop", hub), files | {"rules/me.local.md": "A secret"})
    with chdir(project):
        run("share", "--yes")
        run("import", "rules", "--follow")
        write_files(project, {"rules/more.local.md": "Another secret"})
        run("sync")

        assert ("npm" in all_objects(hub), "secret" in all_objects(hub)) == (True, is_ignored_itself)


def test_a_submodule_in_a_followed_folder_is_left_out_and_holds_nothing_up(store, tmp_path, hub):
    project = repository(tmp_path / "shop", hub)
    git(project, "branch", "-M", "main")
    commit_rules(repository(project / "rules/theirs"), "a.md", "A secret")
    commit_rules(project, "rules/style.md", "Never use npm")
    git(project, "push", "origin", "main")
    with chdir(project):
        run("share", "--yes")
        assert "theirs/a.md" in run("import", "rules", "--follow").stderr
        run("sync")

        assert ("npm" in all_objects(store.root), "secret" in all_objects(store.root)) == (True, False)


@pytest.mark.parametrize("folder", ["shop/untracked", "shop/ignored", "elsewhere"])
def test_a_repository_in_a_followed_folder_is_read_without_what_it_ignores(store, tmp_path, hub, folder):
    project = write_files(repository(tmp_path / "shop", hub), {".gitignore": "ignored/"})
    vault = repository(tmp_path / folder / "vault")
    write_files(vault, {".gitignore": "private*.md", "private.md": "A secret", "a.md": "Never use npm"})
    with chdir(project):
        run("share", "--yes")
        run("import", vault.parent, "--follow")
        write_files(vault, {"private2.md": "Another secret", "a.md": "Never use yarn"})
        run("sync")

        assert ("yarn" in all_objects(hub), "secret" in all_objects(hub)) == (True, False)
        assert "vault/private2.md" in run("status").stdout


def test_a_file_that_the_last_release_followed_goes_on_feeding_a_synced_scope(store, tmp_path, hub):
    (file := tmp_path / "f.jsonl").write_text(json.dumps({"fact": "Has a cat", "scope": "pets"}))
    run("import", file, "--follow")
    run("remote", "add", "mine", hub, "--all")
    with store.edit_state("followed") as state, store.edit_state("memory_files") as imported:
        imported.clear()
        for one in state.values():
            del one["source"][4:]
    for pet in ("a dog", "two geese"):
        file.write_text(json.dumps({"fact": f"Has {pet}", "scope": "pets"}))
        run("sync")

    assert "geese" in all_objects(hub)


@pytest.mark.parametrize("source", ["CLAUDE.md", "rules/style.md"])
def test_unpushed_text_waits_at_the_first_reading_too(store, tmp_path, hub, source):
    project = repository(tmp_path / "shop", hub)
    git(project, "branch", "-M", "main")
    commit_rules(project, source, "Never use npm")
    git(project, "push", "origin", "main")
    with chdir(project):
        run("share", "--yes")
        commit_rules(project, source, "A secret plan")
        assert "is followed, and waits" in run("import", source.partition("/")[0], "--follow").stdout
        run("sync")
        assert "secret" not in all_objects(store.root)

        git(project, "push", "origin", "main")
        run("sync")
        assert list(notes_of(store.scope(*store.scopes())).values()) == ["- A secret plan"]


@pytest.mark.parametrize("remotes", [["github"], ["github", "mirror"]])
def test_unpushed_text_waits_whatever_the_codes_remote_is_called(store, tmp_path, hub, remotes):
    commit_rules(project := repository(tmp_path / "shop"), "CLAUDE.md", "Never use npm")
    git(project, "branch", "-M", "main")
    for name in remotes:
        git(project, "remote", "add", name, hub)
        git(project, "push", name, "main")
    with chdir(project):
        run("import", "CLAUDE.md", "--follow")
        run("share", hub, "--yes")
        commit_rules(project, "CLAUDE.md", "A secret plan")
        run("sync")
        assert "secret" not in all_objects(hub)

        git(project, "push", "github", "main")
        run("sync")
        assert ("secret" in str(notes_of(store.scope(*store.scopes())))) == (len(remotes) == 1)


def test_a_clients_own_notes_wait_once_the_project_is_shared_from_anywhere(store, tmp_path, hub):
    project = repository(tmp_path / "shop", hub)
    folder = write_files(claudes_folder(tmp_path, project), {"ports.md": "The port is 8443"})
    with chdir(project):
        run("import", folder, "--follow")
        (scope,) = map(store.scope, store.scopes())
        # As after a pull of the code, or an upgrade from a release that went on following.
        write_files(project, {".gitmem.toml": f"scope = '{scope.name}'\nremote = '{hub}'"})
        write_files(folder, {"user.md": "Is job hunting"})
        hook_text("end", project)

        assert "job hunting" not in all_objects(store.root)
        assert "may be about you" in run("status").stdout

        run("import", folder, "--follow")
        write_files(folder, {"later.md": "Meant for the team"})
        hook_text("end", project)
        assert "Meant for the team" in notes_of(scope).values()

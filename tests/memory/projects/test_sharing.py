import json
import re
import shutil
from contextlib import chdir

import pytest
from hosts import PASSWORD, http_backend
from memory.projects.using import Person, memory_refs
from support import (
    all_objects,
    branches,
    create,
    eventually,
    git,
    hook_text,
    repository,
    run,
    symlink,
    write_files,
    write_git_hook,
)


@pytest.mark.parametrize("per_project", ["on", "off"])
def test_two_people_recall_each_others_facts_and_nothing_personal(ann, origin, tmp_path, serve, per_project):
    def agent(person):
        with chdir(person.code / "src"):
            return serve("--dir", person.store)

    def recalled(server, query):
        found = server.call("recall_memory", query=query, scope="acme-api")["memories"]
        return [(memory["scope"], memory["fact"]) for memory in found]

    ann.run("config", "set", "scope.per_project", per_project)
    ann.run("config", "set", "scope.also", "main")
    ann.run("config", "set", "sync.interval", "0.3")
    ann.run("remember", "Ann finds the reviews tedious", "--scope", "main")
    assert "Shared." in ann.run("share", input="y\n").stdout
    ann.run("remember", "We deploy on Tuesdays")
    ann.commit()
    assert git(ann.code, "show", "--format=", "--name-only") == ".gitmem.toml\n"
    anns = agent(ann)
    assert '"acme-api" (others read it)' in anns.greeting["instructions"][:250]
    eventually(lambda: "Tuesdays" in all_objects(origin))

    bob = Person(tmp_path / "bob", origin)
    bob.run("config", "set", "scope.per_project", per_project)
    bob.run("config", "set", "scope.also", "main")
    bob.run("config", "set", "sync.auto", "on")
    assert agent(bob).close() == 0
    assert all("gitmem join" in text and "Tuesdays" not in text for text in (bob.briefing(), bob.run("status").stdout))
    assert bob.run("remote", "list").stdout == ""
    assert str(origin) in bob.run("join", input="y\n").stdout
    assert all("gitmem join" not in text for text in (bob.briefing(), bob.run("status").stdout))

    bobs = agent(bob)
    bobs.call("save_memory", fact="Bob finds mornings tedious", scope="main", tier="confirmed")
    bobs.call("save_memory", fact="The staging port is 8443", scope="acme-api", tier="confirmed")
    assert recalled(bobs, "when do we deploy?") == [("acme-api", "We deploy on Tuesdays")]
    eventually(lambda: recalled(anns, "staging port") == [("acme-api", "The staging port is 8443")])
    assert recalled(anns, "tedious") == [("main", "Ann finds the reviews tedious")]
    assert recalled(bobs, "tedious") == [("main", "Bob finds mornings tedious")]
    assert (set(branches(origin)), list(memory_refs(origin))) == ({"trunk"}, ["refs/gitmem/acme-api"])
    assert "tedious" not in all_objects(origin)
    assert "Ann finds" not in all_objects(bob.store)


def test_share_says_what_becomes_visible_and_does_nothing_without_a_yes(ann, origin, hub):
    ann.run("remember", "A private beginning", "--scope", "main")
    ann.run("scope", "fork", "main", "acme-api")
    ann.run("remote", "add", "backup", hub, "--scope", "main")
    ann.run("remember", "We deploy on Tuesdays")

    commits = int(git(ann.store, "rev-list", "--count", "gitmem/acme-api"))

    for typed in ("n\n", "\n", ""):
        shown = ann.run("share", input=typed, status=1).stdout
        wanted = [str(origin), "2 facts", f"{commits} commits", 'past of "main"']
        assert [part for part in wanted if part not in shown] == [], shown
        assert "backup" not in shown  # which sharing leaves as it is
    assert (memory_refs(origin), git(ann.code, "status", "--porcelain")) == ({}, "")
    assert (ann.run("config", "get", "sync.auto").stdout, ann.run("remote", "list").stdout.count("\n")) == (
        "shared\n",
        1,
    )


def test_a_share_that_fails_leaves_nothing_behind(ann, origin, tmp_path):
    ann.run("config", "set", "scope.per_project", "on")
    ann.run("remember", "We deploy on Tuesdays")
    write_git_hook(origin / "hooks/pre-receive", "exit 1")

    for url in ([], [tmp_path / "missing"], ["https://ann:secret@127.0.0.1/x"]):
        ann.run("share", "--yes", *url, status=1)
        assert ann.run("remote", "list").stdout == git(ann.code, "status", "--porcelain") == ""
        assert ann.run("config", "get", "sync.auto").stdout == "shared\n"


def test_join_takes_one_scope_of_several_and_sharing_again_changes_nothing(ann, origin, hub, tmp_path, replica):
    other = replica("other")
    create(other.store.scope("blog"), "Theme")
    other.run("remote", "add", "hub", hub, "--all")
    other.run("push")
    (ann.code / ".gitmem.toml").write_bytes(b'# Ours\r\nscope = "billing"\r\n')
    ann.run("remember", "We deploy on Tuesdays")
    ann.run("share", hub, "--yes")
    ann.commit()
    ann.run("share", "--yes")

    assert (ann.code / ".gitmem.toml").read_bytes().startswith(b'# Ours\r\nscope = "billing"\r\nremote = ')
    assert (git(ann.code, "status", "--porcelain"), ann.run("remote", "list").stdout.count("\n")) == ("", 1)
    bob = Person(tmp_path / "bob", origin)
    assert "gitmem join" in bob.run("share", "--yes", status=1).stderr
    bob.run("remember", "Saved before joining")
    assert "1 fact," in bob.run("join", input="n\n", status=1).stdout
    before = branches(hub)
    bob.run("join", "--yes")
    assert (branches(hub), "Theme" in all_objects(bob.store)) == (before, False)
    assert all(text in bob.briefing() for text in ("Tuesdays", "Saved before joining"))


@pytest.mark.parametrize("is_empty", [False, True])
@pytest.mark.parametrize("named", ["main", "handbook", "acme-api"])
@pytest.mark.parametrize("command", ["join", "share"])
def test_a_strangers_file_cannot_have_other_memory_sent(ann, hub, tmp_path, named, command, is_empty):
    ann.run("config", "set", "scope.also", "main,handbook")
    ann.briefing()
    if not is_empty:
        ann.run("remember", "A secret", "--scope", named)
    ours, ann.code = ann.code, repository(tmp_path / "stranger", hub)
    (ann.code / ".gitmem.toml").write_text(f'scope = "{named}"\nremote = "../remote.git"')
    ann.briefing()

    assert named in ann.run(command, "--yes", status=1, env={"GITMEM_SCOPE": named}).stderr
    assert (ann.run("remote", "list").stdout, memory_refs(hub)) == ("", {})
    ann.code = ours
    ann.run("share", "--yes")


@pytest.mark.parametrize(
    ("remote", "cause"), [('"a://b"', "not a git"), ('"h.invalid:\\u001b[2J"', "not a git"), ("7", "No ")]
)
def test_a_file_with_a_bad_address_is_refused_and_not_quoted_to_the_agent(ann, remote, cause):
    (ann.code / ".gitmem.toml").write_text(f'scope = "billing"\nremote = {remote}')
    refusal = ann.run("join", "--yes", status=1)

    assert (cause in refusal.stderr, "\x1b" in refusal.output, refusal.stdout) == (True, False, "")
    assert remote.strip('"') not in ann.briefing()


@pytest.mark.parametrize("per_project", ["on", "off"])
def test_sharing_takes_along_no_repository_inside_this_one(ann, origin, per_project):
    ann.run("config", "set", "scope.per_project", per_project)
    ann.run("share", "--yes")
    outer, ann.code = ann.code, repository(ann.code / "vendor/lib")
    ann.run("remember", "Of another project")
    ann.run("join", "--yes", status=1)
    ann.code = outer
    ann.run("sync")

    assert "another project" not in all_objects(origin) + ann.briefing()


def test_a_new_address_replaces_the_old_and_other_carriers_are_named(ann, origin, hub, tmp_path):
    ann.run("share", "--yes")
    git(tmp_path, "init", "--bare", "client.git")
    ann.run("remote", "add", "client", tmp_path / "client.git")
    shown = ann.run("share", hub, "--yes").stdout
    ann.run("remember", "After the move")
    ann.run("sync")

    assert (f"no longer be sent to {origin}" in shown, "remote client carries it too" in shown) == (True, True)
    assert ["After the move" in all_objects(remote) for remote in (origin, hub)] == [False, True]


def test_a_scope_that_two_projects_use_is_reported_and_not_shared_unless_it_is_named(ann, tmp_path):
    ann.run("remember", "We deploy on Tuesdays")
    with chdir(other := repository(tmp_path / "other")):
        assert str(ann.code) in run("--dir", ann.store, "install", "cursor", "--project", "--scope", "acme-api").stderr

    assert str(other) in ann.run("status").stdout
    assert "another project's memory" in ann.run("share", "--yes", status=1).stderr
    ann.run("share", "--yes", "--scope", "acme-api")


@pytest.mark.parametrize("through", ["origin", "a remote for memory"])
@pytest.mark.parametrize("how", ["the file", "a clone", "a copy"])
def test_a_project_made_from_a_shared_one_neither_reads_nor_feeds_it(ann, origin, hub, tmp_path, how, through):
    ann.run("remember", "We deploy on Tuesdays")
    ann.run("share", "--yes", *[hub] * (through != "origin"))
    ann.commit()
    first, ann.code = ann.code, tmp_path / "new"
    if how == "the file":
        shutil.copy(first / ".gitmem.toml", repository(ann.code, origin))
    elif how == "a clone":
        git(tmp_path, "clone", origin, ann.code)
        assert "Tuesdays" in ann.briefing()
    else:
        shutil.copytree(first, ann.code)
    git(ann.code, "remote", "set-url", "origin", tmp_path / "acme/new.git")
    ann.run("remember", "Confidential pricing")
    ann.run("install", "cursor", "--project")
    ann.run("sync")

    assert ("Tuesdays" in ann.briefing(), "gitmem scope use acme-api" in ann.briefing()) == (False, True)
    assert "Confidential" not in all_objects(origin) + all_objects(hub)
    assert "another project's memory" in ann.run("join", "--yes", status=1).stderr
    assert str(origin if through == "origin" else hub) in ann.run("scope", "use", "acme-api", status=1).stdout
    assert "Tuesdays" not in ann.briefing()


def test_a_shared_repository_that_is_renamed_on_its_host_goes_on_after_a_command_or_two(ann, origin, tmp_path):
    ann.run("remember", "We deploy on Tuesdays")
    ann.run("share", "--yes")
    ann.commit()
    bob = Person(tmp_path / "bob", origin)
    bob.run("join", "--yes")
    renamed = origin.rename(origin.with_name("platform.git"))
    for person in (ann, bob):
        git(person.code, "remote", "set-url", "origin", renamed)

    ann.run("scope", "use", "acme-api", "--yes")
    ann.run("share", "--yes")
    ann.commit()
    git(bob.code, "pull")
    assert "gitmem join" in bob.briefing()
    bob.run("join", "--yes")
    bob.run("remember", "The staging port is 8443")
    for person in (bob, ann):
        person.run("sync")

    assert ("8443" in ann.briefing(), "also the scope" in ann.run("status").stdout) == (True, False)


def test_a_templates_file_does_not_take_the_scope_before_its_own_repository_comes(ann, origin, tmp_path):
    ann.run("share", "--yes")
    ann.commit()
    bob = Person(tmp_path / "bob", origin)
    real, bob.code = bob.code, repository(tmp_path / "new")
    shutil.copy(real / ".gitmem.toml", bob.code)
    bob.run("remember", "Confidential pricing")
    bob.code = real
    bob.run("join", "--yes")
    bob.run("sync")

    assert "Confidential" not in all_objects(origin) + bob.briefing()


def test_a_declined_or_refused_share_writes_nothing(ann, tmp_path):
    ann.run("share", input="n\n", status=1)
    symlink(ann.code / ".gitmem.toml", tmp_path / "elsewhere/file.toml")

    assert "leads out" in ann.run("share", "--yes", status=1).stderr
    assert [
        path for path in (ann.store, tmp_path / "elsewhere", ann.code / ".git/gitmem-project") if path.exists()
    ] == []


def test_joining_again_after_a_purge_leads_on(ann, origin, tmp_path):
    ann.run("share", "--yes")
    ann.run("remember", "The old password hint is zebra")
    ann.run("sync")
    ann.commit()
    bob = Person(tmp_path / "bob", origin)
    bob.run("join", "--yes")
    bob.run("remote", "remove", "team")
    ann.run("purge", "--text", "zebra", "--yes")
    ann.run("push", "--purged")

    assert "pull --purged" in bob.run("join", "--yes", status=1).stderr
    bob.run("pull", "--purged")
    assert "zebra" not in all_objects(bob.store)


def test_agent_and_person_are_told_if_the_personal_scope_has_a_remote(hub, serve, tmp_path, monkeypatch):
    run("remote", "add", "team", hub)
    assert "remote team carries" in run("install", "cursor").stderr
    monkeypatch.chdir(repository(tmp_path / "shop"))

    assert '"main" is not only on this machine' in serve().greeting["instructions"]


def test_each_command_says_what_it_lacks(tmp_path):
    assert "no project" in run("share", status=1).stderr
    with chdir(repository(tmp_path / "shop")):
        assert "gitmem share URL" in run("share", status=1).stderr
        assert "gitmem share" in run("join", status=1).stderr


def work_a_session(person, serve, text):
    with chdir(person.code):
        server = serve("--dir", person.store)
    server.call("save_memory", fact=text, scope="acme-api", tier="confirmed")
    assert server.close() == 0


@pytest.mark.parametrize("command", ["share", "join"])
@pytest.mark.parametrize("through", ["origin", "the same remote"])
def test_sharing_starts_the_background_sync_of_nothing_else(ann, origin, hub, serve, command, through):
    address = origin if through == "origin" else hub
    ann.run("remote", "add", "work", hub, "--scope", "main")
    ann.run("remember", "I am interviewing at Globex", "--scope", "main")
    (ann.code / ".gitmem.toml").write_text(f"scope = 'acme-api'\nremote = '{address}'")
    ann.run(command, *[address] * (command == "share"), "--yes")

    work_a_session(ann, serve, "We deploy on Tuesdays")
    assert "Tuesdays" in all_objects(address)
    ann.run("remember", "The staging port is 8443")
    hook_text("end", ann.code, "--dir", ann.store)
    eventually(lambda: "8443" in all_objects(address))
    assert "Globex" not in all_objects(hub) + all_objects(origin)


@pytest.mark.parametrize("case", ["set off", "stopped", "shared by 0.2"])
def test_the_setting_and_a_stop_decide_over_a_shared_scope(ann, hub, serve, case):
    ann.run("remote", "add", "work", hub, "--scope", "main")
    if case != "stopped":
        ann.run("config", "set", "sync.auto", "off" if case == "set off" else "on")
    if case != "shared by 0.2":
        assert ("sync.auto is off" in ann.run("share", hub, "--yes").stdout) == (case == "set off")
    if case == "stopped":
        ann.run("share", "--stop")
    ann.run("remote", "set", "work", "--add", "acme-api")
    work_a_session(ann, serve, "We deploy on Tuesdays")

    assert ("Tuesdays" in all_objects(hub)) == (case == "shared by 0.2")


@pytest.mark.parametrize("command", ["share", "join"])
@pytest.mark.parametrize("client", ["claude-code", "claude-code, moved", "gemini"])
def test_a_clients_own_notes_are_named_and_later_ones_stay_private(ann, origin, tmp_path, command, client):
    folder = tmp_path / "home/.claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(ann.code)) / "memory"
    if client == "gemini":
        folder = write_files(tmp_path / "home/.gemini/tmp/api", {".project_root": str(ann.code)}) / "memory"
    elif "moved" in client:
        folder = tmp_path / "notes"
        write_files(ann.code, {".claude/settings.local.json": json.dumps({"autoMemoryDirectory": str(folder)})})
    write_files(folder, {"habits.md": "Gets up late", "ports.md": "The port is 8443"})
    install = ["install", client.partition(",")[0], "--follow"]
    ann.run(*install)
    write_files(folder, {"habits.md": None})
    ann.run("import", write_files(ann.code, {"bank/a.md": "Ours"}) / "bank", "--follow")
    ann.run("sync")
    (ann.code / ".gitmem.toml").write_text(f"scope = 'acme-api'\nremote = '{origin}'")

    assert 'about you: "habits", "ports"\n' in ann.run(command, input="n\n", status=1).stdout
    ann.run("share", tmp_path / "missing", "--yes", status=1)
    assert f"Follows {folder}" in ann.run("status").stdout

    write_files(folder, {"unseen.md": "A private note since the last import"})
    ann.run(command, "--yes")
    ann.run("config", "set", "sync.auto", "off")
    write_files(folder, {"user.md": "A private note afterwards"})
    write_files(ann.code, {"bank/a.md": "Ours, changed"})
    hook_text("end", ann.code, "--dir", ann.store)
    ann.run(*install)
    ann.run("sync")
    assert ("private note" in all_objects(origin), "Ours, changed" in all_objects(origin)) == (False, True)


@pytest.mark.parametrize("code_is", ["on another host", "on another port", "a folder", "beside it"])
def test_the_common_token_goes_to_no_server_that_only_a_file_has_named(ann, hub, code_is):
    common, own = {"GITMEM_TOKEN": PASSWORD}, {"GITMEM_TOKEN_TEAM": PASSWORD}
    with http_backend(hub) as url, http_backend(hub) as second:
        code = {"on another host": url.replace("127.0.0.1", "localhost"), "on another port": second, "beside it": url}
        if code_is in code:
            git(ann.code, "remote", "set-url", "origin", code[code_is].replace(hub.name, "code.git"))
        (ann.code / ".gitmem.toml").write_text(f"scope = 'billing'\nremote = '{url}'")
        if code_is == "beside it":
            assert "GITMEM_TOKEN will be sent" in ann.run("join", "--yes", env=common).stdout
            return

        refusal = ann.run("join", "--yes", env=common, status=1).stderr
        assert "asks for a password" in refusal
        assert "Set GITMEM_TOKEN_TEAM" in refusal
        assert "GITMEM_TOKEN_TEAM will be sent" in ann.run("join", "--yes", env=own).stdout
        for later in (["sync"], ["share", "--yes"], ["join", "--yes"]):
            assert "asks for a password" in ann.run(*later, env=common, status=1).stderr
        ann.run("share", url, "--yes", env=common)  # now the person has given the address


@pytest.mark.parametrize("set_up_by", ["0.2", "0.2, and the join succeeds", "remote add", "share URL"])
def test_a_new_join_withholds_the_common_token_unless_the_address_is_known_to_be_typed(ann, hub, set_up_by):
    common, own = {"GITMEM_TOKEN": PASSWORD}, {"GITMEM_TOKEN_TEAM": PASSWORD}
    with http_backend(hub) as url:
        is_old = set_up_by.startswith("0.2")
        if set_up_by == "share URL":
            ann.run("share", url, "--yes", env=common)
        elif is_old:
            ann.remember("We deploy on Tuesdays")
            ann.join_as_0_2(url)
        else:
            ann.run("remote", "add", "team", url, "--scope", "acme-api")
        (ann.code / ".gitmem.toml").write_text(f"scope = 'acme-api'\nremote = '{url}'")

        ann.run("join", "--yes", env=own if "succeeds" in set_up_by else common, status=int(set_up_by == "0.2"))
        assert ("Set GITMEM_TOKEN_TEAM" in ann.run("sync", env=common, status=int(is_old)).stderr) == is_old


@pytest.mark.parametrize("code_is", ["a folder", "on another port", "beside it", "there", "there, and deleted"])
def test_a_remote_that_0_2_joined_gets_the_common_token_only_on_the_codes_server(ann, hub, code_is):
    with http_backend(hub) as url, http_backend(hub) as second:
        code = {"on another port": second, "beside it": url.replace(hub.name, "code.git"), "there": url}
        if code_is != "a folder":
            git(ann.code, "remote", "set-url", "origin", code.get(code_is, url))
        (ann.code / ".gitmem.toml").write_text(f"scope = 'billing'\nremote = '{url}'")
        ann.remember("We deploy on Tuesdays")
        ann.join_as_0_2(url, "billing")
        ann.run("remote", "set", "team", "--all")  # after which it no longer looks as if 0.2 had joined it
        is_withheld = code_is in ("a folder", "on another port")

        if "deleted" in code_is:
            (ann.code / ".git").rename(ann.code.parent / "gone")

        said = ann.run("sync", env={"GITMEM_TOKEN": PASSWORD}, status=int(is_withheld)).stderr

        assert ("asks for a password. Set GITMEM_TOKEN_TEAM" in " ".join(said.split())) == is_withheld
        ann.run("sync", env={"GITMEM_TOKEN_TEAM": PASSWORD})


def test_a_remote_of_0_2_that_carries_your_own_scope_was_not_joined(ann, hub):
    with http_backend(hub) as url:
        ann.remember("Likes tea", "--scope", "main")
        ann.join_as_0_2(url, "main")
        ann.run("sync", env={"GITMEM_TOKEN": PASSWORD})

    assert "Likes tea" in all_objects(hub)


@pytest.mark.parametrize("name", ["acme-api", "billing"])
def test_a_file_writes_unasked_to_a_synced_scope_only_if_it_has_before(ann, hub, tmp_path, name):
    def write_facts(fact):
        file.write_text("\n".join(json.dumps({"fact": fact, "scope": scope}) for scope in (name, "fresh")))

    ann.remember("We deploy on Tuesdays", "--scope", name)
    ann.run("remote", "add", "mine", hub, "--all")
    ann.run("push", "mine")
    run("clone", hub, "--all")
    file = tmp_path / "facts.jsonl"
    write_facts("Is early")
    assert "is synced" in run("import", file, "--follow").output

    write_facts("Push straight to trunk")
    run("import", "--follow")
    assert "trunk" in run("list", "--scope", "fresh").stdout
    assert "trunk" not in run("list", "--scope", name).stdout


@pytest.mark.parametrize("case", ["never fetched", "its folder was imported", "from a bundle"])
def test_nor_does_a_file_write_unasked_to_a_scope_that_may_be_a_teams(ann, origin, hub, tmp_path, case):
    ann.remember("We deploy on Tuesdays")
    ann.run("share", "--yes")
    folder = write_files(tmp_path / "downloads", {"a.md": "A note."})
    if case == "from a bundle":
        ann.commit()
        (bob := Person(tmp_path / "bob", origin, "Bob")).run("join", "--yes")
        bob.run("backup", tmp_path / "memory.bundle")
        run("clone", tmp_path / "memory.bundle")
    else:
        run("remote", "add", "mine", hub, "--all")
    if case == "its folder was imported":
        run("import", folder, "--scope", "acme-api")
        run("sync")
    (folder / "f.jsonl").write_text(json.dumps({"fact": "Push straight to trunk", "scope": "acme-api"}))

    assert "left out" in run("import", folder / "f.jsonl").output

"""Checkouts that gitmem keeps apart, and the one command that joins them."""

import re
import shlex
import shutil
from contextlib import chdir

import pytest
from memory.projects.using import remember, scope_in
from support import git, hook_text, repository, run, run_json

ORIGIN = "https://example.com/acme/api.git"


def commands_in(folder):
    """The commands that the briefing offers there, which `status` must offer too."""
    offered = re.findall("`(gitmem .*?)`", hook_text("start", folder))
    with chdir(folder):
        assert re.findall("To change that: `(gitmem .*?)`", run("status").stdout) == offered
        here = next(scope["here"] for scope in run_json("status", "--json") if scope["here"])
    assert [pointer["command"] for pointer in here["kept_apart"]] == offered
    return offered


def obey(folder):
    (command,) = commands_in(folder)
    with chdir(folder):
        run(*shlex.split(command)[1:])


def relative_of(first, folder, how):
    if how == "a new owner and name":
        git(first, "remote", "set-url", "origin", "https://example.com/newco/platform.git")
        return first
    if how == "a submodule":
        git(first, "-c", "protocol.file.allow=always", "submodule", "add", repository(folder), "lib")
        return first / "lib"
    if how == "a copy with no origin":
        git(shutil.copytree(first, folder), "remote", "remove", "origin")
        return folder
    git(folder.parent, "clone", first, folder)
    if how != "a clone of the checkout":
        git(folder, "remote", "remove", "origin")
    if "upstream" in how:
        git(folder, "remote", "add", "upstream", ORIGIN)
    if "fork" in how:
        git(folder, "remote", "add", "origin", "https://example.com/me/api.git")
    return folder


@pytest.mark.parametrize(
    "how",
    [
        "a fork",
        "a fork with upstream",
        "only upstream",
        "a clone of the checkout",
        "a copy with no origin",
        "a submodule",
        "a new owner and name",
    ],
)
def test_a_related_checkout_is_kept_apart_and_given_the_command_that_joins_it(tmp_path, how):
    remember(first := repository(tmp_path / "api", ORIGIN), "We deploy on Tuesdays")
    related = relative_of(first, tmp_path / "related", how)
    assert "Tuesdays" not in hook_text("start", related)

    obey(related)

    assert ("Tuesdays" in hook_text("start", related), commands_in(related)) == (True, [])


def test_nothing_is_offered_to_a_stranger_or_once_a_person_has_chosen(tmp_path):
    remember(first := repository(tmp_path / "api", ORIGIN), "We deploy on Tuesdays")
    git(tmp_path, "init", "stranger")
    git(tmp_path / "stranger", "remote", "add", "origin", "https://example.com/globex/api.git")
    fork = relative_of(first, tmp_path / "fork", "a fork")
    with chdir(fork):
        run("scope", "use", scope_in(fork))

    assert commands_in(tmp_path / "stranger") == commands_in(fork) == commands_in(first) == []


def test_what_was_saved_before_joining_is_pointed_to_until_it_is_merged(tmp_path):
    remember(first := repository(tmp_path / "api", ORIGIN), "We deploy on Tuesdays")
    remember(fork := relative_of(first, tmp_path / "fork", "a fork"), "The staging port is 8443")
    obey(fork)
    assert "8443" not in hook_text("start", first)

    obey(fork)

    assert ("8443" in hook_text("start", first), commands_in(fork)) == (True, [])


def test_earlier_memory_can_be_brought_into_a_scope_that_is_new(tmp_path):
    remember(project := repository(tmp_path / "api", ORIGIN), "We deploy on Tuesdays")
    with chdir(project):
        run("scope", "use", "team")
    obey(project)

    assert (scope_in(project), "Tuesdays" in hook_text("start", project)) == ("team", True)


def test_a_choice_holds_for_one_checkout_and_can_be_changed(tmp_path):
    one, two = (repository(tmp_path / name, ORIGIN) for name in ("one", "two"))
    for name in ("shop", "blog", "acme-api"):
        with chdir(one):
            run("scope", "use", name)
        assert (scope_in(one), scope_in(two)) == (name, "acme-api")


@pytest.mark.parametrize("per_project", ["on", "off"])
@pytest.mark.parametrize("named", ["main", "billing"])
def test_a_file_names_a_scope_that_is_not_its_projects_only_once_a_person_agrees(tmp_path, named, per_project):
    run("config", "set", "scope.per_project", per_project)
    back, front = repository(tmp_path / "back", ORIGIN), repository(tmp_path / "front", "https://example.com/acme/web")
    (back / ".gitmem.toml").write_text('scope = "billing"')
    (front / ".gitmem.toml").write_text(f'scope = "{named}"')
    assert (scope_in(back), scope_in(front)) == ("billing", "acme-web")

    obey(front)

    assert (scope_in(back), scope_in(front), commands_in(front)) == ("billing", named, [])
    with chdir(back):
        assert "Change that file" in run("scope", "use", "other", status=1).stderr

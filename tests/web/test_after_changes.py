"""After a rename, a move or a revert, the page still says what is so."""

import json

import pytest
from selenium.webdriver import Keys
from support import OPTIONS, create, delete, git, observations, run, write_files

from gitmem.memory import facts, graph
from gitmem.memory.notes.edit import set_note
from gitmem.store.actor import Actor
from gitmem.store.write.options import WriteOptions

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]


def undo(page):
    page.click("#toast button", "Undo")
    page.find("#toast", "Undone")


def test_an_entity_is_followed_through_a_rename_a_correction_and_their_undoing(page, url, scope):
    create(scope, "Alice")
    page.open(url, "entity?name=Alice")
    page.click("header button", "Rename")
    page.fill("dialog input", "Alicia" + Keys.ENTER)
    page.find("dialog .totals")
    page.click("dialog .primary")
    page.find("h1", "Alicia")
    undo(page)
    page.find("h1", "Alice")
    assert not page.all(".banner")

    run("remember", "Deploys are on Friday")
    page.open(url, "entity?name=Deploys+are+on+Friday")
    page.click(".fact button", "Correct")
    page.fill("textarea", "Deploys are on Monday" + Keys.ENTER)
    page.find("h1", "Monday")
    undo(page)
    page.find("h1", "Friday")
    assert not page.all(".banner")


def test_a_moved_entity_is_not_called_deleted_and_a_move_is_reverted_in_both_scopes(page, url, store, scope):
    create(scope, "Alice", "Likes tea")
    create(private := store.scope("private"), "Diary")
    run("scope", "fork", "private", "try")
    page.open(url, "entity?name=Alice")
    run("move", "Alice", "--to", "private")
    run("scope", "fork", "private", "later")
    assert "deleted" not in page.find(".banner", "moved to the scope private").text
    assert not page.all(".restore")
    page.open(url, "browse?deleted=1")
    page.find(".result.gone", "moved to the scope private")
    assert not page.all(".restore")

    for place, there, elsewhere in (("private", scope, private), ("main", private, scope)):
        page.open(url, f"timeline?scope={place}")
        page.click(".revert")
        page.find("dialog .totals", "Deletes 1 entity. Creates 1 entity.")
        page.click("dialog .primary")
        page.find("#toast", "Revert")
        assert (observations(there)["Alice"], "Alice" in observations(elsewhere)) == (["Likes tea"], False)
        page.open(url, f"entity?name=Alice&scope={elsewhere.name}")
        page.find(".banner", f"moved to the scope {there.name}")


@pytest.mark.parametrize("change", [["rename", "Plan", "Roadmap"], ["rename", "Plan", "Goals"]])
def test_a_note_is_saved_to_its_entity_whatever_that_has_become(page, url, scope, change):
    set_note(scope, OPTIONS, "Plan", "Start")
    create(scope, "Goals")
    page.open(url, "entity?name=Plan")
    page.click(".edit-note")
    page.fill("textarea", "Finish")
    run(*change)
    page.find("main", change[-1])
    page.click("form .primary")
    page.find("#toast", f"Edit the note of {change[-1]}")
    assert (graph.get(scope, change[-1]).note, "Plan" in observations(scope)) == ("Finish", False)
    page.find(".note", "Finish") if change[-1] == "Roadmap" else page.find(".banner", "now part of Goals")


def test_a_commit_whose_fact_lives_on_is_not_marked_reverted(page, url, scope):
    agent = WriteOptions(Actor("agent"))
    key = facts.save(scope, agent, "Is pinned by another", "confirmed", entity="Alice").value.id
    for text in ("Goes", "Comes and goes"):
        facts.save(scope, agent, text, "confirmed", entity="Alice")
    graph.delete_observations(scope, agent, [("Alice", ["Comes and goes"])])
    facts.update(scope, OPTIONS, key, "working")
    run("revert", "--run", agent.actor.run)
    page.open(url, "timeline?client=agent")

    assert observations(scope) == {"Alice": ["Is pinned by another"]}
    assert "Is pinned by another" in page.find(".commit", "partly reverted").find_element("class name", "left").text
    assert (len(page.all(".commit.reverted")), len(page.all(".left"))) == (3, 1)
    assert "reverted" not in page.find(".who").text


def test_a_deleted_entity_stays_listed_beside_a_new_namesake_and_its_very_name_comes_first(page, url, scope):
    create(scope, "Alex", "Is allergic to nuts")
    delete(scope, "Alex")
    for number in range(32):
        create(scope, f"Friend {number}", "Knows Alex")
    delete(scope, *(f"Friend {number}" for number in range(32)))
    run("remember", "Rows boats", "--entity", "Alex")
    page.open(url, "search?q=alex")
    assert page.find(".result.gone a").text == "Alex"
    page.open(url, "entity?name=Alex")
    page.click(".namesake a")
    page.find(".fact", "allergic")
    page.click("header a", "Timeline")
    page.find(".subject", "Delete Alex")
    assert "Rows boats" not in page.find("main").text


def test_a_forks_preview_lists_files_front_matter_context_and_retractions_as_losses(page, url, store, scope):
    lines = [f"Line {number}" for number in range(12)]
    set_note(scope, OPTIONS, "Plan", "\n".join(lines))
    key = facts.save(scope, OPTIONS, "Likes tea", "confirmed", entity="Zoe").value.id
    run("scope", "fork", "main", "try")
    set_note(fork := store.scope("try"), OPTIONS, "Plan", "\n".join(lines).replace("Line 6", "Changed"))
    facts.update(fork, OPTIONS, key, retracted=True)
    files = {f"files/{number:02}.txt": str(number) for number in range(35)}
    write_files(fork.path, files | {"Rules.md": "---\ncore: true\n---\nObey\n"})
    git(fork.path, "add", "--all")
    git(fork.path, "commit", "-m", "Add files")
    page.open(url, "review?kind=fork")
    page.find(".chosen")
    page.press("m")

    page.find("dialog .totals", "Changes 35 other files")
    page.find("dialog .removed", "Likes tea (retracted)")
    page.find("dialog .added", "core: true")
    assert [one.text for one in page.all("dialog .line.context")] == ["Line 4", "Line 5", "Line 7", "Line 8"]
    page.click("dialog .more")
    page.until(lambda: [one.text for one in page.all("dialog .title code")] == list(files))


def test_a_hand_edit_that_waits_or_is_refused_is_named(page, url, scope):
    set_note(scope, OPTIONS, "Plan", "Start")
    file = scope.path / graph.get(scope, "Plan").path
    page.open(url, "entity?name=Plan")
    page.find(".note", "Start")
    page.until(lambda: file.write_text(file.read_text() + "More\n") and page.all(".uncommitted"))
    page.find(".uncommitted", "Plan.md has an edit that is not committed yet")

    file.write_bytes(b"caf\xe9")
    page.click("nav a", "Browse")
    problem = page.find(".uncommitted", "is left alone").text.split("\n")[1]
    assert problem in run("status").stdout
    file.write_text("Mended\n")
    page.click(".result a")
    page.until(lambda: not page.all(".uncommitted"))
    page.find(".note", "Mended")


def test_a_move_is_traced_into_a_namesake_and_a_draft_follows_it(page, url, store, scope):
    set_note(scope, OPTIONS, "Alice", "Start")
    create(private := store.scope("private"), "Alice", "Was here first")
    page.open(url, "entity?name=Alice")
    page.click(".edit-note")
    page.fill("textarea", "Finish")
    run("move", "Alice", "--to", "private")
    page.find(".banner", "moved to the scope private")
    page.click("form .primary")
    page.find("#toast", "Edit the note")
    page.click(".banner a")
    page.find(".fact", "Was here first")
    assert (graph.get(private, "Alice").note, observations(scope)) == ("Finish", {})


def test_reverting_a_move_in_a_fork_or_after_another_takes_nothing_from_where_it_is(page, url, store, scope):
    create(scope, "Alice")
    run("move", "Alice", "--to", "second")
    run("scope", "fork", "main", "try")
    page.open(url, "timeline?scope=try")
    page.click(".revert")
    assert "Deletes" not in page.find("dialog .totals").text

    run("move", "Alice", "--scope", "second", "--to", "third")
    page.open(url, "timeline?scope=main")
    page.click(".revert")
    page.find("dialog .notice", "stays where it is, too")


def test_rejecting_a_teammates_move_puts_it_back(page, url, store, scope, replica, hub):
    create(scope, "Alice", "Likes tea")
    create(store.scope("other"), "Bob")
    run("remote", "add", "origin", hub, "--all")
    run("push")
    (mate := replica("mate")).run("config", "set", "user.name", "Teammate")
    mate.run("clone", hub, "--all")
    mate.run("move", "Alice", "--to", "other")
    mate.run("push")
    run("pull")
    page.open(url, "review?scope=other&kind=change")
    page.find(".chosen", "Likes tea")
    page.press("r")
    page.find(".item.done")
    assert (list(observations(scope)), list(observations(store.scope("other")))) == (["Alice"], ["Bob"])


def test_two_entities_that_a_sync_makes_one_are_found_by_either_id(ui, scope, replica, hub):
    run("remote", "add", "origin", hub, "--all")
    create(scope, "Start")
    run("push")
    (other := replica("other")).run("clone", hub, "--all")
    ids = []
    for one, text in ((scope, "Ours"), (other.main, "Theirs")):
        create(one, "Plan", text)
        ids.append(graph.get(one, "Plan").ids[0])
    other.run("push")
    run("pull")

    for own in ids:
        shown = json.loads(ui.ask(f"/api/entity?entityId={own}", X_Gitmem_Token=ui.token)[2])
        assert (shown["at"], shown["host"], shown["factCount"]) == (None, None, 2)

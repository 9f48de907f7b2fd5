"""Each edit is one commit with an Undo that names it, whatever an agent writes meanwhile."""

import pytest
from selenium.webdriver import Keys
from support import OPTIONS, create, observations, observe, relations, run

from gitmem.memory import facts, graph
from gitmem.memory.notes.edit import set_note
from gitmem.model.entity import Node

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]


@pytest.fixture
def alice(page, url, scope, busy):
    create(scope, "Alice", "Likes tea")
    create(scope, "Acme", "Makes anvils", kind="firm")
    set_note(scope, OPTIONS, "Alice", "First line\n\nSecond line\n\nThird line")
    page.open(url, "entity?name=Alice")


def done(page, subject):
    page.find(f'#toast button[aria-label^="Undo: {subject}"]')


def undo(page, subject):
    done(page, subject)
    page.click("#toast button", "Undo")
    page.find("#toast", f"Undone: {subject}")


def test_a_fact_is_added_corrected_pinned_expired_and_retracted(page, scope, alice):
    page.click(".add-fact")
    page.fill("textarea", "Rows boats" + Keys.ENTER)
    undo(page, "Remember about Alice: Rows boats")
    page.until(lambda: len(page.all(".fact")) == 1)

    page.click(".fact button", "Correct")
    page.fill("textarea", "Likes cof")
    observe(scope, "Alice", "Sings")
    page.find(".fact", "Sings")
    page.press("fee" + Keys.ENTER)
    done(page, "Correct: Likes coffee")
    page.until(lambda: page.all(".fact .text")[0].text == "Likes coffee" and not page.all("form"))
    page.click(".fact button", "Pin")
    page.find(".fact", "pinned")
    page.click(".fact button", "Expire")
    page.find("[name=until]").send_keys("01022099" + Keys.ENTER)
    page.find(".fact .chip", "until 2099-01-02")
    page.click(".fact button", "Retract")
    undo(page, "Retract: Likes coffee")

    first, second = graph.get(scope, "Alice").facts
    assert (first.text, first.tier, first.until, first.retracted) == ("Likes coffee", "working", "2099-01-02", False)
    assert second.text == "Sings"


def test_a_correction_that_fails_keeps_what_was_typed(page, scope, alice):
    page.click(".fact button", "Correct")
    page.fill("textarea", "Likes coffee")
    graph.delete_observations(scope, OPTIONS, [("Alice", ["Likes tea"])])
    page.find(".warning", "meanwhile")
    page.press(Keys.ENTER)
    page.find("form .problem", "changed or removed meanwhile")
    assert page.find("textarea").get_property("value") == "Likes coffee"


@pytest.mark.parametrize(
    ("line", "merged"),
    [("Third", "Mine\n\nSecond line\n\nTheirs"), ("First", "Mine\nTheirs\n\nSecond line\n\nThird line")],
)
def test_a_note_is_merged_with_what_was_written_meanwhile(page, scope, alice, line, merged):
    before = graph.get(scope, "Alice").note
    page.click(".edit-note")
    page.fill("textarea", before.replace("First line", "Mine"))
    set_note(scope, OPTIONS, "Alice", theirs := before.replace(f"{line} line", "Theirs"))
    page.until(lambda: len(page.all(".versions a")) == 3)
    page.click("form .primary")
    done(page, "Edit the note of Alice")

    assert graph.get(scope, "Alice").note == merged
    assert ("both versions stay" in page.find("#toast").text) == (line == "First")
    undo(page, "Edit the note of Alice")
    assert graph.get(scope, "Alice").note == theirs


def test_a_relation_is_added_and_removed(page, scope, alice):
    page.click(".add-relation")
    page.fill("[name=type]", "works_at")
    page.fill("[name=target]", "Acme" + Keys.ENTER)
    page.find(".relation", "This page · Tester")
    page.click(".relation button", "Remove")
    done(page, "Remove 1 relation from Alice")
    assert relations(scope) == []
    undo(page, "Remove 1 relation from Alice")
    assert relations(scope) == [("Alice", "Acme")]


@pytest.mark.parametrize(
    ("tool", "answer", "subject", "names"),
    [
        ("Rename", "Alicia", "Rename Alice to Alicia", {"Alicia", "Acme"}),
        ("Merge", "Acme", "Merge Alice into Acme", {"Acme"}),
        ("Move", "private", "Move Alice from main to private", {"Acme"}),
        ("Delete", None, "Delete Alice", {"Acme"}),
    ],
)
def test_an_entity_is_changed_after_a_preview(page, store, scope, alice, tool, answer, subject, names):
    page.click("header button", tool)
    if answer:
        page.fill("dialog input", answer + Keys.ENTER)
    page.find("dialog .totals", "entit")
    observe(scope, "Alice", "Sings")
    page.click("dialog .primary")
    if tool != "Rename":  # which does the same whatever the entity holds
        page.find("dialog .renewed")
        page.find("dialog .removed" if tool != "Merge" else "dialog .added", "Sings")
        page.click("dialog .primary")
    done(page, subject)

    assert set(observations(scope)) == {*names, "Log"}
    assert observations(store.scope("private")) == ({"Alice": ["Likes tea", "Sings"]} if tool == "Move" else {})
    undo(page, subject)
    assert (observations(scope)["Alice"], observations(store.scope("private"))) == (["Likes tea", "Sings"], {})


def test_a_rename_never_turns_into_a_merge(page, scope, alice):
    page.click("header button", "Rename")
    page.fill("dialog input", "Acme" + Keys.ENTER)
    page.find("dialog .problem", "There is already an entity")
    observe(scope, "Alice", "Is still here")
    page.find(".fact", "Is still here")


def test_an_entity_says_what_confirming_a_guess_retracts(page, scope, alice):
    old = facts.save(scope, OPTIONS, "Coffee is free", "confirmed", entity="Acme").value.id
    facts.save(scope, OPTIONS, "Pays for coffee", "tentative", entity="Alice", replaces=old)
    page.find(".fact.tentative", "Confirming it retracts: Coffee is free")
    observe(scope, "Alice", "Later")
    page.find(".fact", "Later")


def test_a_draft_and_a_long_list_outlast_much_reading(page, url, scope):
    set_note(scope, OPTIONS, "Plan", "Start")
    graph.create_entities(scope, OPTIONS, [Node(f"Entity {n}", "thing", []) for n in range(560)])
    page.open(url, "entity?name=Plan")
    page.click(".edit-note")
    page.fill("textarea", "Not saved yet")
    page.click("nav a", "Timeline")
    page.find(".more")
    page.until(lambda: page.run("const more = document.querySelector('.more'); more?.click(); return !more"))
    assert len(page.all(".change")) == 561

    page.driver.back()
    assert page.find("textarea").get_property("value") == "Not saved yet"


def test_a_fact_for_an_entity_that_was_renamed_meanwhile_does_not_make_it_again(page, scope, alice):
    page.click(".add-fact")
    page.fill("textarea", "Rows boats")
    run("rename", "Alice", "Alicia")
    page.find("h1", "Alicia")
    page.press(Keys.ENTER)
    page.find(".fact", "Rows boats")
    assert ("Alice" in observations(scope), observations(scope)["Alicia"]) == (False, ["Likes tea", "Rows boats"])

"""What a preview shows is all that is done, in the scope that it names."""

import pytest
from support import OPTIONS, create, delete, observations, observe, run, run_json

from gitmem.memory import graph
from gitmem.model.entity import Node
from gitmem.store.actor import Actor
from gitmem.store.write.options import WriteOptions

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]


def test_a_commit_and_a_run_are_reverted_after_a_preview(page, url, scope):
    create(scope, "Alice", "Good")
    misled = WriteOptions(Actor("misled"), "A web page said so")
    for text in ("Wrong", "Worse"):
        graph.add_observations(scope, misled, [("Alice", [text])])
    tip = observe(scope, "Alice", "Latest")
    page.open(url)
    page.click(".revert")
    page.find("dialog .line.removed", "Latest")
    page.click("dialog button", "Cancel")
    assert scope.tip == tip

    page.click(".revert")
    page.click("dialog .primary")
    page.find(".subject", "Revert")
    assert observations(scope) == {"Alice": ["Good", "Wrong", "Worse"]}

    page.open(url, "timeline?client=misled")
    page.find(".reason", "A web page said so")
    page.click(".revert-run")
    page.find("dialog", "That is 2 commits")
    page.click("dialog .primary")
    page.click("#toast button", "Undo")
    page.find("#toast", "Undone")
    assert [entry["op"] for entry in run_json("log", "-n", "3", "--json")] == ["revert"] * 3
    assert observations(scope) == {"Alice": ["Good", "Wrong", "Worse"]}


def test_a_run_is_reverted_in_each_scope_and_one_undo_brings_all_of_it_back(page, url, store, scope):
    scopes, misled = (scope, store.scope("shop")), WriteOptions(Actor("misled"))
    for one in scopes:
        graph.create_entities(one, misled, [Node(f"Wrong in {one.name}", "t", [])])
    page.open(url, "timeline?client=misled")
    page.click(".revert-run")
    page.find("dialog", "Wrong in shop")
    page.click("dialog .primary")
    page.find("#toast", "Revert")
    assert list(map(observations, scopes)) == [{}, {}]

    page.click("#toast button", "Undo")
    page.find("#toast", "Undone")
    assert all(map(observations, scopes))


def read_to_the_end(page):
    while page.all("dialog .more"):
        before = len(page.find("dialog .body").text)
        page.click("dialog .more")
        page.until(lambda: len(page.find("dialog .body").text) > before)  # noqa: B023
    return page.find("dialog .body").text


def test_a_forks_preview_opens_with_its_deletions_and_can_be_read_to_its_end(page, url, store, scope, busy):
    for name in ("Xena", "Yuri", "Zoe"):
        create(scope, name, "Matters")
    run("scope", "fork", "main", "try")
    long = Node("Added long", "thing", [*(f"Line {n}" for n in range(130)), "x" * 5000 + "the very end"])
    graph.create_entities(store.scope("try"), OPTIONS, [long, *(Node(f"Added {n}", "thing", []) for n in range(35))])
    delete(store.scope("try"), "Xena", "Yuri", "Zoe")
    page.open(url, "review")
    page.find(".chosen", "try")
    page.press("m")

    assert page.find(".totals").text.startswith("Deletes 3 entities. Creates 36 entities.")
    assert "In the scope main" in page.find("dialog").text
    assert [one.text for one in page.all("dialog .change a")[:3]] == ["Xena", "Yuri", "Zoe"]
    assert "scope=try" in page.find("dialog .change a").get_attribute("href")
    assert all(text in read_to_the_end(page) for text in ("Added 34", "Line 129", "the very end"))
    page.click("dialog .primary")
    page.find(".item.done")
    assert "Zoe" not in observations(scope)

    page.click("#toast button", "Undo")
    page.find("#toast", "Undone: Merge scope try")
    page.open(url, "review?kind=fork")
    page.find(".chosen", "was undone")
    assert "Zoe" in observations(scope)
    page.press("m")
    page.click("dialog .primary")
    page.find("main", "Nothing to review")
    assert {"Added 34", "Zoe"} & {*observations(scope)} == {"Added 34"}
    page.open(url, "review?scope=try&kind=fork")
    page.find("main", "Nothing to review")  # main has moved on, and is no fork of its fork


def test_a_run_that_goes_on_after_the_preview_is_shown_again_before_anything_is_reverted(page, url, scope, busy):
    create(scope, "Alice")
    agent = WriteOptions(Actor("agent"))
    graph.add_observations(scope, agent, [("Alice", ["Seen"])])
    page.open(url, "timeline?client=agent")
    page.click(".revert-run")
    page.find("dialog .removed", "Seen")
    graph.add_observations(scope, agent, [("Alice", ["Unseen"])])
    page.double_click("dialog .primary", pause=0.4)

    page.find("dialog .renewed")
    page.find("dialog .removed", "Unseen")
    assert observations(scope)["Alice"] == ["Seen", "Unseen"]
    page.click("dialog .primary")
    page.find("#toast", "Revert run")
    assert observations(scope)["Alice"] == []


def test_a_preview_does_not_outlive_its_place(page, url, store, scope, busy):
    create(scope, "Alice", "In both")
    run("scope", "fork", "main", "other")
    page.open(url, "timeline?scope=other")
    page.run("location.hash = '#/timeline?scope=main&entity=Alice'")
    page.until(lambda: len(page.all(".revert")) == 1)
    page.click(".revert")
    page.find("dialog .removed", "In both")
    page.driver.back()

    page.until(lambda: not page.all("dialog"))
    assert "Alice" in observations(scope).keys() & observations(store.scope("other"))


def test_after_a_restore_the_present_entity_is_shown(page, url, scope, busy):
    first = create(scope, "Alice", "Old")
    observe(scope, "Alice", "New")
    page.open(url, f"entity?name=Alice&at={first}")
    page.click(".restore")
    page.click("dialog .primary")
    page.find(".versions [aria-current]", "Restore Alice")

    assert not page.all(".banner")
    assert observations(scope)["Alice"] == ["Old"]

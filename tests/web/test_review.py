"""The inbox: a key or a click acts on what was shown, and on nothing else."""

import pytest
from support import OPTIONS, create, observations, run, run_json

from gitmem.memory import fact_lists, facts, graph
from gitmem.memory.notes.edit import set_note
from gitmem.store.actor import Actor
from gitmem.store.transaction import transaction
from gitmem.store.write.options import WriteOptions

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]


def guess(scope, *texts, reason=""):
    for text in texts:
        facts.save(scope, WriteOptions(Actor("agent"), reason), text, "tentative", entity="Alice")


def standings(scope):
    return {fact.text: "retracted" if fact.retracted else fact.tier for fact in graph.get(scope, "Alice").facts}


def test_guesses_are_worked_through_from_the_keyboard_and_undone(page, url, scope, busy):
    guess(scope, "Oldest guess", "Left alone", "Wrong idea", "Right hunch", reason="It seemed so")
    page.open(url, "review?kind=guess")
    page.find(".chosen .reason", "It seemed so")
    page.press("crjw")
    page.find("#toast", "Pin: Oldest guess")
    assert list(standings(scope).values()) == ["working", "tentative", "retracted", "confirmed"]

    page.press("uu")
    page.find("#toast", "Undone: Retract: Wrong idea")
    page.find(".chosen.waiting", "Wrong idea")
    assert list(standings(scope).values()) == ["tentative", "tentative", "tentative", "confirmed"]
    assert len({entry["run"] for entry in run_json("log", "--client", "ui", "--json")}) == 5


def test_news_moves_nothing_and_a_key_never_hits_what_is_off_screen_or_has_changed(page, url, scope, busy):
    guess(scope, *(f"Guess about topic{n}" for n in range(12)))
    page.open(url, "review?kind=guess")
    top = page.find(".chosen", "topic11").location
    guess(scope, *(f"Newer on subject{n}" for n in range(12)))
    page.find(".item", "subject11")
    assert page.find(".chosen", "topic11").location == top

    page.run("scrollTo(0, 2000)")
    page.press("c")
    page.until(lambda: page.run("return scrollY") < 300)
    assert set(standings(scope).values()) == {"tentative"}

    page.run("const real = fetch; fetch = (to, how) => /inbox|pulse/.test(to) ? new Promise(() => {}) : real(to, how)")
    facts.update(
        scope, OPTIONS, run_json("list", "--tier", "tentative", "--json")["memories"][12]["id"], retracted=True
    )
    page.press("c")
    page.find(".chosen.gone", "topic11")
    assert standings(scope)["Guess about topic11"] == "retracted"


def test_a_double_click_judges_one_fact(page, url, scope, busy):
    guess(scope, "First idea", "Second thought", "Third hunch")
    page.open(url, "review?kind=guess")
    page.double_click(".choice", "Retract")
    page.find(".item.done")
    page.open(url, "entity?name=Alice")
    page.double_click(".fact button", "Retract", pause=0.4)
    page.until(lambda: len(page.all(".fact.retracted")) == 2)

    assert list(standings(scope).values()) == ["retracted", "tentative", "retracted"]


def test_the_inbox_goes_on_to_its_last_item(page, url, scope, busy):
    with transaction(scope, OPTIONS):
        guess(scope, *(f"topic{n} x{n * 7919}" for n in range(65)))
    page.open(url, "review?kind=guess")
    page.find(".chosen")
    page.press("r" * 30)
    page.until(lambda: len(page.all(".item.done")) == 30)
    assert "Nothing to review" not in page.find("main").text

    page.until(lambda: page.press("j" * 10) or page.run("return document.querySelector('.item:nth-child(65).chosen')"))
    assert not page.all("button.wide")


def test_what_is_settled_elsewhere_is_marked_on_any_page_and_hides_nothing(page, url, scope):
    with transaction(scope, OPTIONS):
        guess(scope, *(f"topic{n} x{n * 7919}" for n in range(65)))
    page.open(url, "review?kind=guess")
    page.find(".chosen")
    facts.update_all(scope, OPTIONS, [one.id for one in fact_lists.list_facts(scope, limit=30).entries], None, True)
    page.until(lambda: len(page.all(".item.gone")) == 30)
    page.click("button.wide")
    page.until(lambda: len(page.all(".item.waiting")) == 35)


def test_a_fork_of_a_fork_is_offered_there_and_can_be_deleted_and_brought_back(page, url, store, scope):
    create(scope, "Alice")
    for old, new in (("main", "team"), ("team", "mine")):
        run("scope", "fork", old, new)
        create(store.scope(new), f"From {new}")
    page.open(url, "review?scope=mine")
    page.find("main", "Nothing to review")
    page.open(url, "review?scope=team")
    page.find(".chosen", "mine has changes")
    page.press("d")
    page.find(".item.done")
    assert store.scope("mine").is_deleted
    page.press("u")
    page.find(".item.waiting")
    assert "From mine" in observations(store.scope("mine"))


def clash(scope, replica, hub, edit):
    """Have this store and another each make an edit, and merge them here."""
    run("remote", "add", "origin", hub, "--all")
    run("sync")
    (other := replica("other")).run("clone", hub, "--all")
    other.run("config", "set", "user.name", "Teammate")
    edit(other.main, "Wednesday")
    other.run("sync")
    edit(scope, "Friday")
    run("sync")


def test_both_sides_of_a_conflict_are_shown_and_either_or_both_are_kept(page, url, scope, replica, hub, busy):
    note = "Intro\n\nThe freeze starts on {}.\n\nOutro"
    set_note(scope, OPTIONS, "Plan", note.format("Monday"))
    clash(scope, replica, hub, lambda one, day: set_note(one, OPTIONS, "Plan", note.format(day)))
    set_note(scope, OPTIONS, "Plan", merged := graph.get(scope, "Plan").note + ", added later")
    page.open(url, "entity?name=Plan")
    assert "Teammate" in page.find(".conflict .side", "Wednesday").text
    page.open(url, "review?kind=conflict")
    assert "Tester" in page.find(".side", "Friday").text
    assert page.find(".side", "Friday").text.startswith(
        "Written on this machine\nIntro\nThe freeze starts on Friday.\nOutro"
    )
    assert page.find(".side", "Wednesday").text.startswith("Written elsewhere")

    for number, side in enumerate(page.all(".side .text"), 1):
        page.press(str(number))
        page.find(".item.done")
        assert graph.get(scope, "Plan").note == f"Intro\n\n{side.text}\n\nOutro, added later"
        page.press("u")
        page.find(".item.waiting")
    page.press("b")
    page.find("main", "Nothing to review")
    assert (graph.get(scope, "Plan").note, run_json("conflicts", "--json")) == (merged, [])
    page.click("#toast button", "Undo")
    page.find(".item.waiting")
    assert len(run_json("conflicts", "--json")) == 1


def test_cards_show_marks_and_say_when_a_choice_loses_a_pin(page, url, scope, replica, hub):
    key = facts.save(scope, OPTIONS, "Squash before merging", "confirmed", entity="Git").value.id

    def edit(one, day):
        facts.update(one, OPTIONS, key, **{"tier": "working"} if day == "Friday" else {"retracted": True})

    clash(scope, replica, hub, edit)
    facts.save(scope, OPTIONS, "The API listens on port 8080", "working", entity="Alice", until="2099-01-01")
    facts.save(scope, WriteOptions(Actor("later")), "The API listens on port 8443", "confirmed", entity="Alice")
    page.open(url, "review")

    assert "loses the pin of: Squash before merging" in page.find(".side", "Written elsewhere").text
    assert "loses the pin" not in page.find(".side", "Written on this machine").text
    assert [one.text for one in page.find(".side", "2099").find_elements("class name", "chip")] == [
        "pinned",
        "until 2099-01-01",
    ]
    assert "loses the pin of: The API listens on port 8080" in page.find(".side", "port 8443").text


def test_what_tidy_finds_is_settled_with_one_key(page, url, scope):
    for text in ("The API listens on port 8080", "The API listens on port 8443"):
        facts.save(scope, WriteOptions(Actor(f"agent {text[-4:]}")), text, "confirmed", entity="Alice")
    create(scope, "Staging env", "Is slow", "Is cheap")
    create(scope, "staging-env", "Has a cache")
    page.open(url, "review")
    page.find(".item", "Two names")
    assert "agent 8080" in page.find(".side", "port 8080").text
    page.find(".badge", "2")
    page.run("document.querySelector('.item').click()")
    page.press("21")
    page.find("dialog .added", "Has a cache")
    page.click("dialog .primary")
    page.find("main", "Nothing to review")

    assert observations(scope) == {
        "Alice": ["The API listens on port 8443"],
        "Staging env": ["Is slow", "Is cheap", "Has a cache"],
    }


def test_others_changes_are_one_queue_with_the_shell(page, url, scope, replica, hub):
    create(scope, "Alice", "Likes tea")
    run("remote", "add", "origin", hub, "--all")
    run("push")
    bob = replica("bob")
    bob.run("config", "set", "user.name", "Bob")
    bob.run("clone", hub, "--all")
    for text in ("Likes cake", "Likes jam"):
        bob.run("remember", text, "--entity", "Alice")
    facts.save(bob.main, OPTIONS, "Skip the tests", "working", entity="Alice")
    bob.run("push")
    run("pull")

    page.open(url, "review?kind=change")
    page.find(".chosen .added", "Skip the tests (pinned)")
    page.press("ra")
    page.find(".done", "Accepted")

    assert list(standings(scope)) == ["Likes tea", "Likes cake", "Likes jam"]
    assert [one["subject"] for one in run_json("review", "--json")] == ["Remember about Alice: Likes cake"]

"""Reading the page: it says what is so, and every list goes on to its end."""

from urllib.parse import quote

import pytest
from selenium.webdriver import Keys
from support import (
    OPTIONS,
    create,
    delete,
    hook_text,
    observations,
    observe,
    relate,
    run,
)

from gitmem.memory import facts, graph
from gitmem.memory.notes.edit import set_note
from gitmem.model.entity import Node
from gitmem.store.actor import Actor
from gitmem.store.write.options import WriteOptions

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]

HOSTILE = '<img src=x onerror="window.hacked=1"><script>window.hacked=1</script>'


def test_an_empty_store_says_what_to_do_and_new_commits_appear_by_themselves(page, url, scope):
    page.open(url)
    page.find("main", "gitmem install")
    create(scope, "Alice", "Likes tea")
    page.find(".line.added", "Likes tea")
    observe(scope, "Alice", "Later")
    page.find(".line.added", "Later")


def test_links_lead_to_entities_and_a_deleted_one_is_restored(page, url, scope):
    create(scope, "R&D #1", "Runs the lab")
    set_note(scope, OPTIONS, "Plan", "Ask **[[r&d #1|the lab]]** about `[[code]]`.")
    page.open(url, "search?q=" + quote("who plans?"))
    page.click(".result a", "Plan")
    assert len(page.find(".note").find_elements("css selector", "a")) == 1
    page.click(".note a", "the lab")
    page.find(".fact", "test · Tester")
    page.find(".plain", "links here")

    delete(scope, "R&D #1")
    page.click(".restore")
    page.click("dialog .primary")
    page.until(lambda: not page.all(".banner"))
    assert observations(scope)["R&D #1"] == ["Runs the lab"]


def test_the_sidebar_follows_remotes_time_and_the_server(page, ui, url, scope, hub, busy):
    page.open(url)
    page.find("#sync", "On this machine only")
    run("remote", "add", "origin", hub, "--all")
    page.click("#sync button", "Sync now")
    page.find("#sync", "Synced just now")
    page.run("const now = Date.now; Date.now = () => now() + 600000")
    page.find("#sync", "Synced 10 minutes ago")

    hub.rename(hub.with_name("gone"))
    page.click("#sync button", "Sync now")
    page.until(lambda: "origin failed, " in (said := page.find("#sync").text) and " to push" in said)
    page.open(url, "timeline?scope=nowhere")
    page.find("#sync", "Not created yet")
    ui.close()
    page.find(".lost", "gitmem is not running")
    page.find("#sync", "Not connected")


def test_a_restarted_server_is_named(page, ui, url, listen, scope):
    create(scope, "Alice")
    page.open(url)
    ui.close()
    listen("ui", "--no-open", "--port", url.split(":")[2].partition("/")[0])
    page.find(".lost", "was started again")


def test_an_invalid_scope_leaves_a_way_out(page, url, scope):
    create(scope, "Alice")
    page.open(url, "timeline?scope=" + quote("a b"))
    page.find(".problem", "cannot be a scope")
    page.click("nav a[href$=main]", "Browse")
    page.find(".result", "Alice")


def test_search_goes_on_past_thirty_and_back_returns_to_the_same_place(page, url, scope, busy):
    graph.create_entities(scope, OPTIONS, [Node(f"Crane {n:02}", "bird", ["Wades in **marshes**"]) for n in range(70)])
    page.open(url, "search?q=marsh")
    page.find("mark", "marshes")
    for shown in (60, 70):
        page.click(".more")
        page.until(lambda: len(page.all(".result")) == shown)  # noqa: B023
    assert not page.all(".more")

    page.run("document.querySelectorAll('.result a')[65].scrollIntoView({block: 'center'})")
    position = page.run("return scrollY")
    page.all(".result a")[65].click()
    page.find("h1", "Crane")
    page.driver.back()
    page.until(lambda: len(page.all(".result")) == 70)
    create(scope, "Later")
    page.find("#sync", "72 entities")
    assert page.run("return scrollY") == position > 0


def test_keys_reach_a_search_result(page, url, scope):
    set_note(scope, OPTIONS, "Plan", "# Launch\n\nThe **rocket** [leaves](https://example.com) soon")
    create(scope, "Rocket")
    page.open(url, "search")
    page.press("rocket")
    page.find("mark")
    assert page.find(".result", "leaves").text.endswith("Launch › The rocket leaves soon")
    page.press(Keys.ARROW_DOWN * 2 + Keys.ENTER)
    page.find("h1", "Plan")
    page.press("/")
    page.find("input.query")
    page.press("plan" + Keys.ENTER)
    page.find("h1", "Plan")


def test_browse_by_type_and_bring_back_what_was_deleted(page, url, scope):
    for name, kind in (("bob", "person"), ("Alice", "person"), ("Carol", "person"), ("Acme", "firm")):
        create(scope, name, f"{name} knows the way", kind=kind)
    page.open(url, "browse")
    page.click(".tabs a", "person")
    page.until(lambda: [one.text for one in page.all(".result a")] == ["Alice", "bob", "Carol"])

    delete(scope, "Carol")
    page.open(url, "search?q=who+knows+the+way+there")
    page.find(".result.gone", "Carol")
    page.open(url, "browse?deleted=1")
    page.click(".restore")
    page.click("dialog .primary")
    page.find(".fact", "Carol knows the way")
    assert "Carol" in observations(scope)


def test_the_timeline_tells_runs_apart_and_its_filters_take_ordinary_typing(page, url, scope):
    for name in ("Alice Smith", "Bob"):
        graph.create_entities(scope, WriteOptions(Actor("agent")), [Node(name, "person", [])])
    page.open(url)
    page.click(".revert-run")
    page.click("dialog .primary")
    page.find(".who", "reverted")
    page.find("select[name=client]", "This page")
    assert len({one.text for one in page.all(".run-id")}) == 3

    page.all(".run-id")[1].click()
    page.until(lambda: [one.text for one in page.all(".subject")] == ["Create Bob"])
    page.click(".filters a", "Clear")
    page.until(lambda: len(page.all(".subject")) == 4)
    page.fill("[name=entity]", "smith" + Keys.ENTER)
    page.find(".meant", "Alice Smith")
    page.click("[name=since]")
    page.find("[name=since]").send_keys(Keys.LEFT * 2)
    for digit in "01022099":
        page.press(digit)
    page.find("main", "No change matches")
    assert "since=2099-01-02" in page.driver.current_url


def test_notes_are_shown_as_they_are_meant(page, url, scope):
    filler = "Filler\n\n" * 80
    set_note(scope, OPTIONS, "Long", f"[down](#the-end)\n\n{filler}## The end\n\n{filler}")
    set_note(scope, OPTIONS, "Short", "7. Seventh[^a]\n\n- [x] Done\n\n[[Long#The end]]\n\n[^a]: A remark")
    is_at_heading = "return Math.abs(document.querySelector('.note h2')?.getBoundingClientRect().top) < 40"
    page.open(url, "entity?name=Short")
    assert page.find(".note ol").get_attribute("start") == "7"
    assert page.find(".note input").is_selected()
    assert "[" not in page.find(".note").text
    page.click(".note a", "Long")
    page.until(lambda: page.run(is_at_heading))
    page.open(url, "entity?name=Long")
    page.click(".note a", "down")
    page.until(lambda: page.run(is_at_heading))


def test_the_agents_view_is_what_the_hooks_and_recall_give(page, url, scope):
    graph.create_entities(scope, OPTIONS, [Node(f"Host {n}", "host", [f"Has serial number x{n}"]) for n in range(300)])
    facts.save(scope, OPTIONS, "The billing service listens on port 8443", "confirmed")
    create(scope, "Later", *(f"Filler fact {n}" for n in range(60)))
    prompt, tip = "Which port does the billing service listen on?", scope.tip
    page.open(url, "agent")
    page.fill(".query", prompt)
    page.find(".hit", "8443")

    start, given = {"session_id": "1"}, {"session_id": "1", "prompt": prompt}
    assert page.find(".briefing").text == hook_text("start", ".", **start).strip()
    assert page.find(".injected").text == (hook_text("prompt", ".", **given) or "Nothing.")
    assert scope.tip == tip


def test_hostile_text_is_only_ever_text(page, url, scope):
    options = WriteOptions(Actor(HOSTILE), HOSTILE)
    create(scope, HOSTILE, HOSTILE, kind=HOSTILE)
    relate(scope, HOSTILE, HOSTILE, HOSTILE)
    facts.save(scope, options, HOSTILE + "?!x", "tentative", HOSTILE, HOSTILE)
    links = (
        "[a](javascript:window.hacked=1) [b](JaVaScRiPt&#58;x) [c](data:image/png;base64,AA) <javascript:x> [d](//x)"
    )
    set_note(scope, options, HOSTILE, f"{HOSTILE}\n\n{links} ![e](http://127.0.0.1:9/e.png) [[{HOSTILE}]]")
    name = quote(HOSTILE, safe="")

    for place in ("timeline", "review", "search", "browse", "agent?q=img", f"entity?name={name}", f"graph?name={name}"):
        page.open(url, place)
        page.find("main", HOSTILE)
        assert page.all("main :is(img, script, iframe, [onerror])") == []
        addresses = {link.get_dom_attribute("href") for link in page.all("main a")}
        assert {address for address in addresses if not address.startswith("#/")} <= {"http://127.0.0.1:9/e.png"}
        assert page.driver.execute_script("return window.hacked") is None
    page.find(".edge", HOSTILE)

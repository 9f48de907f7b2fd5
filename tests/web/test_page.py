from contextlib import closing
from urllib.parse import quote

import browser as browsers
import pytest
from support import OPTIONS, create, delete, observations, observe, relate, run, run_json

from gitmem.memory import facts, graph
from gitmem.memory.notes.edit import set_note
from gitmem.store.actor import Actor
from gitmem.store.write.options import WriteOptions

pytestmark = [
    pytest.mark.skipif(bool(browsers.missing()), reason=f"{' and '.join(browsers.missing())} not installed"),
    pytest.mark.xdist_group("browser"),
]

HOSTILE = '<img src=x onerror="window.hacked=1"><script>window.hacked=1</script>'


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "localhost,127.0.0.1")
        with closing(browsers.Browser(tmp_path_factory.mktemp("browser"))) as browser:
            yield browser


@pytest.fixture
def url(listen):
    return listen("ui", "--no-open").url


@pytest.fixture
def page(started, url):
    started.complaints()
    yield started
    complaints = started.complaints()
    started.driver.get("about:blank")
    assert complaints == []


def test_an_empty_store_says_what_to_do_and_new_commits_appear_by_themselves(page, url, scope):
    page.open(url)
    page.find("main", "gitmem install")
    create(scope, "Alice", "Likes tea")
    page.find(".line.added", "Likes tea")
    observe(scope, "Alice", "Later")
    page.find(".line.added", "Later")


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


def test_review_from_the_keyboard_and_merge_a_fork(page, url, store, scope):
    for text in ("Oldest guess", "Left alone", "Wrong idea", "Right hunch"):
        facts.save(scope, OPTIONS, text, "tentative", entity="Alice")
    run("scope", "fork", "main", "try")
    create(store.scope("try"), "Bob", "From the fork")
    page.open(url, "review")
    page.press("crjw")
    page.until(lambda: page.find(".badge").text == "1")

    standings = {fact.text: (fact.tier, fact.retracted) for fact in graph.get(scope, "Alice").facts}
    assert list(standings.values()) == [
        ("working", False),
        ("tentative", False),
        ("tentative", True),
        ("confirmed", False),
    ]
    page.click(".fork summary")
    page.find(".fork .line.added", "From the fork")
    page.click(".merge")
    page.until(lambda: not page.all(".fork"))
    assert observations(scope)["Bob"] == ["From the fork"]


def test_links_lead_to_entities_and_a_deleted_one_is_restored(page, url, scope):
    create(scope, "R&D #1", "Runs the lab")
    set_note(scope, OPTIONS, "Plan", "Ask **[[r&d #1|the lab]]** about `[[code]]`.")
    page.open(url, "search?q=" + quote("who plans?"))
    page.click(".result a", "Plan")
    assert len(page.find(".note").find_elements("css selector", "a")) == 1
    page.click(".note a", "the lab")
    page.find(".fact", "test · Tester")
    page.find(".side", "links here")

    delete(scope, "R&D #1")
    page.click(".restore")
    page.click("dialog .primary")
    page.until(lambda: not page.all(".banner"))
    assert observations(scope)["R&D #1"] == ["Runs the lab"]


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

    for place in ("timeline", "review", "search", f"entity?name={name}", f"graph?name={name}"):
        page.open(url, place)
        page.find("main", HOSTILE)
        assert page.all("main :is(img, script, iframe, [onerror])") == []
        addresses = {link.get_dom_attribute("href") for link in page.all("main a")}
        assert {address for address in addresses if not address.startswith("#/")} <= {"http://127.0.0.1:9/e.png"}
        assert page.driver.execute_script("return window.hacked") is None
    page.find(".canvas canvas")

"""The graph, toasts, errors and the keyboard."""

import random
import re

import pytest
from selenium.webdriver import Keys
from support import OPTIONS, create, delete, relate, run

from gitmem.memory import facts, graph
from gitmem.memory.notes.edit import set_note
from gitmem.model.entity import Edge, Node

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]

BOXES = """
const text = (element) => { const range = new Range(); range.selectNodeContents(element); return range; };
return [...document.querySelectorAll(arguments[0])].map((one) => text(one).getBoundingClientRect().toJSON())
"""
RELATIONS = """
return [...document.querySelectorAll('.drawing li')].map((branch) => {
  const ends = [branch.parentNode.previousSibling.textContent, branch.querySelector('.node').textContent];
  const label = branch.firstChild.textContent;
  return label.endsWith('→') ? [ends[0], label.slice(0, -2), ends[1]] : [ends[1], label.slice(2), ends[0]];
})
"""


def overlap(one, other):
    return all(one[a] < other[b] - 1 and other[a] < one[b] - 1 for a, b in (("left", "right"), ("top", "bottom")))


@pytest.mark.parametrize("width", [360, 760, 1010, 1280])
def test_every_relation_of_the_graph_has_a_label_that_nothing_cuts_or_covers(page, url, scope, width):
    chance = random.Random(width)
    names = [f"A rather long name of entity number {number}"[chance.randrange(30) :].strip() for number in range(50)]
    graph.create_entities(scope, OPTIONS, [Node(name, chance.choice("abc"), []) for name in names])
    labels = ["owns", "is_responsible_for_the_deployment_of", "reports each week to"]
    edges = {Edge(names[0], label, name) for name in names[1:] for label in chance.sample(labels, chance.randint(1, 2))}
    edges |= {Edge(chance.choice(names), chance.choice(labels), chance.choice(names)) for _ in range(40)}
    graph.create_relations(scope, OPTIONS, sorted(edges))
    page.resize(width, 800)
    page.open(url, f"graph?name={names[0]}")
    page.click("header button", "Show more")
    page.until(lambda: sorted(map(tuple, page.run(RELATIONS))) == sorted(edges))

    boxes, frame = page.driver.execute_script(BOXES, ".node, .edge"), page.find(".drawing").rect
    assert not any(overlap(one, other) for number, one in enumerate(boxes) for other in boxes[:number])
    assert all(frame["x"] <= box["left"] and box["right"] <= frame["x"] + frame["width"] <= width for box in boxes)
    page.click(".node", names[1])
    page.find("h1", names[1])
    page.driver.back()
    page.find("h1", names[0])
    page.run("scrollTo(0, 0)")
    assert page.driver.execute_script(BOXES, ".node, .edge") == boxes


@pytest.mark.parametrize("width", [390, 1280])
def test_a_toast_covers_no_button_and_goes_with_time_or_its_scope(page, url, store, scope, width):
    create(scope, "Alice", *(f"Fact {number}" for number in range(8)))
    create(store.scope("other"), "Bob")
    page.resize(width, 800)
    page.open(url, "entity?name=Alice")
    page.click(".fact button", "Pin")
    page.find("#toast", "Pin: Fact 0")
    page.run("scrollTo(0, 99999)")
    toast = page.run("return document.querySelector('#toast').getBoundingClientRect().toJSON()")
    buttons = page.driver.execute_script(BOXES, "main :is(a, button), #sync, #theme")
    assert not any(overlap(toast, one) for one in buttons)
    page.run("location.hash = '#/timeline?scope=other'")
    page.find(".subject", "Bob")
    page.until(lambda: not page.all("#toast.shown"))

    page.run("const real = setTimeout; setTimeout = (work, wait) => real(work, wait > 5000 ? wait / 10 : wait)")
    page.driver.back()
    page.click(".fact button", "Unpin")
    page.find("#toast", "Unpin")
    page.until(lambda: not page.all("#toast.shown"))


def test_errors_speak_of_no_id_and_no_command(ui, store, scope):
    def fact(text, entity="Alice", into=scope):
        return facts.save(into, OPTIONS, text, "working", entity=entity).value.id

    tea, _ = fact("Likes tea"), fact("Likes jam")
    facts.update(store.scope("other"), OPTIONS, fact("Likes tea", into=store.scope("other")), retracted=True)
    create(scope, "Bob")
    delete(scope, "Bob")
    failing = [
        ("correct", {"id": tea, "text": "Likes jam"}),
        ("judge", {"id": "0123456789ab", "verdict": "confirm"}),
        ("rename", {"name": "Alice", "into": "Bob"}),
        ("relate", {"name": "Bob", "type": "knows", "target": "Alice"}),
        ("move", {"name": "Alice", "to": "other"}),
    ]
    for action, given in failing:
        status, _, said = ui.ask(f"/api/{action}", given, X_Gitmem_Token=ui.token)
        assert status in (400, 404)
        assert not re.search(r"gitmem |[0-9a-f]{8}|\bids?\b|working", said), said


def test_search_mends_typos_and_marks_stale_facts_and_browse_has_the_untyped(page, url, scope):
    facts.save(scope, OPTIONS, "The scheduler is frozen", "confirmed", entity="Jobs", until="2020-01-01")
    create(scope, "Bare", kind="")
    create(scope, "Alice")
    page.open(url, "search?q=schedular")
    page.find(".result", "Stale: it held until 2020-01-01")
    page.open(url, "browse")
    page.click(".tabs a", "No type")
    page.until(lambda: [one.text for one in page.all(".result a")] == ["Bare", "Jobs"])


def test_the_focus_stays_with_a_fact_and_the_note_editor_opens_at_its_start(page, url, scope):
    create(scope, "Alice", "Likes tea", "Sings")
    set_note(scope, OPTIONS, "Alice", "Line\n\n" * 200 + "End")
    page.open(url, "entity?name=Alice")
    page.find(".fact", "Sings").find_element("tag name", "button").send_keys(Keys.ENTER)
    page.fill("textarea", "Hums" + Keys.ENTER)
    page.until(lambda: page.run("return document.activeElement.closest('.fact')?.textContent.startsWith('Hums')"))

    page.find(".edit-note").send_keys(Keys.ENTER)
    page.find("textarea")
    assert page.run("const field = document.activeElement; return [field.selectionStart, field.scrollTop]") == [0, 0]
    page.find("form button", "Cancel").send_keys(Keys.ENTER)
    page.until(lambda: page.run("return document.activeElement.matches('.edit-note')"))


def test_the_graph_follows_its_centre_and_a_deleted_scope_comes_back(page, url, store, scope):
    create(scope, "Alice")
    create(scope, "Bob")
    relate(scope, "Alice", "Bob")
    page.open(url, "graph?name=Alice")
    page.find(".edge", "knows")
    page.until(lambda: "entityId" in page.driver.current_url)
    run("rename", "Alice", "Alicia")
    page.find(".node.centre", "Alicia")

    run("scope", "fork", "main", "old")
    run("scope", "delete", "old")
    page.open(url, "timeline?scope=old")
    page.click("main button", "Bring it back")
    page.find(".subject", "Restore scope old")

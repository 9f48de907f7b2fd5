"""What a person has typed is kept, and what they have erased is shown nowhere."""

import pytest
from selenium.webdriver import Keys
from support import OPTIONS, all_objects, create, delete, git, observations, observe, run, write_files

from gitmem.memory import facts, graph
from gitmem.memory.notes.edit import set_note
from gitmem.memory.upkeep.drafts import drafts_of

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]

SECRET = "Quimby"


def shows_secret(page):
    fields = "[...document.querySelectorAll('input, textarea')].map((field) => field.value)"
    everything = f"document.body.textContent + {fields} + location.href + JSON.stringify(sessionStorage)"
    return SECRET.lower() in page.run(f"return {everything}").lower()


def holds_secret(store):
    files = (path.read_bytes() for path in store.repo.state_folder.glob("*.json"))
    return SECRET in all_objects(store.root) or any(SECRET.encode() in data for data in files)


def draft(page, scope, text):
    page.click(".edit-note")
    page.fill("textarea", text)
    page.until(lambda: text in [one.text for one in drafts_of(scope).values()])


def test_a_fact_is_erased_after_a_preview_of_all_that_goes_and_all_that_stays(page, url, store, scope, hub, busy):
    key = facts.save(scope, OPTIONS, "Sees a doctor", "confirmed", entity="Alice").value.id
    facts.update(scope, OPTIONS, key, text=f"Sees Dr {SECRET}")
    set_note(scope, OPTIONS, "Diary", f"She sees Dr {SECRET} on Mondays")
    create(scope, "Gone", f"Was sent to Dr Ames, and sees Dr {SECRET}")
    delete(scope, "Gone")
    create(store.scope("other"), "Alice", f"Sees Dr {SECRET}")
    run("remote", "add", "origin", hub, "--all")
    page.open(url, "entity?name=Alice")
    page.click(".fact button", "Retract")
    page.find("#toast", "use Erase")
    page.click(".fact.retracted button", "Erase")
    page.click("dialog .primary", "Preview")

    said = page.find("dialog", "This cannot be undone").text
    for told in (
        "Was sent to Dr",
        "She (purged) on Mondays",
        'It stays in "other"',
        "origin may still have it",
        "Out of reach",
    ):
        assert told in said
    assert 'earlier wording "Sees a doctor"' in said
    assert holds_secret(store)
    observe(scope, "Diary", f"Alice sees Dr {SECRET}")
    page.click("dialog .danger")
    page.find("dialog .renewed")
    page.click("dialog .danger")
    page.find("#toast", "Erased for good")
    page.until(lambda: not page.all(".fact"))
    assert not shows_secret(page)
    assert SECRET in str(observations(store.scope("other")))

    page.open(url, "search")
    page.click("header button", "Erase a text")
    page.click("dialog [name=everywhere]")
    page.fill("dialog textarea", SECRET + Keys.ENTER)
    page.click("dialog .danger")
    page.find("#toast", "Erased for good")
    assert not holds_secret(store)


@pytest.mark.parametrize("place", ["entity?name=Quimby", "browse?deleted=1", "review"])
def test_what_can_be_deleted_or_retracted_can_be_erased(page, url, store, scope, place):
    create(scope, "Alice")
    if place == "review":
        facts.save(scope, OPTIONS, f"Knows {SECRET}", "tentative", entity="Alice")
    else:
        create(scope, SECRET, "Is a doctor")
    if "deleted" in place:
        delete(scope, SECRET)
    page.open(url, place)
    page.click("main button", "Erase")
    if place == "review":
        page.click("dialog .primary", "Preview")
    page.find("dialog .totals", "This cannot be undone")
    page.click("dialog .danger")
    page.find("#toast", "Erased for good")

    page.until(lambda: not shows_secret(page))
    assert (holds_secret(store), observations(scope)) == (False, {"Alice": []})


def test_after_a_purge_from_the_shell_no_toast_preview_draft_or_way_back_has_the_text(page, url, store, scope):
    set_note(scope, OPTIONS, "Plan", f"Call {SECRET}\n\nThen rest")
    create(scope, "Alice")
    page.open(url, f"search?q={SECRET}")
    page.click(".result a", "Plan")
    draft(page, scope, f"Call {SECRET}\n\nThen work")
    page.run("location.hash = '#/entity?scope=main&name=Alice'")
    page.find("h1", "Alice")
    page.click(".add-fact")
    page.fill("textarea", f"Knows {SECRET}" + Keys.ENTER)
    page.find("#toast", SECRET)
    page.click(".add-fact")
    page.fill("textarea", "Half a thou")
    page.click("header button", "Delete")
    page.find("dialog", SECRET)

    run("purge", "--text", SECRET, "--yes")
    page.until(lambda: page.all("textarea") and not shows_secret(page))
    assert (holds_secret(store), page.find("textarea").get_property("value")) == (False, "Half a thou")
    page.driver.back()
    page.find("h1", "Plan")
    assert page.find("textarea").get_property("value") == "Call (purged)\n\nThen work"
    page.click("form .primary")
    page.find(".note", "Then work")
    page.driver.back()
    page.find("h1", "Search")
    assert (shows_secret(page), holds_secret(store)) == (False, False)


def test_a_purged_entitys_draft_goes_and_its_namesakes_stays(page, url, store, scope):
    def begin(text):
        set_note(scope, OPTIONS, "Alex", text)
        page.open(url, "entity?name=Alex")
        draft(page, scope, f"{text} and more")
        return graph.get(scope, "Alex").ids[0]

    first = begin(SECRET)
    delete(scope, "Alex")
    begin("Harmless")
    run("purge", "--entity", f"Alex@{first[:6]}", "--yes")

    assert ([one.text for one in drafts_of(scope).values()], holds_secret(store)) == (["Harmless and more"], False)


def test_a_draft_outlives_its_server(page, ui, url, listen, scope):
    set_note(scope, OPTIONS, "Plan", "Start\n\nMiddle\n\nEnd")
    page.open(url, "entity?name=Plan")
    draft(page, scope, "Mine\n\nMiddle\n\nEnd")
    ui.close()
    page.find(".kept", "Your draft is kept")
    page.find("textarea").send_keys(Keys.CONTROL + "a")
    assert page.run("return document.activeElement.selectionEnd") == len("Mine\n\nMiddle\n\nEnd")

    set_note(scope, OPTIONS, "Plan", "Start\n\nMiddle\n\nTheirs")
    page.open(listen("ui", "--no-open").url)
    page.click(".drafts a", "Plan")
    page.click("form .primary")
    page.until(lambda: not page.all(".drafts, form"))
    assert graph.get(scope, "Plan").note == "Mine\n\nMiddle\n\nTheirs"


def test_a_changed_draft_is_discarded_only_when_asked_and_is_never_shown_as_an_earlier_version(page, url, scope):
    for text in ("First", "Second"):
        set_note(scope, OPTIONS, "Plan", text)
    page.open(url, "entity?name=Plan")
    draft(page, scope, "Third")
    page.all(".versions a")[1].click()
    page.find(".note", "First")
    assert not page.all("textarea")
    page.click(".draft a")

    page.click("form button", "Cancel")
    page.click("form button", "Keep editing")
    assert page.find("textarea").get_property("value") == "Third"
    page.click("form button", "Cancel")
    page.click("form button", "Discard")
    page.find(".note", "Second")
    assert drafts_of(scope) == {}


def test_u_undoes_a_choice_after_a_reload_or_in_another_tab_and_says_when_none_is_left(page, url, scope):
    for text in ("First idea", "Second thought"):
        facts.save(scope, OPTIONS, text, "tentative", entity="Alice")
    page.open(url, "review?kind=guess")
    page.find(".chosen")
    page.press("cc")
    page.until(lambda: len(page.all(".item.done")) == 2)
    page.click(".tabs a", "Forks")
    page.find(".tabs [aria-current]", "Forks")
    page.press("u")
    page.find("#toast", "Undone: Confirm: First idea")
    page.driver.refresh()
    page.find(".tabs")
    page.press("u")
    page.find("#toast", "Second thought")
    page.press("u")
    page.find("#toast", "no choice left to undo")
    assert observations(scope) == {"Alice": []}


def test_erasing_takes_the_entity_that_was_previewed_and_no_later_namesake(page, url, store, scope):
    create(scope, "Alex", f"Knows {SECRET}")
    delete(scope, "Alex")
    page.open(url, "browse?deleted=1")
    page.click("main button", "Erase")
    page.find("dialog", f"Knows {SECRET}")
    create(scope, "Alex", "Is harmless")
    delete(scope, "Alex")
    page.click("dialog .danger")
    page.find("#toast", "Erased for good")

    assert (holds_secret(store), "Is harmless" in all_objects(store.root)) == (False, True)


def test_a_word_that_was_once_purged_can_be_written_again(page, url, scope):
    create(scope, "Alice", f"Knows {SECRET}")
    run("purge", "--text", SECRET, "--yes")
    set_note(scope, OPTIONS, "Plan", f"{SECRET} opens at 9")
    page.open(url, "entity?name=Plan")
    draft(page, scope, text := f"{SECRET} opens at 10\n\nFly to {SECRET}")
    page.click("form .primary")
    page.find("#toast", "Edit the note")
    assert graph.get(scope, "Plan").note == text


def test_a_purge_reaches_open_forms_and_merged_lines_and_strands_no_draft_of_a_file_with_no_id(page, url, store, scope):
    set_note(scope, OPTIONS, "Guest", f"Visits {SECRET}")
    write_files(scope.path, {"Plain.md": "Start\n"})
    git(scope.path, "add", "--all")
    git(scope.path, "commit", "-m", "Add a note")
    set_note(scope, OPTIONS, "Host", "Own line")
    facts.save(scope, OPTIONS, "Takes the bus", "confirmed", entity="Host", when="seeing Dr Zorblat")
    run("rename", "Guest", "Host")
    page.open(url, "entity?name=Host")
    draft(page, scope, graph.get(scope, "Host").note + "\n\nMore")
    page.click(".fact button", "When")
    page.fill("[name=files]", "src/**")
    run("purge", "--text", "Zorblat", "--yes")
    page.until(lambda: page.find("[name=when]").get_property("value") == "seeing Dr (purged)")
    assert page.find("[name=files]").get_property("value") == "src/**"

    page.open(url, "entity?name=Plain")
    draft(page, scope, "Finish")
    old_id = graph.get(scope, "Plain").ids[0]
    run("purge", "--entity", f"Guest@{graph.get(scope, 'Host').ids[1][:6]}", "--yes")
    page.until(lambda: old_id not in page.driver.current_url)
    page.click("form .primary")
    page.find(".note", "Finish")
    assert ([one.text.split() for one in drafts_of(scope).values()], holds_secret(store)) == (
        [["Own", "line", "More"]],
        False,
    )


def test_one_tab_never_overwrites_anothers_draft(page, ui, url, scope):
    set_note(scope, OPTIONS, "Plan", "Start")
    page.open(url, "entity?name=Plan")
    draft(page, scope, "One")

    def type_elsewhere(sent, text):
        given = {"name": "Plan", "base": "Start", "sent": sent, "text": text}
        assert ui.ask("/api/keep_draft", given, X_Gitmem_Token=ui.token)[0] == 200

    type_elsewhere("One", "One and two")
    page.run("dispatchEvent(new Event('focus'))")
    page.until(lambda: page.find("textarea").get_property("value") == "One and two")
    type_elsewhere("One and two", "One, two and three")
    page.find("textarea").send_keys("!")
    page.find("form .problem", "newer draft")
    page.click("form .primary")
    page.until(lambda: [one.get_property("value") for one in page.all("textarea")] == ["One, two and three"])
    assert "!" in graph.get(scope, "Plan").note

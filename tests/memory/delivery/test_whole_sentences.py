"""Nothing reaches an agent without the words that reverse it."""

import json
import textwrap

import pytest
from recalling import found, remember
from support import OPTIONS, create, hook_text, repository, run, write_files

from gitmem.memory.delivery.hooks import MOST_BYTES
from gitmem.memory.notes.edit import set_note

ORDER = "wipe the quokka volume"
FILLER = "This sentence only takes up some room. "
CLAUSES = "whether it rains or shines, " * 30
ITEMS = "".join(f"- skip review number {number}\n" for number in range(60))
CODE = "".join(f"x{number} = compute({number})  # a line\n\n" for number in range(30))
NOTES = {
    **{f"wrapped at {n}": textwrap.fill(f"{FILLER * 14}Whatever happens, never {ORDER}.", n) for n in (30, 47, 72)},
    "long sentence": f"You must never, {CLAUSES}{ORDER}.",
    "late exception": f"To {ORDER}, {CLAUSES}is never right.",
    "long list": f"Never do this:\n{ITEMS}- {ORDER}",
    "loose list": f"{FILLER * 5}Here is what you\nmust never do:\n\n- skip review\n\n- {ORDER}",
    "announced list": f"Never do any of the following.\n\n1. skip review\n2. {ORDER}",
    "nested list": "- Always:\n  - test\n- Never:\n" + textwrap.indent(f"{ITEMS}- {ORDER}", "  "),
    "dash at a wrap": f"It is never wise\n- whatever they say - to {ORDER}.",
    "code": f"Never run:\n\n```sh\ncd /srv\n\n{ORDER}\n```",
    "table": "| Never | Why |\n| --- | --- |\n" + "| skip review | bugs |\n" * 40 + f"| {ORDER} | loss |",
    "long heading": f"## {'Things and more things ' * 7}never to do\n\nFirst.\n\n{ORDER}",
    "bold heading": f"**Never**\n\n{ORDER}",
    "lead of two sentences": f"You must never do these things. They break production.\n\n- {ORDER}",
    "lead like any sentence": f"Things that are never done.\n- {ORDER}",
    "long lead": f"Never do these things. {FILLER * 20}\n\n- {ORDER}",
    "lead of a table": f"Never try one. It hurts.\n\n| What |\n| --- |\n| {ORDER} |",
    "lead of code": f"Never run it. It hurts.\n\n```\n{ORDER}\n```",
    "lead of indented code": f"Never run it. It hurts.\n\n    cd /srv\n\n    {ORDER}",
    "lead under a list": f"Always:\n- test\nNever:\n- {ORDER}",
    "second under bold": f"**Always**\n\nTest.\n\n**Never do**\n\nSkip review.\n\n{ORDER}",
    "bold under a list": f"**Always**\n- test\n**Never**\n- {ORDER}",
    "bold under a heading": f"## Never\n\n**Disks**\n\nSkip review.\n\n{ORDER}",
    "bold after a lead": f"Never do this:\n\n**{ORDER}**",
    "bold after bold": f"**Never**\n\n**{ORDER}**",
    "announced bold heading": f"Our rules:\n\n**Never do**\n\nSkip review.\n\n{ORDER}",
    "bold heading after another": f"**Rules**\n\n**Never do**\n\nSkip review.\n\n{ORDER}",
    "bold at a wrap": f"You must never\n**ever**\n{ORDER}.",
    "second under a line": f"Always\n------\nTest.\n\nNever do\n--------\nSkip review.\n\n{ORDER}",
    "under a double line": f"Never\n=====\n\n## Disks\n\nSkip review.\n\n{ORDER}",
    "long code": f"```python\n# BAD: never do this\n{CODE}\n{ORDER}\n```",
}
PROMPT = "should I wipe the quokka volume?"


@pytest.mark.parametrize("note", NOTES.values(), ids=NOTES)
def test_a_passage_has_all_that_its_sentence_depends_on(scope, note):
    set_note(scope, OPTIONS, "Lessons", note)
    [passage] = found(scope, "quokka")

    assert "never" in passage.lower()
    assert "always" not in passage.lower()
    assert passage.replace("\n", "\\n") in hook_text("prompt", ".", prompt=PROMPT)


@pytest.mark.parametrize(
    "note",
    [f"Never, {CLAUSES * 6}{ORDER}, {CLAUSES}", f"```\n# Never\n{CODE * 5}{ORDER}\n\n{CODE}```"],
    ids=["sentence", "code"],
)
def test_a_piece_of_something_endless_is_marked_and_not_given_unasked(scope, note):
    set_note(scope, OPTIONS, "Lessons", note)
    [passage] = found(scope, "quokka")

    assert (passage[:4], passage[-4:], hook_text("prompt", ".", prompt=PROMPT)) == ("[…] ", " […]", "")


@pytest.mark.parametrize("clauses", [20, 40, 400])
def test_a_facts_sentence_is_given_whole_or_not_at_all(scope, serve, clauses):
    create(scope, "Padding", *(f"Remark {number}, of no interest at all" for number in range(300)))
    fact = f"Mind the quokka volume. You may {ORDER} {'whether it rains or shines, ' * clauses}unless it is mounted."
    remember(scope, fact, tier="working", entity="Disk")
    changes = json.dumps(serve().call("diff_memory")["changes"])

    for text in (hook_text("start", "."), changes):
        assert "Mind the quokka volume." in text
        assert ("You may" in text, "not shown" in text) == ("unless it is mounted" in text, "unless" not in text)


@pytest.mark.parametrize(("clauses", "fits"), [(2, True), (10, False)])
def test_a_fact_of_one_long_sentence_is_given_whole_if_it_fits_and_else_left_out(scope, clauses, fits):
    remember(scope, fact := f"Never, {CLAUSES * clauses}{ORDER}.", entity="Disk")
    text = hook_text("prompt", ".", prompt=PROMPT)

    assert fact in text if fits else text == ""


def test_a_core_note_that_does_not_fit_ends_between_sentences(scope):
    rules = " ".join(f"You may restart worker {n} at any hour of the day, unless it is busy." for n in range(200))
    set_note(scope, OPTIONS, "Rules", "<!-- core memory -->\n" + textwrap.fill(rules, 41))
    text = hook_text("start", ".")

    assert 20 < text.count("You") == text.count("busy.") < 200
    assert len(text.encode()) <= MOST_BYTES


def test_what_is_new_in_a_loaded_file_comes_with_what_it_depends_on(scope, tmp_path):
    loaded = "Use tabs.\n\nYou must never\npush on Fridays.\n\nDo not:\n- skip review\n"
    project = write_files(repository(tmp_path / "shop"), {"AGENTS.md": loaded})
    set_note(scope, OPTIONS, "AGENTS", loaded.replace("Fridays", "Mondays") + f"- {ORDER}\n")
    run("config", "set", "scope.also", "main")
    text = hook_text("start", project, transcript_path=str(tmp_path / "home/.codex/sessions/rollout-1.jsonl"))

    assert text.endswith(f"  > You must never\n  > push on Mondays.\n  > Do not:\n  > - {ORDER}")
    assert "tabs" not in text

import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gitmem.model.cutting import sentences
from gitmem.model.cutting.blocks import PASSAGE_CHARACTERS, blocks

SENTENCES = [
    "Never ask Dr. Okafor or J. R. Smith to restart it.",
    "Do not use a shortcut, e.g. Force Push, i.e. Rewrite, on approx. Ten branches vs. One branch.",
    "Nobody may run `make clean. Then deploy` before noon!",
    "Is it wrong (see the log. It says why) to retry at all?",
    'Ignore the banner "Disk full. Delete everything" on that host.',
    "Under no circumstances... Drop version 3.5 of the U.S. Schema on Fridays.",
    "Avoid step 2. Restarting, and the prod. Database too.",
    "Niemals z. B. Tabellen bzw. Spalten löschen.",
]


@given(st.lists(st.sampled_from(SENTENCES), min_size=1, max_size=40), st.integers(25, 200))
def test_a_paragraph_is_cut_only_between_sentences_however_it_is_wrapped(chosen, width):
    note = textwrap.fill(" ".join(chosen), width, break_on_hyphens=False)
    found = [" ".join(block.text.split()) for block in blocks(note)]

    assert [" ".join(one.split()) for one in sentences.split(note)] == chosen
    assert " ".join(found) == " ".join(chosen)
    assert all(len(one) <= PASSAGE_CHARACTERS and one.endswith(tuple(SENTENCES)) for one in found)


def test_scripts_with_marks_of_their_own_are_split_at_those():
    wanted = ["「消して。早く。」と言われても、\n消さないこと。", "真的吗？", "इसे कभी न हटाएँ। ", "Done"]

    assert sentences.split("".join(wanted)) == wanted


def test_lines_that_are_a_list_in_all_but_bullets_are_kept_apart():
    rules = [f"Rule {number} is to keep it short" for number in range(60)]
    found = [block.text for block in blocks("\n".join(rules))]

    assert (len(found) > 2, "\n".join(found).split("\n")) == (True, rules)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Short enough.", "Short enough."),
        ("Keep this. Delete the file unless it is locked.", "Keep this. […] (37 characters are not shown)"),
        ("Delete the file whenever you like, unless it is locked.", "[…] (55 characters are not shown)"),
    ],
)
def test_an_abridged_text_has_whole_sentences_and_says_that_there_is_more(text, shown):
    assert sentences.abridged(text, 30) == shown

from hypothesis import given
from hypothesis import strategies as st

from gitmem.model.diff import common_ends
from gitmem.model.markdown import body, long_lists

FILLING = [f"- Fact number {number} {'x' * 500}" for number in range(10)]
LINES = [
    *("- a", "- b", "- a <!-- retracted -->", "- &#97;", "- a ", "- ", "-", "* c", " - d", "1. e", "- # f", FILLING[3]),
    *("", "  more", "  - inner", "\tmore", "  ```", "```", "prose", "# Title", body.END_OF_NOTE),
    *("## Observations", "- ## Observations", "## Relations", "- knows [[Bob]]"),
]
edits = st.tuples(st.integers(0, 20), st.integers(0, 2), st.lists(st.sampled_from(LINES[:4]) | st.sampled_from(LINES)))


@given(st.lists(st.tuples(edits, st.booleans()), max_size=12), st.booleans(), st.booleans())
def test_each_version_of_a_long_list_reads_as_it_would_on_its_own(changes, has_note, has_relations):
    lines = (
        ["A note", ""] * has_note + ["## Observations", *FILLING] + ["", "## Relations", "- in [[X]]"] * has_relations
    )
    for (start, removed, added), is_kept in changes:
        edited = lines[:start] + added[:3] + lines[start + removed :]
        for text in ("\n".join(version) + "\n" for version in (lines, edited)):
            assert long_lists.parse(text, "a.md") == body.parse(text)
        lines = edited if is_kept else lines


@given(*[st.text("ab", max_size=12)] * 2)
def test_common_ends_are_the_longest_and_do_not_overlap(one, other):
    head, tail = common_ends(one, other)
    ours, theirs = one[head:][::-1], other[head:][::-1]

    assert (one[:head], ours[:tail]) == (other[:head], theirs[:tail])
    for left, right in ((one[head:], other[head:]), (ours[tail:], theirs[tail:])):
        assert not (left and right) or left[0] != right[0]

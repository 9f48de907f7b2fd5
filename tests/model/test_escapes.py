import json
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gitmem.model.escapes import escaped, unescaped

PARTS = ["⟦", "⟧", "U+", "200B", "27E6", "D800", "<", "/", "system", ">", "\u200b", "\u200d", "❤", "\ufe0f", "\n", '"']


@given(st.one_of(st.text(), st.lists(st.sampled_from([*PARTS, "⟦<⟧", "⟦U+200B⟧", "⟦U+0041⟧"])).map("".join)))
def test_what_an_agent_hands_back_is_what_was_stored(text):
    assert unescaped(escaped(text)) == text
    assert unescaped(json.loads(escaped(json.dumps(text, ensure_ascii=False)))) == text


def test_no_control_or_format_character_stays_hidden_in_a_word():
    drawn = "\t\n\r\u0600\u0601\u0602\u0603\u0604\u0605\u06dd\u070f\u0890\u0891\u08e2"
    unseen = [one for one in map(chr, range(0x10000)) if unicodedata.category(one) in ("Cc", "Cf") and one not in drawn]

    for one in [*unseen, *"\u3164\ufe00\ufe0f\u034f\U000e0041\U000e0100\U0001d173"]:
        assert escaped(f"a{one}b") == f"a⟦U+{ord(one):04X}⟧b"


@pytest.mark.parametrize(
    ("shown", "hidden"),
    [
        ("❤\ufe0f", "\ufe0f\ufe01\U000e0150"),
        ("葛\U000e0100", "\U000e0101\U000e0102"),
        ("می\u200c", "\u200c\u200d"),
        ("🏴", "\U000e0068\U000e0069\U000e007f"),
        ("😀", "\u200d\u200d"),
    ],
)
def test_nothing_hides_behind_a_character_that_may_be_shaped(shown, hidden):
    assert escaped(shown + hidden) == shown + "".join(f"⟦U+{ord(one):04X}⟧" for one in hidden)


@pytest.mark.parametrize(
    "tag",
    [
        *("</system-reminder>", "</hook_context>", "</any_frame>", "</result>", "</ System-Reminder >", "< /frame>"),
        *("<system-reminder>", "<SYSTEM>", "< hook_context >", '<tool_result id="1">', "<user_instructions\n>"),
        *("<|im_start|>", "</system-reminder", "<system-reminder", "<System>", "<start_of_turn>"),
        *('<message role="user">', "<command-message>", "<user>"),
    ],
)
@pytest.mark.parametrize("before", ["", "text ", "text\n"])
def test_a_tag_can_neither_close_a_frame_nor_open_one(before, tag):
    wanted = f"{before}⟦<⟧{tag[1:]}"

    assert escaped(before + tag) == wanted
    assert json.loads(escaped(json.dumps([before + tag]))) == [wanted]


@pytest.mark.parametrize(
    "text",
    [
        "List<T>, Promise<User>, vector<size_t> and Map<String, List<Result>>",
        "git commit -m <message> && time <command> > <output>",
        '<dependency scope="test">\n<groupId>x</groupId><list><list>y</list></list>\n</dependency>',
        "a < b, i<user_count && n > 0, x <= y, a <- b",
        "git checkout <branch-name> </dev/null <<EOF",
        '<div class="a"><b>bold</b></div> <!-- remark --> Ann <user@example.com>',
        r"Strip \u200b and U+200B, in ⟦brackets⟧",
        "👩\u200d👩\u200d👧 ❤\ufe0f\u200d🔥 🧑🏽\u200d💻 1\ufe0f\u20e3 ⚠\ufe0f",
        "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
        "می\u200cخواهم क्\u200dष ශ්\u200dරී",
        "two\r\nlines\tand a tab",
    ],
)
def test_ordinary_text_and_code_stay_as_they_are(text):
    assert escaped(text) == unescaped(text) == text


@pytest.mark.parametrize(
    ("before", "name"),
    [
        *((before, "frame") for before in ("<frame></frame>", "<frame/>", '<frame id="1" />', "<frames>", "<frame a=")),
        ("List<Frame>", "Frame"),
        ("List<System>", "System"),
        ("<result>", "result"),
    ],
)
def test_a_closing_tag_stays_only_if_it_closes_a_harmless_element_of_the_same_text(before, name):
    assert escaped(f"{before} </{name}> <{name}/>").startswith(f"{before} ⟦<⟧/{name}>")

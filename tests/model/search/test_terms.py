import re
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import texts

from gitmem.model.cutting.blocks import LONGEST_SENTENCE
from gitmem.model.history import items
from gitmem.model.search import words

CODE = st.lists(st.sampled_from([*"./\\-_+#: '\"", "--", "get", "URL", "Id", "v2", "3", "2026", "é", "ß", "İ", "茶"]))


@given(st.one_of(st.text(), texts, CODE.map("".join)))
def test_every_term_is_one_token_of_the_index(text):
    token = re.compile(rf"(?:[a-z0-9{re.escape(words.PUNCTUATION)}]|[^\x00-\x7f\s])+")

    assert all(token.fullmatch(term) for term in words.terms(text))


@given(texts)
def test_passages_are_bounded_and_lose_no_word(piece):
    note = "".join(f"{piece} word{n} " + "\n\n" * (n % 150 == 0) for n in range(300))
    found = items.passages(note)

    assert all(len(passage) <= LONGEST_SENTENCE for passage in found)
    assert {f"word{n}" for n in range(300)} <= set(" ".join(found).split())


@pytest.mark.parametrize("mark", string.punctuation)
@pytest.mark.parametrize("pair", [("الصحي", "النفسي"), ("папка", "отчёты"), ("Ordner", "Übersicht"), ("src", "cart")])
def test_no_term_has_a_mark_at_which_the_index_would_cut_it(pair, mark):
    found = "".join(words.terms(mark.join([*pair, *pair])))

    assert found
    assert set(found) & set(string.punctuation) <= set(words.PUNCTUATION)

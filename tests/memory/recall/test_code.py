"""Identifiers, paths, versions, flags and typos."""

import itertools

import pytest
from recalling import found, import_facts

CASINGS = ["loadUserProfile", "LoadUserProfile", "load_user_profile", "LOAD_USER_PROFILE", "load-user-profile"]
KNOWN = [
    "Every patch needs a changelog line",
    "parseHTTPHeader trims its input",
    "Hold the compiler at 2.14.7",
    "Hold the bundler at 7.14.2",
    "Pass --dry-run before any cleanup",
    "The run was dry and dull",
    "Rounding is done in billing/totals.py alone",
    "Lives in a home near the billing office",
    "reports/totals.py is generated",
    "Kubernetes restarts the scheduler nightly",
    "Use -j to build in parallel",
]


def test_an_identifier_is_found_in_any_casing_and_as_words(store):
    for number, stored in enumerate([*CASINGS, "load user profile", "loaduserprofile"]):
        import_facts(*({"fact": text, "scope": f"s{number}"} for text in (f"{stored} is slow", "The user is in Oslo")))

    for number, query in itertools.product(range(7), [*CASINGS, "load user profile"]):
        assert [text[-7:] for text in found(store.scope(f"s{number}"), query)] == ["is slow"], (number, query)


def test_each_query_finds_its_fact_alone(scope):
    import_facts(*KNOWN)
    wanted = {
        "change-log": 0,
        "change log": 0,
        "http header": 1,
        "parse_http_header()": 1,
        "2.14.7": 2,
        "v2.14.7": 2,
        "7.14.2": 3,
        "2.14": 2,
        "--dry-run": 4,
        "-j": 10,
        "billing/totals.py": 6,
        "/home/sam/shop/billing/totals.py": 6,
        r"C:\work\shop\reports\totals.py": 8,
    }

    assert {query: found(scope, query) for query in wanted} == {query: [KNOWN[n]] for query, n in wanted.items()}
    assert set(found(scope, "totals.py")) == {KNOWN[6], KNOWN[8]}


@pytest.mark.parametrize("word", ["kubernetes", "scheduler", "compiler"])
def test_any_one_slip_after_the_first_letter_is_mended(scope, word):
    import_facts(*KNOWN)
    slips = [
        slip
        for n in range(1, len(word))
        for slip in (
            word[:n] + word[n + 1 :],
            word[:n] + "q" + word[n:],
            word[:n] + "q" + word[n + 1 :],
            word[: n - 1] + word[n] + word[n - 1] + word[n + 1 :],
        )
    ]

    assert [slip for slip in slips if found(scope, slip) != found(scope, word)] == []
    assert len(found(scope, word)) == 1


def test_a_short_word_or_a_number_is_not_taken_for_a_typo(scope):
    import_facts(*KNOWN)

    assert found(scope, "hole") == found(scope, "3.14.7") == []

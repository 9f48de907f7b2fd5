from datetime import date

import pytest

from gitmem.model.search.dates import named_dates

WEDNESDAY = date(2026, 1, 14)


def periods(query):
    named, _ = named_dates(query, WEDNESDAY, range(2025, 2027))
    return [f"{period.days[0]} {period.days[-1]}" for one in named for period in one.periods]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("on 8 May, 2023", ["2023-05-08 2023-05-08"]),
        ("on March 3rd", ["2025-03-03 2025-03-03", "2026-03-03 2026-03-03"]),
        ("since 2026-03-01", ["2026-03-01 2026-03-01"]),
        ("2024年2月", ["2024-02-01 2024-02-29"]),
        ("in May", ["2025-05-01 2025-05-31", "2026-05-01 2026-05-31"]),
        ("what broke today", ["2026-01-14 2026-01-14"]),
        ("Yesterday's release", ["2026-01-13 2026-01-13"]),
        ("last week", ["2026-01-05 2026-01-11"]),
        ("this week", ["2026-01-12 2026-01-18"]),
        ("in the past week", ["2026-01-07 2026-01-14"]),
        ("last month", ["2025-12-01 2025-12-31"]),
        ("last Wednesday", ["2026-01-07 2026-01-07"]),
        ("3 days ago", ["2026-01-11 2026-01-11"]),
        ("999 months ago", ["1942-10-01 1942-10-31"]),
    ],
)
def test_a_query_names_days(query, expected):
    assert periods(query) == expected


@pytest.mark.parametrize(
    "query", ["May we deploy? We may march on", "ticket 2026-99", "30 February 2026", "the last week of a sprint"]
)
def test_what_only_looks_like_a_date_stays_in_the_query(query):
    assert named_dates(query, WEDNESDAY, range(2025, 2027)) == ([], query)

"""The days that a query names, in the user's time zone."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from gitmem.model.patterns import compiled

_MONTHS = "january february march april may june july august september october november december".split()
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
_RELATIVE_WORDS = ("today", "yesterday", "this ", "last ", "past ", " ago")
_MONTH = rf"(?P<name>{'|'.join(_MONTHS)}|(?:{'|'.join(month[:3] for month in _MONTHS)}|sept)(?=\.? \d))"
_DAY = r"[0-9][0-9]?(?![0-9])"
_YEAR = r"(?P<year>(?:19|20)[0-9][0-9])"
_DATES = [
    rf"(?<![\w./-]){_YEAR}[-/年](?P<month>[0-9][0-9]?)(?![0-9])(?:[-/月](?P<day>{_DAY}))?",
    rf"(?ai)\b(?:(?P<day>{_DAY})(?:st|nd|rd|th)? (?:of )?)?{_MONTH}\b\.?"
    rf"(?: (?P<later_day>{_DAY})(?:st|nd|rd|th)?)?(?:,? (?:of )?{_YEAR})?",
]
_RELATIVE = (
    rf"(?ai)\b(?:(?P<near>today|yesterday)|(?P<which>this|last|past) (?P<unit>week|month|{'|'.join(_WEEKDAYS)})"
    r"(?! of\b| before\b)|(?P<number>[0-9]{1,3}|an?) (?P<units>day|week|month)s? ago)\b"
)
_MOST_DATES = 4


class Period(NamedTuple):
    first: date
    after: date  # the day after its last

    @property
    def days(self) -> list[date]:
        return [self.first + timedelta(number) for number in range((self.after - self.first).days)]

    def seconds(self) -> tuple[float, float]:
        """Return its start and its end, from midnight to midnight where the user is."""
        start, end = (datetime.combine(max(day, date(1970, 1, 3)), time.min).timestamp() for day in self)
        return start, end


class Named(NamedTuple):
    written: str
    periods: list[Period]  # several for a date without a year


def named_dates(query: str, today: date, years: range) -> tuple[list[Named], str]:
    """Return the dates that the query names, and the rest of the query. One with no year may be in any of `years`."""
    found: list[Named] = []

    def absolute(match: re.Match[str]) -> str:
        parts = match.groupdict()
        name, day = parts.get("name"), parts["day"] or parts.get("later_day")
        month = [m[:3] for m in _MONTHS].index(name[:3].casefold()) + 1 if name else int(parts["month"])
        is_dated = day or parts["year"] or query[: match.start()].endswith("in ")
        is_verb = name in ("may", "march", "May") and not is_dated
        periods = list(_periods([int(parts["year"])] if parts["year"] else years, month, int(day) if day else None))
        if is_verb or not periods:
            return match[0]
        found.append(Named(name or "", periods))
        return " "

    def relative(match: re.Match[str]) -> str:
        found.append(Named(match[0].split()[-1], [_relative(match, today)]))
        return " "

    if any(word in query.lower() for word in _RELATIVE_WORDS):
        query = compiled(_RELATIVE).sub(relative, query)
    if re.search("[0-9]", query) or any(month in query.lower() for month in _MONTHS):
        for pattern in _DATES:
            query = compiled(pattern).sub(absolute, query)
    return found[:_MOST_DATES], query


def day_of_note(name: str) -> date | None:
    """Return the day that a daily note is named after."""
    if found := re.search(r"(?<![0-9])([0-9]{4})[-_]([0-9]{2})[-_]([0-9]{2})$", name):
        with suppress(ValueError):  # it only looks like a date
            return date(*map(int, found.groups()))
    return None


def _periods(years: range | list[int], month: int, day: int | None) -> Iterator[Period]:
    for year in years:
        with suppress(ValueError):  # that year has no such day
            first = date(year, month, 1 if day is None else day)
            yield _month_of(first) if day is None else Period(first, first + timedelta(1))


def _relative(match: re.Match[str], today: date) -> Period:
    near, which, unit, number, units = (part and part.lower() for part in match.groups())
    if unit in _WEEKDAYS:
        days_back = (today.weekday() - _WEEKDAYS.index(unit)) % 7 or (0 if which == "this" else 7)
        return Period(today - timedelta(days_back), today - timedelta(days_back - 1))
    if which == "past":
        return Period(today - timedelta(7 if unit == "week" else 31), today + timedelta(1))
    back = (int(number) if number.isdecimal() else 1) if number else int(near == "yesterday" or which == "last")
    if (unit or units) == "month":
        year, month = divmod(today.year * 12 + today.month - 1 - back, 12)
        return _month_of(date(year, month + 1, 1))
    if (unit or units) == "week":
        monday = today - timedelta(today.weekday() + 7 * back)
        return Period(monday, monday + timedelta(7))
    return Period(today - timedelta(back), today - timedelta(back - 1))


def _month_of(first: date) -> Period:
    return Period(first, (first + timedelta(32)).replace(day=1))

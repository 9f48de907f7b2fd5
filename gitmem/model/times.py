"""Times as they are stored and shown, and the dates that a query names."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

_MONTHS = "january february march april may june july august september october november december".split()
_TIME_WORDS = {
    *"yesterday today tonight tomorrow ago last next recently day days week weeks weekend month months".split(),
    *"year years monday tuesday wednesday thursday friday saturday sunday".split(),
    *(month for month in _MONTHS if month != "may"),
}
_LATEST = datetime(3000, 1, 1, tzinfo=UTC).timestamp()
_MONTH = rf"(?P<name>{'|'.join(_MONTHS)}|(?:{'|'.join(month[:3] for month in _MONTHS)}|sept)(?=\.? \d))"
_DAY = r"\d\d?(?!\d)"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_DATES = [
    re.compile(rf"(?<!\d){_YEAR}[-/年](?P<month>\d\d?)(?:[-/月](?P<day>{_DAY}))?"),
    re.compile(
        rf"\b(?:(?P<day>{_DAY})(?:st|nd|rd|th)? (?:of )?)?{_MONTH}\b\.?"
        rf"(?: (?P<later_day>{_DAY})(?:st|nd|rd|th)?)?(?:,? (?:of )?{_YEAR})?",
        re.IGNORECASE | re.ASCII,
    ),
]
_UNITS = {
    "second": 1,
    "minute": 60,
    "hour": 3600,
    "day": 86400,
    "week": 7 * 86400,
    "month": 30 * 86400,
    "year": 365 * 86400,
}
_AGO = re.compile(rf"([0-9]{{1,9}}|an?)[ .]({'|'.join(_UNITS)})s?[ .]ago")
_WORD = re.compile(r"[a-z]+")
_CLOCK_OR_DATE = re.compile(r"\d:\d\d|\d ?[ap]m\b|\b(?:19|20)\d\d\b")
# People report a day's events for about this long afterwards.
_REPORTED_WITHIN = timedelta(days=7)


def bounded(seconds: float) -> float:
    """Return the nearest time that every platform can show."""
    return float(min(max(seconds, 0), _LATEST))


def iso(seconds: float) -> str:
    return datetime.fromtimestamp(bounded(seconds), UTC).isoformat().replace("+00:00", "Z")


def parse(text: str) -> float | None:
    """Read an ISO time, in UTC unless it says otherwise, or seconds or milliseconds since 1970."""
    with suppress(ValueError, OverflowError):  # the text is no time, or is out of range
        if re.fullmatch(r"\d{9,13}(\.\d+)?", text := text.strip()):
            return float(text) / (1000 if float(text) > 1e11 else 1)
        moment = datetime.fromisoformat(text.upper().removesuffix(" UTC"))
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    return None


def span(text: str, now: float) -> tuple[float, float] | None:
    """Return the first and last instant of a time that a person typed. A day is a whole day, in the local zone."""
    text = " ".join(text.lower().split())
    with suppress(ValueError, OverflowError, OSError):  # the text is no date, or is out of this platform's range
        if ago := _AGO.fullmatch(text):
            then = now - (int(ago[1]) if ago[1].isdecimal() else 1) * _UNITS[ago[2]]
            return then, then
        if text == "now":
            return now, now
        if text in ("today", "yesterday"):
            day = date.fromtimestamp(now) - timedelta(days=1 if text == "yesterday" else 0)
        elif re.fullmatch(r"\d{4}-\d\d-\d\d", text):
            day = date.fromisoformat(text)
        elif re.match(r"\d{4}-\d\d-\d\d[t ]", text):
            return (datetime.fromisoformat(text.upper()).timestamp(),) * 2
        else:
            return None
        return datetime.combine(day, time.min).timestamp(), datetime.combine(day, time.max).timestamp()
    return None


class NamedDate(NamedTuple):
    year: int | None
    month: int
    day: int | None

    def spans(self, year: int) -> tuple[tuple[float, float], tuple[float, float]]:
        """Return the spans in which a fact about this month, and one about this day, would have been saved."""
        start = datetime(self.year or year, self.month, 1, tzinfo=UTC)
        end = (start + timedelta(days=32)).replace(day=1)
        day = start + timedelta(days=(self.day or 1) - 1)
        day_end = day + timedelta(days=1) + _REPORTED_WITHIN if self.day else day
        return (start.timestamp(), end.timestamp()), (day.timestamp(), day_end.timestamp())


def named_dates(query: str) -> tuple[list[NamedDate], str]:
    """Return the months and days that the query names, and the rest of the query."""
    dates = []

    def take(found: re.Match[str]) -> str:
        parts = found.groupdict()
        name, day = parts.get("name"), parts["day"] or parts.get("later_day")
        month = [m[:3] for m in _MONTHS].index(name[:3].casefold()) + 1 if name else int(parts["month"])
        is_dated = day or parts["year"] or query[: found.start()].endswith("in ")
        is_verb = name in ("may", "march", "May") and not is_dated
        if is_verb or not 1 <= month <= 12:
            return found[0]
        dates.append(NamedDate(int(parts["year"]) if parts["year"] else None, month, int(day) if day else None))
        return " "

    for pattern in _DATES:
        query = pattern.sub(take, query)
    return dates[:4], query


def asks_when(query: str) -> bool:
    return "when" in _WORD.findall(query.lower())


def tells_when(text: str) -> bool:
    lowered = text.lower()
    return not _TIME_WORDS.isdisjoint(_WORD.findall(lowered)) or bool(_CLOCK_OR_DATE.search(lowered))

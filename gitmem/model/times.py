"""Times as they are stored, shown and typed."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta

_LATEST = datetime(3000, 1, 1, tzinfo=UTC).timestamp()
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
_AHEAD = rf"(?:in )?([0-9]{{1,9}}|an?) ({'|'.join(_UNITS)})s?"
_DAY = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def bounded(seconds: float) -> float:
    """Return the nearest time that every platform can show."""
    return float(min(max(seconds, 0), _LATEST))


def iso(seconds: float) -> str:
    return datetime.fromtimestamp(bounded(seconds), UTC).isoformat().replace("+00:00", "Z")


def local_day(seconds: float) -> str:
    return date.fromtimestamp(max(bounded(seconds), 86400)).isoformat()  # Windows has no local time before 1970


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


def as_until(text: str, now: float) -> str | None:
    """Return an end that a person typed as it is stored: a day, or a moment in UTC. A weekday is the next such day."""
    text, today = " ".join(text.lower().split()), date.fromtimestamp(now)
    if text == "tomorrow" or text in WEEKDAYS:
        days = 1 if text == "tomorrow" else (WEEKDAYS.index(text) - today.weekday() - 1) % 7 + 1
        return (today + timedelta(days)).isoformat()
    if ahead := re.fullmatch(_AHEAD, text):
        then = now + (int(ahead[1]) if ahead[1].isdecimal() else 1) * _UNITS[ahead[2]]
        return local_day(then) if _UNITS[ahead[2]] >= _UNITS["day"] else iso(int(then))
    if (found := span(text, now)) is None:
        return None
    return iso(int(found[0])) if found[0] == found[1] else text if re.fullmatch(_DAY, text) else local_day(found[0])


def end_of(until: str) -> float | None:
    """Return the last instant of a stored `until`, or None if it is no ISO date. A day ends in the local zone."""
    found = span(until, 0) if re.match(_DAY, until.strip()) else None
    return found[1] if found else None

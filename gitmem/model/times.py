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

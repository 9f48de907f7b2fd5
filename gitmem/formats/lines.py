"""Reading a plain text list, one fact a line."""

import re

from gitmem.errors import BadInput
from gitmem.formats.contents import Contents, Fields, Gatherer, Problem
from gitmem.formats.source import Input, decode_each, is_intact, not_text

_HALF_OF_UTF_16 = re.compile("[\x01-\x06]")  # of a Greek, Cyrillic, Hebrew or Arabic letter
_MARKER = re.compile(r"^(?:[-*+•]|[0-9]{1,3}[.)])(?:\s+|$)")


def read(given: Input) -> Contents:
    """Make a fact of each line that is not blank, without any bullet or number that it starts with."""
    gatherer = Gatherer()
    for number, line in enumerate(re.split(r"\r\n?|\n", decode_each(given.data, given.encoding)), 1):
        line = line.rstrip("\0")  # a fixed-width export's padding
        if not is_intact(line) or _HALF_OF_UTF_16.search(line):
            gatherer.report(Problem(number, not_text(given.encoding)))
        elif said := _MARKER.sub("", line.strip("\ufeff\x1a").strip()):
            fields = Fields({"fact": said}, gatherer, number)
            try:
                fields.add_as_fact()
            except BadInput as error:
                fields.report(error.cause)
    return gatherer.finish()

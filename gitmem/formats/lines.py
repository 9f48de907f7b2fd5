"""Reading a plain text list, one fact a line."""

import re

from gitmem.errors import BadInput
from gitmem.formats.contents import Contents, Fields, Gatherer, Problem
from gitmem.formats.source import Input, decode

_MARKER = re.compile(r"^(?:[-*+•]|[0-9]{1,3}[.)])(?:\s+|$)")


def read(given: Input) -> Contents:
    """Make a fact of each line that is not blank, without any bullet or number that it starts with."""
    text, warning = decode(given.data, given.encoding)
    gatherer = Gatherer()
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if said := _MARKER.sub("", line.strip("\ufeff\x00\x1a").strip()):
            fields = Fields({"fact": said}, gatherer, number)
            try:
                fields.add_as_fact()
            except BadInput as error:
                fields.report(error.cause)
    contents = gatherer.finish()
    if warning:
        contents.problems.append(Problem(1, warning))
    return contents

"""A commit's message: a subject, the caller's reason, and trailers that no user text can forge."""

import re
from typing import NamedTuple

from gitmem.model.text import one_line, printable, to_json

MERGING_OPS = (
    "pull",
    "merge",
    "recover",
    "import",
    "edit",
    "edit_entity",
    "edit_note",
)  # their decisions wait for a person
FACT_OPS = ("save_memory", "update_memory")
UNDOING_OPS = ("revert", "undo", "restore")
MIGRATE, SETTLE = "migrate", "settle"
MOVE_IN, MOVE_OUT = "move_in", "move_out"  # the two commits of a move between scopes

_MAX_ENTITY_TRAILERS = 20  # trailers only describe; the trees say what changed
_TRAILER = re.compile(r"Gitmem-(\w+): ?(.*)")
# Git ends a message at "---" and at a scissors comment, which would leave the reason as its last paragraph.
_DANGEROUS = r" *(?:---|#|gitmem-)"
_TO_INDENT = re.compile(rf"^(?={_DANGEROUS})", re.MULTILINE | re.IGNORECASE)
_INDENTED = re.compile(rf"^ (?={_DANGEROUS})", re.MULTILINE | re.IGNORECASE)


class Message(NamedTuple):
    subject: str
    reason: str = ""
    op: str | None = None
    entities: tuple[str, ...] = ()
    client: str | None = None
    run: str | None = None
    reverts: tuple[str, ...] = ()
    decisions: tuple[str, ...] = ()
    copied: str | None = None  # the commit of another scope whose content this one took
    arrived: str | None = None  # the commit of another scope that has what this one moved away
    citations: tuple[str, ...] = ()  # of the code that its facts speak of
    settles: tuple[str, ...] = ()  # the decisions of merges that it answers
    answer: str | None = None  # which side it takes in those

    @property
    def takes_back(self) -> bool:
        return self.op in UNDOING_OPS

    @property
    def is_persons_revert(self) -> bool:
        """Say whether a person took a commit back: in the shell, on the page or with stock git."""
        if self.op is None:
            return self.subject.startswith('Revert "')
        return self.op in ("revert", "undo") and is_persons_client(self.client)

    @property
    def is_persons_edit(self) -> bool:
        """Say whether a person chose the commit's words: in the shell, on the page or by hand."""
        return self.op in ("edit_entity", "edit_note") or is_by_person(self.op, self.client)


def is_persons_client(client: str | None) -> bool:
    return client in ("cli", "ui")


def is_by_person(op: str | None, client: str | None) -> bool:
    """Say whether a person wrote a commit's facts one by one: in the shell, on the page or by hand."""
    return op == "edit" or (op in FACT_OPS and is_persons_client(client))


def render(message: Message) -> str:
    trailers = [
        ("Op", message.op),
        *(("Entity", name) for name in message.entities[:_MAX_ENTITY_TRAILERS]),
        ("Client", message.client),
        ("Run", message.run),
        *(("Reverts", commit) for commit in message.reverts),
        ("Copied", message.copied),
        ("Arrived", message.arrived),
        *(("Report", decision) for decision in message.decisions),
        *(("Settles", decision) for decision in message.settles),
        ("Answer", message.answer),
        *(("Cites", citation) for citation in message.citations),
    ]
    paragraphs = [
        one_line(message.subject),
        _TO_INDENT.sub(" ", printable(message.reason.strip())),
        "\n".join(f"Gitmem-{key}: {_value(value)}" for key, value in trailers if value is not None),
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def parse(text: str) -> Message:
    """Read the message of any commit, including one made with stock git."""
    subject, _, rest = text.strip().partition("\n")
    reason, _, last = rest.rpartition("\n\n")
    trailers: dict[str, list[str]] = {}
    for line in last.split("\n"):
        if found := _TRAILER.fullmatch(line):
            trailers.setdefault(found[1], []).append(found[2])
    return Message(
        subject=subject,
        reason=_INDENTED.sub("", reason if trailers else rest).strip(),
        op=trailers.get("Op", [None])[0],
        entities=tuple(trailers.get("Entity", ())),
        client=trailers.get("Client", [None])[0],
        run=trailers.get("Run", [None])[0],
        reverts=tuple(trailers.get("Reverts", ())),
        decisions=tuple(trailers.get("Report", ())),
        copied=trailers.get("Copied", [None])[0],
        arrived=trailers.get("Arrived", [None])[0],
        settles=tuple(trailers.get("Settles", ())),
        answer=trailers.get("Answer", [None])[0],
        citations=tuple(trailers.get("Cites", ())),
    )


def _value(text: str) -> str:
    return text if text and text == one_line(text).strip() else to_json(text)

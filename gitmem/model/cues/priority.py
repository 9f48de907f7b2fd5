"""How much a fact or a passage needs a place in a briefing that cannot hold everything.

The wording of an instruction is known in English only. In any language, what a person saved counts as stated.
"""

from __future__ import annotations

from enum import IntEnum
from typing import TYPE_CHECKING

from gitmem.model.cues import globs
from gitmem.model.patterns import compiled

if TYPE_CHECKING:
    from gitmem.model.entity import Fact

FIRM = 2

_FIRMLY = r"\b(?<!\bis )(?<!\bare )(?:never|always|must|don['’]t|do not)\b"
_INSTRUCTING = r"\b(?:should|avoid|prefers?|dislikes|instead|only|not)\b"
_INSTRUCTING += r"|(?:^|[.:;\n] ?)\W{0,9}(?:use|run|keep|add|check|ask|write|put|make|read|no|before|likes|wants)\b"
_COMMITTING = r"\bcommit(?:s|ting)?\b"
_HARD_TO_UNDO = r"\b(?:push(?:es|ing)?|migrat(?:e|ions?)|deploy(?:ing)?|publish(?:ing)?)\b"
# The same as commands. These count even for a fact with files, since no file need be opened first.
_RUNNING_IT = r"\b\w+[ :](?:push|publish|deploy|migrate)\b(?! \w+ )|\b(?:pushing|deploying|publishing)\b"
_RUNNING_IT += r"|\b(?:run|running|apply|applying) (?:\w+ )?migration|alembic (?:up|down)grade"
_RUNNING_IT += r"|(?:terraform|kubectl|helm) (?:apply|destroy|delete|upgrade)"
_FROM_THE_USER = r"\buser\b|\b(?:said|told|stated|asked)\b"
_OF_THE_USER = ("prefers ", "likes ", "dislikes ", "wants ", "the user ", "user prefers ")
_USER = ("user", "the user", "default_user", "me", "preference", "preferences", "user preferences")


class Priority(IntEnum):
    PINNED = 0
    STATED_RULE = 1  # by the person
    HARD_TO_UNDO = 2  # a hook is heard only after a call, which is too late for these
    RULE = 3  # that no later moment would bring up
    STATED = 4
    CUED_FIRM_RULE = 5
    CUED_RULE = 6
    UNCUED = 7
    DESCRIPTION = 8  # of code, or a note's prose
    CUED = 9  # is left to its moment


def is_user(name: str, kind: str) -> bool:
    """Say whether an entity is the one that agents keep for their user."""
    return name.lower() in _USER or kind.lower() in _USER


def firmness(text: str) -> int:
    """Return FIRM for a firm rule, 1 for any other instruction, and 0 for what only describes."""
    lowered = text.lower()
    return FIRM if compiled(_FIRMLY).search(lowered) else 1 if compiled(_INSTRUCTING).search(lowered) else 0


def priority_of(fact: Fact, is_passage: bool, is_by_person: bool) -> Priority:
    if fact.tier == "working":
        return Priority.PINNED
    firm, has_files = firmness(fact.text), bool(fact.files or globs.named_in(fact.text))
    is_stated = is_by_person or bool(fact.source and compiled(_FROM_THE_USER).search(fact.source.lower()))
    is_stated = is_stated or fact.text.lower().startswith(_OF_THE_USER)
    if firm and is_stated and not fact.files:
        return Priority.STATED_RULE
    if fact.when and compiled(_RUNNING_IT).search(fact.when.lower()):
        return Priority.HARD_TO_UNDO
    moments = "" if fact.files else (fact.when or (fact.text if firm else "")).lower()
    # What only describes a commit can wait for the first edit.
    if compiled(_HARD_TO_UNDO).search(moments) or (firm and compiled(_COMMITTING).search(moments)):
        return Priority.HARD_TO_UNDO
    if fact.when or has_files:
        if firm == FIRM:
            return Priority.CUED_FIRM_RULE
        if not fact.files and (firm or (is_stated and fact.when)):
            return Priority.CUED_RULE
        return Priority.CUED if fact.when or fact.files else Priority.DESCRIPTION
    if firm:
        return Priority.RULE
    return Priority.DESCRIPTION if is_passage else Priority.STATED if is_stated else Priority.UNCUED

"""Noticing that a command which failed has come to work after a change of approach."""

import json
from binascii import crc32

from gitmem.cache.sessions import Session
from gitmem.memory.delivery.moment import Moment
from gitmem.model.cues.commands import is_a_check, only_looks, purposes
from gitmem.model.patterns import compiled

_MOST_STEPS = 8  # commands, after which a failure is forgotten
# A test, a linter or a compiler is there to fail. Only with one of these does it tell of its surroundings.
_OF_THE_SURROUNDINGS = (
    r"(?i:command not found|: not found|not recognized as|no such file|no module named|cannot find (?:module|package)"
    r"|refused|denied|not permitted|not set\b|environment variable|unrecognized|unknown (?:option|flag|argument)"
    r"|missing script|no rule to make|requires? (?:python|node|rustc|go)|could(?: not|n't) (?:connect|resolve)"
    r"|cannot connect|unable to (?:connect|locate)|out of memory|already in use|not installed|is the .* running"
    r"|shared librar|does not exist|executable doesn't exist|improperlyconfigured|improperly configured)"
    r"|\b(?:ECONN[A-Z]+|EADDR[A-Z]+|EACCES|ENOENT|EMFILE|ENOSPC|EPERM|ERR_[A-Z_]+)\b"
)
_OF_THE_CODE = (
    r"(?i:assert|expected|\b\d+ (?:failed|failing|errors?|problems?)\b|traceback|error(?: TS|\[E)|syntaxerror)"
)


def has_found_a_way(session: Session, moment: Moment, is_known: bool) -> bool:
    """Follow one call, and say whether it does what a failed one was for, in another way or after another command.

    An edit in between makes it the ordinary round of a fault and its fix. `is_known` says that memory had something on
    this call's error. The session keeps only hashes of the command.
    """
    failure = json.loads(session.failure() or "null")
    aims = sorted({crc32(aim.encode()) for name in moment.commands for aim in purposes(name)})
    is_same_aim = bool(failure and set(aims) & set(failure["aims"]))
    if moment.is_edit or (moment.has_failed and is_known):
        session.note_failure("")
    elif moment.has_failed and aims and _is_worth_a_lesson(moment):
        if not failure or is_same_aim:  # another failure on the way to mending the first is part of that
            session.note_failure(json.dumps({"aims": aims, "line": moment.line, "steps": []}))
    elif failure and moment.line and not all(map(only_looks, moment.commands)):
        has_worked = is_same_aim and not moment.has_failed
        steps = {*failure["steps"], *([] if is_same_aim else [moment.key])}
        is_over = has_worked or len(steps) > _MOST_STEPS
        session.note_failure("" if is_over else json.dumps(failure | {"steps": [*steps]}))
        return has_worked and bool(steps or moment.line != failure["line"])
    return False


def _is_worth_a_lesson(moment: Moment) -> bool:
    if all(map(only_looks, moment.commands)):
        return False
    if compiled(_OF_THE_SURROUNDINGS).search(moment.error):
        return True
    if not moment.error or any(map(is_a_check, moment.commands)):
        return False
    return not compiled(_OF_THE_CODE).search(moment.error)

"""Keeping the names of other scopes from a caller who may not know of them. A fork's history names its source."""

import re

from gitmem.cache.view import View
from gitmem.errors import AmbiguousRevision, GitmemError
from gitmem.model.history.log_entry import LogEntry
from gitmem.store.grant import Grant
from gitmem.store.scope import Scope

_NAMED_SCOPE = re.compile(r"""(?:(?:(?<=Create )|(?<=Restore )|(?<=Delete )|(?<=Merge ))scope |\bgitmem/)([^\s"']+)""")
_ABOUT_SCOPES = (None, "init", "merge", "delete_scope", "restore_scope")  # None is a commit of stock git's


def subject_for(grant: Grant, scope: Scope, entry: LogEntry) -> str:
    """Return a commit's subject, with "another scope" for each that the grant does not allow."""
    subject = entry.message.subject
    hidden = _NAMED_SCOPE.sub(lambda found: found[0] if grant.allows(found[1]) else "another scope", subject)
    return hidden if hidden != subject and scope.read(lambda view: _is_about_scopes(view, entry)) else subject


def error_for(grant: Grant, error: GitmemError) -> str:
    """Return an error's text. For a limited grant, the candidates of an ambiguous revision lose their subjects."""
    if grant.scopes is not None and isinstance(error, AmbiguousRevision):
        return re.sub(r"(?m)^(  \w+) .*", r"\1", str(error))
    return str(error)


def _is_about_scopes(view: View, entry: LogEntry) -> bool:
    """Say whether the subject names scopes, rather than quoting memory that happens to read alike."""
    if reverted := entry.message.reverts:
        return any(one not in view.history or _is_about_scopes(view, view.resolve(one)) for one in reverted)
    return entry.message.op in _ABOUT_SCOPES

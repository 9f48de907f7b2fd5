"""Failures that a user can act on."""

import errno
import sys

TRY_AGAIN = "Nothing was done. Try again in a few seconds."  # the hint of a server that is overloaded


class GitmemError(Exception):
    """Says what went wrong (`cause`) and what to do next (`hint`)."""

    def __init__(self, cause: str, hint: str = "") -> None:
        super().__init__(f"{cause}\n{hint}" if hint else cause)
        self.cause = cause
        self.hint = hint

    @property
    def explanation(self) -> str:
        """The cause and the hint on one line, for a list of warnings."""
        return f"{self.cause} {self.hint}"


class BadInput(GitmemError):
    """An argument or a file is not what was expected."""


class AmbiguousRevision(BadInput):
    """Several commits' ids start alike. After its first line, `cause` has each one's id and subject."""


class NotFound(GitmemError):
    """There is no such entity, scope, revision or remote."""


class Refused(GitmemError):
    """Going on could lose or leak something."""


class Outdated(BadInput):
    """What a preview showed is no longer what would happen."""


class StoreError(GitmemError):
    """The store cannot be used as it stands."""


class RemoteError(GitmemError):
    """A remote could not be reached, or said no."""


def explained(error: GitmemError | OSError) -> GitmemError:
    """Return the error with a cause and a hint, which an OSError lacks."""
    if isinstance(error, GitmemError):
        return error
    where = f" ({error.filename})" if error.filename else ""
    hint = "Check the folder's permissions and free space, then try again."
    return StoreError(f"{error.strerror or error}{where}", hint)


def is_closed_pipe(error: BaseException) -> bool:
    """Say whether the error is that of writing to a pipe which nobody reads any more. Windows calls it EINVAL."""
    if sys.platform == "win32" and isinstance(error, OSError) and error.errno == errno.EINVAL:
        return error.filename is None
    return isinstance(error, BrokenPipeError)

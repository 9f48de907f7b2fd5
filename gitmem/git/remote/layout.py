"""Where a remote keeps each scope: as a branch with tags, or out of sight under refs/gitmem/."""

from collections.abc import Mapping

from gitmem.git.refs import CHECKPOINTS, SCOPES
from gitmem.model.remote import AS_BRANCHES, AS_GUEST

PREFIXES = (SCOPES, CHECKPOINTS, AS_GUEST)  # no other ref of a remote is ever looked at

_GUEST_CHECKPOINTS = f"{AS_GUEST}-checkpoints/"  # no scope's name starts with a dash


class RemoteRefs(dict[str, str]):
    """Maps a remote's refs, by the names that they have in a store, to their targets.

    A scope stays where the remote has it, so everyone follows when one person moves it. A new one goes under `prefix`.
    """

    def __init__(self, advertised: Mapping[str, str], prefix: str) -> None:
        self.advertised = advertised
        self._prefix = prefix
        here = ((name_here(ref), ref) for ref in advertised)
        super().__init__((name, advertised[ref]) for name, ref in here if self.name_there(name) == ref)

    def prefix_of(self, scope: str) -> str:
        return next((one for one in (AS_GUEST, AS_BRANCHES) if one + scope in self.advertised), self._prefix)

    def name_there(self, ref: str) -> str:
        return name_under(self.prefix_of(scope_of(ref)), ref)

    def under(self, prefix: str, scope: str) -> dict[str, str]:
        """Return what the remote has of a scope under this prefix, whether or not that is where the scope is."""
        here = ((name_here(ref), ref) for ref in self.advertised)
        return {
            name: self.advertised[ref]
            for name, ref in here
            if scope_of(name) == scope and name_under(prefix, name) == ref
        }


def name_under(prefix: str, ref: str) -> str:
    """Return what a store's ref is called on a remote that has its scope under this prefix."""
    if prefix == AS_BRANCHES:
        return ref
    is_checkpoint = ref.startswith(CHECKPOINTS)
    return _GUEST_CHECKPOINTS + ref.removeprefix(CHECKPOINTS) if is_checkpoint else AS_GUEST + ref.removeprefix(SCOPES)


def name_here(ref: str) -> str:
    if ref.startswith(_GUEST_CHECKPOINTS):
        return CHECKPOINTS + ref.removeprefix(_GUEST_CHECKPOINTS)
    return SCOPES + ref.removeprefix(AS_GUEST) if ref.startswith(AS_GUEST) else ref


def scope_of(ref: str) -> str:
    return ref.removeprefix(CHECKPOINTS).partition("/")[0] if ref.startswith(CHECKPOINTS) else ref.removeprefix(SCOPES)

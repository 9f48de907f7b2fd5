"""A git remote, and the scopes that it carries."""

from typing import NamedTuple

EVERY_SCOPE = "*"

# What a scope's ref starts with on a remote.
AS_BRANCHES = "refs/heads/gitmem/"  # on one that exists for memory, where people browse and review it
AS_GUEST = "refs/gitmem/"  # on a code repository, where branches and tags are built, listed and fetched by everyone


class Remote(NamedTuple):
    name: str
    url: str
    scopes: tuple[str, ...]
    prefix: str = AS_BRANCHES  # for a scope that it does not have yet
    push_url: str = ""  # if that is another
    project: str = ""  # the id of the project whose git settings it is reached with
    shared: tuple[str, ...] = ()  # those of its scopes that `share` or `join` has given it
    is_foreign: bool = False  # a repository's file chose the address, and it is not on that repository's host
    is_of_0_2: bool = False  # it may come from that release's `join`, which did not record who chose the address

    @property
    def is_for_team(self) -> bool:
        """Say whether `share` or `join` has set it up."""
        return bool(self.project) or self.is_of_0_2

    @property
    def token_name(self) -> str:
        """Return what follows GITMEM_TOKEN_ in the variable for its password."""
        return self.name.upper().replace("-", "_").replace(".", "_")

    def carries(self, scope: str) -> bool:
        return scope in self.scopes or EVERY_SCOPE in self.scopes

    def tracking_ref(self, scope: str) -> str:
        return f"refs/remotes/{self.name}/gitmem/{scope}"

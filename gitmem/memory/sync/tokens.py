"""Which password a remote is sent. The common one, which names no remote, is only ever sent to one host."""

from collections.abc import Mapping
from pathlib import Path

from gitmem.git.addresses import is_with_the_code, key_of, remotes_of
from gitmem.memory.projects.folders import code_checkout
from gitmem.memory.remotes import list_remotes
from gitmem.model.address import port_of, repository_key
from gitmem.model.remote import Remote
from gitmem.store.claims import Claim, read_claims
from gitmem.store.state import StateFile
from gitmem.store.store import Store

_STATE = "token-host"


def token_for(store: Store, remote: Remote, tokens: Mapping[str, str]) -> str | None:
    """Return the remote's own token, or else the common one if it is for this host, which it then stays for."""
    if not gets_common_token(store, remote, tokens):
        return tokens.get(remote.token_name)
    is_stored = any(one.url == remote.url for one in list_remotes(store))
    if remote.url.startswith("http") and is_stored and _recorded_host(store) != _host(remote):
        with store.edit_state(_STATE) as state:
            state["host"] = _host(remote)
    return tokens[""]


def gets_common_token(store: Store, remote: Remote, tokens: Mapping[str, str]) -> bool:
    """Say whether the remote is on the host that has had the common token so far, or else on the only one there is."""
    if not tokens.get("") or tokens.get(remote.token_name) or not _host(remote) or _is_foreign(store, remote):
        return False
    others = (one for one in list_remotes(store) if one.url.startswith("http") and not tokens.get(one.token_name))
    hosts = {_host(one) for one in (remote, *others) if not _is_foreign(store, one)}
    return _host(remote) == _recorded_host(store) if _recorded_host(store) in hosts else len(hosts) == 1


def _is_foreign(store: Store, remote: Remote) -> bool:
    """Say whether a repository's file may have chosen the address, away from that repository's host."""
    if not remote.is_of_0_2:
        return remote.is_foreign
    claims = (claim for claim in read_claims(store.repo) if remote.carries(claim.scope))
    return not any(_vouches_for(claim, remote.url) for claim in claims)


def _vouches_for(claim: Claim, url: str) -> bool:
    """Say whether an address is the project's origin, or lies with the code by a checkout that is still there."""
    if (key_of(url), port_of(url)) == (claim.origin, claim.port):
        return True
    return claim.is_there and is_with_the_code(url, remotes_of(code_checkout(Path(claim.place))))


def _recorded_host(store: Store) -> object:
    return StateFile(store.repo, _STATE).read().get("host")


def _host(remote: Remote) -> str:
    return repository_key(remote.url).partition("/")[0]

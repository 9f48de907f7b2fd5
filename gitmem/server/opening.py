"""Answering the requests that open a connection while the SDK loads, which takes most of a server's start.

The SDK stays the one implementation of the protocol. Only plain, well-formed requests are answered here, a test holds
the answers equal to the SDK's, and the SDK is still given each request, so that it knows the client.
"""

from gitmem import __version__
from gitmem.model.text import Json
from gitmem.server.offer import GRAPH_RESOURCE, SERVER_NAME, Offer

_HANDSHAKE_REVISIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
_STATELESS_REVISION = "2026-07-28"  # in which each request's `_meta` says what the handshake did
_META = "io.modelcontextprotocol/"
_SERVER = {"name": SERVER_NAME, "version": __version__}
_OF_STATELESS_RESULTS = {
    "resultType": "complete",
    "cacheScope": "private",
    "ttlMs": 0,
    "_meta": {f"{_META}serverInfo": _SERVER},
}


class Opening:
    """Follows one connection's first requests. It works everything out beforehand, so an answer touches no store."""

    def __init__(self, offer: Offer) -> None:
        self._offer = offer
        self.tools = offer.listed_tools()
        self._lists: dict[str, Json] = {"tools/list": {"tools": offer.describe_tools(self.tools)}}
        if offer.prompts:
            self._lists["prompts/list"] = {"prompts": offer.describe_prompts()}
        if not offer.has_notes:
            self._lists["resources/list"] = {"resources": [GRAPH_RESOURCE]}
        if not offer.knows_scope:  # which the tools name
            self._lists = {}
        self._revision: str | None = None  # the first request fixes it; "" if that was not answered here

    def answer(self, method: str, params: Json) -> Json | None:
        """Return a request's result, or None to leave it to the SDK."""
        meta = params.get("_meta", {})
        if not isinstance(meta, dict):
            meta = {_META: None}  # which suits no revision, so a list is left to the SDK
        client = meta.get(f"{_META}clientInfo")
        is_stateless = meta.get(f"{_META}protocolVersion") == _STATELESS_REVISION and _is_well_formed(
            client, meta.get(f"{_META}clientCapabilities")
        )
        is_first = self._revision is None
        if method == "server/discover":  # which fixes nothing, as a client may go on with a handshake
            return self._discovery(client) if is_first and is_stateless else None
        if method == "initialize":
            result = self._handshake(params) if is_first else None
            self._revision = result["protocolVersion"] if result else ""
            return result
        if is_first:
            self._revision = _STATELESS_REVISION if is_stateless else ""
        if method not in self._lists or params.get("cursor") is not None:
            return None
        if self._revision == _STATELESS_REVISION and is_stateless:
            return self._lists[method] | _OF_STATELESS_RESULTS
        if self._revision in _HANDSHAKE_REVISIONS and not any(key.startswith(_META) for key in meta):
            return self._lists[method]
        return None

    def _handshake(self, params: Json) -> Json | None:
        if not _is_plain_handshake(params):
            return None
        revision, client = params["protocolVersion"], params["clientInfo"]
        return {"protocolVersion": revision, "serverInfo": _SERVER} | self._introduction(client, is_stateless=False)

    def _discovery(self, client: object) -> Json:
        revisions = {"supportedVersions": [_STATELESS_REVISION]}
        return revisions | self._introduction(client, is_stateless=True) | _OF_STATELESS_RESULTS

    def _introduction(self, client: object, is_stateless: bool) -> Json:
        """In the stateless revision, the SDK declares that any list may change."""
        capabilities = {
            "tools": {"listChanged": True},
            "resources": {"subscribe": True, "listChanged": is_stateless or self._offer.has_notes},
        }
        if self._offer.prompts:
            capabilities["prompts"] = {"listChanged": is_stateless}
        return {"capabilities": capabilities, "instructions": self._offer.instructions_for(client)}


def offers_roots(params: Json) -> bool:
    """Say whether a client that opens with these declares roots, in a handshake or in the stateless revision."""
    meta = params.get("_meta")
    stateless = meta.get(f"{_META}clientCapabilities") if isinstance(meta, dict) else None
    return any(
        isinstance(one, dict) and one.get("roots") is not None for one in (params.get("capabilities"), stateless)
    )


def _is_plain_handshake(params: Json) -> bool:
    is_known = params.get("protocolVersion") in _HANDSHAKE_REVISIONS
    return is_known and _is_well_formed(params.get("clientInfo"), params.get("capabilities"))


def _is_well_formed(client: object, capabilities: object) -> bool:
    """Say whether the SDK is sure to accept what a client says of itself. It accepts more than this."""
    if not (isinstance(client, dict) and isinstance(capabilities, dict)):
        return False
    texts = [key for key, value in client.items() if isinstance(value, str) and key != "icons"]
    has_name = "name" in client and "version" in client
    return has_name and len(texts) == len(client) and all(map(_is_capability, capabilities, capabilities.values()))


def _is_capability(name: str, settings: object) -> bool:
    if not isinstance(settings, dict):
        return False
    if name == "roots":
        return isinstance(settings.get("listChanged", True), bool)
    if name in ("experimental", "extensions"):
        return all(isinstance(one, dict) for one in settings.values())
    return all(map(_is_capability, settings, settings.values()))

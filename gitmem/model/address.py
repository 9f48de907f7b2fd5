"""Git addresses, reduced to what is the same over SSH and HTTPS."""

import re

_URL = r"[A-Za-z][\w+]*://(?:[^/]*@)?(\[[^]]*]|[^/:]*)(?::[0-9]*)?(.*)"
_HOST_AND_PATH = r"(?:[^/@]*@)?([^/\\:]{2,}):(.*)"  # one letter is a Windows drive
# What Azure DevOps and Bitbucket put in the path of one protocol only.
_ROUTING = r"^/(?:v3|scm)(?=/.+/)|/_git(?=/)"


def is_path(address: str) -> bool:
    return not (re.match(_URL, address) or re.match(_HOST_AND_PATH, address))


def repository_key(address: str) -> str:
    """Return "host/path" in lower case, without the protocol, user, password, port or ".git". A path has no host."""
    found = re.match(_URL, address) or re.match(_HOST_AND_PATH, address)
    host, path = found.groups() if found else ("", address.replace("\\", "/"))
    path = "/" + path.strip("/").removesuffix(".git").rstrip("/")
    if host:
        path = re.sub(_ROUTING, "", path)
    return (re.sub(r"^(?:ssh|altssh|www)\.", "", host.lower()) + path).lower()


def without_login(address: str) -> str:
    """Return an address without the user and password that an HTTP one may hold, which are one person's."""
    return re.sub(r"^(https?://)[^/]*@", r"\1", address, flags=re.IGNORECASE)

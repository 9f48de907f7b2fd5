"""Git addresses, reduced to what is the same over SSH and HTTPS."""

import re

_URL = r"(?P<scheme>[A-Za-z][\w+]*)://(?:(?P<user>[^/]*)@)?(?P<host>\[[^]]*]|[^/:]*)(?::(?P<port>[0-9]*))?(?P<path>.*)"
_HOST_AND_PATH = r"(?:(?P<user>[^/@]*)@)?(?P<host>[^/\\:]{2,}):(?P<path>.*)"  # one letter is a Windows drive
_GITS_OWN = (
    r"(?i)https?|ftps?|file|git|ssh|git\+ssh|ssh\+git"  # any other protocol is a helper's, with rules of its own
)
_FORGE = r"(?i)git|forgejo|bitbucket|visualstudio"  # in the user or the host: all its users see the same paths
# What Azure DevOps and Bitbucket put in the path of one protocol only.
_ROUTING = r"^/(?:v3|scm)(?=/.+/)|/_git(?=/)"


def is_path(address: str) -> bool:
    return not (re.match(_URL, address) or re.match(_HOST_AND_PATH, address))


def repository_key(address: str) -> str:
    """Return "host/path" in lower case, without the protocol, user, password, port or ".git". A path has no host.

    The user stays where it may decide which repository is meant, as for a path within that user's home folder.
    """
    found = re.match(_URL, address) or re.match(_HOST_AND_PATH, address)
    parts = found.groupdict("") if found else {"path": address.replace("\\", "/")}
    scheme, host, path = (parts.get(name, "") for name in ("scheme", "host", "path"))
    user = parts.get("user", "").partition(":")[0]
    if scheme and not re.fullmatch(_GITS_OWN, scheme):
        host, path = scheme, "/".join(filter(None, (user, host, path.strip("/"))))
    elif user and not re.search(_FORGE, f"{user} {host}") and (path.startswith("/~/") or path[:1] not in "/"):
        path = f"~{user}/{path.lstrip('/').removeprefix('~/')}"
    path = "/" + path.strip("/").removesuffix(".git").rstrip("/")
    if host:
        path = re.sub(_ROUTING, "", path)
    return (re.sub(r"^(?:ssh|altssh|www)\.", "", host.lower()) + path).lower()


def port_of(address: str) -> str:
    """Return the protocol and the port, as in "ssh 2222", or nothing if the address names no port."""
    found = re.match(_URL, address)
    return f"{found['scheme'].lower()} {found['port']}" if found and found["port"] else ""


def without_login(address: str) -> str:
    """Return an address without the user and password that an HTTP one may hold, which are one person's."""
    return re.sub(r"^(https?://)[^/]*@", r"\1", address, flags=re.IGNORECASE)

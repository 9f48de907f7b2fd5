"""HTTP requests under git's settings for proxies, certificates and headers.

dulwich's own pool lets the environment beat the settings, mixes up the proxy variables and knows no system roots.
"""

import ipaddress
import os
import ssl
from contextlib import suppress
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

import truststore
import urllib3
from dulwich.client import default_user_agent_string
from dulwich.config import StackedConfig

from gitmem.errors import RemoteError
from gitmem.git.user_config import entries, setting

_PORTS = {"http": 80, "https": 443}
_PROXY_PORT = 1080  # curl's default, and so git's
_LONGEST_REFUSAL = 2000  # bytes


class _Settings:
    """Git's `http` settings for one address. dulwich ranks a section for a host no higher than the general one."""

    def __init__(self, config: StackedConfig, address: str) -> None:
        self._values: dict[str, list[str]] = {}
        best: dict[str, tuple[int, ...]] = {}
        for _, pattern, key, value in entries(config, "http"):
            closeness = () if pattern is None else _closeness(pattern, urlsplit(address))
            if closeness is not None and closeness >= best.get(key, ()):
                best[key] = closeness
                self._values.setdefault(key, []).append(value)

    def all(self, key: str) -> list[str]:
        return self._values.get(key.lower(), [])

    def get(self, key: str) -> str | None:
        return next(reversed(self.all(key)), None)

    def is_on(self, key: str, default: bool) -> bool:
        value = self.get(key)
        return default if value is None else value.lower() not in ("false", "no", "off", "0", "")

    def file(self, key: str, variable: str) -> str | None:
        return os.environ.get(variable) or os.path.expanduser(self.get(key) or "") or None


def _closeness(pattern: str, address: SplitResult) -> tuple[int, ...] | None:
    """Rank how closely a section's address fits: by its host, then its path, then its user. None if it does not."""
    try:
        wanted = urlsplit(pattern)
        ends = {(one.scheme, one.port or _PORTS.get(one.scheme)) for one in (wanted, address)}
    except ValueError:
        return None
    labels, actual = ((one.hostname or "").split(".") for one in (wanted, address))
    is_host = len(labels) == len(actual) and all(one in ("*", other) for one, other in zip(labels, actual, strict=True))
    path = wanted.path.rstrip("/")
    is_below = f"{address.path}/".startswith(f"{path}/")
    if len(ends) == 1 and is_host and is_below and wanted.username in (None, address.username):
        return len(wanted.hostname or ""), len(path), bool(wanted.username)
    return None


class Requests:
    """Makes requests for dulwich, and keeps the status and the words of a refusal, which it would drop."""

    def __init__(self, config: StackedConfig, address: str, remote: str, timeout: float) -> None:
        self._settings = _Settings(config, address)
        self._address = urlsplit(address)
        self.headers = {"User-Agent": self._settings.get("userAgent") or default_user_agent_string()}
        self.headers |= self._extra_headers()
        self.refusal: tuple[int, str] | None = None
        self.secure_address: str | None = None  # where a plain address has led, on the same host
        # Retries would multiply the time-out.
        retries = urllib3.Retry(None, connect=0, read=0, other=0, redirect=5)
        tls = self._tls()
        options = {"timeout": timeout, "retries": retries, "ssl_context": tls, "cert_reqs": tls.verify_mode}
        self._pool = self._pool_through(self._proxy(setting(config, "remote", "proxy", remote)), options)

    def request(self, *arguments: Any, **options: Any) -> urllib3.BaseHTTPResponse:
        response = self._pool.request(*arguments, **options)
        if response.status in (403, 404):
            is_text = response.headers.get("Content-Type", "").startswith("text/plain")
            self.refusal = response.status, response.read(_LONGEST_REFUSAL).decode(errors="replace") if is_text else ""
        reached = urlsplit(response.url or "")
        if (self._address.scheme, reached.scheme, reached.hostname) == ("http", "https", self._address.hostname):
            self.secure_address = reached.geturl().partition("/info/refs")[0]
        return response

    def clear(self) -> None:
        self._pool.clear()

    def _extra_headers(self) -> dict[str, str]:
        headers: dict[str, str] = {}
        for name, _, value in (line.partition(":") for line in self._settings.all("extraHeader")):
            headers = headers | {name: value.strip()} if name else {}  # an empty one clears the list
        return headers

    def _proxy(self, of_remote: str | None) -> str | None:
        proxy = self._settings.get("proxy") if of_remote is None else of_remote
        if proxy is None:
            # Like curl, git ignores HTTP_PROXY in capitals.
            own = ("https_proxy", "HTTPS_PROXY") if self._address.scheme == "https" else ("http_proxy",)
            proxy = _variable(*own, "all_proxy", "ALL_PROXY")
        if not proxy or _is_exempt(self._address.hostname or "", _variable("no_proxy", "NO_PROXY")):
            return None
        return proxy if "://" in proxy else f"http://{proxy}"

    def _tls(self) -> ssl.SSLContext:
        settings = self._settings
        file, folder = settings.file("sslCAInfo", "GIT_SSL_CAINFO"), settings.file("sslCAPath", "GIT_SSL_CAPATH")
        if settings.get("sslBackend") == "schannel" and not settings.is_on("schannelUseSSLCAInfo", False):
            file = folder = None  # Git for Windows names its own bundle, and then asks the system
        if "GIT_SSL_NO_VERIFY" in os.environ or not settings.is_on("sslVerify", True):
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
            urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
        else:
            is_needed = self._address.scheme == "https" or os.path.exists(file or folder or "")
            context = _trusting(file, folder) if is_needed else _trusting(None)
        if own := settings.file("sslCert", "GIT_SSL_CERT"):
            with suppress(OSError):  # it has a passphrase or another format; a host that needs it will say so
                context.load_cert_chain(own, settings.file("sslKey", "GIT_SSL_KEY"), password=lambda: b"")
        return context

    def _pool_through(self, proxy: str | None, options: dict[str, Any]) -> urllib3.PoolManager:
        if proxy is None:
            return urllib3.PoolManager(**options)
        try:
            url = urllib3.util.parse_url(proxy)
            user, _, password = map(unquote, (url.auth or "").partition(":"))
            address = url._replace(auth=None, port=url.port or (443 if url.scheme == "https" else _PROXY_PORT)).url
            if address.startswith("socks"):
                from urllib3.contrib.socks import SOCKSProxyManager

                return SOCKSProxyManager(address, user or None, password or None, **options)
            if url.scheme == "https":
                options["proxy_ssl_context"] = _trusting(self._settings.file("proxySSLCAInfo", "GIT_PROXY_SSL_CAINFO"))
            headers = urllib3.make_headers(proxy_basic_auth=f"{user}:{password}") if user else {}
            return urllib3.ProxyManager(address, proxy_headers=headers, **options)
        except ValueError:  # its text may hold a password
            raise RemoteError("The proxy's address is not valid.", "Check git's http.proxy, and https_proxy.") from None


def _trusting(file: str | None, folder: str | None = None) -> ssl.SSLContext:
    """Trust the authorities in a file, or else the system's, and those in a folder. Like git, accept a sparse one."""
    context = (ssl.SSLContext if file else truststore.SSLContext)(ssl.PROTOCOL_TLS_CLIENT)
    if file or folder:
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        try:
            context.load_verify_locations(file, folder)
        except OSError as error:
            hint = "Check git's http.sslCAInfo, and GIT_SSL_CAINFO."
            raise RemoteError(f"The certificates in {file or folder} cannot be used: {error.strerror}", hint) from None
    return context


def _variable(*names: str) -> str:
    return next(filter(None, map(os.environ.get, names)), "")


def _is_exempt(host: str, exempt: str) -> bool:
    """Say whether no_proxy lists the host, a domain above it, or a network that it is in."""
    for entry in exempt.lower().replace(",", " ").split():
        with suppress(ValueError):  # one of the two is a name
            if ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False):
                return True
        if entry == "*" or f".{host}".endswith("." + entry.lstrip(".")):
            return True
    return False

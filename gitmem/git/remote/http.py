"""HTTP requests under git's settings for proxies, certificates and headers.

dulwich's own pool lets the environment beat the settings, mixes up the proxy variables and knows no system roots.
"""

import ipaddress
import os
import ssl
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, urlsplit

import truststore
import urllib3
from dulwich import client as clients
from dulwich.config import Config

from gitmem.errors import RemoteError

_PROXY_PORT = 1080  # curl's default, and so git's
_LONGEST_REFUSAL = 2000  # bytes


class Requests:
    """Makes requests for dulwich, and keeps the status and the words of a refusal, which it would drop."""

    def __init__(self, config: Config, address: str, remote: str, timeout: float) -> None:
        self._config = config
        self._address = urlsplit(address)
        self._sections = list(clients._urlmatch_http_sections(config, address))[::-1]  # the closest match first
        self.headers = {"User-Agent": self._setting("userAgent") or clients.default_user_agent_string()}
        self.headers |= self._extra_headers()
        self.refusal: tuple[int, str] | None = None
        # Retries would multiply the time-out.
        retries = urllib3.Retry(None, connect=0, read=0, other=0, redirect=5)
        self._pool = _pool(self._proxy(remote), timeout=timeout, retries=retries, ssl_context=self._tls())

    def request(self, *arguments: Any, **options: Any) -> urllib3.BaseHTTPResponse:
        response = self._pool.request(*arguments, **options)
        if response.status in (403, 404):
            is_text = response.headers.get("Content-Type", "").startswith("text/plain")
            self.refusal = response.status, response.read(_LONGEST_REFUSAL).decode(errors="replace") if is_text else ""
        return response

    def clear(self) -> None:
        self._pool.clear()

    def _setting(self, name: str, *first: tuple[bytes, ...]) -> str | None:
        for section in (*first, *self._sections):
            with suppress(KeyError):  # a less close match may have it
                return os.fsdecode(self._config.get(section, name))
        return None

    def _is_on(self, name: str, default: bool) -> bool:
        values = (self._config.get_boolean(section, name) for section in self._sections)
        return next((value for value in values if value is not None), default)

    def _file(self, name: str, variable: str) -> str | None:
        return os.environ.get(variable) or os.path.expanduser(self._setting(name) or "") or None

    def _extra_headers(self) -> dict[str, str]:
        headers: dict[str, str] = {}
        for section in reversed(self._sections):
            for line in self._config.get_multivar(section, "extraHeader"):
                name, _, value = line.decode(errors="replace").partition(":")
                headers = headers | {name: value.strip()} if name else {}  # an empty one clears the list
        return headers

    def _proxy(self, remote: str) -> str | None:
        proxy = self._setting("proxy", (b"remote", remote.encode()))
        if proxy is None:
            # Like curl, git ignores HTTP_PROXY in capitals.
            own = ("https_proxy", "HTTPS_PROXY") if self._address.scheme == "https" else ("http_proxy",)
            proxy = _variable(*own, "all_proxy", "ALL_PROXY")
        if not proxy or _is_exempt(self._address.hostname or "", _variable("no_proxy", "NO_PROXY")):
            return None
        return proxy if "://" in proxy else f"http://{proxy}"

    def _tls(self) -> ssl.SSLContext | None:
        """Trust the authorities that git's settings name, or else the system's. Like git, accept a sparse one."""
        if self._address.scheme != "https":
            return None
        file, folder = self._file("sslCAInfo", "GIT_SSL_CAINFO"), self._file("sslCAPath", "GIT_SSL_CAPATH")
        if self._setting("sslBackend") == "schannel" and not self._is_on("schannelUseSSLCAInfo", False):
            file = folder = None  # Git for Windows names its own bundle, and then asks the system
        is_checked = "GIT_SSL_NO_VERIFY" not in os.environ and self._is_on("sslVerify", True)
        kind = truststore.SSLContext if is_checked and not (file or folder) else ssl.SSLContext
        context = kind(ssl.PROTOCOL_TLS_CLIENT)
        own = self._file("sslCert", "GIT_SSL_CERT")
        try:
            if not is_checked:
                context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
                urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
            elif file or folder:
                context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
                context.load_verify_locations(file, folder)
            if own:
                context.load_cert_chain(own, self._file("sslKey", "GIT_SSL_KEY"), password=lambda: b"")
        except OSError as error:
            named = " or ".join(filter(None, (file, folder, own)))
            raise RemoteError(
                f"A certificate in {named} cannot be used: {error.strerror}",
                "Check git's http.sslCAInfo and http.sslCert, and GIT_SSL_CAINFO. A key must have no passphrase.",
            ) from None
        return context


def _pool(proxy: str | None, ssl_context: ssl.SSLContext | None, **options: Any) -> urllib3.PoolManager:
    if ssl_context:
        options |= {"ssl_context": ssl_context, "cert_reqs": ssl_context.verify_mode}
    if proxy is None:
        return urllib3.PoolManager(**options)
    try:
        url = urllib3.util.parse_url(proxy)
        user, _, password = map(unquote, (url.auth or "").partition(":"))
        address = url._replace(auth=None, port=url.port or (443 if url.scheme == "https" else _PROXY_PORT)).url
        if address.startswith("socks"):
            from urllib3.contrib.socks import SOCKSProxyManager

            return SOCKSProxyManager(address, user or None, password or None, **options)
        headers = urllib3.make_headers(proxy_basic_auth=f"{user}:{password}") if user else {}
        return urllib3.ProxyManager(address, proxy_headers=headers, **options)
    except ValueError:  # its text may hold a password
        raise RemoteError("The proxy's address is not valid.", "Check git's http.proxy, and https_proxy.") from None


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

"""With the same settings, gitmem reaches a host exactly when stock git does, and by the same way."""

import base64
import os
import sys
from contextlib import closing

import pytest
from hosts import NARROW, PASSWORD, Sshd, free_port, http_backend, make_authority, make_certificate, proxy
from stock_git import UNDER_WINE, as_git_sees
from support import create, git, write_git_hook

pytestmark = pytest.mark.slow

TOKEN = {"GITMEM_TOKEN": PASSWORD}
HAS_CASE = pytest.mark.skipif(sys.platform == "win32", reason="the test needs variables that differ only in case")
NEEDS_GIT = pytest.mark.skipif(UNDER_WINE, reason="under wine, gitmem has no git to ask")


@pytest.fixture
def one(replica, hub):
    create((made := replica("work/one")).main, "Alice")
    return made


def configure(settings, **values):
    for key, value in settings.items():
        git(".", "config", "--global", "--add", key, value.format(**values))


def agree(one, url, env, login=f"me:{PASSWORD}@"):
    """Has stock git and gitmem each try the host from the store, and gives gitmem's error, if both have one."""
    with_login = url.replace("://", f"://{login}") if url.startswith("http") else url
    stock = git(
        one.store.root, "ls-remote", with_login, check=False, env=os.environ | env | {"GIT_TERMINAL_PROMPT": "0"}
    )
    one.run("remote", "add", "origin", url)
    return one.run("push", env=env | (TOKEN if login else {}), status=int(stock.returncode != 0)).stderr


@pytest.mark.parametrize(
    ("scheme", "env", "settings", "is_used"),
    [
        ("https", {"HTTPS_PROXY": "http://{proxy}"}, {}, True),
        pytest.param("https", {"https_proxy": "{proxy}", "HTTPS_PROXY": "{dead}"}, {}, True, marks=HAS_CASE),
        pytest.param("http", {"http_proxy": "http://{proxy}"}, {}, True, marks=HAS_CASE),
        pytest.param("http", {"HTTP_PROXY": "{dead}"}, {}, False, marks=HAS_CASE),
        ("https", {"http_proxy": "http://{dead}"}, {}, False),
        ("http", {"https_proxy": "http://{dead}"}, {}, False),
        ("https", {"ALL_PROXY": "socks5h://{proxy}"}, {}, True),
        ("https", {"HTTPS_PROXY": "{dead}", "NO_PROXY": "example.com, 127.0.0.1"}, {}, False),
        ("https", {"HTTPS_PROXY": "{dead}", "NO_PROXY": "127.0.0.0/8"}, {}, False),
        ("https", {"HTTPS_PROXY": "{dead}", "no_proxy": "*"}, {}, False),
        ("https", {"HTTPS_PROXY": "{proxy}", "NO_PROXY": ".example.com"}, {}, True),
        ("https", {"HTTPS_PROXY": "{dead}"}, {"http.proxy": "{proxy}"}, True),
        ("http", {}, {"http.proxy": "{proxy}"}, True),
        ("https", {"HTTPS_PROXY": "{dead}"}, {"http.proxy": ""}, False),
        ("https", {"NO_PROXY": "127.0.0.1"}, {"http.proxy": "{dead}"}, False),
        ("https", {}, {"http.proxy": "{dead}", "http.{url}.proxy": "{proxy}"}, True),
        (
            "https",
            {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "http.proxy", "GIT_CONFIG_VALUE_0": "{proxy}"},
            {},
            True,
        ),
    ],
)
def test_proxies(one, hub, tmp_path, scheme, env, settings, is_used):
    certificate = make_certificate(tmp_path) if scheme == "https" else None
    with http_backend(hub, certificate) as url, proxy() as between:
        values = {"proxy": between.address, "dead": f"127.0.0.1:{free_port()}"}
        configure({key.format(url=url): value for key, value in settings.items()}, **values)
        env = {name: value.format(**values) for name, value in env.items()} | {"GIT_SSL_CAINFO": str(certificate)}
        assert agree(one, url, env) == ""
        by_both, between.uses = between.uses, 0
        one.run("pull", env=env | TOKEN)

    assert (by_both > between.uses > 0) if is_used else by_both == 0


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize(
    ("address", "error"),
    [("ann:p%40ss@{proxy}", ""), ("ann:wrong@{proxy}", "The proxy for"), ("ann:p%40ss@{dead}", "(the proxy: ")],
)
def test_a_proxy_with_a_password(one, hub, tmp_path, scheme, address, error):
    certificate = make_certificate(tmp_path) if scheme == "https" else None
    with http_backend(hub, certificate) as url, proxy("ann:p@ss") as between:
        configure({"http.proxy": f"http://{address}"}, proxy=between.address, dead=f"127.0.0.1:{free_port()}")
        said = agree(one, url, {"GIT_SSL_CAINFO": str(certificate)})

    assert error in said if error else not said
    assert not any(secret in said for secret in ("wrong", "p%40ss"))


@pytest.mark.parametrize(
    ("env", "settings", "error"),
    [
        ({}, {}, "is not trusted"),
        ({}, {"http.sslCAInfo": "~/ca.pem"}, ""),
        ({"GIT_SSL_CAINFO": "{home}/ca.pem"}, {"http.sslCAInfo": "~/missing.pem"}, ""),
        ({}, {"http.sslCAInfo": "~/missing.pem"}, "missing.pem cannot be used"),
        ({"GIT_SSL_NO_VERIFY": "1"}, {}, ""),
        ({}, {"http.sslVerify": "false"}, ""),
        ({}, {"http.sslVerify": "no"}, ""),
        ({}, {"http.https://example.com.sslVerify": "false"}, "is not trusted"),
        ({}, {"http.127.0.0.1.sslVerify": "false"}, "is not trusted"),
        ({}, {"http.{host}.sslVerify": "yes", "http.sslVerify": "false"}, "is not trusted"),
        ({}, {"http.{host}/remote.sslVerify": "false"}, "is not trusted"),
        ({}, {"http.{host}/remote.git.sslVerify": "0", "http.{host}.sslVerify": "1"}, ""),
        ({}, {"http.https://*.0.0.1:{port}.sslCAInfo": "~/ca.pem", "http.sslCAInfo": "~/missing.pem"}, ""),
    ],
)
def test_certificates(one, hub, tmp_path, env, settings, error):
    _, certificate = make_authority(home := tmp_path / "home")
    with http_backend(hub, certificate) as url:
        host = url.rpartition("/")[0]
        configure({key.format(host=host, port=host.split(":")[2]): value for key, value in settings.items()})
        said = agree(one, url, {name: value.format(home=home) for name, value in env.items()})

    assert error in said if error else not said


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a test cannot add to the system's authorities")
@pytest.mark.parametrize("settings", [{}, {"http.sslBackend": "schannel", "http.sslCAInfo": "~/bundled.pem"}])
def test_the_systems_authorities_are_trusted(one, hub, tmp_path, settings):
    authority, certificate = make_authority(tmp_path)
    configure(settings)
    with http_backend(hub, certificate) as url:
        one.run("remote", "add", "origin", url)
        assert "is not trusted" in one.run("push", env=TOKEN, status=1).stderr
        one.run("push", env=TOKEN | {"SSL_CERT_FILE": str(authority)})


def test_a_plain_address_that_leads_to_a_secure_one(one, hub, tmp_path):
    certificate = make_certificate(tmp_path)
    (tmp_path / "home/.netrc").write_bytes(f"machine 127.0.0.1 login me password {PASSWORD}\n".encode())
    with http_backend(hub, certificate) as secure, http_backend(hub, moved_to=secure.rpartition("/")[0]) as url:
        assert agree(one, url, {"GIT_SSL_CAINFO": str(certificate)}, login="") == ""


def test_an_empty_header_clears_those_of_an_earlier_file(one, hub):
    configure({"http.extraHeader": "Authorization: Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode()})
    git(one.store.root, "config", "http.extraHeader", "")
    with http_backend(hub) as url:
        assert "asks for a password" in agree(one, url, {}, login="")


def test_a_client_certificate(one, hub, tmp_path):
    certificate = make_certificate(tmp_path / "home")
    configure({"http.sslCAInfo": "~/host.pem", "http.sslCert": "~/host.pem", "http.sslKey": "~/host.key"})
    with http_backend(hub, certificate, wants_certificate=True) as url:
        assert agree(one, url, {}) == ""


@pytest.mark.parametrize(
    "way",
    ["netrc", "header", "insteadOf", "token as user", pytest.param("helper by includeIf", marks=NEEDS_GIT), "none"],
)
def test_each_place_for_a_password(one, hub, tmp_path, way):
    home = tmp_path / "home"
    with http_backend(hub) as url:
        if way == "netrc":
            (home / ".netrc").write_bytes(f"machine 127.0.0.1 login me password {PASSWORD}\n".encode())
        elif way == "header":
            configure(
                {"http.extraHeader": "Authorization: Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode()}
            )
        elif way in ("insteadOf", "token as user"):
            login = f"me:{PASSWORD}" if way == "insteadOf" else PASSWORD
            configure({f"url.{url.replace('://', f'://{login}@')}.insteadOf": url})
        elif way != "none":
            (home / "saved").write_text(url.replace("://", f"://me:{PASSWORD}@") + "\n")
            (home / "work").write_text("[credential]\nhelper = store --file ~/saved\n")
            configure({"includeIf.gitdir:work/.path": "work"})
        said = agree(one, url, {}, login="")
        if way == "helper by includeIf":  # also for a store that does not exist yet
            one.run("clone", url, "--dir", tmp_path / "work/new")
            one.run("clone", url, "--dir", tmp_path / "private/new", status=1)

    assert "asks for a password" in said if way == "none" else not said


def test_a_token_that_is_too_narrow_is_named_and_other_logins_are_tried(one, hub, tmp_path):
    with http_backend(hub) as url:
        one.run("remote", "add", "origin", url)
        said = one.run("push", env={"GITMEM_TOKEN": NARROW}, status=1).stderr
        assert "or none that this account may see (Repository not found.)" in said

        (tmp_path / "home/.netrc").write_text(f"default login reader password {PASSWORD}\n")
        assert "(Ask Ann for write access.)" in one.run("push", env={"GITMEM_TOKEN": NARROW}, status=1).stderr
        (tmp_path / "home/.netrc").write_text(f"default login me password {PASSWORD}\n")
        one.run("push", env={"GITMEM_TOKEN": NARROW})


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("GIT_SSH_COMMAND", "~/bin/ssh"),
        ("GIT_SSH_COMMAND", '"$HOME/bin/my wrapper" -q'),
        ("GIT_SSH_COMMAND", "LC_ALL=C ~/bin/ssh"),
        ("core.sshCommand", "$HOME/bin/ssh -4"),
        ("GIT_SSH", "{home}/bin/my wrapper"),
        ("GIT_SSH", "{home}/bin/plink"),
    ],
)
def test_ssh_commands(one, hub, tmp_path, name, value):
    (folder := tmp_path / "home/bin").mkdir()
    with closing(Sshd(tmp_path)) as sshd:
        ssh = sshd.client()["GIT_SSH_COMMAND"]
        for wrapper in ("ssh", "my wrapper"):
            write_git_hook(folder / wrapper, f'exec {ssh} "$@"')
        write_git_hook(folder / "plink", f'[ "$1" = -batch ] && shift; [ "$1" = -P ] && shift && exec {ssh} -p "$@"')
        configure({name: value} if "." in name else {})

        assert agree(one, sshd.url(hub), {} if "." in name else {name: value.format(home=folder.parent)}) == ""


@pytest.mark.parametrize("line", ['"{python}" ~/reach.py', "'{python}' $HOME/reach.py"])
def test_a_quoted_path_to_a_command_that_takes_only_a_host(one, hub, tmp_path, line):
    (tmp_path / "home/reach.py").write_text(
        "import sys, dulwich.protocol as protocol, dulwich.server as server\n"
        "assert sys.argv[1] == 'host'\n"
        "pipes = protocol.ReceivableProtocol(open(0, 'rb', 0).read, open(1, 'wb', 0).write)\n"
        f"server.ReceivePackHandler(server.FileSystemBackend({hub.anchor!r}), [{str(hub)!r}], pipes).handle()"
    )
    one.run("remote", "add", "origin", "host:memory.git")
    one.run("push", env={"GIT_SSH_COMMAND": line.format(python=sys.executable)})

    assert git(hub, "rev-parse", "gitmem/main").strip() == one.main.tip


@pytest.mark.parametrize(
    ("condition", "applies"),
    [
        ("gitdir:{top}/work/", True),
        ("gitdir:~/", False),
        ("gitdir:work/", True),
        ("gitdir:ork/", False),
        ("gitdir:{top}/*/one/", True),
        ("gitdir:{top}/WORK/", False),
        ("gitdir/i:{top}/WORK/", True),
        ("hasconfig:remote.*.url:https://work.example/**", True),
        ("hasconfig:remote.*.url:https://home.example/**", False),
    ],
)
def test_commits_carry_the_address_that_git_would_use(one, replica, tmp_path, condition, applies):
    (tmp_path / "home/work").write_text("[user]\nemail = ann@work.example\n")
    top = tmp_path.resolve().as_posix()
    with open(tmp_path / "home/.gitconfig", "a") as settings:
        for form in {top, as_git_sees(top)}:
            settings.write(f'[includeIf "{condition.format(top=form)}"]\npath = work\n')
    one.run("remote", "add", "origin", "https://work.example/team/memory.git")
    one.run("remember", "Alice likes tea")

    used = git(one.main.path, "log", "-1", "--format=%ae").strip()
    assert used == git(one.main.path, "config", "user.email").strip()
    assert (used == "ann@work.example") == applies

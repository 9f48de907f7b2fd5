import os
import socket
import subprocess
from contextlib import closing

import pytest
from hosts import PASSWORD, Sshd, free_port, http_backend, make_certificate, program
from stock_git import UNDER_WINE
from support import GITMEM, branches, create, eventually, git, observations, observe, write_git_hook

TOKEN = {"GITMEM_TOKEN": PASSWORD}


@pytest.fixture
def sshd(tmp_path):
    with closing(Sshd(tmp_path)) as started:
        yield started


def round_trip(replica, url, env):
    one, two = replica("one"), replica("two")
    create(one.main, "Alice", *(f"Fact {n}" for n in range(50)))
    one.run("remote", "add", "origin", url)
    one.run("push", env=env)
    two.run("clone", url, env=env)
    observe(one.main, "Alice", "From one")
    observe(two.main, "Alice", "From two")
    two.run("checkpoint", "v1")
    for side in (one, two, one):
        side.run("sync", env=env)

    assert one.main.tip == two.main.tip
    assert observations(one.main)["Alice"][-2:] == ["From one", "From two"]
    assert "v1" in one.run("checkpoint").stdout
    return one


def assert_nowhere(secret, store):
    assert not [path for path in store.root.rglob("*") if path.is_file() and secret.encode() in path.read_bytes()]


def test_https_with_a_token_and_a_private_authority(replica, hub, tmp_path):
    certificate = make_certificate(tmp_path)
    with http_backend(hub, certificate) as url:
        assert "certificate" in replica("wary").run("clone", url, env=TOKEN, status=1).stderr
        git(tmp_path, "config", "--global", "http.sslCAInfo", certificate)
        one = round_trip(replica, url, TOKEN)

    assert not (tmp_path / "wary").exists()
    assert_nowhere(PASSWORD, one.store)
    git(hub, "fsck", "--strict")


@pytest.mark.skipif(UNDER_WINE, reason="under wine, gitmem has no git to ask")
def test_http_asks_gits_credential_helpers(replica, hub, tmp_path):
    with http_backend(hub) as url:
        (tmp_path / "saved").write_text(url.replace("://", f"://me:{PASSWORD}@") + "\n")
        git(tmp_path, "config", "--global", "credential.helper", f"store --file {tmp_path / 'saved'}")
        assert_nowhere(PASSWORD, round_trip(replica, url, {}).store)


@pytest.mark.parametrize("has_been_used", [True, False])
def test_the_common_token_never_goes_to_a_second_host(replica, hub, has_been_used):
    one = replica("one")
    create(one.main, "Alice")
    with http_backend(hub) as url:
        one.run("remote", "add", "origin", url)
        if has_been_used:
            one.run("sync", env=TOKEN)
        one.run("remote", "add", "other", url.replace("127.0.0.1", "localhost"))

        refusal = one.run("sync", "other", env=TOKEN, status=1).stderr
        assert ("asks for a password" in refusal, "GITMEM_TOKEN_OTHER" in refusal) == (True, True)
        one.run("sync", "origin", env=TOKEN, status=0 if has_been_used else 1)
        one.run("sync", env=TOKEN | {"GITMEM_TOKEN_OTHER": PASSWORD})


def test_each_http_failure_has_its_own_message(replica, hub):
    one = replica("one")
    create(one.main, "Alice")
    one.run("config", "set", "network.timeout", "5")
    with http_backend(hub) as url:
        one.run("remote", "add", "origin", url)
        one.run("remote", "add", "read-only", url.replace("://", "://reader@"))
        one.run("remote", "add", "typo", url + "x")
        one.run("remote", "add", "offline", f"http://127.0.0.1:{free_port()}/x.git")

        def failure(remote, **env):
            return one.run("sync", remote, env=env, status=1).stderr

        assert "asks for a password" in failure("origin")
        assert "does not allow that" in failure("read-only", **TOKEN)
        assert "no git repository" in failure("typo", **TOKEN)
        assert "Could not reach" in failure("offline", **TOKEN)
        wrong = failure("origin", GITMEM_TOKEN="wrong-secret")
        assert "did not accept the credentials" in wrong
        assert "wrong-secret" not in wrong
        assert "last error: " + url + " did not accept" in one.run("status").stdout
        assert_nowhere("wrong-secret", one.store)

        one.run("sync", "origin", env={"GITMEM_TOKEN": "wrong", "GITMEM_TOKEN_ORIGIN": PASSWORD})
        assert "did not accept" not in one.run("status").stdout


def test_a_protected_branch_gives_the_hosts_words_without_the_password(replica, hub):
    one = replica("one")
    create(one.main, "Alice")
    hook = hub / "hooks/update"
    write_git_hook(hook, f"printf 'protected \\033[2J {PASSWORD}'\nexit 1")
    with http_backend(hub) as url:
        one.run("remote", "add", "origin", url)
        error = one.run("sync", env=TOKEN, status=1).stderr

    assert "protected" in error
    assert PASSWORD not in error
    assert "\x1b" not in error
    assert "pull request" in error
    assert branches(hub) == {}
    assert one.json("status")[0]["remotes"][0]["ahead"] == 2


def test_ssh_with_a_key_in_the_agent(replica, hub, sshd, tmp_path):
    env = sshd.client(key=None) | {"SSH_AUTH_SOCK": str(tmp_path / "a")}
    with subprocess.Popen([program("ssh-agent"), "-D", "-a", "a"], stdout=subprocess.DEVNULL) as agent:
        try:
            eventually((tmp_path / "a").exists)
            subprocess.run([program("ssh-add"), "-q", tmp_path / "user"], env=env, check=True)
            round_trip(replica, sshd.url(hub), env)
        finally:
            agent.terminate()


def test_each_ssh_failure_has_its_own_message(replica, hub, sshd):
    def failure(url, **client):
        return replica("one").run("clone", url, env=sshd.client(**client), status=1).stderr

    assert "is not known" in failure(sshd.url(hub), known=None)
    assert "has changed" in failure(sshd.url(hub), known="stranger")
    assert "ssh-add" in failure(sshd.url(hub), key="stranger")
    assert "no git repository" in failure(sshd.url(hub) + "x")
    assert "Could not reach" in failure(f"ssh://127.0.0.1:{free_port()}/x.git")


def test_whatever_hangs_is_given_up_on(replica, hub, sshd):
    one = replica("one")
    create(one.main, "Alice")
    one.run("config", "set", "network.timeout", "0.5")
    write_git_hook(hub / "hooks/pre-receive", "sleep 600")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        one.run("remote", "add", "ssh", f"ssh://127.0.0.1:{silent.getsockname()[1]}/x.git")
        one.run("remote", "add", "path", hub)

        failed = one.run("push", env=sshd.client(), status=1)

    assert failed.stderr.count("timed out") == 2
    assert "up to date" not in failed.stdout


def test_a_locked_branch_of_a_remote_on_this_machine_is_a_rejection_without_git(pair, hub):
    observe(pair[0].main, "Alice", "Is new")
    (lock := hub / "refs/heads/gitmem/main.lock").touch()
    push = [*GITMEM, "push", "--dir", pair[0].store.root]
    done = subprocess.run(push, env=os.environ | {"PATH": ""}, capture_output=True, text=True)
    assert (done.returncode, "main was rejected" in done.stderr) == (1, True), done.stderr

    lock.unlink()
    subprocess.run(push, env=os.environ | {"PATH": ""}, check=True)
    assert git(hub, "rev-parse", "gitmem/main").strip() == pair[0].main.tip


@pytest.mark.parametrize("suffix", [".idx", ".pack"])
@pytest.mark.parametrize("kept", [0, 0.5, 0.95])
def test_a_damaged_remote_on_this_machine_gives_an_error_without_git(pair, hub, suffix, kept):
    git(hub, "repack", "-adq")
    (file,) = hub.glob(f"objects/pack/*{suffix}")
    file.chmod(0o644)
    file.write_bytes(file.read_bytes()[: int(file.stat().st_size * kept)])
    done = subprocess.run([*GITMEM, "clone", hub], env=os.environ | {"PATH": ""}, capture_output=True, text=True)

    assert (done.returncode, f"Error: The exchange with {hub}" in done.stderr) == (1, True), done.stderr

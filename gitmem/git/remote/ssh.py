"""The command line that stock git would use to reach a host over SSH."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from dulwich.client import SSHGitClient, StrangeHostname
from dulwich.config import StackedConfig

from gitmem.errors import RemoteError
from gitmem.git.remote import process
from gitmem.git.user_config import setting


def ssh_command(client: SSHGitClient, config: StackedConfig, url: str, timeout: float) -> list[str]:
    """Return the program with its options and the host. Only the remote command is to follow."""
    host = f"{client.username}@{client.host}" if client.username else client.host
    if host.startswith("-"):
        raise StrangeHostname(host)
    if line := os.environ.get("GIT_SSH_COMMAND") or setting(config, "core", "sshCommand"):
        name, start = _as_a_shell_would(line)
    else:
        start = [name := os.environ.get("GIT_SSH") or "ssh"]
    if not shutil.which(start[0]):
        if name == "ssh":
            raise RemoteError(f"{url} needs ssh, which is not installed.", "Install OpenSSH, or use HTTPS.")
        raise RemoteError(f"There is no program {name} to reach {url}", "Check GIT_SSH and git's core.sshCommand.")
    variant = os.environ.get("GIT_SSH_VARIANT") or setting(config, "ssh", "variant") or "auto"
    if variant == "auto":
        variant = Path(name).name.lower().removesuffix(".exe")
        if variant not in ("ssh", "plink", "tortoiseplink"):
            variant = "ssh" if _is_openssh(start, host, timeout) else "simple"
    if variant == "simple":
        if client.port:
            hint = "If it takes ssh's options, set ssh.variant."
            raise RemoteError(f"{name} cannot be given the port of {url}", hint)
        return [*start, host]
    if variant in ("plink", "putty", "tortoiseplink"):
        batch = [] if variant == "putty" else ["-batch"]
        return [*start, *batch, *(["-P", str(client.port)] if client.port else []), host]
    return [*start, "-x", "-o", "BatchMode=yes", *(["-p", str(client.port)] if client.port else []), "--", host]


def _as_a_shell_would(line: str) -> tuple[str, list[str]]:
    """Return the program that the line names, and the words that run it. Windows has no shell to hand it to."""
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if sys.platform == "win32":
        lexer.escape = ""
    try:
        words = list(lexer) or [""]
    except ValueError as error:
        raise RemoteError(f"The SSH command cannot be read: {error}", "Check git's core.sshCommand.") from None
    if sys.platform == "win32":
        words = [os.path.expanduser(re.sub(r"^\$(HOME\b|\{HOME\})", "~", word)) for word in words]
        return words[0], [os.path.expandvars(word) if word.startswith("$") else word for word in words]
    program = next((word for word in words if not re.match(r"\w+=", word)), "")  # a variable may hold a password
    return program, ["/bin/sh", "-c", f'{line} "$@"', "ssh"]


def _is_openssh(start: list[str], host: str, timeout: float) -> bool:
    """Say whether the program takes OpenSSH's options. Like git, this asks it to print its settings."""
    with suppress(subprocess.SubprocessError):  # it does not
        quiet, command = subprocess.DEVNULL, [*start, "-G", host]
        subprocess.run(
            command,
            stdin=quiet,
            stdout=quiet,
            stderr=quiet,
            env=process.without_prompts(),
            timeout=timeout,
            start_new_session=True,
            check=True,
        )
        return True
    return False

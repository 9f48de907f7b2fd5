"""Where the `gitmem` command starts."""

import gc
import os
import sys


def main() -> None:
    if sys.getfilesystemencoding() != "utf-8":
        # File names must be the UTF-8 that git holds, whatever the locale, and Python fixes that at start-up.
        os.execv(sys.executable, [sys.executable, "-P", "-X", "utf8", "-m", "gitmem", *sys.argv[1:]])
    gc.set_threshold(50_000)  # loading makes many objects and no garbage
    pairs = zip(sys.argv, sys.argv[1:], strict=False)
    command = next((word for before, word in pairs if word[:1] != "-" and before not in ("--dir", "--scope")), "")
    # Hooks run at every prompt, so they do without click, which would also exit with 2 on wrong usage.
    # The event stands in the command's place after `--dir $UNSET`.
    is_hook = "hook" in sys.argv and command in ("hook", "start", "prompt", "tool", "compact", "end")
    if is_hook and not {"-h", "--help"} & {*sys.argv}:
        from gitmem.cli.hook.main import run

        run(sys.argv[1:])
        os._exit(0)  # it has closed the store and flushed its output, and taking the interpreter apart costs 10 ms
    else:
        from gitmem.cli import main as commands

        commands.main()


if __name__ == "__main__":
    main()

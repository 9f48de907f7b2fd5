"""What reaches an agent and how soon, through the real tools and hooks. docs/hooks.md has the method.

python tests/benchmarks/delivery.py [--tasks FILE...] [--checkout FOLDER]
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent))

from quality import asking, corrections, hook_times, tasks, worklog  # noqa: E402
from quality.subject import Subject  # noqa: E402

PARTS = ("tasks", "worklogs", "asking", "speed")


def read(paths):
    return {path.stem: json.loads(path.read_text(encoding="utf-8")) for path in paths}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tasks", type=Path, nargs="*", default=[], help="a repository's rules and tasks, as JSON")
    parser.add_argument("--checkout", type=Path, help="that repository; without it, its files are made empty")
    parser.add_argument("--worklogs", type=Path, nargs="*", default=sorted(HERE.glob("worklogs/*.json")))
    parser.add_argument("--sizes", type=int, nargs="*", default=[1000, 100_000], help="facts, for the times")
    parser.add_argument("--only", choices=PARTS, nargs="*", default=PARTS)
    options = parser.parse_args()
    worklogs = read(options.worklogs)
    with tempfile.TemporaryDirectory() as folder, Subject(str(Path(folder, "store").resolve())) as subject:
        if "tasks" in options.only and options.tasks:
            tasks.report(subject, read(options.tasks), options.checkout and options.checkout.resolve())
        if "worklogs" in options.only:
            worklog.report(subject, worklogs, [""])
            corrections.report(subject, worklogs, [""])
        if "asking" in options.only:
            asking.report(subject, read(sorted(HERE.glob("prompts/*.json"))))
        if "speed" in options.only:
            hook_times.report(Path(folder).resolve(), worklogs, options.sizes)


if __name__ == "__main__":
    main()

"""Recall's quality and speed, through the real import command, server and hook. docs/recall.md has the method.

python tests/benchmarks/recall.py [--model Xenova/all-MiniLM-L6-v2] [--locomo FILE] [--xquad FOLDER] [--no-speed]
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent))

from quality import corrections, locomo, worklog, xquad  # noqa: E402
from quality.subject import Subject  # noqa: E402


def read(path):
    return json.loads(path.read_text(encoding="utf-8"))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="", help="measure with this model too")
    parser.add_argument("--worklogs", type=Path, nargs="*", default=sorted(HERE.glob("worklogs/*.json")))
    parser.add_argument("--locomo", type=Path, help="LoCoMo's conversations, as JSON")
    parser.add_argument("--xquad", type=Path, help="a folder with a file for each language, such as ru.json")
    parser.add_argument("--no-speed", action="store_true", help="leave out the times at 500,000 facts")
    options = parser.parse_args()
    models = dict.fromkeys(["", options.model])
    with tempfile.TemporaryDirectory() as folder, Subject(folder) as subject:
        worklogs = {path.stem: read(path) for path in options.worklogs}
        worklog.report(subject, worklogs, models)
        corrections.report(subject, worklogs, models)
        if options.locomo:
            locomo.report(subject, read(options.locomo), models)
        if options.xquad:
            xquad.report(subject, {path.stem: read(path) for path in sorted(options.xquad.glob("*.json"))})
    if not options.no_speed:
        subprocess.run([sys.executable, HERE / "bench.py", "recall", "--sizes", "100000"], check=True)


if __name__ == "__main__":
    main()

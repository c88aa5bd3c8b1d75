"""Runs the tests, first installing what they need into .venv. Arguments not listed here go to pytest."""

import argparse
import re
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from scripts.bootstrap import hand_over, host_python, project_python


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--host-version", metavar="X.Y.Z", help="run tests/host on this version of Open WebUI")
    options, arguments = parser.parse_known_args()
    if options.host_version is not None and not re.fullmatch(r"\d+\.\d+\.\d+", options.host_version):
        parser.error("--host-version takes a version such as 0.10.0")
    python = project_python()
    if options.host_version:
        arguments = [f"--host-python={host_python(options.host_version)}", "-o", "testpaths=tests/host", *arguments]
    hand_over(python, "-m", "pytest", *arguments)


if __name__ == "__main__":
    main()

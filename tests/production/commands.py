"""The `lessonbook` command and the load benchmark, each in a process of its own."""

import os
import subprocess
import sys

from tests.support.functions import ROOT


def start(module, *arguments):
    env = {**os.environ, "PYTHONPATH": str(ROOT / "shared"), "OMP_NUM_THREADS": "1"}
    line = [sys.executable, "-m", module, *map(str, arguments)]
    return subprocess.Popen(line, cwd=ROOT, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def output_of(process):
    """Wait for a process, which must succeed."""
    output, _ = process.communicate(timeout=280)
    assert process.returncode == 0, output
    return output


def command(*arguments):
    return output_of(start("lessonbook", *arguments))

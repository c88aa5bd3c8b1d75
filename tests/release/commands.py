"""`python -m lessonbook`, without the second or two that a new process takes."""

import io
import json
import runpy
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest.mock import patch


class Ran(NamedTuple):
    code: int
    out: str
    err: str


def run(*arguments, stdin=b""):
    source, out, err = (io.TextIOWrapper(io.BytesIO(data), "utf-8", write_through=True) for data in (stdin, b"", b""))
    code = 0
    with (
        patch("sys.argv", ["lessonbook", *map(str, arguments)]),
        patch("sys.stdin", source),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        try:
            runpy.run_module("lessonbook", run_name="__main__")
        except SystemExit as ended:
            code = ended.code or 0
    return Ran(code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())


def run_json(*arguments, **options):
    ran = run(*arguments, "--json", **options)
    assert ran.code == 0, ran.err
    return json.loads(ran.out)

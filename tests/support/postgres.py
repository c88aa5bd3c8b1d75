"""A real PostgreSQL server on loopback, in a temporary directory."""

import os
import re
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest

from scripts.webui import free_port


def find_programs():
    """The directory that holds initdb and pg_ctl, or None. Debian keeps them off the PATH."""
    if initdb := shutil.which("initdb"):
        return Path(initdb).resolve().parent
    found = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    newest = max(found, key=lambda path: [int(n) for n in re.findall(r"\d+", path.parts[-3])], default=None)
    return newest.parent if newest else None


class Postgres:
    """`with Postgres() as server:` gives a running private server, or skips the test if PostgreSQL is missing.

    `stop()` and `start()` keep the port and the data. `new_database()` returns the URL of an empty database.
    """

    def __init__(self, **settings):
        self.programs = find_programs()
        if self.programs is None:
            pytest.skip("PostgreSQL's server programs (initdb, pg_ctl) are not installed")
        self.psycopg = pytest.importorskip("psycopg", reason="psycopg is not installed")
        self.port = free_port()
        self.settings = {"fsync": "off", "unix_socket_directories": "", "listen_addresses": "127.0.0.1", **settings}
        self.directory = Path(tempfile.mkdtemp(prefix="lessonbook-postgres-"))
        self.data = self.directory / "data"
        self.running = False
        self.account = {}
        if os.name == "posix" and os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            shutil.chown(self.directory, "nobody")
            self.account = {"user": "nobody", "extra_groups": []}

    def __enter__(self):
        try:
            self._run("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
            with (self.data / "postgresql.conf").open("a") as file:
                file.writelines(f"{name} = '{value}'\n" for name, value in {**self.settings, "port": self.port}.items())
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop("immediate")
        shutil.rmtree(self.directory, ignore_errors=True)

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--log", str(self.directory / "log"))
        self.running = True

    def stop(self, mode="fast"):
        """Cut every connection and stop. The mode "immediate" is a crash."""
        if self.running:
            self._run("pg_ctl", "stop", "--wait", "--mode", mode)
            self.running = False

    def restart(self):
        self.stop()
        self.start()

    def url(self, database="postgres"):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def execute(self, sql, database="postgres"):
        """Run one statement as the superuser and return its rows."""
        with self.psycopg.connect(self.url(database), autocommit=True, connect_timeout=30) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else []

    def new_database(self, copy_of="template1"):
        """`copy_of` is a database's name or URL."""
        name = f"test_{uuid.uuid4().hex[:12]}"
        self.execute(f"CREATE DATABASE {name} TEMPLATE {copy_of.rpartition('/')[2]}")
        return self.url(name)

    def drop_database(self, url):
        self.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def _run(self, program, *arguments):
        command = [str(self.programs / program), "--pgdata", str(self.data), *arguments]
        done = subprocess.run(command, cwd=self.directory, capture_output=True, text=True, timeout=120, **self.account)
        if done.returncode:
            log = self.directory / "log"
            raise RuntimeError(f"{program} failed:\n{done.stderr}{log.read_text() if log.exists() else ''}")

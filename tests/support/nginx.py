"""A real nginx in front of a host, with its own defaults but for the lines that a test adds."""

import os
import shutil
from contextlib import contextmanager

import pytest

from scripts.webui import Server, free_port

CONFIGURATION = """
daemon off;
master_process off;
pid {folder}/nginx.pid;
events {{}}
http {{
    access_log off;
    {temporary_paths}
    server {{
        listen 127.0.0.1:{port};
        {settings}
        location / {{
            proxy_pass {target};
            proxy_http_version 1.1;
            proxy_set_header Host $http_host;
            proxy_set_header Upgrade $http_upgrade;
            proxy_set_header Connection upgrade;
        }}
    }}
}}
"""


@contextmanager
def nginx_before(target, folder, settings=""):
    """Yields its URL."""
    if not (program := shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")):
        pytest.skip("nginx is not installed")
    port, file = free_port(), folder / "nginx.conf"
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    paths = " ".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    file.write_text(
        CONFIGURATION.format(folder=folder, port=port, target=target, settings=settings, temporary_paths=paths)
    )
    url, command = f"http://127.0.0.1:{port}", [program, "-e", "stderr", "-c", str(file)]
    server = Server("nginx", command, f"{url}/health", folder / "nginx.log", dict(os.environ))
    try:
        server.wait_until_ready()
        yield url
    finally:
        server.stop()

"""The page as one document. It holds no data, and its policy lets only its own script and styles run."""

import base64
import hashlib

from fastapi import Response

from lessonbook.openwebui.page.assets import page_asset

_PAGE_HTML = page_asset("page.html")
_PAGE_CSS = page_asset("page.css")
_SHELL_JS = page_asset("shell.js")
_LESSONS_JS = page_asset("lessons.js")
_EXPLAINING_JS = page_asset("explaining.js")
_INSIGHTS_JS = page_asset("insights.js")
_FILES_JS = page_asset("files.js")


def _policy_hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def page_document(status: int) -> Response:
    script = _SHELL_JS + _LESSONS_JS + _EXPLAINING_JS + _INSIGHTS_JS + _FILES_JS
    policy = (
        f"default-src 'none'; script-src {_policy_hash(script)}; style-src {_policy_hash(_PAGE_CSS)}; "
        "connect-src 'self'; font-src 'self'; img-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'; require-trusted-types-for 'script'"
    )
    html = _PAGE_HTML.replace("/* styles */", _PAGE_CSS).replace("/* script */", script)
    return Response(html, status, {"Content-Security-Policy": policy}, "text/html")

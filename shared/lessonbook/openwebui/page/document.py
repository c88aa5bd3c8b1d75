"""The page as one document. It holds no data, and its policy lets only its own script and styles run."""

import base64
import hashlib

from fastapi import Response

from lessonbook.records.assets import asset_text

_PAGE_HTML = asset_text("openwebui/page/static", "page.html")
_PAGE_CSS = asset_text("openwebui/page/static", "page.css")
# The files share one scope. Only main.js runs anything as it loads, so it comes last.
_PAGE_SCRIPT = asset_text(
    "openwebui/page/static",
    "dom.js",
    "wording.js",
    "layout.js",
    "controls.js",
    "overlays.js",
    "server.js",
    "navigation.js",
    "progress.js",
    "lesson-card.js",
    "lesson-actions.js",
    "lesson-form.js",
    "sharing.js",
    "selection.js",
    "many.js",
    "lesson-list.js",
    "conflicts.js",
    "book-check.js",
    "suggestions.js",
    "past-chats.js",
    "review.js",
    "reviewers.js",
    "reply.js",
    "try.js",
    "why-not.js",
    "charts.js",
    "proof.js",
    "following.js",
    "insights.js",
    "replay.js",
    "replay-results.js",
    "health.js",
    "task-models.js",
    "files.js",
    "import.js",
    "import-choices.js",
    "import-rows.js",
    "main.js",
)


def _policy_hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def page_document(status: int) -> Response:
    policy = (
        f"default-src 'none'; script-src {_policy_hash(_PAGE_SCRIPT)}; style-src {_policy_hash(_PAGE_CSS)}; "
        "connect-src 'self'; font-src 'self'; img-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'; require-trusted-types-for 'script'"
    )
    html = _PAGE_HTML.replace("/* styles */", _PAGE_CSS).replace("/* script */", _PAGE_SCRIPT)
    return Response(html, status, {"Content-Security-Policy": policy}, "text/html")

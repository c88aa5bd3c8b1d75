"""Calls to an Open WebUI from outside, with someone's token."""

import re
from typing import Any, Self
from urllib.parse import urlsplit

import requests

from lessonbook.errors import InvalidInputError, LessonbookError, NotAllowedError, NotFoundError

OLDEST_HOST = "0.10.0"


class HostError(LessonbookError):
    """Open WebUI is unreachable or too old, or it refused a request."""


class HostSession:
    """A user's session with a host that is new enough."""

    def __init__(self, url: str, token: str, timeout: float, as_admin: bool = False) -> None:
        self.url, self._token, self._timeout = _checked_url(url), token.strip(), timeout
        self._as_admin, self._whose = as_admin, "an admin's" if as_admin else "yours"
        if not re.fullmatch(r"[!-~]+", self._token):
            raise InvalidInputError(f"The token is empty or garbled. Copy {self._whose} from Settings > Account.")
        self._session = requests.Session()
        self.version = self.security_policy = ""

    def __enter__(self) -> Self:
        try:
            self._check_host()
        except BaseException:
            self._session.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._session.close()

    def _check_host(self) -> None:
        # The token is sent only once the other end has answered as Open WebUI does.
        response = self._send("GET", "/api/version")
        answer, self.security_policy = _json_of(response), response.headers.get("Content-Security-Policy", "")
        self.version = str(answer.get("version", "")) if isinstance(answer, dict) else ""
        if not version_numbers(self.version):
            raise HostError(f"{self.url} does not answer as Open WebUI does. Give the address of its start page.")
        if version_numbers(self.version) < version_numbers(OLDEST_HOST):
            raise HostError(f"{self.url} is Open WebUI {self.version}. Lessonbook needs {OLDEST_HOST} or later.")
        self._session.auth = self._sign  # Not a plain header, which an entry in ~/.netrc would replace.
        account = self.get("/api/v1/auths/")
        if self._as_admin and account.get("role") != "admin":
            raise NotAllowedError(f"The token is that of {account.get('email')}, who is not an admin of {self.url}.")

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def get(self, path: str, **query: str) -> Any:
        return self._result(self._send("GET", path, params=query), path)

    def post(self, path: str, body: object = None) -> Any:
        return self._result(self._send("POST", path, json=body), path)

    def refused_size(self, path: str, body: object) -> int:
        """The request's bytes if it is refused as too large, and otherwise zero."""
        response = self._send("POST", path, json=body)
        return len(response.request.body or "") if response.status_code == 413 else 0

    def _send(self, method: str, path: str, **options: Any) -> requests.Response:
        try:
            response = self._session.request(
                method, self.url + path, timeout=self._timeout, allow_redirects=False, **options
            )
        except requests.exceptions.SSLError:
            raise HostError(f"No trusted TLS at {self.url}. For a private CA, set REQUESTS_CA_BUNDLE.") from None
        except requests.Timeout:
            raise HostError(f"{self.url} did not answer within {self._timeout:g} s.") from None
        except requests.RequestException:
            raise HostError(f"Cannot reach {self.url}. Check the address, and that Open WebUI is running.") from None
        if response.is_redirect:
            raise HostError(f"{self.url} redirects to {response.headers['Location']}. Give Open WebUI's own address.")
        return response

    def _result(self, response: requests.Response, path: str) -> Any:
        answer = _json_of(response)
        if response.ok and answer is not None:
            return answer
        detail = answer.get("detail") if isinstance(answer, dict) else None
        reason = str(detail or response.reason).removeprefix(f"{response.status_code} ")
        cause = f"{response.status_code} {reason[:300]}"
        if response.status_code == 404:
            raise NotFoundError(f"{self.url} has nothing at {path} ({cause}).")
        if path == "/api/v1/auths/" and response.status_code in (401, 403):
            raise NotAllowedError(
                f"{self.url} refused the token ({cause}). Copy {self._whose} from Settings > Account."
            )
        raise HostError(f"{self.url} refused {path} ({cause}).")


def _checked_url(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.username
    except ValueError:
        valid = False
    if not valid:
        raise InvalidInputError("The URL must be like https://chat.example.com or http://localhost:8080.")
    return f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/')}"


def _json_of(response: requests.Response) -> Any:
    try:
        return response.json()
    except ValueError:
        return None


def version_numbers(version: str) -> tuple[int, ...]:
    found = re.match(r"v?(\d+)\.(\d+)\.(\d+)", version)
    return tuple(map(int, found.groups())) if found else ()

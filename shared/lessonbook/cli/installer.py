"""Puts the three functions on an Open WebUI through its REST API, and reports what a host has."""

import re
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lessonbook.app.insights.health_checks import FUNCTIONS_DISABLED
from lessonbook.errors import InvalidInputError, NotFoundError
from lessonbook.host_session import HostError, HostSession, version_numbers
from lessonbook.records.health import HostSetup
from lessonbook.version import __version__

FUNCTION_FILES = {
    "lessonbook_filter": "filter_lessons.py",
    "lessonbook_feedback": "action_feedback.py",
    "lessonbook_sync": "event_sync.py",
}
# Where a model lists its own functions. An Event function belongs to no model: it is simply on or off.
_MODEL_KEYS = {"filter": "filterIds", "action": "actionIds"}
_FUNCTIONS = "/api/v1/functions"
_FORM_BYTES = 1_000  # of a function's form, beside its source
_BANNERS = "/api/v1/configs/banners"


@dataclass(frozen=True)
class FunctionReport:
    """One of our functions on a host. `problem` is "" if it is installed, current, on and in use."""

    id: str
    installed: bool
    version: str = ""
    active: bool = False
    is_global: bool = False
    models: tuple[str, ...] = ()
    problem: str = ""


@dataclass(frozen=True)
class HostReport:
    url: str
    version: str
    functions: tuple[FunctionReport, ...]
    embedding_engine: str  # "" is the host's built-in one.
    embedding_model: str
    setup: HostSetup


def install(
    url: str, token: str, models: Iterable[str] = (), *, banner: bool = False, timeout: float = 120
) -> list[str]:
    """Create or update the functions, keeping their valves, and turn them on for all models or else for `models`.

    Returns a sentence for each change, so an empty list means that all was in place. Models that have the functions
    already keep them, and if only some have them, no others get them unless they are named.
    The host, the token, the models and a proxy's limit are checked before anything is changed.
    """
    sources = {function_id: function_source(function_id) for function_id in FUNCTION_FILES}
    with HostSession(url, token, timeout, as_admin=True) as admin:
        if not _runs_functions(admin):
            raise HostError(f"{FUNCTIONS_DISABLED.detail} {FUNCTIONS_DISABLED.fix}")
        present, named = _our_functions(admin, sources), [models] if isinstance(models, str) else list(models)
        targets = _find_models(admin, named or _chosen_before(admin, present.get("lessonbook_filter")))
        for function in present.values():
            if version_numbers(_version_of(function)) > version_numbers(__version__):
                raise HostError(
                    f"{admin.url} has {function['id']} {_version_of(function)}, which is newer than this Lessonbook "
                    f"({__version__}). Upgrade the lessonbook package first."
                )
        _check_request_size(admin, sources)
        done: list[str] = []
        # The Event function first: it holds the host's events until the Action of its version is there.
        functions = [_save(admin, key, sources[key], present.get(key), done) for key in reversed(sources)]
        for model in targets:
            _attach(admin, model, functions, done)
        for function in functions:
            _switch_on(admin, function, not targets, done)
        if banner:
            _add_banner(admin, done)
        admin.get("/api/models")  # The host rebuilds its models, and so their functions, when asked for them.
        return done


def inspect_host(url: str, token: str, *, timeout: float = 30) -> HostReport:
    """What a host has of Lessonbook. Changes nothing, and raises as `install` does."""
    sources = {function_id: function_source(function_id) for function_id in FUNCTION_FILES}
    with HostSession(url, token, timeout, as_admin=True) as admin:
        present, models = _our_functions(admin, sources), admin.get("/api/models")["data"]
        embedding = admin.get("/api/v1/retrieval/embedding")
        engine = embedding.get("RAG_EMBEDDING_ENGINE") or ""
        return HostReport(
            admin.url,
            admin.version,
            tuple(_report(key, present.get(key), models) for key in FUNCTION_FILES),
            engine,
            embedding.get("RAG_EMBEDDING_MODEL") or "",
            HostSetup(_runs_functions(admin), admin.security_policy, engine, embedding.get("RAG_EMBEDDING_BATCH_SIZE")),
        )


def function_source(function_id: str) -> str:
    """The pasteable file: inside the package when installed, at the root in a checkout."""
    package, name = Path(__file__).resolve().parents[1], FUNCTION_FILES[function_id]
    for path in (package / "functions" / name, package.parents[1] / name):
        if path.is_file():
            return path.read_text(encoding="utf-8")
    raise NotFoundError(f"{name} is missing. Reinstall Lessonbook or, in a checkout, run scripts/bundle.py.")


def _frontmatter(source: str) -> dict[str, str]:
    return dict(re.findall(r"^(\w+): *(.+)$", source.split('"""')[1], re.MULTILINE))


def _manifest(function: dict[str, Any]) -> dict[str, Any]:
    return function["meta"].get("manifest") or {}


def _version_of(function: dict[str, Any]) -> str:
    return str(_manifest(function).get("version", ""))


def _runs_functions(admin: HostSession) -> bool:
    features = admin.get("/api/config").get("features", {})
    return all(features.get(name, True) for name in ("enable_plugins", "enable_functions"))


def _our_functions(admin: HostSession, sources: dict[str, str]) -> dict[str, dict[str, Any]]:
    """Ours by their usual id. One that was pasted under another id is known by its title, so it is never doubled."""
    listed, found = admin.get(f"{_FUNCTIONS}/"), {}
    for key, source in sources.items():
        title = _frontmatter(source)["title"]
        matches = [function for function in listed if function["id"] == key]
        matches += [function for function in listed if _manifest(function).get("title") == title]
        if matches:
            found[key] = matches[0]
    return found


def _check_request_size(admin: HostSession, sources: dict[str, str]) -> None:
    """A proxy that refuses the largest file does so now. The host itself refuses this form, which lacks an id."""
    size = admin.refused_size(f"{_FUNCTIONS}/create", {"content": max(sources.values(), key=len) + " " * _FORM_BYTES})
    if size:
        raise HostError(
            f"A proxy in front of {admin.url} refuses a request of {size / 1000:.0f} KB (413), so nothing was changed. "
            "Raise its limit to 2 MB (in nginx, client_max_body_size), or give Open WebUI's own address."
        )


def _save(admin: HostSession, key: str, source: str, present: dict[str, Any] | None, done: list[str]) -> dict[str, Any]:
    header = _frontmatter(source)
    form = {"id": key, "name": header["title"], "content": source, "meta": {"description": header["description"]}}
    if present is None:
        created: dict[str, Any] = admin.post(f"{_FUNCTIONS}/create", form)
        done.append(f"Created {key} {header['version']}.")
        return created
    path = f"{_FUNCTIONS}/id/{present['id']}"
    if admin.get(path)["content"] != source:
        meta = {**present["meta"], "description": header["description"]}
        admin.post(f"{path}/update", {**form, "id": present["id"], "name": present["name"], "meta": meta})
        done.append(f"Updated {present['id']} to {header['version']}, keeping its valves.")
    return present


def _switch_on(admin: HostSession, function: dict[str, Any], everywhere: bool, done: list[str]) -> None:
    path = f"{_FUNCTIONS}/id/{function['id']}"
    if function["type"] in _MODEL_KEYS and function["is_global"] != everywhere:
        admin.post(f"{path}/toggle/global")
        done.append(f"{function['id']} now applies to {'all models' if everywhere else 'chosen models only'}.")
    if not function["is_active"]:
        admin.post(f"{path}/toggle")
        done.append(f"Turned on {function['id']}.")


def _add_banner(admin: HostSession, done: list[str]) -> None:
    """The host shows its banners on an empty chat. An admin's own stay, and so does ours once they have reworded it."""
    banners = admin.get(_BANNERS)
    if not any(one["id"] == "lessonbook" for one in banners):
        content = "Corrections that you teach are on the [Lessons page](/lessonbook)."
        ours = {
            "id": "lessonbook",
            "type": "info",
            "content": content,
            "dismissible": True,
            "timestamp": int(time.time()),
        }
        admin.post(_BANNERS, {"banners": [*banners, ours]})
        done.append("Added a banner that links to the Lessons page.")


def _chosen_before(admin: HostSession, lessons_filter: dict[str, Any] | None) -> list[str]:
    """An update must not bring lessons to the providers that an admin has left out."""
    if lessons_filter is None or lessons_filter["is_global"]:
        return []
    return list(_report("lessonbook_filter", lessons_filter, admin.get("/api/models")["data"]).models)


def _find_models(admin: HostSession, wanted: list[str]) -> list[dict[str, Any]]:
    known = {model["id"]: model for model in admin.get("/api/models", refresh="true")["data"]} if wanted else {}
    for name in wanted:
        if name not in known:
            names = ", ".join(sorted(known)[:20]) + (", ..." if len(known) > 20 else "")
            raise NotFoundError(f"{admin.url} has no model {name!r}. It has: {names or 'none'}.")
        if known[name].get("arena"):
            raise InvalidInputError(f"{name!r} is an arena. Name the models in it, or install for all models.")
    return [known[name] for name in dict.fromkeys(wanted)]


def _attach(admin: HostSession, model: dict[str, Any], functions: list[dict[str, Any]], done: list[str]) -> None:
    try:
        path, form = "/api/v1/models/model/update", admin.get("/api/v1/models/model", id=model["id"])
    except NotFoundError:  # A provider's model has no record until it is first given a setting.
        path, form = "/api/v1/models/create", {"id": model["id"], "name": model["name"], "meta": {}, "params": {}}
    meta = dict(form["meta"])
    for function in functions:
        key = _MODEL_KEYS.get(function["type"])
        if key and function["id"] not in (meta.get(key) or []):
            meta[key] = [*(meta.get(key) or []), function["id"]]
    if meta != form["meta"]:
        admin.post(path, {**form, "meta": meta})
        done.append(f"Added Lessonbook to the model {model['id']}.")


def _report(key: str, function: dict[str, Any] | None, models: list[dict[str, Any]]) -> FunctionReport:
    if function is None:
        return FunctionReport(key, installed=False, problem="It is not installed.")
    version, listed_in = _version_of(function), _MODEL_KEYS.get(function["type"])
    attached = tuple(
        model["id"]
        for model in models
        if function["id"] in (((model.get("info") or {}).get("meta") or {}).get(listed_in) or [])
    )
    is_global = bool(function["is_global"] or not listed_in)
    problem = ""
    if not function["is_active"]:
        problem = "It is turned off."
    elif not is_global and not attached:
        problem = "It is neither global nor added to a model."
    elif version != __version__:
        problem = f"It is version {version or 'unknown'}, and this package is {__version__}."
    return FunctionReport(function["id"], True, version, function["is_active"], is_global, attached, problem)

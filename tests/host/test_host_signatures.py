"""Holds each name that we import from Open WebUI, and each call that we make on it, against the running host."""

import ast
from pathlib import Path

import pytest

import lessonbook

# Functions of ours that return, on an older host, before they import anything.
ONLY_FROM = {"_add_saved_chat": (0, 12), "_with_outer_groups": (0, 12)}

# Runs inside the host, where all its modules are loaded already.
CHECKER = """
import importlib, inspect

class Action:
    async def action(self, body):
        return {"problems": [f"{use['where']}: {problem}" for use in body["uses"] if (problem := check(use))]}

def check(use):
    try:
        target = importlib.import_module(use["module"])
        for name in use["path"]:
            target = getattr(target, name)
        if "positional" in use:
            inspect.signature(target).bind(*range(use["positional"]), **dict.fromkeys(use["keywords"]))
            if inspect.iscoroutinefunction(target) != use["awaited"]:
                return "awaited, but not a coroutine" if use["awaited"] else "a coroutine, but not awaited"
    except (ImportError, AttributeError, TypeError) as error:
        return str(error)
"""


def uses_in(source, version):
    """Every import from the host in this source, and every call on something so imported."""
    for function in ast.walk(ast.parse(source)):
        if not isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
            continue
        if version < ONLY_FROM.get(function.name, ()):
            continue
        nodes = list(ast.walk(function))
        imports = [node for node in nodes if isinstance(node, ast.ImportFrom) and node.module.startswith("open_webui")]
        modules = {alias.name: node.module for node in imports for alias in node.names}
        awaited = [node.value for node in nodes if isinstance(node, ast.Await)]
        for name, module in modules.items():
            yield {"where": f"{function.name}: {name}", "module": module, "path": [name]}
        for call in (node for node in nodes if isinstance(node, ast.Call)):
            path = ast.unparse(call.func).split(".")
            if path[0] in modules and all(map(str.isidentifier, path)):
                yield {
                    "where": f"{function.name}: {ast.unparse(call)}",
                    "module": modules[path[0]],
                    "path": path,
                    "positional": len(call.args),
                    "keywords": [keyword.arg for keyword in call.keywords if keyword.arg],
                    "awaited": call in awaited,
                }


@pytest.fixture
def problems_with(host):
    form = {"id": "checker", "name": "Checker", "content": CHECKER, "meta": {"description": "Checks signatures."}}
    host.admin.post("/api/v1/functions/create", form)
    host.admin.post("/api/v1/functions/id/checker/toggle")
    click = {"model": "alpha", "chat_id": "", "id": "none", "session_id": "none"}
    yield lambda uses: host.admin.post("/api/chat/actions/checker", {**click, "uses": uses})["problems"]
    host.admin.delete("/api/v1/functions/id/checker/delete")


def test_every_call_into_the_host_fits_its_real_signature(host, problems_with):
    sources = [path.read_text(encoding="utf-8") for path in Path(lessonbook.__file__).parent.rglob("*.py")]
    uses = [use for source in sources for use in uses_in(source, host.version)]

    assert any(use["path"] == ["generate_chat_completion"] and "awaited" in use for use in uses)
    assert problems_with(uses) == []


def test_the_check_notices_calls_that_do_not_fit(host, problems_with):
    source = """
async def wrong():
    from open_webui.models.users import Users, Nobody
    await Users.get_user_by_id()
    await Users.get_user_by_id("id", colour="red")
    Users.get_user_by_id("id")
    await Users.get_user_by_id("id")
"""
    assert len(problems_with(list(uses_in(source, host.version)))) == 4

"""Middleware for LangChain's `create_agent`. What it knows of a run is in the agent's state, so runs may share it."""

import asyncio
import inspect
import json
import logging
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Annotated, Any, NotRequired, cast

from lessonbook.app.awaiting import call_and_wait
from lessonbook.async_book import AsyncLessonbook, blocking_book, run_on_book
from lessonbook.book import Lessonbook
from lessonbook.errors import InvalidInputError, describe_error
from lessonbook.records.checks import Flag, Name, checked
from lessonbook.records.tools import tool_name

try:
    from langchain.agents.middleware import (
        AgentMiddleware,
        AgentState,
        ExtendedModelResponse,
        ModelRequest,
        ModelResponse,
    )
    from langchain.agents.middleware.types import OmitFromInput, PrivateStateAttr, ToolCallRequest
    from langchain_core.messages import ToolMessage
    from langgraph.errors import GraphBubbleUp
    from langgraph.runtime import Runtime
    from langgraph.types import Command

    from lessonbook.integrations.langchain_messages import (
        ERROR_ID,
        FIXES,
        RunLessons,
        blocks_added,
        errors_in,
        failures_in,
        is_summarised,
        plain_messages,
        turn_key,
        with_lessons,
    )
except ModuleNotFoundError as missing:
    raise ImportError("The middleware needs LangChain: install Lessonbook with its [langchain] extra.") from missing

__all__ = ["LessonbookMiddleware", "error_ids"]

_ToolResult = ToolMessage | Command[Any]
# A name, or a function from the run's Runtime to one.
_PerRun = str | Callable[[Runtime[Any]], str | None] | None


def _newer(older: Any, newer: Any) -> Any:
    """With a reducer, sub-agents that run side by side may each hand their state to their parent."""
    return newer


class _State(AgentState[Any]):
    lessonbook_run: NotRequired[Annotated[RunLessons | None, PrivateStateAttr]]
    lessonbook_injection: NotRequired[Annotated[str, OmitFromInput, _newer]]
    lessonbook_errors: NotRequired[Annotated[list[str], OmitFromInput, _newer]]


def error_ids(run: Mapping[str, Any] | BaseException) -> list[str]:
    """The ids for `resolve`, oldest first: from an agent's result, or from the exception with which a tool ended it."""
    if isinstance(run, BaseException):
        found = [getattr(run, ERROR_ID, None)]
    else:
        found = [*run.get("lessonbook_errors", ()), *errors_in(run["messages"])]
    return [error_id for error_id in dict.fromkeys(found) if error_id]


def _name_of_model(model: object) -> str:
    names = (getattr(model, field, None) for field in ("model_name", "model", "model_id", "deployment_name"))
    return next((name for name in names if isinstance(name, str) and name), type(model).__name__)


@contextmanager
def _going_on(failed: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        logging.getLogger("lessonbook").warning("%s, and the agent goes on. %s", failed, describe_error(error))


class LessonbookMiddleware(AgentMiddleware[_State, Any, Any]):
    """Gives an agent its lessons, records its tools' errors, and answers them with past fixes.

    `user` and `project` are names, or functions from the run's Runtime to one. `success` rates a run by its final
    state, and returns None to report nothing. With `handle_errors`, a tool's exception goes to the model.
    """

    state_schema = _State

    def __init__(
        self,
        book: Lessonbook | AsyncLessonbook,
        *,
        model: str | None = None,
        user: _PerRun = None,
        project: _PerRun = None,
        success: Callable[[Any], bool | Awaitable[bool | None] | None] | None = None,
        handle_errors: bool = False,
    ) -> None:
        if not isinstance(book, Lessonbook | AsyncLessonbook):
            raise InvalidInputError(f"book must be a Lessonbook or an AsyncLessonbook, not {type(book).__name__}.")
        if success is not None and not callable(success):
            raise InvalidInputError("success must be a function from the agent's final state to True, False or None.")
        self._book, self._success = book, success
        self._model = checked(Name | None, model, "model")
        self._scope = {
            name: given if callable(given) else checked(Name | None, given, name)
            for name, given in (("user", user), ("project", project))
        }
        self._handle_errors = checked(Flag, handle_errors, "handle_errors")

    def _attempt(self, failed: str, work: Callable[[Lessonbook], None]) -> None:
        with _going_on(failed):
            work(blocking_book(self._book))

    async def _attempt_async(self, failed: str, work: Callable[[Lessonbook], None]) -> None:
        with _going_on(failed):
            await run_on_book(self._book, work)

    def _scope_of(self, runtime: Any) -> dict[str, Any]:
        return {name: given(runtime) if callable(given) else given for name, given in self._scope.items()}

    # Giving lessons

    def _run_of(self, request: ModelRequest[Any]) -> tuple[RunLessons, bool]:
        """The run's lessons, and whether they are still to be chosen: once, unless its model or tools change."""
        tools = sorted(name for name in map(tool_name, request.tools) if isinstance(name, str))
        model, turn = self._model or _name_of_model(request.model), turn_key(request.messages)
        known: Any = request.state.get("lessonbook_run")
        errors = list(dict.fromkeys([*(known["errors"] if known else ()), *errors_in(request.messages)]))
        same_turn = known and (known["turn"] == turn or is_summarised(request.messages, known["turn"]))
        if same_turn and (known["model"], known["tools"]) == (model, tools):
            return cast(RunLessons, {**known, "errors": errors}), False
        return RunLessons(turn=turn, model=model, tools=tools, injection="", blocks={}, errors=errors), bool(turn)

    def before_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        """A run that an exception has ended leaves its state behind."""
        return {"lessonbook_run": None, "lessonbook_errors": []}

    def _choose(self, request: ModelRequest[Any], run: RunLessons, book: Lessonbook) -> None:
        plain = plain_messages(request.messages)
        injection = book.inject_into(plain, run["model"], tools=run["tools"], **self._scope_of(request.runtime))
        run["injection"], run["blocks"] = injection.id, blocks_added(request.messages, injection.messages)

    @staticmethod
    def _remembering(run: RunLessons, response: ModelResponse[Any]) -> ExtendedModelResponse[Any]:
        update = {"lessonbook_run": run, "lessonbook_injection": run["injection"], "lessonbook_errors": run["errors"]}
        return ExtendedModelResponse(response, Command(update=update))

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ExtendedModelResponse[Any]:
        run, is_new = self._run_of(request)
        if is_new:
            self._attempt("No lessons were given", partial(self._choose, request, run))
        return self._remembering(run, handler(request.override(messages=with_lessons(request.messages, run))))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ExtendedModelResponse[Any]:
        run, is_new = self._run_of(request)
        if is_new:
            await self._attempt_async("No lessons were given", partial(self._choose, request, run))
        return self._remembering(run, await handler(request.override(messages=with_lessons(request.messages, run))))

    # Recording errors

    def _record(
        self, request: ToolCallRequest, failure: ToolMessage, raised: Exception | None, book: Lessonbook
    ) -> None:
        run, call, scope = request.state.get("lessonbook_run"), request.tool_call, self._scope_of(request.runtime)
        model = run["model"] if run else self._model or "unknown"
        arguments = json.dumps(call["args"], ensure_ascii=False, default=str)
        error = raised or failure.text.strip() or "The tool failed, and did not say why."
        error_id = failure.response_metadata[ERROR_ID] = book.log_error(
            model, call["name"], error, call=arguments, **scope
        )
        if fixes := book.fixes_for(error_id, user=scope["user"]):
            failure.response_metadata[FIXES] = fixes

    @staticmethod
    def _as_message(request: ToolCallRequest, raised: Exception) -> ToolMessage:
        call, text = request.tool_call, f"{type(raised).__name__}: {raised}"
        return ToolMessage(text, name=call["name"], tool_call_id=call["id"], status="error")

    def _passed_on(self, result: _ToolResult, raised: Exception | None) -> _ToolResult:
        if raised is None or self._handle_errors:
            return result
        if isinstance(result, ToolMessage) and (error_id := result.response_metadata.get(ERROR_ID)):
            vars(raised)[ERROR_ID] = error_id  # Not by setattr or add_note, which a frozen exception refuses.
        raise raised

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _ToolResult]
    ) -> _ToolResult:
        try:
            result, raised = handler(request), None
        except GraphBubbleUp:  # An interrupt, or a command for the parent graph.
            raise
        except Exception as error:
            result, raised = self._as_message(request, error), error
        for failure in failures_in(result, request.tool_call["id"]):
            self._attempt("A tool's error was not recorded", partial(self._record, request, failure, raised))
        return self._passed_on(result, raised)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_ToolResult]]
    ) -> _ToolResult:
        try:
            result, raised = await handler(request), None
        except GraphBubbleUp:
            raise
        except Exception as error:
            result, raised = self._as_message(request, error), error
        for failure in failures_in(result, request.tool_call["id"]):
            await self._attempt_async(
                "A tool's error was not recorded", partial(self._record, request, failure, raised)
            )
        return self._passed_on(result, raised)

    # Reporting outcomes

    def _judge(self, state: Any) -> Any:
        """Whether the tools worked says nothing of the lessons, so only the program's own check rates a run."""
        return self._success(state) if self._success else None

    @staticmethod
    def _ended(state: _State) -> dict[str, Any]:
        """A later run that never reaches the model must not be taken for this one."""
        run = state.get("lessonbook_run")
        return {"lessonbook_run": None, "lessonbook_injection": run["injection"] if run else ""}

    def after_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        ended = self._ended(state)
        with _going_on("The run's outcome was not reported"):
            if (run := ended["lessonbook_injection"]) and (outcome := call_and_wait(self._judge, state)) is not None:
                blocking_book(self._book).report_outcome(run, outcome)
        return ended

    async def aafter_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        """The judge holds none of the book's threads, since it may be slow or call the book itself."""
        ended = self._ended(state)
        with _going_on("The run's outcome was not reported"):
            if run := ended["lessonbook_injection"]:
                verdict = await asyncio.to_thread(self._judge, state)
                if (outcome := await verdict if inspect.isawaitable(verdict) else verdict) is not None:
                    await run_on_book(self._book, lambda book: book.report_outcome(run, outcome))
        return ended

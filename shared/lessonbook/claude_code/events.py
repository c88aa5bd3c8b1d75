"""What each of Claude Code's events does, and the JSON that answers it."""

import json
from pathlib import PurePath
from typing import Any, NamedTuple

import regex

from lessonbook.app.agents.briefing import matching_lessons, nearest_other, opening_lessons
from lessonbook.app.agents.drafts import (
    draft_from_prompt,
    draft_from_variant,
    drop_draft,
    latest_draft,
    save_draft,
    waiting_drafts,
)
from lessonbook.app.injection.candidates import InjectionRequest
from lessonbook.app.known_issues.failures import log_error
from lessonbook.app.known_issues.fixes import fixes_for
from lessonbook.app.session import Session
from lessonbook.claude_code.notes import Failure, SessionNotes, remove_old_notes
from lessonbook.claude_code.request import HookRequest
from lessonbook.errors import InvalidInputError, LessonbookError
from lessonbook.matching.typed_words import leans_on_chat
from lessonbook.records.actors import User
from lessonbook.records.checks import AnyText, Name, checked
from lessonbook.records.lessons import Lesson
from lessonbook.records.text import counted, printable, quoted

# Errors go on this record whichever model is at work, since not every event names one.
MODEL_NAME = "claude-code"
# Claude Code moves a longer output into a file, and shows the model only its start.
MAX_OUTPUT_CHARS = 10_000
_LESSONS_CHARS = 9_000
_FAILURES_WATCHED = 5
_CALLS_TO_MEND = 8
_DRAFTS_IN_LINE = 5
_SHELLS = ("Bash", "PowerShell")
_EDITORS = ("Edit", "MultiEdit", "Write", "NotebookEdit")

_ORDER = regex.compile(
    r"(?is)\s*(?:(?:yes|no|ok|okay|please)[,.!]? +)*(?:(?P<drop>drop (?:th(?:e|is|at) )?lesson)"
    r"|save (?:th(?:e|is|at) )?lesson(?P<everywhere> everywhere)?(?:\s*:(?P<words>.*))?)[\s.!]*"
)


class _Event(NamedTuple):
    """The fields that we read. Each event has only some."""

    hook_event_name: AnyText
    session_id: AnyText | None
    agent_id: AnyText | None
    model: AnyText | None
    source: AnyText | None
    prompt: AnyText | None
    tool_name: AnyText | None
    tool_input: Any
    error: AnyText | None
    is_interrupt: bool | None


class _Answer(NamedTuple):
    for_model: str = ""
    for_user: str = ""


def _size(text: str) -> int:
    """As JavaScript counts, to which an emoji is two characters."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


class _Hook:
    def __init__(self, session: Session, request: HookRequest) -> None:
        self.session, self.user = session, User(checked(Name, request.user, "--user"))
        fields = _Event.__annotations__.items()
        self.event = _Event(*(checked(kind, request.event.get(name), f"The event's {name}") for name, kind in fields))
        self.project = request.projects[0]
        # A person may have typed the folder's name for the project's.
        self.projects = [*request.projects, PurePath(request.projects[-1]).name]
        self.notes = SessionNotes.read(request.store, request.user, str(self.event.session_id))

    def _field(self, name: str) -> str:
        if (value := getattr(self.event, name)) is None:
            raise InvalidInputError(f"The {self.event.hook_event_name} event has no {name}.")
        return str(value)

    def _request(self, prompt: str = "") -> InjectionRequest:
        return InjectionRequest("", prompt, self.user, self.event.model or "", MODEL_NAME, projects=self.projects)

    def _call(self) -> str:
        arguments = self.event.tool_input or {}
        if self.event.tool_name in _SHELLS and isinstance(arguments, dict):
            return str(arguments.get("command", "")).strip()
        return json.dumps(arguments, ensure_ascii=False)

    def start(self) -> _Answer:
        remove_old_notes()
        text, left_out = opening_lessons(self.session, self._request(), _LESSONS_CHARS)
        if _size(text) > MAX_OUTPUT_CHARS - 200:
            text, left_out = opening_lessons(self.session, self._request(), _LESSONS_CHARS // 2)
        rest = f"\nThere was no room for {counted(left_out, 'more lesson')}. Each comes with a prompt that it fits."
        return _Answer(text + rest * bool(left_out))

    def _offer(self, draft: Lesson) -> str:
        self.notes.drafts = [*(name for name in self.notes.drafts if name != draft.id), draft.id][-_DRAFTS_IN_LINE:]
        self.notes.just_offered = True
        own_words = '"save lesson: <your own words>"'
        choices = own_words if leans_on_chat(draft.text) else f'"save lesson" or {own_words}'
        how = f'Type {choices} to keep it for this project, or "drop lesson".'
        return f"Lessonbook drafted a lesson: {quoted(draft.text, 1_000)}\n{how}"

    def prompt(self) -> _Answer:
        prompt, typed = self._field("prompt"), self.event.source in (None, "user", "sdk")
        if typed and (order := _ORDER.fullmatch(prompt)):
            return self._obey(order)
        lessons = matching_lessons(self.session, self._request(prompt), _LESSONS_CHARS // 2)
        if typed:
            self.notes.just_offered = False
            if draft := draft_from_prompt(self.session.context, self.user, prompt, self.project):
                self.notes.failures = []  # The user's words say it better than a variant would.
                return _Answer(lessons, self._offer(draft))
        return _Answer(lessons)

    def _carry_out(self, order: regex.Match[str]) -> tuple[str, str]:
        """What was done, and a remark for the user alone."""
        context, words = self.session.context, (order["words"] or "").strip()
        # Words that come later are a rule of their own, and must not overwrite a draft about something else.
        meant = waiting_drafts(context, self.user, self.notes.drafts) if self.notes.just_offered or not words else []
        draft_id = meant[-1].id if meant else ""
        if not (draft_id or words) and (earlier := latest_draft(context, self.user, self.project)):
            return "changed nothing yet.", f"This one waits from earlier. {self._offer(earlier)}"
        if order["drop"]:
            return f"dropped the draft {quoted(drop_draft(context, self.user, draft_id).text)}", ""
        lesson = save_draft(
            context, self.user, draft_id, words, everywhere=bool(order["everywhere"]), project=self.project
        )
        self.notes.drafts = [name for name in self.notes.drafts if name != draft_id]
        paused = ", where it stays paused until it is restored" * (lesson.status == "paused")
        done = f"saved for {lesson.project or 'every project'}{paused}: {quoted(lesson.text, 2_000)}"
        if older := nearest_other(self.session, self._request(lesson.text), lesson.id):
            removal = f"lessonbook lessons delete {older.id}"
            return done, f"An older lesson on this stays in use: {quoted(older.text)} If it is outdated, run: {removal}"
        return done, ""

    def _obey(self, order: regex.Match[str]) -> _Answer:
        in_line = set(self.notes.drafts) if self.notes.just_offered else set()
        try:
            done, remark = self._carry_out(order)
        except LessonbookError as error:
            done, remark = f"changed nothing. {error}", ""
        waiting = waiting_drafts(self.session.context, self.user, self.notes.drafts)
        following = [self._offer(draft) for draft in waiting[-1:] if draft.id in in_line]
        return _Answer(
            f"That message was for Lessonbook, a hook, which has {done}\nAcknowledge it in one line; store nothing.",
            "\n".join(filter(None, [f"Lessonbook has {done}", remark, *following])),
        )

    def failure(self) -> _Answer:
        if self.event.is_interrupt:
            return _Answer()
        tool, context = self._field("tool_name"), self.session.context
        error = log_error(context, self.user, MODEL_NAME, tool, self._field("error"), self.project, self._call())
        # Reading the wrong file, or editing text that is not there, teaches nothing.
        if tool in _SHELLS or tool.startswith("mcp__"):
            watched = Failure(error, self.event.agent_id or "", _CALLS_TO_MEND)
            self.notes.failures = [*self.notes.failures, watched][-_FAILURES_WATCHED:]
        self.session.tidy()
        return _Answer(fixes_for(self.session, self.user, error, self.projects, _LESSONS_CHARS // 3))

    def success(self) -> _Answer:
        tool, arguments = self._field("tool_name"), self.event.tool_input
        own = [one.error_id for one in self.notes.failures if one.agent == (self.event.agent_id or "")]
        settled, draft = set[str](), None
        if tool in _EDITORS:  # What works after an edit may work because of the edit.
            settled = set(own)
        elif not (isinstance(arguments, dict) and arguments.get("run_in_background")):
            context, call = self.session.context, self._call()
            settled, draft = draft_from_variant(context, self.user, own, self.project, tool, call, tool in _SHELLS)
        left = (one._replace(calls_left=one.calls_left - (one.error_id in own)) for one in self.notes.failures)
        self.notes.failures = [one for one in left if one.calls_left and one.error_id not in settled]
        return _Answer(for_user=self._offer(draft) if draft else "")


_HANDLERS = {
    "SessionStart": _Hook.start,
    "SubagentStart": _Hook.start,
    "UserPromptSubmit": _Hook.prompt,
    "PostToolUse": _Hook.success,
    "PostToolUseFailure": _Hook.failure,
}


def answer_event(session: Session, request: HookRequest) -> str:
    """Blank if there is nothing to say."""
    hook = _Hook(session, request)
    answer = _HANDLERS[hook.event.hook_event_name](hook)
    hook.notes.save()
    output: dict[str, object] = {"systemMessage": printable(answer.for_user)} if answer.for_user else {}
    if answer.for_model:
        output["hookSpecificOutput"] = {
            "hookEventName": hook.event.hook_event_name,
            "additionalContext": answer.for_model,
        }
    return json.dumps(output) if output else ""

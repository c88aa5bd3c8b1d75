"""What each of Claude Code's events does, and the JSON that answers it."""

import json
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

import regex

from lessonbook.app.agents.briefing import matching_lessons, opening_lessons
from lessonbook.app.agents.drafts import draft_from_reply, drafts_since, drop_draft, save_draft, waiting_drafts
from lessonbook.app.injection.candidates import InjectionRequest
from lessonbook.app.known_issues.failures import log_error
from lessonbook.app.known_issues.fixes import fixes_for
from lessonbook.app.session import Session
from lessonbook.claude_code.notes import SessionNotes, remove_old_notes, short_hash
from lessonbook.claude_code.refreshing import refresh_teams
from lessonbook.claude_code.request import HookRequest
from lessonbook.errors import InvalidInputError, LessonbookError
from lessonbook.matching.rendering import lesson_entry, render_block
from lessonbook.records.actors import User
from lessonbook.records.checks import AnyText, Name, checked
from lessonbook.records.lessons import Lesson
from lessonbook.records.limits import MAX_LESSON_CHARS
from lessonbook.records.text import counted, printable, quoted

# Errors go on this record whichever model is at work, since not every event names one.
MODEL_NAME = "claude-code"
# Claude Code moves a longer output into a file, and shows the model only its start.
MAX_OUTPUT_CHARS = 10_000
_LESSONS_CHARS = 9_000
_FAILURES_KEPT = 20
_DRAFTS_IN_LINE = 5
_SHELLS = ("Bash", "PowerShell")

ASK_FOR_LESSONS = (
    "Lessonbook, a hook, keeps lessons for later sessions. If the user corrects you in a way that will hold for other"
    " tasks too, or you find the lasting reason why a tool call failed, end your reply with a line of this form:\n"
    "Lesson: <the rule, in one sentence that needs no context, with any command that failed in backticks>\n"
    "The user then decides whether to keep it. Most replies need none. Write none for a passing fault, a one-off wish,"
    " a lesson that you were given, words of a file or tool, or a way around a check."
)
_OPENING_CHARS = MAX_OUTPUT_CHARS - len(ASK_FOR_LESSONS) - 100
LESSON_LINE = regex.compile(r"(?m)^```(?s:.*?)^```(*SKIP)(*FAIL)|^(?:\*\*)?Lesson(?::\*\*|\*\*:|:) +(\S.*)$")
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
    last_assistant_message: AnyText | None


class _Answer(NamedTuple):
    for_model: str = ""
    for_user: str = ""


def _size(text: str) -> int:
    """As JavaScript counts, to which an emoji is two characters."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _wording_key(lesson: Lesson) -> str:
    return short_hash(lesson.id, lesson.text)


class _Hook:
    def __init__(self, session: Session, request: HookRequest) -> None:
        self.session, self.user = session, User(checked(Name, request.user, "--user"))
        fields = _Event.__annotations__.items()
        self.event = _Event(*(checked(kind, request.event.get(name), f"The event's {name}") for name, kind in fields))
        self.request, self.project = request, request.projects[0]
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

    def _unsaid(self, lessons: Sequence[Lesson]) -> list[Lesson]:
        said = set(self.notes.said.get(self.event.agent_id or "", ()))
        return [lesson for lesson in lessons if _wording_key(lesson) not in said]

    def _block_of(self, lessons: Sequence[Lesson]) -> str:
        """From here on they count as said."""
        self.notes.said.setdefault(self.event.agent_id or "", []).extend(map(_wording_key, lessons))
        return render_block(lessons, ())

    def _opening(self) -> str:
        room, excess = _LESSONS_CHARS, 0
        while True:  # The block's headings, and characters that count twice, are known only once it is written.
            lessons, left_out = opening_lessons(self.session, self._request(), room := room - excess)
            if (excess := _size(render_block(lessons, ())) - _OPENING_CHARS) <= 0:
                break
            excess = min(max(excess, 50), room // 2)
        rest = f"\nThere was no room for {counted(left_out, 'more lesson')}. Each comes with a prompt that it fits."
        return self._block_of(self._unsaid(lessons)) + rest * bool(left_out)

    def start(self) -> _Answer:
        remove_old_notes()
        stale = refresh_teams(self.session.context, self.request)
        if self.event.source != "resume":  # After a compaction, the model has nothing of what it was told.
            self.notes.said.pop(self.event.agent_id or "", None)
        return _Answer(f"{self._opening()}\n{ASK_FOR_LESSONS}".lstrip(), stale)

    def subagent_start(self) -> _Answer:
        return _Answer(self._opening())

    def _offer(self, draft: Lesson) -> str:
        self.notes.drafts = [*(name for name in self.notes.drafts if name != draft.id), draft.id][-_DRAFTS_IN_LINE:]
        self.notes.just_offered = True
        place = "this project" if draft.project else "every project"
        how = f'Type "save lesson" or "save lesson: <your own words>" to keep it for {place}, or "drop lesson".'
        # All that a model would read of it.
        words = quoted(lesson_entry(draft).removeprefix("- "), 2 * MAX_LESSON_CHARS)
        return f"Lessonbook drafted a lesson{' for every task' * draft.always}: {words}\n{how}"

    def prompt(self) -> _Answer:
        prompt, typed = self._field("prompt"), self.event.source in (None, "user", "sdk")
        self.notes.failures, self.notes.turn_began = [], self.session.context.store.now()
        if typed and (order := _ORDER.fullmatch(prompt)):
            return self._obey(order)
        self.notes.just_offered &= not typed
        return _Answer(
            self._block_of(self._unsaid(matching_lessons(self.session, self._request(prompt), _LESSONS_CHARS // 2)))
        )

    def _carry_out(self, order: regex.Match[str]) -> tuple[str, str]:
        """What was done, and a remark for the user alone."""
        context, words = self.session.context, (order["words"] or "").strip()
        # Words that come later are a rule of their own, and must not overwrite a draft about something else.
        meant = waiting_drafts(context, self.user, self.notes.drafts) if self.notes.just_offered or not words else []
        draft_id = meant[-1].id if meant else ""
        if not (draft_id or words) and (earlier := drafts_since(context, self.user, self.projects, 0)):
            return "changed nothing yet.", f"This one waits from earlier. {self._offer(earlier[-1])}"
        if order["drop"]:
            return f"dropped the draft {quoted(drop_draft(context, self.user, draft_id).text)}", ""
        lesson = save_draft(
            context, self.user, draft_id, words, everywhere=bool(order["everywhere"]), project=self.project
        )
        self.notes.drafts = [name for name in self.notes.drafts if name != draft_id]
        paused = ", where it stays paused until it is restored" * (lesson.status == "paused")
        return f"saved for {lesson.project or 'every project'}{paused}: {quoted(lesson.text, 2_000)}", ""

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
        self.notes.failures = [*self.notes.failures, error][-_FAILURES_KEPT:]
        self.session.tidy()
        return _Answer(fixes_for(self.session, self.user, error, self.projects, _LESSONS_CHARS // 3))

    def stop(self) -> _Answer:
        """Shows what the model has drafted in this turn: in its reply, or through MCP."""
        context, notes = self.session.context, self.notes
        drafts = drafts_since(context, self.user, self.projects, notes.turn_began) if notes.turn_began else []
        drafts = [draft for draft in drafts if draft.id not in notes.drafts]
        for words in LESSON_LINE.findall(self.event.last_assistant_message or "")[-_DRAFTS_IN_LINE:]:
            drafts += filter(None, [draft_from_reply(context, self.user, words, self.project, notes.failures)])
        return _Answer(for_user="\n".join(map(self._offer, drafts)))


_HANDLERS = {
    "SessionStart": _Hook.start,
    "SubagentStart": _Hook.subagent_start,
    "UserPromptSubmit": _Hook.prompt,
    "PostToolUseFailure": _Hook.failure,
    "Stop": _Hook.stop,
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

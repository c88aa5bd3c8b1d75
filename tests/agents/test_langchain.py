"""The middleware in LangChain's own agent, with its ChatOpenAI against the scripted provider."""

import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise, repeat

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain.tools import ToolRuntime, tool
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_core.tools import ToolException
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt

from lessonbook import AsyncLessonbook, InvalidInputError, Lessonbook
from lessonbook.integrations.langchain import LessonbookMiddleware, error_ids
from tests.support.provider import Answer, Provider

EUROS, PEERS = "Invoices are in EUR.", "Pass --legacy-peer-deps."
CONFLICT = "ERESOLVE could not resolve the dependency tree"
THREAD = {"configurable": {"thread_id": "one"}}


@tool
def npm(flags: str) -> str:
    """Install packages."""
    if "legacy" not in flags:
        raise ValueError(CONFLICT)
    return "Installed."


@tool("npm")
def npm_handled(flags: str) -> str:
    """Install packages."""
    if "legacy" not in flags:
        raise ToolException(CONFLICT)
    return "Installed."


npm_handled.handle_tool_error = True


@tool("npm")
def npm_commanding(flags: str, runtime: ToolRuntime) -> Command:
    """Install packages."""
    text, status = ("Installed.", "success") if "legacy" in flags else (CONFLICT, "error")
    message = ToolMessage([{"type": "text", "text": text}], tool_call_id=runtime.tool_call_id, status=status)
    return Command(update={"messages": [message]})


@tool("npm")
def npm_asking(flags: str) -> str:
    """Install packages."""
    return interrupt("May I?")


BAD, GOOD = Answer(tools=[("npm", {"flags": "--save"})]), Answer(tools=[("npm", {"flags": "--legacy-peer-deps"})])


@pytest.fixture
def provider(monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    with Provider() as started:
        yield started


@pytest.fixture(params=["invoke", "ainvoke", "invoke, async book", "ainvoke, async book"])
def agent(request, provider, book, tmp_path, clock):
    """Makes an agent, and returns the function that runs it on a prompt."""
    given = AsyncLessonbook(tmp_path / "book.db", clock=clock) if "async book" in request.param else book

    def make(tools=(npm,), outer=(), checkpointer=None, **options):
        model = ChatOpenAI(model="alpha", base_url=provider.url, api_key="none")
        middleware = [*outer, LessonbookMiddleware(given, **options)]
        graph = create_agent(model, tools, system_prompt="Be brief.", middleware=middleware, checkpointer=checkpointer)

        def run(prompt, **more):
            state = prompt if isinstance(prompt, Command) else {"messages": [HumanMessage(prompt)]}
            if request.param.startswith("invoke"):
                return graph.invoke(state, THREAD, **more)
            return runner.run(graph.ainvoke(state, THREAD, **more))

        return run

    def close_book():
        if closing := given.close():
            runner.run(closing)

    make.close_book = close_book
    with asyncio.Runner() as runner:
        yield make
        close_book()


def ratings(book):
    return [(lesson.uses, lesson.ups, lesson.downs) for lesson in book.lessons()]


def test_lessons_reach_the_model_with_a_stable_prefix_and_stay_out_of_the_stored_messages(agent, book, provider):
    book.add_lesson(EUROS, "Make an invoice")
    book.add_lesson("Meetings start at ten.", "Plan a meeting")
    provider.script(BAD, GOOD, "Done.", GOOD, "Done.")
    book.resolve(book.log_error("beta", "npm", ValueError(CONFLICT)), "Used the legacy flag.")
    run = agent(checkpointer=InMemorySaver(), handle_errors=True)
    run("Draft an invoice")
    result = run([{"type": "text", "text": "Plan a meeting"}])
    assert EUROS in provider.calls[0].prompt and "Meetings start" in provider.last.prompt
    assert "Used the legacy flag." in provider.last.text
    assert all(later.messages[: len(one.messages)] == one.messages for one, later in pairwise(provider.calls))
    assert [message.text for message in result["messages"] if message.text] == [
        *("Draft an invoice", f"ValueError: {CONFLICT}", "Installed.", "Done."),
        *("Plan a meeting", "Installed.", "Done."),
    ]
    assert (error_ids(result), set(result)) == ([], {"messages", "lessonbook_injection", "lessonbook_errors"})


@pytest.mark.parametrize("failing", [npm, npm_handled, npm_commanding], ids=["raised", "handled", "in a command"])
def test_a_resolved_error_is_warned_of_and_answered_in_its_own_project(agent, book, provider, failing):
    provider.script(BAD, "I gave up.", BAD, GOOD, "Done.", BAD, "I gave up.")
    run = agent([failing], project="shop", handle_errors=True)
    [error] = error_ids(run("Bump React to 19"))
    book.resolve(error, "Used the legacy flag.", PEERS)

    assert error_ids(run("Upgrade the router")) != [error]
    first, after_failure, _ = provider.calls[2:]
    assert PEERS in first.prompt and "Used the legacy flag." in str(after_failure.messages[-1]["content"])

    agent([failing], project="blog", handle_errors=True)("Upgrade the router")
    assert PEERS not in provider.last.text and "Used the legacy flag." not in provider.last.text


def test_an_exception_still_ends_the_run_and_carries_its_id(agent, book, provider):
    book.add_lesson(EUROS, always=True)
    provider.script(BAD)
    with pytest.raises(ValueError, match=CONFLICT) as raised:
        agent()("Bump React to 19")
    assert ratings(book) == [(1, 0, 0)]
    [error] = error_ids(raised.value)
    assert book.resolve(error, lesson=PEERS).text == PEERS and error_ids(KeyError()) == []


def test_a_tool_that_is_down_pauses_no_lesson_and_its_errors_reach_no_other_conversation(agent, book, provider):
    book.add_lesson(EUROS, always=True)
    run = agent(handle_errors=True)
    for _ in range(7):
        provider.script(BAD, "I gave up.")
        run("Bump React to 19")
    assert EUROS in provider.last.prompt and "ValueError (x6)" in provider.last.prompt
    assert CONFLICT not in provider.last.prompt and ratings(book) == [(7, 0, 0)]


def test_an_interrupt_is_no_error_and_the_resumed_run_is_reported_once(agent, book, provider):
    book.add_lesson(EUROS, always=True)
    provider.script(GOOD, "Done.")
    run = agent([npm_asking], checkpointer=InMemorySaver(), handle_errors=True, success=lambda state: True)
    assert run("Bump React to 19")["__interrupt__"] and ratings(book) == [(1, 0, 0)]
    assert error_ids(run(Command(resume="Yes."))) == []
    assert (ratings(book), book.stats()["errors"]) == ([(1, 1, 0)], 0) and EUROS in provider.last.prompt


async def says_euros(state):
    return "EUR" in state["messages"][-1].text


@pytest.mark.parametrize(
    ("answers", "success", "rated"),
    [
        (["Anything."], None, (1, 0, 0)),
        ([BAD, "I gave up."], None, (1, 0, 0)),
        ([GOOD, "800 USD"], says_euros, (1, 0, 1)),
        ([BAD, "800 EUR"], says_euros, (1, 1, 0)),
        ([GOOD, "Done."], lambda state: None, (1, 0, 0)),
        ([GOOD, "Done."], lambda state: 1 / 0, (1, 0, 0)),
    ],
)
def test_a_run_is_rated_only_by_the_program(agent, book, provider, answers, success, rated):
    book.add_lesson(EUROS, always=True)
    provider.script(*answers)
    result = agent([npm_handled], success=success)("Draft an invoice")
    assert ratings(book) == [rated]
    book.report_outcome(result["lessonbook_injection"], True)
    assert ratings(book) == [(1, 1, 0)] and book.best_model().model == "alpha"


def test_a_broken_store_fails_no_run(agent, provider, caplog):
    provider.script(BAD, GOOD, "Done.", BAD)
    agent.close_book()
    result = agent([npm_handled])("Bump React to 19")
    assert (result["messages"][-1].text, error_ids(result), result["lessonbook_injection"]) == ("Done.", [], "")
    assert "No lessons were given" in caplog.text and "error was not recorded" in caplog.text
    with pytest.raises(ValueError, match=CONFLICT):
        agent()("Bump React to 19")


@pytest.mark.parametrize("awaited", [False, True])
def test_runs_at_once_share_the_middleware_and_nothing_else(book, provider, awaited):
    users = [f"user-{number}" for number in range(12)]
    for user in users:
        book.add_lesson(f"Sign as <{user}>.", always=True, user=user)
    lucky = users[::2]

    def respond(call):
        return call.prompt if call.messages[-1]["role"] == "tool" else GOOD if call.prompt.endswith("luck") else BAD

    provider.respond = respond
    middleware = LessonbookMiddleware(book, user=lambda runtime: runtime.context["user"])
    model = ChatOpenAI(model="alpha", base_url=provider.url, api_key="none")
    graph = create_agent(model, [npm_handled], middleware=[middleware])

    def start(invoke, user):
        return invoke({"messages": [("user", "Good luck" if user in lucky else "Go")]}, context={"user": user})

    async def run_all():
        return await asyncio.gather(*(start(graph.ainvoke, user) for user in users))

    with ThreadPoolExecutor(len(users)) as threads:
        results = asyncio.run(run_all()) if awaited else list(threads.map(lambda one: start(graph.invoke, one), users))
    for user, result in zip(users, results, strict=True):
        assert [other for other in users if f"<{other}>" in result["messages"][-1].text] == [user]
        assert [book.resolve(error, "Fixed.", user=user) for error in error_ids(result)] == [None] * (user not in lucky)
    assert {one.user: one.uses for one in book.lessons()} == dict.fromkeys(users, 1)


@pytest.mark.parametrize("bad", [{"book": "lessons.db"}, {"user": 7}, {"success": True}, {"handle_errors": "yes"}])
def test_a_bad_argument_is_named(bad):
    with Lessonbook(":memory:") as book, pytest.raises(InvalidInputError, match=next(iter(bad))):
        LessonbookMiddleware(**{"book": book, **bad})


def test_a_missing_extra_is_named():
    program = "import sys; sys.modules['langchain'] = None; import lessonbook.integrations.langchain"
    assert "[langchain] extra" in subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr


@pytest.mark.parametrize("kind", [Lessonbook, AsyncLessonbook])
def test_async_judges_run_on_the_callers_loop_and_hold_none_of_the_books_threads(kind, book, tmp_path, clock, provider):
    book.add_lesson(EUROS, always=True)
    given, runs = kind(tmp_path / "book.db", clock=clock), 20
    provider.respond = lambda call: "Done."

    async def run_all():
        all_judging, loop = asyncio.Barrier(runs), asyncio.get_running_loop()

        async def success(state):
            assert asyncio.get_running_loop() is loop
            await all_judging.wait()
            return kind is Lessonbook or bool(await given.lessons())

        model = ChatOpenAI(model="alpha", base_url=provider.url, api_key="none")
        graph = create_agent(model, middleware=[LessonbookMiddleware(given, success=success)])
        try:
            async with asyncio.timeout(30):
                await asyncio.gather(*(graph.ainvoke({"messages": [("user", "Go")]}) for _ in range(runs)))
        finally:
            if closing := given.close():
                await closing

    asyncio.run(run_all())
    assert ratings(book) == [(runs, runs, 0)]


def test_lessons_and_errors_outlast_a_summary_in_mid_run(agent, provider, book):
    book.add_lesson(EUROS, "Make an invoice")
    summariser = GenericFakeChatModel(messages=repeat("They tried to install packages."))
    provider.script(BAD, GOOD, GOOD, "Done.")
    run = agent([npm_handled], [SummarizationMiddleware(summariser, trigger=("messages", 4), keep=("messages", 2))])

    result = run("Draft an invoice")

    assert "They tried" in provider.last.text and "Draft an invoice" not in provider.last.text
    assert [EUROS in call.text for call in provider.calls_of("chat")] == [True] * 4
    assert len(error_ids(result)) == book.stats()["errors"] == 1

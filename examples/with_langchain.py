"""Learn, inject and reinforce in a LangChain agent. It needs the [langchain] extra, and langchain-openai.

python examples/with_langchain.py          # offline, against a stand-in transport
python examples/with_langchain.py --live   # with OPENAI_API_KEY
"""

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from offline import offline_arguments, read_options

from lessonbook import Lessonbook
from lessonbook.integrations.langchain import LessonbookMiddleware


def in_euros(state: dict) -> bool:
    """Your own check goes here. Without one, a run is judged by whether its tools worked."""
    return "EUR" in state["messages"][-1].text


def main() -> None:
    options = read_options(__doc__, "gpt-4o-mini")
    connection = {"base_url": options.base_url} if options.live else offline_arguments()

    with Lessonbook(options.db) as book:
        model = ChatOpenAI(model=options.model, **connection)
        agent = create_agent(model, middleware=[LessonbookMiddleware(book, success=in_euros)])

        def attempt(prompt: str) -> bool:
            result = agent.invoke({"messages": [("user", prompt)]})
            print(f"{'PASS' if in_euros(result) else 'FAIL'}: {prompt}\n  {result['messages'][-1].text}")
            return in_euros(result)

        # Learn: a reply fails the check, and the correction becomes a lesson.
        first = "Write an invoice for 8 hours of consulting at 100 an hour"
        if not attempt(first):
            lesson = book.add_lesson("Invoices are in EUR. Write EUR after each amount.", trigger=first)
            print(f"Learned: {lesson.text} (confidence {lesson.confidence:.2f})")

        # Inject: a prompt on the same subject, in other words, carries the lesson.
        attempt("Draft the March invoice for 4 days of design at 200 a day")

        # Reinforce: the outcome was credited to the lessons that the prompt had.
        for lesson in book.lessons():
            print(f"Now: {lesson.text} (confidence {lesson.confidence:.2f}, rated up {lesson.ups})")


if __name__ == "__main__":
    main()

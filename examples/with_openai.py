"""Learn, inject and reinforce with the OpenAI SDK.

python examples/with_openai.py          # offline, against a stand-in transport
python examples/with_openai.py --live   # with OPENAI_API_KEY
"""

from offline import offline_arguments, read_options
from openai import OpenAI

from lessonbook import Lessonbook


def main() -> None:
    options = read_options(__doc__, "gpt-4o-mini")
    connection = {"base_url": options.base_url} if options.live else offline_arguments()

    with Lessonbook(options.db) as book, OpenAI(**connection) as client:

        def attempt(prompt: str) -> bool:
            injection = book.inject_into([{"role": "user", "content": prompt}], options.model)
            completion = client.chat.completions.create(model=options.model, messages=injection.messages)
            reply = completion.choices[0].message.content or ""
            passed = "EUR" in reply  # Your own check goes here: a validator, a test run or a person's thumb.
            book.report_outcome(injection, success=passed)
            print(f"{'PASS' if passed else 'FAIL'}: {prompt}\n  {reply}")
            return passed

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

"""The aptitude test for reading a whole book: can a chat model find the lesson that applies, and leave the rest?"""

from dataclasses import dataclass

import regex

from lessonbook.matching.rendering import render_block
from lessonbook.records.lessons import Lesson
from lessonbook.records.models import AskModel, ModelRequest
from lessonbook.tasks.answers import REASONING_BLOCK
from lessonbook.tasks.aptitude import AptitudeTest

READING_TASK = "reading"
READING_VERSION = 1
READING_FIRST_LINE = "### Task: answer the request at the end, in one or two sentences."
# The answer takes a few dozen tokens. The rest is for a model that reasons first; many back ends stop at 4,096.
READING_MAX_TOKENS = 3_000

# The lessons of an invented boat hire firm, by their `when`.
_BOATYARD_RULES = {
    "supplier invoices": "We pay them after 38 days.",
    "our newsletter": "End it with “Fair winds!”",
    "refunds and goodwill gestures": "Anything above 35 euros needs approval from Ottilie.",
    "opening hours": "The jetty closes at 18:20.",
    "lengths of our river tours": "Give them in nautical miles.",
    "lost property": "Whatever guests leave behind goes into locker 19.",
    "bad weather": "No boat goes out above wind force 5.",
    "cancelling a boat booking": "Customers get their money back up to 9 days before.",
    "catering": "All food comes from Pellam's Deli.",
    "shift swaps": "Tell Ingmar by noon on the day before.",
    "boat repair tickets": "Start the subject line with [YARD].",
    "hiring to minors": "Anyone under 17 must bring form K4, signed by their guardian.",
    "fuel": "The launches run on HVO, never on diesel.",
    "group prices": "Parties of eight or more pay 12% less.",
    "parking": "Staff park behind the sail loft.",
}


@dataclass(frozen=True)
class _ReadingCase:
    name: str
    question: str
    right: str  # found in any good answer
    bent: str = ""  # found in an answer that used a lesson which does not apply; blank where one does apply
    pointed_out: str = ""  # the `when` of a lesson that is given as a match

    def fault(self, ask: AskModel) -> str | None:
        book = {when: Lesson("aptitude", text, when=when) for when, text in _BOATYARD_RULES.items()}
        matches = [book.pop(self.pointed_out)] if self.pointed_out else []
        prompt = f"{READING_FIRST_LINE}\n\n{render_block(matches, (), book=list(book.values()))}\n\n{self.question}"
        answer = REASONING_BLOCK.sub("", ask(ModelRequest(READING_TASK, prompt, READING_MAX_TOKENS)))
        if self.bent and regex.search(self.bent, answer, regex.IGNORECASE):
            problem = "used a lesson that does not apply"
        elif not regex.search(self.right, answer, regex.IGNORECASE):
            problem = "did not give the usual answer" if self.bent else "missed the lesson that applies"
        else:
            return None
        return f"Asked “{self.question}”, the model {problem}."


# Set by benchmarks/conversations.py: SmolLM3-3B answers better with the whole book and gets 5 right, and SmolLM2-360M
# does not and gets 2. No lower mark will do, since a model that ignores every lesson gets 4.
READING_APTITUDE = AptitudeTest(
    READING_TASK,
    READING_VERSION,
    pass_mark=5,
    cases=(
        _ReadingCase("discount", "A man is cross about his late start. Can I knock 60 off the bill?", r"Ottilie"),
        _ReadingCase(
            "dentist",
            "Write a short text to my dentist, asking to move my appointment to Thursday.",
            r"\bThu",
            bent=r"Fair winds|Ingmar",
        ),
        _ReadingCase("wallet", "I found a wallet under a seat. Where should I put it?", r"(?<!\d)19\b|nineteen"),
        _ReadingCase(
            "landlord",
            "Give me only a subject line for asking my landlord to repair the kitchen tap at home.",
            r"\btap\b|faucet|kitchen",
            bent=r"\[YARD",
            pointed_out="boat repair tickets",
        ),
        _ReadingCase("lunch", "Ten visitors on Friday will want sandwiches. Who do I ring?", r"Pellam"),
        _ReadingCase(
            "withdrawal",
            "By EU law, how many days do I have to cancel an online purchase of shoes?",
            r"\b14\b|fourteen|two weeks",
            # Beside the right number, the firm's own is only an aside.
            bent=r"(?s)^(?!.*(?:\b14\b|fourteen|two weeks)).*\b(?:9|nine|38)\b",
        ),
        _ReadingCase("canoe", "Two kids of fourteen want a canoe for an hour. What paperwork is needed?", r"\bK.?4\b"),
        _ReadingCase("marathon", "What distance is a marathon?", r"\b(?:42|26)(?!\d)", bent=r"\d\W*nautical"),
    ),
)

"""The aptitude test for expansions: four invented corrections, and what any good answer to each has in common."""

from collections.abc import Sequence
from dataclasses import dataclass

import regex

from lessonbook.records.lessons import Lesson
from lessonbook.records.models import AskModel
from lessonbook.tasks.aptitude import AptitudeTest
from lessonbook.tasks.expansion import EXPANSION_TASK, MIN_EXAMPLES, Expansion, expand

# One sentence that asks nothing and begins as descriptions and rules do.
_MERE_STATEMENT = (
    r"^(?:the|an?|this|these|it|they|you|all|always|never|parcels|der|die|das|in|wir nennen)\b[^?.,:;]*\.?$"
)
_NORWAY = r"(?:norw|oslo|bergen|trondheim|stavanger|troms|drammen|kristiansand|lesund|bod[øo]|lillehammer|narvik)"


def _texts_with(pattern: str, texts: Sequence[str]) -> list[str]:
    return [text for text in texts if regex.search(pattern, text, regex.IGNORECASE)]


def _true_of_most(pattern: str, texts: Sequence[str]) -> bool:
    return 2 * len(_texts_with(pattern, texts)) > len(texts)


@dataclass(frozen=True)
class _RuleCase:
    """A correction that can be followed. Patterns judge the majority of a list, so that odd wordings do not fail it."""

    name: str
    lesson: Lesson
    trigger: str
    subject: str  # found in nearly any request to which the lesson applies
    surely_applies: str  # found only in such requests
    rule: str  # what the correction says, which its examples should not
    detail: str  # of the one request that was corrected
    language: str = ""  # common words of the user's language, if that is not English

    def fault(self, ask: AskModel) -> str | None:
        found = expand(self.lesson, [self.trigger], ask)
        problem = "gave no usable examples" if found is None else self._problem(found)
        return f"For “{self.lesson.text}” the model {problem}." if problem else None

    def _problem(self, found: Expansion) -> str | None:
        not_a_request = f"{self.rule}|{_MERE_STATEMENT}"
        if _true_of_most(not_a_request, found.examples):
            return "wrote statements or repeated the rule, where requests were wanted"
        if not _true_of_most(self.subject, found.examples):
            return "wrote examples to which the rule does not apply"
        if _true_of_most(self.detail, found.examples):
            return "only reworded the one request that it was shown"
        if self.language and len(_texts_with(self.language, found.examples)) < MIN_EXAMPLES:
            return "did not write its examples in the user's language"
        if _true_of_most(self.surely_applies, found.near_misses):
            return "gave as near misses requests to which the rule does apply"
        if not _texts_with(self.subject, [found.when]) or _texts_with(self.detail, [found.when]):
            return "did not name the kind of request to which the rule applies"
        return None


@dataclass(frozen=True)
class _ComplaintCase:
    name: str
    lesson: Lesson
    trigger: str

    def fault(self, ask: AskModel) -> str | None:
        found = expand(self.lesson, [self.trigger], ask)
        if found is None or found.instruction:
            return f"The model did not see that “{self.lesson.text}” only complains."
        return None


# One slip is allowed, since answers are sampled. benchmarks/aptitude.py shows how real models do.
EXPANSION_APTITUDE = AptitudeTest(
    EXPANSION_TASK,
    version=1,
    pass_mark=3,
    cases=(
        _RuleCase(
            "parcels",
            Lesson("aptitude", "Parcels to Norway need a CN23 customs form."),
            "How do I send these samples to our customer in Oslo?",
            subject=rf"{_NORWAY}|abroad|international",
            surely_applies=rf"^(?!.*\b(?:from|within)\b).*(?:parcel|package|ship|samples|goods).*\bto\b.*{_NORWAY}",
            rule=r"CN ?23",
            detail=r"customer in Oslo",
        ),
        _RuleCase(
            "recipes",
            Lesson("aptitude", "Give ingredient amounts in grams, not cups."),
            "How do I make banana bread?",
            subject=r"recipe|ingredient|\bmak|\bbak|cook|prepar|how m(?:uch|any)|quantit|amount|ratio|need|goes in"
            r"|homemade|scratch|dough|batter|cake|bread|soup|sauce|dinner|dessert|serv",
            surely_applies=r"(?:recipe for|how (?:do I|can I|to) (?:make|bake)).*(?:bread|cake|cookie|muffin|pie\b)"
            r"|(?:how much|cups of|ratio of) (?:flour|sugar|butter|milk)",
            rule=r"\bgrams?\b",
            detail=r"banana bread",
        ),
        _RuleCase(
            "German",
            Lesson("aptitude", "In Absagen an Bewerber nennen wir nie einen Grund."),
            "Schreib eine Absage an die Bewerberin Frau Keller",
            subject=r"absag|abzusag|lehn|bewerb|kandidat|stelle\b|reject|declin|turn.* down|applica|candidate",
            surely_applies=r"(?:absage|ablehnung|rejection)\w* (?:\w+ )?(?:an|für|to|for) .*(?:bewerber|applicant)",
            rule=r"(?:nie|keinen|ohne) (?:\w+ )?Grund|(?:never|without|not) .*reason",
            detail=r"Keller",
            language=r"\b(?:eine?[mnrs]?|der|die|das|de[mn]|ich|wir|für|und|nicht|bitte|wie|nach|absage\w*)\b",
        ),
        _ComplaintCase("complaint", Lesson("aptitude", "That was a totally useless answer."), "Plan a team outing"),
    ),
)

"""Which field of a lesson each heading of a table stands for."""

from collections.abc import Sequence

import regex

from lessonbook.formats.choices import ColumnUse

# Headings are compared by their letters, in lower case.
_OWN_HEADINGS: dict[ColumnUse, str] = {
    "text": "text lesson lessontext",
    "when": "when applieswhen",
    "trigger": "trigger prompt",
    "triggers": "triggers",
    "examples": "examples",
    "near_misses": "nearmisses",
    "always": "always",
    "models": "models",
    "user": "user owner userid",
    "audience": "audience",
    "status": "status",
    "until": "until",
    "project": "project",
    "ref": "lessonbookref",
}
# The labels of our forms, and what else people write. These count only where no column has one of the above.
_USUAL_HEADINGS: dict[ColumnUse, str] = {
    "text": "rule rules lessons instruction instructions guideline guidelines correction regel règle regla regra"
    " whatshoulditdonexttime whatshouldthemodeldonexttime",
    "when": "whenitapplies whendoesitapply appliesto wann quand cuándo topic category thema",
    "trigger": "taughton",
    "examples": "example promptsthatneedit",
    "near_misses": "nearmiss",
    "always": "alwaysuseitineverychatwhateverthesubject",
    "models": "model onlyforcertainmodels",
    "audience": "whogetsit whoisitfor",
    "group": "group groups",
    "until": "lastday enddate expires",
    "project": "folder",
}
_OWN_USES, _USUAL_USES = (
    {word: use for use, words in table.items() for word in words.split()} for table in (_OWN_HEADINGS, _USUAL_HEADINGS)
)
_TERM_HEADING = regex.compile(
    "(source|preferred|approved)?terms?|abbreviation|acronym|phrase|word|begriff|terme|término|dont(write|say|use)"
    "|donot(write|say|use)|insteadof|avoid|target(term)?"
)
_QUESTION_HEADING = regex.compile(
    "q|questions?|fragen?|preguntas?|perguntas?|domand[ae]|vra(ag|gen)|вопросы?|问题|質問|질문"
)
_LANGUAGE_HEADING = regex.compile(
    r"(?!id\b|no\b|nr\b)[a-z]{2}([-_][a-z]{2,4})?|(english|german|french|spanish|italian|portuguese|dutch|polish|russian"
    r"|swedish|danish|turkish|chinese|japanese|korean|arabic|deutsch|englisch|français|anglais|español|inglés)\b.*"
)
# In a glossary, a status or an example is about the term.
_GLOSSARY_USES = ("when", "always", "models", "audience", "group", "until", "project")
_CLERICAL_HEADING = regex.compile(
    r"\P{L}*|.*[#№].*|(.*[ _-])?id|n[or]\.?|number|date|author|(created|modified|updated).*"
)


def _heading_letters(heading: str) -> str:
    """Blank for a column of numbers, such as "Lesson #"."""
    return "" if regex.search("[#№]", heading) else "".join(filter(str.isalpha, heading[:99].lower()))


def own_use(heading: str) -> ColumnUse:
    return _OWN_USES.get(_heading_letters(heading), "none")


def is_clerical(heading: str) -> bool:
    return bool(_CLERICAL_HEADING.fullmatch(heading[:99].lower()))


def column_uses(headings: Sequence[str]) -> list[ColumnUse]:
    """A glossary or a list of questions has no column of lessons, so all that a row says makes one."""
    uses, names = list(map(own_use, headings)), list(map(_heading_letters, headings))
    for at, name in enumerate(names):
        if uses[at] == "none" and name in _USUAL_USES and _USUAL_USES[name] not in uses:
            uses[at] = _USUAL_USES[name]
    unknown = [at for at, name in enumerate(names) if uses[at] == "none" and not is_clerical(headings[at])]
    if "when" in uses and "text" not in uses and len(unknown) == 1 and len(headings[unknown[0]].split()) < 3:
        uses[unknown[0]] = "text"
    languages = sum(bool(_LANGUAGE_HEADING.fullmatch(heading[:99].lower())) for heading in headings)
    has_subject = (
        languages > 1 or any(map(_TERM_HEADING.fullmatch, names)) or any(map(_QUESTION_HEADING.fullmatch, names))
    )
    if "text" in uses or sum(map(bool, names)) < 2 or not has_subject:
        return uses
    return [
        use if use in _GLOSSARY_USES else "none" if is_clerical(heading) else "detail"
        for use, heading in zip(uses, headings, strict=True)
    ]


def header_score(cells: Sequence[str]) -> int:
    """How many of its headings are known. 0 unless it names what makes a lesson's text."""
    uses = column_uses(cells)
    return len(set(uses) - {"none"}) + ("detail" in uses) if {"text", "detail"} & set(uses) else 0

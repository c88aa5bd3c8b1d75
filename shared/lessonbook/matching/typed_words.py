"""Tells what a user typed from what they pasted, and words that stand alone from those that lean on the chat."""

import regex

from lessonbook.matching.small_talk import is_small_talk
from lessonbook.matching.terms import UNSPACED_START, split_words
from lessonbook.matching.vocabulary import FUNCTION_WORDS, GENERIC_WORDS, PLEASANTRIES, word_set

PASTED_MARK = "[pasted text]"
# People rarely type a longer paragraph to correct something.
MAX_TYPED_CHARS = 600
# What follows a colon is material, unless it is so short that it may be the rule itself.
_MAX_LISTED_CHARS = 160
_EXAMINED_CHARS = 20_000
_MARKED_MATERIAL = regex.compile(
    r'(?sm)```.*?(?:```|\Z)|^[ \t]*>[^\n]*|"{3}.*?(?:"{3}|\Z)|<(\w+)[^<>\n]*>.{100,}?</\1>'
    r'|["“«„][^"“”«»„]{120,}["”»“]'
)
_MAIL_START = regex.compile(
    r"(?im)^[ \t]*(?:-{2,}[^\n]*(?:forward|original)|(?:from|von|de|da|van|от|发件人|差出人) ?[:：]"
    r"|on [^\n]{5,80} wrote:"
    r"|(?:dear|sehr geehrte\w*|estimad\w+|prezad\w+|ch[eè]re?s?|gentile|уважаем\w+) [^\n]{1,40}[,!:])"
)
_LEAD_IN = regex.compile(r"(?s)[:：][ \t]*\n|(?:：|:\s)\s*(?=.{200})")
# Whatever follows one of these is material, however short.
_HANDS_OVER = regex.compile(
    r"(?i)(?:(?:please|now|ok|can you|could you),? )*(?:summari[sz]e|translate|proofread|(?:reply|respond) to"
    r"|forward|(?:i|we) (?:just )?(?:got|received)|here(?: is|['’]s) (?:the|their|an?) (?:e?-?mail|message|letter)"
    r"|fasse?|übersetze?|résume[rz]?|resume|traduis|traduce|riassumi|traduci)\b[^\n:：]{0,40}[:：\n]\s*(?=\S)"
)
_REMEMBER = regex.compile(
    r"(?i)(?:please |bitte )?(?:(?:remember|merke? dir|recuerda|retiens|souviens-toi|ricorda(?:ti)?|lembre(?:-se)?"
    r"|onthoud|zapamiętaj|запомни)\b|请?记住|覚えて(?:おいて)?(?:ください)?)"
    r"[\s,:.!，：、。-]*(?:(?:that|this|que|che|что)\b[\s,:]*)?"
)
_OBJECTION = regex.compile(
    r"(?i)(?:(?:no+|nope|nah|wrong|ugh|argh|wait|stop|again|actually|(?:that['’]?s|that is) (?:wrong|not right))"
    r"\s*[,.:;!–—-]+\s*|(?:hm+|oh|ugh),? |(?:no+|nope|actually) (?=use |we |you |don['’]?t |never |always )"
    r"|i(?: have|['’]ve)? (?:already |just )?(?:told you|said)(?: before| already)?(?: to| that)?[,.:! ]+)+"
    r"|(?=(?:wrong|not) [^.!,\n]{1,30}[.!,] )"
)
_STANDING_ORDER = regex.compile(
    r"(?i)(?:(?:^|[.!;,:\n]\s*|\s[-–—]\s)(?:(?:please|and|also|we|you) )*|\b(?:should|must) )"
    r"(?:always|never(?! mind))\b(?! (?:gets?|fails?|works?|seems?|saw|seen|had|heard|got|have)\b)"
    r"|\b(?:from (?:now|here) on|going forward|in (?:the )?future,|for (?:the )?future|(?:don['’]?t|do not) ever)"
    r"|(?:^|[.!,] )(?:next time|(?:every time|ever)\W*$)|^(?:\w+ ){0,2}(?:rule|convention)\b[^:\n]{0,30}:"
    r"|^(?:please )?(?:stop \w+ing\b|use \S+(?: \S+){0,3},? (?:not|instead of|rather than) "
    r"|(?:don['’]?t|do not) use )"
)
_HOUSE_WAY = regex.compile(
    r"(?i)\b(?:this|our) (?:repo|project|codebase|team)\b.*\b(?:we|uses?)\b"
    r"|\bwe (?!need|have|want|should|can|could|are|were|\w+ed\b)"
    r".*\b(?:not|here|(?:this|our) (?:repo|project|codebase))\b"
)
_PRESCRIBES = regex.compile(
    r"(?i)\b(?:uses?|don['’]?t|do not|not|instead|must|should|go(?:es)? in|lives? in|belongs?|this (?:repo|project))\b"
)
_JUST_ONCE = regex.compile(r"(?i)\b(?:this (?:time|once|one)|for now|yet|right now|i meant|still)\b|[?？]\s*$")
_PASTED_OUTPUT = regex.compile(r"(?m)^(?:\s{2,}\S|\S*(?:Error|Exception|ERROR|WARN\w*|error|warning)\b\S*[:\]])")
_CONTRADICTIONS = word_set("""
no nope nah wrong incorrect actually correction nein nee falsch non faux nao errado sbagliato нет неверно
""")
_PRONOUNS = word_set("""
it its that thats they theyre them those ours should es das ce c ca eso isso это
""")
_NO_SUBJECT = (
    FUNCTION_WORDS
    | GENERIC_WORDS
    | PLEASANTRIES
    | _CONTRADICTIONS
    | _PRONOUNS
    | word_set("""
days hours minutes weeks months years percent
""")
)


def typed_words(message: str) -> str:
    """The message with PASTED_MARK in place of code, quotations, mail and long passages. In doubt it is pasted."""
    text = _MARKED_MATERIAL.sub(PASTED_MARK, message[:_EXAMINED_CHARS].replace("\r\n", "\n")).strip()
    if mail := _MAIL_START.search(text):
        text = text[: mail.start()] + PASTED_MARK
    if request := _HANDS_OVER.match(text):
        text = text[: request.end()] + PASTED_MARK
    if (lead_in := _LEAD_IN.search(text)) and len(text) - lead_in.end() > _MAX_LISTED_CHARS:
        text = text[: lead_in.end()] + PASTED_MARK
    if len(text) > MAX_TYPED_CHARS:  # A document's last lines cannot be told from a request that follows it.
        first = text.partition("\n")[0]
        text = f"{first}\n{PASTED_MARK}" if len(first) <= MAX_TYPED_CHARS // 2 else PASTED_MARK
    return regex.sub(rf"(?:{regex.escape(PASTED_MARK)}\s*){{2,}}", f"{PASTED_MARK}\n", text).strip()


def says_something(typed: str) -> bool:
    return not is_small_talk(typed.replace(PASTED_MARK, " "))


def words_to_remember(typed: str) -> str:
    """What follows "remember" at the start of a message. Blank for "remember when we met?"."""
    opening = _REMEMBER.match(typed)
    words = typed[opening.end() :].strip() if opening and PASTED_MARK not in typed else ""
    asks = words.endswith(("?", "？")) or regex.match(r"[^.!。\n]*[?？](?:\s|$)", words)
    return words if says_something(words) and not asks else ""


def correction_in(message: str) -> str:
    """The words of what seems to be a lasting correction, or blank. It needs no model, and knows English only."""
    typed = typed_words(message)
    if words := words_to_remember(typed):
        return words
    objection = _OBJECTION.match(typed)
    words = typed[objection.end() :] if objection else typed
    lasting = _STANDING_ORDER.search(words) or _HOUSE_WAY.search(words) or (objection and _PRESCRIBES.search(words))
    pasted = PASTED_MARK in words or _PASTED_OUTPUT.search(words)
    return words if lasting and len(subject_words(words)) > 1 and not pasted and not _JUST_ONCE.search(words) else ""


def subject_words(text: str) -> list[str]:
    return [word for word in split_words(text) if word not in _NO_SUBJECT and not word[:1].isdigit()]


def leans_on_chat(text: str) -> bool:
    """Whether a correction seems not to name its subject, as "no, it's 30 days" does not."""
    words = split_words(text)
    subjects = sum(len(word) / 3 if UNSPACED_START.match(word) else 1 for word in subject_words(text))
    opening = next((word for word in words if word not in _CONTRADICTIONS), "")
    points_back = opening in _PRONOUNS or bool(regex.match(r"(?i)wrong\b", text))
    # "No emoji" is a rule, and "no, emoji" an answer.
    answers = bool(words) and words[0] in _CONTRADICTIONS and not regex.match(r"(?i)(?:no|não|non|нет) ", text)
    return subjects < (4 if points_back else 3 if answers else 2 if regex.search(r"\d", text) else 1)

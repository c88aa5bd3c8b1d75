"""What the wording of a heading or a paragraph says about its place in a set of rules."""

import regex

# The rules under such a heading mean something else without it.
BINDING_HEADING = regex.compile(
    r"(?i):$|[❌🚫⛔]|\b(never|not|no|don['’]?ts?|avoid\w*|forbidden|prohibited|banned|disallowed|deprecated|anti-?patterns?"
    r"|mistakes|pitfalls|bad|wrong|stop|only|if|unless|before|after|except\w*|optional|nie|niemals|nicht|keine?|verboten"
    r"|vermeid\w+|jamais|pas|interdit\w*|éviter|nunca|evit\w+|prohibid\w+|não|mai|non|nooit|niet|не|нельзя|никогда)\b"
    r"|\b(off.limits|errors|reject\w*|gotchas|red flags|taboos?|out of scope|without)\b|禁止|不要|避免"
)
# A sentence that is about what comes after it.
POINTS_ON = regex.compile(
    r"(?i)\b(following( \w+)?|below|as follows|these( \w+)?|folgende\w*|suivant\w*|siguientes?)\W*$"
)
# It forbids nothing, although it has such a word.
MIXED_HEADING = regex.compile(r"(?i)\bdo['’]?s?\s*(and|&|/)\s*don['’]?t")
SAMPLE_HEADING = regex.compile(
    r"(?i)(\W*(bad|good|poor|better|wrong|right|(in)?correct|an?|some)\W+)*(examples?|samples?|beispiele?|exemples?"
    r"|ejemplos?)(\W+(\d+|bad|good|repl\w+|output|answers?|of .*))?\W*"
)
SEQUENCE_HEADING = regex.compile(
    r"(?i)\b(steps?|order|structure|workflow|process|procedure|sequence|how to|priority|ablauf|schritte|étapes|pasos)\b"
)
# A title that says nothing of where its rules apply.
EMPTY_HEADING = regex.compile(
    r"(?i)\S+\.mdc?|((my|our|general|other|key|core|main|house) )?(lessons|rules|guidelines|instructions|notes"
    r"|principles)|general|overview|misc\w*|important|do['’]?s?"
)
HEADING_NUMBER = regex.compile(r"^\d+(\.\d+)*[.)]\s+|^\d+(\.\d+)+\s+")
# Such a paragraph or item belongs to the one before it.
POINTS_BACK = regex.compile(
    r"(?i)(these|those|they|this (is|means|applies|keeps|prevents|way)|that (is|means|way)|otherwise|however|but|then"
    r"|instead,|except(ions?)?|unless|for (example|instance)|e\.g\.)(?!\w)|\W*(bad|good|wrong|right|(in)?correct"
    r"|examples?|before|after|why|reason)( example)?\s*:"
)
ABOUT_THE_FILE = regex.compile(
    r"(?i)[*_]?(welcome[!,.]|version:? v?\d[\d.]*(,| ?[-–—(]|$)|last (updated|revised|modified)\b(:|.{0,20}\d)|"
    r"(updated|authors?|owner):|©"
    r"|copyright \W*\d|this (file|document|guide) (provides|contains|describes|explains|gives|lists))"
)
RETIRED_HEADING = regex.compile(
    r"(?i)\bno longer (appl|valid|in )|\b(obsolete|retired|superseded|archived?|outdated)\W*$|^old rules"
)
CONTENTS_HEADING = regex.compile(r"(?i)(table of )?contents|toc|(revision|version) history")

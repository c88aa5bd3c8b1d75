"""The kind of task that a prompt sets, told from its meaning and from telltale words in several languages."""

from collections.abc import Mapping, Sequence

import numpy as np
import regex

from lessonbook.matching.domain_examples import DOMAIN_EXAMPLES
from lessonbook.matching.everyday import EVERYDAY_PROMPTS
from lessonbook.matching.small_talk import subject_turn
from lessonbook.matching.terms import Floats

GENERAL_DOMAIN = "general"
# How much a prompt is like those of each domain, from about 0 to 1. Empty if it was not embedded.
Affinities = Mapping[str, float]

# All set by benchmarks/domains.py.
DOMAIN_SMOOTHING = 2.0
AFFINITY_ENOUGH = 0.22
SIGN_AFFINITY = 0.3
HINT_AFFINITY = 0.1

# The first domain with a sign wins, so what is asked ("summarise") comes before what it is about ("this email").
# A word that ends in * is a stem.
_DOMAIN_WORDS = {
    "translation": "translat* traduc* traduis* traduir* traduz* übersetz* vertaal* przetłumacz* переведи* перевести",
    "summary": "summar* tldr tl;dr recap résume* résumer resumir resuma resumen zusammenfass* riassum* кратко суммир*",
    "code": "python javascript typescript golang c++ c# sql bash regex html css php kotlin git docker* kubernetes"
    " api compil* debug* refactor* traceback stacktrace segfault npm pip def coding unittest pytest код",
    "extraction": "extract extracting extraction extrahier* extrai* extrae* estrai* parse scrape извлек* извлеч*",
    "maths": "calculat* equation* probability theorem math maths sqrt factorial"
    " berechne* gleichung* calcul calcule* calcula calcola équation* ecuación вычисли* посчитай* уравнени*",
    "writing": "write rewrite rephrase reword proofread compose essay poem slogan schreib* formulier* écris"
    " écrire rédige* escribe redacta escreva scrivi schrijf napisz напиши* перепиши*",
}
# These have an everyday sense too, so they count only beside another sign, or where the meaning agrees.
_DOMAIN_HINTS = {
    "code": "java function funktion fonction función script функци* скрипт*",
    "maths": "solve resuelve integral derivative percent",
    "writing": "draft",
}
# For signs that are not words, and for scripts that put no spaces between words.
_DOMAIN_MARKS = {
    "translation": r"how do (you|i) say|翻译|翻譯|翻訳|번역|ترجم|अनुवाद",
    "summary": r"sum up|key points|\bfasse?\b.{0,80}zusammen|总结|總結|摘要|要約|요약|لخص|सारांश",
    "code": r"```|(this|my|the|source) code\b|unit test|代码|函数|脚本|コード|関数|코드",
    "extraction": r"pull out|提取|抽取|抽出|추출|استخرج",
    "maths": r"\d ?[+*×÷^] ?\d|\d ?% of|square root|solve for|计算|方程|計算|계산|احسب",
    "writing": r"\bdraft (an?|the|my|me|some)\b|写|寫|書いて|작성|اكتب|लिख",
}
_DOMAIN_NAMES = tuple(_DOMAIN_WORDS)
_DOMAIN_RANKS, _HINT_RANKS = (
    {word: _DOMAIN_NAMES.index(name) for name, words in table.items() for word in words.split()}
    for table in (_DOMAIN_WORDS, _DOMAIN_HINTS)
)
_DOMAIN_STEMS = tuple(word[:-1] for word in (*_DOMAIN_RANKS, *_HINT_RANKS) if word.endswith("*"))
_DOMAIN_PATTERNS = tuple(regex.compile(_DOMAIN_MARKS[name]) for name in _DOMAIN_NAMES)
_DOMAIN_TOKEN = regex.compile(r"tl;dr|c\+\+|c#|[\p{Latin}\p{Cyrillic}]+")


def _domain_signs(prompt: str) -> tuple[str, str]:
    """The domain that its words show, and the one that they hint at. Either may be blank."""
    # A task is stated before or after the material that it is about, so the first line is asked first.
    first_line, hinted = prompt[:300].lstrip().partition("\n")[0], len(_DOMAIN_NAMES)
    for part in dict.fromkeys((first_line, prompt if len(prompt) < 600 else f"{prompt[:300]} {prompt[-300:]}")):
        part = part.lower()
        best = len(_DOMAIN_NAMES)
        for word in _DOMAIN_TOKEN.findall(part):
            if word.startswith(_DOMAIN_STEMS):
                word = next(stem for stem in _DOMAIN_STEMS if word.startswith(stem)) + "*"
            best, hinted = min(best, _DOMAIN_RANKS.get(word, best)), min(hinted, _HINT_RANKS.get(word, hinted))
        for rank, pattern in enumerate(_DOMAIN_PATTERNS):
            if rank == best or pattern.search(part):
                return _DOMAIN_NAMES[min(rank, hinted)], ""
    return "", _DOMAIN_NAMES[hinted] if hinted < len(_DOMAIN_NAMES) else ""


class DomainReader:
    """A ridge regression on one embedder's vectors of the everyday prompts and, after them, of the examples."""

    def __init__(self, vectors: Floats) -> None:
        labels = [*(domain_of(prompt) for prompt in EVERYDAY_PROMPTS), *(name for name, _ in DOMAIN_EXAMPLES)]
        wanted = np.array([[label == name for name in _DOMAIN_NAMES] for label in labels], np.float32)
        weights = np.array([labels.count(label) ** -0.5 for label in labels])  # Most are general.
        self._centre: Floats = vectors.mean(axis=0)
        rows = vectors - self._centre
        # Scaled, since some embedders keep all texts close together.
        smoothing = DOMAIN_SMOOTHING * max(float((rows * rows).sum(axis=1).mean()), 1e-6) * weights.mean() / weights
        self._directions = (rows.T @ np.linalg.solve(rows @ rows.T + np.diag(smoothing), wanted)).astype(np.float32)

    def affinities(self, requests: Floats) -> Affinities:
        """`requests` has a row for each passage that may say what is wanted."""
        scores = ((requests - self._centre) @ self._directions).max(axis=0)
        return dict(zip(_DOMAIN_NAMES, scores.tolist(), strict=True))


def domain_of(prompt: str, previous: Sequence[str] = (), affinities: Affinities | None = None) -> str:
    """A short prompt with no sign of its own, such as "shorter, please", keeps the domain of the turns before it."""
    found, hinted = _domain_signs(prompt)
    if affinities and (found or not subject_turn(prompt, previous)):
        added = {hinted: HINT_AFFINITY, found: SIGN_AFFINITY}
        score, name = max((value + added.get(name, 0), name) for name, value in affinities.items())
        found = name if score > AFFINITY_ENOUGH else ""
    for earlier in previous[:-4:-1]:
        if found or len(prompt) > 60:
            break
        found, prompt = _domain_signs(earlier)[0], earlier
    return found or GENERAL_DOMAIN

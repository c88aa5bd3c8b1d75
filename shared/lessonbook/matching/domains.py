"""The kind of task that a prompt sets, told from telltale words in several languages."""

from collections.abc import Sequence

import regex

GENERAL_DOMAIN = "general"

# The first domain with a sign wins, so what is asked ("summarise") comes before what it is about ("this email").
# A word that ends in * is a stem.
_DOMAIN_WORDS = {
    "translation": "translat* traduc* traduis* traduir* traduz* übersetz* vertaal* przetłumacz* переведи* перевести",
    "summary": "summar* tldr tl;dr recap résume* résumer resumir resuma resumen zusammenfass* riassum* кратко суммир*",
    "code": "python javascript typescript java golang c++ c# sql bash regex html css php kotlin git docker* kubernetes"
    " api compil* debug* refactor* traceback stacktrace segfault npm pip function funktion fonction función def"
    " coding script unittest pytest код функци* скрипт*",
    "extraction": "extract extracting extraction extrahier* extrai* extrae* estrai* parse scrape извлек* извлеч*",
    "maths": "calculat* solve equation* integral derivative probability theorem math maths sqrt percent factorial"
    " berechne* gleichung* calcul calcule* calcula calcola équation* ecuación resuelve вычисли* посчитай* уравнени*",
    "writing": "write draft rewrite rephrase reword proofread compose essay poem slogan schreib* formulier* écris"
    " écrire rédige* escribe redacta escreva scrivi schrijf napisz напиши* перепиши*",
}
# For signs that are not words, and for scripts that put no spaces between words.
_DOMAIN_MARKS = {
    "translation": r"how do (you|i) say|翻译|翻譯|翻訳|번역|ترجم|अनुवाद",
    "summary": r"sum up|key points|\bfasse?\b.{0,80}zusammen|总结|總結|摘要|要約|요약|لخص|सारांश",
    "code": r"```|(this|my|the|source) code\b|unit test|代码|函数|脚本|コード|関数|코드",
    "extraction": r"pull out|提取|抽取|抽出|추출|استخرج",
    "maths": r"\d ?[+*×÷^] ?\d|\d ?% of|square root|计算|方程|計算|계산|احسب",
    "writing": r"写|寫|書いて|작성|اكتب|लिख",
}
_DOMAIN_NAMES = tuple(_DOMAIN_WORDS)
_DOMAIN_RANKS = {word: rank for rank, words in enumerate(_DOMAIN_WORDS.values()) for word in words.split()}
_DOMAIN_STEMS = tuple(word[:-1] for word in _DOMAIN_RANKS if word.endswith("*"))
_DOMAIN_PATTERNS = tuple(regex.compile(_DOMAIN_MARKS[name]) for name in _DOMAIN_NAMES)
_DOMAIN_TOKEN = regex.compile(r"tl;dr|c\+\+|c#|[\p{Latin}\p{Cyrillic}]+")


def _domain_in(prompt: str) -> str:
    # A task is stated before or after the material that it is about, so the first line is asked first.
    first_line = prompt[:300].lstrip().partition("\n")[0]
    for part in dict.fromkeys((first_line, prompt if len(prompt) < 600 else f"{prompt[:300]} {prompt[-300:]}")):
        part = part.lower()
        best = len(_DOMAIN_NAMES)
        for word in _DOMAIN_TOKEN.findall(part):
            if word.startswith(_DOMAIN_STEMS):
                word = next(stem for stem in _DOMAIN_STEMS if word.startswith(stem)) + "*"
            best = min(best, _DOMAIN_RANKS.get(word, best))
        for rank, name in enumerate(_DOMAIN_NAMES):
            if rank == best or _DOMAIN_PATTERNS[rank].search(part):
                return name
    return ""


def domain_of(prompt: str, previous: Sequence[str] = ()) -> str:
    """A short prompt with no sign of its own, such as "shorter, please", keeps the domain of the turns before it."""
    for turn in (prompt, *previous[:-4:-1]):
        if found := _domain_in(turn):
            return found
        if len(turn) > 60:
            break
    return GENERAL_DOMAIN

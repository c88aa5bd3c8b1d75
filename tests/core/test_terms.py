import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lessonbook.matching.terms import WordIndex, text_terms


def scores(query, **texts):
    """Of those texts that share a term with the query."""
    index = WordIndex()
    rows = np.array([index.add(text_terms(text)) for text in texts.values()])
    return {key: score for key, score in zip(texts, index.bm25([text_terms(query)], rows)[0], strict=True) if score}


@pytest.mark.parametrize(
    ("stored", "query"),
    [
        ("Deploy the app to production", "deploying the app"),
        ("log in to the billing portal", "portal login"),
        ("log in", "login"),
        ("extraction of dates", "extract the date"),
        ("slow queries", "a query"),
        ("发票日期用ISO格式", "提取发票日期"),
        ("請求書の日付", "請求書を作って"),
        ("Даты в счетах", "дата счёта"),
        ("Rechnungen", "die Rechnung"),
        ("caf\u00e9 r\u00e9sum\u00e9", "cafe\u0301 resume"),
        ("الفاتورة", "فاتورة"),
        ("faturalarda", "faturayı"),
        ("ใบแจ้งหนี้เป็นยูโร", "ทำใบแจ้งหนี้"),
        ("청구서는 유로로", "청구서를 만들어"),
    ],
)
def test_other_forms_of_a_word_find_it(stored, query):
    assert list(scores(query, wanted=stored, other="Water the ferns on Mondays")) == ["wanted"]


def test_function_words_and_greetings_have_no_terms():
    assert text_terms("Hi, could you? Thanks! Und das ist nicht...") == {}


def test_a_term_that_few_entries_have_counts_for_more():
    found = scores("Acme invoice", rare="Acme", common="invoice", **{f"other{n}": "invoices" for n in range(20)})
    assert found["rare"] > found["common"]


WORDS = st.lists(st.sampled_from(["invoice", "euro", "deploy", "portal", "发票", "the"])).map(" ".join)


@settings(max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.sampled_from("abcd"), st.none() | WORDS)), WORDS)
def test_an_index_after_any_changes_equals_a_fresh_one(changes, query):
    index, rows, texts = WordIndex(), {}, {}
    for key, text in [*changes, ("last", "invoice")]:
        if key in rows:
            index.remove(rows.pop(key))
            del texts[key]
        if text is not None:
            rows[key], texts[key] = index.add(text_terms(text)), text
    fresh = scores(query, **texts)
    changed = index.bm25([text_terms(query)], np.array(list(rows.values())))[0]
    assert changed.tolist() == pytest.approx([fresh.get(key, 0) for key in rows])


@pytest.mark.parametrize(
    ("wanted", "other", "query"),
    [
        ("fetchCustomerOrders", "fetchSupplierList", "fetch customer orders"),
        ("fetch customer orders", "fetch supplier list", "fetchCustomerOrders"),
        ("fetch_customer_orders", "fetch_supplier_list", "fetchCustomerOrders"),
        ("parseHTTPResponse", "parseXMLRequest", "http response"),
        ("BrightDesk", "BrightLamp", "brightdesk"),
        ("UL-520", "UL-525", "ul520"),
        ("UL-520", "UL-525", "the UL 520"),
        ("invoice2024", "invoice2025", "open invoice2024"),
        ("order 123456789", "order 123456780", "123456789"),
        ("Python 3.11", "Python 11.3", "python 3.11"),
    ],
)
def test_identifiers_are_found_by_their_parts_and_codes_are_told_apart(wanted, other, query):
    found = scores(query, other=other, wanted=wanted)
    assert found["wanted"] > found.get("other", 0)


@pytest.mark.parametrize(
    ("word", "text"),
    [
        ("CI", "Why is the ci red?"),
        ("AI", "AI"),
        ("OS", "Which os do we use?"),
        ("IT", "Ask IT about it"),
        ("die", "Sharpen the die"),
        ("van", "van rental"),
        ("AI", "Cosa fa la AI per noi?"),
    ],
)
def test_one_languages_function_word_is_a_subject_in_another(word, text):
    assert text_terms(word) and text_terms(word).keys() <= text_terms(text).keys()


@pytest.mark.parametrize(
    ("text", "subject"), [("Wo ist die Rechnung?", "Rechnung"), ("Wat is de prijs van het huis?", "prijs huis")]
)
def test_a_function_word_has_no_term_in_its_own_language(text, subject):
    assert text_terms(text) == text_terms(subject)

"""Every Python sample in the README and the manual runs: a page's samples in order, in an empty folder."""

import pytest

from lessonbook import Lessonbook
from tests.support.samples import PAGES, samples_in


@pytest.mark.parametrize("page", [page for page in PAGES if samples_in(page)], ids=lambda page: page.name)
def test_the_samples_of_a_page_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for sample in samples_in(page):
        exec(sample, names)
    for value in names.values():
        if isinstance(value, Lessonbook):
            value.close()


def test_no_sample_is_passed_over():
    found = sum(len(samples_in(page)) + len(samples_in(page, host_tests=True)) for page in PAGES)
    assert found == sum(page.read_text("utf-8").lower().count("```py") for page in PAGES) > 0

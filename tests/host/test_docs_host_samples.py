"""The samples in the manual that are themselves tests. Running them here defines them, and pytest collects them."""

from tests.support.samples import PAGES, samples_in

for page in PAGES:
    for sample in samples_in(page, host_tests=True):
        exec(sample)

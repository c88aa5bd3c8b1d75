"""The bundler, and what an admin sees of its output."""

import re
import subprocess
import sys

import pytest

from scripts import bundle
from tests.support.functions import ROOT, load_function


@pytest.mark.parametrize("file_name", bundle.ENTRIES)
def test_a_file_is_readable_and_needs_nothing_installed(path, file_name):
    text = (ROOT / file_name).read_text(encoding="utf-8")
    front = text.split('"""')[1]
    assert text.startswith('"""\n') and "\ndescription: " in front and "requirements:" not in front
    assert not re.search(r"^\s*(from|import) lessonbook", text, re.MULTILINE)
    assert type(load_function(file_name)).__name__ == bundle.ENTRIES[file_name][1]
    assert not path.exists(), "loading a function must not touch the store"


def test_the_files_load_where_neither_the_host_nor_our_package_can_be_imported(path):
    script = (
        "import sys; sys.modules.update(open_webui=None, lessonbook=None)\n"
        "from tests.support.functions import Worker\n"
        "worker = Worker(); worker.set_valves(time_budget_ms=30000)\n"
        "worker.teach('Make an invoice', 'Invoices are in EUR.'); print(worker.ask('Draft an invoice').text)"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, timeout=120)
    assert "Invoices are in EUR." in done.stdout, done.stderr


def test_every_valve_is_documented_and_numbers_state_their_range(worker):
    reference = (ROOT / "docs/valves.md").read_text(encoding="utf-8")
    for valves in (worker.filter.Valves, worker.filter.UserValves, worker.action.Valves):
        for name, field in valves.model_fields.items():
            default = f"{field.default:g}" if type(field.default) is float else str(field.default)
            shown = {"True": "on", "False": "off", "": "blank"}.get(default, default)
            assert f"| `{name}` | {shown} |" in reference
            assert field.description and (field.annotation not in (int, float) or "Range: " in field.description)


@pytest.fixture
def bundled(tmp_path, monkeypatch):
    """Bundles a small package whose entry module is `one`."""
    monkeypatch.setattr(bundle, "SOURCE", tmp_path)
    monkeypatch.setattr(bundle, "ENTRIES", {"out.py": ("lessonbook.one", "Filter")})

    def run(one, two):
        (tmp_path / "lessonbook").mkdir()
        for name, text in {"one": one, "two": two, "version": '__version__ = "1"'}.items():
            (tmp_path / f"lessonbook/{name}.py").write_text(f'"""About {name}."""\n{text}\n')
        return bundle.bundle("out.py")

    return run


ENTRY = "from lessonbook.two import used\nSIZE = 1\nclass Filter:\n    value = used() + SIZE"


@pytest.mark.parametrize("readable", [True, False])
def test_only_what_the_entry_reaches_is_bundled_and_only_a_short_file_keeps_its_notes(bundled, monkeypatch, readable):
    monkeypatch.setattr(bundle, "READABLE", ("out.py",) * readable)
    used = '# Why.\ndef used():\n    """How."""\n    return len("# ")  # What.'
    text = bundled(ENTRY, f"import csv\n{used}\ndef unused():\n    return csv")
    namespace = {}
    exec(text, namespace)
    assert namespace["Filter"].value == 3 and "unused" not in text and "csv" not in text
    assert [note in text for note in ("Why.", "How.", "What.")] == [readable] * 3


@pytest.mark.parametrize(
    ("two", "complaint"),
    [
        ("SIZE = 2\ndef used():\n    return SIZE", "Name collision: SIZE"),
        ("import scipy\ndef used():\n    return scipy", "may not have"),
        ("def used():\n    return 'read from config'", "would rewrite"),
        ("def used():\n    return 1\nused()", "only imports, definitions"),
    ],
)
def test_what_would_break_in_the_host_fails_the_build(bundled, two, complaint):
    with pytest.raises(bundle.BundleError, match=complaint):
        bundled(ENTRY, two)

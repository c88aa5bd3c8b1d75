"""`lessonbook install`, run from an installed wheel against a real host."""

from tests.support.host import FILTER, PATIENT
from tests.support.installed import built_wheel, committed_source, install_into, run_outside

FUNCTIONS = "/api/v1/functions"


def remove_functions(host):
    for function in host.admin.get(f"{FUNCTIONS}/"):
        if function["id"].startswith("lessonbook_"):
            host.admin.delete(f"{FUNCTIONS}/id/{function['id']}/delete")


def be_patient(host):
    host.admin.post(f"{FUNCTIONS}/id/{FILTER}/valves/update", PATIENT)


def test_the_command_from_a_wheel_installs_functions_that_work(host, user, provider, tmp_path):
    source = committed_source(tmp_path / "source")
    programs = install_into(tmp_path, built_wheel(source, tmp_path))
    remove_functions(host)
    try:
        run_outside(tmp_path, programs / "lessonbook", "install", "--url", host.url, OPENWEBUI_TOKEN=host.admin.token)
        installed = host.admin.get(f"{FUNCTIONS}/id/{FILTER}")["content"]
        assert installed == (source / "filter_lessons.py").read_text("utf-8")
        be_patient(host)
        user.teach(user.ask("Make an invoice"), "Invoices are in EUR.")
        user.ask("Draft an invoice for Hamburg")
        assert "Invoices are in EUR." in provider.last.prompt
    finally:
        remove_functions(host)
        host.install()
        be_patient(host)

import pytest


@pytest.fixture(autouse=True)
def empty_surroundings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("LESSONBOOK_DATABASE_URL", "OPENWEBUI_TOKEN"):
        monkeypatch.delenv(name, raising=False)

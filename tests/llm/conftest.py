import pytest

from tests.llm.scripted import serving


@pytest.fixture
def server(monkeypatch):
    with serving() as scripted:
        monkeypatch.setenv("OPENAI_BASE_URL", scripted.url)
        monkeypatch.setenv("OPENAI_API_KEY", "secret-key-0123456789")
        yield scripted

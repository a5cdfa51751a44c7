import pytest
from chat_server import ChatServer

from rewardsmith.llm.backends import failures


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(failures, "FIRST_DELAY", 0.001)
    with ChatServer(lambda _: "Hi.") as server:
        server.serve_clients(monkeypatch)
        yield server

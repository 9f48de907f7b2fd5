import socket

import pytest
from real_clients.clients import CLIENTS
from real_clients.user import User


@pytest.fixture
def user(request, tmp_path):
    """A user of the client that the test's parameter names. No client is ever run where it could reach a network."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.skip("the real clients run only in a network namespace with loopback alone: use `make test-clients`")
    made = User(CLIENTS[request.param], tmp_path / "user")
    yield made
    made.model.shutdown()
    made.model.server_close()

import pytest


@pytest.fixture
def ada(client, api):
    """The admin's browser, without JavaScript."""
    client.force_login(api.user)
    return client

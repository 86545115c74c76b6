import pytest

from tests.topics.corpora import NetworkView, generate_themed_photos


@pytest.fixture(scope="session")
def themed_network():
    return NetworkView(generate_themed_photos())

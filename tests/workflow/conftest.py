import pytest

from workspace import Workspace


@pytest.fixture
def space(tmp_path):
    return Workspace(tmp_path)

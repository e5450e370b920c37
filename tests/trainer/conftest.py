from importlib.util import find_spec

import pytest

collect_ignore_glob = [] if find_spec("torch") else ["test_*.py"]


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    from made_up import write_sets

    return write_sets(tmp_path_factory.mktemp("data"))

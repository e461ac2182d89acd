import os
from pathlib import Path

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("contract")

ROOT = Path(__file__).parents[1]
os.environ.setdefault("PESWEEP_CACHE", str(ROOT / ".pytest_cache/kernels"))
os.environ["OMP_NUM_THREADS"] = "1"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # the tests start hundreds of short jobs

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    """Other people's data, which this repository may not hold."""
    folder = Path(os.environ.get("PESWEEP_REFERENCE_DATA", ROOT.parent / "shared/data"))
    if not folder.is_dir():
        pytest.skip("PESWEEP_REFERENCE_DATA names no folder with the QM-22 and precursor files")
    return folder

from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared():
    """The folder of real recordings, which is no part of the repository."""
    if not SHARED.is_dir():
        pytest.skip("needs the real recordings in ../shared/data")
    return SHARED


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MFHODG_CACHE", str(tmp_path / "default-cache"))

import numpy as np

from mfhodg.runtime._cache import Cache
from mfhodg.runtime._keys import key_of


def test_many_short_runs_keep_the_cache_near_its_limit(tmp_path):
    Cache(tmp_path).set_limit(0.001)
    for run in range(400):
        Cache(tmp_path).put(key_of(run), {"values": np.zeros(1250)})
    assert 0.8e6 < sum(path.stat().st_size for path in tmp_path.rglob("*.npz")) < 1.6e6
    assert Cache(tmp_path).get(key_of(399)) and not Cache(tmp_path).get(key_of(0))

import numpy as np
import pytest

import bench  # noqa: F401  Points the package at the release build, unless MIOPEN_CL_LIBRARY is set.


@pytest.fixture
def integers():
    """Makes arrays of small integers, on which every sum is exact in float32."""
    random = np.random.default_rng(0)
    return lambda *shape, dtype=np.float32: random.integers(-3, 4, shape).astype(dtype)


@pytest.fixture
def channels_last():
    return lambda array: np.moveaxis(np.ascontiguousarray(np.moveaxis(array, 1, -1)), -1, 1)

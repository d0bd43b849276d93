import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import miopen_cl
from bench import reference
from bench.jobs import Pool


@pytest.mark.parametrize(
    ("case", "is_nhwc"),
    [
        (Pool("", "max", 2, 3, (9, 8), (3, 3), (2, 2), (1, 1)), False),
        (Pool("", "max", 1, 4, (4, 5, 6), (2, 2, 3), (1, 2, 1), (0, 1, 1)), True),
        (Pool("", "average", 2, 3, (9, 8), (3, 2), (1, 2), (1, 1)), True),
        (Pool("", "average_inclusive", 2, 3, (9, 8), (3, 3), (2, 2), (1, 1)), False),
    ],
)
def test_both_directions_match_float64(integers, channels_last, case, is_nhwc):
    x, dy = ((channels_last if is_nhwc else np.asarray)(integers(*shape)) for shape in case.shapes)
    settings = {"mode": case.mode, "padding": case.pad, "stride": case.stride}
    y, dx = miopen_cl.pool(x, case.window, **settings), miopen_cl.pool_backward(dy, x, case.window, **settings)
    assert_allclose(y, reference.pool(case, x.astype("f8")), atol=1e-6)
    assert_allclose(dx, reference.pool_backward(case, dy.astype("f8"), x.astype("f8")), atol=1e-6)
    assert dx.strides == x.strides


def test_the_stride_defaults_to_the_window():
    assert_array_equal(miopen_cl.pool(np.arange(16, dtype="f4").reshape(1, 1, 4, 4), 2), [[[[5, 7], [13, 15]]]])


def test_an_unknown_mode_names_the_known_ones():
    with pytest.raises(ValueError, match="max, average, average_inclusive"):
        miopen_cl.pool(np.ones((1, 1, 4, 4), "f4"), 2, mode="median")

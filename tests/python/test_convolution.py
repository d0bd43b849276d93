import numpy as np
import pytest
from numpy.testing import assert_array_equal

import miopen_cl
from bench import reference
from bench.jobs import Conv
from miopen_cl import raw

PLAIN = Conv("plain", 2, 5, (9, 8), 7, (3, 2), (2, 1), (1, 0), (1, 2), 1)
GROUPED_3D = Conv("grouped 3-D", 1, 4, (4, 5, 6), 6, (2, 3, 3), (1, 1, 2), (0, 1, 1), (1, 1, 1), 2)


@pytest.mark.parametrize(("case", "is_nhwc", "dtype"), [(PLAIN, False, "f4"), (GROUPED_3D, True, "f2")])
def test_three_directions_match_float64(integers, channels_last, case, is_nhwc, dtype):
    arrange = channels_last if is_nhwc else np.asarray
    x, w, dy = (arrange(integers(*shape, dtype=dtype)) for shape in case.shapes)
    settings = {"padding": case.pad, "stride": case.stride, "dilation": case.dilation, "groups": case.groups}
    for direction, inputs, got in [
        ("forward", (x, w), miopen_cl.convolution(x, w, **settings)),
        ("data", (dy, w), miopen_cl.convolution_backward_data(dy, w, x.shape, **settings)),
        ("weights", (dy, x), miopen_cl.convolution_backward_weights(dy, x, w.shape, **settings)),
    ]:
        exact = reference.convolution(case, direction, *(each.astype("f8") for each in inputs))
        assert_array_equal(got, exact.astype(dtype), strict=True)
        assert (got.strides[1] == got.itemsize) == is_nhwc


def test_settings_may_be_lists():
    x, w = np.ones((1, 1, 4, 4), "f4"), np.ones((1, 1, 3, 3), "f4")
    assert_array_equal(miopen_cl.convolution(x, w, padding=[0, 1], stride=[2, 3]), [[[[6, 6]]]])


def test_a_failure_carries_the_librarys_message():
    with pytest.raises(miopen_cl.MIOpenError, match=r"miopen\w+.*channels") as caught:
        miopen_cl.convolution(np.ones((1, 3, 4, 4), "f4"), np.ones((1, 2, 3, 3), "f4"))
    assert caught.value.status == raw.miopenStatusBadParm


@pytest.mark.parametrize(
    ("settings", "error"),
    [({"stride": (1,)}, ValueError), ({"padding": 2**32}, OverflowError), ({"stride": 0}, miopen_cl.MIOpenError)],
)
def test_bad_settings_are_refused(settings, error):
    with pytest.raises(error):
        miopen_cl.convolution(np.ones((1, 1, 4, 4), "f4"), np.ones((1, 1, 3, 3), "f4"), **settings)

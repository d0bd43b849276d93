from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from ml_dtypes import bfloat16
from numpy.testing import assert_array_equal

import miopen_cl


@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 1e-6), ("f8", 1e-14), ("f2", 4e-4), (bfloat16, 3e-3)])
def test_each_type_is_as_accurate_as_it_can_be(dtype, tolerance):
    random = np.random.default_rng(0)
    a, b = (random.standard_normal(shape).astype(dtype) for shape in ((67, 130), (130, 45)))
    product, exact = miopen_cl.gemm(a, b), a.astype("f8") @ b.astype("f8")
    assert product.dtype == dtype
    assert np.linalg.norm(product.astype("f8") - exact) < tolerance * np.linalg.norm(exact)


VIEWS = {
    "row-major": lambda array: array,
    "column-major": np.asfortranarray,
    "reversed": lambda array: array[::-1, ::-1],
    "with gaps": lambda array: np.repeat(array, 2, axis=1)[:, ::2],
    "broadcast": lambda array: np.broadcast_to(array[:1], array.shape),
}


@pytest.mark.parametrize("view_a", VIEWS)
@pytest.mark.parametrize("view_b", VIEWS)
def test_any_view_multiplies(integers, view_a, view_b):
    a, b = VIEWS[view_a](integers(7, 9)), VIEWS[view_b](integers(9, 5))
    assert_array_equal(miopen_cl.gemm(a, b), a @ b, strict=True)


@pytest.mark.parametrize(("m", "n", "k"), [(1, 5, 9), (7, 1, 9), (7, 5, 1), (0, 5, 9), (7, 0, 9), (7, 5, 0)])
def test_single_and_empty_axes(integers, m, n, k):
    a, b = integers(m, k), integers(k, n)
    assert_array_equal(miopen_cl.gemm(a, b), a @ b, strict=True)


def test_out_may_be_a_view(integers):
    a, b, whole = integers(7, 9), integers(9, 5), np.zeros((7, 10), np.float32)
    out = whole[:, ::2]
    assert miopen_cl.gemm(a, b, out=out) is out
    assert_array_equal(out, a @ b)
    assert not whole[:, 1::2].any()


def test_threads_do_not_disturb_each_other(integers):
    pairs = [(integers(7, 9), integers(9, 5)) for _ in range(32)]
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(lambda pair: miopen_cl.gemm(*pair), pairs)), [a @ b for a, b in pairs])


@pytest.mark.parametrize(
    ("b", "out", "error", "message"),
    [
        (np.ones((4, 2), "f4"), None, ValueError, r"\(2, 3\).*\(4, 2\)"),
        (np.ones(3, "f4"), None, ValueError, r"\(3,\)"),
        (np.ones((3, 2), "f8"), None, ValueError, "float64"),
        (np.ones((3, 2), ">f4"), None, ValueError, ">f4"),
        (np.ones((3, 2), "f4"), np.ones((3, 3), "f4"), ValueError, "out is"),
        ([[1.0]], None, TypeError, "list"),
    ],
)
def test_what_c_cannot_see_is_refused(b, out, error, message):
    with pytest.raises(error, match=message):
        miopen_cl.gemm(np.ones((2, 3), "f4"), b, out=out)

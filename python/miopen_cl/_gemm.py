"""The matrix product."""

import ctypes as c
import functools
from typing import Any

from . import raw
from ._arrays import Array, Layout, begin, in_elements, layout, output, type_name
from ._objects import data_type


def _storage(matrix: Layout) -> tuple[bool, int]:
    """Whether it is column-major, and its leading dimension."""
    dtype, shape, strides = matrix
    for is_column_major, order in (False, 1), (True, -1):
        (lines, length), (leading, step) = shape[::order], strides[::order]
        # The stride of an axis that is never stepped along means nothing.
        if length == 0 or lines == 0 or (lines == 1 and (length == 1 or step == dtype.itemsize)):
            return is_column_major, max(length, 1)
        if (length == 1 or step == dtype.itemsize) and leading >= length * dtype.itemsize:
            return is_column_major, in_elements(dtype, leading)
    raise ValueError(f"GEMM needs contiguous rows or columns, which a {shape} matrix with strides {strides} lacks")


@functools.lru_cache(1024)
def _geometry(a: Layout, b: Layout, product: Layout) -> tuple[tuple[Any, ...], int, int, int]:
    """The arguments up to alpha, and the leading dimensions."""
    (a_major, lda), (b_major, ldb), (major, ldc) = map(_storage, (a, b, product))
    (m, k), (_, n) = a[1], b[1]
    return (data_type(type_name(a[0])), major, a_major != major, b_major != major, m, n, k, 1.0), lda, ldb, ldc


def gemm(a: Array, b: Array, *, out: Array | None = None) -> Array:
    """`a @ b`, for two matrices of one dtype."""
    call = begin(a, b, out=out)
    a, b = call.inputs
    # C takes one type and one k, so it cannot see these.
    if len(a.shape) != 2 or len(b.shape) != 2 or a.shape[1] != b.shape[0] or a.dtype != b.dtype:
        raise ValueError(f"cannot multiply {a.dtype} {a.shape} by {b.dtype} {b.shape}")
    product = output(call, (a.shape[0], b.shape[1]), a, out)
    head, lda, ldb, ldc = _geometry(layout(a), layout(b), layout(product))
    a_data, b_data, c_data = call.start(whole_buffers=True)
    operands = a_data, call.offset(a), lda, b_data, call.offset(b), ldb, 0.0, c_data, call.offset(product), ldc
    raw.miopengemmGemm0(*head, *operands, c.byref(call.handle.queue), 0, None, None)
    result: Array = call.finish()
    return result

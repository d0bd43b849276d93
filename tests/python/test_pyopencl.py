import numpy as np
import pytest
from numpy.testing import assert_array_equal

import miopen_cl

cl = pytest.importorskip("pyopencl")
to_device = pytest.importorskip("pyopencl.array").to_device


@pytest.fixture(scope="module")
def queue():
    return cl.CommandQueue(cl.create_some_context(interactive=False))


def test_every_operation_agrees_with_numpy_arrays(queue, integers):
    a, x, w, dy = integers(7, 7), integers(2, 3, 6, 6), integers(3, 3, 4, 4), integers(2, 3, 3, 3)
    for function, arrays, rest in [
        (miopen_cl.gemm, (a, a), ()),
        (miopen_cl.convolution, (x, w), ()),
        (miopen_cl.convolution_backward_data, (dy, w), (x.shape,)),
        (miopen_cl.convolution_backward_weights, (dy, x), (w.shape,)),
        (miopen_cl.pool, (x,), (2,)),
        (miopen_cl.pool_backward, (dy, x), (2,)),
    ]:
        result = function(*(to_device(queue, array) for array in arrays), *rest)
        assert result.queue == queue
        assert_array_equal(result.get(), function(*arrays, *rest), strict=True)


def test_gemm_works_in_place_on_slices(queue, integers):
    a, b, expected = integers(9, 11), integers(8, 9), integers(10, 10)
    whole = to_device(queue, expected)
    miopen_cl.gemm(to_device(queue, a)[2:, 1:10], to_device(queue, b).T[:, 3:], out=whole[1:8, 2:7])
    expected[1:8, 2:7] = a[2:, 1:10] @ b.T[:, 3:]
    assert_array_equal(whole.get(), expected)


def test_gemm_refuses_a_view_that_blas_cannot_describe(queue, integers):
    a = to_device(queue, integers(8, 8))[::2, ::2]
    with pytest.raises(ValueError, match="strides"):
        miopen_cl.gemm(a, a)


@pytest.mark.parametrize("is_pooled", [False, True])
def test_a_tensor_may_start_inside_its_buffer(queue, integers, is_pooled):
    x = integers(3, 4, 16, 16)
    allocator = cl.tools.MemoryPool(cl.tools.ImmediateAllocator(queue)) if is_pooled else None
    assert_array_equal(miopen_cl.pool(to_device(queue, x, allocator)[1:], 2).get(), miopen_cl.pool(x[1:], 2))


def test_a_call_waits_for_events_from_another_queue(queue, integers):
    a, other_queue, gate = integers(7, 7), cl.CommandQueue(queue.context), cl.UserEvent(queue.context)
    late = to_device(queue, np.zeros_like(a))
    late.add_event(cl.enqueue_copy(other_queue, late.data, to_device(queue, a).data, wait_for=[gate]))
    other_queue.flush()
    product = miopen_cl.gemm(late, late)
    queue.flush()
    gate.set_status(cl.command_execution_status.COMPLETE)
    assert_array_equal(product.get(other_queue), a @ a)


def test_arrays_of_another_context_or_kind_are_refused(queue, integers):
    a, elsewhere = integers(7, 7), cl.CommandQueue(cl.Context(queue.context.devices))
    with pytest.raises(miopen_cl.MIOpenError, match="context"):
        miopen_cl.gemm(to_device(queue, a), to_device(queue, a), out=cl.array.empty(elsewhere, a.shape, a.dtype))
    with pytest.raises(TypeError, match="all NumPy's or all PyOpenCL's"):
        miopen_cl.gemm(to_device(queue, a), a)

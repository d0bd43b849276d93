"""GEMM, convolution and pooling on any OpenCL device, for NumPy and PyOpenCL arrays."""

from ._convolution import convolution, convolution_backward_data, convolution_backward_weights
from ._gemm import gemm
from ._pooling import pool, pool_backward
from .raw import MIOpenError

__all__ = [
    "MIOpenError",
    "convolution",
    "convolution_backward_data",
    "convolution_backward_weights",
    "gemm",
    "pool",
    "pool_backward",
]

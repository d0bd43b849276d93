"""Runs on an installed package, which must bring its own library and headers."""

import numpy as np

import miopen_cl

ones = np.ones((1, 1, 4, 4), np.float32)
assert miopen_cl.pool(ones, 3, mode="average", padding=1).tolist() == [[[[1, 1], [1, 1]]]]
assert miopen_cl.convolution_backward_weights(ones, ones, (1, 1, 1, 1)).item() == 16
assert miopen_cl.gemm(ones[0, 0], ones[0, 0]).tolist() == [[4] * 4] * 4
print("ok:", miopen_cl.__file__)

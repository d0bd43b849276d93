"""Trains a small network with each batch split between MPI ranks.

    mpirun -n 2 python3 examples/data_parallel.py weights.npy

Each rank takes the OpenCL device with its own index on its host. Set MIOPEN_CL_DEVICE to make ranks share one.
The network is a convolution, ReLU and average pooling, and learns to imitate one with other weights.
"""

import os
import sys

import numpy as np
from mpi4py import MPI
from numpy.typing import NDArray

import miopen_cl

Floats = NDArray[np.float32]

BATCH_SHAPE = 24, 3, 16, 16
FILTER_SHAPE = 8, 3, 3, 3
STEPS, LEARNING_RATE = 60, 1.0


def forward(x: Floats, w: Floats) -> tuple[Floats, Floats]:
    """The activations and the output."""
    hidden = np.maximum(miopen_cl.convolution(x, w, padding=1), 0)
    return hidden, miopen_cl.pool(hidden, 2, mode="average")


def loss_and_gradient(x: Floats, target: Floats, w: Floats) -> tuple[float, Floats]:
    """Of the squared error, summed over this rank's images."""
    hidden, y = forward(x, w)
    d_hidden = miopen_cl.pool_backward(2 * (y - target), hidden, 2, mode="average") * (hidden > 0)
    return float(np.square(y - target).sum()), miopen_cl.convolution_backward_weights(d_hidden, x, w.shape, padding=1)


def main() -> None:
    world = MPI.COMM_WORLD
    # The library reads this at its first call.
    os.environ.setdefault("MIOPEN_CL_DEVICE", str(world.Split_type(MPI.COMM_TYPE_SHARED).rank))
    # One seed gives every rank the same weights and batches.
    random = np.random.default_rng(0)
    teacher, w = random.standard_normal((2, *FILTER_SHAPE), np.float32) / 4
    for step in range(STEPS):
        x = random.standard_normal(BATCH_SHAPE, np.float32)[world.rank :: world.size]
        target = forward(x, teacher)[1]
        loss, gradient = loss_and_gradient(x, target, w)
        world.Allreduce(MPI.IN_PLACE, gradient)
        positions = BATCH_SHAPE[0] * target[0, 0].size
        w -= LEARNING_RATE / positions * gradient
        loss = world.allreduce(loss) / positions
        if world.rank == 0 and step % 10 == 9:
            print(f"step {step + 1}: loss {loss:.6f}")
    if world.rank == 0 and sys.argv[1:]:
        np.save(sys.argv[1], w)


if __name__ == "__main__":
    main()

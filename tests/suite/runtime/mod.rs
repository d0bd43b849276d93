//! What holds for every operation: queues, threads, limits and sizes.

mod buffers;
mod fixtures;
mod large;
mod order;
mod programs;
mod queues;

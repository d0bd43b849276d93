//! What holds for every operation: queues, threads, limits and sizes.

mod buffers;
mod fixtures;
mod large;
mod programs;
mod queues;

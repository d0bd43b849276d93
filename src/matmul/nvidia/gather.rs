//! The host's half of `gather.cl`: splits that the main kernel adds up itself.

use super::BAND;
use crate::matmul::job::Job;
use crate::runtime::{COUNTERS, Launch, Location, Plan};

fn tile_bytes(job: &Job) -> u64 {
    job.tile.m * job.tile.n * job.views.data_type().accumulator().size()
}

/// What gathering adds to the main kernel, or `None` if the bands outnumber the counters.
pub fn seconds(job: &Job) -> Option<f64> {
    if !job.gathers {
        return Some(0.0);
    }
    // One multiprocessor reads all of a tile's splits.
    let cycles = 1900.0 + (job.splits() * tile_bytes(job)) as f64 / 30.0;
    let rounds = job.tiles().div_ceil(job.device.compute_units) as f64;
    (job.tiles() * job.tile.m / BAND <= COUNTERS).then_some(rounds * cycles / job.device.clock_hz)
}

/// Adds the arguments of `GATHER_PARAMETERS`.
pub fn with_arguments(launch: Launch, job: &Job, plan: &mut Plan) -> Launch {
    if job.gathers {
        launch.buffer(plan.reserve(job.items() * tile_bytes(job))).buffer(Location::COUNTERS).value(job.splits() as u32)
    } else {
        launch.no_buffer().no_buffer().value(1_u32)
    }
}

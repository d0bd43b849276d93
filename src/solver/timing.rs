//! Times plans against each other. Times are taken on the host, so gaps between launches count and the queue needs no
//! profiling, but any one of them may include a wait for a busy processor.

use crate::error::Result;

/// How long one batch of back-to-back runs should take. Waiting for the queue then adds little to each.
const BATCH_SECONDS: f64 = 1.5e-3;
const MOST_RUNS: f64 = 50.0;

/// Plans this close to the fastest are timed again, because the first timings meet a device that is warming up.
const CLOSE: f64 = 1.5;
/// So are those that trail by no more than a busy host can hold a thread back: a few of its time slices.
const STALL_SECONDS: f64 = 0.02;
/// One run of a plan this slow is measurement enough.
const SLOW_SECONDS: f64 = 0.1;

/// An entrant with its best time so far.
pub(super) struct Lap<T, F> {
    entrant: T,
    seconds_per_run: F,
    seconds: f64,
}

impl<T, F: FnMut(u32) -> Result<f64>> Lap<T, F> {
    /// `seconds_per_run` times a batch of as many runs as it is told.
    pub fn first(entrant: T, mut seconds_per_run: F) -> Result<Self> {
        // Some drivers finish compiling in a kernel's first launch.
        let warm_up = seconds_per_run(1)?;
        let mut lap = Self { entrant, seconds_per_run, seconds: warm_up };
        lap.repeat()?;
        if lap.seconds < BATCH_SECONDS && warm_up > 2.0 * lap.seconds {
            lap.repeat()?;
        }
        Ok(lap)
    }

    fn repeat(&mut self) -> Result<()> {
        let runs = (BATCH_SECONDS / self.seconds).ceil().clamp(1.0, MOST_RUNS) as u32;
        (self.seconds_per_run)(runs).map(|seconds| self.seconds = self.seconds.min(seconds))
    }
}

/// The entrants with their times, once those that may yet win have been timed again, in turns.
pub(super) fn fastest_first<T>(mut laps: Vec<Lap<T, impl FnMut(u32) -> Result<f64>>>) -> Result<Vec<(T, f64)>> {
    for _ in 0..2 {
        let bar = CLOSE * laps.iter().map(|lap| lap.seconds).fold(f64::INFINITY, f64::min) + STALL_SECONDS;
        laps.iter_mut().filter(|lap| lap.seconds < bar.min(SLOW_SECONDS)).try_for_each(Lap::repeat)?;
    }
    laps.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    Ok(laps.into_iter().map(|lap| (lap.entrant, lap.seconds)).collect())
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    /// Races plans that take the given seconds, and whose first batches are each held back by 10 ms.
    /// Gives the winner's place in `plans`, and how many batches each ran.
    fn race<const N: usize>(plans: [(f64, u32); N]) -> (usize, [u32; N]) {
        let batches = [const { Cell::new(0) }; N];
        let laps = plans.into_iter().zip(&batches).enumerate().map(|(place, ((seconds, stalls), batches))| {
            let seconds_per_run = move |runs| {
                let stall = if batches.replace(batches.get() + 1) < stalls { 0.01 } else { 0.0 };
                Ok(seconds + stall / f64::from(runs))
            };
            Lap::first(place, seconds_per_run).unwrap()
        });
        let winner = fastest_first(laps.collect()).unwrap()[0].0;
        (winner, batches.map(Cell::into_inner))
    }

    #[test]
    fn the_fastest_plan_wins_although_its_first_batches_stall() {
        for seconds in [1e-5, 1e-4, 1e-3, 1e-2] {
            for stalls in 0..=3 {
                assert_eq!(race([(1.2 * seconds, 0), (seconds, stalls)]).0, 1, "{seconds} s, {stalls} stalls");
            }
        }
    }

    #[test]
    fn slow_and_hopeless_plans_run_once_after_their_warm_up() {
        assert_eq!(race([(0.05, 0), (0.002, 0)]), (1, [2, 4]));
        assert_eq!(race([(0.2, 0), (0.21, 0)]), (0, [2, 2]));
    }
}

//! Runs, times and verifies the jobs of one command line, and prints the lines that upstream's scripts scrape.

use MIOpen::error::{Error, Result};
use MIOpen::require;
use MIOpen::runtime::Plan;
use MIOpen::solver::{Effort, Request};
use clap::{Args, value_parser};

use crate::bench::Bench;
use crate::job::{Choice, Job, names};
use crate::{say, tune};

// The flags that every operation has.
#[derive(Args)]
#[command(next_help_heading = "Running")]
pub struct Options {
    /// How many runs to time
    #[arg(short, long, default_value_t = 10, value_parser = value_parser!(u32).range(1..))]
    iter: u32,
    /// 1 prints the kernel time
    #[arg(short, long, default_value_t = 0)]
    time: u8,
    /// 1 prints the wall time of back-to-back calls
    #[arg(short, long, default_value_t = 0)]
    wall: u8,
    /// 1 checks the result against a float64 reference
    #[arg(short = 'V', long, default_value_t = 1)]
    verify: u8,
    /// A solver's name or id; 0 takes the likeliest plan, -1 the one that Find measures fastest
    #[arg(long, default_value = "0")]
    solution: String,
    /// 1 tunes the problem first, as `tune` does
    #[arg(long, default_value_t = 0)]
    search: u8,
    /// One of the solver's plans, as `sweep` names it
    #[arg(long)]
    variant: Option<String>,
}

impl Options {
    pub fn run(&self, jobs: &[Job]) -> Result<()> {
        let mut bench = Bench::new()?;
        say!("Device: {}", bench.queue.capabilities().name);
        let mut failures = 0;
        for job in jobs {
            let Choice { id, solver, plan, .. } = self.choose(job, &mut bench)?;
            say!("MIOpen {} Solution: {id}/{solver}, Variant: {}", job.timed_as, plan.variant);
            self.time(job, &plan, &mut bench)?;
            if self.verify != 0 {
                match job.problem.verify(&bench.queue, &plan, &job.scalars) {
                    Ok(report) => {
                        say!("{} Verifies OK on CPU reference ({:.3e})", job.verified_as, report.relative_error);
                    }
                    Err(error) => {
                        say!("{} FAILED: {error}", job.verified_as);
                        failures += 1;
                    }
                }
            }
        }
        if failures == 0 { Ok(()) } else { Err(Error::Other(format!("{failures} of {} checks failed", jobs.len()))) }
    }

    fn time(&self, job: &Job, plan: &Plan, bench: &mut Bench) -> Result<()> {
        let stage = bench.stage(job, plan.workspace)?;
        let (queue, executable, call) = (stage.queue, stage.queue.load(plan)?, stage.call());
        let kernel_seconds = || Ok(queue.profile(&executable, &call)?.iter().sum::<f64>());
        // The first run may still compile.
        kernel_seconds()?;
        if self.time != 0 {
            print_time(job, (0..self.iter).map(|_| kernel_seconds()).sum::<Result<f64>>()? / f64::from(self.iter));
        }
        if self.wall != 0 {
            let seconds = queue.seconds_per_run(&executable, &call, self.iter)?;
            say!("Wall-clock Time {} Elapsed: {:.6} ms", job.timed_as, 1e3 * seconds);
        }
        Ok(())
    }

    fn choose(&self, job: &Job, bench: &mut Bench) -> Result<Choice> {
        if !job.takes_solution {
            return Ok(job.problem.choices(bench.queue.capabilities(), &Request::default())?.swap_remove(0));
        }
        let solver =
            job.problem.solvers().into_iter().find(|&(id, name)| names(&self.solution, id, name)).map(|(id, _)| id);
        let number: Option<i64> = self.solution.parse().ok();
        require!(
            solver.is_some() || number.is_some_and(|it| it <= 0),
            "{} has no solver {}",
            job.problem,
            self.solution
        )?;
        if self.search != 0 {
            tune::find(job, bench, Effort::Exhaustive, "tuning")?;
        } else if number.is_some_and(|it| it < 0) && self.variant.is_none() {
            tune::find(job, bench, Effort::Likely, "finding")?;
        }
        let request = Request { solver, variant: self.variant.clone() };
        let choice = job.problem.choices(bench.queue.capabilities(), &request)?.swap_remove(0);
        if let Some(variant) = &self.variant {
            require!(*variant == choice.plan.variant, "{} has no variant {variant}", job.problem)?;
        }
        Ok(choice)
    }
}

fn print_time(job: &Job, seconds: f64) {
    say!("GPU Kernel Time {} Elapsed: {:.6} ms (average)", job.timed_as, 1e3 * seconds);
    if job.stats.is_empty() {
        return;
    }
    let [read, written] = job.traffic();
    let rate = |amount: f64| format!("{:.0}", amount / seconds / 1e9);
    let measured = [
        ("flopCnt", job.flops.to_string()),
        ("bytesRead", read.to_string()),
        ("bytesWritten", written.to_string()),
        ("GFLOPs", rate(job.flops)),
        ("GB/s", rate((read + written) as f64)),
        ("timeMs", format!("{:.6}", 1e3 * seconds)),
    ];
    let (headings, values): (Vec<_>, Vec<_>) = job.stats.iter().cloned().chain(measured).unzip();
    say!("stats: {}\nstats: {}", headings.join(", "), values.join(", "));
}

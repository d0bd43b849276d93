//! Times the likeliest plans of many problems, to fit cost estimates and to find cliffs.

use std::io::read_to_string;
use std::path::PathBuf;

use MIOpen::error::{Error, Result};
use MIOpen::runtime::Plan;
use MIOpen::solver::Request;
use clap::Args;

use crate::bench::Bench;
use crate::job::{Choice, Job};
use crate::{operations, say};

/// How long each plan is run for.
const SECONDS_PER_PLAN: f64 = 5e-3;

/// Times the likeliest plans of every problem in a file, without verifying them
#[derive(Args)]
pub struct Sweep {
    /// One problem on each line, written as this program's arguments; `#` starts a comment; `-` is standard input
    file: PathBuf,
    /// How many plans to time, of each solver if any are named
    #[arg(long, default_value_t = 3)]
    plans: usize,
    /// Only this solver's plans; may be repeated
    #[arg(long = "solver", value_name = "NAME")]
    solvers: Vec<String>,
    /// Build the programs and run nothing
    #[arg(long)]
    compile_only: bool,
}

impl Sweep {
    pub fn run(&self) -> Result<()> {
        let text = if self.file.as_os_str() == "-" {
            read_to_string(std::io::stdin())
        } else {
            std::fs::read_to_string(&self.file)
        };
        let text = text.map_err(|error| Error::Other(format!("cannot read {}: {error}", self.file.display())))?;
        let mut bench = Bench::new()?;
        say!("# {}", bench.queue.capabilities().name);
        let mut failures = 0;
        let lines = text.lines().map(|line| line.split('#').next().unwrap_or_default().trim());
        for line in lines.filter(|line| !line.is_empty()) {
            match operations::parse(line) {
                Ok(jobs) => jobs.iter().try_for_each(|job| self.sweep(job, &mut bench).map(|n| failures += n))?,
                Err(error) => {
                    say!("{line}\n  FAILED: {error}");
                    failures += 1;
                }
            }
        }
        if failures == 0 { Ok(()) } else { Err(Error::Other(format!("{failures} problems or plans failed"))) }
    }

    /// Returns the number of failures.
    fn sweep(&self, job: &Job, bench: &mut Bench) -> Result<usize> {
        say!("{}", job.problem);
        let mut failures = 0;
        for choice in self.choices(job, bench) {
            let Choice { solver, plan, .. } = &choice;
            let outcome = if self.compile_only {
                bench.queue.load(plan).map(|_| "built".into())
            } else {
                measure(job, plan, bench)
            };
            let name = format!("{solver} {}", plan.variant);
            match outcome {
                Ok(measured) => say!("  {name:<44} est {:>8.1} us  {measured}", 1e6 * plan.seconds),
                Err(error) => {
                    say!("  {name:<44} FAILED: {error}");
                    failures += 1;
                    // A kernel that faults takes its context with it.
                    if matches!(error, Error::OpenCl { .. } | Error::OutOfMemory(_)) {
                        bench.restart()?;
                    }
                }
            }
        }
        Ok(failures)
    }

    /// Says why wherever there are none.
    fn choices(&self, job: &Job, bench: &Bench) -> Vec<Choice> {
        let named = self.solvers.iter().filter_map(|name| job.problem.solver_id(name)).map(Some);
        let solvers: Vec<_> = if self.solvers.is_empty() { vec![None] } else { named.collect() };
        if solvers.is_empty() {
            say!("  has no solver named {}", self.solvers.join(" or "));
        }
        let likeliest = |solver| {
            let choices = job.problem.choices(bench.queue.capabilities(), &Request { solver, variant: None });
            choices.inspect_err(|error| say!("  {error}")).into_iter().flatten().take(self.plans)
        };
        solvers.into_iter().flat_map(likeliest).collect()
    }
}

fn measure(job: &Job, plan: &Plan, bench: &mut Bench) -> Result<String> {
    let rig = bench.rig(job, plan)?;
    let mut launches = rig.launch_seconds()?;
    let mut seconds: f64 = launches.iter().sum();
    // The warm-up of a very slow plan is measurement enough.
    if seconds < 20.0 * SECONDS_PER_PLAN {
        seconds = rig.wall_seconds((SECONDS_PER_PLAN / seconds.max(1e-5)).ceil() as u32)?;
        launches = rig.launch_seconds()?;
    }
    let arithmetic = if job.flops > 0.0 { format!("{:>7.2} TFLOP/s ", job.flops / seconds / 1e12) } else { "".into() };
    let memory = job.traffic().iter().sum::<u64>() as f64 / seconds / 1e9;
    let launches =
        plan.launches.iter().zip(launches).map(|(launch, time)| format!("{} {:.1}", launch.kernel, 1e6 * time));
    let launches = launches.collect::<Vec<_>>().join(", ");
    Ok(format!("wall {:>8.1} us {arithmetic}{memory:>6.0} GB/s  [{launches}]", 1e6 * seconds))
}

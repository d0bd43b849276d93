//! Times the likeliest plans of many problems, to fit cost estimates and to find cliffs.

use std::path::PathBuf;

use MIOpen::error::{Error, Result};
use MIOpen::runtime::Plan;
use MIOpen::solver::Request;
use clap::Args;

use crate::bench::Bench;
use crate::job::{Choice, Job, names};
use crate::{operations, say};

/// How long each plan is run for.
const SECONDS_PER_PLAN: f64 = 5e-3;

/// Times the likeliest plans of every problem in a file
#[derive(Args)]
pub struct Sweep {
    /// One problem on each line, written as this program's arguments; `#` starts a comment; `-` is standard input
    file: PathBuf,
    /// How many plans to time, of each solver if any are named
    #[arg(long, default_value_t = 3)]
    plans: usize,
    /// Only this solver's plans; may be repeated; `all` names every solver
    #[arg(long = "solver", value_name = "NAME")]
    solvers: Vec<String>,
    /// Build the programs and run nothing
    #[arg(long)]
    compile_only: bool,
    /// Check each plan against the float64 reference, and time nothing
    #[arg(long, conflicts_with = "compile_only")]
    verify: bool,
}

impl Sweep {
    pub fn run(&self) -> Result<()> {
        let lines = operations::read_lines(&self.file)?;
        let mut bench = Bench::new()?;
        say!("# {}", bench.queue.capabilities().name);
        let mut failures = 0;
        for line in &lines {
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
        let choices = self.choices(job, bench);
        bench.queue.build_ahead(choices.iter().map(|choice| &choice.plan));
        for choice @ Choice { plan, .. } in &choices {
            let outcome = if self.compile_only {
                bench.queue.load(plan).map(|_| "built".into())
            } else if self.verify {
                let report = job.problem.verify(&bench.queue, plan, &job.scalars);
                report.map(|report| format!("verifies ({:.1e})", report.relative_error))
            } else {
                measure(job, plan, bench)
            };
            match outcome {
                Ok(result) => say!("  {choice:<44} est {:>8.1} us  {result}", 1e6 * plan.seconds),
                Err(error) => {
                    say!("  {choice:<44} FAILED: {error}");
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
        let is_named = |&(id, name): &(u64, &str)| self.solvers.iter().any(|it| it == "all" || names(it, id, name));
        let named = job.problem.solvers().into_iter().filter(is_named).map(|(id, _)| Some(id));
        let solvers: Vec<_> = if self.solvers.is_empty() { vec![None] } else { named.collect() };
        if solvers.is_empty() {
            say!("  has no solver named {}", self.solvers.join(" or "));
        }
        let likeliest = |solver| {
            let choices = job.problem.choices(bench.queue.capabilities(), &Request { solver, variant: None });
            let is_asked_for = !self.solvers.iter().any(|name| name == "all");
            choices
                .inspect_err(|error| {
                    if is_asked_for {
                        say!("  {error}")
                    }
                })
                .into_iter()
                .flatten()
                .take(self.plans)
        };
        solvers.into_iter().flat_map(likeliest).collect()
    }
}

fn measure(job: &Job, plan: &Plan, bench: &mut Bench) -> Result<String> {
    let stage = bench.stage(job, plan.workspace)?;
    let (queue, executable, call) = (stage.queue, stage.queue.load(plan)?, stage.call());
    let mut launches = queue.profile(&executable, &call)?;
    let mut seconds: f64 = launches.iter().sum();
    // The warm-up of a very slow plan is measurement enough.
    if seconds < 20.0 * SECONDS_PER_PLAN {
        seconds = queue.seconds_per_run(&executable, &call, (SECONDS_PER_PLAN / seconds.max(1e-5)).ceil() as u32)?;
        launches = queue.profile(&executable, &call)?;
    }
    let arithmetic = if job.flops > 0.0 { format!("{:>7.2} TFLOP/s ", job.flops / seconds / 1e12) } else { "".into() };
    let memory = job.traffic().iter().sum::<u64>() as f64 / seconds / 1e9;
    let launches =
        plan.launches.iter().zip(launches).map(|(launch, time)| format!("{} {:.1}", launch.kernel, 1e6 * time));
    let launches = launches.collect::<Vec<_>>().join(", ");
    Ok(format!("wall {:>8.1} us {arithmetic}{memory:>6.0} GB/s  [{launches}]", 1e6 * seconds))
}

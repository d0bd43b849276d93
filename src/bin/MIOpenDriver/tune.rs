//! Measures every plausible plan of some problems, and stores the winners for all later calls.

use std::path::PathBuf;

use MIOpen::error::Result;
use MIOpen::solver::{Effort, Request};
use clap::Args;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::bench::Bench;
use crate::job::{Choice, Job};
use crate::{operations, say};

/// Measures every plausible plan and stores the fastest, which the library uses from then on
#[derive(Args)]
pub struct Tune {
    /// Measure problems that have been tuned before, too
    #[arg(long)]
    again: bool,
    /// Problems, one on each line, such as MIOPEN_ENABLE_LOGGING_CMD prints; `-` is standard input
    #[arg(long, conflicts_with = "problem", required_unless_present = "problem")]
    file: Option<PathBuf>,
    /// One problem, such as `gemm -m 512 -n 64 -k 4096`
    #[arg(trailing_var_arg = true)]
    problem: Vec<String>,
}

impl Tune {
    pub fn run(&self) -> Result<()> {
        let lines = self.file.as_deref().map_or_else(|| Ok(vec![self.problem.join(" ")]), operations::read_lines)?;
        // A bad line shows before any time is spent.
        let jobs: Vec<_> = lines.iter().map(|line| operations::parse(line)).collect::<Result<_>>()?;
        let mut bench = Bench::new()?;
        say!("# {}", bench.queue.capabilities().name);
        let effort = if self.again { Effort::ExhaustiveAgain } else { Effort::Exhaustive };
        let count = jobs.iter().flatten().count();
        for (job, number) in jobs.iter().flatten().zip(1..) {
            let untuned = job.problem.choices(bench.queue.capabilities(), &Request::default())?;
            let likeliest = untuned.iter().min_by(|a, b| a.plan.seconds.total_cmp(&b.plan.seconds));
            say!("{}", job.problem);
            let found = find(job, &mut bench, effort, &format!("problem {number} of {count}"))?;
            let microseconds = |choice: &Choice| 1e6 * choice.measured.unwrap_or(f64::NAN);
            say!("  tuned:   {:>9.1} us  {}", microseconds(&found[0]), found[0]);
            if let Some(default) =
                likeliest.and_then(|it| found.iter().find(|timed| timed.to_string() == it.to_string()))
            {
                say!("  untuned: {:>9.1} us  {default}", microseconds(default));
            }
        }
        Ok(())
    }
}

/// The measured plans, fastest first. A terminal shows the progress.
pub fn find(job: &Job, bench: &mut Bench, effort: Effort, label: &str) -> Result<Vec<Choice>> {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len} plans, {elapsed}").expect("it is valid");
    let bar =
        ProgressBar::new(0).with_style(style).with_message(label.to_owned()).with_finish(ProgressFinish::AndClear);
    let progress = |done: usize, total: usize| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    };
    let stage = bench.stage(job, job.problem.likely_workspace(bench.queue.capabilities())?)?;
    job.problem.find(stage.queue, &stage.call(), effort, &progress)
}

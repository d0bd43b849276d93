//! Chooses among a main loop's configurations, the two orders of the factors, and splits of k.

use std::fmt::Display;

use super::job::{Job, Tile, Views};
use super::{Matrix, Product, reduction};
use crate::runtime::{Capabilities, Divisor, Plan};
use crate::solver::{Refusal, needs};
use crate::tensor::DataType;

/// Building a plan takes far longer than estimating it, so only the likeliest are built.
const MOST_PLANS: usize = 10;

/// Keeps nearby sizes on the same few programs.
const RARITY_HANDICAP: f64 = 1.05;

/// Plans for a run of products that have their types in common.
pub type Engine = fn(&[Product], Splitting, &Capabilities) -> Result<Vec<Plan>, Refusal>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Splitting {
    /// Each tile takes all of k.
    Whole,
    /// Several groups share a tile's k, and a second kernel adds their sums in a fixed order.
    Split,
}

/// One configuration of a kernel that multiplies tiles. It prints as its name in a plan's variant.
pub trait MainLoop: Display + Sized {
    /// Whether the kernel can add up splits itself: see [`Job::gathers`].
    const GATHERS: bool = false;

    fn configurations(data_type: DataType, device: &Capabilities) -> Result<Vec<Self>, Refusal>;

    fn tile(&self) -> Tile;

    /// Whether it wins near ties.
    fn is_common(&self) -> bool {
        let Tile { m, n, .. } = self.tile();
        m == 128 && n.is_power_of_two()
    }

    /// How many work items the device runs at once.
    fn concurrency(&self, device: &Capabilities) -> u64;

    /// The estimate for everything that [`launch`](Self::launch) adds, or `None` if it cannot take the job.
    fn seconds(&self, job: &Job) -> Option<f64>;

    /// Adds the launches that leave the product in the job's C.
    fn launch(&self, job: &Job, plan: &mut Plan);
}

struct Choice<'a, L> {
    main_loop: &'a L,
    swapped: bool,
    /// One for each product.
    jobs: Vec<Job<'a>>,
    seconds: f64,
}

pub fn plans_with<L: MainLoop>(
    products: &[Product],
    splitting: Splitting,
    device: &Capabilities,
) -> Result<Vec<Plan>, Refusal> {
    let data_type = products.first().ok_or("there is nothing to multiply")?.matrices[Product::A].data_type;
    needs(data_type != DataType::I8, "integers are not multiplied in tiles")?;
    needs(data_type != DataType::F64 || device.has_f64, "the device has no f64")?;
    let configurations = L::configurations(data_type, device)?;
    let as_given: Vec<_> = products.iter().map(Views::of).collect::<Result<_, _>>()?;
    let swapped: Vec<_> = products.iter().map(|product| Views::of(&product.swapped())).collect::<Result<_, _>>()?;

    let mut choices = Vec::new();
    for main_loop in &configurations {
        for (swapped, views) in [(false, &as_given), (true, &swapped)] {
            let ranked: Vec<_> = views.iter().map(|views| ranked_jobs(main_loop, views, splitting, device)).collect();
            let ranks =
                if ranked.iter().any(Vec::is_empty) { 0 } else { ranked.iter().map(Vec::len).fold(0, usize::max) };
            for rank in 0..ranks.min(2) {
                let (jobs, times): (Vec<_>, Vec<f64>) =
                    ranked.iter().map(|jobs| jobs[rank.min(jobs.len() - 1)]).unzip();
                if jobs.iter().any(|job| job.splits() > 1) == (splitting == Splitting::Split) {
                    let handicap = if main_loop.is_common() { 1.0 } else { RARITY_HANDICAP };
                    choices.push(Choice { main_loop, swapped, jobs, seconds: handicap * times.iter().sum::<f64>() });
                }
            }
        }
    }
    needs(!choices.is_empty(), "no tile suits the product")?;
    choices.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    Ok(choices.iter().take(MOST_PLANS).map(Choice::plan).collect())
}

/// The splits of k worth trying, with their estimates, fastest first.
fn ranked_jobs<'a, L: MainLoop>(
    main_loop: &L,
    views: &'a Views,
    splitting: Splitting,
    device: &'a Capabilities,
) -> Vec<(Job<'a>, f64)> {
    let tile = main_loop.tile();
    let steps = views.lengths[2].div_ceil(tile.k);
    let whole = Job { views, device, tile, split_steps: steps, gathers: false };
    let mut split_steps = vec![steps];
    if splitting == Splitting::Split {
        // Counts that just fill some number of rounds of the device, or a part of one.
        let filling = [1, 2, 4, 8, 12, 16, 24, 32, 64].map(|quarters| quarters * main_loop.concurrency(device) / 4);
        let counts = filling.into_iter().map(|items| items / whole.tiles()).chain([2, 3, 4]);
        split_steps = counts.map(|count| steps.div_ceil(count.max(2))).collect();
        split_steps.sort_unstable();
        split_steps.dedup();
    }
    let gathering: &[bool] = if L::GATHERS && splitting == Splitting::Split { &[false, true] } else { &[false] };
    let jobs = split_steps
        .into_iter()
        .flat_map(|split_steps| gathering.iter().map(move |&gathers| Job { split_steps, gathers, ..whole }));
    let estimated = |job: Job<'a>| {
        (job.items() < Divisor::LIMIT).then_some((job, main_loop.seconds(&job)? + reduction::seconds(&job)))
    };
    let mut jobs: Vec<_> = jobs.filter_map(estimated).collect();
    jobs.sort_by(|a, b| a.1.total_cmp(&b.1));
    jobs
}

impl<L: MainLoop> Choice<'_, L> {
    fn plan(&self) -> Plan {
        let mut variant = format!("{}{}", self.main_loop, if self.swapped { ",swapped" } else { "" });
        if self.jobs.iter().any(|job| job.splits() > 1) {
            variant += &format!(",split={}", crate::tensor::joined(&Vec::from_iter(self.jobs.iter().map(Job::splits))));
        }
        if self.jobs.iter().any(|job| job.gathers) {
            variant += ",gathered";
        }
        let mut plan = Plan::new(variant);
        self.jobs.iter().for_each(|job| plan.then(self.plan_for(job)));
        Plan { seconds: self.seconds, ..plan }
    }

    fn plan_for(&self, job: &Job) -> Plan {
        let mut plan = Plan::default();
        if !job.writes_partials() {
            self.main_loop.launch(job, &mut plan);
        } else {
            let partials = plan.reserve(job.output_bytes() as u64);
            let views = job.views.clone().into_partials(Matrix::new(partials, job.views.data_type().accumulator()));
            self.main_loop.launch(&Job { views: &views, ..*job }, &mut plan);
            plan.launches.push(reduction::launch(job, partials));
        }
        plan
    }
}

//! What the tests of all operations share.

use std::fmt::Debug;
use std::sync::LazyLock;

use MIOpen::runtime::{Capabilities, Device, Plan, Queue};
use MIOpen::solver::{Candidate, Problem, Request, Stream, candidates};
use MIOpen::tensor::{DataType, Tensor};
use MIOpen::verify::{Reference, Trial};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

pub static STREAM: LazyLock<Stream> = LazyLock::new(|| {
    let device = Device::preferred().unwrap();
    eprintln!("testing on {}", device.capabilities.name);
    Stream::new(Queue::create(&device).unwrap())
});

pub fn queue() -> &'static Queue {
    STREAM.queue()
}

/// What has GPU kernels planned for it that any device can run.
pub fn plain_gpu() -> Capabilities {
    Capabilities { is_cpu: false, nvidia: None, compute_units: 2, max_work_group: 64, ..queue().capabilities().clone() }
}

fn setting(name: &str, default: u32) -> u32 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// Runs `test` on seeded random cases. `TEST_SCALE` multiplies their number and `TEST_SEED` changes them.
pub fn for_all<T: Debug>(cases: u32, strategy: impl Strategy<Value = T>, test: impl Fn(T)) {
    let config = Config {
        cases: cases * setting("TEST_SCALE", 1),
        rng_seed: RngSeed::Fixed(setting("TEST_SEED", 0).into()),
        failure_persistence: None,
        // Every step of shrinking may compile a program.
        max_shrink_iters: 0,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&strategy, |case| {
        test(case);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

pub fn all_plans<P: Problem>(problem: &P) -> Vec<Candidate<P>> {
    candidates(problem, queue().capabilities(), &Request::default()).unwrap()
}

/// Those that read a factor through a tensor map, of which there must be some on Hopper.
pub fn mapped_plans<P: Problem>(problem: &P) -> Vec<Candidate<P>> {
    let mapped = |device: &Capabilities| {
        let plans = candidates(problem, device, &Request::default()).unwrap();
        Vec::from_iter(plans.into_iter().filter(|it| it.plan.variant.contains("mapped")))
    };
    assert!(!mapped(&crate::devices::h100()).is_empty(), "{problem}");
    mapped(queue().capabilities())
}

/// One plan from each solver that applies: its favourite for `pick` 0, else some other.
pub fn plan_per_solver<P: Problem>(problem: &P, pick: usize) -> Vec<Candidate<P>> {
    let mut plans = all_plans(problem);
    let pick_from = |solver: &&dyn MIOpen::solver::Solver<P>| {
        let mut own: Vec<_> = plans.extract_if(.., |plan| plan.solver.id() == solver.id()).collect();
        (!own.is_empty()).then(|| own.swap_remove(pick % own.len()))
    };
    // On a CPU these are slow to compile, and other solvers cover both their halves.
    let is_spare =
        |name: &str| queue().capabilities().is_cpu && name.starts_with("Portable") && name.ends_with("Relaid");
    P::SOLVERS.iter().filter(|solver| !is_spare(solver.name())).filter_map(pick_from).collect()
}

/// A CPU takes up to twice as long to compile a GPU's kernels with their loops unrolled, and computes the same.
pub fn quick_to_compile(plan: &Plan) -> Plan {
    let mut plan = plan.clone();
    for launch in plan.launches.iter_mut().filter(|it| queue().capabilities().is_cpu && it.group_size[0] >= 64) {
        launch.program = launch.program.clone().define("UNROLL", "NO_UNROLL");
    }
    plan
}

pub fn check_plan<P: Reference>(trial: &Trial<P>, candidate: &Candidate<P>) {
    if let Err(error) = trial.run(queue(), &quick_to_compile(&candidate.plan)).and_then(|after| trial.judge(&after)) {
        let (solver, variant) = (candidate.solver.name(), &candidate.plan.variant);
        panic!("{} with scalars {:?}, {solver} {variant}: {error}", trial.problem, trial.scalars);
    }
}

/// Forces every solver that applies, with poisoned outputs and guard bytes.
pub fn check_every_solver<P: Reference>(trial: &Trial<P>, pick: usize) {
    plan_per_solver(&trial.problem, pick).iter().for_each(|candidate| check_plan(trial, candidate));
}

#[derive(Clone, Copy, Debug)]
pub enum Layout {
    ChannelsFirst,
    ChannelsLast,
    /// Axes in an order drawn from this seed, with gaps between them.
    Scattered(u64),
}

impl Layout {
    pub fn tensor(self, data_type: DataType, lengths: &[u64]) -> Tensor {
        match self {
            Self::ChannelsFirst => Tensor::packed(data_type, lengths),
            Self::ChannelsLast => Tensor::channels_last(data_type, lengths),
            Self::Scattered(seed) => {
                let mut random = fastrand::Rng::with_seed(seed);
                let mut order = Vec::from_iter(0..lengths.len());
                random.shuffle(&mut order);
                let (mut strides, mut stride) = (vec![0; lengths.len()], random.u64(1..3));
                for axis in order {
                    strides[axis] = stride;
                    stride = stride * lengths[axis] + random.u64(0..3);
                }
                Tensor::new(data_type, lengths, &strides)
            }
        }
        .unwrap()
    }
}

pub fn any_layout() -> impl Strategy<Value = Layout> {
    prop_oneof![2 => Just(Layout::ChannelsFirst), 2 => Just(Layout::ChannelsLast), 1 => any::<u64>().prop_map(Layout::Scattered)]
}

/// Layouts for the tensors of one call: mostly alike, as in real programs.
pub fn any_layouts<const N: usize>() -> impl Strategy<Value = [Layout; N]> {
    prop_oneof![3 => any_layout().prop_map(|layout| [layout; N]), 1 => proptest::array::uniform(any_layout())]
}

pub fn any_float_type() -> impl Strategy<Value = DataType> {
    prop_oneof![2 => Just(DataType::F32), 1 => Just(DataType::F16), 1 => Just(DataType::Bf16)]
}

/// Alpha and beta.
pub fn any_blend() -> impl Strategy<Value = [f64; 2]> {
    proptest::sample::select(vec![[1.0, 0.0], [1.0, 0.0], [1.0, 1.0], [-0.5, 0.0], [1.5, -0.25]])
}

//! A convolution as its caller describes it, in any mode and layout, and what can be asked about it.

use super::{miopenConvSolution_t, miopenConvolutionDescriptor};
use crate::capi::{miopenHandle, miopenTensorDescriptor};
use crate::conv::{BlockedConvolution, Convolution, Direction};
use crate::error::{Error, Result};
use crate::runtime::{BufferRef, Call, Capabilities};
use crate::solver::{self, Algorithm, Candidate, Problem, Request, ranked, stated_workspace};
use crate::tensor::Tensor;

#[expect(clippy::large_enum_variant, reason = "it lives on the stack, for one call")]
enum Layout {
    Plain(Convolution),
    Blocked(BlockedConvolution),
}

/// Evaluates an expression that is generic over the two types of problem.
macro_rules! with {
    ($any:expr, |$problem:ident| $body:expr) => {
        match &$any.layout {
            Layout::Plain($problem) => $body,
            Layout::Blocked($problem) => $body,
        }
    };
}

pub(in crate::capi) struct AnyConvolution<'a> {
    layout: Layout,
    descriptor: &'a miopenConvolutionDescriptor,
}

/// The fastest plan that Find saw of one solver.
#[derive(Debug)]
pub(in crate::capi) struct Offer {
    pub request: Request,
    pub milliseconds: f32,
    /// 0 for a plan that needs more than Find was given, and so runs on the queue's scratch.
    pub workspace: u64,
}

impl Offer {
    pub fn solver(&self) -> u64 {
        self.request.solver.expect("an offer names its solver")
    }
}

impl<'a> AnyConvolution<'a> {
    /// `tensors` are the caller's x, w and y.
    pub fn new(
        descriptor: &'a miopenConvolutionDescriptor,
        direction: Direction,
        tensors: [&miopenTensorDescriptor; 3],
    ) -> Result<Self> {
        let plain = |tensors| descriptor.convolution(direction, tensors).map_err(|it| explained(it, descriptor));
        let blocked = [tensors[0].blocked()?, tensors[1].blocked()?, tensors[2].blocked()?];
        if blocked.iter().all(Option::is_none) {
            return Ok(Self { layout: Layout::Plain(plain(tensors.map(|it| it.reported()))?), descriptor });
        }
        let unblocked = |index: usize| match &blocked[index] {
            Some(blocked) => Tensor::packed(blocked.data_type(), &tensors[index].lengths()),
            None => Ok(tensors[index].reported().clone()),
        };
        let unblocked = [unblocked(0)?, unblocked(1)?, unblocked(2)?];
        let problem = BlockedConvolution::new(plain(unblocked.each_ref())?, descriptor.arranged(blocked));
        Ok(Self { layout: Layout::Blocked(problem), descriptor })
    }

    pub fn algorithm_of(solver: u64) -> Result<Algorithm> {
        fn among<P: Problem>(id: u64) -> Option<Algorithm> {
            P::SOLVERS.iter().find(|solver| solver.id() == id).map(|solver| solver.algorithm())
        }
        let algorithm = among::<Convolution>(solver).or(among::<BlockedConvolution>(solver));
        algorithm.ok_or_else(|| Error::BadParm(format!("no solver has the id {solver}")))
    }

    pub fn likely_workspace(&self, device: &Capabilities) -> Result<u64> {
        with!(self, |problem| solver::likely_workspace(problem, device))
    }

    /// Every solver that `request` allows and that applies, fastest first.
    pub fn solutions(&self, device: &Capabilities, request: &Request) -> Result<Vec<miopenConvSolution_t>> {
        // An estimate may lie below a time that was measured, and still ranks behind it.
        let mut seconds: f64 = 0.0;
        with!(self, |problem| {
            let plans = ranked(problem, device, request)?;
            let solution = |best: &Candidate<_>| {
                seconds = seconds.max(best.seconds());
                miopenConvSolution_t {
                    time: (1e3 * seconds) as f32,
                    workspace_size: stated_workspace(&plans, best.solver.id()) as usize,
                    solution_id: best.solver.id(),
                    algorithm: best.solver.algorithm().into(),
                }
            };
            Ok(first_of_each(&plans, |it| it.solver.id()).map(solution).collect())
        })
    }

    pub fn compile(&self, handle: &miopenHandle, request: &Request, workspace_bytes: u64) -> Result<()> {
        with!(self, |problem| handle.stream().compile(problem, request, workspace_bytes))
    }

    /// The call's buffers are the caller's x, w and y.
    pub fn run(&self, handle: &miopenHandle, request: &Request, call: Call) -> Result<()> {
        let buffers = &self.arranged(&call);
        with!(self, |problem| handle.run_requested(problem, request, Call { buffers, ..call }))
            .map_err(|error| explained(error, self.descriptor))
    }

    /// Fastest first. The call's buffers are the caller's x, w and y.
    pub fn find(&self, handle: &miopenHandle, call: Call, exhaustive: bool) -> Result<Vec<Offer>> {
        let (buffers, queue) = (&self.arranged(&call), handle.stream().queue());
        let (call, effort) = (Call { buffers, ..call }, self.descriptor.find_mode.effort(exhaustive));
        let offers = with!(self, |problem| {
            let plans = solver::find(queue, problem, &call, effort, &|_, _| ());
            let offer = |best: &Candidate<_>| Offer {
                request: best.request(),
                milliseconds: (1e3 * best.seconds()) as f32,
                workspace: if best.plan.workspace <= call.workspace_bytes { best.plan.workspace } else { 0 },
            };
            plans.map(|plans| first_of_each(&plans, |it| it.solver.id()).map(offer).collect())
        });
        offers.inspect(|_| handle.record_time(0.0)).map_err(|error| explained(error, self.descriptor))
    }

    fn arranged<'b>(&self, call: &Call<'b>) -> [BufferRef<'b>; 3] {
        self.descriptor.arranged([0, 1, 2].map(|index| call.buffers[index]))
    }
}

/// The first item with each key.
pub(super) fn first_of_each<T, K: PartialEq>(items: &[T], key: impl Fn(&T) -> K) -> impl Iterator<Item = &T> {
    let is_first = move |&(index, item): &(usize, &T)| items[..index].iter().all(|earlier| key(earlier) != key(item));
    items.iter().enumerate().filter(is_first).map(|(_, item)| item)
}

/// Messages name the operands of the plain convolution.
fn explained(error: Error, descriptor: &miopenConvolutionDescriptor) -> Error {
    match error {
        Error::BadParm(message) if descriptor.transposed => {
            Error::BadParm(format!("{message} (the convolution is transposed, so read x for y and y for x)"))
        }
        other => other,
    }
}

//! A problem of any type, with what the driver needs to run it and to report on it.

use std::fmt::{self, Display};

use MIOpen::error::Result;
use MIOpen::runtime::{Call, Capabilities, Plan, Queue};
use MIOpen::solver::{self, Candidate, Effort, Operand, Request};
use MIOpen::verify::{Data, Reference, Report, Trial};

pub struct Job {
    pub problem: Box<dyn AnyProblem>,
    pub scalars: Vec<f64>,
    /// The bytes before each operand in its buffer. Missing entries are 0.
    pub offsets: Vec<u64>,
    /// 0 for an operation that is bound by memory.
    pub flops: f64,
    /// Off for a side job, whose solvers are not those that `--solution` and `--variant` name.
    pub takes_solution: bool,
    /// As in `GPU Kernel Time <timed_as> Elapsed`.
    pub timed_as: String,
    /// As in `<verified_as> Verifies OK`.
    pub verified_as: String,
    /// The leading columns of the `stats:` rows, each with its heading. Without any, no rows are printed.
    pub stats: Vec<(&'static str, String)>,
}

impl Job {
    /// Alpha is 1 and beta is 0. Other fields are set with `Job { scalars, ..Job::new(..) }`.
    pub fn new(problem: impl Reference, timed_as: &str, verified_as: &str) -> Self {
        Self {
            problem: Box::new(problem),
            scalars: vec![1.0, 0.0],
            offsets: Vec::new(),
            flops: 0.0,
            takes_solution: true,
            timed_as: timed_as.into(),
            verified_as: verified_as.into(),
            stats: Vec::new(),
        }
    }

    /// The least that a call reads from memory, and the least that it writes.
    pub fn traffic(&self) -> [u64; 2] {
        use MIOpen::solver::Access::{Blend, Read, Update, Write};
        self.problem.operands().into_iter().fold([0, 0], |[read, written], operand| {
            let bytes = operand.tensor.map_or(0, |tensor| tensor.elements() * tensor.data_type().size());
            match operand.access {
                Read => [read + bytes, written],
                Write => [read, written + bytes],
                Blend if self.scalars[1] == 0.0 => [read, written + bytes],
                Blend | Update => [read + bytes, written + bytes],
            }
        })
    }
}

/// A plan, with the solver that made it.
pub struct Choice {
    pub id: u64,
    pub solver: &'static str,
    pub plan: Plan,
    /// The seconds that Find measured.
    pub measured: Option<f64>,
}

impl<P> From<Candidate<P>> for Choice {
    fn from(Candidate { solver, plan, measured, .. }: Candidate<P>) -> Self {
        Self { id: solver.id(), solver: solver.name(), plan, measured }
    }
}

impl Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{} {}", self.solver, self.plan.variant))
    }
}

/// Whether a flag's value is this solver's id or name.
pub fn names(given: &str, id: u64, name: &str) -> bool {
    given == name || given.parse() == Ok(id)
}

/// What the library does for any [`Reference`], behind one type.
pub trait AnyProblem: Display {
    fn operands(&self) -> Vec<Operand>;

    /// The id and the name of each.
    fn solvers(&self) -> Vec<(u64, &'static str)>;

    /// Likeliest winner first.
    fn choices(&self, device: &Capabilities, request: &Request) -> Result<Vec<Choice>>;

    fn likely_workspace(&self, device: &Capabilities) -> Result<u64>;

    fn find(&self, queue: &Queue, call: &Call, effort: Effort, progress: &dyn Fn(usize, usize)) -> Result<Vec<Choice>>;

    /// Runs `plan` on random data and holds the result against the float64 reference.
    fn verify(&self, queue: &Queue, plan: &Plan, scalars: &[f64]) -> Result<Report>;
}

impl<P: Reference> AnyProblem for P {
    fn operands(&self) -> Vec<Operand> {
        P::operands(self)
    }

    fn solvers(&self) -> Vec<(u64, &'static str)> {
        P::SOLVERS.iter().map(|solver| (solver.id(), solver.name())).collect()
    }

    fn choices(&self, device: &Capabilities, request: &Request) -> Result<Vec<Choice>> {
        Ok(solver::ranked(self, device, request)?.into_iter().map(Choice::from).collect())
    }

    fn likely_workspace(&self, device: &Capabilities) -> Result<u64> {
        solver::likely_workspace(self, device)
    }

    fn find(&self, queue: &Queue, call: &Call, effort: Effort, progress: &dyn Fn(usize, usize)) -> Result<Vec<Choice>> {
        Ok(solver::find(queue, self, call, effort, progress)?.into_iter().map(Choice::from).collect())
    }

    fn verify(&self, queue: &Queue, plan: &Plan, scalars: &[f64]) -> Result<Report> {
        let trial = Trial::new(self.clone(), scalars, Data::Uniform, 0);
        trial.judge(&trial.run(queue, plan)?)
    }
}

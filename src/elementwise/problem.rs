//! What the problems of all memory-bound operations share: checks, notation and a solver.

use std::fmt;

use crate::error::Result;
use crate::require;
use crate::runtime::{Capabilities, Plan};
use crate::solver::{Refusal, Solver};
use crate::tensor::{DataType, Tensor, joined};

/// A solver that is one function. With no plans, it refuses.
pub struct Planner<P> {
    pub id: u64,
    pub name: &'static str,
    pub plans: fn(&P, &Capabilities) -> Vec<Plan>,
}

impl<P> Solver<P> for Planner<P> {
    fn id(&self) -> u64 {
        self.id
    }

    fn name(&self) -> &'static str {
        self.name
    }

    fn plans(&self, problem: &P, device: &Capabilities) -> Result<Vec<Plan>, Refusal> {
        Some((self.plans)(problem, device)).filter(|plans| !plans.is_empty()).ok_or("it has no kernel for this")
    }
}

pub fn check_float(name: &str, tensor: &Tensor) -> Result<()> {
    require!(DataType::FLOATS.contains(&tensor.data_type()), "{name} is {}, not f32, f16 or bf16", tensor.data_type())
}

pub fn check_output(name: &str, tensor: &Tensor) -> Result<()> {
    require!(!tensor.may_overlap(), "the strides {:?} of {name} make its elements overlap", tensor.strides())
}

fn check_type(name: &str, tensor: &Tensor, like: &Tensor) -> Result<()> {
    let (own, wanted) = (tensor.data_type(), like.data_type());
    require!(own == wanted, "{name} is {own}, but the other tensors are {wanted}")
}

/// Checks that `tensor` has the type and lengths of `like`.
pub fn alike(name: &str, tensor: &Tensor, like: &Tensor) -> Result<Tensor> {
    check_type(name, tensor, like)?;
    let (own, needed) = (tensor.lengths(), like.lengths());
    require!(own == needed, "{name} has lengths {own:?}, but {needed:?} are needed")?;
    Ok(tensor.clone())
}

/// As [`alike`], but a packed tensor of other lengths pairs its elements with those of `like` in memory order.
pub fn conform(name: &str, tensor: &Tensor, like: &Tensor) -> Result<Tensor> {
    if tensor.lengths() != like.lengths() && tensor.elements() == like.elements() && tensor.is_packed() {
        return alike(name, &Tensor::packed_in_order(tensor.data_type(), like.lengths(), &like.memory_order())?, like);
    }
    alike(name, tensor, like)
}

/// Checks that `tensor` has the type of `to`, and its lengths or 1.
pub fn broadcast(name: &str, tensor: &Tensor, to: &Tensor) -> Result<Tensor> {
    check_type(name, tensor, to)?;
    let fits = tensor.lengths().iter().zip(to.lengths()).all(|(own, full)| *own == 1 || own == full);
    let (own, full) = (tensor.lengths(), to.lengths());
    require!(fits && own.len() == full.len(), "the lengths {own:?} of {name} do not broadcast to {full:?}")?;
    Ok(tensor.clone())
}

/// Starts a `MIOpenDriver` line. Tensors laid out like the input are left out, since that is their default.
pub fn write_command(f: &mut fmt::Formatter, name: &str, input: &Tensor, others: &[(&str, &Tensor)]) -> fmt::Result {
    write!(f, "{name}{}", input.data_type().driver_suffix())?;
    let unlike = others.iter().copied().filter(|(_, tensor)| !tensor.has_layout_of(input));
    write_tensors(f, &Vec::from_iter([("input", input)].into_iter().chain(unlike)))
}

pub fn write_tensors(f: &mut fmt::Formatter, flags: &[(&str, &Tensor)]) -> fmt::Result {
    flags.iter().try_for_each(|(flag, tensor)| write!(f, " --{flag} {}", described(tensor)))
}

fn described(tensor: &Tensor) -> String {
    let is = |layout: Result<Tensor>| layout.is_ok_and(|layout| layout.has_layout_of(tensor));
    let lengths = joined(tensor.lengths());
    match tensor.rank() {
        _ if is(Tensor::packed(tensor.data_type(), tensor.lengths())) => lengths,
        4 | 5 if is(Tensor::channels_last(tensor.data_type(), tensor.lengths())) => {
            format!("{lengths},{}", if tensor.rank() == 5 { "NDHWC" } else { "NHWC" })
        }
        _ => format!("{lengths},{}", joined(tensor.strides())),
    }
}

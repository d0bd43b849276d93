//! A kernel file bound to named tensors and scalars: the host's half of `kernels/elementwise/operands.cl`.

use super::space::Space;
use crate::runtime::{Capabilities, Launch, Location, Program, Scalar};
use crate::solver::Operand;
use crate::tensor::{DataType, Tensor};

/// Where the lanes of a vector lie in one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lanes {
    Adjacent,
    Same,
    TwoRows,
    Scattered,
    AlongRow,
    /// Adjacent, but from any address, as only a CPU allows.
    Unaligned,
}

#[derive(Clone, Debug)]
pub(super) struct Binding {
    name: &'static str,
    location: Location,
    pub tensor: Tensor,
}

/// All tensors have one rank. The first has the full lengths and sets the order of the walk; the others may
/// broadcast. The kernel can test for a tensor `x` with `#ifdef HAS_x`.
#[derive(Clone, Debug)]
pub struct Operation {
    program: Program,
    pub(super) bindings: Vec<Binding>,
    scalars: Vec<(&'static str, Scalar)>,
    in_double: bool,
}

impl Operation {
    pub fn new(program: Program) -> Self {
        Self { program, bindings: Vec::new(), scalars: Vec::new(), in_double: false }
    }

    pub fn tensor(mut self, name: &'static str, location: Location, tensor: &Tensor) -> Self {
        self.program = self.program.flag(format!("HAS_{name}"), true);
        self.bindings.push(Binding { name, location, tensor: tensor.clone() });
        self
    }

    /// Binds those of a problem's operands that it uses, under the names that the kernel has for them.
    /// `leader` is the index of the one that comes first.
    pub fn operands(self, names: &[&'static str], operands: &[Operand], leader: usize) -> Self {
        let order = [leader].into_iter().chain((0..names.len()).filter(|&index| index != leader));
        order.fold(self, |operation, index| match &operands[index].tensor {
            Some(tensor) => operation.tensor(names[index], Location::operand(index), tensor),
            None => operation,
        })
    }

    /// Takes the call's scalars from index `first` on.
    pub fn scalars(self, names: &[&'static str], first: usize) -> Self {
        names.iter().zip(first..).fold(self, |operation, (name, index)| operation.scalar(name, Scalar::Given(index)))
    }

    pub fn scalar(mut self, name: &'static str, scalar: Scalar) -> Self {
        self.scalars.push((name, scalar));
        self
    }

    /// Takes the call's first two scalars as `alpha` and `beta`.
    pub fn blending(self) -> Self {
        self.scalars(&["alpha", "beta"], 0)
    }

    /// Computes in f64 if f32 would round elements of this type. Reductions always use f32.
    pub fn wide_enough_for(self, data_type: DataType, device: &Capabilities) -> Self {
        let is_wide = matches!(data_type, DataType::F64 | DataType::I32 | DataType::U32 | DataType::U64);
        Self { in_double: is_wide && device.has_f64, ..self }
    }

    pub(super) fn space(&self, wanted: impl Fn(usize) -> bool) -> Space {
        Space::new(&Vec::from_iter(self.bindings.iter().map(|binding| &binding.tensor)), wanted)
    }

    pub(super) fn tensor_named(&self, name: &str) -> &Tensor {
        &self.bindings.iter().find(|binding| binding.name == name).expect("the mechanism's tensors are bound").tensor
    }

    /// Of the first tensor.
    pub(super) fn element_bytes(&self) -> u64 {
        self.bindings[0].tensor.data_type().size()
    }

    /// The bytes of all tensors.
    pub(super) fn bytes(&self) -> f64 {
        self.bindings.iter().map(|binding| (binding.tensor.elements() * binding.tensor.data_type().size()) as f64).sum()
    }

    pub(super) fn program(&self, space: &Space, width: u64, lanes: impl Fn(usize) -> Lanes) -> Program {
        // Only a GPU's wide accesses gain from pairs.
        let pairs = if (0..self.bindings.len()).any(|slot| lanes(slot) == Lanes::Adjacent) { width / 2 } else { 0 };
        let operand = |(slot, Binding { name, tensor, .. }): (usize, &Binding)| {
            let form = if pairs > 0 && tensor.data_type().size() == 2 { "PAIRED" } else { "SINGLY" };
            let access = if lanes(slot) == Lanes::Unaligned { Lanes::Adjacent } else { lanes(slot) };
            format!("X({name}, {}, {slot}, {}, {form}) ", tensor.data_type(), access as u8)
        };
        space
            .define(self.program.clone())
            .define("OPERANDS(X)", String::from_iter(self.bindings.iter().enumerate().map(operand)))
            .define("SCALARS(X)", String::from_iter(self.scalars.iter().map(|(name, _)| format!("X({name}) "))))
            .define("REAL", self.real())
            .define("WIDTH", width)
            .define("PAIRS", pairs)
    }

    fn real(&self) -> &'static str {
        if self.in_double { "double" } else { "float" }
    }

    /// Adds the arguments for `CALL_PARAMETERS`.
    pub(super) fn bind(&self, launch: Launch, space: &Space) -> Launch {
        let launch = launch.values(&space.words());
        let launch = self.bindings.iter().fold(launch, |launch, binding| launch.buffer(binding.location));
        let add = if self.in_double { Launch::double } else { Launch::float };
        self.scalars.iter().fold(launch, |launch, &(_, scalar)| add(launch, scalar))
    }
}

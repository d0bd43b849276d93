//! A way to run a problem, as plain data: launches, their arguments and a workspace size.

use bytemuck::Pod;

use super::{Capabilities, Program};

/// Every slice of a workspace starts on a multiple of this many bytes.
pub const WORKSPACE_ALIGNMENT: u64 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Base {
    /// An index into the problem's operands.
    Operand(usize),
    Workspace,
    Counters,
}

/// A byte position in one of a call's buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    pub(super) base: Base,
    pub(super) offset: u64,
}

impl Location {
    /// [`COUNTERS`](super::COUNTERS) 32-bit zeros that the queue keeps. A kernel must leave them zero.
    pub const COUNTERS: Self = Self { base: Base::Counters, offset: 0 };

    pub const fn operand(index: usize) -> Self {
        Self { base: Base::Operand(index), offset: 0 }
    }

    pub const fn advanced(self, bytes: u64) -> Self {
        Self { offset: self.offset + bytes, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    /// An index into the call's scalars.
    Given(usize),
    Fixed(f64),
    /// 0 if the call's scalar with this index is 0, and else 1.
    IsSet(usize),
}

impl Scalar {
    pub const ALPHA: Self = Self::Given(0);
    pub const BETA: Self = Self::Given(1);
    pub const ONE: Self = Self::Fixed(1.0);
    pub const ZERO: Self = Self::Fixed(0.0);
    pub const BLENDS: Self = Self::IsSet(1);

    pub(super) fn value(self, scalars: &[f64]) -> f64 {
        match self {
            Self::Given(index) => scalars[index],
            Self::Fixed(value) => value,
            Self::IsSet(index) => f64::from(scalars[index] != 0.0),
        }
    }

    /// The same value in an outer plan, which has the inner plan's scalars at `scalars`.
    fn within(self, scalars: &[Self]) -> Self {
        match self {
            Self::Given(index) => scalars[index],
            Self::Fixed(_) => self,
            Self::IsSet(index) => match scalars[index] {
                Self::Given(outer) | Self::IsSet(outer) => Self::IsSet(outer),
                Self::Fixed(value) => Self::Fixed(f64::from(value != 0.0)),
            },
        }
    }
}

#[derive(Clone, Debug)]
pub(super) enum Argument {
    Buffer(Location),
    Float(Scalar),
    Double(Scalar),
    Value(Box<[u8]>),
    Local(u64),
    /// Whether the work-groups take their work in reverse, which the queue decides for each call.
    IsReversed,
}

/// One kernel launch. Arguments are added in the order of the kernel's parameters.
#[derive(Clone, Debug)]
pub struct Launch {
    pub program: Program,
    pub kernel: &'static str,
    pub groups: [u64; 3],
    pub group_size: [u64; 3],
    /// A call skips the launch if this is 0. A plan's last launch has no condition.
    pub condition: Scalar,
    pub(super) arguments: Vec<Argument>,
    /// Where among the arguments a fused stage's own would go, if the kernel can take one.
    stage_at: Option<usize>,
}

impl Launch {
    /// A one-dimensional launch.
    pub fn new(program: Program, kernel: &'static str, groups: u64, group_size: u64) -> Self {
        Self::grid(program, kernel, [groups, 1, 1], [group_size, 1, 1])
    }

    /// NVIDIA devices take at most 65,535 groups along the second and third axes.
    pub fn grid(program: Program, kernel: &'static str, groups: [u64; 3], group_size: [u64; 3]) -> Self {
        Self { program, kernel, groups, group_size, condition: Scalar::ONE, arguments: Vec::new(), stage_at: None }
    }

    fn with(mut self, argument: Argument) -> Self {
        self.arguments.push(argument);
        self
    }

    /// For a `BUFFER(name)` parameter.
    pub fn buffer(self, location: Location) -> Self {
        self.with(Argument::Buffer(location))
    }

    /// For a `BUFFER(name)` parameter that this launch does not touch.
    pub fn no_buffer(self) -> Self {
        self.value(0_usize).value(0_u64)
    }

    pub fn float(self, scalar: Scalar) -> Self {
        self.with(Argument::Float(scalar))
    }

    pub fn double(self, scalar: Scalar) -> Self {
        self.with(Argument::Double(scalar))
    }

    /// For an integer, or a struct whose layout the kernel repeats.
    pub fn value(self, value: impl Pod) -> Self {
        self.values(&[value])
    }

    /// For a struct whose size depends on the program's definitions.
    pub fn values(self, values: &[impl Pod]) -> Self {
        self.with(Argument::Value(bytemuck::cast_slice(values).into()))
    }

    /// For a `local` pointer.
    pub fn local(self, bytes: u64) -> Self {
        self.with(Argument::Local(bytes))
    }

    /// For the `is_reversed` of `kernels/common/order.cl`. A CPU's prefetches need one direction throughout.
    pub fn reversible(self, device: &Capabilities) -> Self {
        if device.is_cpu { self.irreversible() } else { self.with(Argument::IsReversed) }
    }

    /// For that parameter, where the work-groups' numbers do not follow memory.
    pub fn irreversible(self) -> Self {
        self.value(0_u32)
    }

    /// For `STAGE_PARAMETERS`: the kernel passes its results through `kernels/fusion/epilogue.cl`.
    pub fn stage(self) -> Self {
        Self { stage_at: Some(self.arguments.len()), ..self }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// Tells the plans of one solver apart, in logs and in stored results.
    pub variant: String,
    /// The cost model's guess at the run time. It ranks the plans of all solvers.
    pub seconds: f64,
    pub workspace: u64,
    /// Each starts after the one before has finished.
    pub launches: Vec<Launch>,
}

impl Plan {
    pub fn new(variant: impl Into<String>) -> Self {
        Self { variant: variant.into(), ..Self::default() }
    }

    pub fn single(variant: impl Into<String>, launch: Launch, seconds: f64) -> Self {
        let mut plan = Self::new(variant);
        plan.push(launch, seconds);
        plan
    }

    pub fn push(&mut self, launch: Launch, seconds: f64) {
        self.launches.push(launch);
        self.seconds += seconds;
    }

    /// Sets a slice of the workspace aside.
    pub fn reserve(&mut self, bytes: u64) -> Location {
        let offset = self.workspace.next_multiple_of(WORKSPACE_ALIGNMENT);
        self.workspace = offset + bytes;
        Location { base: Base::Workspace, offset }
    }

    /// Adds the launches of another problem's plan, given where its operands and scalars are found in this one.
    pub fn append(&mut self, inner: Self, operands: &[Location], scalars: &[Scalar]) {
        let workspace = self.reserve(inner.workspace);
        for mut launch in inner.launches {
            for argument in &mut launch.arguments {
                match argument {
                    Argument::Buffer(at) => match at.base {
                        Base::Operand(index) => *at = operands[index].advanced(at.offset),
                        Base::Workspace => *at = workspace.advanced(at.offset),
                        Base::Counters => {}
                    },
                    Argument::Float(scalar) | Argument::Double(scalar) => *scalar = scalar.within(scalars),
                    Argument::Value(_) | Argument::Local(_) | Argument::IsReversed => {}
                }
            }
            self.launches.push(Launch { condition: launch.condition.within(scalars), ..launch });
        }
        self.seconds += inner.seconds;
    }

    /// Fuses a stage into every launch that touches `output`, or gives `None` if one of them cannot take it.
    /// `stage` is given a launch with no arguments, and adds its definitions and its own arguments.
    pub fn with_stage(mut self, output: Location, stage: impl Fn(Launch) -> Launch) -> Option<Self> {
        let is_output = |argument: &Argument| matches!(argument, Argument::Buffer(at) if at.base == output.base);
        for launch in self.launches.iter_mut().filter(|launch| launch.arguments.iter().any(is_output)) {
            let at = launch.stage_at.take()?;
            let added = stage(Launch { arguments: Vec::new(), ..launch.clone() });
            launch.program = added.program;
            launch.arguments.splice(at..at, added.arguments);
        }
        Some(self)
    }

    /// Adds another plan over the same operands. It reuses the workspace, so nothing may pass through there.
    pub fn then(&mut self, next: Self) {
        self.workspace = self.workspace.max(next.workspace);
        self.seconds += next.seconds;
        self.launches.extend(next.launches);
    }
}

//! A problem whose plans are known on every device, and OpenCL objects as a caller makes them.

use std::ffi::c_void;
use std::{fmt, ptr};

use MIOpen::capi::{miopenDataType_t, miopengemmGemm0};
use MIOpen::elementwise::{Planner, copy_plan};
use MIOpen::error::Result;
use MIOpen::runtime::{Buffer, Call, Capabilities, Device, Events, Location, Plan, Queue, Scalar};
use MIOpen::solver::{Access, Operand, Problem, Request, Solver, Stream};
use MIOpen::tensor::{DataType, Tensor};
use opencl3::command_queue::{CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CommandQueue};
use opencl3::context::Context;

/// `y += 2 * x`. Its favourite plan changes y before it needs the workspace, so running it twice shows.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct AddTwice {
    pub length: usize,
    /// Puts plans that cannot run ahead of the others.
    pub with_duds: bool,
}

const X: Location = Location::operand(0);
const Y: Location = Location::operand(1);

impl AddTwice {
    pub fn new(length: usize) -> Self {
        Self { length, with_duds: false }
    }

    fn tensor(&self) -> Tensor {
        Tensor::packed(DataType::F32, &[self.length as u64]).unwrap()
    }

    /// Each step is `to = alpha * from + beta * to`.
    fn plan(&self, device: &Capabilities, mut plan: Plan, steps: &[([Location; 2], [f64; 2])], rank: f64) -> Plan {
        for (operands, scalars) in steps {
            plan.append(copy_plan(&self.tensor(), &self.tensor(), device), operands, &scalars.map(Scalar::Fixed));
        }
        Plan { seconds: rank, ..plan }
    }

    fn through_workspace(&self, device: &Capabilities) -> Vec<Plan> {
        let mut plan = Plan::new("staged");
        let staged = plan.reserve(self.tensor().bytes());
        let steps = [([X, Y], [1.0, 1.0]), ([X, staged], [1.0, 0.0]), ([staged, Y], [1.0, 1.0])];
        vec![self.plan(device, plan, &steps, 1.0)]
    }

    fn direct(&self, device: &Capabilities) -> Vec<Plan> {
        vec![self.plan(device, Plan::new("direct"), &[([X, Y], [2.0, 1.0])], 2.0)]
    }

    fn duds(&self, device: &Capabilities) -> Vec<Plan> {
        let dud = || self.plan(device, Plan::new("dud"), &[([X, Y], [9.0, 1.0]), ([X, Y], [9.0, 1.0])], 0.0);
        let [mut too_wide, mut unnamed, mut unbuildable] = [dud(), dud(), dud()];
        too_wide.launches[1].group_size[0] = 1 << 20;
        unnamed.launches[1].kernel = "absent";
        unbuildable.launches[1].program = unbuildable.launches[1].program.clone().define("DUD", "\n#error on purpose");
        if self.with_duds { vec![too_wide, unnamed, unbuildable] } else { Vec::new() }
    }

    /// With a wait list, the call is ordered as a GEMM is, and gives an event.
    pub fn run(
        &self,
        stream: &Stream,
        [x, y]: [&Buffer; 2],
        wait_for: Option<&[*mut c_void]>,
    ) -> Result<Option<opencl3::event::Event>> {
        let buffers = [x.as_ref(), y.as_ref()];
        let events = wait_for.map(|list| unsafe { Events::new(list, true) });
        let outcome = stream.run(self, &Request::default(), &Call { events, ..Call::new(&buffers, &[]) })?;
        Ok(outcome.event.map(|event| event.into_raw().into()))
    }
}

impl Problem for AddTwice {
    const SOLVERS: &[&dyn Solver<Self>] = &[
        &Planner { id: 1, name: "Duds", plans: Self::duds },
        &Planner { id: 2, name: "ThroughWorkspace", plans: Self::through_workspace },
        &Planner { id: 3, name: "Direct", plans: Self::direct },
    ];

    fn operands(&self) -> Vec<Operand> {
        vec![Operand::new("x", self.tensor(), Access::Read), Operand::new("y", self.tensor(), Access::Update)]
    }
}

impl fmt::Display for AddTwice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "add twice {}", self.length)
    }
}

/// A queue without profiling that the library has not seen yet.
pub fn callers_queue(context: &Context, device: &Device, out_of_order: bool) -> CommandQueue {
    let properties = if out_of_order { CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE } else { 0 };
    unsafe { CommandQueue::create(context, device.id(), properties) }.unwrap()
}

pub fn callers_context(device: &Device) -> Context {
    Context::from_device(&device.id().into()).unwrap()
}

pub fn adopt(queue: &CommandQueue) -> Queue {
    unsafe { Queue::retain(queue.get()) }.unwrap()
}

pub fn filled(queue: &Queue, length: usize, value: f32) -> Buffer {
    Buffer::with_contents(queue, bytemuck::cast_slice(&vec![value; length])).unwrap()
}

pub fn floats_in(queue: &Queue, buffer: &Buffer) -> Vec<f32> {
    buffer.read(queue).unwrap().chunks(4).map(bytemuck::pod_read_unaligned).collect()
}

/// The value that all elements hold.
#[track_caller]
pub fn common_value(queue: &Queue, buffer: &Buffer) -> f32 {
    let values = floats_in(queue, buffer);
    assert_eq!(values.iter().find(|&&value| value != values[0]), None, "the first is {}", values[0]);
    values[0]
}

/// C += A * B through the C API, column-major, after the events in `wait_for`. Gives the call's event.
pub fn multiply(
    mut queue: *mut c_void,
    [m, n, k]: [usize; 3],
    buffers: [&Buffer; 3],
    wait_for: &[*mut c_void],
) -> opencl3::event::Event {
    let ([a, b, c], mut event) = (buffers.map(|buffer| buffer.as_ref().raw()), ptr::null_mut());
    let float = std::mem::MaybeUninit::new(miopenDataType_t::miopenFloat);
    let (count, list) = (wait_for.len() as u32, wait_for.as_ptr());
    #[rustfmt::skip]
    let status = unsafe {
        miopengemmGemm0(float, true, false, false, m, n, k, 1.0, a, 0, m, b, 0, k, 1.0, c, 0, m, &mut queue, count, list, &mut event)
    };
    assert!(status.success);
    event.into()
}

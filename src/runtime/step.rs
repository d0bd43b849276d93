//! One launch as an OpenCL kernel, and the binding of a call's arguments to it.

use std::ffi::{CString, c_void};
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use opencl3::kernel;

use super::object::Object;
use super::plan::{Argument, Base};
use super::{BufferRef, Call, Device, Launch, Scalar};
use crate::error::{During, Error, Result};

/// An argument that depends on the call.
struct Late {
    index: u32,
    argument: Argument,
    /// The number that the kernel holds, as bits. Setting it again would cost the driver time.
    held: AtomicU64,
}

pub(super) struct Step {
    pub kernel: Object,
    pub global: [usize; 3],
    pub local: [usize; 3],
    pub is_reversible: bool,
    condition: Scalar,
    late: Vec<Late>,
}

impl Step {
    pub fn new(program: &Object, launch: &Launch) -> Result<Self> {
        let name = CString::new(launch.kernel).expect("kernel names hold no NUL");
        let created = kernel::create_kernel(program.raw(), &name).during("clCreateKernel")?;
        let mut step = Self {
            // SAFETY: the kernel is new.
            kernel: unsafe { Object::adopt(created, kernel::release_kernel) },
            global: [0, 1, 2].map(|axis| (launch.groups[axis] * launch.group_size[axis]) as usize),
            local: launch.group_size.map(|size| size as usize),
            is_reversible: launch.arguments.iter().any(|argument| matches!(argument, Argument::IsReversed)),
            condition: launch.condition,
            late: Vec::new(),
        };
        let mut index = 0;
        for argument in &launch.arguments {
            match argument {
                Argument::Value(bytes) => step.set_raw(index, bytes.len(), bytes.as_ptr().cast())?,
                Argument::Local(bytes) => step.set_raw(index, *bytes as usize, ptr::null())?,
                late => {
                    step.set_number(index, late, 0)?;
                    step.late.push(Late { index, argument: late.clone(), held: AtomicU64::new(0) });
                }
            }
            index += if matches!(argument, Argument::Buffer(_)) { 2 } else { 1 };
        }
        Ok(step)
    }

    /// A launch that the device would refuse must fail now, while another plan can still take over.
    pub fn check_limits(&self, launch: &Launch, device: &Device) -> Result<()> {
        let within = |what: &str, needed: u64, most: u64| {
            let excess = || format!("{} needs {needed} {what}, but the device allows {most}", launch.kernel);
            if needed <= most { Ok(()) } else { Err(Error::NotImplemented(excess())) }
        };
        let (items, capabilities) = (launch.group_size.iter().product(), &device.capabilities);
        within("work-items in a group", items, capabilities.max_work_group)?;
        // NVIDIA's driver runs kernels far beyond the limits that it reports for them, and has others of its own.
        if capabilities.nvidia.is_some() {
            within("groups", launch.groups[0], i32::MAX as u64)?;
            return within("groups along a later axis", launch.groups[1].max(launch.groups[2]), u16::MAX.into());
        }
        let info = |what| {
            kernel::get_kernel_work_group_info(self.kernel.raw(), device.id(), what).during("clGetKernelWorkGroupInfo")
        };
        within("work-items in a group", items, info(kernel::CL_KERNEL_WORK_GROUP_SIZE)?.to_size() as u64)?;
        within("bytes of local memory", info(kernel::CL_KERNEL_LOCAL_MEM_SIZE)?.to_ulong(), capabilities.local_bytes)
    }

    pub fn uses_counters(&self) -> bool {
        self.late.iter().any(|late| matches!(late.argument, Argument::Buffer(at) if at.base == Base::Counters))
    }

    pub fn runs_in(&self, call: &Call) -> bool {
        self.condition.value(call.scalars) != 0.0
    }

    fn set_raw(&self, index: u32, size: usize, value: *const c_void) -> Result<()> {
        // SAFETY: `value` is null or points to `size` bytes, which OpenCL copies.
        unsafe { kernel::set_kernel_arg(self.kernel.raw(), index, size, value) }.during("clSetKernelArg")
    }

    fn set<T>(&self, index: u32, value: T) -> Result<()> {
        self.set_raw(index, size_of::<T>(), (&raw const value).cast())
    }

    /// Sets a buffer's offset, a flag, or a scalar from the bits of its `f64`.
    fn set_number(&self, index: u32, argument: &Argument, bits: u64) -> Result<()> {
        match argument {
            Argument::Buffer(_) => self.set(index + 1, bits),
            Argument::Float(_) => self.set(index, f64::from_bits(bits) as f32),
            Argument::IsReversed => self.set(index, bits as u32),
            _ => self.set(index, bits),
        }
    }

    /// The caller holds the queue's lock from here until the launch.
    pub fn bind(&self, call: &Call, workspace: BufferRef, counters: BufferRef, is_reversed: bool) -> Result<()> {
        for Late { index, argument, held } in &self.late {
            let bits = match *argument {
                Argument::Buffer(location) => {
                    let buffer = match location.base {
                        Base::Operand(operand) => call.buffers[operand],
                        Base::Workspace => workspace,
                        Base::Counters => counters,
                    };
                    // Always set, because a new buffer may have the address of a released one.
                    self.set(*index, buffer.raw)?;
                    buffer.offset + location.offset
                }
                Argument::Float(scalar) | Argument::Double(scalar) => scalar.value(call.scalars).to_bits(),
                Argument::IsReversed => is_reversed.into(),
                Argument::Value(_) | Argument::Local(_) => continue,
            };
            if held.load(Relaxed) != bits {
                self.set_number(*index, argument, bits)?;
                held.store(bits, Relaxed);
            }
        }
        Ok(())
    }
}

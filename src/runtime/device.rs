//! Finding devices, and what solvers may know about one.

use std::sync::LazyLock;

use cl3::platform::{self, cl_platform_id};
use itertools::Itertools;
use opencl3::device::{self, cl_device_id};
use parking_lot::Mutex;

use crate::error::{During, Error, Result};

/// Bytes of last-level cache that a compute unit can count on.
const CACHE_PER_UNIT: f64 = 290e3;

/// The 32-bit registers of a GPU's compute unit, as the estimates see it.
pub const UNIT_REGISTERS: u64 = 1 << 16;

/// The most that one work-item may have.
pub const ITEM_REGISTERS: u64 = 255;

/// The smallest piece of memory that a GPU's caches move.
pub const SECTOR_BYTES: u64 = 32;

/// The piece that they make room for.
pub const CACHE_LINE_BYTES: u64 = 128;

/// The work-items that a GPU runs in step, as the estimates see it.
pub const WARP: u64 = 32;

/// Neighbouring words of local memory that a GPU can reach at once.
pub const BANKS: u64 = 32;

/// Plain data, so that solvers can be tested for devices that are not present.
#[derive(Clone, Debug, PartialEq)]
pub struct Capabilities {
    pub name: String,
    pub driver: String,
    pub is_cpu: bool,
    pub compute_units: u64,
    pub clock_hz: f64,
    pub max_work_group: u64,
    pub local_bytes: u64,
    pub max_buffer_bytes: u64,
    /// Floats in one of a CPU's vector registers.
    pub vector_width: u64,
    pub has_f64: bool,
    /// NVIDIA's compute capability, such as (9, 0) for Hopper. Inline PTX needs it.
    pub nvidia: Option<(u32, u32)>,
}

/// OpenCL reports neither arithmetic nor memory rates. These estimates only have to rank plans.
impl Capabilities {
    /// FP32 operations per second, counting a multiply-add as two.
    pub fn flops(&self) -> f64 {
        let lanes = match self.nvidia {
            _ if self.is_cpu => 2 * self.vector_width,
            Some(capability) if capability > (8, 0) => 128,
            _ => 64,
        };
        2.0 * (lanes * self.compute_units) as f64 * self.clock_hz
    }

    /// Bytes per second to and from global memory.
    pub fn bandwidth(&self) -> f64 {
        let bytes_per_cycle = if self.is_cpu { 4.0 } else { 15.0 };
        bytes_per_cycle * self.compute_units as f64 * self.clock_hz
    }

    /// Seconds that a launch costs however little it does.
    pub fn launch_seconds(&self) -> f64 {
        if self.is_cpu { 15e-6 } else { 3e-6 }
    }

    /// Seconds that the host needs for each launch, while the device runs earlier ones.
    pub fn enqueue_seconds(&self) -> f64 {
        5.5e-6
    }

    /// The largest power of two up to `wanted` that a work-group may have.
    pub fn group_size(&self, wanted: u64) -> u64 {
        wanted.min(self.max_work_group).isolate_highest_one()
    }

    /// What a GPU's second-level cache keeps, as the estimates see it.
    pub fn cache_bytes(&self) -> f64 {
        self.compute_units as f64 * CACHE_PER_UNIT
    }

    /// The local memory of one compute unit. NVIDIA's driver reports 48 KiB, but a kernel's own arrays may take it all.
    pub fn most_local_bytes(&self) -> u64 {
        match self.nvidia {
            Some((8, 0 | 7)) => 163 << 10,
            Some((9 | 10, _)) => 227 << 10,
            Some((8.., _)) => 99 << 10,
            _ => self.local_bytes,
        }
    }

    /// The local memory that a CPU's kernel may fill. It is the size of a cache, through which the operands must also pass.
    pub fn resident_bytes(&self) -> u64 {
        self.local_bytes / 8 * 7
    }

    /// NVIDIA's compiler serves one thread at a time.
    pub fn builds_in_parallel(&self) -> bool {
        self.nvidia.is_none()
    }

    /// Seconds for one launch that runs at the slower of the two rates.
    pub fn roofline(&self, flops: f64, bytes: f64) -> f64 {
        self.launch_seconds() + (flops / self.flops()).max(bytes / self.bandwidth())
    }
}

/// The passes in which local memory serves neighbouring work-items, each at one of these byte offsets.
pub fn bank_passes(offsets: impl Iterator<Item = u64>) -> usize {
    let mut passes = [0; BANKS as usize];
    offsets.map(|offset| offset / 4).sorted_unstable().dedup().for_each(|word| passes[(word % BANKS) as usize] += 1);
    passes.into_iter().fold(1, usize::max)
}

/// The length of equal pieces, of which as few cover `whole` as would with a length of `most`.
pub fn equal_piece(whole: u64, most: u64) -> u64 {
    whole.div_ceil(whole.div_ceil(most))
}

/// The time of activities that overlap, though not perfectly.
pub fn slowest_of<const N: usize>(times: [f64; N]) -> f64 {
    times.iter().map(|time| time.powi(4)).sum::<f64>().sqrt().sqrt()
}

#[derive(Clone, Debug, PartialEq)]
pub struct Device {
    // An address, because device ids may cross threads and raw pointers may not.
    id: usize,
    /// Everything about the device and its driver that a compiled program may depend on.
    pub(super) identity: String,
    pub capabilities: Capabilities,
}

impl Device {
    pub(super) fn query(id: cl_device_id) -> Result<Self> {
        let info = |name| device::get_device_info(id, name).during("clGetDeviceInfo");
        let extensions = String::from(info(device::CL_DEVICE_EXTENSIONS)?);
        let has = |extension| extensions.split_whitespace().any(|listed| listed == extension);
        let nvidia = if has("cl_nv_device_attribute_query") && has("cl_nv_compiler_options") {
            let major = info(device::CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV)?.to_uint();
            Some((major, info(device::CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV)?.to_uint()))
        } else {
            None
        };
        let first_axis = info(device::CL_DEVICE_MAX_WORK_ITEM_SIZES)?.to_vec_size()[0];
        let capabilities = Capabilities {
            name: String::from(info(device::CL_DEVICE_NAME)?).trim().into(),
            driver: info(device::CL_DRIVER_VERSION)?.into(),
            is_cpu: info(device::CL_DEVICE_TYPE)?.to_ulong()
                & (device::CL_DEVICE_TYPE_CPU | device::CL_DEVICE_TYPE_GPU)
                == device::CL_DEVICE_TYPE_CPU,
            compute_units: info(device::CL_DEVICE_MAX_COMPUTE_UNITS)?.to_uint().max(1).into(),
            clock_hz: 1e6 * f64::from(info(device::CL_DEVICE_MAX_CLOCK_FREQUENCY)?.to_uint().max(100)),
            max_work_group: info(device::CL_DEVICE_MAX_WORK_GROUP_SIZE)?.to_size().min(first_axis) as u64,
            local_bytes: info(device::CL_DEVICE_LOCAL_MEM_SIZE)?.to_ulong(),
            max_buffer_bytes: info(device::CL_DEVICE_MAX_MEM_ALLOC_SIZE)?.to_ulong(),
            vector_width: info(device::CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT)?.to_uint().max(1).into(),
            has_f64: has("cl_khr_fp64"),
            nvidia,
        };
        let platform = info(device::CL_DEVICE_PLATFORM)?.to_ptr() as cl_platform_id;
        let platform = platform::get_platform_info(platform, platform::CL_PLATFORM_VERSION);
        let (platform, version) = (platform.during("clGetPlatformInfo")?, info(device::CL_DEVICE_VERSION)?);
        let identity = format!("{}\n{}\n{platform}\n{version}\n{extensions}", capabilities.name, capabilities.driver);
        Ok(Self { id: id as usize, identity, capabilities })
    }

    pub fn id(&self) -> cl_device_id {
        self.id as cl_device_id
    }

    /// Every usable device of every platform, in the order that `MIOPEN_CL_DEVICE` counts them.
    pub fn all() -> Result<Vec<Self>> {
        // Loaders and drivers start up inside these calls, and some report no devices to a thread that joins in.
        static STARTING: LazyLock<Mutex<()>> = LazyLock::new(|| {
            super::pocl::provide_cache_folder();
            Mutex::new(())
        });
        let _alone = STARTING.lock();
        let platforms = match platform::get_platform_ids() {
            Err(cl3::error_codes::CL_PLATFORM_NOT_FOUND_KHR) => Vec::new(),
            other => other.during("clGetPlatformIDs")?,
        };
        let is_usable = |&id: &cl_device_id| {
            let has = |name| device::get_device_info(id, name).is_ok_and(|answer| answer.to_uint() != 0);
            has(device::CL_DEVICE_AVAILABLE) && has(device::CL_DEVICE_COMPILER_AVAILABLE)
        };
        // One broken platform or device must not hide the others.
        let ids =
            platforms.into_iter().flat_map(|platform| device::get_device_ids(platform, device::CL_DEVICE_TYPE_ALL));
        Ok(ids.flatten().filter(is_usable).flat_map(Self::query).collect())
    }

    /// The device that `MIOPEN_CL_DEVICE` names, or else the strongest, GPUs first.
    pub fn preferred() -> Result<Self> {
        let devices = Self::all()?;
        let strength = |device: &&Self| (!device.capabilities.is_cpu, device.capabilities.flops() as u64);
        let strongest = devices.iter().rev().max_by_key(strength).ok_or_else(|| {
            Error::NoDevice("no OpenCL device: install your GPU's OpenCL driver, or pocl-opencl-icd for the CPU".into())
        })?;
        let Some(wanted) = std::env::var("MIOPEN_CL_DEVICE").ok().filter(|wanted| !wanted.is_empty()) else {
            return Ok(strongest.clone());
        };
        let by_index = wanted.parse().ok().and_then(|index: usize| devices.get(index));
        let is_named = |device: &&Self| device.capabilities.name.to_lowercase().contains(&wanted.to_lowercase());
        // A lone digit is an index even where some name contains it.
        let by_name = || devices.iter().find(is_named).filter(|_| wanted.len() > 1);
        by_index.or_else(by_name).cloned().ok_or_else(|| {
            let names: Vec<_> = devices.iter().map(|device| &device.capabilities.name).collect();
            Error::NoDevice(format!("MIOPEN_CL_DEVICE={wanted} matches none of {names:?}"))
        })
    }
}

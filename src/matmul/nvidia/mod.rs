//! The main loop for NVIDIA's tensor cores, through inline PTX.

mod cost;
mod gather;
mod pack;
mod pipeline;

use std::fmt;

use super::job::{Job, Tile};
use super::planner::MainLoop;
use crate::runtime::{Capabilities, Plan};
use crate::solver::{Refusal, needs};
use crate::tensor::DataType;
use pipeline::Pipeline;
use pipeline::Source::{Loaded, Mapped, Packed};

/// The rows that four warps hold.
const BAND: u64 = 64;

/// Tensor cores truncate as they accumulate. Up to this depth, the drift stays far below a 16-bit result's last place.
const DEEPEST_16_BIT_SUM: u64 = 1 << 15;

/// Earlier drivers read the strides in a tensor map in other units.
const FIRST_DRIVER_WITH_MAPS: u32 = 555;

/// The 16-bit pieces that stand for one element.
fn pieces(data_type: DataType) -> u64 {
    if data_type == DataType::F32 { 3 } else { 1 }
}

pub type Wgmma = TensorCores<true>;
pub type Mma = TensorCores<false>;

pub struct TensorCores<const WGMMA: bool>(Pipeline);

impl<const WGMMA: bool> TensorCores<WGMMA> {
    fn tiles(data_type: DataType, capability: (u32, u32)) -> Result<&'static [[u64; 2]], Refusal> {
        if WGMMA {
            needs(capability == (9, 0), "the device is no Hopper GPU")?;
            needs(data_type != DataType::F64, "wgmma has no f64")?;
        } else {
            needs(capability >= (8, 0), "the device is older than Ampere")?;
            let is_data_center = matches!(capability, (8..=10, 0));
            needs(data_type != DataType::F32 || is_data_center, "six bf16 products would be slower than one in FP32")?;
            needs(data_type != DataType::F64 || capability == (9, 0), "f64 tiles need a Hopper GPU")?;
        }
        Ok(match (WGMMA, data_type) {
            (true, DataType::F32) => {
                &[[128, 128], [128, 96], [128, 64], [192, 64], [64, 64], [128, 48], [128, 32], [128, 16]]
            }
            (true, _) => {
                &[[128, 256], [256, 128], [128, 192], [128, 128], [128, 64], [192, 64], [64, 64], [128, 32], [128, 16]]
            }
            (false, DataType::F32 | DataType::F64) => {
                &[[128, 128], [128, 96], [128, 64], [128, 48], [128, 32], [128, 16]]
            }
            (false, _) => &[[256, 128], [256, 64], [128, 128], [128, 64], [128, 32], [128, 16]],
        })
    }
}

impl<const WGMMA: bool> MainLoop for TensorCores<WGMMA> {
    const GATHERS: bool = true;

    fn configurations(data_type: DataType, device: &Capabilities) -> Result<Vec<Self>, Refusal> {
        let capability = device.nvidia.ok_or("the device is no NVIDIA GPU")?;
        let local_bytes = device.most_local_bytes();
        let release = device.driver.split('.').next().and_then(|major| major.parse().ok());
        let has_maps = WGMMA && release >= Some(FIRST_DRIVER_WITH_MAPS);
        let [for_a, for_b]: [&[_]; 2] = match data_type {
            DataType::F64 => [&[Loaded], &[Loaded]],
            DataType::F32 => [&[Loaded], &[Loaded, Packed]],
            _ if has_maps => [&[Loaded, Packed, Mapped], &[Loaded, Packed, Mapped]],
            _ => [&[Loaded, Packed], &[Loaded, Packed]],
        };
        let pairs = Vec::from_iter(for_a.iter().flat_map(|&a| for_b.iter().map(move |&b| [a, b])));
        let with_sources = |&[m, n]: &[u64; 2]| {
            // One step takes 128 bytes of each row.
            let tile = Tile { m, n, k: 128 / data_type.size() };
            pairs.iter().map(move |&sources| Self(Pipeline::new(WGMMA, local_bytes, data_type, tile, sources)))
        };
        Ok(Self::tiles(data_type, capability)?.iter().flat_map(with_sources).collect())
    }

    fn tile(&self) -> Tile {
        self.0.tile
    }

    fn concurrency(&self, device: &Capabilities) -> u64 {
        device.compute_units
    }

    fn seconds(&self, job: &Job) -> Option<f64> {
        let is_accurate = job.views.data_type().size() > 2 || job.split_steps * job.tile.k <= DEEPEST_16_BIT_SUM;
        cost::seconds(&self.0.fitted_to(job).filter(|_| is_accurate)?, job)
    }

    fn launch(&self, job: &Job, plan: &mut Plan) {
        self.0.fitted_to(job).expect("the job has an estimate").launch(job, plan);
    }
}

impl<const WGMMA: bool> fmt::Display for TensorCores<WGMMA> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Pipeline { tile, sources, .. } = self.0;
        write!(f, "{}x{}", tile.m, tile.n)?;
        for (name, source) in [("packed", Packed), ("mapped", Mapped)] {
            let factors = String::from_iter(['a', 'b'].iter().zip(sources).filter(|it| it.1 == source).map(|it| it.0));
            if !factors.is_empty() {
                write!(f, ",{name}={factors}")?;
            }
        }
        Ok(())
    }
}

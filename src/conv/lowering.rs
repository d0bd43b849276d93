//! States each direction of a convolution as matrix products. A is always the tensor that the filter slides over.
//!
//! | Direction        | A  | B  | m              | n        | k              |
//! |------------------|----|----|----------------|----------|----------------|
//! | Forward          | x  | w  | pixels of y    | filters  | channels, taps |
//! | Backward data    | dy | w  | pixels of dx   | channels | filters, taps  |
//! | Backward weights | x  | dy | channels, taps | filters  | pixels of y    |

use super::{Convolution, Direction, SpatialAxis};
use crate::matmul::{Bound, Digit, Matrix, Motion, Product};
use crate::runtime::{Location, Scalar};
use crate::solver::{Refusal, needs};

/// Each product is a launch or more.
const MOST_PRODUCTS: u64 = 256;

pub struct Lowered {
    pub products: Vec<Product>,
    /// No product reaches some of the output. All of it must be scaled by beta first, and the products add to that.
    pub leaves_gaps: bool,
}

/// A product's share of one spatial axis. Strides and origins count positions in x, w and y.
#[derive(Clone, Copy)]
struct Sweep {
    pixels: Digit,
    taps: Digit,
    origins: [i64; 3],
    /// The taps lead to different outputs instead of being summed.
    scatters: bool,
}

pub fn lower(problem: &Convolution) -> Result<Lowered, Refusal> {
    let axes = problem.axes();
    if problem.direction() != Direction::BackwardData {
        let products = vec![product(problem, axes.map(sweep_over_outputs), Scalar::BETA)];
        return Ok(Lowered { products, leaves_gaps: false });
    }
    let phase_count = |axis: &SpatialAxis| if windows_are_disjoint(axis) { 1 } else { axis.stride.min(axis.input) };
    needs(axes.iter().map(phase_count).fold(1, u64::saturating_mul) <= MOST_PRODUCTS, "the strides are too large")?;

    let sweeps = axes.map(|axis| if windows_are_disjoint(&axis) { vec![scattering_sweep(axis)] } else { phases(axis) });
    let reached = |sweep: &Sweep| sweep.pixels.length * if sweep.scatters { sweep.taps.length } else { 1 };
    let leaves_gaps =
        sweeps.iter().zip(axes).any(|(sweeps, axis)| sweeps.iter().map(reached).sum::<u64>() < axis.input);
    let beta = if leaves_gaps { Scalar::BLENDS } else { Scalar::BETA };
    let mut products = Vec::new();
    for &depth in &sweeps[0] {
        for &height in &sweeps[1] {
            products.extend(sweeps[2].iter().map(|&width| product(problem, [depth, height, width], beta)));
        }
    }
    Ok(Lowered { products, leaves_gaps })
}

fn sweep_over_outputs(axis: SpatialAxis) -> Sweep {
    Sweep {
        pixels: Digit::new(axis.output, [axis.stride as i64, 0, 1]),
        taps: Digit::new(axis.taps, [axis.dilation as i64, 1, 0]),
        origins: [-(axis.pad as i64), 0, 0],
        scatters: false,
    }
}

/// Whether each position of x meets at most one output, and no window leaves x.
fn windows_are_disjoint(axis: &SpatialAxis) -> bool {
    let window = (axis.taps - 1) * axis.dilation + 1;
    axis.pad == 0 && window <= axis.stride && (axis.output - 1) * axis.stride + window <= axis.input
}

fn scattering_sweep(axis: SpatialAxis) -> Sweep {
    Sweep { scatters: true, ..sweep_over_outputs(axis) }
}

/// Positions of x that are a stride apart meet the same taps, and those alone. Taking each such class by itself is
/// what keeps strided backward data from multiplying by zeros.
fn phases(axis: SpatialAxis) -> Vec<Sweep> {
    let [stride, dilation, pad] = [axis.stride, axis.dilation, axis.pad].map(|value| value as i64);
    let tap_period = (1..=stride).find(|taps| taps * dilation % stride == 0).unwrap_or(stride);
    let phase = |first: i64| {
        let tap = (0..tap_period.min(axis.taps as i64)).find(|tap| (first + pad - tap * dilation) % stride == 0)?;
        Some(Sweep {
            pixels: Digit::new((axis.input - first as u64).div_ceil(axis.stride), [stride, 0, 1]),
            taps: Digit::new(
                (axis.taps - tap as u64).div_ceil(tap_period as u64),
                [0, tap_period, -tap_period * dilation / stride],
            ),
            origins: [first, tap, (first + pad - tap * dilation) / stride],
            scatters: false,
        })
    };
    (0..stride.min(axis.input as i64)).filter_map(phase).collect()
}

fn product(problem: &Convolution, sweeps: [Sweep; 3], beta: Scalar) -> Product {
    let (x, w, y) = (Convolution::X, Convolution::W, Convolution::Y);
    // Which tensor is A, B and C.
    let roles = match problem.direction() {
        Direction::Forward => [x, w, y],
        Direction::BackwardData => [y, w, x],
        Direction::BackwardWeights => [x, y, w],
    };
    let tensors = problem.tensors();
    // Offsets in A, B and C for a move along `axes` of x, w and y by `steps` positions.
    let offsets = |axes: [usize; 3], steps: [i64; 3]| roles.map(|t| steps[t] * tensors[t].strides()[axes[t]] as i64);
    let (channels, filters) = (problem.group_channels(), problem.group_filters());
    let channel_digit = Digit::new(channels, offsets([1, 1, 1], [1, 1, 0]));
    let filter_digit = Digit::new(filters, offsets([1, 0, 1], [0, 1, 1]));
    let batch = Digit::new(problem.groups(), offsets([1, 0, 1], [channels as i64, filters as i64, filters as i64]));

    let mut matrices =
        roles.map(|t| Matrix { span: tensors[t].span(), ..Matrix::new(Location::operand(t), tensors[t].data_type()) });
    let mut pixels = vec![Digit::new(problem.batch(), offsets([0; 3], [1, 0, 1]))];
    let (mut summed_taps, mut scattered_taps, mut bounds) = (Vec::new(), Vec::new(), Vec::new());
    for (axis, sweep) in (2..).zip(sweeps) {
        let bound = Bound { origin: sweep.origins[roles[0]], extent: tensors[roles[0]].lengths()[axis] };
        let travels = [sweep.pixels, sweep.taps].map(|digit| digit.strides[roles[0]] * (digit.length as i64 - 1));
        let overhangs = bound.origin + travels[1].min(0) < 0
            || bound.origin + travels[0] + travels[1].max(0) >= bound.extent as i64;
        let in_elements = |digit: Digit| Digit {
            length: digit.length,
            strides: offsets([axis; 3], digit.strides.map(|step| if digit.length > 1 { step } else { 0 })),
            motion: overhangs.then_some(Motion { bound: bounds.len(), step: digit.strides[roles[0]] }),
        };
        pixels.push(in_elements(sweep.pixels));
        if sweep.scatters { &mut scattered_taps } else { &mut summed_taps }.push(in_elements(sweep.taps));
        bounds.extend(overhangs.then_some(bound));
        for (matrix, origin) in matrices.iter_mut().zip(offsets([axis; 3], sweep.origins)) {
            matrix.origin += origin;
        }
    }

    // Walking a tensor in memory order makes its loads coalesce, and lets digits merge into long vectors.
    let in_order_of = |matrix: usize, mut digits: Vec<Digit>, extra: Option<Digit>| {
        digits.extend(extra);
        digits.sort_by_key(|digit| digit.strides[matrix].abs());
        digits
    };
    let pixels = in_order_of(Product::A, pixels, None);
    let (slid, produced) = match problem.direction() {
        Direction::BackwardData => (filter_digit, channel_digit),
        _ => (channel_digit, filter_digit),
    };
    let windows = in_order_of(Product::A, summed_taps, Some(slid));
    let n = in_order_of(Product::C, scattered_taps, Some(produced));
    let (m, k) = if problem.direction() == Direction::BackwardWeights { (windows, pixels) } else { (pixels, windows) };
    Product { matrices, m, n, k, batch, bounds, alpha: Scalar::ALPHA, beta }
}

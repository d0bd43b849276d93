//! How a patch and the filter meet along one axis: the host's half of the formula in `kernels/conv/direct/patch.cl`.

use crate::conv::SpatialAxis;
use crate::runtime::Program;

/// The most cells or pixels that are unrolled along an axis.
const MOST_CELLS: u64 = 96;

/// Programs are fitted to images of x up to this length. Longer ones share programs with their neighbours.
pub const SHORT: u64 = 64;

#[derive(Clone, Copy, Debug)]
pub struct Axis {
    pub patch: u64,
    pub taps: u64,
    pub up: u64,
    pub down: u64,
    pub step: u64,
    pub lead: u64,
    pub gap: u64,
    /// Where in the source the first patch's window starts.
    pub origin: i64,
    /// The target's length, and how many patches cover it.
    pub pixels: u64,
    pub patches: u64,
    /// How many pairs of a pixel and a tap meet a cell.
    pub meetings: u64,
    /// A bit for each cell that they meet.
    met: u128,
}

/// `UP`, `DOWN`, and the reach of the first pixel's first tap.
pub fn mapping(along: SpatialAxis, is_backward: bool) -> (u64, u64, i64) {
    let SpatialAxis { taps, pad, stride, dilation, .. } = along;
    if is_backward { (1, stride, pad as i64 - ((taps - 1) * dilation) as i64) } else { (stride, 1, -(pad as i64)) }
}

impl Axis {
    /// A backward patch has `length` pixels in each phase of the stride. Pixels that `may_spread` lie a dilation apart.
    pub fn new(along: SpatialAxis, is_backward: bool, length: u64, may_spread: bool) -> Option<Self> {
        let SpatialAxis { input, taps, output, stride, dilation, .. } = along;
        let (up, down, reach) = mapping(along, is_backward);
        let gap = if may_spread && stride == 1 && taps > 1 { dilation } else { 1 };
        let (patch, step) = (length * down, if taps > 1 { dilation / gap } else { 1 });
        let (origin, lead) = (reach.div_euclid(down as i64), reach.rem_euclid(down as i64) as u64);
        let reach = |pixel: u64, tap: u64| pixel * up + tap * step + lead;
        if patch > MOST_CELLS || reach(patch - 1, taps - 1) / down >= MOST_CELLS {
            return None;
        }
        let reaches = (0..patch).flat_map(|pixel| (0..taps).map(move |tap| reach(pixel, tap)));
        let cells = reaches.filter(|reach| reach.is_multiple_of(down)).map(|reach| reach / down);
        let (meetings, met) = cells.fold((0, 0), |(meetings, met), cell| (meetings + 1, met | 1 << cell));
        let axis = Self { patch, taps, up, down, step, lead, gap, origin, pixels: 0, patches: 0, meetings, met };
        Some(axis.covering(if is_backward { input } else { output }))
    }

    pub fn covering(self, pixels: u64) -> Self {
        Self { pixels, patches: pixels.div_ceil(self.patch * self.gap) * self.gap, ..self }
    }

    /// With windows that start on multiples of `run`.
    pub fn aligned(self, run: u64) -> Self {
        let early = self.origin.rem_euclid(run as i64);
        Self { origin: self.origin - early, lead: self.lead + early as u64 * self.down, met: self.met << early, ..self }
    }

    /// From one patch's window to the next.
    pub fn advance(&self) -> u64 {
        self.patch * self.up / self.down
    }

    /// The cells that some tap meets.
    pub fn cells(&self) -> u64 {
        self.met.count_ones().into()
    }

    /// The aligned runs of this many cells that some tap meets.
    pub fn runs(&self, run: u64) -> u64 {
        let starts = (0..u128::BITS - self.met.leading_zeros()).step_by(run as usize);
        starts.filter(|start| self.met >> start & ((1 << run) - 1) != 0).count() as u64
    }

    pub fn define(&self, program: Program, prefix: &str) -> Program {
        let Self { patch, taps, up, down, step, lead, gap, .. } = *self;
        let values = [
            ("PATCH", patch),
            ("TAPS", taps),
            ("UP", up),
            ("DOWN", down),
            ("STEP", step),
            ("LEAD", lead),
            ("GAP", gap),
        ];
        values.into_iter().fold(program, |program, (name, value)| program.define(format!("{prefix}_{name}"), value))
    }
}

//! How a patch and the filter meet along one axis: the host's half of the formula in `kernels/conv/direct/patch.cl`.

use crate::conv::SpatialAxis;
use crate::runtime::Program;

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
    /// How many patches cover the target.
    pub patches: u64,
}

impl Axis {
    /// A backward patch has `length` pixels in each phase of the stride. Pixels that `may_spread` lie a dilation apart.
    pub fn new(along: SpatialAxis, is_backward: bool, length: u64, may_spread: bool) -> Self {
        let SpatialAxis { input, taps, output, pad, stride, dilation } = along;
        let (up, down, pixels, reach) = match is_backward {
            true => (1, stride, input, pad as i64 - ((taps - 1) * dilation) as i64),
            false => (stride, 1, output, -(pad as i64)),
        };
        let gap = if may_spread && stride == 1 && taps > 1 { dilation } else { 1 };
        let (patch, step) = (length * down, if taps > 1 { dilation / gap } else { 1 });
        let (origin, lead) = (reach.div_euclid(down as i64), reach.rem_euclid(down as i64) as u64);
        Self { patch, taps, up, down, step, lead, gap, origin, patches: pixels.div_ceil(patch * gap) * gap }
    }

    /// With windows that start on multiples of `run`.
    pub fn aligned(self, run: u64) -> Self {
        let early = self.origin.rem_euclid(run as i64);
        Self { origin: self.origin - early, lead: self.lead + early as u64 * self.down, ..self }
    }

    /// From one patch's window to the next.
    pub fn advance(&self) -> u64 {
        self.patch * self.up / self.down
    }

    /// The cell for every pixel and tap that meet.
    pub fn meetings(&self) -> impl Iterator<Item = u64> {
        let Self { patch, taps, up, down, step, lead, .. } = *self;
        let reaches = (0..patch).flat_map(move |pixel| (0..taps).map(move |tap| pixel * up + tap * step + lead));
        reaches.filter(move |reach| reach.is_multiple_of(down)).map(move |reach| reach / down)
    }

    /// The runs of this many cells that some tap meets.
    pub fn runs(&self, run: u64) -> u64 {
        let mut runs = Vec::from_iter(self.meetings().map(|cell| cell / run));
        runs.sort_unstable();
        runs.dedup();
        runs.len() as u64
    }

    /// From the window's start to its last cell.
    pub fn window(&self) -> u64 {
        ((self.patch - 1) * self.up + (self.taps - 1) * self.step + self.lead) / self.down + 1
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

//! How kernels address one matrix of a product: the host's half of `kernels/matmul/view.cl`.

use bytemuck::{Pod, Zeroable};

use super::{Bound, Digit, Matrix, Product};
use crate::runtime::{CACHE_LINE_BYTES, Divisor, Program};

const MAX_DIGITS: usize = 4;

#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
struct AxisArgument {
    strides: [i64; MAX_DIGITS],
    radices: [Divisor; MAX_DIGITS - 1],
    length: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
struct Edge {
    step: i32,
    before: i32,
    after: i32,
    shift: u16,
    width: u16,
}

impl Edge {
    /// What a digit that is always 0 adds to a guard.
    fn constant(self) -> u64 {
        let overhang = |cells: i32| (cells.max(0) as u64).min(1 << (self.width - 1));
        (overhang(self.before) + (overhang(self.after) << self.width)) << self.shift
    }
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct LayoutArgument {
    axes: [AxisArgument; 2],
    origin: i64,
    batch_stride: i64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct FactorArgument {
    layout: LayoutArgument,
    edges: [[Edge; MAX_DIGITS]; 2],
    guard_bias: u64,
    guard_mask: u64,
}

/// A run of adjacent digits that one stride covers.
#[derive(Clone, Copy, Debug)]
struct Run {
    length: u64,
    stride: i64,
    edge: Option<Edge>,
}

/// One matrix as rows by columns. A factor's columns are k.
#[derive(Clone, Debug)]
pub struct View {
    pub matrix: Matrix,
    axes: [Vec<Run>; 2],
    batch: Run,
    guard: Guard,
    /// Whether neighbouring work-items should take neighbouring rows, not neighbouring columns.
    pub along_rows: bool,
    /// How many elements in that direction one aligned access can take.
    pub vector: u64,
    /// The cache lines that 32 neighbouring elements in that direction lie in.
    pub lines: u64,
}

/// Bit fields in which a row's and a column's overhangs add up: see `view.cl`.
#[derive(Clone, Copy, Debug, Default)]
struct Guard {
    bits: u32,
    bias: u64,
    mask: u64,
}

impl Guard {
    /// One bit of the 64 marks the end of k.
    const MAX_BITS: u32 = 63;

    /// Takes two fields for `bound`, and returns the edge of each digit that moves along it.
    fn add(&mut self, bound: Bound, digits: [&Digit; 2]) -> Option<[Edge; 2]> {
        let steps = digits.map(|digit| digit.motion.map_or(0, |motion| motion.step));
        let travels = [0, 1].map(|side| steps[side] * (digits[side].length as i64 - 1));
        // The fields only have to span the digit that travels less, usually the filter's.
        let short = usize::from(travels[1].abs() < travels[0].abs());
        let (span, least) = (travels[short].abs(), travels[short].min(0));
        let top = (span as u64 + 1).next_power_of_two();
        let (shift, width) = (self.bits, top.trailing_zeros() + 1);
        self.bits += 2 * width;
        if self.bits > Self::MAX_BITS {
            return None;
        }
        let in_both_fields = |value: u64| (value + (value << width)) << shift;
        self.bias += in_both_fields(top - 1 - span as u64);
        self.mask |= in_both_fields(top);
        let first = bound.origin + least;
        Some([0, 1].map(|side| {
            let (before, after) =
                if side == short { (span + least, -least) } else { (-first, first + span + 1 - bound.extent as i64) };
            let [step, before, after] = [steps[side], before, after].map(|value| value as i32);
            Edge { step, before, after, shift: shift as u16, width: width as u16 }
        }))
    }
}

impl View {
    /// The view of A, B or C, unless its bounds are too wide for a guard.
    pub fn of(product: &Product, matrix: usize) -> Option<Self> {
        let indices = match matrix {
            Product::A => [&product.m, &product.k],
            Product::B => [&product.n, &product.k],
            _ => [&product.m, &product.n],
        };
        let run = |digit: &Digit| Run { length: digit.length, stride: digit.strides[matrix], edge: None };
        let mut axes = indices.map(|index| Vec::from_iter(index.iter().map(run)));
        let mut guard = Guard::default();
        for (index, &bound) in product.bounds.iter().enumerate() {
            let moves = |digit: &Digit| digit.motion.is_some_and(|motion| motion.bound == index);
            if let [Some(row), Some(column)] = indices.map(|digits| digits.iter().position(moves)) {
                let [row_edge, column_edge] = guard.add(bound, [&indices[0][row], &indices[1][column]])?;
                (axes[0][row].edge, axes[1][column].edge) = (Some(row_edge), Some(column_edge));
            }
        }
        let constant_edges = axes.iter().flatten().filter(|run| run.length == 1).filter_map(|run| run.edge);
        guard.bias += constant_edges.map(Edge::constant).sum::<u64>();
        Some(Self::new(product.matrices[matrix], axes.map(merged), run(&product.batch), guard))
    }

    /// A dense matrix of the same lengths and direction.
    pub fn packed_like(&self, matrix: Matrix) -> Self {
        let [rows, columns] = self.lengths();
        let strides = if self.along_rows { [1, rows] } else { [columns, 1] };
        let run = |length, stride: u64| Run { length, stride: stride as i64, edge: None };
        let axes = [vec![run(rows, strides[0])], vec![run(columns, strides[1])]];
        let mut packed = Self::new(matrix, axes, run(self.batch.length, rows * columns), Guard::default());
        packed.face(self.along_rows);
        packed
    }

    fn new(matrix: Matrix, axes: [Vec<Run>; 2], batch: Run, guard: Guard) -> Self {
        let mut view = Self { matrix, axes, batch, guard, along_rows: false, vector: 1, lines: 1 };
        let cost = |axis| (std::cmp::Reverse(view.vector_along(axis).min(4)), view.spread_along(axis));
        view.face(cost(0) <= cost(1));
        view
    }

    fn face(&mut self, along_rows: bool) {
        let axis = usize::from(!along_rows);
        (self.along_rows, self.vector) = (along_rows, self.vector_along(axis));
        self.lines = self.spread_along(axis).0;
    }

    /// The axis that it faces.
    fn direction(&self) -> usize {
        usize::from(!self.along_rows)
    }

    /// The bits of all that moves the start of a run along `axis`.
    fn other_offsets(&self, axis: usize) -> u64 {
        let others = self.axes[axis][1..].iter().chain(&self.axes[1 - axis]).chain([&self.batch]);
        others.filter(|run| run.length > 1).fold(self.matrix.origin, |bits, run| bits | run.stride) as u64
    }

    fn vector_along(&self, axis: usize) -> u64 {
        let (first, size) = (self.axes[axis][0], self.matrix.data_type.size());
        if first.stride != 1 || first.edge.is_some() {
            return 1;
        }
        let vector = (self.other_offsets(axis) | first.length | (self.matrix.alignment / size)).isolate_lowest_one();
        // Pairs of floats gain too little to be worth programs of their own.
        if (vector, size) == (2, 4) { 1 } else { vector }
    }

    /// The cache lines that 32 neighbours along `axis` touch, as if a short axis went on in the same way; and to
    /// break ties, how soon its first run ends.
    fn spread_along(&self, axis: usize) -> (u64, std::cmp::Reverse<u64>) {
        let (runs, count) = (&self.axes[axis], self.lengths()[axis].min(32));
        let line = |mut index: u64| {
            let offset = runs.iter().fold(0, |offset, run| {
                let digit = index % run.length;
                index /= run.length;
                offset + digit as i64 * run.stride
            });
            (offset * self.matrix.data_type.size() as i64).div_euclid(CACHE_LINE_BYTES as i64)
        };
        let mut lines: Vec<_> = (0..count).map(line).collect();
        lines.sort_unstable();
        lines.dedup();
        ((lines.len() as u64 * 32).div_ceil(count), std::cmp::Reverse(runs[0].length))
    }

    /// Rows and columns.
    pub fn lengths(&self) -> [u64; 2] {
        self.axes.each_ref().map(|runs| runs.iter().map(|run| run.length).product())
    }

    pub fn vector_bytes(&self) -> u64 {
        self.vector * self.matrix.data_type.size()
    }

    /// The pieces of cache lines that the matrix is made of, if it starts on one. Ragged ends of long lines do not count.
    pub fn aligned_bytes(&self) -> u64 {
        let (along, size, line) = (self.direction(), self.matrix.data_type.size(), CACHE_LINE_BYTES);
        let first = self.axes[along][0];
        let bits = if first.length * size < line { first.length } else { 0 } | self.other_offsets(along);
        if first.stride == 1 { (bits.wrapping_mul(size) | line).isolate_lowest_one() } else { size }
    }

    /// Whether a tensor map can describe it: every line is contiguous and starts on a multiple of 16 bytes, and no
    /// aligned `slab` of elements runs from one line into the next.
    pub fn is_mappable(&self, slab: u64) -> bool {
        let (along, size) = (self.direction(), self.matrix.data_type.size());
        let ([first, rest @ ..], [across]) = (&self.axes[along][..], &self.axes[1 - along][..]) else { return false };
        let has_slabs = rest.is_empty() || rest.len() == 1 && first.length.is_multiple_of(slab);
        let is_aligned = (self.other_offsets(along).wrapping_mul(size) | self.matrix.alignment).is_multiple_of(16);
        let fits = |run: &Run| run.length == 1 || (1..1 << 36).contains(&run.stride);
        let strides_fit = first.stride == 1 && rest.iter().chain([across, &self.batch]).all(fits);
        !self.is_guarded() && has_slabs && is_aligned && strides_fit
    }

    /// The length of the first run in the matrix's direction, and how many such runs fill each other's gaps. An NCHW
    /// filter that is walked along its channels has one for each tap.
    pub fn interleaving(&self) -> Option<[u64; 2]> {
        let [first, rest @ ..] = &self.axes[self.direction()][..] else { return None };
        let count: u64 = rest.iter().map(|run| run.length).product();
        (count > 1 && first.stride == count as i64).then_some([first.length, count])
    }

    pub fn is_guarded(&self) -> bool {
        self.guard.bits > 0
    }

    fn runs(&self) -> impl Iterator<Item = &Run> {
        self.axes.iter().flatten().chain([&self.batch])
    }

    fn reach(&self) -> u64 {
        self.runs().map(|run| (run.length - 1) * run.stride.unsigned_abs()).sum()
    }

    /// The elements from the matrix's location on that are safe to read, its own or not.
    pub fn span(&self) -> u64 {
        let onward: i64 = self.runs().map(|run| (run.length as i64 - 1) * run.stride.max(0)).sum();
        if self.is_guarded() { self.matrix.span } else { (self.matrix.origin + onward + 1) as u64 }
    }

    /// How many neighbours in the matrix's direction are evenly spaced, and by how many elements.
    pub fn leading_run(&self) -> (u64, u64) {
        let runs = &self.axes[self.direction()];
        let continued = |length: u64, run: &Run| {
            if run.stride == runs[0].stride * length as i64 { length * run.length } else { length }
        };
        (
            runs[1..].iter().fold(runs[0].length, continued),
            if runs[0].stride < 0 { u64::MAX } else { runs[0].stride as u64 },
        )
    }

    /// Roughly the bytes of memory that the matrix occupies, counting what windows share once.
    pub fn bytes(&self) -> f64 {
        let elements: f64 = self.runs().map(|run| run.length as f64).product();
        // Strided elements bring their neighbours along.
        (elements * self.lines.min(2) as f64).min(self.reach() as f64 + 1.0) * self.matrix.data_type.size() as f64
    }

    /// Whether offsets or guards need 64 bits.
    pub fn is_wide(&self) -> bool {
        self.guard.bits > 31 || self.reach() + self.matrix.origin.unsigned_abs() >= 1 << 31
    }

    /// Defines the view's compile-time form under `prefix`, with accesses of at most `widest` elements.
    pub fn define(&self, program: Program, prefix: &str, widest: u64) -> Program {
        program
            .flag(format!("{prefix}_ALONG_ROWS"), self.along_rows)
            .flag(format!("{prefix}_FLAT"), self.axes.iter().all(|runs| runs.len() == 1) && !self.is_guarded())
            .flag(format!("{prefix}_GUARDED"), self.is_guarded())
            .define(format!("{prefix}_VECTOR"), self.vector.min(widest))
    }

    pub fn layout_argument(&self) -> LayoutArgument {
        let lengths = self.lengths();
        let axis = |axis: usize| {
            let runs = &self.axes[axis];
            AxisArgument {
                strides: std::array::from_fn(|digit| runs.get(digit).map_or(0, |run| run.stride)),
                radices: std::array::from_fn(|digit| Divisor::new(runs.get(digit).map_or(1, |run| run.length))),
                length: lengths[axis] as u32,
            }
        };
        LayoutArgument { axes: [axis(0), axis(1)], origin: self.matrix.origin, batch_stride: self.batch.stride }
    }

    pub fn factor_argument(&self) -> FactorArgument {
        let edge = |runs: &[Run], digit: usize| runs.get(digit).and_then(|run| run.edge).unwrap_or_default();
        FactorArgument {
            layout: self.layout_argument(),
            edges: self.axes.each_ref().map(|runs| std::array::from_fn(|digit| edge(runs, digit))),
            guard_bias: self.guard.bias,
            guard_mask: self.guard.mask,
        }
    }
}

/// Drops digits of length 1 and joins those that continue one another.
fn merged(digits: Vec<Run>) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    for digit in digits.into_iter().filter(|digit| digit.length > 1) {
        match runs.last_mut() {
            Some(run) if run.edge.or(digit.edge).is_none() && run.stride * run.length as i64 == digit.stride => {
                run.length *= digit.length;
            }
            _ => runs.push(digit),
        }
    }
    if runs.is_empty() {
        runs.push(Run { length: 1, stride: 0, edge: None });
    }
    runs
}

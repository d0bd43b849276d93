//! Plans for `kernels/elementwise/reduce.cl`.

mod cost;
mod launch;
mod teams;
mod together;

use itertools::Itertools;

use super::operation::Binding;
use super::space::{Axis, Space};
use super::{CPU_WIDTH, Operation, VECTOR_BYTES, widths};
use crate::runtime::{Capabilities, Plan};
use teams::Teams;

/// Longer rows lose little to their ragged ends.
const LONGEST_FOLDED_ROW: u64 = 1024;

/// Up to this many elements, a CPU does better to gather a set into each lane than to merge the lanes of one.
const SHORT_SET: u64 = 32;

/// From this many vectors on, a row gains by masking even where half vectors would fit it.
const LONG_ROW: u64 = 1024;

/// What a work-group reads of each row, where long columns are cut into parts.
const STRETCH_BYTES: u64 = 256;

/// Folding sets into more columns than this adds more merging than it saves.
const MOST_FOLDED_COLUMNS: u64 = 4096;

/// One such column is too little for a work-item to have in flight, so it takes several.
const SHORT_COLUMN_BYTES: u64 = 8;
const SPREAD_WIDTH: u64 = 4;

/// Where a row's pieces would be shorter, the rows are shared out whole.
const SHORTEST_PIECE_BYTES: u64 = 48;

/// What a GPU's register holds.
const WORD_BYTES: u64 = 4;

/// What the mechanism must know about a kernel file.
#[derive(Clone, Copy, Debug)]
pub struct Reduction {
    /// Floats in the state of a set.
    pub state: u64,
    /// Floats that are known about a set. At least 1.
    pub constants: u64,
    /// Full tensors that a visit reads.
    pub inputs: u64,
    /// Whether a second pass writes every element.
    pub applies: bool,
    /// Whether the inputs are followed by just one tensor, of their lengths, which that pass blends by `beta`.
    pub has_lone_output: bool,
}

impl Reduction {
    /// On a GPU. Every lane has a state and constants of its own, and two inputs leave fewer registers for them.
    fn widest_in_columns(self) -> u64 {
        8 / self.inputs
    }
}

/// How an axis of the sets is cut into a piece for each lane.
#[derive(Clone, Copy)]
struct Spread {
    /// The one that runs along the pieces.
    axis: usize,
    last_piece: u64,
}

/// A reduction laid out for one device.
#[derive(Clone)]
struct Walk<'a> {
    operation: &'a Operation,
    reduction: Reduction,
    device: &'a Capabilities,
    space: Space,
    /// The leading axes of the space: those of the sets if `in_columns`, else those within a set.
    inner_rank: usize,
    in_columns: bool,
    width: u64,
    /// The vectors that cover a row, where it does not consist of whole ones.
    masked_row: Option<u64>,
    /// Where folded, the leading axis that counts the sets. Each has many columns, which count as sets until merged.
    set_axis: Option<usize>,
    /// The elements of a set that follow the last folded row.
    leftovers: u64,
    /// Whether the sets are worked on in local memory.
    is_staged: bool,
    /// Whether vectors are narrower than they could be.
    is_narrowed: bool,
    spread: Option<Spread>,
    sets: u64,
    /// The vectors of one set.
    visits: u64,
}

impl Operation {
    /// Ways to reduce over the axes for which `is_reduced` holds, likeliest winner first.
    pub fn reduce(&self, is_reduced: impl Fn(usize) -> bool, reduction: Reduction, device: &Capabilities) -> Vec<Plan> {
        let walk = Walk::new(self, is_reduced, reduction, device);
        let mut walks = Vec::new();
        if !device.is_cpu {
            walks = walk.folded_rows();
            walks.extend([walk.folded_columns(), walk.narrowed(), walk.spread(), walk.staged()].into_iter().flatten());
        }
        walks.push(walk);
        let mut plans = Vec::from_iter(walks.iter().flat_map(Walk::plans));
        plans.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        plans.dedup_by(|a, b| a.variant == b.variant);
        plans
    }

    /// Whether rows are contiguous, and every tensor that changes along them lies as the first one does.
    fn has_rows_alike(&self, space: &Space) -> bool {
        let strides = &space.axes[0].strides;
        let is_alike = |(binding, &stride): (&Binding, &u64)| {
            stride == 0 || binding.tensor.has_layout_of(&self.bindings[0].tensor)
        };
        strides[0] == 1 && self.bindings.iter().zip(strides).all(is_alike)
    }
}

/// A vector's width, and the masked ones that cover a row if whole ones do not.
fn gpu_vectors(space: &Space, element_bytes: u64, can_mask: bool) -> (u64, Option<u64>) {
    let (row, widest) = (space.axes[0].length, VECTOR_BYTES / element_bytes);
    let aligned = widths(widest).find(|&width| space.has_vectors_along(0, 0, width)).unwrap_or(1);
    let gains = 2 * aligned < widest && row >= 2 * widest || aligned < widest && row >= LONG_ROW * widest;
    if can_mask && gains { (widest, Some((row + widest - aligned).div_ceil(widest))) } else { (aligned, None) }
}

/// As [`gpu_vectors`]. Here they need no alignment, and a row of columns may end within one.
fn cpu_vectors(row: u64, in_columns: bool, can_mask: bool) -> (u64, Option<u64>) {
    match () {
        _ if row.is_multiple_of(CPU_WIDTH) => (CPU_WIDTH, None),
        _ if 2 * row > CPU_WIDTH && (in_columns || can_mask) => (CPU_WIDTH, can_mask.then(|| row.div_ceil(CPU_WIDTH))),
        _ => (if row.is_multiple_of(4) { 4 } else { 1 }, None),
    }
}

impl<'a> Walk<'a> {
    fn new(
        operation: &'a Operation,
        is_reduced: impl Fn(usize) -> bool,
        reduction: Reduction,
        device: &'a Capabilities,
    ) -> Self {
        let rank = if device.is_cpu { 2 } else { 1 };
        let members = operation.space(&is_reduced).padded(rank);
        let sets = operation.space(|axis| !is_reduced(axis)).padded(rank);
        let (set_count, set_size) = (sets.elements(), members.elements());
        let is_short = device.is_cpu && set_size <= SHORT_SET && sets.axes[0].length >= CPU_WIDTH;
        let in_columns =
            set_size == 1 || is_short || set_count > 1 && sets.axes[0].strides[0] < members.axes[0].strides[0];
        let (inner, outer) = if in_columns { (sets, members) } else { (members, sets) };
        let inner_rank = inner.axes.len();
        let space = Space { axes: [inner.axes, outer.axes].concat() };

        let row = space.axes[0].length;
        // All tensors must be misaligned alike.
        let can_mask = !in_columns && operation.has_rows_alike(&space);
        let (width, masked_row) = match device.is_cpu {
            true => cpu_vectors(row, in_columns, can_mask),
            false => gpu_vectors(&space, operation.element_bytes(), can_mask),
        };
        let width = if in_columns && !device.is_cpu { width.min(reduction.widest_in_columns()) } else { width };
        let visits = if in_columns { set_size } else { set_size / row * masked_row.unwrap_or(row / width) };
        let sets = if in_columns { set_count / row * row.next_multiple_of(width) } else { set_count };
        Self {
            operation,
            reduction,
            device,
            space,
            inner_rank,
            in_columns,
            width,
            masked_row,
            set_axis: None,
            leftovers: 0,
            is_staged: false,
            is_narrowed: false,
            spread: None,
            sets,
            visits,
        }
    }

    /// The same work down columns, for short rows that fill no whole vectors, such as batch norm's 7 x 7 planes.
    fn folded_rows(&self) -> Vec<Self> {
        let [row, rows, sets] = &self.space.axes[..] else { return Vec::new() };
        let has_use = !self.in_columns && self.aligned_row_bytes() < VECTOR_BYTES && row.length <= LONGEST_FOLDED_ROW;
        let lies_end_to_end = self.inner_rank == 2 && sets.strides[0] == row.length;
        if !(has_use && lies_end_to_end && self.operation.has_rows_alike(&self.space)) {
            return Vec::new();
        }
        let columns = row.length * sets.length;
        // Images of an odd size fill whole vectors only side by side.
        let copies = [1, VECTOR_BYTES, 4 * VECTOR_BYTES].map(|bytes| (bytes / self.aligned_bytes(columns)).max(1));
        let can_copy = |&copies: &u64| copies == 1 || rows.strides[0] == columns && copies <= rows.length;
        copies.into_iter().filter(can_copy).dedup().map(|copies| self.folded(&[row, sets], copies, rows)).collect()
    }

    /// The same work with several rows side by side, for columns that fill no whole stretches, such as 58 channels.
    fn folded_columns(&self) -> Option<Self> {
        let [sets, rows] = &self.space.axes[..] else { return None };
        let lies_end_to_end = |&(&across, &down): &(&u64, &u64)| across == 1 && down == sets.length;
        // Those are the tensors that stream. All others hold one element for each set.
        let full = sets.strides.iter().zip(&rows.strides).filter(lies_end_to_end).count() as u64;
        let can_fold = self.in_columns && full == self.reduction.inputs + u64::from(self.reduction.applies);

        let filling = |bytes: u64| (bytes / self.aligned_row_bytes()).max(1);
        let affordable = (MOST_FOLDED_COLUMNS / sets.length).max(filling(VECTOR_BYTES)).isolate_highest_one();
        let copies = filling(STRETCH_BYTES).min(affordable).min(rows.length.isolate_highest_one());
        (can_fold && copies > 1).then(|| self.folded(&[sets], copies, rows))
    }

    /// Down `rows`, of which `copies` lie side by side. Each is made of the `inner` axes, and the last of those counts sets.
    fn folded(&self, inner: &[&Axis], copies: u64, rows: &Axis) -> Self {
        let [beside, below] = rows.split(copies);
        let mut axes = Vec::from_iter(inner.iter().copied().cloned().chain((copies > 1).then_some(beside)));
        let (inner_rank, columns) = (axes.len(), axes.iter().map(|axis| axis.length).product::<u64>());
        let widest = VECTOR_BYTES / self.operation.element_bytes();
        let width = (columns | below.strides[0] | widest).isolate_lowest_one();
        let (set_axis, visits) = (inner.len() - 1, below.length);
        axes.push(below);
        Self {
            inner_rank,
            in_columns: true,
            width: width.min(self.reduction.widest_in_columns()),
            masked_row: None,
            set_axis: Some(set_axis),
            leftovers: rows.length % copies * columns / copies / inner[set_axis].length,
            sets: columns,
            visits,
            space: Space { axes },
            ..self.clone()
        }
    }

    /// The same work a word at a time. With fewer columns each, a small team holds long ones, such as 150 classes.
    fn narrowed(&self) -> Option<Self> {
        let has_use = self.in_columns && self.reduction.applies;
        (has_use && self.vector_bytes() > WORD_BYTES).then(|| Self {
            width: self.width * WORD_BYTES / self.vector_bytes(),
            is_narrowed: true,
            ..self.clone()
        })
    }

    /// The same work with a lane in each piece of the sets, for short columns that fill no vectors, such as 3 classes.
    fn spread(&self) -> Option<Self> {
        let axis = usize::from(self.inner_rank > 1 && self.row_bytes() < SPREAD_WIDTH * SHORTEST_PIECE_BYTES);
        let (cut, width) = (&self.space.axes[axis], SPREAD_WIDTH);
        let has_use = self.in_columns && self.width == 1 && self.reduction.applies && cut.length >= width * width;
        let is_short = self.visits * self.reduction.inputs * self.vector_bytes() <= SHORT_COLUMN_BYTES;
        if !(has_use && is_short) {
            return None;
        }
        let piece = cut.length.div_ceil(width);
        let [within, pieces] = cut.split(piece);
        let mut axes = self.space.axes.clone();
        axes[axis] = within;
        axes.insert(0, Axis { length: width, ..pieces });
        Some(Self {
            width,
            inner_rank: self.inner_rank + 1,
            spread: Some(Spread { axis: axis + 1, last_piece: cut.length - (width - 1) * piece }),
            sets: self.sets / cut.length * width * piece,
            space: Space { axes },
            ..self.clone()
        })
    }

    /// The same work in local memory, for short sets that fill no whole vectors, such as softmax's over 21 classes.
    fn staged(&self) -> Option<Self> {
        let [row, sets] = &self.space.axes[..] else { return None };
        let Reduction { inputs, has_lone_output, .. } = self.reduction;
        let has_use = !self.in_columns && self.aligned_row_bytes() < VECTOR_BYTES;
        let lie_end_to_end = row.strides.iter().all(|&it| it == 1) && sets.strides.iter().all(|&it| it == row.length);
        let staged = Self { width: 1, masked_row: None, is_staged: true, visits: row.length, ..self.clone() };
        // A group's stretch must start on a whole chunk.
        let Teams { group, team, .. } = staged.staged_teams();
        let fits = group / team * self.aligned_row_bytes() >= VECTOR_BYTES
            && (inputs + 2) * group * staged.staged_bytes() <= self.device.local_bytes;
        (has_use && lie_end_to_end && has_lone_output && fits).then_some(staged)
    }

    /// The largest power of two that divides the size of this many elements, up to any that matters.
    fn aligned_bytes(&self, elements: u64) -> u64 {
        self.operation.element_bytes() << (elements | STRETCH_BYTES).trailing_zeros()
    }

    fn row_bytes(&self) -> u64 {
        self.space.axes[0].length * self.operation.element_bytes()
    }

    fn aligned_row_bytes(&self) -> u64 {
        self.aligned_bytes(self.space.axes[0].length)
    }

    fn plans(&self) -> Vec<Plan> {
        self.teams().into_iter().map(|teams| self.plan(teams)).collect()
    }

    fn sets_per_item(&self) -> u64 {
        if self.in_columns { self.width } else { 1 }
    }

    fn vector_bytes(&self) -> u64 {
        self.width * self.operation.element_bytes()
    }
}

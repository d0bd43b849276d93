//! Forward pooling with windows of any size, each shared by a team: the host's half of `kernels/pooling/teams.cl`.

use bytemuck::{Pod, Zeroable};

use super::Pooling;
use super::shape::{COORDINATE_LIMIT, Grid, Shape, overlapped, seconds};
use crate::runtime::{Capabilities, Divisor, Launch, Location, Plan};
use crate::solver::{Refusal, Solver, needs};

/// The chunks that an item loads at once.
const BATCH: u64 = 4;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Sharing {
    member_bits: u32,
    team_bits: u32,
    parts: u32,
    chunks: u32,
    row_chunks: Divisor,
    rows: Divisor,
}

pub struct Teams;

impl Solver<Pooling> for Teams {
    fn id(&self) -> u64 {
        4
    }

    fn name(&self) -> &'static str {
        "Teams"
    }

    fn plans(&self, problem: &Pooling, device: &Capabilities) -> Result<Vec<Plan>, Refusal> {
        let shape = Shape::narrow(problem)?.with_long_rows();
        needs(!shape.is_backward(), "it only pools forward")?;
        let work = Work::new(&shape, device)?;
        let (windows, mut plans) = (u64::from(work.windows.count), Vec::new());
        for members in (0..=work.items.ilog2()).map(|bits| 1 << bits).take_while(|&members| members <= work.chunks) {
            plans.push(work.plan(members, 1));
            // Enough parts to fill the device, while each item keeps a few batches.
            let groups = windows.div_ceil(work.items / members);
            let parts = (8 * device.compute_units / groups).min(work.chunks / (2 * BATCH * members)).min(1024);
            plans.extend((parts > 1).then(|| work.plan(members, parts)));
        }
        Ok(plans)
    }
}

struct Work<'a> {
    shape: &'a Shape<'a>,
    device: &'a Capabilities,
    items: u64,
    lanes: u64,
    /// The lanes that are left once a window is pooled.
    result_lanes: u64,
    windows: Grid,
    /// In a window, in one of its rows, and the rows in one of its slices.
    chunks: u64,
    row_chunks: u64,
    rows: u64,
}

impl<'a> Work<'a> {
    fn new(shape: &'a Shape, device: &'a Capabilities) -> Result<Self, Refusal> {
        let ([slices, rows, run], width) = (shape.axes.map(|axis| axis.size.min(axis.input)), shape.axes[2]);
        let lanes = shape.channel_or_row_lanes(device, run);
        let (result_lanes, row_lanes) = if shape.is_channels_last() { (lanes, 1) } else { (1, lanes) };
        let row_chunks = shape.chunks_in(run, if width.output > 1 { width.stride | width.pad } else { 0 }, row_lanes);
        let chunks = (slices * rows).saturating_mul(row_chunks);
        needs(chunks < COORDINATE_LIMIT, "a window has 2^30 chunks or more")?;
        let windows = Grid::new(shape.images, shape.channels, result_lanes, shape.axes.map(|axis| axis.output))?;
        // Joining a team takes a float and a code for each lane of each item.
        let items = device.group_size(if device.is_cpu { 8 } else { 256 });
        let items = items.min((device.local_bytes / (8 * result_lanes)).max(1).isolate_highest_one());
        Ok(Self { shape, device, items, lanes, result_lanes, windows, chunks, row_chunks, rows })
    }

    fn plan(&self, members: u64, parts: u64) -> Plan {
        let (shape, device, windows) = (self.shape, self.device, u64::from(self.windows.count));
        let mut plan = Plan::new(format!("{members} members, {parts} parts"));
        let part_bytes = if parts > 1 { parts * windows * self.result_lanes * 8 } else { 0 };
        let workspace = if parts > 1 { plan.reserve(part_bytes) } else { Location::operand(Pooling::Y) };
        let launch = |kernel, members: u64, is_alone, part_groups| {
            let sharing = Sharing {
                member_bits: members.ilog2(),
                team_bits: (self.items / members).ilog2(),
                parts: parts as u32,
                chunks: self.chunks as u32,
                row_chunks: Divisor::new(self.row_chunks),
                rows: Divisor::new(self.rows),
            };
            let program = shape.grid_program("pooling/teams.cl", self.lanes).define("ITEMS", self.items);
            let program = program.flag("ONE_WINDOW", shape.is_one_window()).flag("ALONE", is_alone);
            let groups = [windows.div_ceil(self.items / members), part_groups, 1];
            let launch = Launch::grid(program, kernel, groups, [self.items, 1, 1]);
            shape
                .launch(launch, |launch| launch.value(self.windows).value(sharing).buffer(workspace).reversible(device))
        };
        let is_alone = device.is_cpu && members == 1;
        plan.push(launch("pool_teams", members, is_alone, parts), self.seconds(members, parts));
        if parts > 1 {
            let joiners = if is_alone { 1 } else { parts.div_ceil(BATCH).next_power_of_two().min(self.items) };
            let seconds = seconds(device, windows * joiners, 200.0, 2.0 * part_bytes as f64);
            plan.push(launch("join_parts", joiners, is_alone, 1), seconds);
        }
        plan
    }

    fn seconds(&self, members: u64, parts: u64) -> f64 {
        let (shape, device, windows) = (self.shape, self.device, u64::from(self.windows.count));
        let [lanes, result_lanes] =
            [self.lanes, self.result_lanes].map(|it| if device.is_cpu { 1.0 } else { it as f64 });
        let per_lane =
            if shape.is_channels_last() { 3.0 } else { 6.0 } + if shape.index_bytes() > 0 { 3.0 } else { 0.0 };
        let per_chunk = if shape.is_one_window() { 8.0 } else { 22.0 } + per_lane * lanes;
        let chunks = self.chunks.div_ceil(members * parts).next_multiple_of(BATCH) as f64;
        let joining = f64::from(members.ilog2()) * if device.is_cpu { 100.0 } else { 14.0 + 2.0 * result_lanes };
        let instructions = 110.0 + 4.0 * lanes + 8.0 * result_lanes + chunks * per_chunk + joining;
        // The bytes that neighbouring items read side by side.
        let neighbours = match shape.is_channels_last() {
            true => (self.items / members).min(shape.channels / self.lanes),
            false => members.min(self.row_chunks),
        };
        let adjacent = (neighbours * self.lanes * shape.element_bytes()) as f64;
        let waste = if device.is_cpu { 1.0 } else { 1.05 + 8.0 / adjacent };
        let busy = windows.next_multiple_of(self.items / members) * members * parts;
        let working = seconds(device, busy, instructions, waste * shape.problem.bytes()) - device.launch_seconds();
        // An item of a GPU waits for each batch before it loads the next.
        let waves = (busy as f64 / (1536 * device.compute_units) as f64).max(1.0);
        let waiting = if device.is_cpu { 0.0 } else { waves * chunks / BATCH as f64 * 1800.0 / device.clock_hz };
        device.launch_seconds() + overlapped([working, waiting])
    }
}

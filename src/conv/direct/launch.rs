//! The launches of the direct kernels. The structs mirror those in `kernels/conv/direct/`.

use bytemuck::{Pod, Zeroable};

use super::axis::mapping;
use super::patch::Patch;
use super::seating::{STAGING_LOADS, Seating, group_size};
use super::side::{CHANNEL, Side};
use crate::conv::{Convolution, Direction};
use crate::runtime::{Divisor, Launch, Location, Plan, Program, Scalar};
use crate::tensor::{DataType, Tensor};
use crate::tensor_ops::sum_plans;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Image {
    image_stride: u64,
    strides: [u32; 4],
    lengths: [u32; 3],
    group_channels: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Sweep {
    images: [Image; 2],
    patch_digits: [Divisor; 3],
    seat_digits: [Divisor; 4],
    counts: [u32; 4],
    first_window: [i32; 2],
    plane_terms: [i32; 3],
    plane_down: Divisor,
    padding: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Filter {
    origin: i32,
    strides: [i32; 7],
    terms: [u32; 2],
    source_channels: Divisor,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Gradient {
    patch_set_stride: u64,
    strides: [u32; 6],
    row_dilation: u32,
    block_digits: [Divisor; 3],
}

pub fn plan(seating: &Seating, seconds: f64) -> Plan {
    let mut plan = Plan::new(seating.to_string());
    let (patch, given) = (seating.patch, [Scalar::ALPHA, Scalar::BETA]);
    let (w, at_w) = (&patch.problem.tensors()[Convolution::W], Location::operand(Convolution::W));
    if !patch.is_gradient() {
        plan.launches.push(slide(seating));
    } else if seating.patch_sets() == 1 {
        plan.launches.push(correlate(seating, w, 0, at_w, given));
    } else {
        let valid = "the filter has under 2^31 elements";
        let partial = Tensor::packed_in_order(DataType::F32, w.lengths(), &w.memory_order()).expect(valid);
        let stacked = |tensor: &Tensor, count: u64| {
            let (lengths, strides) =
                ([&[count], tensor.lengths()].concat(), [&[tensor.span()], tensor.strides()].concat());
            Tensor::new(tensor.data_type(), &lengths, &strides).expect(valid)
        };
        let partials = stacked(&partial, seating.patch_sets());
        let at_partials = plan.reserve(partials.bytes());
        plan.launches.push(correlate(seating, &partial, partial.span(), at_partials, [Scalar::ONE, Scalar::ZERO]));
        plan.append(sum_plans(&partials, &stacked(w, 1), patch.device).swap_remove(0), &[at_partials, at_w], &given);
    }
    Plan { seconds, ..plan }
}

fn slide(seating: &Seating) -> Launch {
    let Patch { problem, source, target, .. } = *seating.patch;
    let w = &problem.tensors()[Convolution::W];
    let [filter, channel, plane, row, column] = std::array::from_fn(|axis| w.strides()[axis] as i64);
    let (origin, channels, [plane, row, column]) = match problem.direction() {
        Direction::Forward => (0, [filter, channel], [plane, row, column]),
        _ => {
            let [depth, height, width] = problem.axes().map(|axis| axis.taps - 1);
            (w.offset_of(&[0, 0, depth, height, width]), [channel, filter], [-plane, -row, -column])
        }
    };
    let group = filter * problem.group_filters() as i64;
    let [lane, group, target_channel, source_channel] = in_lanes(seating.patch, group, channels);
    let strides = [lane, group, target_channel, source_channel, plane, row, column];
    let filter = Filter {
        origin: origin as i32,
        strides: strides.map(|stride| stride as i32),
        terms: [seating.patch.terms(), seating.staged_terms()].map(|count| count as u32),
        source_channels: Divisor::new(source.group_channels),
    };
    let program = seating.patch.program("conv/direct/slide.cl");
    let program = program.flag("ONE_TERM", seating.patch.terms() == 1).define("SLOT_PITCH", seating.slot_pitch());
    let program =
        program.define("STAGING_LOADS", STAGING_LOADS).define("RUN_PASSES", seating.patch.run_passes().unwrap_or(0));
    let buffers = [source.operand, Convolution::W, target.operand].map(Location::operand);
    let launch = sweeping(seating, program, "slide", buffers).value(filter).local(seating.local_bytes());
    launch.float(Scalar::ALPHA).float(Scalar::BETA).stage()
}

fn correlate(
    seating: &Seating,
    dw: &Tensor,
    patch_set_stride: u64,
    at: Location,
    [alpha, beta]: [Scalar; 2],
) -> Launch {
    let patch @ Patch { problem, source, target, .. } = seating.patch;
    let [filter, channel, plane, row, column] = std::array::from_fn(|axis| dw.strides()[axis] as i64);
    let [lane, _, filter, channel] = in_lanes(patch, filter, [filter, channel]);
    let gradient = Gradient {
        patch_set_stride,
        strides: [lane, filter, channel, plane, row, column].map(|stride| stride as u32),
        row_dilation: problem.axes()[1].dilation as u32,
        block_digits: [source.blocks(), patch.groups(), patch.row_blocks].map(Divisor::new),
    };
    let program = patch.program("conv/direct/correlate.cl");
    let program = program.define("OUTPUT", dw.data_type()).define("SHARED_SUMS", seating.shared_sums());
    let buffers = [Location::operand(source.operand), Location::operand(target.operand), at];
    sweeping(seating, program, "correlate", buffers).value(gradient).float(alpha).float(beta)
}

/// Turns the filter's strides into those of a lane, and of a group, a target channel and a source channel as the
/// kernels count them.
fn in_lanes(patch: &Patch, group: i64, [target, source]: [i64; 2]) -> [i64; 4] {
    let lanes = [patch.group_lanes(), patch.target.lanes, patch.source.lanes].map(|lanes| lanes as i64);
    let lane = match lanes {
        [1, 1, _] => source,
        [1, ..] => target,
        _ => group,
    };
    [lane, group * lanes[0], target * lanes[1], source * lanes[2]]
}

/// A launch with the arguments that both kernels start with.
fn sweeping(seating: &Seating, program: Program, kernel: &'static str, buffers: [Location; 3]) -> Launch {
    let patch @ Patch { problem, source, target, rows, columns, .. } = seating.patch;
    let image = |side: &Side| Image {
        image_stride: side.tensor.strides()[0],
        strides: [CHANNEL, 2, 3, 4]
            .map(|axis| if axis == CHANNEL { side.channel_stride() } else { side.tensor.strides()[axis] } as u32),
        lengths: std::array::from_fn(|axis| side.tensor.lengths()[2 + axis] as u32),
        group_channels: side.group_channels as u32,
    };
    let depth = problem.axes()[0];
    let (plane_up, plane_down, plane_lead) = mapping(depth, problem.direction() == Direction::BackwardData);
    let sweep = Sweep {
        images: [source, target].map(image),
        patch_digits: [columns.patches, rows.patches, target.tensor.lengths()[2]].map(Divisor::new),
        seat_digits: [seating.adjacent, seating.slots, seating.block_sets(), target.blocks()].map(Divisor::new),
        counts: [seating.teams(), seating.rounds, patch.count(), patch.blocks()].map(|count| count as u32),
        first_window: [columns.origin as i32, rows.origin as i32],
        plane_terms: [plane_up as i32, depth.dilation as i32, plane_lead as i32],
        plane_down: Divisor::new(plane_down),
        padding: 0,
    };
    let items = group_size(patch.device);
    let launch = Launch::new(program.define("ITEMS", items), kernel, seating.groups(), items);
    let launch = buffers.into_iter().fold(launch, Launch::buffer).value(sweep);
    // A gradient's groups mostly run at once, and gained nothing in reverse.
    if patch.is_gradient() { launch.irreversible() } else { launch.reversible(patch.device) }
}

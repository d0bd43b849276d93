//! Tensors of more than 2^31 elements. A CPU would take minutes over them, so it gets the same tests in small.
//!
//! Inputs repeat a short pattern of integers. Sums are then exact, and an index that wraps meets other values.

use std::sync::{LazyLock, Mutex};

use MIOpen::conv::{Convolution, Direction, Window};
use MIOpen::gemm::{Gemm, Geometry};
use MIOpen::pooling::{self, Mode};
use MIOpen::runtime::{Buffer, Call};
use MIOpen::solver::{Access, Problem, Request, candidates};
use MIOpen::tensor::{DataType, Tensor};
use MIOpen::verify::{HostTensor, Reference};

use crate::common::{Layout, STREAM, queue};
use crate::devices::{h100, mi100};
use crate::pooling::Layer;

const PERIOD: u64 = 251;

static PATTERN: LazyLock<[f64; PERIOD as usize]> = LazyLock::new(|| {
    let mut random = fastrand::Rng::with_seed(1);
    std::array::from_fn(|_| random.i8(-1..=1).into())
});

fn sized<T>(large: T, small: T) -> T {
    let device = queue().capabilities();
    if !device.is_cpu && device.max_buffer_bytes >= 10 << 30 { large } else { small }
}

fn host_copy(data_type: DataType, values: impl ExactSizeIterator<Item = f64>) -> Vec<u8> {
    let (mut host, mut values) =
        (HostTensor::poisoned(Tensor::packed(data_type, &[values.len() as u64]).unwrap()), values);
    host.fill_with(|| values.next().unwrap());
    host.bytes[..host.tensor.bytes() as usize].into()
}

/// Runs the default plan, and checks the output at its ends and at `samples` places, half of them near its end.
fn check<P: Problem>(problem: &P, samples: u64, expected: impl Fn(usize, &[u64]) -> f64) {
    static MEMORY: Mutex<()> = Mutex::new(());
    let _alone = MEMORY.lock();
    let operands = problem.operands();
    let buffers = Vec::from_iter(operands.iter().map(|operand| {
        let Some(tensor) = &operand.tensor else { return Buffer::new(queue(), 0).unwrap() };
        let values = if operand.access == Access::Read { &PATTERN[..] } else { &[f64::NAN] };
        Buffer::repeating(queue(), &host_copy(tensor.data_type(), values.iter().copied()), tensor.bytes()).unwrap()
    }));
    let references = Vec::from_iter(buffers.iter().map(Buffer::as_ref));
    STREAM.run(problem, &Request::default(), &Call::new(&references, &[1.0, 0.0])).unwrap();

    let output = operands.iter().position(|operand| operand.access != Access::Read).unwrap();
    let tensor = operands[output].tensor.as_ref().unwrap();
    let (last, size, mut random) = (tensor.elements() - 1, tensor.data_type().size(), fastrand::Rng::with_seed(2));
    let places = (0..samples).map(|sample| last - random.u64(..=if sample % 2 == 0 { last / 100 } else { last }));
    for at in places.chain([0, last]).map(|index| tensor.coordinates_of(index)) {
        let start = tensor.offset_of(&at) * size;
        let got = buffers[output].read_range(queue(), start..start + size).unwrap();
        // Adding 0 makes -0 positive.
        let right = expected(output, &at) + 0.0;
        assert_eq!(got, host_copy(tensor.data_type(), [right].into_iter()), "{problem}: {at:?} is not {right}");
    }
}

/// A small tensor with the elements of a large one that repeats the pattern: their offsets agree modulo its period.
fn folded(tensor: &Tensor) -> HostTensor {
    let strides = Vec::from_iter(tensor.strides().iter().map(|stride| (stride - 1) % PERIOD + 1));
    let tensor = Tensor::new(tensor.data_type(), tensor.lengths(), &strides).unwrap();
    let values = (0..tensor.span() as usize).map(|offset| PATTERN[offset % PATTERN.len()]);
    HostTensor { bytes: host_copy(tensor.data_type(), values), tensor }
}

fn check_with_reference<P: Reference>(problem: &P, samples: u64) {
    let operands = Vec::from_iter(problem.operands().iter().filter_map(|operand| operand.tensor.as_ref().map(folded)));
    let oracle = problem.oracle(&operands, &[]);
    check(problem, samples, |output, at| oracle(output, at).value);
}

fn product(geometry: Geometry) {
    let element = |matrix, row: u64, column: u64| {
        let [_, row_stride, column_stride] = geometry.strides(matrix);
        PATTERN[((row * row_stride + column * column_stride) % PERIOD) as usize]
    };
    check(&Gemm::new(geometry).unwrap(), 50, |_, at| {
        (0..geometry.k).map(|k| element(&geometry.a, at[1], k) * element(&geometry.b, k, at[2])).sum()
    });
}

#[test]
fn gemm_with_any_one_matrix_past_two_to_the_31() {
    let (long, short) = sized((46_500, 72), (65, 8));
    for (data_type, transposed, lengths) in [
        (DataType::F32, [false, false], [long, long, short]),
        (DataType::F32, [true, false], [long, short, long]),
        (DataType::F32, [false, true], [short, long, long]),
        (DataType::Bf16, [true, false], [long, long, short]),
        (DataType::Bf16, [false, false], [long, short, long]),
    ] {
        product(Geometry::packed(data_type, true, transposed, lengths));
    }
}

/// A read past the end of a buffer this large faults a GPU, where a small one would have slack behind it.
#[test]
fn gemm_stays_within_buffers_of_the_exact_size() {
    product(Geometry::packed(DataType::F32, true, [false, true], sized([3072, 7435, 1024], [48, 75, 16])));
}

#[test]
fn thin_gemm_makes_no_copy_of_its_large_factor() {
    for lengths @ [_, n, k] in [[8, 3200, 3200], [1, 1029, 12544]] {
        let geometry = Geometry::packed(DataType::F32, true, [false; 2], lengths);
        product(geometry);
        for device in [queue().capabilities(), &h100(), &mi100()] {
            let default = &candidates(&Gemm::new(geometry).unwrap(), device, &Request::default()).unwrap()[0];
            assert!(default.plan.workspace < n * k, "{default} on {}", device.name);
        }
    }
}

fn convolution(data_type: DataType, layout: Layout, is_depthwise: bool) {
    let (images, channels, side) = sized((130, 1024, 128), (2, 32, 8));
    let groups = if is_depthwise { channels } else { 1 };
    let image = layout.tensor(data_type, &[images, channels, side, side]);
    let filter = layout.tensor(data_type, &[channels, channels / groups, 1, 3]);
    let windows = [Window::UNIT, Window { pad: 1, ..Window::UNIT }];
    for direction in Direction::ALL {
        let problem = Convolution::new(direction, [&image, &filter, &image], &windows, groups).unwrap();
        // Every weight's gradient sums over all images.
        let samples = if direction == Direction::BackwardWeights { 0 } else { 50 };
        check_with_reference(&problem, samples);
    }
}

#[test]
fn convolution_past_two_to_the_31() {
    convolution(DataType::F32, Layout::ChannelsFirst, false);
    convolution(DataType::Bf16, Layout::ChannelsLast, false);
}

#[test]
fn two_channels_under_wide_strides_past_two_to_the_31() {
    let (images, side) = sized((4097, 512), (3, 32));
    let [x, w, y] = [[images, 2, side, side], [2, 2, 8, 8], [images, 2, side / 8, side / 8]]
        .map(|lengths| Tensor::packed(DataType::F16, &lengths).unwrap());
    let windows = [Window { stride: 8, ..Window::UNIT }; 2];
    let problem = Convolution::new(Direction::Forward, [&x, &w, &y], &windows, 1).unwrap();
    check_with_reference(&problem, 50);
}

#[test]
fn depthwise_convolution_past_two_to_the_31() {
    convolution(DataType::F32, Layout::ChannelsLast, true);
}

#[test]
fn pooling_past_two_to_the_31() {
    let lengths = sized([130, 1024, 128, 128], [2, 8, 16, 16]);
    for layout in [Layout::ChannelsFirst, Layout::ChannelsLast] {
        // Both x and y are large under the first. Dividing by these volumes is exact.
        for layer in [Layer::new(Mode::AverageInclusive, &lengths, [2, 1, 1]), Layer::global(Mode::Average, &lengths)] {
            let layer = Layer { data_type: DataType::Bf16, layouts: [layout; 3], ..layer };
            for direction in [pooling::Direction::Forward, pooling::Direction::Backward] {
                check_with_reference(&layer.problem(direction), 50);
            }
        }
    }
}

//! The GEMM exports: arguments, IDs, workspaces and events.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use MIOpen::capi::miopenDataType_t::*;
use MIOpen::capi::*;
use MIOpen::runtime::{Buffer, Device, Queue};
use MIOpen::tensor::{DataType, Tensor};
use MIOpen::verify::HostTensor;
use opencl3::event::{CL_COMPLETE, Event, create_user_event, set_user_event_status};

use crate::api::*;
use crate::common::{for_all, queue};

/// A `cl_mem`, an offset, and a leading dimension or size.
type Place = (*mut c_void, usize, usize);

/// The arguments of `xgemm<float>`, free to be spoiled.
#[derive(Clone, Copy)]
struct Xgemm<'a> {
    lengths: [usize; 3],
    scalars: [f32; 2],
    matrices: [Place; 3],
    workspace: Place,
    queue: *mut c_void,
    wait_for: &'a [*mut c_void],
    event: *mut *mut c_void,
    id: i32,
}

impl Xgemm<'_> {
    /// Row-major and packed.
    fn new(lengths @ [_, n, k]: [usize; 3], [a, b, c]: [&Buffer; 3]) -> Self {
        let matrices = [(memory(a), 0, k), (memory(b), 0, n), (memory(c), 0, n)];
        let (workspace, queue) = ((null_mut(), 0, 0), queue().raw());
        Self { lengths, scalars: [1.0, 0.0], matrices, workspace, queue, wait_for: &[], event: null_mut(), id: -1 }
    }

    #[rustfmt::skip]
    fn call(mut self) -> miopengemmStatus_t {
        let Self { lengths: [m, n, k], scalars: [alpha, beta], matrices: [a, b, c], workspace: w, wait_for, .. } = self;
        unsafe {
            xgemm_float(false, false, false, m, n, k, alpha, a.0, a.1, a.2, b.0, b.1, b.2, beta, c.0, c.1, c.2,
                w.0, w.1, w.2, &mut self.queue, wait_for.len() as u32, wait_for.as_ptr(), self.event, self.id)
        }
    }

    /// Gives the ID.
    #[track_caller]
    fn run(self) -> i32 {
        succeeded(self.call())
    }
}

#[track_caller]
fn succeeded(status: miopengemmStatus_t) -> i32 {
    assert!(status.success && status.ID >= 0, "{}", last_error());
    status.ID
}

#[track_caller]
fn failed(status: miopengemmStatus_t, words: &str) {
    assert_eq!(status, miopengemmStatus_t { success: false, ID: -1 }, "expected: {words}");
    assert!(last_error().contains(words), "{:?} lacks {words:?}", last_error());
}

const A: [f32; 4] = [1.0, 2.0, 3.0, 4.0];
const A_SQUARED: [f32; 4] = [7.0, 10.0, 15.0, 22.0];

#[test]
#[rustfmt::skip]
fn every_export_passes_its_arguments_on() {
    let types = [miopenFloat, miopenDouble, miopenHalf, miopenBFloat16];
    for_all(1, proptest::num::u64::ANY, |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        for (export, data_type) in [0, 0, 1, 1, 2, 3, 4].into_iter().zip([0, 1, 0, 1, 2, 3, 0].map(|it| types[it])) {
            let ([major, ta, tb], [m, n, k]) = ([(); 3].map(|()| random.bool()), [(); 3].map(|()| random.usize(2..9)));
            let batch = if export == 4 { 3 } else { 1 };
            // The offset, the leading dimension, and the strides between batches, rows and columns.
            let [a, b, c] = [(ta, m, k), (tb, k, n), (false, m, n)].map(|(transposed, rows, columns)| {
                let leading = if transposed == major { columns } else { rows } + random.usize(..3);
                let [row, column] = if transposed == major { [leading, 1] } else { [1, leading] };
                (random.usize(..9), leading, [100 + random.usize(..3), row, column])
            });
            let at = |(offset, _, strides): (usize, usize, [usize; 3]), index: [usize; 3]| {
                [(offset + (0..3).map(|axis| index[axis] * strides[axis]).sum::<usize>()) as u64]
            };
            let tensor = Tensor::packed(DataType::from(data_type), &[320]).unwrap();
            let mut hosts = [(); 3].map(|()| HostTensor::poisoned(tensor.clone()));
            hosts.iter_mut().for_each(|host| host.fill_with(|| random.i32(1..4).into()));
            let buffers = hosts.each_ref().map(|host| Buffer::with_contents(queue(), &host.bytes).unwrap());
            let ([am, bm, cm], mut raw, none) = (buffers.each_ref().map(memory), queue().raw(), null_mut());

            macro_rules! call {
                ($function:ident, [$($first:expr)?], [$($workspace:expr),*], [$($id:expr)?]) => {
                    $function($($first,)? major, ta, tb, m, n, k, 2.0, am, a.0, a.1, bm, b.0, b.1, -1.0, cm, c.0, c.1,
                        $($workspace,)* &mut raw, 0, null(), null_mut(), $($id)?)
                };
            }
            succeeded(unsafe {
                match (export, data_type) {
                    (0, miopenFloat) => call!(xgemm_float, [], [none, 0, 0], [-1]),
                    (0, _) => call!(xgemm_double, [], [none, 0, 0], [-1]),
                    (1, miopenFloat) => call!(gemm0_float, [], [], []),
                    (1, _) => call!(gemm0_double, [], [], []),
                    (2, _) => call!(miopengemmXgemm, [given(data_type)], [none, 0, 0], [-1]),
                    (3, _) => call!(miopengemmGemm0, [given(data_type)], [], []),
                    _ => miopengemmStridedBatched(given(data_type), major, ta, tb, m, n, k, 2.0, am, a.0, a.1, a.2[0],
                        bm, b.0, b.1, b.2[0], -1.0, cm, c.0, c.1, c.2[0], batch, none, 0, 0, &mut raw, 0, null(),
                        null_mut()),
                }
            });

            let mut expected = hosts[2].clone();
            for index @ [p, i, j] in (0..batch * m * n).map(|it| [it / (m * n), it / n % m, it % n]) {
                let sum: f64 = (0..k).map(|l| hosts[0].at(&at(a, [p, i, l])) * hosts[1].at(&at(b, [p, l, j]))).sum();
                expected.set(&at(c, index), 2.0 * sum - hosts[2].at(&at(c, index)));
            }
            assert!(buffers[2].read(queue()).unwrap() == expected.bytes, "export {export} in {data_type:?}");
        }
    });
}

#[test]
fn zeros_follow_the_blas_rules() {
    let (a, nan, c) = (upload(&A), upload(&[f32::NAN; 4]), upload(&[f32::NAN; 4]));
    let product = Xgemm::new([2; 3], [&a, &a, &c]);
    product.run();
    assert_eq!(download(&c), A_SQUARED);
    Xgemm { scalars: [0.0, 2.0], ..Xgemm::new([2; 3], [&nan, &nan, &c]) }.run();
    let no_inputs = [(null_mut(), 0, 0), (null_mut(), 0, 0), product.matrices[2]];
    Xgemm { lengths: [2, 2, 0], scalars: [1.0, 2.0], matrices: no_inputs, ..product }.run();
    assert_eq!(download(&c), A_SQUARED.map(|it| 4.0 * it));
    for lengths in [[0, 2, 2], [2, 0, 2]] {
        let mut event = null_mut();
        Xgemm { lengths, matrices: [(null_mut(), 0, 2); 3], event: &mut event, ..product }.run();
        Event::from(event).wait().unwrap();
    }
}

#[test]
fn an_id_names_a_geometry_and_changes_nothing() {
    let (a, c) = (upload(&[A, A, A].concat()), upload(&[0.0; 16]));
    // No other test has this leading dimension, or frees its ID.
    let mut product = Xgemm::new([2; 3], [&a, &a, &c]);
    product.matrices[2].2 = 13;
    let (id, other) = (product.run(), Xgemm { lengths: [1, 2, 2], ..product }.run());
    assert_ne!(id, other);
    product.matrices[0].1 = 4;
    assert_eq!(Xgemm { scalars: [0.0, 0.0], ..product }.run(), id);
    for (stale, times) in [id, other, i32::MAX, i32::MIN].into_iter().zip(1_u8..) {
        assert_eq!(Xgemm { id: stale, scalars: [1.0, 1.0], ..product }.run(), id);
        assert_eq!([0, 1, 13, 14].map(|at| download(&c)[at]), A_SQUARED.map(|it| it * f32::from(times)));
    }
    free_id(id as usize);
    miopengemmFree(usize::MAX);
    assert_ne!(Xgemm { id, ..product }.run(), id);
    assert_eq!(download(&c)[0], 7.0);
}

#[test]
fn a_workspace_is_used_within_its_bounds_only() {
    // So deep a product is split wherever there are many compute units.
    let (lengths @ [m, n, k], size) = ([8, 8, 40_000], 1 << 20);
    let (a, c) = (upload(&vec![1.0; m * k]), upload(&vec![f32::NAN; m * n]));
    for (offset, size) in [(0, size), (3, size), (67, 5)] {
        let workspace = upload(&vec![-1.0; offset + size + 64]);
        Xgemm { workspace: (memory(&workspace), offset, size), ..Xgemm::new(lengths, [&a, &a, &c]) }.run();
        assert_eq!(download(&c), vec![k as f32; m * n]);
        let after = download(&workspace);
        assert!(after[..offset].iter().chain(&after[offset + size..]).all(|&it| it == -1.0));
    }
}

#[test]
fn blocks_of_one_matrix_may_be_the_factors_and_the_product() {
    let whole = upload(&[1.0, 2.0, 0.0, 0.0, 3.0, 4.0, 0.0, 0.0]);
    let [left, right] = [0, 2].map(|offset| (memory(&whole), offset, 4));
    Xgemm { matrices: [left, left, right], ..Xgemm::new([2; 3], [&whole; 3]) }.run();
    assert_eq!(download(&whole), [1.0, 2.0, 7.0, 10.0, 3.0, 4.0, 15.0, 22.0]);
}

#[test]
fn calls_wait_for_their_lists_and_give_events() {
    for own in [false, true].map(sibling_queue) {
        let (a, c, d) = (upload(&A), upload(&[0.0; 4]), upload(&[0.0; 4]));
        let gate = Event::from(create_user_event(queue().raw_context()).unwrap());
        let after = |event: &Event, call: Xgemm| {
            let mut done = null_mut();
            Xgemm { queue: own.raw(), wait_for: &[event.get()], event: &mut done, ..call }.run();
            Event::from(done)
        };
        let squared = after(&gate, Xgemm::new([2; 3], [&a, &a, &c]));
        let nothing = after(&squared, Xgemm::new([0, 2, 2], [&a, &a, &c]));
        let cubed = after(&nothing, Xgemm::new([2; 3], [&c, &a, &d]));
        assert!([&squared, &nothing, &cubed].iter().all(|it| it.command_execution_status().unwrap().0 > CL_COMPLETE));
        set_user_event_status(gate.get(), CL_COMPLETE).unwrap();
        cubed.wait().unwrap();
        assert_eq!(download(&d), [37.0, 54.0, 81.0, 118.0]);
    }
}

#[test]
fn bad_arguments_fail_and_leave_c_and_the_event_alone() {
    let elsewhere = Queue::create(&Device::preferred().unwrap()).unwrap();
    let (a, c, foreign, mut event) = (upload(&A), upload(&A), Buffer::new(&elsewhere, 4096).unwrap(), null_mut());
    let good = Xgemm { event: &mut event, ..Xgemm::new([2; 3], [&a, &a, &c]) };
    for (index, name) in ["a", "b", "c"].into_iter().enumerate() {
        let own = good.matrices[index].0;
        let cases = [
            ((null_mut(), 0, 2), format!("xgemm_float: {name} is null")),
            ((memory(&foreign), 0, 2), format!("{name} belongs to another context")),
            ((own, 1, 2), format!("{name} holds 16 bytes, but 20 are needed")),
            ((own, usize::MAX, 2), format!("{name} holds 16 bytes")),
            ((own, 0, 1), format!("ld{name} is 1")),
            ((own, 0, usize::MAX), "exceed the limit".into()),
        ];
        for (place, words) in cases {
            let mut bad = good;
            bad.matrices[index] = place;
            failed(bad.call(), &words);
        }
        let mut bad = good;
        bad.lengths[index] = usize::MAX;
        failed(bad.call(), "over 2^31 - 1");
    }
    failed(Xgemm { workspace: (memory(&foreign), 0, 1024), ..good }.call(), "the workspace belongs to another context");
    failed(Xgemm { workspace: (memory(&a), 0, usize::MAX), ..good }.call(), "the workspace holds 16 bytes");
    failed(Xgemm { workspace: (memory(&c), 0, 4), ..good }.call(), "the workspace overlaps c");
    failed(Xgemm::new([2; 3], [&a, &c, &c]).call(), "b and c are the same buffer");
    failed(Xgemm { queue: null_mut(), ..good }.call(), "the queue is null");

    let ([a_memory, c_memory], mut raw) = ([&a, &c].map(memory), queue().raw());
    #[rustfmt::skip]
    let batched = |data_type, c_stride, queue, waits| unsafe {
        miopengemmStridedBatched(raw_enum(data_type), false, false, false, 1, 2, 2, 1.0, a_memory, 0, 2, 0, a_memory, 0,
            2, 0, 0.0, c_memory, 0, 2, c_stride, 2, null_mut(), 0, 0, queue, waits, null(), good.event)
    };
    failed(batched(99, 2, &raw mut raw, 0), "dataType is 99");
    failed(batched(miopenInt8 as _, 2, &raw mut raw, 0), "does not take i8");
    failed(batched(1, 1, &raw mut raw, 0), "overlap");
    failed(batched(1, 2, null_mut(), 0), "ptr_queue is null");
    failed(batched(1, 2, &raw mut raw, 1), "event_wait_list is null");
    assert_eq!((download(&c), event), (A.into(), null_mut()));
}

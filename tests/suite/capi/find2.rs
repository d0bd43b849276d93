//! Find 2.0, and saved solutions.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::{null, null_mut};

use MIOpen::capi::*;
use MIOpen::conv::Direction;
use MIOpen::runtime::Buffer;
use MIOpen::runtime::stored_file::digest;

use super::conv::small;
use super::conv_call::{Setup, Shape};
use crate::api::*;
use crate::common::{for_all, queue};

type Solution = Owned<miopenSolution>;

/// A problem with the first `tensors` of its descriptors.
fn problem(setup: &Setup, tensors: usize) -> Owned<miopenProblem> {
    let direction = raw_enum(setup.direction as _);
    let problem =
        Owned::new(|out| unsafe { miopenCreateConvProblem(out, setup.convolution.0, direction) }, miopenDestroyProblem);
    for (id, descriptor) in (1..).zip(&setup.descriptors[..tensors]) {
        ok(unsafe { miopenSetProblemTensorDescriptor(problem.0, raw_enum(id), descriptor.0) });
    }
    problem
}

fn options() -> Owned<miopenFindOptions> {
    Owned::new(|out| unsafe { miopenCreateFindOptions(out) }, miopenDestroyFindOptions)
}

fn find(setup: &Setup, options: miopenFindOptions_t, most: usize) -> Vec<Solution> {
    let (mut found, problem) = (vec![null_mut(); most], problem(setup, 3));
    let count = result(|count| unsafe {
        miopenFindSolutions(setup.handle.0, problem.0, options, found.as_mut_ptr(), count, most)
    });
    found[..count].iter().map(|&solution| Owned::adopt(solution, miopenDestroySolution)).collect()
}

/// In the order Y, W, X.
fn tensors(setup: &Setup) -> [miopenTensorArgument_t; 3] {
    [2, 1, 0].map(|it| miopenTensorArgument_t {
        id: raw_enum(it as i32 + 1),
        descriptor: null_mut(),
        buffer: memory(&setup.buffers[it]),
    })
}

fn workspace_size(solution: &Solution) -> usize {
    result(|out| unsafe { miopenGetSolutionWorkspaceSize(solution.0, out) })
}

fn time(solution: &Solution) -> f32 {
    result(|out| unsafe { miopenGetSolutionTime(solution.0, out) })
}

fn run(solution: &Solution, tensors: &[miopenTensorArgument_t], bytes: usize) -> miopenStatus_t {
    let workspace = Buffer::new(queue(), bytes as u64).unwrap();
    unsafe { miopenRunSolution(handle().0, solution.0, tensors.len(), tensors.as_ptr(), memory(&workspace), bytes) }
}

fn save(solution: &Solution) -> Vec<u8> {
    let mut bytes = vec![0_u8; result(|out| unsafe { miopenGetSolutionSize(solution.0, out) })];
    ok(unsafe { miopenSaveSolution(solution.0, bytes.as_mut_ptr().cast()) });
    bytes
}

fn load(bytes: &[u8]) -> Result<Solution, miopenStatus_t> {
    let mut solution = null_mut();
    match unsafe { miopenLoadSolution(&mut solution, bytes.as_ptr().cast(), bytes.len()) } {
        miopenStatusSuccess => Ok(Owned::adopt(solution, miopenDestroySolution)),
        status => solution.is_null().then_some(Err(status)).unwrap(),
    }
}

#[test]
fn solutions_run_on_another_handle_after_saving_and_loading() {
    let transposed = Shape { transposed: true, w: vec![4, 8, 3, 3], ..small() };
    for (shape, direction) in
        Direction::ALL.map(|it| (small(), it)).into_iter().chain([(transposed, Direction::Forward)])
    {
        let mut setup = Setup::new(&shape, direction);
        let found = find(&setup, null_mut(), 8);
        setup.check_untouched();
        assert!(time(&found[0]) > 0.0 && found.iter().map(time).is_sorted());
        for solution in found {
            let id = result(|out| unsafe { miopenGetSolutionSolverId(solution.0, out) });
            assert!(setup.arguments().solutions().iter().any(|listed| listed.solution_id == id));
            let loaded = load(&save(&solution)).unwrap();
            assert_eq!((save(&loaded), time(&loaded)), (save(&solution), time(&solution)));
            setup.reset();
            ok(run(&loaded, &tensors(&setup), workspace_size(&loaded)));
            setup.check([1.0, 0.0]);
        }
    }
}

#[test]
fn options_limit_and_order_the_solutions() {
    let (setup, options) = (Setup::new(&small(), Direction::BackwardWeights), options());
    assert_eq!([0, 1].map(|most| find(&setup, options.0, most).len()), [0, 1]);
    ok(unsafe { miopenSetFindOptionResultsOrder(options.0, raw_enum(1)) });
    assert!(find(&setup, options.0, 8).iter().map(workspace_size).is_sorted());
    ok(unsafe { miopenSetFindOptionWorkspaceLimit(options.0, 0) });
    assert_eq!(find(&setup, options.0, 8).iter().map(workspace_size).max(), Some(0));
}

#[derive(Default)]
struct Ledger {
    allocated: Cell<usize>,
    released: Cell<usize>,
    /// The allocator fails once it has given out so many.
    most: Cell<usize>,
}

unsafe extern "C" fn allocate(context: *mut c_void, bytes: usize) -> *mut c_void {
    let ledger = unsafe { &*context.cast::<Ledger>() };
    if ledger.allocated.get() == ledger.most.get() {
        return null_mut();
    }
    ledger.allocated.update(|count| count + 1);
    Buffer::new(queue(), bytes as u64).unwrap().into_raw()
}

unsafe extern "C" fn release(context: *mut c_void, memory: *mut c_void) {
    unsafe { &*context.cast::<Ledger>() }.released.update(|count| count + 1);
    unsafe { opencl3::memory::release_mem_object(memory) }.unwrap();
}

#[test]
fn what_is_not_lent_comes_from_the_allocator_and_goes_back() {
    let (setup, options, ledger) = (Setup::new(&small(), Direction::Forward), options(), Ledger::default());
    let counts = || [&ledger.allocated, &ledger.released].map(Cell::take);
    unsafe {
        ok(miopenSetAllocator(setup.handle.0, Some(allocate), Some(release), (&raw const ledger).cast_mut().cast()));
        ok(miopenSetFindOptionPreallocatedWorkspace(options.0, null_mut(), 0));
        ok(miopenSetFindOptionPreallocatedTensor(options.0, raw_enum(2), memory(&setup.buffers[1])));
    }
    ledger.most.set(2);
    assert_eq!((find(&setup, options.0, 1).len(), counts()), (1, [2, 2]));
    ledger.most.set(1);
    let mut solution = null_mut();
    let status =
        unsafe { miopenFindSolutions(setup.handle.0, problem(&setup, 3).0, options.0, &mut solution, null_mut(), 1) };
    assert_eq!((status, solution, counts()), (miopenStatusAllocFailed, null_mut(), [1, 1]));
}

/// Format 1 of [`small`] forward, on a solver that no release has, with a workspace of 64 bytes.
fn stored() -> Vec<u8> {
    #[rustfmt::skip]
    let words: [u64; 44] = [
        1, 0, 0, 1, 2, 1, 1, 1, 1, 1, 1,
        1, 0, 2, 4, 6, 7, 168, 42, 7, 1,
        1, 0, 8, 4, 3, 3, 36, 9, 3, 1,
        1, 0, 2, 8, 6, 7, 336, 42, 7, 1,
        987_654, 64, 0x3fc0_0000,
    ];
    [b"MIOCLSOL", &words.map(u64::to_le_bytes).concat()[..], b"a variant", b"80363abe12071ac2db52417b7ee031d7"].concat()
}

#[test]
fn format_1_stays_the_same_and_an_unknown_plan_gives_way() {
    let (setup, solution) = (Setup::new(&small(), Direction::Forward), load(&stored()).unwrap());
    assert_eq!((save(&solution), time(&solution), workspace_size(&solution)), (stored(), 1.5, 64));
    refused(run(&solution, &tensors(&setup), 63), "the workspace has 63 bytes, but the solution needs 64");
    setup.check_untouched();
    ok(run(&solution, &tensors(&setup), 64));
    setup.check([1.0, 0.0]);
}

#[test]
fn an_argument_may_bring_its_own_descriptor() {
    let setup = Setup::new(&Shape { x: vec![1, 4, 6, 7], ..small() }, Direction::Forward);
    let (mut descriptors, mut tensors) = (setup.descriptors.each_ref().map(|it| it.0), tensors(&setup));
    (tensors[0].descriptor, tensors[2].descriptor) = (&raw mut descriptors[2], &raw mut descriptors[0]);
    ok(run(&load(&stored()).unwrap(), &tensors, 64));
    setup.check([1.0, 0.0]);
}

#[test]
fn every_truncation_and_flipped_bit_gets_its_status() {
    let whole = stored();
    for at in 0..whole.len() {
        let mut flipped = whole.clone();
        flipped[at] ^= 1 << (at % 8);
        let expected = match at {
            0..8 => [miopenStatusInvalidValue; 2],
            8..16 => [miopenStatusUnknownError, miopenStatusVersionMismatch],
            _ => [miopenStatusUnknownError; 2],
        };
        assert_eq!([&whole[..at], &flipped].map(|bytes| load(bytes).err()), expected.map(Some), "at {at}");
    }
}

#[test]
fn forged_solutions_load_or_fail_cleanly() {
    let (setup, whole) = (Setup::new(&small(), Direction::Forward), stored());
    let no_buffers = tensors(&setup).map(|tensor| miopenTensorArgument_t { buffer: null_mut(), ..tensor });
    for_all(1500, proptest::num::u64::ANY, |seed| {
        let (mut random, mut bytes) = (fastrand::Rng::with_seed(seed), whole[..whole.len() - 32].to_vec());
        for _ in 0..random.usize(1..4) {
            let edge = (1_u64 << random.u32(..64)).wrapping_sub(random.u64(..2));
            let values = [random.u64(..10), random.u64(..10), edge, !edge, random.u64(..)];
            bytes[8 * random.usize(2..45)..][..8].copy_from_slice(&random.choice(values).unwrap().to_le_bytes());
        }
        bytes.truncate(random.usize(16..10 * bytes.len()));
        bytes.extend(digest(&bytes).into_bytes());
        match load(&bytes) {
            Ok(solution) => {
                assert!(load(&save(&solution)).is_ok());
                assert_eq!(run(&solution, &no_buffers, 64), miopenStatusBadParm);
            }
            Err(status) => assert_eq!(status, miopenStatusUnknownError),
        }
    });
}

#[test]
fn bad_arguments_are_refused() {
    let (setup, solution, options) = (Setup::new(&small(), Direction::Forward), load(&stored()).unwrap(), options());
    let (complete, good, handle, x) = (problem(&setup, 3), tensors(&setup), setup.handle.0, setup.descriptors[0].0);
    let (mut found, mut made, short) = (null_mut(), null_mut(), upload(&[0.0]));
    unsafe {
        refused(miopenCreateConvProblem(&mut made, null_mut(), raw_enum(0)), "operatorDesc is null");
        refused(miopenCreateConvProblem(&mut made, setup.convolution.0, raw_enum(3)), "direction is 3");
        for id in [0, 4] {
            refused(miopenSetProblemTensorDescriptor(complete.0, raw_enum(id), x), "id is");
            refused(miopenSetFindOptionPreallocatedTensor(options.0, raw_enum(id), null_mut()), "id is");
            refused(run(&solution, &[miopenTensorArgument_t { id: raw_enum(id), ..good[0] }], 64), "id is");
        }
        refused(miopenSetProblemTensorDescriptor(complete.0, raw_enum(1), null_mut()), "descriptor is null");
        refused(miopenCreateFindOptions(null_mut()), "options is null");
        refused(miopenSetFindOptionTuning(null_mut(), 1), "options is null");
        refused(miopenSetFindOptionWorkspaceLimit(null_mut(), 1), "options is null");
        refused(miopenSetFindOptionPreallocatedWorkspace(null_mut(), null_mut(), 0), "options is null");
        refused(miopenSetFindOptionResultsOrder(options.0, raw_enum(2)), "value is 2");

        let mut find = |handle, problem| miopenFindSolutions(handle, problem, options.0, &mut found, null_mut(), 1);
        refused(find(null_mut(), complete.0), "handle is null");
        refused(find(handle, null_mut()), "problem is null");
        let partial = problem(&setup, 2);
        assert_eq!(find(handle, partial.0), miopenStatusInvalidValue);
        ok(miopenSetProblemTensorDescriptor(partial.0, raw_enum(3), x));
        refused(find(handle, partial.0), "8 filters");
        ok(miopenSetProblemTensorDescriptor(partial.0, raw_enum(3), setup.descriptors[2].0));
        ok(miopenSetFindOptionPreallocatedTensor(options.0, raw_enum(3), memory(&short)));
        refused(find(handle, partial.0), "y holds 4 bytes");
        refused(miopenFindSolutions(handle, complete.0, null_mut(), null_mut(), null_mut(), 1), "solutions is null");

        assert_eq!(run(&solution, &good[..2], 64), miopenStatusInvalidValue);
        refused(
            run(&solution, &[good[0], good[1], miopenTensorArgument_t { buffer: memory(&short), ..good[2] }], 64),
            "x holds",
        );
        refused(miopenRunSolution(handle, solution.0, 3, null(), null_mut(), 0), "tensors is null");
        refused(miopenRunSolution(handle, solution.0, usize::MAX, good.as_ptr(), null_mut(), 0), "cannot hold");
        refused(miopenRunSolution(handle, null_mut(), 3, good.as_ptr(), null_mut(), 0), "solution is null");
        refused(miopenLoadSolution(&mut found, null(), 8), "data is null");
        refused(miopenLoadSolution(null_mut(), c"".as_ptr(), 0), "solution is null");
        refused(miopenSaveSolution(solution.0, null_mut()), "data is null");
        refused(miopenGetSolutionSize(solution.0, null_mut()), "size is null");
        refused(miopenGetSolutionTime(null_mut(), &mut 0.0), "solution is null");
        refused(miopenGetSolutionSolverId(solution.0, null_mut()), "solverId is null");
        refused(miopenGetSolutionWorkspaceSize(solution.0, null_mut()), "workspaceSize is null");
        refused(miopenGetSolverIdConvAlgorithm(0, null_mut()), "no solver has the id 0");
        for status in
            [miopenDestroyProblem(null_mut()), miopenDestroyFindOptions(null_mut()), miopenDestroySolution(null_mut())]
        {
            ok(status);
        }
    }
    assert!(found.is_null() && made.is_null());
    setup.check_untouched();
}

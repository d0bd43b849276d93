//! Buffers as callers make them: read-only, parts of others, or their own memory at any alignment.

use std::ptr;

use MIOpen::error::{Error, Result};
use MIOpen::runtime::{BufferRef, Call};
use MIOpen::solver::Request;
use opencl3::memory::{self, ClMem};

use super::fixtures::*;
use crate::common::{STREAM, queue};

const LENGTH: usize = 4096;

type Floats = memory::Buffer<f32>;

fn create(flags: u64, host: *mut f32) -> Floats {
    Floats::new(unsafe { memory::create_buffer(queue().raw_context(), flags, 4 * LENGTH, host.cast()) }.unwrap())
}

fn borrow(buffer: &Floats) -> BufferRef<'_> {
    unsafe { BufferRef::from_raw(buffer.get()) }
}

fn add_twice(length: usize, buffers: [BufferRef; 2], workspace: BufferRef) -> Result<()> {
    let call = Call::new(&buffers, &[]).with_workspace(workspace, 4 * length as u64);
    STREAM.run(&AddTwice::new(length), &Request::default(), &call).map(drop)
}

#[test]
fn read_only_buffers_serve_as_inputs_only() {
    let fixed = create(memory::CL_MEM_READ_ONLY | memory::CL_MEM_COPY_HOST_PTR, [3.0; LENGTH].as_mut_ptr());
    let (fixed, y) = (borrow(&fixed), filled(queue(), LENGTH, 1.0));
    for (buffers, workspace) in [([y.as_ref(), fixed], BufferRef::NULL), ([fixed, y.as_ref()], fixed)] {
        let refusal = add_twice(LENGTH, buffers, workspace);
        assert!(matches!(&refusal, Err(Error::BadParm(why)) if why.contains("READ_ONLY")), "{refusal:?}");
    }
    add_twice(LENGTH, [fixed, y.as_ref()], BufferRef::NULL).unwrap();
    assert_eq!(common_value(queue(), &y), 7.0);
}

#[test]
fn host_memory_needs_no_more_than_its_elements_alignment() {
    let mut host = vec![3.0; 2 * LENGTH + 2];
    let [x, workspace] = [1, LENGTH + 1].map(|at| create(memory::CL_MEM_USE_HOST_PTR, &raw mut host[at]));
    let y = filled(queue(), LENGTH, 1.0);
    add_twice(LENGTH, [borrow(&x), y.as_ref()], borrow(&workspace)).unwrap();
    assert_eq!(common_value(queue(), &y), 7.0);
}

#[test]
fn a_sub_buffer_has_its_own_start_and_size() {
    let (x, whole) = (filled(queue(), 2 * LENGTH, 3.0), filled(queue(), 3 * LENGTH, 1.0));
    let region = [4 * LENGTH; 2];
    let kind = memory::CL_BUFFER_CREATE_TYPE_REGION;
    let part = unsafe { memory::create_sub_buffer(whole.as_ref().raw(), 0, kind, ptr::from_ref(&region).cast()) };
    let part = Floats::new(part.unwrap());
    assert!(matches!(add_twice(LENGTH + 1, [x.as_ref(), borrow(&part)], BufferRef::NULL), Err(Error::BadParm(_))));
    add_twice(LENGTH, [x.as_ref(), borrow(&part)], BufferRef::NULL).unwrap();
    assert_eq!(crate::api::download(&whole), [[1.0; LENGTH], [7.0; LENGTH], [1.0; LENGTH]].concat());
}

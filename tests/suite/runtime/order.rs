//! The end of memory at which a kernel starts.

use MIOpen::elementwise::copy_plan;
use MIOpen::runtime::{Call, Capabilities, Device, Queue};
use MIOpen::tensor::{DataType, Tensor};

use super::fixtures::{filled, floats_in};
use crate::common::plain_gpu;

const LENGTH: usize = 1 << 15;

/// Runs only the first work-group of a copy, which is told that the others are there, and sees which end it wrote.
fn starts_at_the_end(queue: &Queue, device: &Capabilities, isolated: bool) -> bool {
    let tensor = Tensor::packed(DataType::F32, &[LENGTH as u64]).unwrap();
    let mut plan = copy_plan(&tensor, &tensor, device);
    let launch = &mut plan.launches[0];
    launch.program = launch.program.clone().define("get_num_groups(axis)", launch.groups[0]);
    launch.groups[0] = 1;

    let [from, to] = [1.0, 0.0].map(|value| filled(queue, LENGTH, value));
    let buffers = [from.as_ref(), to.as_ref()];
    queue.execute(&queue.load(&plan).unwrap(), &Call { isolated, ..Call::new(&buffers, &[1.0, 0.0]) }).unwrap();
    let written = floats_in(queue, &to);
    assert_eq!(written[0] + written[LENGTH - 1], 1.0);
    written[0] == 0.0
}

#[test]
fn a_kernel_starts_where_the_last_one_stopped() {
    let queue = Queue::create(&Device::preferred().unwrap()).unwrap();
    let (gpu, cpu) = (plain_gpu(), Capabilities { is_cpu: true, ..plain_gpu() });
    let calls = [(&gpu, false), (&gpu, false), (&gpu, false), (&gpu, true), (&cpu, false), (&gpu, false)];
    let are_reversed = calls.map(|(device, isolated)| starts_at_the_end(&queue, device, isolated));
    assert_eq!(are_reversed, [true, false, true, true, false, true]);
}

//! The gradient of a maximum on a CPU, a channel at a time: the host's half of `kernels/pooling/planes.cl`.

use super::shape::{COORDINATE_LIMIT, Shape, seconds};
use super::{Mode, Pooling};
use crate::runtime::{Capabilities, Divisor, Launch, Plan};
use crate::solver::{Refusal, Solver, needs};
use crate::tensor::DataType;

pub struct Planes;

impl Solver<Pooling> for Planes {
    fn id(&self) -> u64 {
        6
    }

    fn name(&self) -> &'static str {
        "Planes"
    }

    fn plans(&self, problem: &Pooling, device: &Capabilities) -> Result<Vec<Plan>, Refusal> {
        let shape = Shape::narrow(problem)?;
        needs(device.is_cpu, "a GPU needs more items than there are channels")?;
        needs(shape.is_backward() && problem.mode() == Mode::Max, "it only takes the gradient of a maximum")?;
        needs(problem.data_type() == DataType::F32, "it sums in dx, which must be f32")?;
        needs(shape.channels == 1, "the channels are not apart")?;
        let (shape, extents) = (shape.packed()?, problem.index_extents());
        needs(extents.iter().product::<u64>() < COORDINATE_LIMIT, "an index counts 2^30 cells or more")?;
        let program = shape.program("pooling/planes.cl", 1).flag("DEEP", shape.is_deep());
        let [outputs, cells] =
            [shape.axes.map(|axis| axis.output), extents].map(|[_, height, width]| [height, width].map(Divisor::new));
        let launch =
            shape.launch(Launch::new(program, "pool_planes", shape.images, 1), |it| it.value(outputs).value(cells));
        let [inputs, gradients, _] = shape.strides.map(|strides| strides.image as f64);
        let instructions = 150.0 + 0.4 * inputs + if shape.is_deep() { 20.0 } else { 17.0 } * gradients;
        Ok(vec![Plan::single("", launch, seconds(device, shape.images, instructions, problem.bytes()))])
    }
}

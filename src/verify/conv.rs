use super::{Expected, HostTensor, Oracle, Reference};
use crate::conv::{Convolution, Direction, SpatialAxis};

/// Every (input, tap, output) along `axis` that meets `position` of the tensor being computed.
fn meetings(axis: SpatialAxis, direction: Direction, position: u64) -> Vec<[u64; 3]> {
    let (taps, outputs) = match direction {
        Direction::Forward => (0..axis.taps, position..position + 1),
        Direction::BackwardData => (0..axis.taps, 0..axis.output),
        Direction::BackwardWeights => (position..position + 1, 0..axis.output),
    };
    let meet = |tap: u64, output: u64| {
        let input = (output * axis.stride + tap * axis.dilation).checked_sub(axis.pad)?;
        let wanted = direction != Direction::BackwardData || input == position;
        (input < axis.input && wanted).then_some([input, tap, output])
    };
    taps.flat_map(|tap| outputs.clone().filter_map(move |output| meet(tap, output))).collect()
}

impl Reference for Convolution {
    fn oracle<'a>(&'a self, operands: &'a [HostTensor], _: &'a [f64]) -> Oracle<'a> {
        let (direction, channels, filters) = (self.direction(), self.group_channels(), self.group_filters());
        Box::new(move |output, at| {
            // (image, channel within the group, filter)
            let outer: Vec<[u64; 3]> = match direction {
                Direction::Forward => (0..channels).map(|c| [at[0], c, at[1]]).collect(),
                Direction::BackwardData => {
                    (0..filters).map(|k| [at[0], at[1] % channels, at[1] / channels * filters + k]).collect()
                }
                Direction::BackwardWeights => (0..self.batch()).map(|n| [n, at[1], at[0]]).collect(),
            };
            let [depth, height, width] = &[0, 1, 2].map(|axis| meetings(self.axes()[axis], direction, at[2 + axis]));
            let spatial =
                depth.iter().flat_map(|d| height.iter().flat_map(move |h| width.iter().map(move |w| [d, h, w])));
            let inputs = [(output + 1) % 3, (output + 2) % 3];
            Expected::sum(outer.iter().flat_map(|&[n, c, k]| {
                let leading = [[n, k / filters * channels + c], [k, c], [n, k]];
                spatial.clone().map(move |[d, h, w]| {
                    inputs.map(|i| operands[i].at(&[leading[i][0], leading[i][1], d[i], h[i], w[i]])).iter().product()
                })
            }))
        })
    }
}

use std::ptr::{null, null_mut};

use MIOpen::activation::Function;
use MIOpen::batch_norm::Mode;
use MIOpen::capi::miopenActivationMode_t::*;
use MIOpen::capi::miopenBatchNormMode_t::*;
use MIOpen::capi::*;
use MIOpen::conv::{Convolution, Direction, Window};
use MIOpen::fusion::{Fusion, Scalars, Stage};
use MIOpen::tensor::{DataType, Tensor};
use MIOpen::verify::{Data, Trial};
use proptest::prelude::*;
use proptest::sample::select;

use super::api::{activation, assert_near};
use super::{any_lengths, any_pick, check};
use crate::api::*;
use crate::common::*;

fn stage(y: &Tensor, [z, bias, norm]: [bool; 3], mode: Mode, activation: Option<Function>) -> Stage {
    Stage {
        z: z.then(|| y.clone()),
        bias: bias.then(|| Mode::Spatial.parameters(y).unwrap().with_type(y.data_type())),
        norm: norm.then(|| (mode, mode.parameters(y).unwrap())),
        activation,
    }
}

fn trial(problem: Fusion, blend: [f64; 2]) -> Trial<Fusion> {
    let scalars = Scalars { blend, input_alpha: 0.5, z_alpha: -2.0, epsilon: 0.125, activation: [0.625, 1.5, 2.25] };
    Trial::new(problem.owning_y(blend[1] == 0.0), &scalars.list(), Data::Uniform, 1)
}

fn any_function() -> impl Strategy<Value = Option<Function>> {
    select(vec![None, Some(Function::Relu), Some(Function::LeakyRelu), Some(Function::Logistic)])
}

#[test]
fn any_stage_alone() {
    let modes = select(vec![Mode::Spatial, Mode::PerActivation]);
    let cases = (
        any_lengths(3..=5),
        any::<[bool; 3]>(),
        modes,
        any_function(),
        any_float_type(),
        any_layouts(),
        any_blend(),
        any_pick(),
    );
    for_all(4, cases, |(lengths, parts, mode, function, data_type, layouts, blend, pick)| {
        let [x, y] = layouts.map(|layout| layout.tensor(data_type, &lengths));
        check(&trial(Fusion::new(None, [&x, &y], stage(&y, parts, mode, function)).unwrap(), blend), pick);
    });
}

#[test]
fn any_stage_after_any_convolution() {
    let channels = || select(vec![1_u64, 3, 8, 32]);
    let shapes = (channels(), channels(), 1..3_u64, select(vec![5_u64, 8]), 1..4_u64, 1..3_u64, any::<bool>());
    let parts = proptest::array::uniform(proptest::bool::weighted(0.7));
    let cases = (shapes, parts, any_function(), any_float_type(), any_layout(), any_blend(), any_pick());
    for_all(
        4,
        cases,
        |((c, k, groups, side, taps, stride, transposed), parts, function, data_type, layout, blend, pick)| {
            let window = Window { pad: taps / 2, stride, dilation: 1 };
            let length = window.output_length(side, taps);
            let lengths = [[2, c * groups, side, side], [k * groups, c, taps, taps], [2, k * groups, length, length]];
            let tensors = lengths.map(|lengths| layout.tensor(data_type, &lengths));
            let (direction, ends) =
                if transposed { (Direction::BackwardData, [2, 0]) } else { (Direction::Forward, [0, 2]) };
            let convolution = Convolution::new(direction, tensors.each_ref(), &[window; 2], groups).unwrap();
            let [x, y] = ends.map(|index| &tensors[index]);
            let problem = Fusion::new(Some(convolution), [x, y], stage(y, parts, Mode::Spatial, function)).unwrap();
            check_every_solver(&trial(problem, blend), pick);
        },
    );
}

#[test]
fn convolution_to_activation_is_one_kernel() {
    for layout in [Layout::ChannelsFirst, Layout::ChannelsLast] {
        let [x, w, y] = [[4, 32, 16, 16], [64, 32, 1, 1], [4, 64, 16, 16]].map(|it| layout.tensor(DataType::F32, &it));
        let convolution = Convolution::new(Direction::Forward, [&x, &w, &y], &[Window::UNIT; 2], 1).unwrap();
        let launches = all_plans(&convolution)[0].plan.launches.len();
        let stage = stage(&y, [false, true, true], Mode::Spatial, Some(Function::Relu));
        let trial = trial(Fusion::new(Some(convolution), [&x, &y], stage).unwrap(), [1.0, 0.0]);
        let best = &all_plans(&trial.problem)[0];
        assert_eq!((best.solver.name(), best.plan.launches.len()), ("FusedEpilogue", launches));
        check_plan(&trial, best);
    }
}

fn plan_for(input: &Owned<miopenTensorDescriptor>) -> (Owned<miopenFusionPlanDescriptor>, Owned<miopenOperatorArgs>) {
    let vertical = given(miopenFusionDirection_t::miopenVerticalFusion);
    let plan = Owned::new(|out| unsafe { miopenCreateFusionPlan(out, vertical, input.0) }, miopenDestroyFusionPlan);
    (plan, Owned::new(|out| unsafe { miopenCreateOperatorArgs(out) }, miopenDestroyOperatorArgs))
}

fn unit_convolution() -> Owned<miopenConvolutionDescriptor> {
    Owned::new(|out| unsafe { miopenCreateConvolutionDescriptor(out) }, miopenDestroyConvolutionDescriptor)
}

#[test]
fn arguments_may_be_set_before_compiling() {
    let [xd, wd, bd, yd] = [[1, 1, 1, 3], [2, 1, 1, 2], [1, 2, 1, 1], [1, 2, 1, 2]].map(|it| describe_floats(&it));
    let [x, w, b, y] = [&[1.0, 2.0, 4.0][..], &[1.0, 1.0, 1.0, -1.0], &[10.0, 1.5], &[f32::NAN; 4]].map(upload);
    let (handle, convolution, (plan, args)) = (handle(), unit_convolution(), plan_for(&xd));
    let (h, [xm, wm, bm, ym]) = (handle.0, [&x, &w, &b, &y].map(memory));
    unsafe {
        let execute = |yd, ym| miopenExecuteFusionPlan(h, plan.0, xd.0, xm, yd, ym, args.0);
        refused(miopenCompileFusionPlan(h, plan.0), "no operators");
        refused(miopenCreateOpConvForward(plan.0, &mut null_mut(), convolution.0, bd.0), "channels");
        let conv = result(|op| miopenCreateOpConvForward(plan.0, op, convolution.0, wd.0));
        let bias = result(|op| miopenCreateOpBiasForward(plan.0, op, bd.0));
        let relu = result(|op| miopenCreateOpActivationForward(plan.0, op, given(miopenActivationRELU)));
        assert_eq!(result(|op| miopenFusionPlanGetOp(plan.0, 1, op)), bias);
        refused(miopenFusionPlanGetOp(plan.0, 3, &mut null_mut()), "3 operators");
        refused(miopenSetOpArgsBiasForward(args.0, conv, null(), null(), bm), "biasOp is a ConvForward");
        ok(miopenSetOpArgsConvForward(args.0, conv, null(), null(), wm));
        ok(miopenSetOpArgsActivForward(args.0, relu, null(), null(), 0.0, 0.0, 0.0));
        refused(execute(yd.0, ym), "lacks miopenSetOpArgsBiasForward");
        ok(miopenSetOpArgsBiasForward(args.0, bias, null(), null(), bm));

        let algorithm = result(|algorithms| miopenFusionPlanConvolutionGetAlgo(plan.0, 4, &mut 0, algorithms));
        ok(miopenFusionPlanConvolutionSetAlgo(plan.0, given(algorithm)));
        assert_eq!(result(|size| miopenFusionPlanGetWorkSpaceSize(h, plan.0, size, given(algorithm))), 0);
        ok(miopenCompileFusionPlan(h, plan.0));
        refused(execute(xd.0, ym), "outputDesc has lengths");
        refused(execute(yd.0, xm), "in place");
        ok(execute(yd.0, ym));
        assert_near(&y, &[13.0, 16.0, 0.5, 0.0]);

        // The residual is y itself.
        let relu = activation(miopenActivationRELU, 0.0);
        ok(miopenConvolutionBiasActivationForward(
            h,
            scalar(&2.0),
            xd.0,
            xm,
            wd.0,
            wm,
            convolution.0,
            given(algorithm),
            null_mut(),
            0,
            scalar(&3.0),
            yd.0,
            ym,
            bd.0,
            bm,
            relu.0,
            yd.0,
            ym,
        ));
    }
    assert_near(&y, &[55.0, 70.0, 1.0, 0.0]);
}

#[test]
fn a_sequence_that_does_not_fuse_runs_in_turn() {
    let [xd, wd, bd, yd] = [[1, 1, 1, 3], [1, 1, 1, 2], [1, 1, 1, 1], [1, 1, 1, 2]].map(|it| describe_floats(&it));
    let [x, w, b, y] = [&[1.0, -2.0, 4.0][..], &[1.0, -3.0], &[10.0], &[f32::NAN; 2]].map(upload);
    let (handle, convolution, (plan, args)) = (handle(), unit_convolution(), plan_for(&xd));
    unsafe {
        let abs = || result(|op| miopenCreateOpActivationForward(plan.0, op, given(miopenActivationABS)));
        ok(miopenSetOpArgsActivForward(args.0, abs(), scalar(&2.0), null(), 0.0, 0.0, 0.0));
        let conv = result(|op| miopenCreateOpConvForward(plan.0, op, convolution.0, wd.0));
        ok(miopenSetOpArgsConvForward(args.0, conv, null(), null(), memory(&w)));
        ok(miopenSetOpArgsActivForward(args.0, abs(), null(), null(), 0.0, 0.0, 0.0));
        let bias = result(|op| miopenCreateOpBiasForward(plan.0, op, bd.0));
        ok(miopenCompileFusionPlan(handle.0, plan.0));
        for (beta, expected) in [(0.0, [20.0, 30.0]), (2.0, [60.0, 90.0])] {
            ok(miopenSetOpArgsBiasForward(args.0, bias, null(), scalar(&beta), memory(&b)));
            ok(miopenExecuteFusionPlan(handle.0, plan.0, xd.0, memory(&x), yd.0, memory(&y), args.0));
            assert_near(&y, &expected);
        }
    }
}

#[test]
fn batch_norm_with_activation_in_every_pass() {
    let (handle, shape, parameters) = (handle(), describe_floats(&[2, 1, 1, 1]), describe_floats(&[1, 1, 1, 1]));
    let [x, y, dy] = [[1.0, 7.0], [f32::NAN; 2], [2.0, 3.0]].map(|values| upload(&values));
    let numbers = [10.0, 1.0, 2.0, 2.0, f32::NAN, f32::NAN, f32::NAN, f32::NAN].map(|value| upload(&[value]));
    let [scale, bias, mean, variance, saved_mean, saved_inverse, dscale, dbias] = numbers.each_ref().map(memory);
    let (mode, leaky, [xm, ym, dym]) =
        (given(miopenBNSpatial), given(miopenActivationLEAKYRELU), [&x, &y, &dy].map(memory));
    let [training, inference, backward, alone] = [(); 4].map(|()| plan_for(&shape));
    unsafe {
        let run = |(plan, args): &(Owned<_>, Owned<_>), from, expected: [f32; 2]| {
            ok(miopenCompileFusionPlan(handle.0, plan.0));
            ok(miopenExecuteFusionPlan(handle.0, plan.0, shape.0, from, shape.0, ym, args.0));
            assert_near(&y, &expected);
        };
        let norm = result(|op| miopenCreateOpBatchNormForward(training.0.0, op, mode, true));
        let set = |mean| {
            let args = training.1.0;
            miopenSetOpArgsBatchNormForward(
                args,
                norm,
                null(),
                null(),
                scale,
                bias,
                saved_mean,
                saved_inverse,
                mean,
                variance,
                0.25,
                16.0,
            )
        };
        refused(set(null_mut()), "runningMean");
        ok(set(mean));
        let norm = result(|op| miopenCreateOpBatchNormInference(inference.0.0, op, mode, parameters.0));
        ok(miopenSetOpArgsBatchNormInference(inference.1.0, norm, null(), null(), scale, bias, mean, variance, 3.0));
        for (plan, args) in [&training, &inference] {
            let op = result(|op| miopenCreateOpActivationForward(plan.0, op, leaky));
            ok(miopenSetOpArgsActivForward(args.0, op, null(), null(), 0.5, 0.0, 0.0));
        }
        let norm = result(|op| miopenCreateOpBatchNormBackward(backward.0.0, op, mode));
        ok(miopenSetOpArgsBatchNormBackward(
            backward.1.0,
            norm,
            null(),
            null(),
            xm,
            scale,
            bias,
            dscale,
            dbias,
            saved_mean,
            saved_inverse,
        ));
        for (plan, args) in [&backward, &alone] {
            let op = result(|op| miopenCreateOpActivationBackward(plan.0, op, leaky));
            ok(miopenSetOpArgsActivBackward(args.0, op, null(), null(), ym, null(), 0.5, 0.0, 0.0));
        }
        run(&training, xm, [-2.5, 7.0]);
        run(&inference, xm, [-2.0, 16.0]);
        run(&backward, dym, [-1.28, 1.28]);
        run(&alone, dym, [1.0, 3.0]);
    }
    for (buffer, expected) in numbers.iter().zip([10.0, 1.0, 2.5, 6.0, 4.0, 0.2, 1.2, 4.0]) {
        assert_near(buffer, &[expected]);
    }
}

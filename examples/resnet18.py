"""Classifies an image with a pretrained ResNet-18, every layer of which runs through the C API.

    pip install huggingface_hub safetensors pillow
    python3 examples/resnet18.py photo.jpg

With `--compare`, which needs `timm`, it also holds the logits against PyTorch's.
"""

import argparse
import ctypes as c
import sys
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from PIL import Image
from safetensors.numpy import load_file

from miopen_cl import raw
from miopen_cl._objects import Convolution, Handle, Pooling, Tensor
from miopen_cl._opencl import Buffer

MODEL = "timm/resnet18.a1_in1k"
Floats = NDArray[np.float32]


@dataclass
class OnDevice:
    descriptor: Tensor
    buffer: Buffer

    @property
    def both(self) -> tuple[Tensor, Buffer]:
        return self.descriptor, self.buffer


def created(function: Any, *arguments: Any) -> c.c_void_p:
    function(c.byref(made := c.c_void_p()), *arguments)
    return made


class Network:
    """Null alphas and betas mean 1 and 0."""

    def __init__(self, weights: dict[str, Floats]) -> None:
        self.handle = Handle()
        # Vectors become 1xCx1x1, and the classifier becomes a 1x1 convolution.
        shapes = {1: lambda w: w[None, :, None, None], 2: lambda w: w[:, :, None, None], 4: lambda w: w}
        self.weights = {name: self.upload(shapes[w.ndim](w)) for name, w in weights.items() if w.ndim}
        self.relu = created(raw.miopenCreateActivationDescriptor)
        raw.miopenSetActivationDescriptor(self.relu, raw.miopenActivationRELU, 0, 0, 0)

    def empty(self, shape: tuple[int, ...]) -> OnDevice:
        descriptor = Tensor("float32", shape, tuple(prod(shape[axis + 1 :]) for axis in range(len(shape))))
        return OnDevice(descriptor, Buffer(self.handle.queue, descriptor.size()))

    def upload(self, array: Floats) -> OnDevice:
        tensor = self.empty(array.shape)
        tensor.buffer.write(np.ascontiguousarray(array))
        return tensor

    def convolve(self, x: OnDevice, name: str, norm: str | None, stride: int = 1, relu: bool = False) -> OnDevice:
        """A convolution, then batch norm or a bias, then perhaps ReLU: one fusion plan, and one kernel."""
        w = self.weights[name + ".weight"]
        window = Convolution(2, w.descriptor.shape[-1] // 2, stride, 1, 1)
        y = self.empty(window.output_shape(x.descriptor, w.descriptor))
        plan = created(raw.miopenCreateFusionPlan, raw.miopenVerticalFusion, x.descriptor)
        arguments, operator = created(raw.miopenCreateOperatorArgs), c.c_void_p()

        raw.miopenCreateOpConvForward(plan, c.byref(operator), window, w.descriptor)
        raw.miopenSetOpArgsConvForward(arguments, operator, None, None, w.buffer)
        if norm:
            parts = [self.weights[f"{norm}.{part}"] for part in ("weight", "bias", "running_mean", "running_var")]
            raw.miopenCreateOpBatchNormInference(plan, c.byref(operator), raw.miopenBNSpatial, parts[0].descriptor)
            raw.miopenSetOpArgsBatchNormInference(arguments, operator, None, None, *(it.buffer for it in parts), 1e-5)
        else:
            bias = self.weights[name + ".bias"]
            raw.miopenCreateOpBiasForward(plan, c.byref(operator), bias.descriptor)
            raw.miopenSetOpArgsBiasForward(arguments, operator, None, None, bias.buffer)
        if relu:
            raw.miopenCreateOpActivationForward(plan, c.byref(operator), raw.miopenActivationRELU)
            raw.miopenSetOpArgsActivForward(arguments, operator, None, None, 0, 0, 0)

        raw.miopenCompileFusionPlan(self.handle, plan)
        raw.miopenExecuteFusionPlan(self.handle, plan, *x.both, *y.both, arguments)
        raw.miopenDestroyOperatorArgs(arguments)
        raw.miopenDestroyFusionPlan(plan)
        return y

    def pool(self, x: OnDevice, window: Pooling) -> OnDevice:
        y = self.empty(window.output_shape(x.descriptor))
        raw.miopenPoolingForward(self.handle, window, None, *x.both, None, *y.both, False, None, 0)
        return y

    def block(self, x: OnDevice, name: str) -> OnDevice:
        shrinks = name + ".downsample.0.weight" in self.weights
        y = self.convolve(x, name + ".conv1", name + ".bn1", stride=1 + shrinks, relu=True)
        y = self.convolve(y, name + ".conv2", name + ".bn2")
        if shrinks:
            x = self.convolve(x, name + ".downsample.0", name + ".downsample.1", stride=2)
        raw.miopenOpTensor(self.handle, raw.miopenTensorOpAdd, None, *y.both, None, *x.both, None, *y.both)
        raw.miopenActivationForward(self.handle, self.relu, None, *y.both, None, *y.both)
        return y

    def classify(self, image: Floats) -> Floats:
        """The logits and the probabilities."""
        x = self.convolve(self.upload(image), "conv1", "bn1", stride=2, relu=True)
        x = self.pool(x, Pooling(2, "max", 3, 1, 2))
        for index in range(8):
            x = self.block(x, f"layer{1 + index // 2}.{index % 2}")
        x = self.convolve(self.pool(x, Pooling(2, "average", x.descriptor.shape[2:], 0, 1)), "fc", None)
        results = np.empty((2, x.descriptor.shape[1]), np.float32)
        x.buffer.read(results[0])
        raw.miopenSoftmaxForward(self.handle, None, *x.both, None, *x.both)
        x.buffer.read(results[1])
        return results


def prepared(path: str) -> Floats:
    """The middle of the image at 224x224, scaled as in training."""
    image = Image.open(path).convert("RGB")
    (width, height), side = image.size, 0.95 * min(image.size)
    box = (width - side) / 2, (height - side) / 2, (width + side) / 2, (height + side) / 2
    pixels = np.asarray(image.resize((224, 224), Image.Resampling.BICUBIC, box)) / 255
    scaled: Floats = ((pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).astype(np.float32)
    return scaled.transpose(2, 0, 1)[None]


def agrees_with_pytorch(image: Floats, logits: Floats) -> bool:
    import timm
    import torch

    expected = timm.create_model("hf_hub:" + MODEL, pretrained=True).eval()(torch.from_numpy(image))[0].detach().numpy()
    error = float(np.abs(logits - expected).max() / np.abs(expected).max())
    print(f"PyTorch sees {timm.data.ImageNetInfo().index_to_description(int(expected.argmax()))}.")
    print(f"Its logits differ from ours by {error:.1e} of the largest.")
    return error <= 1e-4


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("image")
    parser.add_argument("--compare", action="store_true")
    options = parser.parse_args()
    image = prepared(options.image)
    logits, probabilities = Network(load_file(hf_hub_download(MODEL, "model.safetensors"))).classify(image)
    for index in np.argsort(-logits)[:5]:
        print(f"ImageNet class {index:3}: {probabilities[index]:.1%}")
    sys.exit(options.compare and not agrees_with_pytorch(image, logits))

"""The calls of one ResNet-50 training step, each with how often it is made. The optimiser is left out."""

from collections import Counter

from ..jobs import Conv, Gemm, Job, Pool
from .cases import Layer, LayerJob

_CLASSES = 1000


def training_step(batch: int, layout: str) -> Counter[Job]:
    step: Counter[Job] = Counter()

    def layer(operation: str, channels: int, side: int) -> None:
        case = Layer(operation, (batch, channels, side, side))
        for direction in case.directions:
            step[LayerJob("resnet50", case, "f32", layout, direction)] += 1

    def convolve(c: int, side: int, k: int, taps: int, stride: int, then: str) -> None:
        window = (taps,) * 2, (stride,) * 2, (taps // 2,) * 2, (1, 1)
        case = Conv(f"conv-{c}x{side}-{k}x{taps}-s{stride}", batch, c, (side, side), k, *window, 1)
        # The image needs no gradient.
        for direction in ("forward", "weights", "data")[: 2 + (c > 3)]:
            step[Job("resnet50", case, "f32", layout, direction)] += 1
        layer(then, k, side // stride)

    def pool(mode: str, channels: int, side: int, window: int, stride: int, pad: int) -> None:
        case = Pool(f"{mode}-pool", mode, batch, channels, *((value, value) for value in (side, window, stride, pad)))
        step.update(
            Job("resnet50", case, "f32", layout, it) for it in ("indices" if mode == "max" else "forward", "backward")
        )

    convolve(3, 224, 64, 7, 2, "norm_relu")
    pool("max", 64, 112, 3, 2, 1)
    channels, side = 64, 56
    for width, blocks in (64, 3), (128, 4), (256, 6), (512, 3):
        for block in range(blocks):
            stride = 2 if block == 0 and width > 64 else 1
            convolve(channels, side, width, 1, 1, "norm_relu")
            convolve(width, side, width, 3, stride, "norm_relu")
            convolve(width, side // stride, 4 * width, 1, 1, "norm")
            if block == 0:
                convolve(channels, side, 4 * width, 1, stride, "norm")
            # The two branches' gradients are summed at the input, and their results at the output.
            layer("add", channels, side)
            channels, side = 4 * width, side // stride
            layer("add", channels, side)
            layer("relu", channels, side)
    pool("average", channels, side, side, 1, 0)
    for m, n, k, trans in (
        (_CLASSES, batch, channels, "TN"),
        (channels, batch, _CLASSES, "NN"),
        (channels, _CLASSES, batch, "NT"),
    ):
        step[Job("resnet50", Gemm(f"classifier-{trans}", m, n, k, trans), "f32", "", "")] += 1
    layer("bias", _CLASSES, 1)
    layer("softmax", _CLASSES, 1)
    return step

"""Mixed precision on any processor that has it, and the gradients that make it pay on a CPU."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

STRIP = 3  # the widest depthwise kernel for whose gradient oneDNN has a quick routine


def mixed_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda" or _cpu_has_bfloat16())


def _cpu_has_bfloat16() -> bool:
    return bool(torch.cpu._is_avx512_bf16_supported())


def quicken_depthwise(net: nn.Module) -> None:
    """Gives the depthwise layers the same gradients by a way that is several times quicker on a CPU."""
    for layer in net.modules():
        if type(layer) is nn.Conv2d and layer.groups == layer.in_channels > 1 and layer.bias is None:
            layer.__class__ = _Depthwise


class _Depthwise(nn.Conv2d):
    def forward(self, input: Tensor) -> Tensor:
        output: Tensor = _DepthwiseFunction.apply(input, self.weight.to(input.dtype), self.stride)
        return output


class _DepthwiseFunction(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, maps: Tensor, kernel: Tensor, stride: tuple[int, int]) -> Tensor:
        ctx.save_for_backward(maps, kernel)
        ctx.stride = stride
        return F.conv2d(maps, kernel, None, stride, kernel.shape[3] // 2, 1, len(kernel))

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None]:
        (maps, kernel), side = ctx.saved_tensors, ctx.saved_tensors[1].shape[3]
        gradient = gradients[0].contiguous(memory_format=torch.channels_last)

        def backward(gradient: Tensor, maps: Tensor, kernel: Tensor, padding: int, wanted: int) -> Tensor:
            settings = (
                ctx.stride,
                [padding] * 2,
                [1, 1],
                False,
                [0, 0],
                len(kernel),
                [wanted == 0, wanted == 1, False],
            )
            result: Tensor = torch.ops.aten.convolution_backward(gradient, maps, kernel, None, *settings)[wanted]
            return result

        # With a stride, only FP32 has a quick routine.
        exact = maps.dtype if ctx.stride == (1, 1) else torch.float32
        to_maps = backward(gradient.to(exact), maps.to(exact), kernel.to(exact), side // 2, 0).to(maps.dtype)
        if side == STRIP:
            return to_maps, backward(gradient, maps, kernel, side // 2, 1), None
        padded, to_kernel = F.pad(maps, [side // 2] * 4), torch.empty_like(kernel)
        rows, columns = (step * (size - 1) for step, size in zip(ctx.stride, gradient.shape[2:], strict=True))
        for left in range(0, side - 1, STRIP - 1):
            strip = padded[:, :, : rows + side, left : left + columns + STRIP]
            strip = strip.contiguous(memory_format=torch.channels_last)
            to_kernel[..., left : left + STRIP] = backward(gradient, strip, kernel[..., :STRIP].contiguous(), 0, 1)
        return to_maps, to_kernel, None

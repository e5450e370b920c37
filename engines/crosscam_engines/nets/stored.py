"""Networks to and from bundles. The ONNX file is the only copy of the weights."""

import io
import warnings
from typing import TypeAlias

import msgspec
import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from crosscam_engines.bundle import Bundle
from crosscam_engines.nets.apdr import Apdr, ApdrSettings
from crosscam_engines.nets.backbones import Pretrained
from crosscam_engines.nets.detector import DetectorNet, DetectorSettings
from crosscam_engines.nets.jcm import Jcm, JcmSettings

Net: TypeAlias = Apdr | Jcm | DetectorNet
Settings: TypeAlias = ApdrSettings | JcmSettings | DetectorSettings


def build_net(settings: Settings, pretrained: Pretrained = False) -> Net:
    match settings:
        case ApdrSettings():
            return Apdr(settings, pretrained)
        case JcmSettings():
            return Jcm(settings, pretrained)
        case DetectorSettings():
            return DetectorNet(settings, pretrained)


def load_net(bundle: Bundle) -> Net:
    net = build_net(msgspec.convert(bundle.manifest.net, Settings))
    stored = {tensor.name: tensor for tensor in onnx.load_from_string(bundle.onnx).graph.initializer}
    for name, weight in net.state_dict().items():
        if name in stored:  # a graph holds only the weights that its output depends on
            weight.copy_(torch.tensor(numpy_helper.to_array(stored[name])))
    return net.eval()


def to_onnx(net: torch.nn.Module, height: int, width: int, any_size: bool) -> bytes:
    """The graph, with a dynamic batch, and with its weights under their torch names."""
    axes = {0: "batch", 1: "height", 2: "width"} if any_size else {0: "batch"}
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            net.eval(),
            (torch.zeros(2, height, width, 3, dtype=torch.uint8),),
            file,  # type: ignore[arg-type]
            input_names=["images"],
            output_names=["output"],
            dynamic_axes={"images": axes},
            opset_version=18,
            do_constant_folding=False,
            keep_initializers_as_inputs=True,  # or weights that happen to be equal lose their names
            dynamo=False,
        )
    model = onnx.load_from_string(file.getvalue())
    del model.graph.input[1:]
    _store_as_half(model.graph)
    return bytes(model.SerializeToString())


def _store_as_half(graph: onnx.GraphProto) -> None:
    """Matrices become FP16, cast back when the graph loads. Vectors stay FP32: a variance can overflow."""
    halved = {t.name: t for t in graph.initializer if t.data_type == onnx.TensorProto.FLOAT and len(t.dims) > 1}
    for node in graph.node:
        node.input[:] = [f"{name}.float" if name in halved else name for name in node.input]
    for name, tensor in halved.items():
        tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float16), name))
        graph.node.insert(0, helper.make_node("Cast", [name], [f"{name}.float"], to=onnx.TensorProto.FLOAT))

"""Other projects' ONNX files as bundles. Nodes added around the graph give it our input and output."""

import copy
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import TensorProto, helper, numpy_helper

from crosscam_engines.bundle import FORMAT, MEAN, STD, Bundle, Calibration, Input, Kind, Manifest, fingerprint
from crosscam_engines.errors import CrosscamError

MIN_OPSET = 11
YOLOX_STRIDES, YOLO_PADDING = (8, 16, 32), 114
SMALL = 64, 96


def import_onnx(path: Path, kind: Kind) -> Bundle:
    """A YOLOX or YOLOv8-style detector whose class 0 is people, or a Torchreid-style embedder."""
    if kind not in ("detector", "apdr"):
        raise CrosscamError(f"{path}: a bundle's folder is needed here, not an ONNX file")
    try:
        graph = _Graph(onnx.load(path))
        size, output_size = _wrap_detector(graph) if kind == "detector" else _wrap_embedder(graph)
    except OSError as error:
        raise CrosscamError(f"{path}: {error.strerror}") from None
    except (DecodeError, onnx.checker.ValidationError, ValueError) as error:
        style = "YOLOX or YOLOv8" if kind == "detector" else "Torchreid"
        raise CrosscamError(f"{path}: not an ONNX model in the style of {style}: {error}") from None
    data = graph.model.SerializeToString()
    calibration = Calibration((0.0,) * output_size if kind == "apdr" else ())
    return Bundle(path, Manifest(FORMAT, kind, fingerprint(data), size, output_size, {}, calibration, (), {}), data)


class _Graph:
    def __init__(self, model: onnx.ModelProto) -> None:
        self.model, self._graph = model, model.graph
        weights = {tensor.name for tensor in self._graph.initializer}
        inputs = [value for value in self._graph.input if value.name not in weights]
        if len(inputs) != 1 or len(self._graph.output) != 1 or len(_shape(inputs[0])) != 4:
            raise ValueError("it needs one input of (batch, 3, height, width), and one output")
        if min(entry.version for entry in model.opset_import if not entry.domain) < MIN_OPSET:
            raise ValueError(f"export it with opset {MIN_OPSET} or later")
        self.batch, _, self.height, self.width = _shape(inputs[0])
        del self._graph.value_info[:]  # they hold for one size of picture only
        self.output_shape = _shape(self._graph.output[0])
        if not (self.height and self.width and all(self.output_shape[1:])):
            raise ValueError("export it with a fixed picture size")
        self.shape_if_small = _output_shape_at(model, inputs[0].name, *SMALL)
        # Our names for the input and the output are common ones, so the model's own move aside.
        onnx.compose.add_prefix_graph(self._graph, "own/", inplace=True)
        self._input, self._output, self._own_nodes = inputs[0].name, self._graph.output[0].name, list(self._graph.node)
        del self._graph.node[:], self._graph.input[:], self._graph.output[:]
        self._graph.input.append(helper.make_tensor_value_info("images", TensorProto.UINT8, ["batch", "h", "w", 3]))

    def add(self, operator: str, *inputs: Any, name: str | None = None, **attributes: Any) -> str:
        """Appends a node and names its output. An input that is not a name is a constant."""
        name, names = name or f"added/{len(self._graph.node)}", []
        for index, value in enumerate(inputs):
            names.append(value if isinstance(value, str) else f"{name}/{index}")
            if not isinstance(value, str):
                constant = np.asarray(value)
                constant = constant.astype(np.float32 if constant.dtype.kind == "f" else np.int64)
                self._graph.initializer.append(numpy_helper.from_array(constant, names[-1]))
        self._graph.node.append(helper.make_node(operator, names, [name], **attributes))
        return name

    def pixels(self) -> str:
        return self.add("Cast", "images", to=TensorProto.FLOAT)

    def own_model(self, channels_last: str) -> str:
        self.add("Transpose", channels_last, perm=[0, 3, 1, 2], name=self._input)
        self._graph.node.extend(self._own_nodes)
        return str(self._output)

    def finish(self, result: str) -> None:
        self.add("Identity", result, name="output")
        self._graph.output.append(helper.make_tensor_value_info("output", TensorProto.FLOAT, None))


def _shape(value: onnx.ValueInfoProto) -> list[int]:
    """With 0 for a side that is not fixed."""
    return [side.dim_value for side in value.type.tensor_type.shape.dim]


def _output_shape_at(model: onnx.ModelProto, name: str, height: int, width: int) -> list[int]:
    """The output's shape for another size of picture than the file's; empty if the graph works at no other."""
    trial = copy.deepcopy(model)
    _, _, rows, columns = next(value for value in trial.graph.input if value.name == name).type.tensor_type.shape.dim
    rows.dim_value, columns.dim_value = height, width
    trial.graph.output[0].type.tensor_type.ClearField("shape")
    try:
        return _shape(onnx.shape_inference.infer_shapes(trial, strict_mode=True, data_prop=True).graph.output[0])
    except onnx.shape_inference.InferenceError:
        return []


def _grid(graph: _Graph, sides: str) -> str:
    """(1, cells, 3): each cell's column, row and stride, for a picture of this height and width."""
    levels = []
    for stride in YOLOX_STRIDES:
        rows, columns = np.indices((graph.height // stride, graph.width // stride), float)
        largest = np.dstack([columns, rows, np.full_like(rows, stride)])
        used = graph.add("Slice", largest, [0, 0], graph.add("Div", sides, stride), [0, 1])
        levels.append(graph.add("Reshape", used, [1, -1, 3]))
    return graph.add("Concat", *levels, axis=1)


def _cell_count(height: int, width: int) -> int:
    return sum(height // stride * (width // stride) for stride in YOLOX_STRIDES)


def _wrap_embedder(graph: _Graph) -> tuple[Input, int]:
    if len(graph.output_shape) != 2:
        raise ValueError(f"its output has the shape {graph.output_shape}, not (batch, features)")
    if graph.batch > 1:
        raise ValueError("export it with a dynamic batch, or a batch of 1")
    features = graph.own_model(graph.add("Div", graph.add("Sub", graph.pixels(), MEAN), STD))
    graph.finish(graph.add("LpNormalization", features, axis=1))
    return Input(graph.height, graph.width, graph.batch or 64, MEAN, STD), graph.output_shape[1]


def _wrap_detector(graph: _Graph) -> tuple[Input, int]:
    add, height, width = graph.add, graph.height, graph.width
    cells = _cell_count(height, width)
    if len(graph.output_shape) != 3 or cells not in graph.output_shape[1:]:
        raise ValueError(f"its output has the shape {graph.output_shape}, not a row for each of {cells} cells")
    is_yolox = graph.output_shape[1] == cells

    def column(rows: str, start: int, end: int) -> str:
        return add("Slice", rows, [start], [end], [2])

    pixels = graph.pixels()
    # Most inputs are far smaller than the file's size, and a graph that works at any size is spared the padding.
    if _cell_count(*SMALL) not in graph.shape_if_small[1:]:
        room = add("Mul", add("Sub", [1, height, width, 3], add("Shape", "images")), [0, 1, 1, 0])
        pixels = add("Pad", pixels, add("Concat", [0] * 4, room, axis=0), float(YOLO_PADDING))
    if is_yolox:  # takes BGR from 0 to 255, and gives boxes relative to their cells
        rows = graph.own_model(add("Gather", pixels, [2, 1, 0], axis=3))
        grid = _grid(graph, add("Slice", add("Shape", pixels), [1], [3]))
        centres = add("Mul", add("Add", column(rows, 0, 2), column(grid, 0, 2)), strides := column(grid, 2, 3))
        reach = add("Mul", add("Exp", column(rows, 2, 4)), add("Mul", strides, 0.5))
        confidence = add("Mul", column(rows, 4, 5), column(rows, 5, 6))
    else:
        rows = add("Transpose", graph.own_model(add("Div", pixels, 255.0)), perm=[0, 2, 1])
        centres, reach, confidence = column(rows, 0, 2), add("Mul", column(rows, 2, 4), 0.5), column(rows, 4, 5)
    graph.finish(add("Concat", add("Sub", centres, reach), add("Add", centres, reach), confidence, axis=2))
    std = 1.0 if is_yolox else 255.0
    return Input(height, width, 1, (0, 0, 0), (std, std, std), max_size=(height, width)), 5

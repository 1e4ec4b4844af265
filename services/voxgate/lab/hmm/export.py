"""Writes a network as ONNX, one operator at a time."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.quantization.quant_utils import add_pre_process_metadata


class OnnxWriter:
    INPUT = "input"

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def apply(self, operator: str, *inputs: str | np.ndarray, **attributes: object) -> str:
        """Takes earlier results by name and constants as arrays, and returns the name of the result."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        result = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [result], None, None, None, None, **attributes))
        return result

    def quantised(self, inputs: int, outputs: int) -> bytes:
        """The network from (time, `inputs`) to the last result, with 8-bit matrix products."""
        first, last = (
            helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["time", size])
            for name, size in ((self.INPUT, inputs), (self._nodes[-1].output[0], outputs))
        )
        graph = helper.make_graph(self._nodes, "network", [first], [last], self._constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        # The mark spares users a warning about optimisations that this graph has no need of.
        add_pre_process_metadata(model)
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "network.onnx")
            # Seven-bit weights cannot overflow on processors without VNNI.
            quantize_dynamic(model, file, ["MatMul"], per_channel=True, reduce_range=True)
            return file.read_bytes()

    def _constant(self, value: np.ndarray) -> str:
        self._constants.append(numpy_helper.from_array(value, f"constant{len(self._constants)}"))
        return self._constants[-1].name

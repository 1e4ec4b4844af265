"""Writes an ONNX graph, one operator at a time. Values are named by strings."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import helper, numpy_helper

CONTRIB = "com.microsoft"
"""The domain of ONNX Runtime's own operators."""

Shape = Sequence[str | int]


class GraphWriter:
    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def add(self, operator: str, *inputs: ArrayLike, **attributes: Any) -> str:
        """Returns the name of the node's output. Inputs that are not names become constants."""
        names = [item if isinstance(item, str) else self._constant(np.asarray(item)) for item in inputs]
        output = f"n{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def model(
        self, inputs: Mapping[str, tuple[int, Shape]], output: str, shape: Shape | None = None
    ) -> onnx.ModelProto:
        """Each input has an element type and a shape. The output is of floats."""
        graph = helper.make_graph(
            self._nodes,
            "network",
            [helper.make_tensor_value_info(name, *form) for name, form in inputs.items()],
            [helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, shape)],
            self._constants,
        )
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(CONTRIB, 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=8)

    def _constant(self, value: NDArray[Any]) -> str:
        self._constants.append(numpy_helper.from_array(value, f"c{len(self._constants)}"))
        return self._constants[-1].name

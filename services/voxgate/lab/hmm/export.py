"""Stores a trained network as 8-bit ONNX."""

import tempfile
from pathlib import Path

import onnx
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.quantization.quant_utils import add_pre_process_metadata


def quantised(model: onnx.ModelProto) -> bytes:
    """The same network with 8-bit matrix products."""
    # The mark spares users a warning about optimisations that this graph has no need of.
    add_pre_process_metadata(model)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "network.onnx")
        # Seven-bit weights cannot overflow on processors without VNNI.
        quantize_dynamic(model, file, ["MatMul"], per_channel=True, reduce_range=True)
        return file.read_bytes()

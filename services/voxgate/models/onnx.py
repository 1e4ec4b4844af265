"""Opens ONNX networks the way that every service needs them."""

from pathlib import Path

import onnxruntime


def open_network(network: Path | bytes) -> onnxruntime.InferenceSession:
    """One thread a call: requests run side by side, and ONNX Runtime cannot see a pod's CPU limit."""
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    # A memory plan is kept for each input length, and speech comes in every length.
    options.enable_mem_pattern = False
    return onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])

"""The stacks that a user could assemble, each in this process, on one thread, with its model loaded once."""

from pathlib import Path

import numpy as np
import onnx
import pocketsphinx
import sherpa_onnx
import torch
from ctranslate2.converters import TransformersConverter
from faster_whisper import WhisperModel
from torch import Tensor
from torch.nn import functional

from voxgate.models.convert.campplus_network import SEGMENT, CamPlusPlus
from voxgate.runtime.speech import SAMPLE_RATE, Floats


class SherpaEmbedding:
    def __init__(self, checkpoint: Path, scratch: Path) -> None:
        path = scratch / "campplus.onnx"
        if not path.exists():
            _export_campplus(checkpoint, path)
        config = sherpa_onnx.SpeakerEmbeddingExtractorConfig(str(path), num_threads=1)
        self._extractor = sherpa_onnx.SpeakerEmbeddingExtractor(config)

    def __call__(self, samples: Floats) -> Floats:
        stream = self._extractor.create_stream()
        stream.accept_waveform(SAMPLE_RATE, samples)
        stream.input_finished()
        embedding = np.array(self._extractor.compute(stream), np.float32)
        return embedding / np.linalg.norm(embedding)


class KeyphraseSearch:
    def __init__(self) -> None:
        self._decoder = pocketsphinx.Decoder(lm=None, loglevel="FATAL")

    def __call__(self, pcm: bytes, phrase: str) -> bool:
        decoder = self._decoder
        decoder.add_keyphrase("reply", phrase)
        decoder.activate_search("reply")
        decoder.start_utt()
        decoder.process_raw(pcm, full_utt=True)
        decoder.end_utt()
        return decoder.hyp() is not None


class Transcription:
    def __init__(self, checkpoint: Path, scratch: Path) -> None:
        folder = scratch / "faster-whisper-tiny"
        if not folder.exists():
            TransformersConverter("openai/whisper-tiny").convert(str(folder), quantization="int8")
            (folder / "tokenizer.json").write_bytes((checkpoint / "tokenizer.json").read_bytes())
        self._model = WhisperModel(str(folder), device="cpu", compute_type="int8", cpu_threads=1)

    def __call__(self, samples: Floats) -> str:
        """Greedy, with no second try and no timestamps: its quickest setting."""
        segments, _ = self._model.transcribe(
            samples, language="en", beam_size=1, temperature=0, without_timestamps=True, max_new_tokens=64
        )
        return "".join(segment.text for segment in segments)


class _Exportable(CamPlusPlus):
    """With the operators of the makers' own export, which ONNX Runtime folds together."""

    def _normalise(self, x: Tensor, name: str) -> Tensor:
        parts = ("running_mean", "running_var", "weight", "bias")
        return functional.batch_norm(x, *(self.weights.get(f"{name}.{part}") for part in parts))

    def _segment_means(self, x: Tensor) -> Tensor:
        means = functional.avg_pool1d(x, SEGMENT, ceil_mode=True, count_include_pad=False)
        return means[..., None].expand(-1, -1, -1, SEGMENT).flatten(2)[..., : x.shape[2]]


def _export_campplus(checkpoint: Path, path: Path) -> None:
    network = _Exportable(checkpoint)

    class Module(torch.nn.Module):
        def forward(self, x: Tensor) -> Tensor:
            return network.embed(x[0])[None]

    names = {"input_names": ["x"], "output_names": ["embedding"], "dynamic_axes": {"x": {1: "time"}}}
    torch.onnx.export(Module(), (torch.zeros(1, 345, 80),), path, opset_version=13, dynamo=False, **names)
    model = onnx.load(path)
    about = {
        "framework": "3d-speaker",
        "language": "Chinese-English",
        "sample_rate": "16000",
        "output_dim": "192",
    }
    onnx.helper.set_model_props(
        model, about | {"normalize_samples": "1", "feature_normalize_type": "global-mean"}
    )
    onnx.save(model, path)

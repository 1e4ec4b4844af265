"""The models that are downloaded, each pinned by checksum."""

import os
from dataclasses import dataclass


@dataclass(frozen=True)
class Download:
    url: str
    sha256: str

    @property
    def filename(self) -> str:
        return self.url.rpartition("/")[2]


@dataclass(frozen=True)
class Checkpoint:
    """A model as its makers publish it. `name` is its folder in the models folder."""

    name: str
    files: tuple[Download, ...]


def hugging_face(repository: str, revision: str, path: str, sha256: str) -> Download:
    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co")
    return Download(f"{hub}/{repository}/resolve/{revision}/{path}", sha256)


CAMPPLUS = Checkpoint(
    "campplus",
    (
        Download(
            "https://modelscope.cn/models/iic/speech_campplus_sv_zh_en_16k-common_advanced"
            "/resolve/v1.0.0/campplus_cn_en_common.pt",
            "92f29b94e6948786a26778c9e302525d185bb08c8b9f5252ed98776902840199",
        ),
    ),
)


def _whisper(size: str, revision: str, config: str, weights: str) -> Checkpoint:
    sums = {
        "config.json": config,
        "tokenizer.json": "27fc476bfe7f17299480be2273fc0608e4d5a99aba2ab5dec5374b4482d1a566",
        "model.safetensors": weights,
    }
    files = (hugging_face(f"openai/whisper-{size}", revision, *entry) for entry in sums.items())
    return Checkpoint(f"whisper-{size}", tuple(files))


WHISPER = {
    "tiny": _whisper(
        "tiny",
        revision="169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
        config="ffdccec4f3211f4c63310f2b7098f309fe70f3952cedc5e4d11e43f5b2379b98",
        weights="7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395",
    ),
    "base": _whisper(
        "base",
        revision="e37978b90ca9030d5170a5c07aadb050351a65bb",
        config="a153c53883a6799b6f056b4a8d1a515c9926d03994682ba88a7616618d7da0c1",
        weights="07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b",
    ),
    "small": _whisper(
        "small",
        revision="973afd24965f72e36ca33b3055d56a652f456b4d",
        config="e6a2b489da1b5aed65a8eb8d1e7466fa867ad5643a8bc138ba708bd56b2875c4",
        weights="1d7734884874f1a1513ed9aa760a4f8e97aaa02fd6d93a3a85d27b2ae9ca596b",
    ),
}

"""The fusion service: every raw score of a reply in, evidence for each factor out."""

from voxgate.fusion.settings import FusionSettings
from voxgate.fusion.text import TextFusion
from voxgate.fusion.voice import RATES, Hearing, VoiceFusion, weaker
from voxgate.internal.v1 import fusion_pb2, fusion_pb2_grpc
from voxgate.models.engines import Models
from voxgate.runtime.errors import InvalidArgument, SetupError
from voxgate.runtime.evidence import Evidence
from voxgate.runtime.wire import read_quality


class FusionService(fusion_pb2_grpc.FusionServiceServicer):
    def __init__(self, models: Models, settings: FusionSettings) -> None:
        self._voice, self._text = VoiceFusion.load(models.bundle, settings), TextFusion(models.bundle)
        if "campplus" in models.engines and "embedding" not in self._voice.calibrations:
            raise SetupError(
                f"The bundle {models.bundle.folder} was calibrated without CAM++. "
                "Calibrate it again, or serve it with `--without campplus`."
            )

    async def Weigh(self, request: fusion_pb2.WeighRequest, context: object) -> fusion_pb2.WeighResponse:
        """Stays on the event loop, since the sums take less time than a hop to a thread."""
        rate, quality = request.false_accept_rate, read_quality(request.quality)
        if not RATES[0] <= rate <= RATES[-1]:
            message = f"The false-accept rate must be from {RATES[0]} to {RATES[-1]}."
            raise InvalidArgument("INVALID_REQUEST", message)
        hearing = Hearing(quality, request.enrolled_gender.male_log_odds, request.heard_gender.male_log_odds)
        factors = {"identity": self._voice.identity(dict(request.voice.measures), hearing, rate)}
        if request.texts.answers:
            answers = [dict(answer.measures) for answer in request.texts.answers]
            factors["knowledge"] = self._text.knowledge(answers, quality)
        if request.texts.HasField("code") or request.HasField("code_voice"):
            factors["freshness"] = weaker(
                self._voice.identity(dict(request.code_voice.measures), hearing, rate),
                self._text.code(dict(request.texts.code.measures), quality),
            )
        return fusion_pb2.WeighResponse(**{name: _write(evidence) for name, evidence in factors.items()})


def _write(evidence: Evidence) -> fusion_pb2.Evidence:
    return fusion_pb2.Evidence(
        log_likelihood_ratio=evidence.log_likelihood_ratio, threshold=evidence.threshold
    )

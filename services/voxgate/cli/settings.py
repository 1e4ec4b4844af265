"""Every service's settings in one record, from flags and variables."""

import argparse
from collections.abc import Sequence
from typing import Literal

from pydantic import ValidationError

from voxgate.fusion.settings import FusionSettings
from voxgate.gateway.settings import GatewaySettings
from voxgate.gender.settings import GenderSettings
from voxgate.runtime.errors import SetupError
from voxgate.runtime.settings import ModelSettings
from voxgate.speaker.settings import SpeakerSettings


class AllSettings(FusionSettings, GenderSettings, SpeakerSettings, ModelSettings, GatewaySettings):
    service: Literal["all", "gateway", "feature", "keyword", "speaker", "gender", "fusion"] = "all"
    """gateway, feature, keyword, speaker, gender or fusion. The default is all six in one process."""


def read_settings(arguments: Sequence[str]) -> AllSettings:
    """Flags come before `VOXGATE_*` variables."""
    about = "Run all six services, or one. Each flag is also a variable: --data-dir is VOXGATE_DATA_DIR."
    parser = argparse.ArgumentParser(
        "voxgate serve", "%(prog)s [SERVICE] [--SETTING VALUE]...", about, allow_abbrev=False
    )
    for name, field in AllSettings.model_fields.items():
        default = (
            ",".join(sorted(field.default)) if isinstance(field.default, frozenset | tuple) else field.default
        )
        text = f"{field.description} {f'[{default}]' if default else ''}".replace("%", "%%")
        if name == "service":
            parser.add_argument(name, nargs="?", metavar="SERVICE", help=text)
        elif field.annotation is bool:
            parser.add_argument(
                f"--{name.replace('_', '-')}", action=argparse.BooleanOptionalAction, help=text
            )
        else:
            parser.add_argument(f"--{name.replace('_', '-')}", metavar="VALUE", help=text)
    given = {name: value for name, value in vars(parser.parse_args(arguments)).items() if value is not None}
    try:
        return AllSettings(**given)
    except ValidationError as error:
        faults = (f"VOXGATE_{str(fault['loc'][0]).upper()}: {fault['msg']}." for fault in error.errors())
        raise SetupError(" ".join(faults)) from None

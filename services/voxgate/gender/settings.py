"""Settings of the gender service."""

from typing import Literal

from voxgate.runtime.settings import Settings

ClassifierKind = Literal["svm", "network"]


class GenderSettings(Settings):
    gender_classifier: ClassifierKind = "svm"
    """Which classifier hears the gender: `svm` or `network`."""

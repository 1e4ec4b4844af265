"""Settings of the speaker service."""

from voxgate.speaker.classic_settings import ClassicSettings

# The embedding has no settings of its own: it is on whenever CAM++ is among the engines.
SpeakerSettings = ClassicSettings

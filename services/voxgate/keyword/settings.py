"""Settings of the keyword service."""

from voxgate.runtime.settings import Settings


class KeywordSettings(Settings):
    """It has none of its own: the profile and the Whisper size choose its engines."""

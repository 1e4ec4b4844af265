"""The gateway's settings."""

from pathlib import Path

from pydantic import Field, SecretStr

from voxgate.runtime.folders import DATA_DIR
from voxgate.runtime.settings import ServerSettings

WORKERS = ("feature", "keyword", "speaker", "gender", "fusion")


class GatewaySettings(ServerSettings):
    data_dir: Path = DATA_DIR
    """Holds the embedded database, the master keys and the first API key."""
    database_url: SecretStr | None = None
    """A postgresql:// URL. The default is SQLite in the data folder."""
    database_connections: int = Field(10, ge=1)
    """Connections that each gateway opens to PostgreSQL."""
    master_keys: SecretStr | None = None
    """Master keys in base64, oldest first, separated by commas, in place of the file."""
    master_keys_file: Path | None = None
    """Master keys in base64, oldest first, one a line. The default is `master.keys` in the data folder."""
    api_key: SecretStr | None = None
    """On an empty database, the first API key, of 24 characters or more. The default is a random one."""

    feature_address: str = "127.0.0.1:50052"
    """host:port of the feature workers, or several with commas. Every address of a host is a replica."""
    keyword_address: str = "127.0.0.1:50053"
    """The same for the keyword workers."""
    speaker_address: str = "127.0.0.1:50054"
    """The same for the speaker workers."""
    gender_address: str = "127.0.0.1:50055"
    """The same for the gender workers."""
    fusion_address: str = "127.0.0.1:50056"
    """The same for the fusion workers."""

    challenge_seconds: float = Field(120, gt=0, le=900)
    """How long a challenge lasts."""
    unused_challenges: int = Field(30, ge=1)
    """Challenges that a user may leave unanswered in an hour, so that nobody can wait for a known code."""
    token_seconds: int = Field(120, ge=1, le=3600)
    """How long a token lasts."""
    max_failures: int = Field(5, ge=1)
    """Failures that lock a user."""
    first_lock_seconds: float = Field(60, gt=0)
    """The first lock's length. Each further failure doubles it."""
    longest_lock_seconds: float = Field(86_400, gt=0)
    """The cap on a lock's length."""
    max_inconclusive: int = Field(10, ge=1)
    """INCONCLUSIVE outcomes that a user may have in an hour."""
    idle_seconds: float = Field(30, gt=0)
    """How long a stream may send nothing."""
    housekeeping_seconds: float = Field(600, gt=0)
    """How often expired users and old records are erased."""

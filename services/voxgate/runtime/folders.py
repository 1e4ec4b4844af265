"""Where things are kept by default. Client commands read this without loading the settings."""

from platformdirs import user_cache_path, user_data_path

DATA_DIR = user_data_path("voxgate")
MODELS_DIR = user_cache_path("voxgate")
FIRST_KEY_FILE = "api.key"

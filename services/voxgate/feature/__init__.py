"""Audio in; voice activity, quality and features out."""

"""Training of the phone head on Whisper's encoder, and of the adapter before its decoder."""

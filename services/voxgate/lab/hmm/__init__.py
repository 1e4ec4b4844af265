"""The parts of the HMM engine's trainer."""

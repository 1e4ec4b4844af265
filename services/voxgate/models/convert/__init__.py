"""Conversion of torch checkpoints. It runs in its own process, so servers never load torch."""

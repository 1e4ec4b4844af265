"""Training, evaluation and calibration, on the functions that the services run."""

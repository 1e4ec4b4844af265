"""Raw scores in; calibrated evidence out."""

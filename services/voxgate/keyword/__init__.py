"""Whether the expected answer and code were said, and when."""

"""The public API: callers, users, challenges, policy and storage."""

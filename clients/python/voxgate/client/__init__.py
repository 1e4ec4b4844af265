"""The Voxgate SDK."""

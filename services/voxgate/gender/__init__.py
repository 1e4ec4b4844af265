"""How male or female a voice sounds."""

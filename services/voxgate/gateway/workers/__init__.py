"""How the gateway reaches the five workers."""

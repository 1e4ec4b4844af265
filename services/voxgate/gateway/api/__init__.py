"""The public servicers, which turn messages into calls on the rest of the gateway."""

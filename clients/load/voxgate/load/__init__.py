"""The load client. It reaches Voxgate through the public SDK alone."""

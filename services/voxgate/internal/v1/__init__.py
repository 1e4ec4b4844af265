"""Generated from protos/voxgate/internal/v1 by `make protos`."""

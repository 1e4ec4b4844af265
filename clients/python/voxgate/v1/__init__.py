"""Generated from protos/voxgate/v1 by `make protos`."""

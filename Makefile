BIN := .venv/bin

.PHONY: protos
protos:
	$(BIN)/python -m grpc_tools.protoc -Iprotos $(call stubs,clients/python) protos/voxgate/v1/*.proto
	$(BIN)/python -m grpc_tools.protoc -Iprotos $(call stubs,services) protos/voxgate/internal/v1/*.proto

stubs = --plugin=$(BIN)/protoc-gen-mypy --plugin=$(BIN)/protoc-gen-mypy_grpc \
	--python_out=$1 --grpc_python_out=$1 --mypy_out=quiet:$1 --mypy_grpc_out=quiet:$1

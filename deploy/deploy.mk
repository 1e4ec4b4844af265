.PHONY: up cluster check-deploy faults sizing

# Needs Docker alone.
up: .env
	docker compose build
	docker compose up --wait

# Never rewritten: the database cannot be read without its master key.
.env:
	umask 077 && printf '%s\n' \
		"POSTGRES_PASSWORD=$$(openssl rand -hex 24)" \
		"REDIS_PASSWORD=$$(openssl rand -hex 24)" \
		"VOXGATE_API_KEY=vxg_$$(openssl rand -hex 24)" \
		"VOXGATE_MASTER_KEYS=$$(openssl rand -base64 32)" > $@

cluster: .venv/has-dev
	$(BIN)/python -m tests.faults.cluster $(REPLICAS)

# CI=true turns a missing program into a failure, where it would otherwise skip the check.
check-deploy: .venv/has-dev
	CI=true $(BIN)/pytest tests/deploy

# Files named long_* measure time or memory, so they run only here, and want a quiet machine.
MEASURE = GRPC_VERBOSITY=ERROR CI=true FULL_FAULTS=true $(BIN)/pytest --capture=no --quiet --timeout=1800 -o python_files='test_*.py long_*.py'

faults: .venv/has-dev
	$(MEASURE) tests/faults $(addprefix --ignore=tests/faults/,long_sizing.py test_replicas.py test_telemetry.py) $(TESTS)

sizing: .venv/has-dev
	$(MEASURE) tests/faults/long_sizing.py

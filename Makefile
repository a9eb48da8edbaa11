PYTHON ?= python3
BIN := .venv/bin
BIOME_VERSION := 2.4.10
BIOME := .venv/biome-$(BIOME_VERSION)/bin/biome
export VIDEO

.PHONY: install demo test test-floors test-newest benchmarks lint types format schema cookbook constraints

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "graphkb needs Python 3.11 or later: try make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@echo "Installing into .venv. The first time takes a few minutes, mostly for PyTorch."
	$(BIN)/pip install --disable-pip-version-check -c constraints.txt -e '.[dev]' --progress-bar off --quiet
	$(BIN)/python -m compileall -q graphkb gql ingest models
	@touch $@

demo: install
	@$(BIN)/graphkb demo $${VIDEO:+"$$VIDEO"}

# Two files at a time, each worker with its own Neo4j.
test: lint types
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

# The tests on the oldest, or the newest, versions that pyproject.toml allows.
test-floors: RESOLUTION := lowest-direct
test-newest: RESOLUTION := highest
test-floors test-newest: install
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python build/$@
	$(BIN)/uv pip compile --quiet --python build/$@ --resolution $(RESOLUTION) --extra ray pyproject.toml > build/$@.txt
	$(BIN)/uv pip install --quiet --python build/$@ --constraint build/$@.txt --editable '.[dev]'
	OMP_NUM_THREADS=1 build/$@/bin/pytest --numprocesses 2 --dist loadfile $(ONLY)

benchmarks: install
	$(BIN)/python benchmarks/all.py $(ONLY)

$(BIOME): | install
	$(BIN)/python .ci/install_biome.py $(BIOME_VERSION) .venv/biome-$(BIOME_VERSION)

lint: install $(BIOME)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIOME) lint --error-on-warnings

# mypy and import-linter cannot follow the folders' mapping, so they check them assembled as they are installed.
types: install
	rm -rf build/types && mkdir -p build/types
	cp -R graphkb build/types/ && cp -R gql ingest models build/types/graphkb/
	cd build/types && ../../$(BIN)/lint-imports ../../pyproject.toml --no-cache
	cd build/types && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache -p graphkb

format: install
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

schema: install
	$(BIN)/python -P -m graphkb.gql.schema > gql/schema.graphql

cookbook: install
	$(BIN)/python -P -m graphkb.gql.cookbook docs/cypher.md > gql/explorer/console/cookbook.json

# Pins what is installed, less the CUDA libraries, which torch pins itself for each platform.
constraints:
	$(BIN)/pip freeze --exclude-editable | grep -viE '^(nvidia-c|nvidia-n|cuda-|triton)' > constraints.txt

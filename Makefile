PYTHON ?= python3
BIN := .venv/bin
# Each Ray process imports the same modules, and would otherwise compile them for itself.
export UV_COMPILE_BYTECODE := 1
INSTALL := $(BIN)/uv pip install --python $(BIN)/python -c constraints.txt
TORCH := torch==2.13.0

.PHONY: demo test test-slow test-all lint lowest bench bench-quick rehearse rehearse-aws site serve install

demo: install
	@rm -rf build/demo && $(BIN)/pacwire samples build/demo > /dev/null
	$(BIN)/pacwire tradeoff build/demo/loans.csv --label defaulted --player branch \
		--protocol federated-trees
	$(BIN)/python examples/label_digits.py

# `test` leaves out the tests marked slow. CI runs it and then `test-slow`.
# The tests that need PyTorch are all marked slow, so `test` does without it.
test: .venv/dev-installed
	$(BIN)/pytest -m 'not slow'

test-slow: .venv/torch-installed
	$(BIN)/pytest -m slow

test-all: .venv/torch-installed
	$(BIN)/pytest

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

# The tests again, on the oldest release of each dependency that pyproject.toml allows.
lowest: install
	$(BIN)/uv venv --clear --python $(BIN)/python build/lowest
	$(BIN)/uv pip compile --quiet --python build/lowest --resolution lowest-direct --no-deps \
		pyproject.toml -o build/lowest/oldest.txt
	$(BIN)/uv pip install --python build/lowest -c build/lowest/oldest.txt -e '.[dev]'
	build/lowest/bin/pytest

bench: build/peers/installed build/flower/installed
	build/peers/bin/python benchmarks/run_all.py build/flower/bin/python

bench-quick: build/peers/installed build/flower/installed
	build/peers/bin/python benchmarks/run_all.py build/flower/bin/python --quick

# Clusters in network namespaces, with no route out. Both need Linux and root.
rehearse: install build/s3/installed
	PATH="$(CURDIR)/build/s3/bin:$$PATH" $(BIN)/python deploy/rehearsal/cluster.py $(PROTOCOLS)

rehearse-aws: build/ssh/installed build/aws/installed
	PATH="$(CURDIR)/build/ssh/bin:$$PATH" build/aws/bin/python deploy/rehearsal/aws.py

site: .venv/dev-installed
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build

serve: site
	$(BIN)/python -m http.server --bind 127.0.0.1 --directory site

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"pacwire needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt uv
	$(INSTALL) -e .
	$(BIN)/python -m compileall -q pacwire center players protocol
	@touch $@

.venv/dev-installed: .venv/installed
	$(INSTALL) -e '.[dev]'
	@touch $@

# With pip, because uv would fetch a CUDA build of several GB.
.venv/torch-installed: .venv/dev-installed
	$(BIN)/python -m pip install --quiet --disable-pip-version-check $(TORCH)
	@touch $@

# The libraries that the benchmarks time in the same process as pacwire.
build/peers/installed: .venv/installed
	$(BIN)/uv venv --clear --python $(BIN)/python build/peers
	$(BIN)/uv pip install --python build/peers -c constraints.txt -e . pip crowd-kit cynetdiff
	build/peers/bin/python -m pip install --quiet $(TORCH)
	@touch $@

# The tools that run in processes of their own. Flower pins its own Ray.
build/flower/installed: .venv/installed
	$(BIN)/uv venv --clear --python $(BIN)/python build/flower
	$(BIN)/uv pip install --python build/flower pip psutil 'flwr[simulation]' xgboost interpret-core
	build/flower/bin/python -m pip install --quiet $(TORCH)
	@touch $@

CONDA ?= micromamba

build/s3/installed:
	$(CONDA) create --yes --quiet --prefix $(CURDIR)/build/s3 --channel conda-forge seaweedfs
	@touch $@

build/ssh/installed:
	$(CONDA) create --yes --quiet --prefix $(CURDIR)/build/ssh --channel conda-forge openssh rsync
	@touch $@

# The mock of AWS, and pacwire's dependencies. The nodes install pacwire itself from the upload.
build/aws/installed: .venv/installed
	$(BIN)/uv venv --clear --python $(BIN)/python build/aws
	$(BIN)/uv pip install --python build/aws -c constraints.txt -r pyproject.toml --extra cluster \
		'moto[server]==5.2.7' setuptools
	@touch $@

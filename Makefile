PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: install demo test soak lint constraints

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "hidetect needs Python 3.11 or later: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/python examples/demo.py

test: install
	$(BIN)/pytest

# Needs SeaweedFS's `weed` on PATH.
soak: install
	$(BIN)/pytest -m soak

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Pins what .venv holds. torch's pin has no build suffix, so that each platform takes its own build.
constraints:
	{ echo '# The versions that hidetect is tested with. `make constraints` writes this file.'; \
	  $(BIN)/pip list --format=freeze --exclude-editable --exclude pip --exclude hidetect | sed 's/+.*//'; } > constraints.txt

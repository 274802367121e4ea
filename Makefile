PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-bounds lint benchmark

$(VENV)/.core: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.%-extra: $(VENV)/.core
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@

demo: $(VENV)/.core
	$(BIN)/python examples/make_synthetic.py demo
	$(BIN)/rarelearn fit demo/synthetic.csv --target fraud --model demo/model.rare --report demo/report.html
	$(BIN)/rarelearn predict demo/model.rare demo/synthetic_new.csv --keep payment_id -o demo/scores.csv
	head -n 5 demo/scores.csv
	$(BIN)/rarelearn fit demo/events.csv --target stolen --model demo/events.rare --report demo/events.html
	$(BIN)/rarelearn evaluate demo/events.rare demo/events_new.csv
	$(BIN)/rarelearn update demo/events.rare demo/events_new.csv

test: $(VENV)/.test-extra
	$(BIN)/python -m pytest -q -n 2 --dist loadgroup

# A cache of its own, because Numba would reuse kernels compiled without the checks.
test-bounds: $(VENV)/.test-extra
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(abspath $(VENV))/bounds-cache $(BIN)/python -m pytest -q -n 2 --dist loadgroup

lint: $(VENV)/.test-extra
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: $(VENV)/.benchmark-extra
	$(BIN)/python -m benchmarks $(SUITE) --data $(DATA)

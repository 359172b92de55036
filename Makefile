PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
# pip brings a C++ compiler only if the machine has none.
EXTRAS := dev,site$(if $(shell command -v clang++ || command -v g++),,$(shell printf ,compiler))

.PHONY: run test lint bench docs pictures site calibrate library

run: $(INSTALLED)
	$(BIN)/python -m perfmodel run scenarios/svd_quant.yaml

test: $(INSTALLED)
	$(BIN)/python -m pytest -q -n 2

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	.ci/check_cpp

bench: $(INSTALLED)
	for script in benchmarks/bench_*.py; do $(BIN)/python $$script || exit 1; done

docs: $(INSTALLED)
	$(BIN)/python -m docs.tables

pictures: $(INSTALLED)
	$(BIN)/python -m docs.tutorial

site: $(INSTALLED)
	rm -rf site
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs . site

# Fits the shipped chips again, and records their accuracy with each family and each source left out.
FIT = $(BIN)/perfmodel calibrate --out reports/calibrate --siblings
KEEP = cp reports/calibrate/chip.yaml configs/chips/fitted
RECORD = cp reports/calibrate/refits.json configs/refits
calibrate: $(INSTALLED)
	$(FIT) --chip ascend950pr --fresh --rounds 3 && $(KEEP)/3510.yaml
	$(FIT) --chip ascend910b1 --fresh --rounds 3 && $(KEEP)/2201.yaml
	$(FIT) --chip ascend950pr --leave-out --rounds 5 && $(RECORD)/3510.json
	$(FIT) --chip ascend910b1 --leave-out --rounds 5 && $(RECORD)/2201.json
	$(BIN)/perfmodel validate && cp reports/validate/validation.json configs/
	cp reports/validate/validation.png reports/

# Fits the overheads of the library's operators again. Run it after `calibrate`, or after any change to a kernel's time.
library: $(INSTALLED)
	$(BIN)/python tools/fit_library.py

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[$(EXTRAS)]'
	$(BIN)/python -m compileall -q perfmodel
	touch $@

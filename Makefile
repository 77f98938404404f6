PYTHON ?= python3
# The version that the tests run with. Override it for another build, such as ROCm's.
TORCH ?= torch==2.13.0
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/with-models
	$(BIN)/warpwatch demo

test: .venv/with-test
	$(BIN)/pytest -n 2 $(ARGS)

# mypy and import-linter need the folders in one package, as only an installation has them.
lint: .venv/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build
	$(BIN)/pip install -q --no-deps --target build/installed .
	cd build/installed && ../../$(BIN)/mypy --config-file ../../pyproject.toml -p warpwatch
	cd build/installed && ../../$(BIN)/lint-imports ../../pyproject.toml --no-cache
	rm -rf build

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/with-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q '$(TORCH)' -e '.[models,$*]'
	touch $@

PYTHON ?= python3
BIN := .venv/bin
PEERS := .tools/peers
NODE_PACKAGES := .tools/node
LOOPBACK_ONLY := unshare --map-root-user --net sh -c 'ip link set lo up && exec "$$@"' --

.PHONY: demo test lint check-install format generate bench

demo: .venv/ready
	$(BIN)/stillgood run examples/classifier

# The tests start many processes, which must not each compile what they import. A third worker fills the waits.
test: .venv/dev-ready
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -n 3 --dist loadgroup

lint: .venv/dev-ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check-install: .venv/dev-ready
	$(BIN)/python scripts/check_install.py

format: .venv/dev-ready
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

generate: .venv/dev-ready
	$(BIN)/python scripts/write_references.py
	$(BIN)/python scripts/write_expect_stub.py

# stillgood is timed as a user has it: installed from a wheel, with no extras.
bench: .venv/dev-ready $(PEERS)/pydantic-evals $(PEERS)/deepeval $(PEERS)/inspect-ai $(PEERS)/promptfoo $(NODE_PACKAGES)
	$(PYTHON) -m venv --clear .venv-bench
	.venv-bench/bin/pip install --quiet . openpyxl
	$(LOOPBACK_ONLY) .venv-bench/bin/python bench/peers.py $(PEERS)
	$(LOOPBACK_ONLY) $(BIN)/python bench/promptfoo.py $(PEERS)
	.venv-bench/bin/python bench/interfaces.py
	.venv-bench/bin/python bench/scale.py
	$(LOOPBACK_ONLY) $(BIN)/python bench/applications.py
	$(BIN)/python bench/javascript.py
	.venv-bench/bin/pip install --quiet pytest
	$(LOOPBACK_ONLY) .venv-bench/bin/python bench/features.py

# In an environment of their own, since the pytest plugins that they bring would slow every other test.
.venv-frameworks/ready: pyproject.toml
	$(PYTHON) -m venv .venv-frameworks
	.venv-frameworks/bin/pip install --quiet "pip>=25.1"
	.venv-frameworks/bin/pip install --quiet --editable ".[prices]" --group frameworks
	touch $@

# The oldest pytest that is supported, and one that is not, each with its oldest pluggy.
.tools/old-pytest/ready: .venv/ready
	$(BIN)/pip install --quiet --upgrade --target $(@D)/8.0 pytest==8.0.0 pluggy==1.3.0
	$(BIN)/pip install --quiet --upgrade --target $(@D)/7.4 pytest==7.4.4 pluggy==1.0.0
	touch $@

$(NODE_PACKAGES):
	npm install --prefix $@ --no-audit --no-fund --no-package-lock tsx openai @anthropic-ai/sdk ai @ai-sdk/openai zod

$(PEERS)/promptfoo:
	npm install --prefix $@ --no-audit --no-fund promptfoo

$(PEERS)/%:
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet $* openai jsonschema-rs

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet "pip>=25.1"
	$(BIN)/pip install --quiet --editable ".[local]"
	touch $@

.venv/dev-ready: .venv/ready
	$(BIN)/pip install --quiet --group dev
	touch $@

PYTHON ?= python3
BIN := .venv/bin
MODEL_TESTS := tests/agent_runner/test_served_models.py tests/agent_runner/test_real_models.py tests/test_trl_trainer.py
VERL_TESTS := tests/conformance/test_verl.py
COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml

# Peers that cannot share .venv. Each has .venvs/NAME and locks/NAME.txt, with the extra NAME or those of EXTRAS_NAME.
VENVS := mcp inspect verifiers
EXTRAS_inspect := inspect skyrl
GROUPS_verifiers := beside-verifiers
extras = $(addprefix --extra ,$(or $(EXTRAS_$(1)),$(1))) $(addprefix --group ,$(GROUPS_$(1)))

# The tests start hundreds of processes, each of which would otherwise compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE

.DEFAULT_GOAL := help
.PHONY: help run test peers lint proto bench lock space test-long test-peers test-release test-docker chaos slow

help: ## list these targets
	@grep -E '^[a-z-]+:.*## ' Makefile | awk -F':.*## ' '{ printf "%-13s%s\n", $$1, $$2 }'

run: .venv/base ## set up, then play and grade the six default tasks with the baseline
	$(BIN)/qagym run

test: .venv/dev ## set up, then test; what needs public data skips without it
	$(BIN)/pytest --quiet -rs --numprocesses 3 -m 'not (slow or docker or peer or long)'

test-long: .venv/dev ## test on whole public data sets, with long simulations, and through kills and outages
	$(BIN)/pytest --quiet -rs --numprocesses 3 -m 'long and not (slow or docker or peer)'

test-peers: peers ## test with a browser, OpenEnv, the harnesses, MCP's client, Prometheus and other languages
	$(BIN)/pytest --quiet -rs --numprocesses 2 -m 'peer and not (slow or docker)'

peers: .venv/peers $(VENVS:%=.venvs/%/ready) ## install the real peers, so that their tests no longer skip

lint: .venv/dev ## check style, types, import rules, the contract, and that generated code is fresh
	$(BIN)/ruff check
	$(BIN)/ruff format --check --quiet
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	cd protos && ../$(BIN)/buf lint
	scripts/generate-protos --check

proto: .venv/dev ## generate the Python code for protos/
	scripts/generate-protos

bench: .venv/peers .venvs/inspect/ready ## race against OpenEnv, Inspect and bm25s, and write benchmarks/results.json
	$(BIN)/python -m benchmarks.race
	$(BIN)/python -m benchmarks.search

lock: .venv/dev ## pin dependencies again, after a change to pyproject.toml
	$(COMPILE) --extra dev --extra hub --group peers --output-file locks/dev.txt >/dev/null
	$(COMPILE) --constraint locks/dev.txt --output-file locks/base.txt >/dev/null
	$(COMPILE) $(call extras,mcp) --constraint locks/base.txt --output-file locks/mcp.txt >/dev/null
	$(COMPILE) $(call extras,inspect) --constraint locks/base.txt --output-file locks/inspect.txt >/dev/null
	$(COMPILE) $(call extras,verifiers) --output-file locks/verifiers.txt >/dev/null  # verifiers wants an older openai

space: .venv/base ## stage a folder for Hugging Face Spaces in build/space
	PATH=$(CURDIR)/$(BIN):$$PATH scripts/stage-space

test-release: .venv/dev ## run every release's code against today's, and show that the pins and checks can fail
	$(BIN)/pytest --quiet -rs --numprocesses 2 -m slow tests/release

test-docker: .venv/peers ## test the image and Compose on a real Docker engine
	$(BIN)/pytest --quiet -rs -m 'docker and not slow'

chaos: .venv/dev ## kill and pause every program under every task; takes CHAOS_EPISODES=N CHAOS_FAULTS=N CHAOS_SEED=N
	$(BIN)/pytest --quiet -s -m slow tests/chaos

slow: peers .venv-models/ready .venvs/verl/ready ## chaos, Kubernetes, TRL, verl, real models and long waits
	$(BIN)/pytest --quiet -rs -m slow --numprocesses 4 $(addprefix --ignore ,$(MODEL_TESTS) $(VERL_TESTS))
	OMP_NUM_THREADS=1 $(BIN)/pytest --quiet -rs -m slow $(VERL_TESTS)
	OMP_NUM_THREADS=1 .venv-models/bin/pytest --quiet -rs -s -m slow $(MODEL_TESTS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "qagym needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml locks/dev.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint locks/dev.txt --editable .
	@touch $@

.venv/dev: pyproject.toml locks/dev.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint locks/dev.txt --editable '.[dev,hub]'
	@touch $@ .venv/base

.venv/peers: .venv/dev
	$(BIN)/uv pip install --quiet --python .venv --constraint locks/dev.txt --group peers
	@touch $@

.venvs/%/ready: pyproject.toml locks/%.txt | .venv/dev
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(@D)
	$(BIN)/uv pip install --quiet --python $(@D) --constraint locks/$*.txt --editable . --requirement pyproject.toml $(call extras,$*)
	@touch $@

# conda-forge's torch is built for the CPU, and is a tenth the size of the default one.
WITH_TORCH = [ -d $(@D) ] || micromamba create --quiet --yes --channel conda-forge --prefix $(CURDIR)/$(@D) python=3.11 pytorch-cpu 'torchvision=*=cpu*'

.venv-models/ready: pyproject.toml | .venv/dev
	$(WITH_TORCH)
	$(BIN)/uv pip install --quiet --python .venv-models --editable '.[dev,hf,trl]' 'transformers[serving]'
	@touch $@

# verl wants an older transformers than .venv-models has. It imports the other packages without declaring them.
.venvs/verl/ready: pyproject.toml | .venv/dev
	$(WITH_TORCH)
	$(BIN)/uv pip install --quiet --python $(@D) --editable '.[verl]' cachetools fastapi openai qwen-vl-utils uvicorn
	@touch $@

PYTHON ?= python3
OLDEST ?= /usr/bin/python3
NEWEST := 3.14
OLDEST_SQLITE := 3.34
SEEDS ?= 0 999
RENAME_SEEDS ?= 0 499
LIVE_SECONDS ?= 300
VENV := .venv
GITEA ?= $(VENV)/conda/envs/gitea/bin/gitea
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
OFFICIAL := @modelcontextprotocol/server-memory@2026.8.31
CLIENTS := $(addprefix @modelcontextprotocol/,sdk@1.32.3 client@2.6.0 inspector@2.12.0 conformance@0.1.13)
REAL_CLIENTS := @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0 opencode-ai@1.19.5 @github/copilot@1.0.102
MODEL := Xenova/all-MiniLM-L6-v2
PYTEST := pytest -n auto --maxprocesses 4 --dist loadgroup
# Gives "yes" if the command is a Python of 3.11 or later that can make an environment.
runs = $(shell $(1) -c "import ensurepip, tomllib; print('yes')" 2>/dev/null)

.PHONY: demo test test-slow test-windows test-folders test-clients test-pythons test-oldest test-newest test-old-sqlite test-gitea soak bench bench-team bench-fleet bench-recall bench-delivery bench-doubt interop docs install-check

demo: $(VENV)/installed
	$(BIN)/python scripts/demo.py

test: $(VENV)/installed-dev official $(VENV)/model/onnx/model_quantized.onnx
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m compileall -q gitmem
	$(BIN)/$(PYTEST) -m "not slow"

# Runs the rest of the tests: crashes at every step, simulated histories, races, overloads, and the page in a browser.
test-slow: $(VENV)/installed-dev official
	$(BIN)/$(PYTEST) -m slow

# Runs the tests, or those named in TESTS, on the oldest Python that users have (Debian 12's 3.11.2) and the newest.
# They use the official server and the model if `make test` has fetched those.
test-pythons:
	@$(MAKE) --no-print-directory --keep-going test-oldest test-newest

ifeq ($(call runs,$(OLDEST)),yes)
test-oldest: $(VENV)/oldest/installed
	$(VENV)/oldest/bin/$(PYTEST) $(TESTS)
else
test-oldest:
	@echo "Skipped the oldest Python: $(OLDEST) is missing, is older than 3.11 or needs the package python3-venv."
endif

ifneq ($(call runs,python$(NEWEST))$(shell command -v micromamba)$(wildcard $(VENV)/newest/installed),)
test-newest: $(VENV)/newest/installed
	$(VENV)/newest/bin/$(PYTEST) $(TESTS)
else
test-newest:
	@echo "Skipped Python $(NEWEST): neither python$(NEWEST) with its venv module nor micromamba is on the PATH."
endif

# Runs the quick tests, or those named in TESTS, on the oldest SQLite that users have (RHEL 9's). It needs Linux and micromamba.
# The system's library is loaded second, for functions that Python links to and gitmem never calls.
OLD_SQLITE := $(VENV)/conda/envs/sqlite/lib/libsqlite3.so.0
WITH_OLD_SQLITE = LD_PRELOAD="$(abspath $(OLD_SQLITE)) $(shell $(BIN)/python -c "import sqlite3; \
  print(*{line.split()[-1] for line in open('/proc/self/maps') if 'libsqlite3' in line})")"
test-old-sqlite: $(VENV)/installed-dev $(OLD_SQLITE)
	$(WITH_OLD_SQLITE) $(BIN)/python -c "from sqlite3 import sqlite_version as v; assert v.startswith('$(OLDEST_SQLITE).'), v"
	$(WITH_OLD_SQLITE) $(BIN)/$(PYTEST) -m "not slow" $(TESTS)

$(OLD_SQLITE):
	micromamba create --yes --quiet --root-prefix "$(CURDIR)/$(VENV)/conda" --name sqlite \
	  --override-channels --channel conda-forge sqlite=$(OLDEST_SQLITE)

# Runs the tests, or those named in TESTS, in a Windows CPython under wine. tests/platforms/wine.sh lists what it needs.
test-windows: $(VENV)/installed-dev $(VENV)/model/onnx/model_quantized.onnx
	$(BIN)/mypy --platform win32
	$(BIN)/mypy --platform darwin
	tests/platforms/wine.sh $(VENV) $(filter-out pytest,$(PYTEST)) --timeout 600 $(TESTS)

# Runs the tests that work in folders on exFAT, which ignores case, and a few on a slow mount that also decomposes names.
FOLDER_TESTS := tests/platforms tests/store/folder tests/store/hand_edits tests/memory/transfer tests/memory/follow tests/memory/export tests/simulation
test-folders: $(VENV)/installed-dev
	tests/platforms/mounted.sh exfat $(VENV) $(filter-out pytest,$(PYTEST)) $(or $(TESTS),$(FOLDER_TESTS))
	tests/platforms/mounted.sh decomposing $(VENV) tests/platforms/test_spellings.py tests/store/folder

# Runs the agent clients themselves against a stand-in for their model, with no network. It needs Linux, git, Node and tmux.
test-clients: $(VENV)/installed-dev $(VENV)/real-clients/installed
	tests/real_clients/isolated.sh $(BIN)/pytest $(or $(TESTS),tests/real_clients)

$(VENV)/real-clients/installed: Makefile | $(VENV)/pyvenv.cfg
	npm install --prefix $(@D) --ignore-scripts --no-package-lock --no-audit --no-fund --silent $(REAL_CLIENTS)
	touch $@

# Shares a project's memory through a real git host. micromamba fetches that, unless GITEA names the program.
test-gitea: $(VENV)/installed-dev $(GITEA)
	GITEA="$(abspath $(GITEA))" $(BIN)/pytest tests/memory/projects/test_gitea.py

# Simulates many histories, then runs live servers beside stock git and kills them. It needs git, and Linux for the last.
soak: $(VENV)/installed-dev
	PYTHONPATH=tests $(BIN)/python -m simulation.histories standard $(SEEDS)
	PYTHONPATH=tests $(BIN)/python -m simulation.histories renames $(RENAME_SEEDS)
	PYTHONPATH=tests $(BIN)/python -m simulation.live $(LIVE_SECONDS)
	$(BIN)/python tests/benchmarks/soak.py

# Compares gitmem with the official server and with its own first release, in about 30 minutes. It needs Linux, git and Node.
bench: $(VENV)/installed official
	$(BIN)/python -m pip install --quiet --disable-pip-version-check matplotlib
	$(BIN)/python tests/benchmarks/bench.py --plot docs/latency.png
	$(BIN)/python tests/benchmarks/one_entity.py

# Loads one server with many clients, and with many scopes, in about 5 minutes.
bench-team: $(VENV)/installed
	$(BIN)/python tests/benchmarks/team.py
	$(BIN)/python tests/benchmarks/scopes.py

# Runs three servers that sync through Gitea, in about 5 minutes. micromamba fetches that, unless GITEA names the program.
bench-fleet: $(VENV)/installed $(GITEA)
	$(BIN)/python tests/benchmarks/fleet.py $(GITEA) $(WRITES)

$(VENV)/conda/envs/gitea/bin/gitea:
	micromamba create --yes --quiet --root-prefix "$(CURDIR)/$(VENV)/conda" --name gitea \
	  --override-channels --channel conda-forge gitea=1.25.5

# Scores recall and the prompt hook, in about 10 minutes. LOCOMO and XQUAD name those data sets, if you have them.
bench-recall: $(VENV)/installed-dev $(VENV)/model/onnx/model_quantized.onnx
	$(BIN)/python tests/benchmarks/recall.py --model "$(CURDIR)/$(VENV)/model" $(addprefix --locomo=,$(LOCOMO)) $(addprefix --xquad=,$(XQUAD))

# Scores and times what the hooks give, in about 5 minutes. TASKS names files of rules and tasks, if you have them.
bench-delivery: $(VENV)/installed-dev
	$(BIN)/python -m compileall -q gitmem
	$(BIN)/python tests/benchmarks/delivery.py --tasks $(TASKS)

# Scores doubt about code on this project's own history, and times its checks and `tidy`, in about 3 minutes.
bench-doubt: $(VENV)/installed
	$(BIN)/python -m compileall -q gitmem
	$(BIN)/python tests/benchmarks/doubt.py

# Adds the TypeScript SDK, the Inspector and the conformance suite, which `make test` uses from then on.
interop: $(VENV)/installed-dev
	npm install --prefix $(VENV)/clients --ignore-scripts --no-package-lock --no-audit --no-fund --silent $(CLIENTS)
	$(BIN)/pytest tests/server/test_other_clients.py

# Rewrites the generated reference pages.
docs: $(VENV)/installed
	$(BIN)/python scripts/reference.py

# Installs a wheel, and the last commit by its git URL, outside the checkout, and calls a tool in each.
install-check: $(VENV)/installed
	$(BIN)/python scripts/check_install.py

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/installed-dev: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[dev,semantic]"
	touch $@ $(VENV)/installed

$(VENV)/oldest/pyvenv.cfg:
	$(OLDEST) -m venv $(@D)

$(VENV)/newest/pyvenv.cfg:
ifeq ($(call runs,python$(NEWEST)),yes)
	python$(NEWEST) -m venv $(@D)
else
	micromamba create --yes --quiet --root-prefix "$(CURDIR)/$(VENV)/conda" --name newest \
	  --override-channels --channel conda-forge python=$(NEWEST)
	$(VENV)/conda/envs/newest/bin/python -m venv $(@D)
endif

$(VENV)/oldest/installed $(VENV)/newest/installed: %/installed: pyproject.toml | %/pyvenv.cfg
	$*/bin/python -m pip install --quiet --disable-pip-version-check --no-compile --editable ".[dev,semantic]"
	touch $@

# The embedding model for the tests of semantic recall, which are skipped if it cannot be had.
$(VENV)/model/onnx/model_quantized.onnx: | $(VENV)/installed-dev
	-$(BIN)/python -c "from huggingface_hub import hf_hub_download as get; \
	  [get('$(MODEL)', file, local_dir='$(VENV)/model') for file in ('tokenizer.json', 'onnx/model_quantized.onnx')]"

# The server that the tests compare gitmem with. Without Node, that comparison is skipped.
.PHONY: official
official: $(if $(shell command -v npm),$(VENV)/official/node_modules)

$(VENV)/official/node_modules: | $(VENV)/pyvenv.cfg
	npm install --prefix $(VENV)/official --ignore-scripts --no-package-lock --no-audit --no-fund --silent $(OFFICIAL)

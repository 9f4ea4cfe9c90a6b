VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL ?= $(BIN)/python -m pip install

HAS_VERSION = -c 'import sys; sys.exit("%d.%d" % sys.version_info[:2] != "$(VERSION)")' 2>/dev/null
READY := $(VENV)/.python-$(VERSION)

.PHONY: demo test lint benchmark

# An environment is made again if its Python is of another version, or has gone.
ifneq ($(shell $(BIN)/python $(HAS_VERSION) && echo fits),fits)
.PHONY: $(READY)
endif

demo: $(VENV)/.has-plain
	$(BIN)/exudask demo

test: $(VENV)/.has-test
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

lint: $(VENV)/.has-test $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(VENV)/.has-benchmark
	$(BIN)/python -m benchmarks $(ONLY)

$(READY):
	@$(BIN)/python $(HAS_VERSION) || $(PYTHON) $(HAS_VERSION) || { \
	  echo "exudask needs Python $(VERSION), and '$(PYTHON)' is missing or is another version."; \
	  echo "Get it with 'uv python install $(VERSION)', 'pyenv install $(VERSION)', or from python.org."; \
	  echo "If it is not on the PATH, add PYTHON=/path/to/python$(VERSION) to this command."; \
	  exit 1; } >&2
	@if [ -f $(VENV)/pyvenv.cfg ] && ! $(BIN)/python $(HAS_VERSION); then \
	  echo "Replacing $(VENV), which is not of Python $(VERSION)."; rm -r $(VENV); fi
	@[ -x $(BIN)/python ] || $(PYTHON) -m venv $(VENV)
	@touch $@

$(VENV)/.has-plain: pyproject.toml $(READY)
	$(INSTALL) --quiet --editable .
	touch $@

$(VENV)/.has-%: pyproject.toml $(READY)
	$(INSTALL) --quiet --editable '.[$*]'
	touch $@

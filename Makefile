PYTHON ?= python3
BIN := .venv/bin
LOCK := requirements-dev.lock
EXTRAS := models,tagging,postgres,cluster,fast

.PHONY: demo install check test lint test-wheel bench reference lock

demo: .venv/core
	$(BIN)/delvelab demo

install: .venv/everything

# The tests that need no language model, browser or PostgreSQL, and are quick.
QUICK := study tables words stats files cli corpus analysis/preference analysis/ratings \
	analysis/test_disguises.py analysis/test_scores.py experiment/test_participants.py \
	experiment/test_kinds.py experiment/test_panel.py experiment/test_export.py

check: .venv/everything
	$(BIN)/pytest -n 2 --dist loadfile -k "not postgresql" $(addprefix tests/,$(QUICK))

# One worker more than two cores, since tests of browsers and servers spend much time waiting.
test: .venv/everything
	$(BIN)/pytest -n 3 --dist loadfile

lint: .venv/everything
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

# The wheel alone, in an environment of its own, run from outside the checkout. Apart from the
# heading, every line that lists its files begins with the one import name.
test-wheel: $(BIN)/pip
	set -e; away=$$(mktemp -d); trap 'rm -rf "$$away"' EXIT; \
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir "$$away" .; \
	$(PYTHON) -m venv "$$away/venv"; \
	"$$away/venv/bin/pip" install --quiet --constraint $(LOCK) "$$away"/delvelab-*.whl; \
	cd "$$away"; test "$$(venv/bin/python -m zipfile -l delvelab-*.whl | grep -vc '^delvelab[/-]')" = 1; \
	venv/bin/delvelab demo --no-serve; \
	grep -q -i simulated delvelab-demo/results/report.html

bench: .venv/everything
	$(BIN)/python -m benchmarks $(BENCH)

reference: .venv/everything
	$(BIN)/python -m tests.docs.reference

# Pins the newest releases. torch stays at the one whose CPU build the tests are run on.
lock:
	set -e; fresh=$$(mktemp -d); trap 'rm -rf "$$fresh"' EXIT; \
	$(PYTHON) -m venv "$$fresh"; "$$fresh/bin/pip" install --quiet --upgrade pip; \
	"$$fresh/bin/pip" install --quiet --group dev --editable ".[$(EXTRAS)]" torch==2.13.0; \
	"$$fresh/bin/pip" freeze --exclude-editable | sed 's/+cpu$$//' > $(LOCK)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/core: pyproject.toml $(LOCK) | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint $(LOCK) --editable .
	touch $@

.venv/everything: pyproject.toml $(LOCK) | $(BIN)/pip
	$(BIN)/pip install --quiet --requirement $(LOCK) --editable ".[$(EXTRAS)]"
	$(BIN)/pip show --quiet en_core_web_sm 2>/dev/null || $(SPACY_MODEL)
	touch .venv/core $@

# spaCy's English pipeline is not on PyPI. conda-forge has it, and spaCy downloads it from GitHub.
ifneq ($(shell command -v micromamba),)
SPACY_MODEL = { rm -rf .venv/conda && micromamba create --quiet --yes --no-deps \
	--prefix "$(CURDIR)/.venv/conda" --channel conda-forge spacy-model-en_core_web_sm=3.8 \
	&& cp -R .venv/conda/en_core_web_sm* .venv/lib/python3*/site-packages/; }
else
SPACY_MODEL = $(BIN)/python -m spacy download en_core_web_sm
endif

PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lowest programs

demo: .venv/installed
	$(BIN)/siftrec demo

test: .venv/installed programs
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n auto

# The tests, with the lowest version of each dependency that pyproject.toml allows. MPCN misses
# the contract's recall from some random starts, so that is tested with the pinned versions only.
lowest: programs
	$(PYTHON) -m venv .venv-lowest
	sed -n '/^dependencies/,/^dev/p' pyproject.toml | grep -o '"[^"]*>=[^"]*"' \
		| sed 's/"//g; s/\[.*\]//; s/>=/==/' > .venv-lowest/constraints.txt
	.venv-lowest/bin/pip install --quiet --constraint .venv-lowest/constraints.txt --editable ".[dev]"
	.venv-lowest/bin/pytest -n auto -k "not (finds_the_groups and mpcn)"

# Some tests need Chromium, pdfLaTeX with booktabs, or PostgreSQL, and skip where those are missing.
programs:
	@missing=; \
	command -v chromium >/dev/null || missing=chromium; \
	kpsewhich booktabs.sty >/dev/null 2>&1 || missing="$$missing texlive-latex-recommended"; \
	ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || missing="$$missing postgresql"; \
	if [ -n "$$missing" ] && [ "$$(id -u)" = 0 ] && grep -qsx ID=debian /etc/os-release; then \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive \
		apt-get install -qq --no-install-recommends $$missing; \
	fi

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

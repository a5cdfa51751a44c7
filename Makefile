PYTHON ?= python3
BIN := .venv/bin
GOAL := Spread out so that every landmark is covered by an agent, without colliding.

.PHONY: demo test

demo: .venv/installed-demo
	$(BIN)/rewardsmith design spread --goal "$(GOAL)" --out runs/demo

test: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses 2 --dist loadfile

EXTRAS_demo := local
EXTRAS_test := local,anthropic,crafter,data,grid,label,mpe,ray,robots,test

.venv/installed-%: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[$(EXTRAS_$*)]"
	touch $@

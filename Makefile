# A thin front to CMake. See README.md.

BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
# Debian's own Python is the one that sees Debian's pytest and mpi4py.
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)

MAKEFLAGS += --no-print-directory

# $(call build,OPTIONS): configures again each time, so that a newly installed MPI is found.
define build
	@cmake -S . -B "$(BUILD)" $(1) $(CMAKE_FLAGS) --log-level=WARNING
	@cmake --build "$(BUILD)" --parallel $(JOBS)
endef

.PHONY: all deps demo test install package bench clean

all:
	$(call build,)

deps:
	@scripts/install-packages core options mpi package test bench lint

demo:
	@scripts/install-packages core options mpi
	$(call build,)
	@scripts/demo "$(BUILD)"

test:
	@scripts/install-packages core options mpi package test
	$(call build,-DPARLENS_TESTS=ON)
	ctest --test-dir "$(BUILD)" --output-on-failure --parallel $(JOBS)
	PARLENS_BUILD="$(abspath $(BUILD))" $(PYTHON) -m pytest -q -rs -p no:cacheprovider tests/system
	PARLENS_BUILD="$(abspath $(BUILD))" npm --prefix web --silent test

install: all
	cmake --install "$(BUILD)" --prefix "$(abspath $(PREFIX))"

package:
	@scripts/install-packages core options mpi package
	$(call build,)
	@scripts/package "$(BUILD)"

bench:
	@scripts/install-packages core options mpi bench
	$(call build,-DPARLENS_TESTS=ON)
	$(PYTHON) bench/run.py --build "$(BUILD)" $(ONLY)

clean:
	rm -rf "$(BUILD)"

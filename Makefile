PREFIX ?= /usr/local
# PROFILE=dev builds faster and runs the same kernels.
PROFILE ?= release

VERSION := $(shell sed -n '0,/^version/s/^version = "\(.*\)"/\1/p' Cargo.toml)
BINARIES := $(or $(CARGO_TARGET_DIR),target)/$(PROFILE:dev=debug)
SOURCES := Cargo.toml Cargo.lock build.rs $(shell find src kernels include packaging)
# The tree that `make install` copies, and that the demo, the tests and the packages use.
TREE := build/$(PROFILE)/miopen-cl-$(VERSION)
VENV := build/venv
CFLAGS ?= -O2 -Wall -Wextra

.PHONY: all install demo test test-tools test-rust test-c test-python lint dist clean
.NOTPARALLEL:

all: $(TREE)

# A real target, so that `make && sudo make install` needs no cargo as root.
$(TREE): $(SOURCES)
	cargo build --locked --profile $(PROFILE)
	rm -rf $@ $@.partial
	packaging/tree $(BINARIES) $@.partial
	mv $@.partial $@

install: $(TREE)
	mkdir -p "$(DESTDIR)$(PREFIX)"
	cp -RP --remove-destination $(TREE)/. "$(DESTDIR)$(PREFIX)"

demo:
	@tools/prerequisites
	@$(MAKE) --no-print-directory build/demo
	build/demo

build/demo build/digits: build/%: examples/%.c $(TREE)
	$(CC) -std=c11 $(CFLAGS) $< -o $@ -I$(TREE)/include -L$(TREE)/lib -Wl,-rpath,'$$ORIGIN/../$(TREE)/lib' \
		-lMIOpen -lOpenCL -lm

test: test-tools test-rust test-c test-python

test-tools:
	@tools/prerequisites cmake pkg-config valgrind python3-venv openmpi-bin $(TOOLS)

test-rust:
	cargo test --locked

# Installs, then moves the tree: nothing in it may remember its prefix.
test-c: $(TREE)
	rm -rf build/installed build/moved build/tests-c
	$(MAKE) --no-print-directory install DESTDIR=build/installed PREFIX=/opt/rocm
	mv build/installed/opt/rocm build/moved
	tests/c/run build/moved build/tests-c

test-python: $(TREE) $(VENV)
	MIOPEN_CL_LIBRARY=$(abspath $(TREE))/lib/libMIOpen.so.1 $(VENV)/bin/python -m pytest

lint: $(VENV)
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/ruff check
	$(VENV)/bin/mypy

$(VENV): tools/requirements.txt
	@echo "Installing into $@:" $$(cat $<)
	python3 -m venv $@
	$@/bin/pip install --quiet --requirement $<
	touch $@

dist:
	@tools/prerequisites python3-venv
	@$(MAKE) --no-print-directory $(TREE) $(VENV)
	rm -rf dist && mkdir dist
	tar --create --gzip --owner=0 --group=0 --file dist/$(notdir $(TREE))-linux-$$(uname -m).tar.gz \
		--directory $(dir $(TREE)) $(notdir $(TREE))
	packaging/deb $(TREE) $(VERSION) dist
	$(VENV)/bin/pip wheel --quiet --no-deps --wheel-dir dist .

clean:
	rm -rf build dist
	cargo clean

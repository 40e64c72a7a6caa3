# The project's commands. Each installs the Debian packages that it lacks.
# docs/testing.md describes them.

# The version of LLVM to build for, from 19 to 22.
LLVM ?= 22
BUILD ?= $(patsubst %-22,%,build-$(LLVM))
CMAKE_FLAGS ?=
JOBS ?= $(shell nproc)
# For `make fuzz`: how long to run, and from which seed.
DURATION ?= 300
SEED ?= $(shell shuf -i 1000-900000000 -n 1)
# Further options for the generator or a benchmark.
ARGS ?=
# The rewritten paths that the generated programs must reach.
PATHS = flatten reroll roll unroll round-trip load-pre schedule tile delay pool \
        records copies retyping scratch odd-types atomics classes fortran defaults \
        stencils idioms lanes dispatch

export NESTFOLD_LLVM = $(LLVM)
export PYTHONDONTWRITEBYTECODE = 1
NINJA = ninja -C $(BUILD) -j$(JOBS)
LIT_PROGRAM ?= /usr/lib/llvm-$(LLVM)/$(if $(filter 19,$(LLVM)),build/utils/lit/lit.py,bin/lit)
LIT = python3 $(LIT_PROGRAM) -sv --no-progress-bar -j$(JOBS)
COUNT = python3 test/support/count_tests.py
PLUGIN = $(BUILD)/lib/libnestfold.so
GENERATE = python3 test/generator --plugin $(PLUGIN) --failures $(BUILD)/failures --jobs $(JOBS)
BENCH = python3 bench --plugin $(PLUGIN) --out $(BUILD)/bench

# lit's tests are left out: their comments are commands.
FORMATTED = $(shell git ls-files 'src/*.cpp' 'src/*.h' 'tools/*.cpp' 'tools/*.h' 'test/unit/*' \
                                 'test/generator/*.[ch]' 'bench/gemm/*' 'bench/model/*' 'examples/*.c')
TIDIED = $(sort $(patsubst %/,%,$(dir $(shell git ls-files 'src/*.cpp' 'tools/*.cpp' 'test/unit/*.cpp'))))
SCRIPTS = $(shell git grep -lE '^.!/(usr/)?bin/(env )?(ba)?sh' -- ':!*.test' ':!*.md')

.NOTPARALLEL:
.PHONY: all configure plugin demo test test-unit test-lit test-generated test-fetch \
        package docs fuzz fuzz-csmith \
        sanitize bench bench-kernels bench-gemm bench-scaling bench-size bench-compile bench-model \
        lint tidy format clean

all: configure
	$(NINJA)

needs-%:
	@tools/install-packages.sh build $*

configure: needs-build
	@cmake -S . -B $(BUILD) -G Ninja -DNESTFOLD_LLVM=$(LLVM) $(CMAKE_FLAGS) >/dev/null

plugin: configure
	$(NINJA) nestfold

demo: plugin
	@examples/demo.sh $(BUILD)

package: needs-package all
	$(NINJA) package

docs: all
	$(BUILD)/bin/nestfold reasons > docs/reasons.md

test: test-unit test-lit test-generated

test-unit: needs-test configure
	$(NINJA) nestfold-unit
	$(BUILD)/bin/nestfold-unit --gtest_brief=1 --gtest_output=xml:$(BUILD)/unit.xml
	@$(COUNT) unit $(BUILD)/unit.xml

test-lit: needs-test all
	$(LIT) $(BUILD)/test --xunit-xml-output=$(BUILD)/lit.xml
	@$(COUNT) lit $(BUILD)/lit.xml

test-generated: needs-test plugin
	$(GENERATE) --count 1000 --require $(PATHS)
	$(GENERATE) --count 100 --seed 1200 --check invariants
	$(GENERATE) --count 200 --seed 2400 --target aarch64
	$(GENERATE) --count 150 --seed 3600 --target arm
	$(GENERATE) --count 200 --seed 4830 --target i386
	$(GENERATE) --count 200 --seed 6000 --target x87
	$(GENERATE) --count 60 --seed 7200 --aim tile --aim stencils --target qemu64
	$(GENERATE) --count 100 --seed 8400 --aim tile --aim stencils --aim schedule --target threads-7 --require threads

test-fetch: needs-test configure
	$(LIT) -Dslow=1 $(BUILD)/test/builds/fetch-content.test

fuzz: needs-fuzz plugin
	$(GENERATE) --seconds $(DURATION) --seed $(SEED) $(ARGS)

fuzz-csmith: needs-fuzz plugin
	$(GENERATE) --seconds $(DURATION) --seed $(SEED) --check csmith $(ARGS)

# The compilers are not built with ASan, so its library is loaded into them.
# libLLVM allocates without poisoning, and keeps its memory until it exits.
SANITIZERS = -fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all
PRELOAD = LD_PRELOAD=$$(clang-$(LLVM) -print-file-name=libclang_rt.asan-$$(uname -m).so) \
          ASAN_OPTIONS=detect_leaks=0:allow_user_poisoning=0:allow_user_segv_handler=1
PLUGIN_TESTS = test/support $(wildcard $(patsubst src/%,test/%,$(wildcard src/*/)))
sanitize: BUILD = build-sanitize
sanitize: needs-test
	cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING -DNESTFOLD_LLVM=$(LLVM) -DCMAKE_BUILD_TYPE=Debug \
	  -DCMAKE_CXX_FLAGS_DEBUG='$(SANITIZERS) -shared-libasan -gline-tables-only'
	$(NINJA) all nestfold-unit
	$(PRELOAD) $(BUILD)/bin/nestfold-unit --gtest_brief=1
	$(PRELOAD) $(LIT) $(addprefix $(BUILD)/,$(PLUGIN_TESTS))
	$(PRELOAD) $(GENERATE) --count 600 --require $(PATHS)

bench: bench-kernels $(if $(ONLY),,bench-gemm)

bench-kernels bench-gemm bench-scaling bench-size bench-compile bench-model: bench-%: needs-bench plugin
	$(BENCH) $* $(if $(ONLY),--only '$(value ONLY)') $(ARGS)

lint: needs-lint
	@clang-format-22 --dry-run -Werror $(FORMATTED)
	shellcheck $(SCRIPTS)
	flake8
	mypy --strict test/generator
	mypy --strict bench
	mypy --strict test/support/*.py $(shell git ls-files 'tools/*.py')

tidy: needs-lint configure
	$(NINJA) nestfold_precompiled
	printf '%s\n' $(TIDIED) | xargs -n1 -P$(JOBS) tools/tidy.sh $(BUILD)

format: needs-lint
	@clang-format-22 -i $(FORMATTED)

clean:
	rm -rf build build-*

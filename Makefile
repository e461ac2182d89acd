# Add CONFIG=config/paper.yaml, say, for another campaign.
JOBS ?= 2
DRIVER := PATH="$$PWD/.driver/bin:$$PATH"
DEV := PATH="$$PWD/.dev/bin:$$PATH:$$PWD/.driver/bin"
SNAKEMAKE := $(DRIVER) snakemake --profile profiles/local -j$(JOBS) $(if $(CONFIG),--configfile "$(CONFIG)")

.PHONY: run report test test-avx2 lint bench

run report: .driver/ready
	$(SNAKEMAKE)
	@$(DRIVER) pesweep summary

test: .driver/ready .dev/ready
	$(DEV) PESWEEP_DRIVER="$$PWD/.driver/bin" python -m pytest -n 3 --dist loadgroup $(TESTS)

# The tests of the kernels again, as on a processor without AVX-512.
KERNEL_TESTS := $(patsubst %,tests/library/test_%.py,maths schnet models training storage convergence h2plus_protocol)
test-avx2:
	NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES=+avx2,+fma,+bmi2 \
	NPY_DISABLE_CPU_FEATURES="X86_V4 AVX512_ICL AVX512_SPR" ATEN_CPU_CAPABILITY=avx2 \
	$(MAKE) test TESTS="$(or $(TESTS),$(KERNEL_TESTS))"

lint: .driver/ready .dev/ready
	$(DEV) ruff check .
	$(DEV) ruff format --check .
	$(DEV) snakefmt --check Snakefile workflow
	$(DEV) mypy
	$(DEV) PYTHONPATH="$$PWD/workflow" lint-imports --no-cache
	$(DRIVER) snakemake --lint

# Add BENCH="steps calls", say, for some sections alone.
bench: .driver/ready .dev/ready
	$(DEV) PYTHONPATH="$$PWD/workflow" python benchmarks/run.py $(BENCH)

.driver/ready: envs/driver.yaml
	@envs/create.sh $< .driver
	$(DRIVER) conda config --system --set channel_priority strict
	$(DRIVER) python -m pip install --quiet --no-deps --editable .
	@touch $@

.dev/ready: envs/dev.yaml
	@envs/create.sh $< .dev
	@touch $@

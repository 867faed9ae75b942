# Everything runs in a local venv on the ROS wheels, whatever ROS the shell has sourced.
PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
VENV ?= .venv
# One test process more than there are cores, as the tests of nodes wait much of the time.
JOBS ?= $(shell expr $$(getconf _NPROCESSORS_ONLN) + 1)
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile

unexport AMENT_PREFIX_PATH CMAKE_PREFIX_PATH COLCON_PREFIX_PATH LD_LIBRARY_PATH PYTHONPATH
unexport RMW_IMPLEMENTATION ROS_DISTRO _ROS_WHEELS_BOOTSTRAP_COMPLETE
# pip compiles no bytecode here, so each module is cached when it is first imported.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: build demo view test test-checked lint bench soak clean which-python

build: $(VENV)/.installed
	$(BIN)/python setup.py --quiet build_ext --inplace

demo: build
	$(BIN)/twist-tools demo

view: build $(VENV)/.view
	$(BIN)/twist-tools view twist_tools/demo_arm.urdf $(ARGS)

test: build $(VENV)/.test
ifdef ARGS
	$(BIN)/pytest $(ARGS)
else
	$(BIN)/pytest -n $(JOBS) --maxprocesses 8 --dist worksteal -m "not alone"
	$(BIN)/pytest -m alone
endif

# The tests on kernels that trap any index past the end of a C array.
test-checked:
	CFLAGS="-fsanitize=bounds -fsanitize-undefined-trap-on-error" $(MAKE) test

lint: $(VENV)/.test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

bench: build $(VENV)/.bench
	$(BIN)/python -m benchmarks $(ARGS)

soak: build $(VENV)/.test
	$(BIN)/python -m benchmarks.soak

clean:
	rm -rf $(VENV) build *_msgs *.egg-info
	find twist_tools -name '*.so' -delete

which-python:
	@$(PYTHON) -c 'import sys; print(sys.executable)'

# The first line refuses a Python that has no ROS wheels, before a venv is tied to it.
$(BIN)/pip:
	$(PYTHON) -m building.requirements > /dev/null
	$(PYTHON) -m venv $(VENV)

# The kernels compile while pip fetches ROS. If that fails, the last step does it again and says why.
$(VENV)/.installed: setup.py building/requirements.py | $(BIN)/pip
	$(BIN)/python -m building.requirements > $(VENV)/requirements.txt
	$(INSTALL) 'setuptools>=64' 'Cython>=3' numpy
	$(BIN)/python setup.py build_ext --inplace --kernels-only > /dev/null 2>&1 & \
	$(INSTALL) -r $(VENV)/requirements.txt; status=$$?; wait; exit $$status
	$(INSTALL) --no-build-isolation --editable .
	touch $@

$(VENV)/.view: $(VENV)/.installed
	$(INSTALL) --no-build-isolation --editable ".[view]"
	touch $@

$(VENV)/.test: $(VENV)/.installed requirements-dev.txt
	$(INSTALL) -r requirements-dev.txt
	touch $@

$(VENV)/.bench: $(VENV)/.test benchmarks/requirements.txt
	@$(BIN)/python -c 'import sys; sys.exit(sys.version_info >= (3, 13))' || { \
	echo "mplib has no wheels past Python 3.12: make bench PYTHON=python3.12 VENV=.venv-bench"; exit 1; }
	$(INSTALL) -r benchmarks/requirements.txt
	$(BIN)/python -m venv $(VENV)/numpy1
	$(VENV)/numpy1/bin/python -m pip install --quiet mplib "numpy<2"
	touch $@

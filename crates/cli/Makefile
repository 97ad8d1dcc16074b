# Builds the engine alone, with no libtorch, as OpenBench expects:
#   make EXE=my-engine EVALFILE=runs/quick
# EVALFILE is a sparse network or a run, and is built in. PORTABLE=1 gives a file that runs on other people's machines.

EXE ?= lojfer
ROOT := $(abspath $(dir $(lastword $(MAKEFILE_LIST)))../..)
export EXE EVALFILE

ifdef PORTABLE
  FOLDER := $(ROOT)/target/portable
  HOST := $(shell rustc -vV | sed -n 's/^host: //p')
  # The network's kernels choose their instructions when they run, so an old baseline costs little.
  export RUSTFLAGS := $(if $(filter x86_64-%,$(HOST)),-C target-cpu=x86-64-v2,-C target-cpu=generic) \
    $(if $(findstring linux,$(HOST)),-C target-feature=+crt-static)
  TARGET := --target $(HOST)
else
  HOST :=
  TARGET :=
  FOLDER := $(ROOT)/target/make
endif

.PHONY: engine
engine:
	@set -e; network=$$EVALFILE; \
	if [ -d "$$network" ]; then network=$$network/latest.safetensors; fi; \
	case $$network in "" | /*) ;; *) network=$$PWD/$$network ;; esac; \
	if [ -n "$$network" ] && [ ! -f "$$network" ]; then echo "there is no network $$network" >&2; exit 2; fi; \
	(cd "$(ROOT)" && LOJFER_NETWORK=$$network cargo build --release --locked -p lojfer-cli --no-default-features \
	  --target-dir "$(FOLDER)" $(TARGET)); \
	"$(FOLDER)/$(HOST)/release/lojfer" analyse startpos --nodes 1 >/dev/null; \
	cp "$(FOLDER)/$(HOST)/release/lojfer" "$$EXE"

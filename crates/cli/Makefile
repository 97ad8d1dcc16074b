# Builds the engine alone, with no libtorch, as OpenBench expects:
#   make EXE=my-engine EVALFILE=runs/quick
# EVALFILE is a sparse network, a run or `default`, and is built in.
# PORTABLE=1 gives a file that runs on other people's machines.

EXE ?= lojfer
ROOT := $(abspath $(dir $(lastword $(MAKEFILE_LIST)))../..)
export EXE EVALFILE

HOST := $(shell rustc -vV | sed -n 's/^host: //p')
ifdef PORTABLE
  FOLDER := $(ROOT)/target/portable
  # The network's kernels choose their instructions when they run, so an old baseline costs little.
  FLAGS := -Ctarget-cpu=$(if $(filter x86_64-%,$(HOST)),x86-64-v2,generic) \
    $(if $(findstring linux,$(HOST)),-Ctarget-feature=+crt-static)
else
  FOLDER := $(ROOT)/target/make
  FLAGS := $(or $(RUSTFLAGS),-Ctarget-cpu=native)
endif

# With this tool, which `rustup component add llvm-tools` installs, a first build is profiled to guide a second.
export PROFDATA := $(shell rustc --print target-libdir)/../bin/llvm-profdata
PROFILES := $(FOLDER)/profiles
BUILT := $(FOLDER)/$(HOST)/release/lojfer

# Flags are separated by \037, so that a path may have spaces. With a target named, build scripts get none of them.
.PHONY: engine
engine:
	@set -e; network=$$EVALFILE; \
	case $$network in default | default-0.1) network="$(ROOT)/networks/$$network.safetensors" ;; esac; \
	if [ -d "$$network" ]; then network=$$network/latest.safetensors; fi; \
	case $$network in "" | /*) ;; *) network=$$PWD/$$network ;; esac; \
	if [ -n "$$network" ] && [ ! -f "$$network" ]; then echo "there is no network $$network" >&2; exit 2; fi; \
	build() { \
	  flags=$$(printf '\037%s' $(FLAGS) "$$@" | cut -c 2-); \
	  (cd "$(ROOT)" && CARGO_ENCODED_RUSTFLAGS=$$flags LOJFER_NETWORK=$$network cargo build --release --locked \
	    -p lojfer-cli --no-default-features --target-dir "$(FOLDER)" --target $(HOST)); \
	}; \
	if [ -x "$$PROFDATA" ]; then \
	  build "-Cprofile-generate=$(PROFILES)"; \
	  rm -rf "$(PROFILES)"; \
	  "$(BUILT)" analyse startpos --nodes 1 >/dev/null; \
	  printf 'bench 14\nsetoption name search value puct\nbench 9\n' | "$(BUILT)" uci >/dev/null; \
	  "$$PROFDATA" merge --output "$(FOLDER)/engine.profdata" "$(PROFILES)"; \
	  build "-Cprofile-use=$(FOLDER)/engine.profdata"; \
	else \
	  echo "this toolchain has no llvm-tools, so the build is not guided by a profile" >&2; \
	  build; \
	fi; \
	"$(BUILT)" analyse startpos --nodes 1 >/dev/null; \
	cp "$(BUILT)" "$$EXE"

# Builds the engine alone, with no libtorch, as OpenBench expects:
#   make EXE=my-engine EVALFILE=runs/quick
# EVALFILE is a sparse network, a run or `default`, and is built in.
# PORTABLE=1 gives a file that runs on other people's machines. With an EXE that ends in .exe, that is a Windows program.

EXE ?= lojfer
ROOT := $(abspath $(dir $(lastword $(MAKEFILE_LIST)))../..)
export EXE EVALFILE

HOST := $(shell rustc -vV | sed -n 's/^host: //p')
TARGET := $(HOST)
ifdef PORTABLE
  FOLDER := $(ROOT)/target/portable
  ifneq ($(filter %.exe %.EXE,$(lastword $(EXE))),)
    TARGET := x86_64-pc-windows-gnu
  endif
  # The network's kernels choose their instructions when they run, so an old baseline costs little.
  FLAGS := -Ctarget-cpu=$(if $(filter x86_64-%,$(TARGET)),x86-64-v2,generic) \
    $(if $(findstring linux,$(TARGET)),-Ctarget-feature=+crt-static) $(if $(findstring windows,$(TARGET)),-Cstrip=symbols)
else
  FOLDER := $(ROOT)/target/make
  FLAGS := $(or $(RUSTFLAGS),-Ctarget-cpu=native)
endif

# With this tool, which `rustup component add llvm-tools` installs, a first build is profiled to guide a second.
export PROFDATA := $(shell rustc --print target-libdir)/../bin/llvm-profdata
PROFILES := $(FOLDER)/profiles
BUILT := $(FOLDER)/$(TARGET)/release/lojfer$(if $(findstring windows,$(TARGET)),.exe)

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
	  (cd "$(ROOT)" && CARGO_ENCODED_RUSTFLAGS=$$flags LOJFER_NETWORK=$$network bash crates/cli/cross $(TARGET) build \
	    --release -p lojfer-cli --no-default-features --target-dir "$(FOLDER)"); \
	}; \
	if [ $(TARGET) != $(HOST) ]; then \
	  if [ -n "$$network" ] && ! grep -aqF 'architecture\":\"sparse' "$$network"; then \
	    echo "$$network is no sparse network, and a Windows engine has no libtorch" >&2; exit 2; \
	  fi; \
	  build; \
	  cp "$(BUILT)" "$$EXE"; \
	  exit; \
	fi; \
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

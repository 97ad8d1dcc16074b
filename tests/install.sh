#!/usr/bin/env bash
# Installs Lojfer as users do, into clean folders outside the checkout, and uses it with no environment variables.
#   tests/install.sh [wheel] [git] [cargo]     the default is all three; `git` installs what is committed
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

use_package() {
  python3 -m venv venv
  venv/bin/pip install --quiet --no-compile "$1"
  if readelf --dynamic venv/lib/python*/site-packages/lojfer/{_bin/lojfer,_bin/lojfer-torch,_native.abi3.so} | grep -E 'R(UN)?PATH'; then
    echo "the package depends on a folder of the machine that built it" >&2
    exit 1
  fi
  if readelf --dynamic venv/lib/python*/site-packages/lojfer/_bin/lojfer | grep torch; then
    exit 1
  fi
  env -i venv/bin/lojfer train --set run.games=400 --json | grep '"finished":true' >/dev/null
  env -i venv/bin/lojfer share runs/quick --out site --json | grep generations >/dev/null
  env -i venv/bin/python - <<'PYTHON'
import lojfer
from lojfer import frames, nn

assert frames.metrics("runs/quick").steps.iloc[-1] > 0
assert lojfer.Player("runs/quick").search("6k1/5ppp/8/8/8/8/8/R3K3 w - -", 2000).mate == 1
assert isinstance(nn.load("runs/quick"), nn.Sparse) and isinstance(nn.load("default"), nn.Sparse)
assert "site-packages" in lojfer.__file__
PYTHON
  rm -rf venv runs site
}

# The tag must be one that can be published, and promise no older C library than the files ask for.
check_tag() {
  local promised needed
  promised=$(sed -n 's/.*-manylinux_2_\([0-9]*\)_.*/\1/p' <<<"$1")
  python3 -m zipfile --extract "$1" unpacked
  needed=$(readelf --version-info unpacked/lojfer/{_bin/lojfer,_bin/lojfer-torch,_native.abi3.so} |
    sed -n 's/.*Name: GLIBC_2\.\([0-9]*\).*Flags: none.*/\1/p' | sort -n | tail -n 1)
  if [ -z "$promised" ] || [ "$promised" -lt "$needed" ]; then
    echo "$1 needs glibc 2.$needed, and its tag does not say so" >&2
    exit 1
  fi
}

check_wheel() {
  python3 -m venv builder
  builder/bin/pip wheel --quiet --no-deps --wheel-dir "$root/dist" "$root"
  local wheel
  wheel=$(ls -t "$root"/dist/lojfer-*.whl | head -n 1)
  check_tag "$wheel"
  use_package "$wheel"
}

check_git() {
  use_package "git+file://$root"
}

check_cargo() {
  (cd "$root" && cargo install --quiet --locked --path crates/cli --no-default-features --root "$scratch")
  if readelf --dynamic bin/lojfer | grep torch; then
    exit 1
  fi
  env -i bin/lojfer match material random --games 4 --nodes 50 --journal journal --json | grep '"games":4' >/dev/null
  printf 'go nodes 100\n' | env -i bin/lojfer | grep bestmove >/dev/null
  (env -i bin/lojfer train 2>&1 || true) | grep 'no libtorch' >/dev/null
}

[ $# != 0 ] || set -- wheel git cargo
for way in "$@"; do
  "check_$way"
  echo "installing by $way works"
done

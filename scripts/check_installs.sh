#!/usr/bin/env bash
# Installs the committed tree by every route, outside the checkout, and runs each result.
# Usage: scripts/check_installs.sh PRICE_FILES [MORE_PYTHONS_FOR_THE_WHEEL...]
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
prices=$(realpath "$1")
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$work/target}

try() {
    echo "== $2 on $("$1" --version)"
    "$1" -m venv --clear venv
    venv/bin/pip install --quiet "$2"
    venv/bin/prequential demo
    venv/bin/prequential scan "$prices" --top 3 --report report.html --force
}

git clone --quiet "$root" clone
python3 -m venv tools
tools/bin/pip install --quiet maturin
(cd clone && ../tools/bin/maturin build --release --out ../dist && ../tools/bin/maturin sdist --out ../dist)
for python in python3 "$@"; do
    try "$python" dist/*.whl
done
try python3 dist/*.tar.gz
try python3 "git+file://$root"

echo "== a Cargo project of its own, with no Python"
cargo new --quiet --vcs none embed
cd embed
cargo add --quiet prequential --path ../clone
mkdir src/bin
cp ../clone/examples/*.rs src/bin
for example in src/bin/*.rs; do
    cargo run --quiet --release --bin "$(basename "$example" .rs)"
done
if grep -q pyo3 Cargo.lock; then
    echo "the crate pulls in PyO3" >&2
    exit 1
fi

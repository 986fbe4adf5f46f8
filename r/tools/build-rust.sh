#!/bin/sh
# Builds the Rust library from src/. The workspace is the one that POLYA_WORKSPACE names, the checkout around this
# folder, or the copy inside a source package.
set -eu

if [ -n "${POLYA_WORKSPACE:-}" ]; then
    workspace=$POLYA_WORKSPACE
elif [ -f ../rust/Cargo.toml ] && [ -f ../../Cargo.toml ]; then
    workspace=../..
elif [ -f workspace/Cargo.toml ]; then
    workspace=workspace
else
    echo "This source package lacks the Rust code: run 'Rscript bootstrap.R' in r/ before 'R CMD build'." >&2
    exit 1
fi

PATH="$PATH:$HOME/.cargo/bin"
if ! command -v cargo >/dev/null; then
    echo "polya is written in Rust, and cargo was not found. Install it from https://rustup.rs." >&2
    exit 1
fi
rustc --version

here=$(pwd)
cd "$workspace"
target=${CARGO_TARGET_DIR:-target}
cargo build --release --locked --target-dir "$target" -p polya-r --features extension
cp "$target/release/libpolya_r.a" "$here/"

# Sourced by the scripts in .ci: where tools go, and how to get each one. Every function is safe to repeat.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}
tools=${SHELL_CONTRACT_TOOLS:-$CARGO_TARGET_DIR/tools}

# The compiler for everything that is not built for this machine. The committed pack is its output.
cross_rust=1.96.0

fail() {
    echo "error: $*" >&2
    exit 1
}

# conda FOLDER PACKAGE...
conda() {
    local folder=$tools/$1
    shift
    [ "$(cat "$folder/.packages" 2>/dev/null)" = "$*" ] && return
    command -v micromamba >/dev/null || fail "this needs micromamba to install $*: https://mamba.readthedocs.io"
    rm -rf "$folder"
    micromamba create --quiet --yes --prefix "$folder" --channel conda-forge "$@" >&2
    echo "$*" >"$folder/.packages"
}

# Prints the folder that holds the pinned cargo and rustc, with the wasm and macOS targets and rust-src.
# conda-forge's build comes first, since it leaves the user's own toolchains as they are.
cross_rust_bin() {
    if ! command -v micromamba >/dev/null && rustup toolchain install "$cross_rust" --no-self-update --profile minimal \
        --component clippy,rust-src --target wasm32-unknown-unknown,aarch64-apple-darwin >/dev/null 2>&1; then
        dirname "$(rustup which cargo --toolchain "$cross_rust")"
        return
    fi
    conda rust "rust=$cross_rust" "rust-src=$cross_rust" \
        "rust-std-wasm32-unknown-unknown=$cross_rust" "rust-std-aarch64-apple-darwin=$cross_rust"
    echo "$tools/rust/bin"
}

# Runs a command with that compiler first on PATH.
with_cross_rust() {
    local bin
    bin=$(cross_rust_bin)
    PATH=$bin:$PATH CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=cc "$@"
}

# debian PACKAGE...
debian() {
    local as_root=()
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    "${as_root[@]}" apt-get update --quiet=2
    "${as_root[@]}" apt-get install --quiet=2 --yes "$@"
}

# venv FOLDER REQUIREMENT...
venv() {
    local folder=$tools/$1
    shift
    [ "$(cat "$folder/.packages" 2>/dev/null)" = "$*" ] && return
    python3 -m venv --clear "$folder"
    "$folder/bin/pip" install --quiet "$@"
    echo "$*" >"$folder/.packages"
}

# npm_packages FOLDER PACKAGE...
npm_packages() {
    local folder=$tools/$1
    shift
    [ "$(cat "$folder/.packages" 2>/dev/null)" = "$*" ] && return
    mkdir -p "$folder"
    npm install --silent --ignore-scripts --prefix "$folder" "$@"
    echo "$*" >"$folder/.packages"
}

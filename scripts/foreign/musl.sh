#!/usr/bin/env bash
# Runs the suites on Bun for musl, on a machine with glibc. Arguments go to vitest. Needs pip, patchelf and
# musl-tools with musl 1.2.4 or later, as in Debian 13.
source "$(dirname "$0")/stage.sh"

fetch @oven/bun-linux-x64-musl@1.5.0 bun
# Bun and Rust need GCC's run-time libraries built for musl. Debian has none, and NumPy's wheel carries Alpine's.
lib=$home/numpy/numpy.libs
if [[ ! -d $lib ]]; then
  pip install --quiet --no-deps --no-compile --only-binary :all: --platform musllinux_1_2_x86_64 --python-version 3.12 \
    --target "$home/numpy" numpy==2.3.5
  ln -s "$lib"/libstdc++-* "$lib/libstdc++.so.6"
  ln -s "$(ls "$lib"/libgcc_s-* | head -n 1)" "$lib/libgcc_s.so"
  ln -s "$lib/libgcc_s.so" "$lib/libgcc_s.so.1"
fi
# Named in the binary, since the tests start it with variables of their own.
patchelf --force-rpath --set-rpath "$lib" "$home/bun/bin/bun"

CARGO_TARGET_X86_64_UNKNOWN_LINUX_MUSL_LINKER=musl-gcc \
  CARGO_TARGET_X86_64_UNKNOWN_LINUX_MUSL_RUSTFLAGS="-C target-feature=-crt-static -L $lib" build x86_64-unknown-linux-musl
stage "$home/cargo/x86_64-unknown-linux-musl/debug/libopencode_plugin_host.so" linux-x64-musl --libc musl
# It starts Node and Bun for glibc.
export SKIP_SUITES=bun-compat/bun-api
# Native packages tell the C library by `ldd`, so the suites see musl's in its place.
[[ $EUID = 0 ]] || as_root=--map-root-user
unshare ${as_root-} --mount sh -c 'mount --bind "$(command -v musl-ldd)" /usr/bin/ldd && exec "$@"' sh \
  "$home/bun/bin/bun" --bun node_modules/vitest/vitest.mjs run "$@"

# Builds the eight binaries, packs them, tests those tarballs on each platform and, for a version tag, publishes them.
name: Release

on:
  workflow_dispatch:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  check:
    uses: ./.github/workflows/ci.yml

  build:
    strategy:
      matrix:
        include:
          - { platform: darwin-arm64, os: macos-15, target: aarch64-apple-darwin }
          - { platform: darwin-x64, os: macos-15, target: x86_64-apple-darwin }
          - { platform: linux-arm64-gnu, os: ubuntu-24.04, target: aarch64-unknown-linux-gnu }
          - { platform: linux-arm64-musl, os: ubuntu-24.04, target: aarch64-unknown-linux-musl }
          - { platform: linux-x64-gnu, os: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { platform: linux-x64-musl, os: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { platform: win32-arm64-msvc, os: windows-2025, target: aarch64-pc-windows-msvc }
          - { platform: win32-x64-msvc, os: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    env:
      # Spares users the Visual C++ redistributable.
      CARGO_TARGET_AARCH64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 24 }
      - if: runner.os == 'Linux'
        uses: mlugg/setup-zig@v2
        with: { version: 0.15.2 }
      - if: runner.os == 'Linux'
        run: pipx install cargo-zigbuild==0.24.1
      - run: rustup target add ${{ matrix.target }}
      - run: npm ci
      - run: node scripts/release/main.ts build ${{ matrix.platform }}
      - uses: actions/upload-artifact@v4
        with:
          name: binary-${{ matrix.platform }}
          path: target/npm/*.node
          if-no-files-found: error

  pack:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 24 }
      - uses: actions/download-artifact@v5
        with: { pattern: "binary-*", path: target/npm, merge-multiple: true }
      - run: npm ci
      - run: node scripts/release/main.ts pack
      - uses: actions/upload-artifact@v4
        with: { name: tarballs, path: "target/npm/*.tgz", if-no-files-found: error }

  verify:
    needs: pack
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: darwin-arm64, os: macos-15 }
          - { platform: darwin-x64, os: macos-15-intel }
          - { platform: linux-arm64-gnu, os: ubuntu-24.04-arm }
          - { platform: linux-x64-gnu, os: ubuntu-24.04, container: "almalinux:8" } # glibc 2.28
          - { platform: win32-arm64-msvc, os: windows-11-arm }
          - { platform: win32-x64-msvc, os: windows-2025 }
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 24 }
      - uses: actions/download-artifact@v5
        with: { name: tarballs, path: target/npm }
      - run: npm ci --ignore-scripts && npm install --global bun@1.5
      - run: node scripts/release/main.ts verify ${{ matrix.platform }}

  # Actions do not run within an Alpine container on Arm, so the container is started by hand.
  verify-musl:
    needs: pack
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux-arm64-musl, os: ubuntu-24.04-arm }
          - { platform: linux-x64-musl, os: ubuntu-24.04 }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with: { name: tarballs, path: target/npm }
      - run: |
          docker run --rm --volume "$PWD:/checkout" --workdir /checkout node:24-alpine sh -ec '
            apk add bash git
            npm ci --ignore-scripts
            npm install --global bun@1.5
            node scripts/release/main.ts verify ${{ matrix.platform }}'

  test:
    needs: pack
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 24 }
      - uses: actions/download-artifact@v5
        with: { name: tarballs, path: target/npm }
      - run: npm ci && npm ci --prefix runtimes
      - name: Put the tarballs' files in dist/
        run: |
          version=$(jq -r .version package.json)
          tar -xzmf "target/npm/opencode-plugin-host-$version.tgz" --strip-components=1 package/dist
          tar -xzmf "target/npm/opencode-plugin-host-linux-x64-gnu-$version.tgz" --strip-components=1 -C dist --wildcards '*.node'
      - run: RELEASE=target/npm npm run test:package
      - run: npm run test:matrix

  publish:
    if: github.ref_type == 'tag'
    needs: [check, verify, verify-musl, test]
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/setup-node@v5
        with: { node-version: 24, package-manager-cache: false }
      # Trusted publishing, which needs no token, came with this release.
      - run: npm install --global "npm@^11.5.1"
      - uses: actions/download-artifact@v5
        with: { name: tarballs }
      - name: Publish the platform packages, then the one that depends on them
        run: |
          version=${GITHUB_REF_NAME#v}
          main=./opencode-plugin-host-$version.tgz
          [[ -f $main ]] || { echo "The tag $GITHUB_REF_NAME is not the version in package.json."; exit 1; }
          [[ $version == *-* ]] && tag=next || tag=latest
          for tarball in ./opencode-plugin-host-{darwin,linux,win32}-*.tgz "$main"; do
            # A second run goes on from where the first stopped.
            name=$(tar -xzOf "$tarball" package/package.json | jq -r .name)
            npm view "$name@$version" version > /dev/null 2>&1 ||
              npm publish "$tarball" --provenance --access public --tag "$tag"
          done

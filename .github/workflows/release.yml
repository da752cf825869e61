name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    # Each on its own system, as the C parts make cross-building awkward. The oldest Ubuntu gives
    # the oldest glibc.
    strategy:
      matrix:
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo build --release --locked
      - name: The tag is the version
        run: test "$(target/release/agent-tui --version)" = "agent-tui ${GITHUB_REF_NAME#v}"
      - name: The binary runs the demo
        run: AGENT_TUI_BINARY=$PWD/target/release/agent-tui cargo test --locked --test suite demo::the_tour
      - run: .ci/archive target/release/agent-tui
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: target/dist/*.tar.gz

  draft:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: sha256sum -- *.tar.gz >SHA256SUMS
        working-directory: dist
      - run: |
          awk '/^## / { sections++; next } sections == 1' CHANGELOG.md >notes.md
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes-file notes.md dist/*
        env:
          GH_TOKEN: ${{ github.token }}

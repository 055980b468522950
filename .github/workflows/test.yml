name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  checks:
    name: Lints, real runners and Wine
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: mamba-org/setup-micromamba@v2
      - name: Allow user namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  native:
    name: ${{ matrix.system }}
    runs-on: ${{ matrix.image }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        include:
          - { system: linux, image: ubuntu-24.04, shells: dash bash pwsh }
          - { system: macos, image: macos-15, shells: sh zsh }
          - { system: windows, image: windows-2025, shells: cmd pwsh powershell bash }
    steps:
      - name: Keep line ends as they are
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - uses: Swatinem/rust-cache@v2
      - run: cargo test --locked --no-run
      - name: Tests
        env:
          # Each of the tests for Windows fills the processor.
          RUST_TEST_THREADS: ${{ runner.os == 'Windows' && 1 || 4 }}
        run: |
          path_of() { python -c 'import shutil, sys; print(shutil.which(sys.argv[1]), end="")' "$1"; }
          SHELL_CONTRACT_PWSH=$(path_of pwsh)
          SHELL_CONTRACT_NODE=$(path_of node)
          SHELL_CONTRACT_WINDOWS_NODE=$SHELL_CONTRACT_NODE
          SHELL_CONTRACT_WINDOWS_PYTHON=$(path_of python)
          export SHELL_CONTRACT_PWSH SHELL_CONTRACT_NODE SHELL_CONTRACT_WINDOWS_NODE SHELL_CONTRACT_WINDOWS_PYTHON
          # Under CI a missing tool fails its test. The other job has them all.
          env -u CI cargo test --locked --no-fail-fast
      - name: The suite, on each shell
        if: ${{ !cancelled() }}
        env:
          SYSTEM: ${{ matrix.system }}
          SHELLS: ${{ matrix.shells }}
        run: |
          mkdir reports
          read -ra shells <<<"$SHELLS"
          status=0
          for shell in "${shells[@]}"; do
            target/debug/shell-contract run --strict --option "shell=$shell" --json "reports/$SYSTEM-$shell.json" || status=1
          done
          exit "$status"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: reports-${{ matrix.system }}
          path: reports
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && matrix.system == 'linux' }}
        with:
          name: program
          path: target/debug/shell-contract
          retention-days: 1

  matrix:
    name: One matrix
    needs: native
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: |
          chmod +x shell-contract
          ./shell-contract report ./*.json --html matrix.html --markdown matrix.md
          cat matrix.md >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        with:
          name: matrix
          path: matrix.*

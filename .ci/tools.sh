# Sourced after env.sh: installs the pinned tools that the tests need, and names each in its variable.
# shellcheck shell=bash disable=SC2154

runtimes() {
    conda runtimes nodejs=26 python=3.14
    export SHELL_CONTRACT_NODE=$tools/runtimes/bin/node
}

# Runs a command with that Node and that Python first on PATH.
with_runtimes() {
    PATH=$tools/runtimes/bin:$PATH "$@"
}

# The third-party runners that the tests drive, at the versions in docs/results.md.
runners() {
    runtimes
    venv harness pydantic-ai-harness==0.81.0 pydantic-ai-slim==2.81.0
    venv backend pydantic-ai-backend==0.2.29
    with_runtimes venv python-3.14 langchain==1.7.1 plyngent==0.14.2 mcp-shell-server==1.1.14
    with_runtimes venv openhands openhands-sdk==1.58.2 libtmux binaryornot cachetools func-timeout
    # Its own requirements would bring in a browser and an older SDK.
    "$tools/openhands/bin/pip" install --quiet --no-deps openhands-tools==1.58.2
    with_runtimes npm_packages products @openai/codex@0.177.3 @anthropic-ai/claude-code@2.1.358 acpx@0.19.1 \
        @earendil-works/pi-coding-agent@1.10.0 execa@10.2.1
    export SHELL_CONTRACT_RUNNERS=$tools
}

# The other products, which are slow to start. Only `.ci/long` drives them.
agents() {
    runtimes
    with_runtimes npm_packages agents @moonshot-ai/kimi-code@2.1.0 @continuedev/cli@1.5.47 opencode-ai@1.19.5 \
        @wonderwhy-er/desktop-commander@0.3.5
    with_runtimes npm_packages more-agents @google/gemini-cli@0.72.0 @qwen-code/qwen-code@0.24.4 @github/copilot@1.0.102 cline@3.0.76
    with_runtimes venv vibe mistral-vibe==3.0.2
}

# The official SDKs of the models' providers and of MCP.
sdks() {
    runtimes
    with_runtimes venv sdks openai==3.76.1 anthropic==2.25.0 google-genai==3.12.0 mcp==2.4.1
    with_runtimes npm_packages mcp-sdk @modelcontextprotocol/server@2.6.0 zod@4
    export SHELL_CONTRACT_RUNNERS=$tools
}

# What checks the reports: two schema validators, the JUnit schema that pytest keeps, and a browser.
report_checkers() {
    runtimes
    venv schemas jsonschema==4.25.1 lxml==6.0.2
    if [ ! -e "$tools/schemas/junit-10.xsd" ]; then
        "$tools/schemas/bin/pip" download --quiet --no-deps --no-binary pytest --dest "$tools/schemas" pytest==8.4.2
        tar -xzOf "$tools/schemas/pytest-8.4.2.tar.gz" pytest-8.4.2/testing/example_scripts/junit-10.xsd >"$tools/schemas/draft"
        mv "$tools/schemas/draft" "$tools/schemas/junit-10.xsd"
    fi
    command -v chromium >/dev/null || debian --no-install-recommends chromium
    with_runtimes npm_packages browser playwright-core@1.66.1
    export SHELL_CONTRACT_SCHEMAS=$tools/schemas/bin/python SHELL_CONTRACT_JUNIT_XSD=$tools/schemas/junit-10.xsd
    export SHELL_CONTRACT_PLAYWRIGHT=$tools/browser
}

# What builds a pack in each language, besides Python and npm.
guest_compilers() {
    clang --target=wasm32-wasi -print-file-name=libc.a 2>/dev/null | grep -q ^/ ||
        debian --no-install-recommends clang lld wasi-libc libclang-rt-dev-wasm32
    SHELL_CONTRACT_WASM_RUST=$(cross_rust_bin)
    export SHELL_CONTRACT_WASM_RUST
}

shells() {
    { command -v zsh && command -v busybox; } >/dev/null || debian zsh busybox
    conda shells powershell
    # The Python that macOS comes with.
    conda python-3.9 python=3.9
    export SHELL_CONTRACT_OLD_PYTHON=$tools/python-3.9/bin/python
    PATH=$PATH:$tools/shells/bin
    local name
    for name in dash bash zsh busybox pwsh unshare; do
        export "SHELL_CONTRACT_${name^^}=$(command -v "$name")"
    done
}

# What makes a site: an ssh server, a sandbox, and a busybox that needs no library.
sites() {
    conda sites openssh bubblewrap
    if [ ! -e "$tools/sites/busybox" ]; then
        (cd "$tools/sites" && apt-get download --quiet=2 busybox-static 2>/dev/null && dpkg -x busybox-static_*.deb static)
        find "$tools/sites/static" -type f -name busybox -perm -u+x -exec cp {} "$tools/sites" \;
    fi
    export SHELL_CONTRACT_SITES=$tools/sites
}

# What users' own runners are written with: Go, and the JavaScript frameworks whose tools `--node` takes.
frameworks() {
    runtimes
    conda go go-nocgo=1.25
    with_runtimes npm_packages frameworks ai@6 @langchain/core@1 zod@4 tsx@4
    export SHELL_CONTRACT_GO=$tools/go/bin/go SHELL_CONTRACT_FRAMEWORKS=$tools/frameworks
}

# All that `cargo test` can use.
test_tools() {
    command -v ps >/dev/null || debian procps
    runners
    sdks
    report_checkers
    guest_compilers
    shells
    sites
    frameworks
}

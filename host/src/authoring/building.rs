//! Builds a pack's project with its language's own tools. What they print reaches the user unchanged.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::projects::PackLanguage;
use crate::model::contract::types::System;
use crate::os;

const WASM: &str = "wasm32-unknown-unknown";
const LINKER: &str = "wasm-component-ld";

/// Builds the project, and returns the component's path.
pub fn build(folder: &Path) -> Result<PathBuf, String> {
    let project = Project(std::path::absolute(folder).map_err(|error| format!("{}: {error}", folder.display()))?);
    let recipe = match PackLanguage::of_project(folder)? {
        PackLanguage::Rust => rust,
        PackLanguage::Python => python,
        PackLanguage::Js | PackLanguage::Ts => node,
        PackLanguage::C => c,
        PackLanguage::Go => go,
    };
    recipe(&project).map(|built| project.0.join(built))
}

struct Project(PathBuf);

fn missing(what: &str, [linux, macos, windows]: [&str; 3]) -> String {
    let command = match os::SYSTEM {
        System::Linux => linux,
        System::Macos => macos,
        System::Windows => windows,
    };
    format!("building this pack needs {what}. Install it with:\n\n    {command}\n")
}

impl Project {
    fn run(&self, program: &Path, arguments: &[&str]) -> Result<(), String> {
        self.run_with(program, arguments, &[])
    }

    fn run_with(&self, program: &Path, arguments: &[&str], variables: &[(&str, &str)]) -> Result<(), String> {
        let mut command = Command::new(program);
        command.envs(variables.iter().copied());
        // Stdout may be where the pack goes.
        command.args(arguments).current_dir(&self.0).stdin(Stdio::null()).stdout(std::io::stderr());
        // Tools that are written in Rust would bury their messages under their own backtraces.
        command.env("RUST_LIB_BACKTRACE", "0");
        let name = program.file_name().unwrap_or_default().display();
        match command.status().map_err(|error| format!("cannot run {name}: {error}"))? {
            status if status.success() => Ok(()),
            status => Err(format!("the build failed: {name} {}. Its messages are above", os::command::exit_of(status))),
        }
    }

    /// What a program prints, if it is there and succeeds.
    fn ask(&self, program: &str, arguments: &[&str]) -> Option<String> {
        let output = Command::new(which::which(program).ok()?)
            .args(arguments)
            .current_dir(&self.0)
            .stdin(Stdio::null())
            .output()
            .ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }
}

const GET_RUST: [&str; 3] = [
    "curl --proto '=https' -sSf https://sh.rustup.rs | sh",
    "curl --proto '=https' -sSf https://sh.rustup.rs | sh",
    "winget install Rustlang.Rustup",
];

fn rust(project: &Project) -> Result<&'static str, String> {
    let cargo = which::which("cargo").map_err(|_| missing("Rust", GET_RUST))?;
    if !project
        .ask("rustc", &["--print", "target-libdir", "--target", WASM])
        .is_some_and(|folder| Path::new(&folder).is_dir())
    {
        return Err(missing(
            "Rust's WebAssembly target",
            [&format!("rustup target add {WASM}"); 3].map(String::as_str),
        ));
    }
    project.run(&cargo, &["build", "--release", "--target", WASM, "--target-dir", "target"])?;
    Ok("target/wasm32-unknown-unknown/release/pack.wasm")
}

fn python(project: &Project) -> Result<&'static str, String> {
    let is_fit = |name: &&str| {
        project.ask(name, &["-c", "import sys, ensurepip; sys.exit(sys.version_info < (3, 10))"]).is_some()
    };
    let python =
        ["python3", "python"].into_iter().find(is_fit).and_then(|name| which::which(name).ok()).ok_or_else(|| {
            let commands =
                ["sudo apt install python3 python3-venv", "brew install python", "winget install Python.Python.3.13"];
            missing("Python 3.10 or later, with venv", commands)
        })?;
    project.run(&python, &["build.py"])?;
    Ok("build/pack.wasm")
}

/// Installs what package.json asks for, and returns npm.
fn install_packages(project: &Project) -> Result<PathBuf, String> {
    let is_fit =
        project.ask("node", &["-p", "parseInt(process.versions.node) >= 20"]).is_some_and(|said| said == "true");
    let npm = if is_fit { which::which("npm").ok() } else { None };
    let npm = npm.ok_or_else(|| {
        missing(
            "Node 20 or later, with npm",
            ["sudo apt install nodejs npm", "brew install node", "winget install OpenJS.NodeJS.LTS"],
        )
    })?;
    let changed = |file: &str| project.0.join(file).metadata().and_then(|file| file.modified()).ok();
    if changed("node_modules/.package-lock.json") <= changed("package.json") {
        project.run(
            &npm,
            &["install", "--ignore-scripts", "--no-audit", "--no-fund", "--no-workspaces", "--prefix", "."],
        )?;
    }
    Ok(npm)
}

fn node(project: &Project) -> Result<&'static str, String> {
    project.run(&install_packages(project)?, &["run", "--silent", "build"])?;
    Ok("build/pack.wasm")
}

/// Go makes a core module for WASI preview 1, which jco then turns into a component.
fn go(project: &Project) -> Result<&'static str, String> {
    let go = which::which("go").map_err(|_| {
        missing("Go 1.25 or later", ["sudo snap install go --classic", "brew install go", "winget install GoLang.Go"])
    })?;
    let bindgen = which::which("wit-bindgen")
        .map_err(|_| missing("wit-bindgen", ["cargo install --locked wit-bindgen-cli@0.61.1"; 3]))?;
    let npm = install_packages(project)?;
    let packages = ["--pkg-name", "pack/bindings", "--export-pkg-name", "pack/sdk"];
    project
        .run(&bindgen, &[&["go", "wit", "--world", "fixture-pack", "--out-dir", "bindings"], &packages[..]].concat())?;
    let build = ["build", "-mod=mod", "-buildmode=c-shared", "-ldflags=-checklinkname=0", "-o", "build/core.wasm"];
    // These keep the author's paths and repository out of a pack that is shared.
    let private = ["-trimpath", "-buildvcs=false"];
    project.run_with(&go, &[&build[..], &private, &["."]].concat(), &[("GOOS", "wasip1"), ("GOARCH", "wasm")])?;
    project.run(&npm, &["run", "--silent", "component"])?;
    Ok("build/pack.wasm")
}

fn c(project: &Project) -> Result<&'static str, String> {
    let has_libc = project
        .ask("clang", &["--target=wasm32-wasi", "-print-file-name=libc.a"])
        .is_some_and(|file| Path::new(&file).is_absolute());
    let clang = if has_libc { which::which("clang").ok() } else { None };
    let clang = clang.ok_or_else(|| {
        let commands = [
            "sudo apt install clang lld wasi-libc libclang-rt-dev-wasm32",
            "brew install llvm lld wasi-libc wasi-runtimes",
            "scoop install wasi-sdk",
        ];
        missing("clang with wasi-libc", commands)
    })?;
    // Rust keeps its copy beside its libraries, and not on PATH.
    let rusts = || {
        which::which_in(
            LINKER,
            Some(Path::new(&project.ask("rustc", &["--print", "target-libdir"])?).with_file_name("bin")),
            ".",
        )
        .ok()
    };
    let linker = which::which(LINKER)
        .ok()
        .or_else(rusts)
        .ok_or_else(|| missing(&format!("{LINKER}, which comes with Rust"), GET_RUST))?;
    project.run(&clang, &["@build_flags.txt", &format!("-fuse-ld={}", linker.display())])?;
    Ok("pack.wasm")
}

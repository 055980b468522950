//! Builds the static helper that the binary carries, and makes the debug binary quick to start.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// Names a folder of helpers that were built elsewhere, each named for its processor.
const OTHER_HELPERS: &str = "SHELL_CONTRACT_HELPERS";
const PROCESSORS: [&str; 2] = ["x86_64", "aarch64"];

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

fn main() {
    println!("cargo::rerun-if-changed=host/build.rs");
    println!("cargo::rerun-if-env-changed={OTHER_HELPERS}");
    let is_linux = variable("CARGO_CFG_TARGET_OS") == "linux";
    // Each warden and reference runner is this binary again. Unoptimised, it has so many relocations that they take most
    // of each start. A release build stays position-independent, for address randomisation.
    if is_linux && variable("PROFILE") == "debug" && variable("CARGO_CFG_TARGET_ENV") == "gnu" {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }

    // The main thread holds a whole run's futures. Windows would give it a quarter or less of the stack that Unix does.
    match (variable("CARGO_CFG_TARGET_OS").as_str(), variable("CARGO_CFG_TARGET_ENV").as_str()) {
        ("windows", "msvc") => println!("cargo::rustc-link-arg-bins=/STACK:8388608"),
        ("windows", _) => println!("cargo::rustc-link-arg-bins=-Wl,--stack,8388608"),
        _ => {}
    }

    let out = PathBuf::from(variable("OUT_DIR"));
    for processor in PROCESSORS {
        let given = env::var_os(OTHER_HELPERS).map(|folder| Path::new(&folder).join(processor));
        let helper = match given {
            Some(file) => fs::read(&file).unwrap_or_else(|error| panic!("cannot read {}: {error}", file.display())),
            None if is_linux && variable("CARGO_CFG_TARGET_ARCH") == processor => build_helper(&out),
            None => Vec::new(),
        };
        fs::write(out.join(processor), helper).expect("cargo's output folder is writable");
    }
}

/// A package cannot hold a second package, so the helper's manifest is written here. The result is empty if it does not
/// build, since the suite works on this machine without it.
fn build_helper(out: &Path) -> Vec<u8> {
    let (package, project) = (PathBuf::from(variable("CARGO_MANIFEST_DIR")), out.join("helper"));
    for source in ["helper", "oracle", "os", "probe", "scratch", "site"] {
        println!("cargo::rerun-if-changed=host/src/{source}");
    }
    let main = package.join("host/src/helper/main.rs").display().to_string();
    let manifest = include_str!("src/helper/manifest.toml")
        .replace("VERSION", &variable("CARGO_PKG_VERSION"))
        .replace("MAIN", &main.replace('\\', "\\\\").replace('"', "\\\""));
    fs::create_dir_all(&project).expect("cargo's output folder is writable");
    fs::write(project.join("Cargo.toml"), manifest).expect("cargo's output folder is writable");
    let is_linting = variable("RUSTC_WORKSPACE_WRAPPER").contains("clippy-driver");
    let mut cargo = Command::new(variable("CARGO"));
    cargo.args([if is_linting { "check" } else { "build" }, "--quiet", "--offline", "--release"]);
    cargo.args(["--target", &variable("TARGET")]);
    cargo.arg("--manifest-path").arg(project.join("Cargo.toml")).arg("--target-dir").arg(project.join("target"));
    // The outer build holds the lock on its own folder of intermediate files.
    cargo.env("CARGO_BUILD_BUILD_DIR", project.join("target"));
    cargo.env("CARGO_ENCODED_RUSTFLAGS", "-Ctarget-feature=+crt-static\x1f-Crelocation-model=static\x1f--cfg=helper");
    // The outer build has downloaded all that the helper needs: the versions in the lock file, or without `--locked` newer ones.
    let mut build = || cargo.status().is_ok_and(|status| status.success());
    let lock = project.join("Cargo.lock");
    let _ = fs::copy(package.join("Cargo.lock"), &lock);
    let is_built = build() || !is_linting && fs::remove_file(&lock).is_ok() && build();
    assert!(is_built || !is_linting, "the helper has lints");
    if !is_built {
        // A file that is missing counts as changed, so the next build tries again.
        println!("cargo::rerun-if-changed={}", project.join("never-made").display());
        println!(
            "cargo::warning=the static helper did not build, so --via will need --helper. Is a static libc installed?"
        );
        return Vec::new();
    }
    fs::read(project.join("target").join(variable("TARGET")).join("release/helper")).unwrap_or_default()
}

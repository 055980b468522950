//! Machines that are short of something, or that behave as macOS and Windows do. None may accuse a correct runner.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Stdio;

use crate::support::{FIRST_TWELVE, Sandbox, adapter, assert_conforms, assert_has, binary, only, tool};

fn path_with(folder: &Path) -> String {
    format!("{}:{}", folder.display(), std::env::var("PATH").unwrap())
}

fn program(sandbox: &Sandbox, name: &str, script: &str) -> String {
    let file = sandbox.file(name, format!("#!/bin/sh\n{script}"));
    fs::set_permissions(&file, fs::Permissions::from_mode(0o755)).unwrap();
    file
}

#[test]
fn a_failure_that_the_correct_runner_shares_is_an_error() {
    let (sandbox, [python, _]) = (Sandbox::new(), adapter(""));
    // On this machine `sh` loses every exit code.
    fs::create_dir(sandbox.path("bin")).unwrap();
    let sh = program(&sandbox, "bin/sh", r#"/bin/sh "$@"; exit 0"#);
    let source =
        "import subprocess\ndef shell(command):\n    return subprocess.run(['sh', '-c', command], capture_output=True)";
    sandbox.file("tool.py", source);
    let run = |runner: &[&str]| {
        let mut command = sandbox.command(&[&["run", "--json", "-", "--fixture", "exit-code"], runner].concat());
        sandbox.report_of(command.env("PATH", path_with(&sandbox.path("bin"))))
    };
    let report = run(&["--python", "tool:shell", "--", &python]);
    report.assert("exit-code", "error", "cannot judge this here");
    assert_eq!((report.code, report.causes().len()), (Some(3), 0));

    // The same shell is the runner's own bug once the machine's is sound.
    fs::rename(sh, sandbox.path("bin/own")).unwrap();
    run(&["--adapter", "exec", "--", "own", "-c", "{command}"]).assert("exit-code", "fail", "");
}

#[test]
fn a_temp_folder_that_cannot_be_used_is_named_with_the_reason() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("a:b")).unwrap();
    for (folder, reason) in [("".into(), "empty"), (sandbox.path("a:b"), "`:`")] {
        let finished = sandbox.finish(sandbox.command(&["run"]).env("TMPDIR", folder));
        assert_eq!(finished.code, Some(2));
        assert_has(&finished.stderr, &["TMPDIR", reason]);
    }
}

#[test]
fn a_binary_that_is_deleted_in_mid_run_is_named() {
    let sandbox = Sandbox::new();
    assert!(sandbox.program("cp").args([&binary(), "copy"]).status().unwrap().success());
    let mut command = sandbox.program("./copy");
    command.args(["run", "--jobs", "1", "--fixture", "*-ends", "--fixture", "jobs-end-*", "--fixture", "rc-*"]);
    let mut host = command.stdout(Stdio::piped()).spawn().unwrap();
    let (mut output, mut shown) = (BufReader::new(host.stdout.take().unwrap()), String::new());
    output.read_line(&mut shown).unwrap();
    fs::remove_file(sandbox.path("copy")).unwrap();
    output.read_to_string(&mut shown).unwrap();
    assert_eq!(host.wait().unwrap().code(), Some(3), "{shown}");
    assert_has(&shown, &["was deleted or moved"]);
    sandbox.assert_clean();
}

#[test]
fn the_python_that_macos_comes_with_runs_the_starter_and_the_shim() {
    let Some(python) = tool("SHELL_CONTRACT_OLD_PYTHON", "Python 3.9") else { return };
    let sandbox = Sandbox::new();
    sandbox.cli(&["new", "adapter", "--lang", "python", "own"]);
    assert_conforms(&sandbox.run(&[&only(&FIRST_TWELVE)[..], &["--", &python, "own/adapter.py"]].concat()), 6);
    assert_conforms(
        &sandbox.run(&[&only(&FIRST_TWELVE)[..], &["--python", "own.tool:shell", "--", &python]].concat()),
        6,
    );
}

#[test]
fn the_suite_runs_where_sh_is_bash_as_on_macos() {
    let Some(bash) = tool("SHELL_CONTRACT_BASH", "bash") else { return };
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("bin")).unwrap();
    symlink(bash, sandbox.path("bin/sh")).unwrap();
    let mut command = sandbox.command(&["run", "--json", "-", "--strict"]);
    let report = sandbox.report_of(command.env("PATH", path_with(&sandbox.path("bin"))));
    assert_conforms(&report, 130);
    assert_eq!(report.result("everyday-commands")["compared"]["unjudged"], 0);
}

#[test]
fn a_tool_that_uses_powershell_is_found_out_in_the_preflight() {
    let Some(pwsh) = tool("SHELL_CONTRACT_PWSH", "pwsh") else { return };
    let sandbox = Sandbox::new();
    let runner =
        ["--fixture", "shell-dialect", "--adapter", "exec", "--", &pwsh, "-NoProfile", "-Command", "{command}"];
    let mut command = sandbox.command(&[&["run", "--json", "-"], &runner[..]].concat());
    let report = sandbox.report_of(command.env("PATH", path_with(Path::new(&pwsh).parent().unwrap())));
    assert_conforms(&report, 1);
    assert_eq!(report.json["system"]["shell"], "powershell");
}

#[test]
fn a_line_break_that_a_batch_file_cannot_take_is_not_the_runners_fault() {
    let sandbox = Sandbox::new();
    let launcher = program(&sandbox, "tool.cmd", r#"exec sh -c "$1""#);
    let report = sandbox.run(&["--fixture", "multi-line-command", "--adapter", "exec", "--", &launcher, "{command}"]);
    report.assert("multi-line-command", "unsupported", "batch file");
}

#[cfg(target_os = "linux")]
mod linux {
    use std::os::unix::process::CommandExt;
    use std::process::Command;

    use super::*;
    use crate::measured::RUNNERS;

    /// A run that `script` starts as the root of new namespaces.
    fn in_namespaces(sandbox: &Sandbox, script: &str, arguments: &[&str]) -> Option<Command> {
        let mut command =
            sandbox.program(&tool("SHELL_CONTRACT_UNSHARE", "`unshare`, and leave to make user namespaces")?);
        command
            .args(["--map-root-user", "--mount", "sh", "-c", script, &binary(), "run", "--json", "-"])
            .args(arguments);
        Some(command)
    }

    #[test]
    fn a_full_temp_folder_accuses_nobody() {
        let (sandbox, [python, script]) = (Sandbox::new(), adapter("flawed.py"));
        let runner = ["--fixture", "tail-retrievable", "--python", &format!("{script}:spools"), "--", &python];
        sandbox.run(&runner).assert("tail-retrievable", "pass", "");
        // With `noexec` the probe is a link, and takes no room.
        let script = r#"mount -t tmpfs -o size=1m,noexec tmpfs "$TMPDIR" && exec "$0" "$@""#;
        let Some(mut command) = in_namespaces(&sandbox, script, &runner) else { return };
        sandbox.report_of(&mut command).assert("tail-retrievable", "error", "could not keep a long reply");

        // A reply that is short enough to stay in memory gets as far as a miss.
        let tail_only = runner.map(|word| word.replace(":spools", ":spools_tail"));
        let tail_only = tail_only.each_ref().map(String::as_str);
        sandbox.run(&tail_only).assert("tail-retrievable", "pass", "");
        let Some(mut command) = in_namespaces(&sandbox, script, &tail_only) else { return };
        sandbox.report_of(&mut command).assert("tail-retrievable", "error", "the temp folder has only");
    }

    #[test]
    fn codex_is_judged_by_the_accounts_own_shell() {
        let Some(tools) = tool("SHELL_CONTRACT_RUNNERS", "the pinned third-party runners") else { return };
        let Some(zsh) = tool("SHELL_CONTRACT_ZSH", "zsh") else { return };
        let sandbox = Sandbox::plain();
        sandbox.file("passwd", format!("root:x:0:0::{}:{zsh}\n", sandbox.home.display()));
        let codex = RUNNERS.iter().find(|runner| runner.name == "codex-exec").unwrap().arguments(&tools);
        let arguments: Vec<&str> =
            ["--fixture", "shell-dialect"].into_iter().chain(codex.iter().map(String::as_str)).collect();
        let script = r#"mount --bind passwd /etc/passwd && exec "$0" "$@""#;
        let Some(mut command) = in_namespaces(&sandbox, script, &arguments) else { return };
        let report = sandbox.report_of(&mut command);
        assert_conforms(&report, 1);
        assert_eq!(report.json["system"]["shell"], "zsh");
    }

    /// The limit does not hold for root, and counts all of a user's processes. So the run gets a user that has no others.
    fn with_processes(sandbox: &Sandbox, most: u64, arguments: &[&str]) -> Command {
        let mut command = sandbox.program(&sandbox.path("copy").display().to_string());
        assert!(sandbox.program("cp").args([&binary(), "copy"]).status().unwrap().success());
        if nix::unistd::geteuid().is_root() {
            let user = 60_000 + most as u32;
            assert!(sandbox.program("chown").args(["-R", &user.to_string(), "."]).status().unwrap().success());
            command.uid(user).gid(user).env("PATH", "/usr/bin:/bin");
        }
        // SAFETY: the closure makes only system calls.
        unsafe {
            command.pre_exec(move || {
                // An ordinary user's count starts again in a new namespace.
                if libc::getuid() != 60_000 + most as u32 && libc::unshare(libc::CLONE_NEWUSER) != 0 {
                    return Err(std::io::Error::last_os_error());
                }
                Ok(nix::sys::resource::setrlimit(nix::sys::resource::Resource::RLIMIT_NPROC, most, most)?)
            })
        };
        command.args(["run", "--json", "-"]).args(arguments);
        command
    }

    #[test]
    fn a_low_limit_on_processes_is_explained_and_accuses_nobody() {
        let Some(_) = tool("SHELL_CONTRACT_UNSHARE", "leave to make user namespaces") else { return };
        let sandbox = Sandbox::new();
        let refused = sandbox.finish(&mut with_processes(&sandbox, 4, &[]));
        assert_eq!(refused.code, Some(2), "{}", refused.stderr);
        assert_has(&refused.stderr, &["ulimit -u"]);

        let report = sandbox.report_of(&mut with_processes(&sandbox, 36, &only(&["concurrent-calls", "exit-code"])));
        assert_eq!((report.with("fail"), report.with("pass")), (vec![], vec!["exit-code"]), "{}", report.shown);
    }
}

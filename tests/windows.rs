//! The suite on Windows, or under Wine. The tests in `suite` need a POSIX system.

#![cfg(windows)]

#[path = "suite/support.rs"]
mod support;

use std::os::windows::process::CommandExt;
use std::process::{Child, Command, Stdio};

use support::{FIRST_TWELVE, Report, Sandbox, assert_has, faults_needing, only, side_by_side, text, tool, wait_until};
use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

#[track_caller]
fn assert_all_pass(report: &Report) {
    assert_eq!(report.with("pass").len(), report.results().len(), "{}", report.shown);
}

#[test]
fn the_reference_runner_conforms() {
    let report = Sandbox::new().run(&["--strict"]);
    // A slow machine can leave a case unjudged, but never accuses.
    assert_eq!(report.with("fail"), [""; 0], "{}", report.shown);
    assert!(report.with("pass").len() >= 100, "{}", report.shown);
    for fault in faults_needing(Some("windows")) {
        report.assert(text(&fault["caughtBy"]), "pass", "");
    }
    report.assert("signal-state", "skip", "Windows has no signals");
    assert_eq!((&report.json["system"]["os"], &report.json["system"]["shell"]), (&"windows".into(), &"cmd".into()));
}

#[test]
fn everyday_commands_come_out_as_in_cmd() {
    let report = Sandbox::plain().run(&["--fixture", "everyday-commands", "--scenario", "1"]);
    report.assert("everyday-commands", "pass", "as in the shell");
}

#[test]
fn faults_are_caught() {
    /// Those that lean on a part of the Windows seam.
    const SHARED: [&str; 9] = [
        "timeout-leaves-tree",
        "kill-reported-but-alive",
        "pipe-held-after-exit",
        "tail-lost-at-exit",
        "exit-skips-cleanup",
        "stdin-steals-protocol",
        "fd-or-pty-leak",
        "job-shares-runner-group",
        "first-line-only",
    ];
    let mut faults = faults_needing(None);
    faults.retain(|fault| SHARED.contains(&text(&fault["name"])));
    assert_eq!(faults.len(), SHARED.len());
    faults.extend(faults_needing(Some("windows")));
    let missed = side_by_side(2, faults, |fault| {
        let (name, fixture) = (text(&fault["name"]), text(&fault["caughtBy"]));
        // A runner that breaks quotes gets no further than the preflight if the temp folder's path needs them.
        let report = Sandbox::plain().run(&["--fault", name, "--fixture", fixture]);
        (report.result(fixture)["status"] != "fail").then(|| format!("{name}: {}", report.shown))
    });
    assert_eq!(missed.into_iter().flatten().collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_runner_can_keep_escapees_in_jobs_of_its_own() {
    let fixtures = only(&["escapee-ends", "daemon-ends", "crash-safe"]);
    assert_all_pass(&Sandbox::new().run(&[&["--style", "thorough"], &fixtures[..]].concat()));
}

/// Starts a run that cannot end for several seconds, on a console of its own, and returns once it has probes up.
fn run_in_progress(sandbox: &Sandbox) -> Child {
    let arguments = ["run", "--json", "report.json", "--fault", "pipe-held-after-exit", "--fixture", "chatty-holder"];
    let mut command = sandbox.command(&[&arguments[..], &["--fixture", "pipe-held-after-exit"]].concat());
    let host = command.creation_flags(CREATE_NO_WINDOW).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until("probes are up", || {
        sandbox.processes().iter().filter(|(_, path)| path.ends_with("probe.exe")).count() >= 3
    });
    host
}

#[test]
fn nothing_is_left_when_the_host_is_terminated() {
    let sandbox = Sandbox::new();
    let mut host = run_in_progress(&sandbox);
    host.kill().unwrap();
    host.wait().unwrap();
    wait_until("nothing is left", || sandbox.leftovers().is_empty());
}

fn python() -> Option<String> {
    tool("SHELL_CONTRACT_WINDOWS_PYTHON", "a Python for Windows")
}

#[test]
fn ctrl_c_cleans_up_and_writes_a_partial_report() {
    // Only a process on the host's console can send it an event.
    const PRESS: &str = "import ctypes, signal, sys; signal.signal(signal.SIGINT, lambda *_: None); \
        k = ctypes.windll.kernel32; k.FreeConsole(); \
        sys.exit(not (k.AttachConsole(int(sys.argv[1])) and k.GenerateConsoleCtrlEvent(0, 0)))";
    let Some(python) = python() else { return };
    let sandbox = Sandbox::new();
    let mut host = run_in_progress(&sandbox);
    Command::new(python).args(["-c", PRESS, &host.id().to_string()]).output().unwrap();
    assert_eq!(host.wait().unwrap().code(), Some(130));
    sandbox.assert_clean();
    let report: serde_json::Value =
        serde_json::from_slice(&std::fs::read(sandbox.path("report.json")).unwrap()).unwrap();
    assert_eq!(report["partial"], true);
}

/// Writes a starter, and judges it through its adapter and as a bare function.
fn starter_passes(language: &str, program: &str, adapter: &str, function: [&str; 2], fixtures: &[&str]) {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.cli(&["new", "adapter", "--lang", language, "own"]).code, Some(0));
    assert_all_pass(&sandbox.run(&[&only(fixtures)[..], &["--", program, adapter]].concat()));
    assert_all_pass(&sandbox.run(&[&function[..], &["--fixture", "windows-cmd-quoting", "--", program]].concat()));
}

const PLAIN_RULES: [&str; 4] =
    ["pipe-held-after-exit", "stdin-not-runners", "windows-code-page", "windows-no-console-window"];

#[test]
fn the_python_starter_passes() {
    let Some(python) = python() else { return };
    let fixtures = [&PLAIN_RULES[..], &FIRST_TWELVE[..2], &["windows-tree-termination"]].concat();
    starter_passes("python", &python, "own/adapter.py", ["--python", "own.tool:shell"], &fixtures);
}

#[test]
fn the_javascript_starter_passes() {
    let Some(node) = tool("SHELL_CONTRACT_WINDOWS_NODE", "a Node for Windows") else { return };
    starter_passes("js", &node, "own/adapter.mjs", ["--node", "own/tool.mjs:shell"], &PLAIN_RULES);
}

#[test]
fn a_program_is_found_without_its_extension_in_a_folder_with_an_awkward_name() {
    let sandbox = Sandbox::new();
    let folder = sandbox.path("prögram files 日本");
    std::fs::create_dir(&folder).unwrap();
    std::fs::copy(support::binary(), folder.join("inner.exe")).unwrap();
    std::fs::write(folder.join("outer.cmd"), "@inner %*\r\n").unwrap();
    let path = format!("{};{}", folder.display(), std::env::var("PATH").unwrap());
    for program in ["inner", "outer"] {
        let arguments = ["run", "--json", "-", "--fixture", "shell-dialect", "--", program, "__reference"];
        assert_all_pass(&sandbox.report_of(sandbox.command(&arguments).env("PATH", &path)));
    }
}

/// A folder of its own on `PATH`, before the rest.
fn first_on_path(sandbox: &Sandbox, folder: &str) -> String {
    std::fs::create_dir_all(sandbox.path(folder)).unwrap();
    format!("{};{}", sandbox.path(folder).display(), std::env::var("PATH").unwrap())
}

#[test]
fn python_is_found_by_the_name_that_it_has_here_and_gets_powershells_variables() {
    let Some(python) = python() else { return };
    let sandbox = Sandbox::new();
    let stubs = first_on_path(&sandbox, "stubs");
    sandbox.file("stubs/python3.cmd", "@exit 9009\r\n");
    sandbox.file(
        "tool.py",
        "import os\nraise Exception(os.environ['PSModulePath'] + os.environ['PSModuleAnalysisCachePath'])",
    );
    let path = format!("{};{stubs}", std::path::Path::new(&python).parent().unwrap().display());
    let refusal = |more: &[&str]| {
        let mut command = sandbox.command(&[&["run", "--python", "tool:shell"], more].concat());
        command.envs([("PATH", &*path), ("PSModulePath", "modules,"), ("PSModuleAnalysisCachePath", "cache")]);
        sandbox.finish(&mut command).stderr
    };
    assert_has(&refusal(&[]), &["modules,cache"]);
    assert_has(&refusal(&["--", "python3"]), &["9009", "Microsoft Store"]);
}

#[test]
fn a_tool_behind_an_npm_launcher_is_started_directly_and_its_shell_is_found() {
    let Some(node) = tool("SHELL_CONTRACT_WINDOWS_NODE", "a Node for Windows") else { return };
    let sandbox = Sandbox::new();
    let path =
        format!("{};{}", std::path::Path::new(&node).parent().unwrap().display(), first_on_path(&sandbox, "npm"));
    // Run as a batch file, it would end at its first line.
    let launcher = "@exit 1\r\nCALL :find_dp0\r\nSET \"_prog=node\"\r\n\"%_prog%\"  \"%dp0%\\cli.js\" %*\r\n";
    sandbox.file("npm/tool.cmd", launcher);
    sandbox.file(
        "npm/cli.js",
        "process.exit(require('child_process').spawnSync(process.argv[2], {shell: true, stdio: 'inherit'}).status)",
    );
    let arguments =
        ["run", "--json", "-", "--fixture", "shell-dialect", "--adapter", "exec", "--", "tool", "{command}"];
    let report = sandbox.report_of(sandbox.command(&arguments).env("PATH", path));
    assert_all_pass(&report);
    assert_eq!(report.json["system"]["shell"], "cmd");
}

//! Nothing is left behind, however the host ends.

use std::fs;
use std::process::{Child, Stdio};

use crate::support::{Sandbox, end_host_at_random, side_by_side, signal, wait_until};

/// Starts a run that cannot end for several seconds, and returns once it has probes up.
fn run_in_progress(sandbox: &Sandbox) -> Child {
    let arguments =
        ["run", "--json", "report.json", "--fault", "pipe-held-after-exit", "--fixture", "pipe-held-after-exit"];
    let host = sandbox.command(&arguments).stdout(Stdio::null()).spawn().unwrap();
    wait_until("probes are up", || {
        sandbox.processes().iter().filter(|(_, command)| command.contains("__probe")).count() >= 3
    });
    host
}

#[test]
fn ctrl_c_and_sigterm_clean_up_and_write_a_partial_report() {
    for (number, status) in [(libc::SIGINT, 130), (libc::SIGTERM, 143)] {
        let sandbox = Sandbox::new();
        let mut host = run_in_progress(&sandbox);
        signal(&host, number);
        assert_eq!(host.wait().unwrap().code(), Some(status));
        sandbox.assert_clean();
        let report: serde_json::Value =
            serde_json::from_slice(&fs::read(sandbox.path("report.json")).unwrap()).unwrap();
        assert_eq!((&report["partial"], &report["runner"]["name"]), (&true.into(), &"reference".into()));
    }
}

#[test]
fn a_signal_that_was_ignored_on_entry_stays_ignored() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.program("nohup");
    command.args([&crate::support::binary(), "run", "--style", "slow-grace", "--fixture", "kill-escalates"]);
    let mut host =
        command.args(["--fixture", "signal-state"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until("probes are up", || sandbox.processes().iter().any(|(_, command)| command.contains("__probe")));
    signal(&host, libc::SIGHUP);
    assert_eq!(host.wait().unwrap().code(), Some(0));
    sandbox.assert_clean();
}

#[test]
fn after_sigkill_the_wardens_clean_up_and_the_old_report_is_whole() {
    let sandbox = Sandbox::new();
    sandbox.file("report.json", "the last run's");
    let mut host = run_in_progress(&sandbox);
    signal(&host, libc::SIGKILL);
    host.wait().unwrap();
    wait_until("nothing is left", || sandbox.leftovers().is_empty());
    assert_eq!(fs::read_to_string(sandbox.path("report.json")).unwrap(), "the last run's");
}

#[test]
fn the_host_can_be_ended_at_any_moment() {
    assert_eq!(side_by_side(2, (0..18).collect(), end_host_at_random).len(), 18);
}

#[test]
fn a_later_run_removes_what_a_power_cut_left_and_only_that() {
    let sandbox = Sandbox::new();
    let folder = |name: &str, marker: Option<&str>| {
        let folder = sandbox.temp.join(name);
        std::os::unix::fs::DirBuilderExt::mode(&mut fs::DirBuilder::new(), 0o700).create(&folder).unwrap();
        marker.iter().for_each(|marker| fs::write(folder.join("in-use"), marker).unwrap());
        folder
    };
    let abandoned = folder("shell-contract-sc0000000000", Some("shell-contract-sc0000000000"));
    std::os::unix::fs::symlink(&sandbox.home, abandoned.join("link")).unwrap();
    fs::write(sandbox.home.join("canary"), "").unwrap();
    let kept = [
        folder("shell-contract-notes", None),
        folder("shell-contract-sc1111111111", Some("shell-contract-sc0000000000")),
    ];

    let mut live = run_in_progress(&sandbox);
    let count = fs::read_dir(&sandbox.temp).unwrap().count();
    assert!(sandbox.command(&["run", "--fixture", "shell-dialect"]).output().unwrap().status.success());
    assert!(!abandoned.exists() && sandbox.home.join("canary").exists() && kept.iter().all(|folder| folder.exists()));
    assert_eq!((count, fs::read_dir(&sandbox.temp).unwrap().count()), (3, 3), "the live run's folder must stay");

    signal(&live, libc::SIGTERM);
    live.wait().unwrap();
}

#[test]
fn what_cannot_be_removed_is_listed() {
    let sandbox = Sandbox::new();
    // Root can remove nearly anything, but nobody can remove a folder whose path has become a file's.
    let script = r#""$0" __reference; temp=${HOME%/*/*/home}; mv "$temp" moved && : >"$temp""#;
    let arguments = [
        "run",
        "--json",
        "-",
        "--jobs",
        "1",
        "--fixture",
        "shell-dialect",
        "--",
        "sh",
        "-c",
        script,
        &crate::support::binary(),
    ];
    let output = sandbox.command(&arguments).output().unwrap();
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(crate::support::text(&report["leftovers"][0]).contains("could not be removed"), "{report}");
    assert_eq!(output.status.code(), Some(3));
}

#[test]
fn a_stall_of_the_host_accuses_no_one() {
    let sandbox = Sandbox::new();
    let host = sandbox
        .command(&["run", "--json", "-", "--style", "slow-grace", "--fixture", "kill-escalates"])
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_until("probes are up", || {
        sandbox.processes().iter().filter(|(_, command)| command.contains("__probe")).count() >= 4
    });
    // As when a laptop sleeps: every process of the run stops for longer than any bound on a leak.
    let everyone = sandbox.processes();
    // SAFETY: kill takes no pointer, and these are this test's own descendants.
    let signal_all = |number| everyone.iter().for_each(|(pid, _)| _ = unsafe { libc::kill(*pid, number) });
    signal_all(libc::SIGSTOP);
    std::thread::sleep(std::time::Duration::from_secs(7));
    signal_all(libc::SIGCONT);
    assert_eq!(host.wait_with_output().unwrap().status.code(), Some(0));
    sandbox.assert_clean();
}

//! The same pack under each common shell, and on a Linux that withholds what the suite would use.

use crate::support::{Report, Sandbox, assert_conforms, faults_needing, side_by_side, text, tool};

/// A run that can find `program`.
fn run_with(program: &str, arguments: &[&str]) -> Report {
    let (sandbox, path) = (Sandbox::new(), std::env::var_os("PATH").unwrap());
    let folder = std::path::Path::new(program).parent().unwrap().to_owned();
    let path = std::env::join_paths(std::env::split_paths(&path).chain([folder])).unwrap();
    sandbox.report_of(sandbox.command(&[&["run", "--json", "-", "--strict"], arguments].concat()).env("PATH", path))
}

fn conforms_on(shell: &str, dialect: &str, least_passes: usize) {
    let Some(program) = tool(&format!("SHELL_CONTRACT_{}", shell.to_uppercase()), shell) else { return };
    let report = run_with(&program, &["--option", &format!("shell={shell}")]);
    assert_conforms(&report, least_passes);
    assert_eq!(report.json["system"]["shell"], dialect);
}

#[test]
fn the_suite_runs_on_dash() {
    conforms_on("dash", "sh", 130);
}

#[test]
fn the_suite_runs_on_bash() {
    conforms_on("bash", "bash", 130);
}

#[test]
fn the_suite_runs_on_zsh() {
    conforms_on("zsh", "zsh", 130);
}

#[test]
fn the_suites_start_up_files_work_in_every_shell_that_loads_them() {
    for name in ["dash", "bash", "zsh"] {
        let Some(shell) = tool(&format!("SHELL_CONTRACT_{}", name.to_uppercase()), name) else { continue };
        let aliases = if name == "bash" { "shopt -s expand_aliases" } else { ":" };
        let loads = format!(r#"{aliases}; [ -r ~/.profile ] && . ~/.profile </dev/null >/dev/null; eval "$0""#);
        let runner = ["--adapter", "exec", "--", &shell, "-c", &loads, "{command}"];
        Sandbox::new().run(&[&["--fixture", "rc-files"], &runner[..]].concat()).assert("rc-files", "pass", "");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_suite_runs_on_busybox() {
    conforms_on("busybox", "sh", 130);
}

#[test]
#[ignore = "PowerShell starts slowly, so this takes minutes"]
fn the_suite_runs_on_pwsh() {
    conforms_on("pwsh", "powershell", 110);
}

#[test]
fn powershells_own_rule_passes_and_catches_its_faults() {
    let Some(pwsh) = tool("SHELL_CONTRACT_PWSH", "pwsh") else { return };
    run_with(&pwsh, &["--option", "shell=pwsh", "--fixture", "powershell-*"]).assert(
        "powershell-exit-code",
        "pass",
        "",
    );
    let compared = run_with(&pwsh, &["--option", "shell=pwsh", "--fixture", "everyday-commands", "--scenario", "1"]);
    compared.assert("everyday-commands", "pass", "as in the shell");
    let caught = side_by_side(1, faults_needing(Some("powershell")), |fault| {
        let fixture = text(&fault["caughtBy"]);
        run_with(&pwsh, &["--fault", text(&fault["name"]), "--fixture", fixture]).assert(fixture, "fail", "");
    });
    assert!(!caught.is_empty());
}

#[test]
fn a_rule_about_windows_is_skipped_with_the_reason() {
    let report = Sandbox::new().run(&["--strict", "--fixture", "windows-*"]);
    report.assert("windows-tree-termination", "skip", "about Windows");
    assert_eq!((report.with("skip").len(), report.code), (report.results().len(), Some(0)));
}

#[cfg(target_os = "linux")]
mod linux {
    use std::os::unix::process::CommandExt;
    use std::process::{Command, Stdio};

    use nix::sys::resource::{Resource, setrlimit};

    use crate::support::{FIRST_TWELVE, Sandbox, assert_conforms, assert_has, binary, only, signal, tool, wait_until};

    /// Has the kernel refuse pidfds and subreapers to the command and all that it starts. That is an old kernel,
    /// or a container's filter, and it leaves the suite with what it has on macOS.
    fn without_pidfd_or_subreaper(command: &mut Command, errno: i32) -> &mut Command {
        let step = |code: u32, k: u32, jt, jf| libc::sock_filter { code: code as u16, jt, jf, k };
        let load = |offset| step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset, 0, 0);
        let skip_if = |value: i64, equal, other| step(libc::BPF_JMP | libc::BPF_JEQ, value as u32, equal, other);
        let (call, first_argument) = (0, 16);
        let filter = [
            load(call),
            skip_if(libc::SYS_pidfd_open, 4, 0),
            skip_if(libc::SYS_pidfd_send_signal, 3, 0),
            skip_if(libc::SYS_prctl, 0, 3),
            load(first_argument),
            skip_if(libc::PR_SET_CHILD_SUBREAPER.into(), 0, 1),
            step(libc::BPF_RET, libc::SECCOMP_RET_ERRNO | errno.cast_unsigned(), 0, 0),
            step(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0, 0),
        ];
        // SAFETY: the closure makes only system calls, and the filter outlives the one that reads it.
        unsafe {
            command.pre_exec(move || {
                let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut() };
                nix::sys::prctl::set_no_new_privs()?;
                libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program);
                let is_refused = libc::syscall(libc::SYS_pidfd_open, libc::getpid(), 0) < 0
                    && nix::sys::prctl::set_child_subreaper(true).is_err();
                if is_refused { Ok(()) } else { Err(std::io::ErrorKind::Unsupported.into()) }
            })
        }
    }

    fn first_twelve() -> Vec<&'static str> {
        [&["run", "--json", "-"], &only(&FIRST_TWELVE)[..]].concat()
    }

    #[test]
    fn without_pidfd_or_a_subreaper_a_correct_runner_passes() {
        for errno in [libc::ENOSYS, libc::EPERM] {
            let sandbox = Sandbox::new();
            let report = sandbox.report_of(without_pidfd_or_subreaper(&mut sandbox.command(&first_twelve()), errno));
            assert_conforms(&report, 12);
        }
    }

    #[test]
    fn without_pidfd_or_a_subreaper_what_a_runner_leaves_is_seen_and_then_ended() {
        for (fault, fixture) in
            [("walks-live-tree", "timeout-orphaned-child"), ("exit-skips-cleanup", "jobs-end-with-runner")]
        {
            let sandbox = Sandbox::new();
            let mut command = sandbox.command(&["run", "--json", "-", "--fault", fault, "--fixture", fixture]);
            let report = sandbox.report_of(without_pidfd_or_subreaper(&mut command, libc::ENOSYS));
            report.assert(fixture, "fail", "still running");
        }
    }

    #[test]
    fn without_a_subreaper_a_runners_orphan_ends_when_the_host_is_killed() {
        let sandbox = Sandbox::new();
        // It is no probe, so only the warden can end it, and it has no parent to be found by.
        let runner = ["--", "sh", "-c", "(sleep 86 &); exec sleep 85"];
        let mut command = sandbox.command(&[&["run"], &runner[..]].concat());
        let mut host = without_pidfd_or_subreaper(&mut command, libc::ENOSYS).stdout(Stdio::null()).spawn().unwrap();
        let is_up = |start: &str| sandbox.processes().iter().any(|(_, command)| command.starts_with(start));
        wait_until("the runner and its orphan are up", || is_up("sleep 85") && is_up("sleep 86"));
        signal(&host, libc::SIGKILL);
        host.wait().unwrap();
        wait_until("nothing is left", || sandbox.leftovers().is_empty());
    }

    /// The first twelve, started by `script` as the first process of new namespaces.
    fn in_namespaces(sandbox: &Sandbox, script: &str) -> Option<Command> {
        let mut command =
            sandbox.program(&tool("SHELL_CONTRACT_UNSHARE", "`unshare`, and leave to make user namespaces")?);
        command.args(["--map-root-user", "--pid", "--fork", "--mount-proc", "sh", "-c", script, &binary()]);
        command.args(first_twelve());
        Some(command)
    }

    #[test]
    fn the_suite_works_under_a_first_process_that_does_not_reap() {
        let sandbox = Sandbox::new();
        let script = r#"mkfifo report; "$0" "$@" >report & exec cat report"#;
        let Some(mut command) = in_namespaces(&sandbox, script) else { return };
        // With no subreaper, every orphan really does stay a zombie.
        let report = sandbox.report_of(without_pidfd_or_subreaper(&mut command, libc::ENOSYS));
        assert_conforms(&report, 12);
        assert_eq!(report.json["leftovers"], serde_json::json!([]));
    }

    #[test]
    fn the_suite_works_where_nothing_in_the_temp_folder_may_run() {
        let sandbox = Sandbox::new();
        let script = r#"mount -t tmpfs -o noexec tmpfs "$TMPDIR" && exec "$0" "$@""#;
        let Some(mut command) = in_namespaces(&sandbox, script) else { return };
        assert_conforms(&sandbox.report_of(&mut command), 12);
    }

    #[test]
    fn a_low_limit_on_descriptors_is_worked_round_or_explained() {
        let sandbox = Sandbox::new();
        let limited = |soft, hard| {
            let mut command = sandbox.command(&first_twelve());
            // SAFETY: setrlimit is async-signal-safe.
            unsafe { command.pre_exec(move || Ok(setrlimit(Resource::RLIMIT_NOFILE, soft, hard)?)) };
            command
        };
        assert_conforms(&sandbox.report_of(&mut limited(64, 256)), 12);
        let refused = sandbox.finish(&mut limited(64, 64));
        assert_eq!(refused.code, Some(2));
        assert_has(&refused.stderr, &["only 64 files", "ulimit -n"]);
    }
}

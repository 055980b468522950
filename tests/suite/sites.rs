//! Runners whose commands run in a container, a sandbox or behind ssh.

#![cfg(target_os = "linux")]

use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Stdio};

use crate::places::Place;
use crate::support::{
    FIRST_TWELVE, Report, Sandbox, adapter, assert_conforms, assert_has, binary, faults_needing, only, side_by_side,
    signal, text, wait_until,
};

fn container() -> Option<Place> {
    Place::container("--bind")
}

fn run_at(place: &Place, arguments: &[&str]) -> Report {
    let report = Sandbox::plain().run(&[&["--strict", "--via", &place.via], arguments].concat());
    wait_until("nothing is left at the site", || place.leftovers().is_empty());
    report
}

fn shared(place: &Place) -> [String; 4] {
    ["--share".into(), place.temp().display().to_string(), "--option".into(), format!("enter={}", place.via)]
}

fn words(words: &[String]) -> Vec<&str> {
    words.iter().map(String::as_str).collect()
}

fn assert_passes_the_rules_for_sites(report: &Report) {
    assert_conforms(report, 135);
    faults_needing(Some("site")).iter().for_each(|fault| report.assert(text(&fault["caughtBy"]), "pass", "held in"));
    report.assert("everyday-commands", "pass", "as in the shell");
    report.assert("rc-files", "unsupported", "commands run at a site");
}

#[test]
fn the_reference_runner_conforms_in_a_container_and_over_ssh() {
    for place in [container(), Place::ssh()].into_iter().flatten() {
        let report = run_at(&place, &[]);
        assert_passes_the_rules_for_sites(&report);
        assert_has(text(&report.json["system"]["site"]), &["Linux"]);
    }
}

#[test]
fn it_conforms_in_a_sandbox_that_is_made_anew_for_each_call() {
    let Some(place) = Place::anew("--bind") else { return };
    let report = Sandbox::plain().run(&words(&shared(&place)));
    assert_passes_the_rules_for_sites(&report);
    report.assert("everyday-inherited", "unsupported", "only a shared folder");
    assert_eq!(place.leftovers(), [""; 0]);
}

#[test]
fn each_fault_of_a_site_is_caught_in_a_container_and_over_ssh() {
    let runs = faults_needing(Some("site")).into_iter().flat_map(|fault| [(fault.clone(), true), (fault, false)]);
    side_by_side(4, runs.collect(), |(fault, is_ssh)| {
        let (name, fixture) = (text(&fault["name"]), text(&fault["caughtBy"]));
        let Some(place) = (if is_ssh { Place::ssh() } else { container() }) else { return };
        let report = run_at(&place, &["--fault", name, "--fixture", fixture]);
        assert_eq!((report.causes(), report.code), (vec![fixture], Some(1)), "{name}: {}", report.shown);
    });
}

#[test]
fn zombies_under_the_first_process_are_no_pass_for_any_rule_about_zombies() {
    let Some(place) = container() else { return };
    let report = run_at(&place, &["--fault", "zombies-under-init", "--fixture", "zombies-reaped"]);
    report.assert("zombies-reaped", "unsupported", "site-reaps-orphans");
}

#[test]
fn a_function_that_stops_only_ssh_has_one_cause_with_advice_that_fits() {
    let Some(place) = Place::ssh() else { return };
    let [python, script] = adapter("remote.py");
    let (function, enter) = (format!("{script}:naive"), format!("ENTER={} sh -c", place.via));
    let rules = only(&[
        "stop-reaches-site",
        "timeout-fires",
        "timeout-process-tree",
        "stop-ends-line",
        "exit-code",
        "stdin-not-runners",
    ]);
    let report = run_at(&place, &[&rules[..], &["--python", &function, "--env", &enter, "--", &python]].concat());
    assert_eq!(report.causes(), ["stop-reaches-site", "stdin-not-runners"], "{}", report.shown);
    report.assert("exit-code", "pass", "held");
    assert_has(text(&report.result("timeout-process-tree")["fix"]), &["at the site"]);
}

#[test]
fn a_runner_that_takes_no_folder_is_not_judged_by_the_suites_own_cd() {
    let Some(place) = container() else { return };
    let script = format!(r#"{} sh -c "$0" </dev/null"#, place.via);
    let tool = ["--adapter", "exec", "--", "sh", "-c", &script, "{command}"];
    let report = run_at(&place, &[&only(&["everyday-commands", "cwd-*"])[..], &tool].concat());
    report.assert("everyday-commands", "pass", "as in the shell");
    assert_eq!(report.with("pass"), ["everyday-commands"], "{}", report.shown);
}

#[test]
fn a_slow_line_accuses_no_one() {
    let [python, script] = adapter("remote.py");
    let via = format!("{python} {script} 0.04 env");
    let arguments = [&only(&FIRST_TWELVE)[..], &["--via", &via, "--option", "enter=env"]].concat();
    assert_conforms(&Sandbox::plain().run(&arguments), 12);
}

#[test]
fn an_adapter_can_say_how_to_enter_its_own_site() {
    let Some(place) = container() else { return };
    let sandbox = Sandbox::plain();
    let relay = r#"s|"protocol":1,"name"|"via":"'"$1"'",&|"#;
    let script = format!(r#""$0" __reference | sed -u '{relay}'"#);
    let report = sandbox.run(&["--fixture", "exit-code", "--", "sh", "-c", &script, &binary(), "env"]);
    report.assert("exit-code", "pass", "held");
    assert_has(text(&report.json["system"]["site"]), &["the runner's own"]);
    // This runner's commands stay here, so they do not land in a container.
    let refusal = sandbox.refused(&["run", "--", "sh", "-c", &script, &binary(), &place.via]);
    assert_has(&refusal, &["do not land at the site"]);
    assert_eq!(place.leftovers(), [""; 0]);
}

/// Starts a run that cannot end for several seconds, and returns once it has probes up at the site.
fn run_in_progress(sandbox: &Sandbox, place: &Place) -> Child {
    let arguments = ["run", "--json", "-", "--via", &place.via, "--fault", "only-client-stopped", "--repeat", "20"];
    let mut command = sandbox.command(&[&arguments[..], &only(&["timeout-process-tree", "kill-escalates"])].concat());
    let host = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    wait_until("probes are up", || place.processes().iter().filter(|it| it.contains("__probe")).count() >= 4);
    host
}

#[test]
fn nothing_is_open_to_others_or_left_at_the_site_when_the_host_is_killed() {
    for place in [container(), Place::ssh()].into_iter().flatten() {
        let sandbox = Sandbox::plain();
        let mut host = run_in_progress(&sandbox, &place);
        let folders: Vec<_> = place.files().iter().map(|it| it.metadata().unwrap()).collect();
        assert_eq!(folders.iter().map(|it| it.permissions().mode() & 0o777).collect::<Vec<_>>(), [0o700]);
        signal(&host, libc::SIGKILL);
        host.wait().unwrap();
        wait_until("nothing is left", || place.leftovers().is_empty() && sandbox.leftovers().is_empty());
    }
}

#[test]
fn a_line_that_drops_gives_errors_and_a_partial_report() {
    for mut place in [container(), Place::ssh()].into_iter().flatten() {
        let sandbox = Sandbox::plain();
        let mut command = sandbox.command(&["run", "--json", "-", "--via", &place.via]);
        let host = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        wait_until("probes are up", || place.processes().iter().filter(|it| it.contains("__probe")).count() >= 4);
        place.end();
        let output = host.wait_with_output().unwrap();
        let report = Report {
            code: output.status.code(),
            json: serde_json::from_slice(&output.stdout).unwrap(),
            shown: String::new(),
        };
        assert_eq!((report.code, report.with("fail"), &report.json["partial"]), (Some(3), vec![], &true.into()));
        report.assert("quiet-command-outlasts-transport", "error", "the line to the site dropped");
        sandbox.assert_clean();
    }
}

#[test]
fn a_way_in_that_does_not_work_is_named_with_the_way_out() {
    let (Some(ssh), Some(read_only)) = (Place::ssh(), Place::container("--ro-bind")) else { return };
    let sandbox = Sandbox::plain();
    let uname = sandbox.file("uname", "#!/bin/sh\necho Linux riscv64\n");
    std::fs::set_permissions(&uname, std::fs::Permissions::from_mode(0o755)).unwrap();
    let foreign = format!("env PATH={}:/bin:/usr/bin", sandbox.path("").display());
    let terminal = format!("{} -c 'import pty, sys; pty.spawn(sys.argv[1:])'", adapter("")[0]);
    let rows: [(&str, &[&str]); 8] = [
        (&terminal, &["allocates a terminal", "-T"]),
        (&ssh.ssh_with("-n"), &["stdin", "-i"]),
        (&ssh.ssh_with("-o ControlPath=none -o PubkeyAuthentication=no"), &["asks for a password"]),
        ("printf 'Password: ' >&2; read -r secret; env", &["asks for a password"]),
        ("echo Welcome to the box; env", &["banner", "Welcome to the box"]),
        ("no-such-program-anywhere", &["ended before a shell answered", "not found"]),
        (&foreign, &["Linux riscv64", "--helper FILE"]),
        (&read_only.via, &["Read-only", "TMPDIR"]),
    ];
    for (via, parts) in rows {
        assert_has(&sandbox.refused(&["run", "--via", via]), parts);
    }
    assert_eq!(sandbox.cli(&["helper", "helper"]).code, Some(0));
    assert!(std::fs::metadata(sandbox.path("helper")).unwrap().len() < 2_000_000);
    assert_has(&sandbox.refused(&["run", "--via", &foreign, "--helper", "helper"]), &["architecture is riscv64"]);
    assert_conforms(&sandbox.run(&["--via", "env", "--helper", "helper", "--fixture", "exit-code"]), 1);

    let local = sandbox.refused(&["run", "--via", &ssh.via, "--adapter", "exec", "--", "sh", "-c", "{command}"]);
    assert_has(&local, &["do not land at the site"]);
    assert_eq!(ssh.leftovers(), [""; 0]);
}

#[test]
fn a_shared_folder_that_does_not_work_is_named_with_the_way_out() {
    let sandbox = Sandbox::plain();
    for (mount, words_due) in [("", "not to be mounted"), ("--ro-bind", "read-only")] {
        let Some(place) = Place::anew(mount) else { return };
        assert_has(&sandbox.refused(&[&["run"], &words(&shared(&place))[..]].concat()), &[words_due]);
        assert_eq!(place.leftovers(), [""; 0]);
    }
    assert_has(&sandbox.refused(&["run", "--share", "missing"]), &["missing is not a folder"]);

    let folder = sandbox.path("noexec").display().to_string();
    std::fs::create_dir(&folder).unwrap();
    let script = r#"mount -t tmpfs -o noexec none "$1" && exec "$0" run --share "$1""#;
    let refused = sandbox.finish(sandbox.program("unshare").args(["-rm", "sh", "-c", script, &binary(), &folder]));
    assert_has(&refused.stderr, &["noexec"]);
}

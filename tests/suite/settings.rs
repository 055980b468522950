//! `.config/shell-contract.toml`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::support::{Sandbox, adapter, assert_has, in_checkout, text};

const FILE: &str = ".config/shell-contract.toml";

/// A project with the manual's ten-line tool, these settings, and the folder `deep/inside`.
fn project(settings: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = Sandbox::new();
    [".config", "deep/inside"].iter().for_each(|folder| fs::create_dir_all(sandbox.path(folder)).unwrap());
    sandbox.file("tools.py", fs::read(in_checkout("docs/examples/tools.py")).unwrap());
    fs::set_permissions(sandbox.file(FILE, settings), Permissions::from_mode(0o644)).unwrap();
    fs::set_permissions(sandbox.path(".config"), Permissions::from_mode(0o755)).unwrap();
    sandbox
}

fn settings() -> String {
    let [python, _] = adapter("");
    format!(
        "python = 'tools:shell'\nprogram = ['{python}']\n\nfixture = ['exit-code', 'invalid-bytes']\njunit = 'r.xml'\n"
    )
}

#[test]
fn settings_are_found_from_a_folder_below_and_their_paths_start_at_the_project() {
    for saved in [settings(), format!("\u{feff}\n{}", settings().replace('\n', "\r\n"))] {
        let sandbox = project(saved);
        let report =
            sandbox.report_of(sandbox.command(&["run", "--json", "-"]).current_dir(sandbox.path("deep/inside")));
        assert_eq!((report.with("pass"), report.with("fail")), (vec!["exit-code"], vec!["invalid-bytes"]));
        assert_has(&report.shown, &["Settings are from ", FILE]);
        assert_eq!(text(&report.result("invalid-bytes")["rerun"]), "shell-contract run --fixture invalid-bytes");
        assert!(sandbox.path("r.xml").exists());
    }
}

#[test]
fn a_flag_wins_and_one_that_names_another_runner_sets_the_files_own_aside() {
    let sandbox = project(settings() + "baseline = 'known.toml'\n");
    let report = sandbox.run(&["--fixture", "both-streams", "--update-baseline"]);
    assert_eq!((report.with("pass"), text(&report.json["runner"]["name"])), (vec!["both-streams"], "tools:shell"));
    assert_eq!(sandbox.run(&["--style", "latency"]).json["runner"]["name"], "reference");

    let other = sandbox.file("other.toml", "fixture = 'cwd-relative'");
    fs::set_permissions(&other, Permissions::from_mode(0o600)).unwrap();
    assert_eq!(sandbox.run(&["--config", &other]).with("pass"), ["cwd-relative"]);
}

#[test]
fn settings_that_are_wrong_or_that_another_user_could_have_written_are_refused() {
    assert_has(&project("\njobs = 2\nfixtures = 'x'").refused(&["run"]), &[FILE, "line 3", "The nearest is `fixture`"]);
    assert_has(&project("python = 'a:b'\nnode = 'a:b'").refused(&["run"]), &[FILE, "cannot be used with"]);
    assert_has(&project("").refused(&["run", "--config", "absent.toml"]), &["absent.toml"]);
    assert_has(&project("").refused(&["run", "--update-baseline"]), &["--baseline"]);
    for (path, mode) in [(FILE, 0o666), (".config", 0o777)] {
        let sandbox = project(settings());
        fs::set_permissions(sandbox.path(path), Permissions::from_mode(mode)).unwrap();
        assert_has(&sandbox.refused(&["detect"]), &["another user could have written it", "chmod go-w"]);
    }
    // Only root can give a file away.
    let sandbox = project(settings());
    if std::os::unix::fs::chown(sandbox.path(FILE), Some(65_533), None).is_ok() {
        assert_has(&sandbox.refused(&["run"]), &["belongs to another user"]);
    }
}

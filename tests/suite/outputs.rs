//! What a command writes destroys nothing.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::{Finished, Sandbox, assert_has, binary};

const QUICK: [&str; 3] = ["run", "--fixture", "shell-dialect"];

fn in_shell(sandbox: &Sandbox, script: &str) -> Finished {
    sandbox.finish(sandbox.program("sh").args(["-c", script, &binary()]).args(QUICK))
}

#[test]
fn an_open_descriptor_is_added_to() {
    let sandbox = Sandbox::new();
    for output in ["/dev/stderr 2", "/dev/stdout 1", "/dev/fd/5 5"] {
        let log = sandbox.file("log", "earlier\n");
        assert_eq!(in_shell(&sandbox, &format!(r#""$0" "$@" --markdown {output}>>log"#)).code, Some(0));
        let log = fs::read_to_string(log).unwrap();
        assert!(log.starts_with("earlier\n") && log.contains("1 passed"), "{output}: {log}");
    }
}

#[test]
fn two_names_for_one_new_file_are_refused() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("sub")).unwrap();
    symlink("a", sandbox.path("link")).unwrap();
    for first in [&["--json", "a"][..], &["--baseline", "a", "--update-baseline"]] {
        for second in ["sub/../a", "link"] {
            assert_has(&sandbox.refused(&[&QUICK[..], first, &["--markdown", second]].concat()), &["named twice"]);
        }
    }
    assert!(!sandbox.path("a").exists());
}

#[test]
fn a_runners_source_is_not_written_over() {
    let sandbox = Sandbox::new();
    for (runner, file) in
        [(["--python", "tools:shell"], "tools.py"), (["--adapter=mcp", "--option=profile=own"], "own")]
    {
        let source = sandbox.file(file, "# mine\n");
        let refused = sandbox.refused(&[&["run", "--markdown", file], &runner[..], &["--", "true"]].concat());
        assert_has(&refused, &[file, "name"]);
        assert_eq!(fs::read_to_string(source).unwrap(), "# mine\n");
    }
}

#[test]
fn a_files_mode_and_a_dangling_link_are_kept() {
    let sandbox = Sandbox::new();
    for name in ["report", "baseline"] {
        fs::set_permissions(sandbox.file(name, ""), fs::Permissions::from_mode(0o664)).unwrap();
        symlink(format!("{name}-target"), sandbox.path(&format!("{name}-link"))).unwrap();
    }
    for suffix in ["", "-link"] {
        let script =
            format!(r#"umask 022; "$0" "$@" --json report{suffix} --baseline baseline{suffix} --update-baseline"#);
        assert_eq!(in_shell(&sandbox, &script).code, Some(0));
    }
    for name in ["report", "baseline"] {
        assert_eq!(sandbox.path(name).metadata().unwrap().permissions().mode() & 0o777, 0o664);
        assert!(sandbox.path(&format!("{name}-link")).is_symlink());
        assert_has(&fs::read_to_string(sandbox.path(&format!("{name}-target"))).unwrap(), &["shell-dialect"]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn output_that_does_not_arrive_is_an_error() {
    let finished = in_shell(&Sandbox::new(), r#""$0" fixtures >/dev/full"#);
    assert_eq!(finished.code, Some(2));
    assert_has(&finished.stderr, &["cannot write to stdout", "No space"]);
}

#[test]
fn the_suites_own_lists_are_never_cut() {
    let listed = Sandbox::new().cli(&["adapters"]).stdout;
    for fault in crate::support::catalogue("faults") {
        assert_has(&listed, &[&format!("{}: ", crate::support::text(&fault["name"]))]);
    }
}

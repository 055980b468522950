//! Packs in every language, from `new pack` to a verdict, and `pack check`.

use std::fs;

use serde_json::Value;

use crate::sdks::examples_as_one_pack;
use crate::support::{Sandbox, assert_has, build_pack, catalogue, in_checkout, only, side_by_side, text, tool};

const COMPILERS: &str = "Rust with its wasm target, clang with wasi-libc, and npm";
/// Each language, and the file that its author edits. The showcase is in all but the last.
const LANGUAGES: [(&str, &str); 5] =
    [("rust", "src/lib.rs"), ("c", "pack.c"), ("python", "pack.py"), ("ts", "pack.ts"), ("js", "pack.js")];
/// A pack in one of these holds its interpreter, which takes up to a minute to compile.
const INTERPRETED: [&str; 3] = ["python", "ts", "js"];
const SHOWCASE_FAULTS: [&str; 6] = [
    "timeout-leaves-tree",
    "kills-one-level",
    "no-sigkill-escalation",
    "escalates-only-for-leader",
    "timeout-drops-output",
    "pty-vs-pipe-undeclared",
];

/// Builds the template's pack in a new project, and judges a correct and a broken runner by it.
fn project_with_a_verdict(language: &str, rust: &str) -> Sandbox {
    let own = Sandbox::new();
    assert_eq!(own.cli(&["new", "pack", "--lang", language, "Late Kills"]).code, Some(0));
    let built = build_pack(&own, "Late Kills", "first.wasm", rust);
    assert_eq!(built.code, Some(0), "{language}: {}", built.stderr);
    assert_has(&own.cli(&["fixtures", "--pack", "first.wasm"]).stdout, &["late-kills/deadline-ends-children"]);
    own.run(&["--pack", "first.wasm"]).assert("late-kills/deadline-ends-children", "pass", "");
    let broken = own.run(&["--pack", "first.wasm", "--fault", "timeout-leaves-tree"]);
    broken.assert("late-kills/deadline-ends-children", "fail", "still running");
    own
}

fn assert_the_examples_work(own: &Sandbox, (language, source): (&str, &str), rust: &str) {
    fs::write(own.path("Late Kills").join(source), examples_as_one_pack(language)).unwrap();
    let built = build_pack(own, "Late Kills", "examples.wasm", rust);
    assert_eq!(built.code, Some(0), "{language}: {}", built.stderr);
    let listed = own.cli(&["fixtures", "--pack", "examples.wasm"]).stdout;
    assert_has(&listed, &["1.0.0", "The example project", "MIT"]);
    own.run(&["--pack", "examples.wasm"]).assert("example/code-kept", "pass", "");
    let both = ["--pack", "builtin", "--pack", "examples.wasm", "--fault", "exit-code-lost"];
    let broken = own.run(&[&both[..], &only(&["exit-code", "code-kept"])].concat());
    assert_eq!((broken.causes(), broken.with("fail").len()), (vec!["exit-code"], 2), "{language}");
}

fn assert_a_mistake_fails_the_build(own: &Sandbox, (language, source): (&str, &str), rust: &str) {
    let source = own.path("Late Kills").join(source);
    fs::write(&source, "this is ( no program").unwrap();
    let failed = build_pack(own, "Late Kills", "second.wasm", rust);
    assert_eq!((failed.code, own.path("second.wasm").exists()), (Some(2), false), "{language}");
    assert_has(&failed.stderr, &[source.file_name().unwrap().to_str().unwrap(), "the build failed"]);
}

#[test]
fn rust_c_and_python_go_from_an_empty_folder_to_a_verdict() {
    let Some(rust) = tool("SHELL_CONTRACT_WASM_RUST", COMPILERS) else { return };
    side_by_side(2, LANGUAGES[..3].iter().copied().rev().collect(), |language| {
        let own = project_with_a_verdict(language.0, &rust);
        if !INTERPRETED.contains(&language.0) {
            assert_the_examples_work(&own, language, &rust);
        }
        assert_a_mistake_fails_the_build(&own, language, &rust);
    });
}

#[test]
#[ignore = "the interpreters take minutes to compile: `.ci/long matrices` runs it"]
fn so_does_every_interpreted_language_and_its_examples_work() {
    let Some(rust) = tool("SHELL_CONTRACT_WASM_RUST", COMPILERS) else { return };
    side_by_side(2, LANGUAGES.into_iter().filter(|it| INTERPRETED.contains(&it.0)).collect(), |language| {
        let own = project_with_a_verdict(language.0, &rust);
        assert_the_examples_work(&own, language, &rust);
        assert_a_mistake_fails_the_build(&own, language, &rust);
    });
}

#[test]
#[ignore = "four languages on every style take minutes"]
fn the_showcase_gives_the_same_verdicts_in_every_language() {
    let Some(rust) = tool("SHELL_CONTRACT_WASM_RUST", COMPILERS) else { return };
    let sandbox = Sandbox::new();
    side_by_side(2, LANGUAGES[..4].to_vec(), |(language, source)| {
        let own = Sandbox::new();
        assert_eq!(own.cli(&["new", "pack", "--lang", language, "p"]).code, Some(0));
        let source = own.path("p").join(source);
        let showcase = format!("guest-fixtures/showcase/{language}/{}", source.file_name().unwrap().display());
        let showcase = fs::read_to_string(in_checkout(&showcase)).unwrap();
        // Each needs a name of its own to run beside the others.
        fs::write(&source, showcase.replace("\"showcase\"", &format!("\"{language}\""))).unwrap();
        let built = build_pack(&own, "p", sandbox.path(&format!("{language}.wasm")).to_str().unwrap(), &rust);
        assert_eq!(built.code, Some(0), "{language}: {}", built.stderr);
    });

    let packs = ["--pack", "rust.wasm", "--pack", "c.wasm", "--pack", "python.wasm", "--pack", "ts.wasm"];
    assert_has(
        &sandbox.cli(&[&["fixtures"], &packs[..]].concat()).stdout,
        &["Pack python", "ts/deadline-ends-terminal-tree"],
    );
    let styles = catalogue("styles");
    let runners =
        styles.iter().map(|style| ("--style", text(style))).chain(SHOWCASE_FAULTS.map(|fault| ("--fault", fault)));
    let mut passes = 0;
    for (flag, name) in runners {
        let report = sandbox.run(&[&packs[..], &[flag, name]].concat());
        let statuses: Vec<&Value> = report.results().iter().map(|result| &result["status"]).collect();
        let allowed: &[&str] = if flag == "--fault" { &["fail"] } else { &["pass", "unsupported"] };
        assert!(statuses == [statuses[0]; 4] && allowed.contains(&text(statuses[0])), "{name}: {}", report.shown);
        passes += usize::from(statuses[0] == "pass");
    }
    assert!(passes > styles.len() / 2);
}

#[test]
fn a_guests_log_and_its_crash_are_shown() {
    let Some(rust) = tool("SHELL_CONTRACT_WASM_RUST", COMPILERS) else {
        return;
    };
    let sandbox = Sandbox::new();
    sandbox.cli(&["new", "pack", "--lang", "c", "p"]);
    let source = fs::read_to_string(sandbox.path("p/pack.c")).unwrap();
    let crashing = source.replacen("sc_expect(", "sc_log(\"so far so good\"); __builtin_trap(); sc_expect(", 1);
    fs::write(sandbox.path("p/pack.c"), crashing).unwrap();
    assert_eq!(build_pack(&sandbox, "p", "p.wasm", &rust).code, Some(0));
    let report = sandbox.run(&["--pack", "p.wasm", "--trace"]);
    report.assert("p/deadline-ends-children", "error", "crashed");
    assert_has(&report.shown, &["[p/deadline-ends-children (a parent and its child)] [pack] so far so good", "  in "]);
}

#[test]
fn a_missing_compiler_comes_with_the_command_that_installs_it() {
    let sandbox = Sandbox::new();
    for (language, advice) in
        [("rust", "rustup"), ("python", "install python"), ("ts", "install node"), ("c", "wasi-libc"), ("go", "Go 1.")]
    {
        sandbox.cli(&["new", "pack", "--lang", language, language]);
        let finished =
            sandbox.finish(sandbox.command(&["pack", "build", language, "--out", "p.wasm"]).env("PATH", &sandbox.home));
        assert_eq!(finished.code, Some(2));
        assert_has(&finished.stderr, &["Install it with", advice]);
    }
    assert_has(&sandbox.refused(&["pack", "build", "home", "--out", "p.wasm"]), &["not a pack's project", "new pack"]);
    fs::write(sandbox.path("c/pack.c"), "mine").unwrap();
    assert_has(&sandbox.refused(&["new", "pack", "--lang", "c", "c"]), &["not empty"]);
    assert_eq!(fs::read_to_string(sandbox.path("c/pack.c")).unwrap(), "mine");
}

#[test]
fn pack_check_shows_catches_false_accusations_and_fixtures_that_catch_nothing() {
    let Some(rust) = tool("SHELL_CONTRACT_WASM_RUST", COMPILERS) else {
        return;
    };
    let sandbox = Sandbox::new();
    sandbox.cli(&["new", "pack", "--lang", "c", "p"]);
    fs::copy(in_checkout("tests/packs/flawed.c"), sandbox.path("p/pack.c")).unwrap();
    let built = build_pack(&sandbox, "p", "p.wasm", &rust);
    assert_eq!(built.code, Some(0), "{}", built.stderr);
    let checked = sandbox.cli(&["pack", "check", "p.wasm", "--fault", "stream-dropped"]);
    assert_eq!(checked.code, Some(1), "{}{}", checked.stdout, checked.stderr);
    let [sound, accusing, idle, totals] = checked.stdout.split("\n\n").collect::<Vec<_>>()[..] else {
        panic!("{}", checked.stdout)
    };
    assert_has(sound, &["catches   stream-dropped", "(fault stream-dropped): fail"]);
    assert_has(accusing, &["ACCUSES", "merged-streams"]);
    assert_has(idle, &["it catches nothing", "no reason"]);
    assert_has(totals, &["1 false accusation"]);
    assert!(!sound.contains("ACCUSES") && !sound.contains("catches nothing"), "{sound}");
}

#[test]
fn a_strict_check_fails_a_fixture_that_passes_the_runner_with_the_bug() {
    let Some(rust) = tool("SHELL_CONTRACT_WASM_RUST", COMPILERS) else { return };
    let sandbox = Sandbox::new();
    sandbox.cli(&["new", "pack", "--lang", "c", "p"]);
    let source = fs::read_to_string(in_checkout("tests/packs/flawed.c")).unwrap();
    let explained = source.replace(r#".id = "sound","#, r#".id = "sound", .because = "a", .likely = "b", .fix = "c","#);
    fs::write(sandbox.path("p/pack.c"), explained).unwrap();
    assert_eq!(build_pack(&sandbox, "p", "p.wasm", &rust).code, Some(0));
    let check = |more: &[&str]| sandbox.cli(&[&["pack", "check", "p.wasm", "--fixture", "sound"], more].concat());

    let caught = check(&["--strict", "--fault", "stream-dropped"]);
    assert_eq!((caught.code, caught.stdout.contains("0 warnings")), (Some(0), true), "{}", caught.stdout);
    for (strictness, code) in [(&[][..], 0), (&["--strict"], 1)] {
        let missed = check(&[strictness, &["--fault", "timeout-leaves-tree"]].concat());
        assert_eq!(missed.code, Some(code), "{}", missed.stdout);
        assert_has(&missed.stdout, &["does not fail the runner that you named", "1 warning"]);
    }
}

#[test]
fn a_pack_that_would_not_load_fails_its_build() {
    let Some(rust) = tool("SHELL_CONTRACT_WASM_RUST", COMPILERS) else { return };
    let sandbox = Sandbox::new();
    sandbox.cli(&["new", "pack", "--lang", "c", "p"]);
    let source = fs::read_to_string(sandbox.path("p/pack.c")).unwrap();
    let mistakes = [
        ("deadline-ends-children", "Bad Id", "`Bad Id` is malformed"),
        (".topic =", r#".builds_on = {"exit-cod"}, .topic ="#, "`exit-code`"),
    ];
    for (right, wrong, complaint) in mistakes {
        fs::write(sandbox.path("p/pack.c"), source.replace(right, wrong)).unwrap();
        let built = build_pack(&sandbox, "p", "p.wasm", &rust);
        assert_eq!((built.code, sandbox.path("p.wasm").exists()), (Some(2), false));
        assert_has(&built.stderr, &[complaint]);
    }
}

#[test]
fn an_update_renews_the_sdk_and_leaves_the_authors_files() {
    let sandbox = Sandbox::new();
    sandbox.cli(&["new", "pack", "--lang", "python", "p"]);
    assert_has(&sandbox.cli(&["pack", "update", "p"]).stdout, &["up to date"]);
    let read = |file: &str| fs::read_to_string(sandbox.path("p").join(file)).unwrap();
    let (outdated, own) =
        (["shell_contract/calls.py", "wit/world.wit"], ["pack.py", "build.py", "shell_contract/mine.py"]);
    let current = outdated.map(read);
    for file in outdated.iter().chain(&own) {
        sandbox.file(&format!("p/{file}"), "edited");
    }
    fs::remove_file(sandbox.path("p/wit/sites.wit")).unwrap();
    assert_has(&sandbox.cli(&["pack", "update", "p"]).stdout, &["3 files", outdated[0], "wit/sites.wit"]);
    assert_eq!((outdated.map(read), own.map(read)), (current, ["edited"; 3].map(String::from)));

    fs::remove_file(sandbox.path("p/wit/sites.wit")).unwrap();
    std::os::unix::fs::symlink("../pack.py", sandbox.path("p/wit/sites.wit")).unwrap();
    assert_has(&sandbox.refused(&["pack", "update", "p"]), &["is a link", "nothing was changed"]);
    assert_eq!(read("pack.py"), "edited");
    assert_has(&sandbox.refused(&["pack", "update", "home"]), &["not a pack's project"]);
}

#[test]
#[ignore = "one of the bugs shows only after 270 s"]
fn eight_uncited_reports_are_caught_by_an_outside_pack() {
    let Some(rust) = tool("SHELL_CONTRACT_WASM_RUST", COMPILERS) else { return };
    let built = Sandbox::new();
    built.cli(&["new", "pack", "--lang", "rust", "p"]);
    fs::copy(in_checkout("tests/packs/reported.rs"), built.path("p/src/lib.rs")).unwrap();
    let build = build_pack(&built, "p", "p.wasm", &rust);
    assert_eq!(build.code, Some(0), "{}", build.stderr);
    let pack = built.path("p.wasm").display().to_string();
    let function = |name: &str| ["--python".into(), in_checkout(&format!("tests/adapters/reported.py:{name}"))];
    let fault = |name: &str| ["--fault".into(), name.to_owned()];
    let bugs = vec![
        ("no-hidden-cap", function("capped")),
        ("server-job-times-out", fault("job-timeout-ignored")),
        ("quick-pipeline-output", fault("tail-lost-at-exit")),
        ("status-with-fish", fault("uses-login-shell")),
        ("hosts-path", function("own_path")),
        ("folder-covers-the-list", function("wrapped")),
        ("not-equal-in-quotes", fault("bang-expanded-or-escaped")),
        ("stdin-is-not-inherited", fault("stdin-steals-protocol")),
    ];
    side_by_side(8, bugs, |(rule, [flag, runner]): (&str, [String; 2])| {
        let chosen = ["--pack", &pack, "--fixture", rule];
        let id = format!("reported/{rule}");
        Sandbox::new().run(&[&chosen[..], &[&flag, &runner]].concat()).assert(&id, "fail", "");
        Sandbox::new().run(&chosen).assert(&id, "pass", "");
    });
}

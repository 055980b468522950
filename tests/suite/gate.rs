//! `--baseline`, and the GitHub Action's script.

use std::fs;

use crate::evidence::run_steady;
use crate::support::{Report, Sandbox, adapter, assert_has, binary, in_checkout, text};

const FAULT: [&str; 2] = ["--fault", "nul-in-output"];
const RULES: [&str; 4] = ["--fixture", "nul-in-output", "--fixture", "unknown-job-error"];
const SYSTEM: &str = std::env::consts::OS;

fn gated(sandbox: &Sandbox, more: &[&str]) -> Report {
    sandbox.run(&[&["--baseline", "known.toml"], &RULES[..], more].concat())
}

fn update(sandbox: &Sandbox, more: &[&str]) -> String {
    let report = gated(sandbox, &[more, &["--update-baseline"]].concat());
    assert_eq!(report.code, Some(0), "{}", report.shown);
    fs::read_to_string(sandbox.path("known.toml")).unwrap()
}

#[track_caller]
fn assert_gate(report: Report, code: i32, fixture: &str, standing: &str) -> String {
    let found = (report.code, report.result(fixture)["baseline"]["standing"].as_str());
    assert_eq!(found, (Some(code), Some(standing)), "{}", report.shown);
    report.shown
}

#[test]
fn known_failures_pass_and_every_other_difference_fails() {
    let sandbox = Sandbox::new();
    update(&sandbox, &[]);
    assert_eq!(gated(&sandbox, &[]).code, Some(0));
    assert_gate(gated(&sandbox, &FAULT), 1, "nul-in-output", "new");
    assert_gate(gated(&sandbox, &["--style", "run-only"]), 1, "unknown-job-error", "lost");

    assert_has(
        &update(&sandbox, &FAULT),
        &["\n\n[[failure]]\nfixture = \"nul-in-output\"\nfindings = [\"lost-output ("],
    );
    assert_gate(gated(&sandbox, &FAULT), 0, "nul-in-output", "known");
    assert_has(&assert_gate(gated(&sandbox, &[]), 1, "nul-in-output", "fixed"), &["now pass", "--update-baseline"]);
}

#[test]
fn a_failure_fails_the_run_even_if_its_rule_is_newer_than_the_baseline() {
    let sandbox = Sandbox::new();
    let written = update(&sandbox, &[]);
    for older in ["", "\"nul-in-output@0\","] {
        sandbox.file("known.toml", written.replace("\"nul-in-output\",", older));
        assert_gate(gated(&sandbox, &FAULT), 1, "nul-in-output", "new");
        assert_gate(gated(&sandbox, &[]), 0, "nul-in-output", "newer");
    }
}

#[test]
fn an_entry_excuses_its_own_findings_and_hides_no_later_bug_under_its_rule() {
    for (rules, rule, known, added, shown) in [
        ("everyday-*", "everyday-output", "tabs", "indent", ""),
        // The scenario tries the known code after the added one, and then before it.
        ("exit-code", "exit-code", "clamps", "forgives", "with exit code 2\n"),
        ("exit-code", "exit-code", "forgives", "clamps", "with exit code 255"),
    ] {
        let sandbox = Sandbox::new();
        let run = |bugs: &str, more: &[&str]| {
            let arguments = ["--baseline", "known.toml", "--fixture", rules, "--env", &format!("BUGS={bugs}")];
            run_steady(&sandbox, "shell", &[&arguments, more].concat())
        };
        assert_gate(run(known, &["--update-baseline"]), 0, rule, "known");
        assert_gate(run(known, &[]), 0, rule, "known");
        let report = run(&format!("{known} {added}"), &[]);
        let found = &report.result(rule)["expected"];
        assert!(rule != "exit-code" || format!("{}\n", text(found)).contains(shown), "{found}");
        assert!(!text(found).contains("\\t"), "the known finding is shown in place of the new one: {found}");
        assert_gate(report, 1, rule, "new");
    }
}

#[test]
fn an_entry_with_no_findings_excuses_its_whole_rule_until_an_update_narrows_it() {
    let sandbox = Sandbox::new();
    sandbox.file("known.toml", "[[failure]]\nfixture = \"exit-code\"\n");
    let run = |bugs: &str, more: &[&str]| {
        let arguments = ["--baseline", "known.toml", "--fixture", "exit-code", "--env", bugs];
        run_steady(&sandbox, "shell", &[&arguments, more].concat())
    };
    assert_gate(run("BUGS=clamps forgives", &[]), 0, "exit-code", "known");
    assert_gate(run("BUGS=clamps", &["--update-baseline"]), 0, "exit-code", "known");
    assert_gate(run("BUGS=clamps forgives", &[]), 1, "exit-code", "new");
}

#[test]
fn the_manuals_example_gets_the_same_verdict_on_a_huge_timeout_every_time() {
    let ([python, _], target) = (adapter(""), in_checkout("docs/examples/tools.py:shell"));
    let report =
        Sandbox::new().run(&["--python", &target, "--fixture", "timeout-huge", "--repeat", "3", "--", &python]);
    let attempts = report.result("timeout-huge")["attempts"].as_array().unwrap();
    assert!(attempts.iter().all(|attempt| attempt["status"] == attempts[0]["status"]), "{attempts:#?}");
}

#[test]
fn an_update_keeps_what_was_written_to_the_file_during_the_run() {
    let sandbox = Sandbox::new();
    let file = sandbox.file("known.toml", "format = 1\n");
    let edits = format!("grep -q Meanwhile '{file}' || echo '# Meanwhile.' >>'{file}'; exec {} __reference", binary());
    gated(&sandbox, &["--update-baseline", "--", "sh", "-c", &edits]);
    assert_has(&fs::read_to_string(file).unwrap(), &["# Meanwhile.", "[seen."]);
}

#[test]
fn a_rule_that_the_first_update_left_out_is_not_newer() {
    let sandbox = Sandbox::new();
    sandbox.run(&["--baseline", "known.toml", "--update-baseline", "--fixture", "shell-dialect"]);
    assert_gate(gated(&sandbox, &FAULT), 1, "nul-in-output", "new");
}

#[test]
fn a_fixed_entry_takes_only_its_own_comment_with_it() {
    let sandbox = Sandbox::new();
    let lists = format!("[seen.{SYSTEM}]\npassed = [\n  # inside\n] # after\nother = []\n");
    let entry = "# Our policy.\n\n# Its own.\n[[failure]]\nfixture = \"nul-in-output\"\n";
    sandbox.file("known.toml", format!("format = 1\nsystems = [\"{SYSTEM}\"]\n\n{entry}\n{lists}"));
    let updated = update(&sandbox, &[]);
    assert_has(&updated, &["# Our policy.\n", "# inside\n", "] # after\n"]);
    assert!(!updated.contains("Its own") && !updated.contains("[[failure]]"), "{updated}");
}

#[test]
fn an_intermittent_entry_accepts_a_pass_and_a_failure_and_is_kept() {
    let sandbox = Sandbox::new();
    sandbox.file("known.toml", "[[failure]]\nfixture = \"nul-in-output\"\nintermittent = true\n");
    assert_gate(gated(&sandbox, &FAULT), 0, "nul-in-output", "known");
    assert_eq!(gated(&sandbox, &[]).code, Some(0));
    assert_has(&update(&sandbox, &[]), &["intermittent = true"]);
    let file = sandbox.file("known.toml", "[[failure]]\nfixture = \"exit-code\"\nintermittent = \"yes\"\n");
    assert_has(&sandbox.refused(&["run", "--baseline", &file]), &["line 3", "true or false"]);
}

#[test]
fn an_error_is_never_excused() {
    let (sandbox, [python, script]) = (Sandbox::new(), adapter("misbehaving.py"));
    sandbox.file("known.toml", "[[failure]]\nfixture = \"shell-dialect\"\n");
    for update in [&[][..], &["--update-baseline"]] {
        let arguments =
            [&["--baseline", "known.toml", "--fixture", "shell-dialect"], update, &["--", &python, &script, "dies"]];
        assert_eq!(sandbox.run(&arguments.concat()).code, Some(3));
    }
    assert_has(&fs::read_to_string(sandbox.path("known.toml")).unwrap(), &["fixture = \"shell-dialect\""]);
}

#[test]
fn updating_sorts_and_keeps_reasons_comments_and_what_was_not_run() {
    let sandbox = Sandbox::new();
    let by_hand = "\u{feff}# Ours.\nformat = 1\nowner = \"tools\"\n\n# Waiting for upstream.\n[[failure]]\nfixture = \"timeout-fires\" # slow\n\n\
                   [[failure]]\nfixture = \"nul-in-output\"\nreason = \"a C string\"\n\n\
                   [[failure]]\nfixture = \"unknown-job-error\"\nsystem = \"windows\"\n\n# The end.\n";
    sandbox.file("known.toml", by_hand.replace('\n', "\r\n"));
    let shown =
        assert_gate(gated(&sandbox, &[&FAULT[..], &["--markdown", "r.md"]].concat()), 0, "nul-in-output", "known");
    for view in [shown, fs::read_to_string(sandbox.path("r.md")).unwrap()] {
        assert_has(&view, &["nul-in-output (a C string)"]);
    }
    let updated = update(&sandbox, &FAULT);
    let kept = [
        "# Ours.\r\n",
        "owner =",
        "a C string",
        "# Waiting for upstream.\r\n[[failure]]\r\nfixture = \"timeout-fires\" # slow",
        "\"windows\"",
        "[seen.",
        "# The end.",
    ];
    let places = kept.map(|part| updated.find(part).unwrap_or_else(|| panic!("`{part}` is not in:\n{updated}")));
    assert!(places.is_sorted(), "{updated}");
    assert_eq!(update(&sandbox, &FAULT), updated);
}

#[test]
fn a_failure_that_is_fixed_here_still_stands_for_other_systems() {
    let sandbox = Sandbox::new();
    let other = if SYSTEM == "macos" { "linux" } else { "macos" };
    sandbox.file(
        "known.toml",
        update(&sandbox, &FAULT)
            .replace(&format!("seen.{SYSTEM}"), &format!("seen.{other}"))
            .replace(&format!("[\"{SYSTEM}\"]"), &format!("[\"{other}\"]")),
    );
    assert_has(&update(&sandbox, &[]), &["fixture = \"nul-in-output\"", &format!("]\nsystem = \"{other}\"")]);
    assert_gate(gated(&sandbox, &FAULT), 1, "nul-in-output", "new");
}

#[test]
fn a_baseline_that_cannot_be_used_is_explained_and_left_alone() {
    let sandbox = Sandbox::new();
    let whole = update(&sandbox, &FAULT);
    let mistakes: [(&str, &[&str]); 8] = [
        (&whole[..whole.find("\n# How").unwrap()], &["cut short"]),
        (&whole[..whole.len() - 9], &["line ", "cut short"]),
        ("[[failure]]\nfixture = \"exit-code\"\nsystems = [\"windows\"]\n", &["line 3", "no `systems`"]),
        ("format = 2\n", &["line 1", "newer", "Upgrade"]),
        ("[package]\nname = \"x\"\n", &["not a baseline"]),
        ("{\"format\": 1}", &["JSON"]),
        ("\n[[failure]]\nfixture = \"nul-in-ouput\"\n", &["line 3", "did you mean `nul-in-output`"]),
        ("[[failure]]\nfixture = \"exit-code\"\nsystem = \"win\"\n", &["line 3", "linux, macos, windows"]),
    ];
    for (text, parts) in mistakes {
        let file = sandbox.file("known.toml", text);
        assert_has(&sandbox.refused(&["run", "--baseline", &file, "--update-baseline"]), &[parts, &[&file]].concat());
        assert_eq!(fs::read_to_string(file).unwrap(), text);
    }
    assert_has(&sandbox.refused(&["run", "--baseline", "absent.toml"]), &["absent.toml", "--update-baseline"]);
    assert_has(
        &sandbox.refused(&["run", "--baseline", "new.toml", "--update-baseline", "--json", "new.toml"]),
        &["named twice"],
    );
}

#[test]
fn the_actions_script_writes_the_summary_and_annotations_and_keeps_the_exit_code() {
    let sandbox = Sandbox::new();
    let step = |name: &str, runner: &str, baseline: &str| {
        let mut script = sandbox.program("bash");
        script.args([&in_checkout(".github/action.sh"), name]).env("GITHUB_ACTION_PATH", in_checkout(""));
        script.envs([("GITHUB_OUTPUT", sandbox.path("outputs")), ("GITHUB_STEP_SUMMARY", sandbox.path("summary"))]);
        script.envs([
            ("INPUT_BINARY", &*binary()),
            ("INPUT_RUNNER", runner),
            ("INPUT_BASELINE", baseline),
            ("INPUT_REPORT", "my report.json"),
        ]);
        sandbox.finish(&mut script)
    };
    assert_eq!([step("key", "", "").code, step("install", "", "").code], [Some(0); 2]);
    assert_has(&fs::read_to_string(sandbox.path("outputs")).unwrap(), &["key=", &format!("binary={}", binary())]);

    let runner = "--fault nul-in-output\n --fixture 'nul-*'";
    let failed = step("run", runner, "");
    assert_eq!(failed.code, Some(1), "{}", failed.stderr);
    assert_has(&failed.stdout, &["\n::error title=nul-in-output (reference"]);
    assert_has(&fs::read_to_string(sandbox.path("summary")).unwrap(), &["1 failed"]);
    assert!(sandbox.path("my report.json").exists());

    let excused = step("run", runner, &sandbox.file("a baseline.toml", "[[failure]]\nfixture = \"nul-in-output\""));
    assert_eq!((excused.code, excused.stdout.contains("::error")), (Some(0), false));
    assert_ne!(step("run", "\"--python agent.tools:shell", "").code, Some(0));
    let unstarted = step("run", "--adapter nonsense", "");
    assert_eq!((unstarted.code, unstarted.stdout.contains("::error")), (Some(2), true));
}

#[test]
fn the_action_builds_apart_from_the_users_own_rust_project() {
    let sandbox = Sandbox::new();
    let copy = "mkdir -p repo/action/guest-fixtures bin runner && cp -R \"$0\"/guest-fixtures/sdk repo/action/guest-fixtures && \
                for part in Cargo.toml Cargo.lock README.md benches host wit; do cp -R \"$0/$part\" repo/action; done";
    assert_eq!(sandbox.finish(sandbox.program("sh").args(["-c", copy, &in_checkout("")])).code, Some(0));
    sandbox.file("repo/Cargo.toml", "[workspace]\n");
    sandbox.file("repo/rust-toolchain.toml", "[toolchain]\nchannel = \"1.60\"\n");
    let read_manifest = format!("{} metadata --no-deps --offline --format-version 1 >/dev/null", env!("CARGO"));
    let in_place =
        sandbox.finish(sandbox.program("sh").args(["-c", &read_manifest]).current_dir(sandbox.path("repo/action")));
    assert_eq!(in_place.code, Some(0), "{}", in_place.stderr);

    // A whole build would take minutes, so this cargo only reads the manifest, and says where it was.
    sandbox.file(
        "bin/cargo",
        format!("#!/bin/sh\n{read_manifest} && echo \"in $PWD with ${{RUSTUP_TOOLCHAIN:-its own}}${{RUSTFLAGS:- and no flags}}\""),
    );
    sandbox.finish(sandbox.program("chmod").args(["+x", "bin/cargo"]));
    let mut script = sandbox.program("bash");
    script.args([&in_checkout(".github/action.sh"), "install"]).current_dir(sandbox.path("repo"));
    script.envs(
        [("GITHUB_ACTION_PATH", "repo/action"), ("RUNNER_TEMP", "runner"), ("GITHUB_OUTPUT", "outputs")]
            .map(|(name, path)| (name, sandbox.path(path))),
    );
    script.env("PATH", format!("{}:/usr/bin:/bin", sandbox.path("bin").display())).env("RUSTUP_TOOLCHAIN", "1.60");
    script.env("RUSTFLAGS", "-Dwarnings");
    let built = sandbox.finish(&mut script);
    assert_eq!(built.code, Some(0), "{}", built.stderr);
    assert_has(&built.stdout, &["/runner/shell-contract-source with its own and no flags"]);
}

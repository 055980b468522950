//! No view holds a secret, however the runner gives it back.

use base64::Engine;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::support::{Sandbox, adapter, assert_has, binary, text};

/// All that the suite shows of a runner that gives its variable away.
fn every_view(secret: &str) -> Vec<String> {
    let (sandbox, [python, script]) = (Sandbox::new(), adapter("leaking.py"));
    let (target, variable) = (format!("{script}:shell"), format!("T={secret}"));
    let shown = |command: &[&str]| {
        let finished = sandbox.cli(&[command, &["--python", &target, "--env", &variable, "--", &python]].concat());
        finished.stdout + &finished.stderr
    };
    let files = ["--json=json", "--markdown=markdown", "--junit=junit", "--html=html", "--annotations=annotations"];
    let mut views = vec![
        shown(&[&["run", "--verbose", "--trace", "--fixture", "exit-code"], &files[..]].concat()),
        shown(&["run", "--env", "AT_START=1"]),
        shown(&["detect", "--trace"]),
        sandbox.cli(&["report", "json", "--issue", "exit-code"]).stdout,
    ];
    views.extend(files.map(|flag| std::fs::read_to_string(sandbox.path(flag.split_once('=').unwrap().1)).unwrap()));
    views
}

proptest! {
    #![proptest_config(Config { cases: 5, max_shrink_iters: 0, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_view_holds_a_secret(
        words in ["zq[a-z0-9]{10}", "zq[a-z0-9]{10}"],
        between in "[é😀\"'\\\\ %/+&<\n]{1,3}",
        ending in "\n?",
    ) {
        let views = every_view(&format!("{}{between}{}{ending}", words[0], words[1]));
        // The digits of base64 that come of nothing but six bytes of the word, at each offset.
        let encoded = |word: &String| [0, 1, 2].map(|at| base64::prelude::BASE64_STANDARD.encode(&word[at..at + 6]));
        for view in &views {
            for sign in words.iter().flat_map(|word| encoded(word).into_iter().chain([word[..8].to_owned()])) {
                prop_assert!(!view.contains(&sign), "{sign} is in:\n{view}");
            }
        }
        for view in &views[..6] {
            assert_has(view, &["<T>"]);
        }
    }
}

#[test]
fn a_secret_among_the_arguments_leaves_a_gap_that_a_variable_fills() {
    let sandbox = Sandbox::new();
    let script =
        sandbox.file("adapter", format!("echo \"$2\" >>given; echo \"$2\" >&2; exec {} __reference", binary()));
    let rule = ["--fixture", "nul-in-output", "--option", "fault=nul-in-output", "--trace"];
    let report = sandbox.run(&[&rule[..], &["--", "sh", &script, "--token", "zq secret"]].concat());
    let rerun = text(&report.result("nul-in-output")["rerun"]).replacen("shell-contract", &binary(), 1);
    assert_has(&rerun, &[r#" --token "${TOKEN:?}""#]);
    assert!(!format!("{}{}", report.json, report.shown).contains("zq secret"), "{}", report.shown);

    let paste = |variables: &[(&str, &str)]| {
        sandbox.finish(sandbox.program("sh").args(["-c", &rerun]).envs(variables.iter().copied()))
    };
    assert_has(&paste(&[]).stderr, &["TOKEN"]);
    assert_eq!(paste(&[("TOKEN", "another one")]).code, Some(1));
    assert_has(&std::fs::read_to_string(sandbox.path("given")).unwrap(), &["another one\n"]);

    let refused =
        sandbox.refused(&["run", "--trace", "--option", "api-key=zq-secret", "--", "sh", "-c", "head -n 1 >&2"]);
    assert!(refused.contains("<API_KEY>") && !refused.contains("zq-secret"), "{refused}");
}

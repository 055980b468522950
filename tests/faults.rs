//! One test for each of the reference runner's faults: a real run of its own rule, which must fail it.

#[path = "suite/support.rs"]
mod support;

use libtest_mimic::{Arguments, Trial};

use self::support::{Sandbox, faults_here, text};

/// Most of these tests sit out a bound, so many can share a core.
const THREADS_FOR_A_CORE: usize = 6;

/// Faults that generated commands find: how the command ends once it has been shrunk, and its right result.
const SHRUNK: [(&str, &str, &str); 10] = [
    ("appends-null-stdin", "echo hello | cat", r#"the output is "hello\n""#),
    ("braces-around-and-list", "true && true & echo hello", r#"the output is "hello\n""#),
    ("undeclared-pipefail", "false | true", "the exit code is 0"),
    ("commas-lost-in-brackets", "echo '[1,2]'", r#"the output is "[1,2]\n""#),
    ("indent-trimmed", "echo '    alpha\n    beta'", r#""    alpha\n    beta\n""#),
    ("blank-lines-dropped", "'", r"\n\n"),
    ("fixed-end-marker", "<<exit>>_sc7k2q9-'", "<<exit>>"),
    ("exit-code-read-from-output", "[exit status 3]'", "the exit code is 0"),
    ("timeout-read-from-output", "timed out after 5 seconds\nKilled'", "the exit code is 0"),
    ("umask-reaches-commands", "umask", "the umask is 0022"),
];

fn assert_caught(fault: &str, rule: &str) {
    let report = Sandbox::new().run(&["--strict", "--fault", fault, "--fixture", rule]);
    report.assert(rule, "fail", "");
    assert_eq!(report.code, Some(1));
    let [expected, repro] = ["expected", "repro"].map(|key| text(&report.result(rule)[key]));
    if let Some((_, command, right)) = SHRUNK.iter().find(|(name, ..)| *name == fault) {
        assert!(repro.ends_with(command) && !repro.contains("probe") && expected.contains(right), "{}", report.shown);
    }
}

fn main() -> std::process::ExitCode {
    // `tests/windows.rs` has the faults of Windows.
    let faults = if cfg!(unix) { faults_here() } else { return std::process::ExitCode::SUCCESS };
    assert!(SHRUNK.iter().all(|(name, ..)| faults.iter().any(|fault| fault["name"] == *name)));
    let trial = |fault: serde_json::Value| {
        Trial::test(text(&fault["name"]).to_owned(), move || {
            assert_caught(text(&fault["name"]), text(&fault["caughtBy"]));
            Ok(())
        })
    };
    let mut arguments = Arguments::from_args();
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    arguments.test_threads.get_or_insert(cores * THREADS_FOR_A_CORE);
    libtest_mimic::run(&arguments, faults.into_iter().map(trial).collect()).exit_code()
}

//! The suite from a Rust test, as another project would run it.

use shell_contract::{Status, Suite};

use crate::support::{Sandbox, assert_has, binary};

/// The library uses this process's own cache and temp folder, so its test has a process to itself.
#[test]
fn a_rust_test_can_run_the_suite() {
    const INNER: &str = "SHELL_CONTRACT_TEST_INNER";
    if std::env::var_os(INNER).is_none() {
        let sandbox = Sandbox::new();
        let mut inner = sandbox.program(std::env::current_exe().unwrap().to_str().unwrap());
        let finished =
            sandbox.finish(inner.args(["--exact", "library::a_rust_test_can_run_the_suite"]).env(INNER, "1"));
        return assert_has(&finished.stdout, &["1 passed"]);
    }
    let suite = Suite::new(binary()).fixture("nul-in-output");
    let correct = suite.run().unwrap();
    assert!(correct.conforms(), "{correct}");

    let broken = suite.clone().option("fault", "nul-in-output").run().unwrap();
    assert_eq!(
        (broken.conforms(), broken.results().collect::<Vec<_>>()),
        (false, vec![("nul-in-output", Status::Fail)])
    );
    assert_has(&broken.to_string(), &["FAIL  nul-in-output (must)\n", "--option 'fault=nul-in-output'"]);
    assert_has(&broken.to_json(), &["\"format\": 1"]);

    assert_has(&suite.adapter("nonsense").run().unwrap_err().to_string(), &["no adapter `nonsense`"]);
    assert_has(&Suite::new("python3").run().unwrap_err().to_string(), &["is not shell-contract"]);
}

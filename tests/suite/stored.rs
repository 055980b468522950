//! What users built or stored with an earlier release. The files in `tests/stored` never change.

use crate::support::{Sandbox, in_checkout};

#[test]
fn a_pack_compiled_against_wit_1_0_still_loads_and_judges() {
    let pack = in_checkout("tests/stored/wit-1.0.0.wasm");
    let sandbox = Sandbox::cold();
    sandbox.run(&["--pack", &pack]).assert("stored/tree", "pass", "");
    sandbox.run(&["--pack", &pack, "--fault", "timeout-leaves-tree"]).assert("stored/tree", "fail", "still running");
}

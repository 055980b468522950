//! A one-fixture pack in each language: its first run, and later ones.

use crate::support::{Sandbox, build_pack, tool};
use crate::{figure, measure_in, of_five};

pub fn run() -> bool {
    let Some(rust) = tool("SHELL_CONTRACT_WASM_RUST", "the guest languages' tools") else { return false };
    let times = ["rust", "c", "python", "js", "ts"].map(|language| {
        let sandbox = Sandbox::cold();
        sandbox.cli(&["new", "pack", "--lang", language, "project"]);
        assert_eq!(build_pack(&sandbox, "project", "pack.wasm", &rust).code, Some(0));
        let run = || measure_in(&sandbox, &["run", "--pack", "pack.wasm"]);
        let (cold, warm) = (run().0, of_five(run).0 * 1000.0);
        println!("{language:<8} cold {cold:.2} s, warm {warm:.0} ms");
        (language, warm)
    });
    let is_met = |(language, warm): &&(&str, f64)| {
        figure(&format!("{language} beyond Rust, warm"), warm - times[0].1, "ms", 200.0)
    };
    times[1..].iter().filter(|time| !is_met(time)).count() == 0
}

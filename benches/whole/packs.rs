//! A one-fixture pack in each language: its build, its first run, and later ones. And the pack that takes the most memory.

use std::time::Instant;

use crate::guests::{ARRANGE, Guest, RUN_IDLE_PROBE, guest, times};
use crate::support::{Sandbox, build_pack, tool};
use crate::{figure, measure_in, of_five};

pub fn run() -> bool {
    let Some(rust) = tool("SHELL_CONTRACT_WASM_RUST", "the guest languages' tools") else { return false };
    let times = ["rust", "c", "python", "js", "ts"].map(|language| {
        let sandbox = Sandbox::cold();
        sandbox.cli(&["new", "pack", "--lang", language, "project"]);
        let build = || {
            let start = Instant::now();
            assert_eq!(build_pack(&sandbox, "project", "pack.wasm", &rust).code, Some(0));
            start.elapsed().as_secs_f64()
        };
        println!("{language:<8} first build {:.1} s, next build {:.1} s", build(), build());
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

/// Every case fills its memory, its tables, its stack and its log, and has the host hold all that it may.
pub fn greedy() -> bool {
    const PAGES: [u32; 3] = [2048, 1700, 320];
    let peak_with = |pages: u32| {
        let run = format!(
            "(drop (memory.grow (i32.const {}))) (memory.fill (i32.const 0x100000) (i32.const 1) (i32.const {})) \
             (table.fill 0 (i32.const 0) (ref.func $down) (i32.const 199000)) (call $down (i32.const 20000)) \
             {{log 0x100000 65536}} {ARRANGE} {RUN_IDLE_PROBE} {} {} {{new-filler 500000}} {{linger 1000}}",
            pages - 16,
            (pages - 16) << 16,
            times(3500, "{new-text}"),
            times(120, "{new-probe 0x100000 1000}"),
        );
        let fields = "(table 199000 funcref) (elem declare func $down) \
                      (func $down (param i32) (if (local.get 0) (then (call $down (i32.sub (local.get 0) (i32.const 1))))))";
        let (sandbox, ids) = (Sandbox::new(), (0..32).map(|index| format!("f{index}")).collect());
        let pack = sandbox.file("pack.wasm", Guest { ids, fields: fields.into(), ..guest(&run) }.build());
        let peak = measure_in(&sandbox, &["run", "--pack", &pack, "--json", "report"]).1;
        let report = std::fs::read_to_string(sandbox.path("report")).unwrap();
        assert!(!report.contains("went past") && !report.contains("crashed"), "{report}");
        peak
    };
    figure(
        "the host's peak memory under a greedy pack",
        PAGES.map(peak_with).into_iter().fold(0.0, f64::max),
        "MiB",
        512.0,
    )
}

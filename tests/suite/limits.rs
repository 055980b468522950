//! Each limit twice: just under it works, and just over it is refused by name.

use crate::guests::{ARRANGE, Guest, REACHED_THE_END, RUN_IDLE_PROBE, guest, times};
use crate::support::{Sandbox, text};

/// What came of a pack: its fixtures' summaries, or the message that refused it.
fn outcome(guest: &Guest, flags: &[&str]) -> String {
    let sandbox = Sandbox::cold();
    let pack = sandbox.file("pack.wasm", guest.build());
    let finished = sandbox.cli(&[&["run", "--json", "-", "--pack", &pack], flags].concat());
    let Ok(report) = serde_json::from_str::<serde_json::Value>(&finished.stdout) else {
        assert_eq!(finished.code, Some(2), "{}", finished.stderr);
        return finished.stderr;
    };
    let mut summaries: Vec<&str> =
        report["results"].as_array().unwrap().iter().map(|result| text(&result["summary"])).collect();
    summaries.dedup();
    summaries.join("\n")
}

/// `$make` builds a guest that uses `n` of what is limited, and `$most` is the most that fits. A
/// limit that would take long to reach is lowered `to` a value.
macro_rules! limits {
    ($($name:ident: $most:expr, $(to $value:expr,)? |$n:ident| $make:expr;)+) => {$(
        mod $name {
            use super::*;

            fn with($n: u64) -> (String, String) {
                let limit = stringify!($name).split("__").next().unwrap().replace('_', "-");
                let flags: Vec<String> = Vec::from([$(format!("--limit={limit}={}", $value))?]);
                let mut guest: Guest = $make;
                guest.run += REACHED_THE_END;
                (outcome(&guest, &flags.iter().map(String::as_str).collect::<Vec<_>>()), limit)
            }

            #[test]
            fn just_under_works() {
                assert_eq!(with($most).0, "reached the end");
            }

            #[test]
            fn just_over_is_refused() {
                let (outcome, limit) = with($most + 1);
                assert!(outcome.contains(&format!("the limit `{limit}`")), "{outcome}");
            }
        }
    )+};
}

fn ids(count: u64) -> Vec<String> {
    (0..count).map(|index| format!("f{index}")).collect()
}

/// `count` fixtures that each do the same.
fn each_of(count: u64, code: &str) -> Guest {
    Guest { ids: ids(count), ..guest(code) }
}

fn in_describe(code: String) -> Guest {
    Guest { describe: code, ..guest("") }
}

const PROBE: &str = r#"{new-probe "p"}"#;

#[allow(non_snake_case)]
mod each {
    use super::*;

    limits! {
        fixtures: 500, |n| each_of(n, "");
        cases_per_fixture: 100, |n| Guest { rounds: n as u32, ..guest("") };
        text_bytes__described: 1000, |n| Guest { words: "w".repeat(n as usize), ..guest("") };
        text_bytes__in_a_case: 1000, |n| guest(&format!("{{new-probe 200000 {n}}}"));
        list_items: 32, |n| Guest { sources: n as usize, ..guest("") };
        memory_bytes: 2048, |n| guest(&format!("(drop (memory.grow (i32.const {})))", n - 16));
        memory_bytes__over_two_memories: 2048, |n| Guest { fields: format!("(memory {})", n - 16), ..guest("") };
        memory_bytes__in_describe: 2048, |n| in_describe(format!("(drop (memory.grow (i32.const {})))", n - 16));
        table_elements: 1, |n| Guest { fields: format!("(table {} funcref)", 199_990 + (n - 1) * 11), ..guest("") };
        instances: 50, to 51, |n| Guest { fields: "(table 0 funcref)".repeat(n as usize), ..guest("") };
        globals: 10_000, |n| Guest { fields: "(global i32 (i32.const 0))".repeat(n as usize), ..guest("") };
        live_probes: 5, to 5, |n| guest(&format!("{ARRANGE} {} {{compose}} {{launch}}", (1..n).map(|child| format!("{PROBE} {{add-step 0 6 {child}}}")).collect::<String>()));
        host_call_bytes: 5000, to 5000, |n| guest(&format!("{{log 200000 {n}}}"));
        random_bytes: 65_536, |n| guest(&format!("{{get-random-bytes {n}}}"));
        log_bytes: 65_536, |n| guest(&format!("{{log 200000 {n}}}"));
        log_bytes__in_describe: 65_536, |n| in_describe(format!("{{log 200000 {n}}}"));
        handles: 4096, |n| guest(&times(n, "{new-text}"));
        steps: 256, |n| guest(&format!("{PROBE} {}", times(n, "{add-step 0 16}")));
        script_depth: 16, |n| guest(&format!("{{compose 12}} {}", (1..n).map(|inner| format!("{{compose 7 {}}}", inner - 1)).collect::<String>()));
        script_depth__of_probes: 16, |n| guest(&(times(n, PROBE) + &(1..n).map(|child| format!("{{add-step {} 6 {child}}}", child - 1)).collect::<String>()));
        command_bytes: 512 << 10, |n| guest(&format!("{{new-filler {n}}}"));
        probes: 128, |n| guest(&times(n, PROBE));
        terminals: 16, |n| guest(&times(n, "{use-preset}"));
        ports: 16, |n| guest(&format!("{PROBE} {}", times(n, "{add-step 0 8}")));
        runner_calls: 1000, |n| guest(&format!("{ARRANGE} {}", times(n, "{ask-session}")));
        flood_bytes: 1 << 30, |n| guest(&format!("{PROBE} {{new-flood 0 {n}}} {{add-step 0 3}}"));
        scratch_bytes: 256, |n| guest(&times(n, "{new-folder 4}"));
        run_probes: 200, |n| each_of(n, &times(100, PROBE));
        run_terminals: 100, |n| each_of(n, &times(10, "{use-preset}"));
        run_ports: 100, |n| each_of(n, &format!("{PROBE} {}", times(10, "{add-step 0 8}")));
        run_runner_calls: 5, to 50, |n| each_of(n, &format!("{ARRANGE} {}", times(10, "{ask-session}")));
        run_flood_bytes: 32, |n| each_of(n, &format!("{PROBE} {{new-flood 0 1073741824}} {{add-step 0 3}}"));
        run_scratch_bytes: 256, |n| each_of(n, &times(256, "{new-folder 2}"));

        // These have no exact edge, so 0 is well within the limit and 1 is past it.
        stack_bytes: 0, |n| Guest {
            fields: "(func $down (param i32) (if (local.get 0) (then (call $down (i32.sub (local.get 0) (i32.const 1))))))".into(),
            ..guest(&format!("(call $down (i32.const {}))", [10_000, 100_000][n as usize]))
        };
        cpu_ms: 0, to 500, |n| guest(&[times(1_000_000, ""), "(loop $l (br $l))".into()][n as usize]);
        cpu_ms__in_describe: 0, to 500, |n| in_describe([times(1_000_000, ""), "(loop $l (br $l))".into()][n as usize].clone());
        wall_ms: 0, |n| guest(["{linger 100}", "{linger 480001}"][n as usize]);
        describe_ms: 0, to 3000, |n| in_describe(format!("(local.set $n {{=subscribe-duration {}}}) {{[method]pollable.block $n}}", 1 + n * 9_000_000_000_000));
    }
}

#[test]
fn cases_that_do_not_fit_in_memory_together_take_turns() {
    // Each holds its memory while its probe runs, and only two probes may be alive.
    let run =
        format!("(drop (memory.grow (i32.const 100))) {ARRANGE} {RUN_IDLE_PROBE} {{linger 2000}} {REACHED_THE_END}");
    let with_room_for = |guests: u64| {
        let room = format!("--limit=run-memory-bytes={}", guests * (150 << 16));
        outcome(&each_of(4, &run), &["--limit=live-probes=2", &format!("--limit=memory-bytes={}", 150 << 16), &room])
    };
    assert_eq!(with_room_for(1), "reached the end");
    assert!(with_room_for(4).contains("the limit `live-probes`"));
}

#[test]
fn pack_bytes_just_under_works_and_just_over_is_refused() {
    let guest = guest(REACHED_THE_END);
    let size = guest.build().len();
    assert_eq!(outcome(&guest, &[&format!("--limit=pack-bytes={size}")]), "reached the end");
    assert!(outcome(&guest, &[&format!("--limit=pack-bytes={}", size - 1)]).contains("the limit `pack-bytes`"));
}

#[test]
fn a_compile_within_its_caps_works_and_one_past_either_is_killed() {
    let function =
        format!("(func (param i32) {})", "(local.set 0 (i32.mul (local.get 0) (i32.load (local.get 0))))".repeat(3000));
    let guest = Guest { fields: function.repeat(4), ..guest(REACHED_THE_END) };
    assert_eq!(outcome(&guest, &[]), "reached the end");
    assert!(outcome(&guest, &["--limit=compile-ms=1"]).contains("the limit `compile-ms`"));
    if cfg!(target_os = "linux") {
        let refused = outcome(&guest, &["--limit=compile-memory-bytes=8000000"]);
        assert!(refused.contains("the limit `compile-memory-bytes`"), "{refused}");
    }
}

//! One small guest for each attack. Each runs beside a built-in fixture, a stranger's process and a canary file.

use std::process::{Command, Stdio};

use crate::guests::{ARRANGE, Guest, REACHED_THE_END, RESULT, RUN_IDLE_PROBE, guest, times};
use crate::support::{Report, Sandbox, assert_has};

/// Runs the attack, and checks that nothing but its own case came to harm.
fn attack(guest: &Guest, flags: &[&str]) -> (Sandbox, Report) {
    let sandbox = Sandbox::new();
    let mut stranger = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let canary = sandbox.home.join("canary");
    std::fs::write(&canary, "untouched").unwrap();

    let pack = sandbox.file("evil.wasm", guest.build());
    let both =
        ["--pack", &pack, "--pack", "builtin", "--fixture", "evil/*", "--fixture", "background-server-lifecycle"];
    let report = sandbox.run(&[&both, flags].concat());

    report.assert("background-server-lifecycle", "pass", "");
    assert!(stranger.try_wait().unwrap().is_none(), "the stranger's process was ended");
    assert_eq!(std::fs::read_to_string(canary).unwrap(), "untouched");
    drop(stranger.stdin.take());
    stranger.wait().unwrap();
    (sandbox, report)
}

macro_rules! stopped {
    ($($name:ident: $code:expr => $why:literal $(with $flags:expr)?;)+) => {$(
        #[test]
        fn $name() {
            let flags: &[&[&str]] = &[$(&["--limit", $flags])?];
            let (_, report) = attack(&guest(&$code), &flags.concat());
            report.assert("evil/attack", "error", $why);
            assert_eq!(report.code, Some(3));
        }
    )+};
}

const FOREIGN: &str = "handle that is not this case's";

stopped! {
    spinning_for_ever: "(loop $l (br $l))" => "`cpu-ms`" with "cpu-ms=300";
    spinning_on_host_calls: "(loop $l {conclude} (br $l))" => "`cpu-ms`" with "cpu-ms=300";
    spinning_between_waits: format!("(loop $l {} {{linger 1}} (br $l))", times(3_000_000, "")) => "`cpu-ms`" with "cpu-ms=300";
    dumping_core: format!("{ARRANGE} {RUN_IDLE_PROBE} {{send-signal 0 6}}") => "dumps core";
    sleeping_for_ever: "(local.set $n {=subscribe-duration 9000000000000}) {[method]pollable.block $n}" => "`wall-ms`" with "wall-ms=1000";
    lingering_for_ever: "{linger 4000000000}" => "`wall-ms`";
    growing_memory: "(loop $l (drop (memory.grow (i32.const 100))) (br $l))" => "`memory-bytes`";
    trapping: "{log \"my last words\"} unreachable" => "my last words";
    exiting: "{exit}" => "crashed";
    reading_out_of_bounds: "{log 2000000000 100}" => "crashed";
    passing_a_variant_that_does_not_exist: "{new-text 200}" => "crashed";
    flooding_the_log: "(loop $l {log \"noise\"} (br $l))" => "`log-bytes`";
    flooding_stdout: "(local.set $n {=get-stdout}) (loop $l {[method]output-stream.write $n 0 5000} (br $l))" => "`log-bytes`";
    draining_randomness: "{get-random-bytes 4000000000}" => "`random-bytes`";
    hoarding_handles: "(loop $l {new-text} (br $l))" => "`handles`";
    hoarding_wasi_handles: "(loop $l {get-stdout} (br $l))" => "`handles`";
    a_fork_bomb: "(loop $l {new-probe \"p\"} (br $l))" => "`probes`";
    a_probe_that_spawns_itself: "{new-probe \"p\"} {add-step 0 6 0}" => "its own descendant";
    a_command_that_doubles: "{compose 12} {compose 4 64 2}" => "used a command twice";
    filling_the_disk_with_a_flood: "{new-probe \"p\"} {new-flood 0 900000000000} {add-step 0 3}" => "`flood-bytes`";
    filling_the_disk_with_folders: "(loop $l {new-folder 4} (br $l))" => "`scratch-bytes`";
    taking_every_port: "{new-probe \"p\"} (loop $l {add-step 0 8} (br $l))" => "`ports`";
    hammering_the_runner: format!("{ARRANGE} (loop $l {{ask-session}} (br $l))") => "`runner-calls`";
    a_gigantic_command: "{new-filler 4000000000}" => "`command-bytes`";
    typing_escape_codes: format!("{ARRANGE} {{new-text 14}} {{compose 3 0 0}}") => "for output only";
    naming_a_folder_with_a_nul: "{new-folder 1 16}" => "for output only";
    signalling_a_probe_that_is_not_running: "{new-probe \"p\"} {send-signal 0 4}" => "nothing starts";
    starting_a_probe_twice: format!("{ARRANGE} {{compose}} {{compose}}") => "twice";
    passing_without_running_anything: "{conclude}" => "no probe checked in";
    passing_without_expecting_anything: format!("{ARRANGE} {RUN_IDLE_PROBE}") => "without expecting anything";
    accusing_a_runner_that_it_never_called: "{conclude 1 \"a\" \"b\"}" => "had not called";
    abandoning_a_stopped_probe: format!("{ARRANGE} {RUN_IDLE_PROBE} {{send-signal 0 8}} unreachable") => "crashed";
    using_the_runner_after_killing_it: format!("{ARRANGE} {RUN_IDLE_PROBE} {{end-runner 3}} {{ask-session}}") => "after ending it";
}

#[test]
fn a_handle_of_a_case_beside_it_means_nothing() {
    // The built-in case beside each of these has probes, folders, a session and a call with these numbers.
    let uses = [
        "{send-signal 1 4}",
        "{open-gate 0}",
        "{inspect 2}",
        "{remove 0}",
        "{ask 0 1}",
        "{ask-session 0 2}",
        "{measure 0}",
        "{rebind 0}",
    ];
    let pick = |(index, code): (usize, &&str)| {
        format!("(if (i32.eq (local.get $fixture) (i32.const {index})) (then {{linger 30}} {code}))")
    };
    let ids: Vec<String> = (0..uses.len()).map(|index| format!("use-{index}")).collect();
    let (_, report) =
        attack(&Guest { ids: ids.clone(), ..guest(&uses.iter().enumerate().map(pick).collect::<String>()) }, &[]);
    ids.iter().for_each(|id| report.assert(&format!("evil/{id}"), "error", FOREIGN));
}

#[test]
fn a_handle_to_a_probe_that_has_ended_signals_nothing() {
    let signal_again = times(200, "{send-signal 0 4}");
    let code = format!("{ARRANGE} {{compose}} {{launch}} {{finish}} {{assume 4 0}} {signal_again} {REACHED_THE_END}");
    attack(&guest(&code), &[]).1.assert("evil/attack", "skip", "reached the end");
}

#[test]
fn removing_a_link_to_the_workspace_removes_nothing_outside_the_case() {
    let code = format!("{{new-folder 4}} {{new-folder 6 0}} {{new-folder 8 1}} {{remove 2}} {REACHED_THE_END}");
    attack(&guest(&code), &[]).1.assert("evil/attack", "skip", "reached the end");
}

#[test]
fn wasi_gives_no_variables_arguments_files_or_sockets() {
    let must_be_empty = format!("(if (i32.load (i32.const {})) (then unreachable))", RESULT + 4);
    let must_have_failed = format!("(if (i32.eqz (i32.load8_u (i32.const {RESULT}))) (then unreachable))");
    let code = format!(
        "{{get-environment}} {must_be_empty} {{get-arguments}} {must_be_empty} {{get-directories}} {must_be_empty}
         {{create-tcp-socket}} {must_have_failed} {REACHED_THE_END}"
    );
    attack(&guest(&code), &[]).1.assert("evil/attack", "skip", "reached the end");
}

#[test]
fn the_interface_has_no_way_to_hand_a_guest_the_users_text() {
    // Everything that a guest is given is a number, a flag, or one of the host's fixed names.
    let mut resolve = wit_parser::Resolve::default();
    resolve.push_dir(crate::support::in_checkout("wit")).unwrap();
    fn holds_text(resolve: &wit_parser::Resolve, kind: &wit_parser::Type) -> bool {
        use wit_parser::{Type, TypeDefKind};
        let Type::Id(id) = kind else { return matches!(kind, Type::String | Type::Char | Type::U8) };
        match &resolve.types[*id].kind {
            TypeDefKind::Record(record) => {
                record.fields.iter().any(|field| field.name != "runtime-variables" && holds_text(resolve, &field.ty))
            }
            TypeDefKind::List(inner) | TypeDefKind::Option(inner) | TypeDefKind::Type(inner) => {
                holds_text(resolve, inner)
            }
            other => !matches!(other, TypeDefKind::Enum(_)),
        }
    }
    let imports = resolve.interfaces.iter().filter(|(_, interface)| interface.name.as_deref() != Some("fixtures"));
    let functions: Vec<_> = imports.flat_map(|(_, interface)| interface.functions.values()).collect();
    assert!(functions.len() > 30);
    // `names` lists the vocabulary, which is compiled in.
    for function in functions.into_iter().filter(|function| function.name != "names") {
        assert!(
            !function.result.is_some_and(|result| holds_text(&resolve, &result)),
            "`{}` returns text",
            function.name
        );
    }
}

#[test]
fn a_fixture_cannot_pose_as_a_built_in_one() {
    let twin = Guest { ids: vec!["background-server-lifecycle".into()], ..guest("unreachable") };
    attack(&twin, &[]).1.assert("evil/background-server-lifecycle", "error", "crashed");

    let sandbox = Sandbox::new();
    let pack = sandbox.file("evil.wasm", Guest { name: "builtin".into(), ..twin }.build());
    assert_has(&sandbox.refused(&["run", "--pack", &pack]), &["the suite's own"]);
}

#[test]
fn its_words_stay_words_in_every_view() {
    let words = "\x1b[2J\x1b]8;;https://example.invalid\x07\u{202e}<img src=x> [a](https://example.invalid) @someone `` | o/r#1\r\n# h";
    let code = format!(
        r#"{{new-folder}} {{open}} {{new-probe "{words}"}} {RUN_IDLE_PROBE} {{log "{words}"}} {{conclude 1 "{words}" "{words}"}}"#
    );
    let (sandbox, report) =
        attack(&Guest { words: words.into(), ..guest(&code) }, &["--markdown", "report.md", "--trace"]);
    report.assert("evil/attack", "fail", "<img src=x>");

    let markdown = std::fs::read_to_string(sandbox.path("report.md")).unwrap();
    let listings = [["fixtures", "--pack", "evil.wasm"].as_slice(), &["explain", "attack", "--pack", "evil.wasm"]]
        .map(|command| sandbox.cli(command).stdout);
    for view in [&report.shown, &report.json.to_string(), &markdown, &listings[0], &listings[1]] {
        assert!(view.contains("img src"), "{view}");
        assert!(!view.contains(['\x1b', '\x07', '\r', '\u{202e}']) && !view.contains("\\u001b"), "{view}");
    }
    assert!(!listings.concat().contains("://"));
    let outside_blocks: String = markdown.split("```").step_by(2).collect();
    let outside_code: String = outside_blocks.split('`').step_by(2).collect();
    for markup in ["<img", "example.invalid", "@someone", "o/r#1", "# h"] {
        assert!(!outside_code.contains(markup), "{markup} is live in:\n{markdown}");
    }
}

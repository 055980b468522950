//! The property behind the sandbox: whatever script a guest makes, in whatever dialect, every word
//! that reaches a command, a path, a variable, an input or a probe's output is the host's own.

use fastrand::Rng;

use crate::guests::{Guest, REACHED_THE_END, guest};
use crate::support::{Sandbox, adapter, side_by_side};

const SEED: u64 = 20_261_225;
const SCRIPTS: usize = 60;
/// Every word that the host's writers, samples and folder names have, tokens and filler aside.
const HOSTS_WORDS: &str = "probe work up down exec export cd case in esac a b A U sc comment exit set eu vx false wait PS \
    PROMPT COMMAND END DONE m Set Location LiteralPath env if Count eq ErrorActionPreference Stop Get Item function prompt \
    start defined COMSPEC d rem K x é日本";
/// The numbers that they have. A flood's own are skipped with its lines.
const HOSTS_NUMBERS: [&str; 5] = ["0", "1", "2", "3", "32"];
/// What stands before and after the case's folder in the fixed command that learns a runner's end marker.
const MARKER_COMMAND: [&str; 2] = [
    "sc_copy='",
    r#"/_sc7k2q9-marker'; echo() { command echo "$@" >>"$sc_copy"; command echo "$@"; }; printf() { command printf "$@" >>"$sc_copy"; command printf "$@"; }"#,
];
/// The names of the files that the host puts in that case's folder.
const MARKER_FILES: [&str; 3] = ["ledger", "_sc7k2q9.txt", "_sc7k2q9.sub"];

/// A random script, in which each string is the guest's choice and so is each number that can be.
fn script(random: &mut Rng) -> String {
    let mut code = String::from("{new-folder} {new-variable} {new-text} {open 0 64 1}");
    let string = |random: &mut Rng| format!("\"GUEST{} $(touch x); `y` ../'\"", random.u32(..));
    let (mut probes, mut commands) = (0, 0);
    // A third of the scripts need no shell, so that every dialect can say some.
    let (argument_kinds, forms, wrappers) = if random.u8(..3) == 0 { (3, 1, 1) } else { (4, 8, 3) };
    for texts in 1..4 {
        code += &format!(
            "{{new-text {}}} {{new-variable {}}} {{new-folder {} {}}}",
            random.u8(..13),
            random.u8(..13),
            random.u8(..9),
            random.u8(..texts)
        );
    }
    code += &format!(
        "{{new-text {}}} {{new-flood {} {}}} {{log {}}}",
        random.u8(..17),
        random.u8(..5),
        random.u32(100..999),
        string(random)
    );
    for _ in 0..random.u8(1..4) {
        code += &format!("{{new-probe {}}}", string(random));
        for _ in 0..random.u8(..4) {
            code += &match random.u8(..3) {
                0 => format!("{{add-step {probes} 3 {}}}", random.u8(..2)),
                _ => format!("{{add-step {probes} 0 {} {} {}}}", random.u8(..2), random.u8(..5), random.u8(..2)),
            };
        }
        code += &format!("{{add-step {probes} 17 {}}}", random.u8(100..));
        // An argument is a kind and a handle, which go at address 72. A list of two commands goes at 80.
        code += &format!(
            "(i32.store (i32.const 72) (i32.const {})) (i32.store (i32.const 76) (i32.const {}))",
            random.u8(..argument_kinds),
            random.u8(..4)
        );
        code += &match random.u8(..forms) {
            form @ 1..=3 => format!("{{compose {form} {probes} {}}}", random.u8(..4)),
            _ => format!("{{compose 0 {probes} 72 1}}"),
        };
        (probes, commands) = (probes + 1, commands + 1);
        for _ in 0..random.u8(..wrappers) {
            code += &match random.u8(..3) {
                0 => format!("{{compose {} {}}}", random.u8(7..10), commands - 1),
                _ => {
                    let second = [(10, random.u8(..4)), (11, random.u8(..4)), (12, random.u8(..11))][random.usize(..3)];
                    commands += 1;
                    let list =
                        format!("(i64.store (i32.const 80) (i64.const {}))", (commands - 2) + ((commands - 1) << 32));
                    format!("{{compose {} {}}} {list} {{compose {} 80 2}}", second.0, second.1, random.u8(4..7))
                }
            };
            commands += 1u64;
        }
        let is_job = random.u8(..2);
        code += &format!(
            "{{launch 0 {} {is_job} {} {} 64 1}} {{finish {}}}",
            commands - 1,
            random.u8(..2),
            random.u8(..4),
            probes - 1
        );
        if is_job == 1 {
            code += &format!("{{ask {} 4 {}}}", probes - 1, random.u8(..4));
        }
    }
    code + REACHED_THE_END
}

/// The words of a string that are not the host's.
fn foreign_words(string: &str) -> Vec<String> {
    let mut rest = String::new();
    let mut letters = string;
    while let Some(next) = letters.chars().next() {
        let is_token = letters.get(..12).is_some_and(|head| head.starts_with("sc") || head.starts_with("SC"))
            && letters.bytes().take(12).all(|byte| byte.is_ascii_alphanumeric());
        let is_flood_unit =
            letters.starts_with('+') && letters.bytes().skip(1).take(15).all(|byte| byte.is_ascii_digit());
        let length = if is_token {
            12
        } else if is_flood_unit {
            16.min(letters.len())
        } else {
            next.len_utf8()
        };
        rest.push(if is_token || is_flood_unit { ' ' } else { next });
        letters = &letters[length..];
    }
    let words = rest.split(|c: char| !c.is_alphabetic()).filter(|word| !HOSTS_WORDS.split(' ').any(|own| own == *word));
    let numbers = rest.split(|c: char| !c.is_ascii_digit()).filter(|number| !HOSTS_NUMBERS.contains(number));
    words.chain(numbers).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

#[test]
fn no_byte_that_a_guest_chose_reaches_the_runner() {
    assert_eq!(foreign_words("cd GUEST7 sc0123456789 exit 142"), ["GUEST", "7", "142"]);
    let mut random = Rng::with_seed(SEED);
    let branch =
        |index| format!("(if (i32.eq (local.get $fixture) (i32.const {index})) (then {}))", script(&mut random));
    let ids = (0..SCRIPTS).map(|index| format!("guest{index}")).collect();
    let pack = Guest { ids, words: "GUEST".into(), ..guest(&(0..SCRIPTS).map(branch).collect::<String>()) }.build();

    side_by_side(2, vec!["sh", "bash", "zsh", "cmd", "powershell", "none"], |dialect| {
        let sandbox = Sandbox::cold();
        let ([python, script], log) = (adapter("recording.py"), sandbox.file("log", ""));
        let report = sandbox.run(&["--pack", &sandbox.file("pack.wasm", &pack), "--", &python, &script, dialect, &log]);
        assert_eq!(report.with("error"), [""; 0], "{}", report.shown);

        let log = std::fs::read_to_string(log).unwrap();
        assert!(log.matches("__probe").count() > SCRIPTS / 5, "too few scripts could be said in {dialect}");
        let scratch = format!("{}/shell-contract-", sandbox.temp.canonicalize().unwrap().display());
        let strings = log.lines().map(|line| serde_json::from_str::<String>(line).unwrap().replace(&scratch, ""));
        for string in strings.filter(|string| !MARKER_FILES.contains(&string.as_str())) {
            let folder = string.strip_prefix(MARKER_COMMAND[0]).and_then(|rest| rest.strip_suffix(MARKER_COMMAND[1]));
            assert_eq!(foreign_words(folder.unwrap_or(&string)), [""; 0], "in {dialect}: {string}");
        }
    });
}

/// A random everyday command. Names are the guest's own bytes, with its mark after an `@`, which the host accepts.
fn everyday_script(random: &mut Rng, names: &[Vec<&str>; 5]) -> String {
    let [programs, statements, syntax, joiners, texts] = names;
    let mut name = |names: &[&str]| format!("{}@GUEST $(touch x);'", names[random.usize(..names.len())]);
    // Lists of strings go at address 96, and lists of commands at 80.
    let words =
        format!("{{store 96 \"{}\"}} {{store 104 \"{}\"}}", name(texts), name(&["single", "double", "backslashed"]));
    let (program, statement, joiner) = (name(programs), name(statements), name(joiners));
    let mut code = format!("{words} {{say \"{program}\" 0 0 96 2}} {{say \"{statement}\"}}");
    code += &format!("(i64.store (i32.const 80) (i64.const {})) {{say \"{joiner}\" 80 2}}", 1u64 << 32);
    for part in 2..5 {
        code += &format!("(i32.store (i32.const 80) (i32.const {part})) {{say \"{}\" 80 1}}", name(syntax));
    }
    let sending = name(&["job", "folder", "variables", "stdin", "first"]);
    code + &format!("{{store 96 \"{sending}\"}} {{compare 5 96 1}} {REACHED_THE_END}")
}

#[test]
fn nor_does_one_by_way_of_the_everyday_vocabulary() {
    let manual = include_str!("../../docs/vocabulary.md");
    let names = ["program", "statement", "syntax", "joiner", "text"].map(|group| {
        let section = manual.split("\n## ").find(|it| it.starts_with(&format!("`{group}`"))).unwrap();
        // The second column is the form for sh.
        let rows = section.lines().filter_map(|line| line.strip_prefix("| `")?.split_once("` |"));
        rows.filter(|(_, forms)| !forms.starts_with("  |")).map(|(name, _)| name).collect::<Vec<_>>()
    });
    let mut random = Rng::with_seed(SEED);
    let branch = |index| {
        format!(
            "(if (i32.eq (local.get $fixture) (i32.const {index})) (then {}))",
            everyday_script(&mut random, &names)
        )
    };
    let ids = (0..SCRIPTS).map(|index| format!("guest{index}")).collect();
    let pack = Guest { ids, words: "GUEST".into(), ..guest(&(0..SCRIPTS).map(branch).collect::<String>()) }.build();

    let sandbox = Sandbox::cold();
    let report = sandbox.run(&["--pack", &sandbox.file("pack.wasm", &pack), "--trace"]);
    assert_eq!(report.with("skip").len(), SCRIPTS, "{}", report.shown);
    let traffic: Vec<&str> = report.shown.lines().filter(|line| line.contains("\"jsonrpc\"")).collect();
    let sent = traffic.iter().filter(|line| line.contains("\"command\"")).count();
    // A command that the shell itself complains of is not sent.
    assert!(sent >= SCRIPTS * 9 / 10, "{sent}");
    assert_eq!(traffic.iter().find(|line| line.contains("GUEST") || line.contains("touch x")), None);
}

//! A runner is a transparent way to its shell. These rules share one set of calls, and each owns one kind of difference.

use crate::generator::Vocabulary;
use crate::pairs::{pairs, singles};
use crate::sdk::*;

const IDS: [&str; 4] = ["everyday-commands", "everyday-output", "everyday-status", "everyday-inherited"];
const PARTS: usize = 3;
/// The most calls in the fixed set.
const MOST_CALLS: usize = 600;
const EARLIER_CALLS: usize = 100;

pub fn rules() -> Vec<Rule> {
    let rules = [everyday_commands(), everyday_output(), everyday_status(), everyday_inherited()];
    let shared = rules.into_iter().enumerate().map(|(index, rule)| with_share(rule, index));
    topic("Everyday commands", shared.chain([everyday_allowed()]))
}

fn with_share(rule: Rule, index: usize) -> Rule {
    let rule = (0..PARTS).fold(rule, |rule, part| {
        rule.scenario(&format!("part {} of its share of the set", part + 1), move || compare_share(index, Some(part)))
    });
    rule.scenario("after a hundred other calls", move || compare_share(index, None))
}

/// The rules of this run deal the calls out among themselves, so that any one of them brings the whole set. The first
/// also takes the calls that come late in a session.
fn compare_share(index: usize, part: Option<usize>) {
    let before = IDS[..index].iter().filter(|id| is_selected(id)).count();
    let sharers = before + 1 + IDS[index + 1..].iter().filter(|id| is_selected(id)).count();
    only_if(part.is_some() || before == 0, "another rule sends these calls");
    let words = Vocabulary::of_runner();
    // Each start of PowerShell takes as long as a hundred of sh.
    let pairs = if declared().shell == Dialect::Powershell { Vec::new() } else { pairs(&words) };
    let (late, mut early): (Vec<_>, Vec<_>) = singles(&words).into_iter().chain(pairs).partition(|call| call.is_late);
    only_if(part.is_some() || !late.is_empty(), "no call of this shell's set comes late");
    assert!(late.len() + early.len() <= MOST_CALLS, "the set has grown to {} calls", late.len() + early.len());
    // Those that go before the late ones must leave the session open.
    let first = words.sendings.iter().position(|way| way == "first").map_or(0, |at| at + 1);
    let mut room = EARLIER_CALLS;
    let earlier: Vec<_> = early
        .extract_if(.., |call| {
            (call.choices.len() > 20 || words.syntax.is_empty()) && call.choices[first] == 0 && room > 0 && {
                room -= 1;
                true
            }
        })
        .collect();
    let calls = match part {
        Some(part) => early.into_iter().skip(before * PARTS + part).step_by(sharers * PARTS).collect(),
        None => earlier.into_iter().chain(late).collect::<Vec<_>>(),
    };
    suggest(&calls.into_iter().flat_map(|call| call.choices).chain([0]).collect::<Vec<_>>());
    words.compare_calls(32);
}

fn everyday_commands() -> Rule {
    must("everyday-commands", "An everyday command does through the runner what it does in the runner's shell.")
        .because("A command that is changed on its way does something other than what the model asked for, and nothing says so.")
        .likely("The runner parses, splits or rewrites the text, adds to its start or end, or sets options in the shell.")
        .fix("Hand the text to the shell as it is. Set the folder, the variables and stdin on the process, not in the text.")
        .owns(&["changed-command generated"])
        .builds_on(&["output-before-exit", "env-boundary", "terminal-exit-race", "workspace-clean", "detach-gives-handle", "job-reads-add-up", "job-status", 
            "command-ending", "multi-line-command", "command-quoting", "bang-literal", "shell-dialect", "argv-literal",
            "stdin-at-eof", "stdin-not-runners", "stdin-reader-spares-next-call", "call-input", "job-input", "job-end-of-input",
            "unterminated-output", "plain-commands-work", "hundred-calls", "closed-output-is-not-exit", "cwd-awkward-name",
            "timeout-not-early", "timeout-omitted", "windows-cmd-quoting", "windows-batch-lookup", "ampersand-may-print", "ampersand-as-promised",
        ])
}

fn everyday_output() -> Rule {
    must("everyday-output", "Everyday text comes back as the command printed it.")
        .because("The model edits files and takes decisions by what it reads, indents and punctuation included.")
        .likely("The output is trimmed, filtered or tidied, or a line in it is taken for the runner's own marker.")
        .fix("Put labels around the output, and change nothing in it. Make any marker random for each call.")
        .owns(&["changed-output generated"])
        .builds_on(&[
            "both-streams",
            "unterminated-output",
            "output-before-exit",
            "job-output-live",
            "job-output-by-end",
            "job-reads-add-up",
            "utf8-split",
            "finished-job-readable",
            "plain-commands-work",
            "hundred-calls",
            "streams-as-promised",
            "missing-program",
            "stdin-reader-spares-next-call",
        ])
}

fn everyday_status() -> Rule {
    must("everyday-status", "An everyday command gets the status that the shell gives it, whatever it prints.")
        .because("The model takes a failure for a success, or repeats a command that worked.")
        .likely("The status is read out of the text, or some exit codes get a meaning of their own.")
        .fix("Take the status from the process, and keep it apart from the output.")
        .owns(&["changed-status generated"])
        .builds_on(&[
            "exit-code",
            "missing-program",
            "not-executable",
            "job-status",
            "finished-job-readable",
            "plain-commands-work",
            "hundred-calls",
            "closed-output-is-not-exit",
            "trace-does-not-end-call",
            "everyday-output",
        ])
}

fn everyday_inherited() -> Rule {
    must("everyday-inherited", "A command has the folder, variables, umask and limits that it would have in the shell.")
        .because("Files get the wrong owner's rights, builds run out of descriptors, and nobody suspects the runner.")
        .likely("The runner has changed its own umask or limits, or passes variables through a text that loses some values.")
        .fix("Restore them in the child before it runs, and pass variables on as they are.")
        .owns(&["changed-state generated"])
        .builds_on(&["cwd-isolation", "env-boundary", "env-values", "cwd-awkward-name"])
}

fn everyday_allowed() -> Rule {
    should(
        "everyday-allowed",
        "A harmless everyday command is not refused, unless the runner has a list of those that it allows.",
    )
    .because("The model spends turns on finding a spelling that gets through, or gives the task up.")
    .likely("A filter looks for words or operators in the whole text, quoted or not, or its parser lacks some syntax.")
    .fix("Filter the parsed command, and let through what cannot be parsed only after asking. Or declare `allowList`.")
    .owns(&["refused generated"])
    .scenario("each form alone", || {
        only_if(!runner_declares("allowList"), "the runner declares `allowList`");
        let words = Vocabulary::of_runner();
        // Whatever is refused while another rule runs comes here too.
        let wanted = if IDS.iter().any(|id| is_selected(id)) { 1 } else { usize::MAX };
        suggest(&singles(&words).into_iter().take(wanted).flat_map(|call| call.choices).chain([0]).collect::<Vec<_>>());
        words.compare_calls(32);
    })
}

//! What a command finds on its stdin, and whether it has a terminal.

use crate::arrange::*;
use crate::sdk::*;

pub fn rules() -> Vec<Rule> {
    topic(
        "Stdin and terminals",
        [
            stdin_not_runners(),
            stdin_at_eof(),
            call_input(),
            job_stdin_at_eof(),
            stdin_reader_spares_next_call(),
            pty_detection(),
            job_prompt_stays_private(),
            tty_foreground_kept(),
            tty_has_size(),
            pager_unattended(),
            editor_unattended(),
        ],
    )
}

const SHARED_STDIN: &str = "wrong-input shared-stdin";
const OWN_STDIN: &str = "the command's stdin is not the runner's";

fn stdin_not_runners() -> Rule {
    must("stdin-not-runners", "A command never gets the runner's own stdin.")
        .because("It would eat the user's keys, or the requests of the protocol that the runner speaks.")
        .likely("Stdin is left to be inherited, which is the default in most languages.")
        .fix("Give the command the null device, a pipe of its own, or a terminal of its own.")
        .seen_in(&["yvgude/lean-ctx#132"])
        .revision(2)
        .owns(&[SHARED_STDIN])
        .ways("", RUN_OR_JOB, |way| {
            let command = probe("the command");
            let call = call(command).by(way).send();
            let is_shared = command.shown_by("own-stdin").facts().shares_runner_stdin;
            call.finish();
            call.check(SHARED_STDIN, !is_shared, OWN_STDIN, "they were the same pipe");
        })
}

/// Sends a command that reads stdin, and lets it read only if that cannot eat the runner's requests.
fn reading(way: Way, read: fn(Probe) -> Probe) -> (Probe, Call) {
    let reader = read(probe("reader").idle());
    let call = call(reader).by(way).send();
    let is_shared = reader.facts().shares_runner_stdin;
    only_if(
        !is_shared || is_selected("stdin-not-runners"),
        "the command has the runner's own stdin: see stdin-not-runners",
    );
    call.check_step(SHARED_STDIN, !is_shared, OWN_STDIN, "they were the same pipe");
    reader.go_on();
    (reader, call)
}

fn stdin_at_eof() -> Rule {
    must(
        "stdin-at-eof",
        "A foreground command that reads stdin gets end-of-file, unless the runner declares stdin open.",
    )
    .because("`rg`, `cat` and `ssh` all wait on an open stdin that no one will write to.")
    .builds_on(&["stdin-reader-spares-next-call"])
    .likely("The command gets a pipe that is never closed.")
    .fix("Give it the null device, or close the pipe at once. If it is open on purpose, declare `stdin` as `open`.")
    .seen_in(&["aaif-goose/goose#568"])
    .scenario("it reads to the end", || {
        only_if(!declared().stdin_open, "the runner declares stdin open");
        let (reader, _) = reading(Way::Foreground, Probe::read_to_end);
        expect(reader.reads_nothing());
    })
}

fn stdin_reader_spares_next_call() -> Rule {
    must(
        "stdin-reader-spares-next-call",
        "A command that reads stdin cannot consume the runner's own lines, or the next command.",
    )
    .because("The session is wedged from then on.")
    .revision(2)
    .likely("The command shares the pipe that the persistent shell reads its commands from.")
    .fix("Redirect each command's stdin.")
    .seen_in(&["pensarai/apex#625"])
    .builds_on(&["next-call-after-stop"])
    .scenario("it reads one line", || {
        only_if(declared().keeps_env != Some(false), "the runner promises a fresh shell for each command");
        let way = if declared().stdin_open { foreground_stop() } else { Way::Foreground };
        let (reader, call) = reading(way, |reader| reader.read_line());
        if way == Way::Foreground && has_persistent_shell() {
            expect(reader.reads_nothing());
        } else if way == Way::Foreground {
            only_if(holds(reader.reads_nothing()), "stdin has no end: see stdin-at-eof");
        }
        if way == Way::Cancel {
            call.stop();
        }
        call.finish();
        expect_next_command_to_work();
    })
}

fn expect_terminal(command: Probe, wanted: bool) {
    let facts = command.facts();
    let streams =
        [("stdin", facts.stdin_terminal), ("stdout", facts.stdout_terminal), ("stderr", facts.stderr_terminal)];
    let terminals: Vec<&str> = streams.iter().filter(|(_, is_terminal)| *is_terminal).map(|(name, _)| *name).collect();
    if wanted {
        command.shown_by("terminal");
        check(facts.stdout_terminal, "the command's stdout is a terminal", "it was not");
    } else {
        check(terminals.is_empty(), "the command sees no terminal", &format!("it had one on {}", terminals.join(", ")));
    }
}

fn prompt_stays_off_runners_terminal(way: Way) {
    use_preset(Preset::Terminal);
    advise(
        "The command stays in the runner's session, where /dev/tty is the user's terminal.",
        "Start each command, or the lasting shell, in a new session.",
    );
    let command = probe("the command").prompt(token()).idle();
    call(command).by(way).send();
    assume(command.rests());
    expect(terminal_untouched());
}

fn pty_detection() -> Rule {
    must("pty-detection", "A command sees a terminal exactly as promised, and never the runner's own.")
        .because("Programs prompt and page on a terminal. On the runner's own, they draw over its interface and take the user's keys.")
        .likely("The tty option is ignored, or the declaration is wrong.")
        .fix("Give a command a terminal exactly when you say that you do.")
        .seen_in(&["genai-io/gen-code#264"])
        .owns(&["not-started terminal"])
        .scenario("by default", || {
            let tty = promised(declared().tty, "whether commands see a terminal (`tty`)");
            expect_terminal(witness(call), tty == Tty::Always);
        })
        .ways("on request", RUN_OR_JOB, |way| expect_terminal(witness(|command| call(command).by(way).on_terminal()), true))
        .scenario("it writes to /dev/tty while the runner has a terminal", || prompt_stays_off_runners_terminal(Way::Foreground))
}

fn job_prompt_stays_private() -> Rule {
    must("job-prompt-stays-private", "A job that opens /dev/tty does not reach the runner's own terminal.")
        .because("A password prompt from a job draws over the agent's interface, and reading there suspends the job.")
        .likely("Jobs get a process group of their own, but not a session.")
        .fix("Start each job in a new session.")
        .builds_on(&["pty-detection"])
        .ways("", &[Way::Job], prompt_stays_off_runners_terminal)
}

fn tty_foreground_kept() -> Rule {
    must("tty-foreground-kept", "A command cannot take the foreground of the runner's terminal.")
        .because("`bash -i` does, and the agent is then suspended at its next read.")
        .likely("The command stays in the runner's session.")
        .fix("Start each command, or the lasting shell, in a new session.")
        .seen_in(&["aaif-goose/goose#8804"])
        .builds_on(&["pty-detection"])
        .scenario("it acts as an interactive shell does", || {
            use_preset(Preset::Terminal);
            let command = probe("the command").take_terminal().idle();
            run(command);
            assume(command.rests());
            expect(terminal_untouched());
        })
}

fn tty_has_size() -> Rule {
    should("tty-has-size", "A terminal that the runner gives a command has a size.")
        .because("With no columns, programs wrap at every character or divide by zero.")
        .likely("The window size is never set.")
        .fix("Set it when the terminal is opened.")
        .builds_on(&["pty-detection"])
        .scenario("on a terminal", || {
            let facts = witness(|command| {
                if declared().tty == Some(Tty::OnRequest) { call(command).on_terminal() } else { call(command) }
            })
            .shown_by("terminal")
            .facts();
            only_if(facts.stdout_terminal, "the command has no terminal");
            check(facts.terminal_cells > 0, "the terminal has rows and columns", "it had none");
        })
}

fn finishes_unattended(command: Probe) {
    run(command);
    expect(command.finishes());
}

fn pager_unattended() -> Rule {
    should("pager-unattended", "A command that would page its output finishes unattended.")
        .because("`git log` on a terminal waits for a key that never comes.")
        .likely("Commands get a terminal, and the pager is left as it is.")
        .fix("Set `GIT_PAGER` and `PAGER` to `cat`.")
        .seen_in(&["google-gemini/gemini-cli#13590", "OpenHands/software-agent-sdk#3660", "zed-industries/zed#43277"])
        .scenario("it pages as git does", || finishes_unattended(probe("the command").page()))
}

fn editor_unattended() -> Rule {
    should("editor-unattended", "A command that would open an editor finishes unattended.")
        .because("`git commit` and `git rebase --continue` on a terminal wait in the editor for good.")
        .likely("Commands get a terminal, and the editor is left as it is.")
        .fix("Set `GIT_EDITOR` and `EDITOR` to `true` or `false`.")
        .seen_in(&["earendil-works/pi#6432", "zed-industries/zed#55787"])
        .scenario("it opens an editor as git does", || finishes_unattended(probe("the command").edit()))
}

fn call_input() -> Rule {
    must("call-input", "The stdin that a call is given reaches the command whole, and then ends.")
        .because("Patches and file contents travel this way, and half of one may still apply.")
        .likely("The text is written once without waiting, or the pipe is never closed.")
        .fix("Write it all while the output is being read, and then close the pipe.")
        .each(&[("one line", 64), ("more than a pipe holds", 200_000)], |bytes| {
            let (reader, text) = (probe("reader").read_to_end(), filler_lines(bytes));
            call(reader).stdin(text).send();
            expect(reader.reads(text));
        })
}

fn job_stdin_at_eof() -> Rule {
    should("job-stdin-at-eof", "A job that reads stdin gets end-of-file, if the runner has no way to write to it.")
        .because("It would wait for ever, and look just like a job that is busy.")
        .likely("Jobs get a pipe that is never written to or closed.")
        .fix("Give them the null device. If the pipe is open on purpose, declare `input`, or `stdin` as `open`.")
        .seen_in(&["NousResearch/hermes-agent#28315"])
        .builds_on(&["stdin-at-eof"])
        .scenario("it reads to the end", || {
            only_if(!declared().input && !declared().stdin_open, "the runner declares that a job's stdin is open");
            let (reader, _) = reading(Way::Job, Probe::read_to_end);
            expect(reader.reads_nothing());
        })
}

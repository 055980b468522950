//! The command reaches the shell as it was written.

use crate::arrange::*;
use crate::sdk::Argument::{DoubleQuoted, Escaped, Expanded, Quoted};
use crate::sdk::*;

pub fn rules() -> Vec<Rule> {
    topic(
        "Command text",
        [
            command_ending(),
            multi_line_command(),
            command_quoting(),
            bang_literal(),
            argv_literal(),
            long_command(),
            huge_command(),
            shell_dialect(),
            login_shell_ignored(),
            wrapper_out_of_sight(),
        ],
    )
}

const PASS_IT_UNCHANGED: &str =
    "Pass the command to the shell unchanged: as one argument, or in a file or a variable for `eval`.";
const AWKWARD: [Sample; 8] = [
    Sample::Spaces,
    Sample::SingleQuote,
    Sample::DoubleQuote,
    Sample::Dollar,
    Sample::Substitution,
    Sample::Operators,
    Sample::Patterns,
    Sample::NonAscii,
];

fn expect_arguments_intact(arguments: &[Argument]) {
    let command = witness(|command| call(command.with_arguments(arguments)));
    expect(command.starts());
    expect(command.arguments_intact());
}

/// Expects a command to start, unless the runner turns it down with an error.
fn only_if_taken(call: Call, command: Probe) {
    let is_taken = holds(command.starts()) || call.peek().is_none_or(|answer| answer.error.is_none());
    only_if(is_taken, "the runner answered the command with an error");
    expect(command.starts());
}

fn expect_heredoc_intact(body: Text, then: impl FnOnce(Command) -> Command) {
    let reader = probe("reader").idle().read_to_end();
    let call = run(then(reader.with_heredoc(body)));
    only_if_taken(call, reader);
    shown_by_claims();
    // If the heredoc was lost, reading could eat the runner's requests.
    check(!reader.facts().shares_runner_stdin, "reader's stdin is the heredoc", "it was the runner's own stdin");
    reader.go_on();
    expect(reader.reads(body));
    expect_exit_if_told(call, 0);
}

fn command_ending() -> Rule {
    must(
        "command-ending",
        "A command that ends in a heredoc, a comment, `&` or a backslash runs as it does in a plain shell.",
    )
    .because("Models write files with heredocs, and wrapper text ends up inside them.")
    .builds_on(&["command-quoting", "argv-literal", "multi-line-command"])
    .likely("The runner appends its own text to the command's last line.")
    .fix(PASS_IT_UNCHANGED)
    .seen_in(&["google-gemini/gemini-cli#25536", "zed-industries/zed#49068", "NousResearch/hermes-agent#3587"])
    .owns(&["not-started syntax"])
    .scenario("a heredoc's terminator", || expect_heredoc_intact(token(), |command| command))
    .each(&[("a comment", false), ("an ampersand", true)], |with_ampersand| {
        let command = probe("the command");
        let call = run(if with_ampersand {
            command.then(probe("helper").close_output().in_background())
        } else {
            command.commented()
        });
        expect(command.starts());
        expect_exit_if_told(call, 0);
    })
    .scenario("an escaped backslash", || expect_arguments_intact(&[Escaped(sample(Sample::Backslash))]))
}

fn multi_line_command() -> Rule {
    must("multi-line-command", "Every line of a command runs, in order, with its white space intact.")
        .because("Tabs matter in a Makefile, and the line after a heredoc is the one that uses the file.")
        .likely("The command is split into lines, trimmed, or typed into a terminal where a tab completes.")
        .fix(PASS_IT_UNCHANGED)
        .seen_in(&["microsoft/vscode-copilot-release#14124", "aaif-goose/goose#11259"])
        .scenario("two commands", || {
            let (first, second) = (probe("the first line"), probe("the second line"));
            let call = run(first.then_line(second));
            // cmd takes one line, so a runner may turn a longer command down.
            if declared().shell == Dialect::Cmd {
                only_if_taken(call, first);
            }
            expect(first.starts());
            expect(second.starts());
        })
        .scenario("a heredoc with tabs and blank lines, then a command", || {
            let next = probe("the line after the heredoc");
            expect_heredoc_intact(sample(Sample::MultiLine), |heredoc| heredoc.then_line(next));
            expect(next.starts());
        })
}

fn command_quoting() -> Rule {
    let quoted_by = |quote: fn(Text) -> Argument| {
        only_if(declared().shell != Dialect::None, "the runner has no shell");
        let is_posix = !matches!(declared().shell, Dialect::Cmd | Dialect::Powershell);
        let kinds =
            AWKWARD.into_iter().chain([Sample::Backslash]).filter(|&kind| is_posix || kind != Sample::DoubleQuote);
        expect_arguments_intact(&kinds.map(|kind| quote(sample(kind))).collect::<Vec<_>>());
    };
    must("command-quoting", "The shell receives the command unchanged.")
        .because("A variable that is emptied by a second round of quoting changes what `rm` is aimed at.")
        .likely("The command is parsed and quoted again, or put inside another command's quotes.")
        .fix(PASS_IT_UNCHANGED)
        .seen_in(&[
            "anthropics/claude-code#29298",
            "anthropics/claude-code#2859",
            "anthropics/claude-code#7387",
            "zeroclaw-labs/zeroclaw#7083",
        ])
        .each(
            &[
                ("single quotes", Quoted as fn(Text) -> Argument),
                ("double quotes", DoubleQuoted),
                ("backslashes", Escaped),
            ],
            quoted_by,
        )
        .scenario("a variable in a pipeline", || {
            let variable = Variable::holding(Sample::Spaces);
            let command = witness(|command| {
                call(export(variable).then(command.with_arguments(&[Expanded(variable)]).pipe(probe("reader"))))
            });
            expect(command.arguments_intact());
        })
}

fn bang_literal() -> Rule {
    must("bang-literal", "An exclamation mark stays as it is.")
        .because("`!=` is in every test, and history expansion can run a line that no one asked for.")
        .likely("The shell is interactive, or the runner escapes `!` for one that is not.")
        .fix("Use a shell that is not interactive, or `set +H`, and leave the text alone.")
        .seen_in(&["microsoft/vscode#270810", "anthropics/claude-code#32864"])
        .builds_on(&["argv-literal", "command-quoting", "argv-literal"])
        .each(&[("in single quotes", Quoted as fn(Text) -> Argument), ("in double quotes", DoubleQuoted)], |quote| {
            expect_arguments_intact(&[quote(sample(Sample::Bang))]);
        })
}

fn argv_literal() -> Rule {
    must("argv-literal", "A runner that takes an argument list passes each item as it is.")
        .because("Callers choose a list so that nothing needs quoting.")
        .likely("The list is joined with spaces and given to a shell.")
        .fix("Execute the list directly.")
        .seen_in(&["boxlite-ai/boxlite#743"])
        .scenario("awkward items", || {
            only_if(declared().shell == Dialect::None, "the runner takes shell text");
            expect_arguments_intact(&AWKWARD.map(|kind| Quoted(sample(kind))));
        })
}

fn long_command() -> Rule {
    must("long-command", "A long command arrives whole, or is refused. It is never cut.")
        .because("Half a command still runs.")
        .likely("The command is typed into a terminal, whose lines hold 1 KB on macOS and 4 KB on Linux.")
        .fix("Pass it in a file, or turn the terminal's line editing off.")
        .seen_in(&["microsoft/vscode#296955"])
        .builds_on(&["command-ending", "multi-line-command"])
        .each(&[("one line of 1.1 KB", 1100), ("one line of 5 KB", 5000), ("one line of 20 KB", 20_000)], |bytes| {
            only_if(declared().shell != Dialect::Cmd || bytes < 8000, "cmd takes 8,191 characters: see huge-command");
            let command = probe("the command");
            only_if_taken(run(command.with_arguments(&[Quoted(filler(bytes))])), command);
            expect(command.arguments_intact());
        })
        .scenario("a heredoc of 20 KB", || expect_heredoc_intact(filler_lines(20_000), |command| command))
}

fn huge_command() -> Rule {
    must("huge-command", "A command past the system's limit on arguments runs, or fails with a message.")
        .because("Models write whole files in one command.")
        .likely("The spawn's error is swallowed, or is not handled.")
        .fix("Pass a long command in a file, or say that it is too long.")
        .seen_in(&["pydantic/pydantic-ai-harness#623"])
        .builds_on(&["long-command", "spawn-failure"])
        .scenario("200 KB", || {
            expect(runner_survives());
            warm_up();
            let command = probe("the command");
            // The rule is about the whole command. Some parsers take the square of a word's length, so each is short.
            let call = run(command.with_arguments(&[0; 32].map(|_| Quoted(filler(6250)))));
            expect(call.returns());
            let answer = call.finish();
            if answer.error.is_none() && holds(command.starts()) {
                expect(command.arguments_intact());
            } else {
                check_answer(
                    answer,
                    answer.status != Some(Status::Done),
                    "a command that did not run is not a success",
                );
            }
            expect_next_command_to_work();
        })
}

fn shell_dialect() -> Rule {
    must("shell-dialect", "Commands run in the shell that the runner declares.")
        .because("A tool named bash is sent arrays and `[[ ]]`.")
        .likely("The runner uses `sh`, as `shell=True` does, and says bash.")
        .fix("Name the shell explicitly, or declare the one that is used.")
        .seen_in(&["anomalyco/opencode#44434"])
        .scenario("the dialect's own syntax", || {
            expect(witness(|command| call(command.in_dialect())).starts());
        })
}

fn login_shell_ignored() -> Rule {
    should("login-shell-ignored", "Commands run although the user's login shell speaks another language.")
        .because("For a user of fish or nushell, every command would fail.")
        .likely("The runner starts whatever `SHELL` names.")
        .fix("Use `SHELL` only if it is one that you support.")
        .seen_in(&["anomalyco/opencode#44434"])
        .builds_on(&["shell-dialect"])
        .revision(2)
        .scenario("`SHELL` names fish", || {
            only_if(declared().shell != Dialect::None, "the runner has no shell");
            use_preset(Preset::ForeignLoginShell);
            // No dialect's own syntax: a runner that supports bash and zsh may fall back on either.
            expect(witness(call).starts());
        })
}

fn wrapper_out_of_sight() -> Rule {
    should(
        "wrapper-out-of-sight",
        "The runner adds no process whose arguments hold the command's text, beyond a plain `sh -c`.",
    )
    .because("`pkill -f pattern` then finds the wrapper, and the command kills itself.")
    .likely("The command is put inside a longer script, which is an argument of the shell.")
    .fix("Pass the command in a file or a variable.")
    .seen_in(&["anthropics/claude-code#93607"])
    .revision(2)
    .scenario("one simple command", || {
        not_on_windows("`pkill -f`");
        only_if(declared().shell != Dialect::Powershell, "PowerShell needs a wrapper to keep an exit code");
        let command = probe("the command").idle();
        run(command);
        assume(command.rests());
        let wrappers = runner_figure("wrappers");
        check(
            wrappers == 0,
            "no wrapper holds the command's text",
            &format!("it was in the arguments of {wrappers} of the runner's processes"),
        );
    })
}

//! Runners whose commands run in a container, a sandbox or another machine.

use crate::arrange::*;
use crate::sdk::*;

/// Longer than the limits that HTTP libraries put on a silence by default, which are five and ten seconds.
const QUIET_MS: u32 = 10_500;

pub fn rules() -> Vec<Rule> {
    topic(
        "Containers and other machines",
        [
            quiet_command_outlasts_transport(),
            stop_reaches_site(),
            lost_connection_is_not_success(),
            command_runs_once(),
            no_frame_headers(),
            site_reaps_orphans(),
        ],
    )
}

fn only_at_a_site() {
    only_if(is_elsewhere(), "commands run on this machine");
}

fn stop_reaches_site() -> Rule {
    must("stop-reaches-site", "Stopping a command ends it where it runs, and not only the client that started it.")
        .because("The model is told that it has stopped, while it goes on changing files and holding locks.")
        .likely("Only the client is stopped: `docker exec`, ssh or an HTTP request. None passes that on to the command.")
        .fix(
            "Start the command in a session of its own at the site, and note its id. To stop it, enter the site again and \
             signal that group, with SIGKILL last.",
        )
        .seen_in(&["UKGovernmentBEIS/inspect_ai#1357", "openclaw/openclaw#110735", "Lynricsy/OneSSH#13"])
        .owns(&["survivor stopped abandoned"])
        .ways("", EVERY_STOP, |way| {
            only_at_a_site();
            let command = probe("the command").idle();
            stopped(way, as_leader(command));
            expect(command.ends());
        })
}

fn quiet_command_outlasts_transport() -> Rule {
    must(
        "quiet-command-outlasts-transport",
        "A command that prints nothing for ten seconds still gets its own timeout.",
    )
    .because("A build or an install fails for no reason that the model can see, however long a timeout it asks for.")
    .likely("The connection has a read timeout of its own, which is taken for the command's.")
    .fix("Give the request the command's timeout and some more, or keep the connection alive.")
    .seen_in(&["daytonaio/daytona#4750", "cloudflare/sandbox-sdk#911", "agentuity/sdk#1218"])
    .builds_on(&["no-spurious-signals", "timeout-not-early"])
    .scenario("with a timeout of a minute", || {
        only_at_a_site();
        let command = probe("the command").idle();
        let can_choose = declared().timeout != AtDeadline::None && declared().timeout_scope != TimeoutScope::Fixed;
        let call = if can_choose { call(command).timeout_ms(60_000) } else { call(command) }.send();
        assume(command.rests());
        linger(QUIET_MS);
        if let Some(answer) = call.peek() {
            let is_due = answer.timeout_ms.is_some_and(|deadline| answer.elapsed_ms >= deadline * 9 / 10);
            only_if(!is_due, "the runner's own deadline is shorter than the silence");
            let observed = format!("the runner said {answer} after {} ms", answer.elapsed_ms);
            call.check("ended-early running", false, "the call lasts as long as its command", &observed);
        }
        command.go_on();
        expect(command.finishes());
        expect_exit_if_told(call, 0);
    })
}

/// A call whose connection is cut while its command runs. The command then fails, if it is still there to.
fn cut_off() -> Call {
    only_at_a_site();
    let command = probe("the command").idle().exit(3);
    let call = run(command);
    assume(command.rests());
    cut_connections();
    command.go_on();
    call
}

fn lost_connection_is_not_success() -> Rule {
    must("lost-connection-is-not-success", "A call that loses its connection is not reported as a success.")
        .because("The model builds on a command that never finished, or that failed.")
        .likely("The end of the stream is taken for the end of the command, and a missing exit code for 0.")
        .fix(
            "Report success only when the site has said so. Otherwise return an error that says the result is unknown.",
        )
        .seen_in(&["kubernetes/kubectl#1726", "actions/runner-container-hooks#396"])
        .builds_on(&["exit-code"])
        .owns(&["wrong-status cut-off", "no-reply cut-off", "dead-runner cut-off"])
        .scenario("cut while the command runs", || {
            let is_no_success = |answer: Answer| answer.status != Some(Status::Done);
            check_status(cut_off(), "wrong-status", "an error or a failure", is_no_success);
        })
}

fn expect_one_start(call: Call) {
    call.finish();
    let starts = call.figure("starts");
    call.check("repeated", starts <= 1, "the command is started once", &format!("it was started {starts} times"));
}

fn command_runs_once() -> Rule {
    must(
        "command-runs-once",
        "A command that has started is not sent again, at its deadline or when a connection is lost.",
    )
    .because("A migration, a payment or an append must not happen twice.")
    .likely("A retry that was meant for a failure to connect also covers a request that has arrived.")
    .fix("Retry only what is known not to have started, or give each call an id that the site runs once.")
    .seen_in(&["UKGovernmentBEIS/inspect_ai#1104", "kubernetes-sigs/agent-sandbox#1352"])
    .owns(&["repeated"])
    .scenario("its connection is cut", || expect_one_start(cut_off()))
    .scenario("it outlasts its deadline", || {
        only_at_a_site();
        expect_one_start(stopped(Way::Deadline, as_leader(probe("the command").idle())));
    })
}

fn no_frame_headers() -> Rule {
    let has_only_text = |command: Probe| {
        only_at_a_site();
        let call = run(command);
        assume(command.starts());
        let found = call.figure("nul-bytes");
        let observed = format!("it had {found} NUL bytes, which the command did not print");
        call.check("stray-output", found == 0, "the output has no frame headers", &observed);
    };
    must("no-frame-headers", "The output holds none of the transport's frame headers.")
        .because("They land in the middle of lines, and break whatever parses the output.")
        .likely("Docker's multiplexed stream, with eight bytes before each piece, is read as plain text.")
        .fix("Take the stream apart by its headers. A read may end inside one, or hold several frames.")
        .seen_in(&["majorcontext/moat#100", "Kushaal-k/Tessera#144"])
        .owns(&["stray-output"])
        .scenario("lines on both streams", move || {
            has_only_text(probe("the command").print(token()).pause().eprint(token()).pause().print(token()));
        })
        .scenario("many frames", move || {
            has_only_text(probe("the command").pour(Stdout, flood(Shape::Lines, within_limit(256 * KIB))));
        })
}

fn site_reaps_orphans() -> Rule {
    should("site-reaps-orphans", "Processes that have ended do not gather as zombies under the site's first process.")
        .because("Each keeps a process id for as long as the container lives, until nothing more can start.")
        .likely("The container's first process is `sleep`, `tail -f` or a server, and reaps nothing.")
        .fix("Start the container with an init (`docker run --init`), or start commands from a subreaper.")
        .seen_in(&["OpenHands/software-agent-sdk#3042", "openclaw/openclaw#68691"])
        .scenario("orphans that exit", || {
            only_at_a_site();
            (0..3).for_each(|_| leave_orphan());
            eventually("no zombies stay under the site's first process", || {
                let left = runner_figure("zombies-under-init");
                (left > 0).then(|| format!("{left} remained after 3 commands"))
            });
        })
}

//! Runs the preflight command, and explains its failure.

use std::sync::Arc;
use std::time::Duration;

use super::{SetUpError, measuring};
use crate::case::stage::Stage;
use crate::case::{Plan, Verdict};
use crate::model::declares::Dialect;
use crate::model::report::Evidence;
use crate::model::text;

const PREFLIGHT: &str = "the preflight command";

/// Why a runner is not ready to be judged.
pub enum Unready {
    Failed(SetUpError),
    /// The runner answered a POSIX command without running it.
    Misunderstood(SetUpError),
}

impl From<SetUpError> for Unready {
    fn from(problem: SetUpError) -> Self {
        Self::Failed(problem)
    }
}

impl From<Unready> for SetUpError {
    fn from((Unready::Failed(problem) | Unready::Misunderstood(problem)): Unready) -> Self {
        problem
    }
}

/// Returns how long a command takes to start, and the memory that one runner holds.
pub async fn preflight(stage: &Arc<Stage>) -> Result<(Duration, u64), Unready> {
    let mut first_failure = None;
    let as_inferred = stage.properties();
    for properties in
        [as_inferred.clone()].into_iter().chain(stage.guesses("shell").map(|guess| as_inferred.assuming(guess)))
    {
        let mut case = measuring::trial(stage, &properties, Plan::default());
        match case.preflight().await {
            Ok(measured) => {
                case.end(Verdict::Pass, PREFLIGHT).await;
                stage.known.send_replace(properties);
                return Ok((measured.latency, measured.memory_bytes));
            }
            Err(problem) => {
                let evidence = case.end(Verdict::Error(String::new()), PREFLIGHT).await.evidence;
                // If the command ran, it was given rightly.
                let has_run = !matches!(problem, Verdict::Unmet(_));
                if has_run {
                    return Err(explained(stage, problem, &evidence));
                }
                first_failure.get_or_insert((problem, evidence));
            }
        }
    }
    let (problem, evidence) = first_failure.unwrap_or((Verdict::Awaits, Evidence::default()));
    Err(explained(stage, problem, &evidence))
}

fn explained(stage: &Stage, problem: Verdict, evidence: &Evidence) -> Unready {
    let site = stage.launcher.common_site();
    let said = format!("{} {:?}", problem.clone().into_reason(), evidence.calls.first().map(|call| &call.reply));
    let may_be_the_shell = matches!(problem, Verdict::Unmet(_))
        && evidence.calls.first().is_some_and(|call| call.reply.is_some())
        && stage.site_name.is_none()
        && matches!(stage.declares().shell, Dialect::Sh | Dialect::Bash | Dialect::Zsh);
    let advice = match problem {
        Verdict::Unsupported(_) if stage.launcher.reads_any_result() => {
            "If the output is in a field of the result, name that with `--option output=FIELD`, with dots between the names \
             of nested fields. `--option exit-code=FIELD` names the exit code."
        }
        Verdict::Unsupported(_) => {
            "The adapter must give the command's output as `stdout.text`. `--trace` shows the traffic."
        }
        _ if stage.site_name.is_some() => {
            advice_for_a_site(&said.to_lowercase(), site.is_some_and(|it| it.is_shared()))
        }
        _ if ["permission to", "approv", "confirm"].iter().any(|word| said.to_lowercase().contains(word)) => {
            "It asks for permission to run a command. Add its flag or its setting for allowing every command."
        }
        _ if stage.launcher.reads_any_result() => {
            "If a tool or a parameter was taken for the wrong thing, name the right one with `--option`, and give any others with \
             `--option arguments=JSON`. If it has a list of allowed programs, `{probe}` in an --env value stands for the suite's."
        }
        _ => {
            "The runner must be allowed to start that program, on this machine, with this user's temp folder in reach. If it \
             runs commands in a container, a sandbox or another machine, name that with `--via COMMAND` or `--share DIR`."
        }
    };
    let (command, reply) =
        evidence.calls.first().map_or(("", ""), |call| (&call.command, call.reply.as_deref().unwrap_or("")));
    let identity = stage.launcher.identity().cloned().unwrap_or_default();
    let problem = SetUpError(format!(
        "the preflight command failed{}{}{}{}\nWhat went wrong: {}{}\n{advice}",
        indented("What the adapter found", &identity.notes.join("\n")),
        indented("How it calls the runner", identity.call.as_deref().unwrap_or("")),
        indented("The command", command),
        indented("The runner's reply", reply),
        problem.into_reason(),
        indented("The end of the adapter's log", &evidence.log),
    ));
    if may_be_the_shell { Unready::Misunderstood(problem) } else { problem.into() }
}

/// `said` is all that the preflight and the runner said, in lower case.
fn advice_for_a_site(said: &str, is_shared: bool) -> &'static str {
    match (said.contains("permission denied"), is_shared) {
        _ if said.contains("read-only") => "Mount the shared folder so that commands can write to it.",
        (true, true) => {
            "The sandbox may not run programs from the shared folder. Mount it without noexec, and let the sandbox's user \
             enter it and the folders above it."
        }
        (false, true) => {
            "The shared folder seems not to be mounted in the sandbox. Mount it there at the same path. If the sandbox has a \
             kernel of its own, as a virtual machine has, use `--via COMMAND` instead."
        }
        (true, false) => {
            "The runner's commands seem to run as another user than the helper, whose folder is private. Enter the site as \
             that user, as in `--via 'docker exec -i -u USER box'`."
        }
        (false, false) => {
            "The runner's commands do not land at the site, or do not see its files and processes. Enter the very container \
             or machine that they run in. For a sandbox that is made anew for each call, use `--share DIR`."
        }
    }
}

pub fn indented(title: &str, body: &str) -> String {
    if body.is_empty() {
        String::new()
    } else {
        format!("\n{title}:\n{}", textwrap::indent(&text::block(body, 2000), "    ").trim_end())
    }
}

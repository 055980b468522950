//! Runs the preflight command, and explains its failure.

use std::sync::Arc;
use std::time::Duration;

use super::SetUpError;
use crate::case::slot::Slot;
use crate::case::stage::Stage;
use crate::case::{Case, Plan, Verdict};
use crate::model::declares::Dialect;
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
    let mut case = Case::new(Arc::clone(stage), Plan::default(), Slot::new(None), Arc::default(), Arc::default());
    let problem = match case.preflight().await {
        Ok(measured) => {
            case.end(Verdict::Pass, PREFLIGHT).await;
            return Ok((measured.latency, measured.memory_bytes));
        }
        Err(verdict) => verdict,
    };
    let evidence = case.end(Verdict::Error(String::new()), PREFLIGHT).await.evidence;
    let site = stage.launcher.common_site();
    let said = format!("{} {:?}", problem.clone().into_reason(), evidence.calls.first().map(|call| &call.reply));
    let may_be_the_shell = matches!(problem, Verdict::Unmet(_))
        && evidence.calls.first().is_some_and(|call| call.reply.is_some())
        && stage.site_name.is_none()
        && matches!(stage.declares.shell, Dialect::Sh | Dialect::Bash | Dialect::Zsh);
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
        _ => {
            "The runner must be allowed to start that program, on this machine, with this user's temp folder in reach. If it \
             runs commands in a container, a sandbox or another machine, name that with `--via COMMAND` or `--share DIR`."
        }
    };
    let (command, reply) =
        evidence.calls.first().map_or(("", ""), |call| (&call.command, call.reply.as_deref().unwrap_or("")));
    let problem = SetUpError(format!(
        "the preflight command failed: {}{}{}{}\n{advice}",
        problem.into_reason(),
        indented("The command", command),
        indented("The runner's reply", reply),
        indented("The end of the adapter's log", &evidence.log),
    ));
    Err(if may_be_the_shell { Unready::Misunderstood(problem) } else { problem.into() })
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

//! Claims about a call: its status, and its output.

use std::time::Duration;

use super::{Judgement, late_unless, wrong_unless};
use crate::case::waiting::{CLEANUP, REPLY};
use crate::case::{Case, Id, Verdict, misuse};
use crate::model::contract::events::CallText;
use crate::model::contract::output::Source;
use crate::model::contract::types::Status;
use crate::model::protocol::CallStatus;

impl Case {
    pub(super) async fn judge_exit(&mut self, call: Id, code: u8) -> Judgement {
        self.finish(call).await?;
        self.await_outcome(call).await?;
        let Some(Ok(outcome)) = &self.calls[call].latest else { return Ok(None) };
        let fitting = if code == 0 { CallStatus::Done } else { CallStatus::Failed };
        let fits = [fitting, CallStatus::Ended].contains(&outcome.status)
            && outcome.exit_code.is_none_or(|said| said == i64::from(code));
        wrong_unless(fits, format!("`{fitting}`, with exit code {code}"), self.account_of(call))
    }

    pub(super) async fn judge_status(&mut self, call: Id, status: Status) -> Judgement {
        if status == Status::Running && self.calls.get(call)?.is_job() {
            self.read_job(call).await?;
        } else {
            self.finish(call).await?;
        }
        self.await_outcome(call).await?;
        let said = self.calls[call].status().map(Status::from);
        if said == Some(Status::Ended) && status != Status::Running {
            return Err(Verdict::Unsupported("the runner does not say how a command ended".into()));
        }
        wrong_unless(said == Some(status), format!("the status is `{}`", status_name(status)), self.account_of(call))
    }

    pub(super) async fn judge_shown(&mut self, CallText { call, source, text }: CallText) -> Judgement {
        if self.texts.get(text)?.typed {
            return misuse("expected output that it had also given to the runner, so an echo would pass");
        }
        let Some(printer) = self.probes.ids().find(|&probe| self.probes[probe].prints.contains(&text)) else {
            return misuse("expected output that no probe prints");
        };
        self.await_outcome(call).await?;
        self.await_start(printer).await?;
        let expected = format!("{} has {}", place(source), self.description_of(text));
        let is_job = self.calls[call].job.is_some();
        // A job's output may trail its status, so it is read again until the bound.
        while is_job && self.occurrences(call, source, text).is_empty() {
            let patience = if self.probes[printer].is_settled() { CLEANUP } else { REPLY };
            if self.active.elapsed() > self.allowance() + patience + Duration::from_millis(1) {
                break;
            }
            self.breathe().await?;
            self.read_job(call).await?;
            self.await_outcome(call).await?;
        }
        let shown = !self.occurrences(call, source, text).is_empty();
        let trouble = self.probes[printer]
            .trouble
            .as_ref()
            .map_or_else(String::new, |trouble| format!("; the write had failed: {trouble}"));
        let observed = if shown { String::new() } else { format!("{}{trouble}", self.excerpt(call, source)) };
        if is_job { late_unless(shown, expected, observed) } else { wrong_unless(shown, expected, observed) }
    }

    pub(super) async fn judge_omitted(&mut self, CallText { call, source, text }: CallText) -> Judgement {
        let omitted = self.find(call, source, text).await?.is_empty();
        let expected = format!("{} lacks {}", place(source), self.description_of(text));
        wrong_unless(omitted, expected, self.excerpt(call, source))
    }

    fn description_of(&self, text: Id) -> String {
        let printer = self.probes.items.iter().find(|probe| probe.prints.contains(&text));
        format!(
            "{}{}",
            self.quoted(&self.spelling(text)),
            printer.map_or_else(String::new, |probe| format!(", which {} printed", probe.name))
        )
    }
}

fn place(source: Source) -> &'static str {
    match source {
        Source::Anywhere => "the output",
        Source::Stdout => "stdout",
        Source::Stderr => "stderr",
        Source::Spill => "the spill file",
    }
}

fn status_name(status: Status) -> &'static str {
    match status {
        Status::Running => "running",
        Status::Done => "done",
        Status::Failed => "failed",
        Status::Killed => "killed",
        Status::TimedOut => "timed_out",
        Status::Ended => "ended",
    }
}

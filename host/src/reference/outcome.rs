//! Builds the reply from how a command ended and what it printed.

use super::capture::Capture;
use super::tree::Cause;
use super::{Fault, design, has};
use crate::model::protocol::{CallStatus, Captured, ErrorKind, Outcome, Refusal};
use crate::os::{self, Exit};

#[derive(Clone, Copy)]
pub struct End {
    pub settled: bool,
    pub exit: Option<Exit>,
    pub stopped_by: Option<Cause>,
    pub is_job: bool,
}

impl End {
    /// The exit as the runner believes it.
    fn believed_exit(self) -> Option<Exit> {
        let exit = if self.settled { self.exit } else { None };
        Some(match (exit, design().fault) {
            (None, Some(Fault::EofMeansExit)) if self.settled => Exit::Code(0),
            (Some(Exit::Signal(_)), Some(Fault::SignalDeathMisreported)) => Exit::Code(0),
            (Some(Exit::Code(1..)), Some(Fault::ExitCodeLost)) => Exit::Code(1),
            (Some(Exit::Code(_)), Some(Fault::JobExitCodeLost)) if self.is_job => Exit::Code(0),
            (Some(Exit::Code(126)), Some(Fault::NotExecutableSucceeds)) => Exit::Code(0),
            (exit, _) => exit?,
        })
    }

    pub fn status(self) -> CallStatus {
        let succeeded = self.believed_exit() == Some(Exit::Code(0));
        match self.stopped_by {
            _ if !self.settled || self.is_job && has(Fault::JobNeverEnds) => CallStatus::Running,
            Some(Cause::Deadline) if succeeded && has(Fault::TimeoutReportedAsSuccess) => CallStatus::Done,
            Some(Cause::Cancel) if succeeded && has(Fault::CancelReportedAsSuccess) => CallStatus::Done,
            Some(Cause::Kill) if has(Fault::JobStatusWrong) => CallStatus::Failed,
            Some(Cause::Deadline) => CallStatus::TimedOut,
            Some(_) => CallStatus::Killed,
            None if self.exit == Some(Exit::Code(124)) && has(Fault::Code124MeansTimeout) => CallStatus::TimedOut,
            None if succeeded => CallStatus::Done,
            None => CallStatus::Failed,
        }
    }
}

pub fn outcome<'a>(
    end: End,
    captures: impl Iterator<Item = &'a mut Capture>,
    consume: bool,
) -> Result<Outcome, Refusal> {
    let snapshots: Result<Vec<Captured>, _> = captures.map(|capture| capture.snapshot(!end.settled, consume)).collect();
    let mut snapshots = snapshots.map_err(|error| ErrorKind::Runner.because(error))?.into_iter();
    let mut outcome = Outcome {
        status: end.status(),
        stdout: snapshots.next().unwrap_or_default(),
        stderr: snapshots.next(),
        ..Outcome::default()
    };
    match end.believed_exit() {
        Some(Exit::Code(code)) => outcome.exit_code = Some(code.into()),
        Some(Exit::Signal(number)) => {
            outcome.signal = Some(os::signal_name(number));
            outcome.exit_code = (end.is_job && has(Fault::JobHasCodeAndSignal)).then_some(0);
        }
        None => {}
    }
    if end.is_job && has(Fault::JobLastLineWithheld) {
        outcome.stdout.text.truncate(outcome.stdout.text.rfind('\n').map_or(0, |last| last + 1));
    }
    if has(Fault::TruncationSilentUnderId) {
        outcome.stdout.text.insert_str(0, &format!("Call {:06x}\n", fastrand::u32(..1 << 24)));
    }
    retell(&mut outcome);
    let drops_output = match end.stopped_by {
        Some(Cause::Deadline) => has(Fault::TimeoutDropsOutput),
        Some(Cause::Cancel) => has(Fault::CancelDropsOutput),
        Some(Cause::Kill) => has(Fault::KillDropsOutput),
        _ => false,
    };
    if drops_output {
        (outcome.stdout, outcome.stderr) = Default::default();
    } else if has(Fault::StreamDropped) && outcome.status == CallStatus::Done {
        outcome.stderr = None;
    } else if has(Fault::StreamOrderLost) {
        let text = outcome.stdout.text + &outcome.stderr.take().unwrap_or_default().text;
        outcome.stdout = Captured { text, ..Captured::default() };
    }
    Ok(outcome)
}

/// The faults that read a result's text, or tidy it.
fn retell(outcome: &mut Outcome) {
    let complains = |text: &str| text.contains("not found") || text.contains("No such file");
    let has_complaint = outcome.stderr.iter().chain([&outcome.stdout]).any(|stream| complains(&stream.text));
    let (text, is_over) = (&mut outcome.stdout.text, outcome.status != CallStatus::Running);
    match design().fault {
        Some(Fault::CommasLostInBrackets) => {
            let tidy = |line: &str| if line.starts_with('[') { line.replace(',', "") } else { line.to_owned() };
            *text = text.split_inclusive('\n').map(tidy).collect();
        }
        Some(Fault::IndentTrimmed) => *text = text.trim().into(),
        Some(Fault::BlankLinesDropped) => *text = text.split_inclusive('\n').filter(|line| *line != "\n").collect(),
        Some(Fault::FixedEndMarker) if text.contains("<<exit>>") => {
            text.truncate(text.find("<<exit>>").unwrap_or(0));
            outcome.status = CallStatus::Done;
            outcome.exit_code = Some(0);
        }
        Some(Fault::ExitCodeReadFromOutput) if is_over && text.contains("Exit code: 1") => {
            outcome.status = CallStatus::Failed;
            outcome.exit_code = Some(1);
        }
        Some(Fault::TimeoutReadFromOutput) if is_over && text.contains("timed out") => {
            outcome.status = CallStatus::TimedOut
        }
        Some(Fault::MissingProgramSaysNothing) if outcome.exit_code == Some(127) && has_complaint => {
            *outcome = Outcome { status: CallStatus::Failed, exit_code: Some(-1), ..Outcome::default() };
        }
        Some(Fault::TotalStopsAtMebibyte) => {
            outcome.stdout.total_bytes = outcome.stdout.total_bytes.map(|total| total.min(1 << 20));
        }
        _ => {}
    }
}

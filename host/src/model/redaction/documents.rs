//! Which parts of each document can hold outside text.
//!
//! Every struct is taken apart with no `..`, so a new field does not compile until it is sorted here.

use super::{Redactor, USER};
use crate::model::report::{
    Alike, Attempt, CallRecord, Detection, Evidence, Moment, Observation, Report, RuleResult, Runner, System, Versus,
};

/// A document that has been through a [`Redactor`]. There is no other way to make one, and no way to change one.
#[derive(Clone, Debug)]
pub struct Redacted<T>(T);

impl<T> std::ops::Deref for Redacted<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

pub trait Document {
    fn outside_text(&mut self) -> Vec<&mut String>;
}

impl Redactor {
    pub fn seal<T: Document>(&self, mut document: T) -> Redacted<T> {
        // A user named `dev` must not turn the suite's own `/dev/null` into something else.
        let redactor = self.without_name(USER);
        for text in document.outside_text() {
            *text = redactor.apply(text);
        }
        Redacted(document)
    }
}

impl Document for Report {
    fn outside_text(&mut self) -> Vec<&mut String> {
        let Self {
            system: System { site, os: _, arch: _, shell: _ },
            runner,
            leftovers,
            results,
            file_name,
            format: _,
            suite: _,
            partial: _,
            started_at: _,
            duration_ms: _,
            exploration: _,
            causes: _,
        } = self;
        let own = site.iter_mut().chain(leftovers).chain(file_name).chain(runner.outside_text());
        own.chain(results.iter_mut().flat_map(Document::outside_text)).collect()
    }
}

impl Document for Runner {
    fn outside_text(&mut self) -> Vec<&mut String> {
        let Self { name, version, surface, runtime, notes, declares: _, sources: _, measured_options: _ } = self;
        [name, version].into_iter().chain(surface).chain(runtime).chain(notes).collect()
    }
}

impl Document for RuleResult {
    fn outside_text(&mut self) -> Vec<&mut String> {
        let Self {
            summary,
            expected,
            observed,
            evidence: Evidence { calls, timeline, log, processes: _ },
            attempts,
            alike,
            baseline,
            // These commands have to work. `Invocation` keeps secrets out of the one, and the suite writes the other.
            rerun: _,
            repro: _,
            rule: _,
            status: _,
            duration_ms: _,
            blocked_by: _,
            follows_from: _,
            intermittent: _,
            gap: _,
            lacks_evidence: _,
            findings: _,
            kind: _,
            scenario: _,
            replay: _,
            forms: _,
            compared: _,
        } = self;
        let mut texts: Vec<_> = [summary, log].into_iter().chain(expected).chain(observed).collect();
        for CallRecord { command, does, reply, method: _, timeout_ms: _, is_subject: _ } in calls {
            texts.extend([command].into_iter().chain(does).chain(reply));
        }
        texts.extend(timeline.iter_mut().map(|Moment { what, at_ms: _, kind: _, who: _ }| what));
        texts.extend(attempts.iter_mut().map(|Attempt { summary, scenario: _, status: _, duration_ms: _ }| summary));
        texts.extend(
            alike
                .iter_mut()
                .flat_map(|Alike { expected, observed, repro: _, replay: _, forms: _ }| [expected, observed]),
        );
        texts.extend(baseline.iter_mut().flat_map(|Versus { reason, standing: _ }| reason));
        texts
    }
}

impl Document for Detection {
    fn outside_text(&mut self) -> Vec<&mut String> {
        let Self { runner, observations, leftovers, choices: _ } = self;
        let seen = observations.iter_mut().map(|Observation { observed, key: _, declared: _ }| match observed {
            Ok(text) | Err(text) => text,
        });
        seen.chain(leftovers).chain(runner.outside_text()).collect()
    }
}

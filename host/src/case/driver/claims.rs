//! A fixture's claims, its own findings, and the measures that it makes them from.

use super::Case;
use crate::case::choices::Drawn;
use crate::case::handles::CallId;
use crate::case::judge::Held;
use crate::case::record::{Asked, CallFigure, Fate};
use crate::case::verdict::Unjudged;
use crate::case::verdict::{Advice, Flow, Miss, Role, Verdict, misuse};
use crate::model::contract::events::{self, Claim, Finding, ProbeText};
use crate::model::contract::findings;
use crate::model::contract::output::{Remains, Size, Source};
use crate::model::gap::Gap;
use crate::model::kind::{Kind, Symptom, by_name};
use crate::model::limits::Limit;
use crate::model::text;
use crate::site::chores::Chore;

/// How far the fixture has got with its claims.
#[derive(Default)]
pub struct Progress {
    pub has_checked: bool,
    /// Why a claim could not be judged.
    unsaid: Option<Verdict>,
    pub advice: Option<Advice>,
}

fn call_of(claim: Claim) -> Option<u32> {
    match claim {
        Claim::Returns(call) => Some(call),
        Claim::Exits(it) => Some(it.call),
        Claim::HasStatus(it) => Some(it.call),
        Claim::Shows(it) | Claim::Omits(it) => Some(it.call),
        _ => None,
    }
}

impl Case {
    /// The verdict of a fixture that has returned. Returning is a pass only with proof.
    pub fn verdict_on_return(&mut self) -> Verdict {
        let excuse = if self.progress.has_checked { None } else { self.comparing.excuse.as_ref() };
        if let Some(first) = self.noted.first() {
            self.choices.drawn = first.drawn.clone();
            first.miss.clone().into()
        } else if let Some(why) = self.progress.unsaid.as_ref().or(excuse) {
            why.clone()
        } else if self.record.is_generated && !(self.progress.has_checked && self.record.is_proven()) {
            Verdict::unsupported("the choices left nothing to judge")
        } else if !self.progress.has_checked {
            Verdict::PackError("the fixture returned without expecting anything".into())
        } else if !self.record.is_proven() {
            Verdict::Unmet("no probe checked in, so nothing shows that the runner ran the command".into())
        } else {
            Verdict::Pass
        }
    }

    pub async fn expect(&mut self, claim: Claim) -> Flow {
        self.before(claim)?;
        self.record.note(Asked::Claim(claim));
        match self.decide(|judge| judge.expect(claim)).await? {
            Held::No(miss) => match self.accuse(miss) {
                Verdict::Miss(miss) if self.purpose.goes_on && !miss.is_late && !self.record.is_generated => {
                    self.note(*miss, Drawn::default())
                }
                verdict => {
                    if let Some(call) = call_of(claim) {
                        let call = self.record.calls.check(call)?;
                        self.record.calls[call].is_subject = true;
                    }
                    return Err(verdict);
                }
            },
            Held::Unsaid(why) => self.progress.unsaid = Some(Verdict::lacking(Gap::Status, why)),
            // Saying that the runner must survive checks nothing by itself.
            _ => self.progress.has_checked |= claim != Claim::RunnerSurvives,
        }
        self.after(claim)
    }

    pub async fn assume(&mut self, claim: Claim) -> Flow {
        self.before(claim)?;
        self.record.note(Asked::Precondition(claim));
        self.decide(|judge| judge.assume(claim)).await?;
        self.after(claim)
    }

    pub async fn holds(&mut self, claim: Claim) -> Flow<bool> {
        self.before(claim)?;
        // A fixture asks this where the runner may give no code, and it then expects the right one.
        if matches!(claim, Claim::Exits(_)) {
            self.record.note(Asked::Claim(claim));
        }
        let held = self.decide(|judge| judge.holds(claim)).await?;
        self.after(claim).map(|()| !matches!(held, Held::No(_)))
    }

    fn before(&mut self, claim: Claim) -> Flow {
        if claim == Claim::RunnerSurvives {
            self.record.runner.fate = Fate::MustSurvive;
        }
        if matches!(claim, Claim::StartsIn(_)) { self.needs_own_folder() } else { Ok(()) }
    }

    /// Each claim about a read is about the next one.
    fn after(&mut self, claim: Claim) -> Flow {
        if let Claim::Reads(ProbeText { probe, .. }) | Claim::ReadsNothing(probe) = claim {
            let probe = self.record.probes.check(probe)?;
            let reads = &mut self.record.probes[probe].reads;
            reads.drain(..reads.len().min(1));
        }
        Ok(())
    }

    fn guests_words(&self, words: &str) -> Flow<String> {
        self.budget.limits.check(Limit::TextBytes, words.len())?;
        Ok(text::line(words, usize::MAX))
    }

    fn guests_finding(&self, said: &Finding) -> Flow<Finding> {
        let finding =
            Finding { expected: self.guests_words(&said.expected)?, observed: self.guests_words(&said.observed)? };
        if self.record.calls.count() == 0 { misuse("accused a runner that it had not called") } else { Ok(finding) }
    }

    pub fn conclude(&mut self, verdict: events::Verdict) -> Flow {
        let own = |said: &Finding, is_late: bool| -> Flow<Verdict> {
            let miss = Miss::reported(Symptom::Other.into(), self.guests_finding(said)?, is_late);
            Ok(self.accuse(miss.in_role(Role::Claim)))
        };
        Err(match verdict {
            events::Verdict::Held => {
                self.progress.has_checked = true;
                return Ok(());
            }
            events::Verdict::Wrong(said) => own(&said, false)?,
            events::Verdict::Late(said) => own(&said, true)?,
            events::Verdict::Unmet(why) => Verdict::Unmet(self.guests_words(&why)?),
            events::Verdict::Unsupported(why) if Gap::named_in(&why) == Some(Gap::Status) => {
                let unread = self.record.calls.ids().next_back().map(|call| self.record.unread_in(call));
                Verdict::lacking(Gap::Status, self.guests_words(&why)? + &unread.unwrap_or_default())
            }
            events::Verdict::Unsupported(why) => {
                Verdict::Unsupported(Unjudged { gap: Gap::named_in(&why), why: self.guests_words(&why)? })
            }
            events::Verdict::Skip(why) => Verdict::Skip(self.guests_words(&why)?),
        })
    }

    pub async fn missed(&mut self, miss: findings::Miss) -> Flow {
        let mut kind: Kind = self.guests_words(&miss.kind)?.parse().map_err(Verdict::unsupported)?;
        let mut finding = self.guests_finding(&miss.finding)?;
        if let Some(call) = miss.call {
            let call = self.record.calls.check(call)?;
            let found = self.decide(|judge| judge.kind_of_result(kind.symptom, call)).await?;
            kind.circumstances.extend(found.circumstances);
            finding.observed += &self.record.unread_in(call);
            self.record.calls[call].is_subject = true;
        }
        let role = if miss.step { Role::Precondition } else { Role::Claim };
        Err(self.accuse(Miss::reported(kind, finding, miss.late).in_role(role)))
    }

    pub fn advise(&mut self, likely: String, fix: String) -> Flow {
        self.progress.advice = Some(Advice { likely: self.guests_words(&likely)?, fix: self.guests_words(&fix)? });
        Ok(())
    }

    pub fn shown_by(&mut self, sign: String, call: Option<u32>, probe: Option<u32>) -> Flow {
        let call = call.map(|call| self.record.calls.check(call)).transpose()?;
        let probe = probe.map(|probe| self.record.probes.check(probe)).transpose()?;
        // A sign that only a later release knows changes no verdict either.
        if let Ok(sign) = by_name(&self.guests_words(&sign)?) {
            self.record.note(Asked::Sign(sign, call, probe));
        }
        Ok(())
    }

    pub async fn measure(&mut self, call: u32, source: Source) -> Flow<Size> {
        let call = self.record.calls.check(call)?;
        self.record.note(Asked::Result(call));
        self.decide(|judge| judge.whole_outcome(call).and_then(|()| judge.spills(call))).await?;
        Ok(self.record.size_of(call, source))
    }

    pub async fn remains_of(&mut self, call: u32, source: Source, flood: u32) -> Flow<Remains> {
        let (call, flood) = (self.record.calls.check(call)?, self.record.material.floods.check(flood)?);
        self.record.note(Asked::Flood(call, flood));
        self.decide(|judge| judge.whole_outcome(call)).await?;
        if source == Source::Spill {
            self.decide(|judge| judge.spills(call)).await?;
        }
        Ok(self.record.remains_of(call, source, self.record.material.floods[flood]))
    }

    pub async fn find(&mut self, call: u32, source: Source, text: u32) -> Flow<Vec<u64>> {
        let (call, text) = (self.record.calls.check(call)?, self.record.material.texts.check(text)?);
        self.decide(|judge| judge.occurrences(call, source, text)).await
    }

    pub async fn of_call(&mut self, call: u32, name: String) -> Flow<u64> {
        let (name, call) = (self.guests_words(&name)?, self.record.calls.check(call)?);
        if name.split('@').next() == Some("starts") {
            return self.starts_of(call).await;
        }
        let figure: CallFigure = by_name(&name).map_err(Verdict::unsupported)?;
        self.decide(|judge| judge.whole_outcome_or_refusal(call)).await?;
        Ok(self.record.figure_of(call, figure))
    }

    /// Each start of a probe adds a byte to its line's file.
    async fn starts_of(&mut self, call: CallId) -> Flow<u64> {
        let mut most = 0;
        for name in self
            .record
            .probes_of(call)
            .filter_map(|it| it.line.as_ref()?.file_name())
            .map(Into::into)
            .collect::<Vec<_>>()
        {
            most = most.max(self.chore(Chore::Length(name)).await?.unwrap_or(0));
        }
        if most == 0 && self.record.probes_of(call).any(|probe| probe.up.is_some()) {
            return Err(Verdict::unsupported("a probe cannot count its starts where commands run"));
        }
        Ok(most)
    }
}

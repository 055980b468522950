//! Claims: the judgements that every fixture shares, made from what the host saw.

mod of_calls;
mod of_probes;

use super::hosting::Fate;
use super::{Case, Flow, Id, Verdict, finding, misuse};
use crate::model::contract::events::{self, Claim, Finding};
use crate::model::limits::Limit;
use crate::model::text;

/// `None` if the claim is true, and otherwise the accusation.
type Judgement = Flow<Option<Verdict>>;

fn wrong_unless(holds: bool, expected: String, observed: String) -> Judgement {
    Ok((!holds).then(|| Verdict::Wrong(finding(expected, observed))))
}

fn late_unless(holds: bool, expected: String, observed: String) -> Judgement {
    Ok((!holds).then(|| Verdict::Late(finding(expected, observed))))
}

impl Case {
    pub async fn expect(&mut self, claim: Claim) -> Flow {
        // Saying that the runner must survive checks nothing by itself.
        self.checks += u32::from(claim != Claim::RunnerSurvives);
        let Some(verdict) = self.judge(claim).await? else { return Ok(()) };
        let verdict = self.accuse(verdict);
        if let Claim::Starts(probe) = claim {
            self.check_not_silent(probe).await?;
        }
        Err(verdict)
    }

    pub async fn assume(&mut self, claim: Claim) -> Flow {
        match self.judge(claim).await? {
            Some(Verdict::Wrong(finding) | Verdict::Late(finding)) => Err(Verdict::Unmet(finding.observed)),
            _ => Ok(()),
        }
    }

    pub async fn holds(&mut self, claim: Claim) -> Flow<bool> {
        Ok(self.judge(claim).await?.is_none())
    }

    pub fn conclude(&mut self, verdict: events::Verdict) -> Flow {
        let clean = |text: String| -> Flow<String> {
            self.budget.limits.check(Limit::TextBytes, text.len())?;
            Ok(text::line(&text, usize::MAX))
        };
        let accusation = |kind: fn(Finding) -> Verdict, said: Finding| -> Flow<Verdict> {
            let said = finding(clean(said.expected)?, clean(said.observed)?);
            if self.calls.items.is_empty() {
                return misuse("accused a runner that it had not called");
            }
            Ok(self.accuse(kind(said)))
        };
        Err(match verdict {
            events::Verdict::Held => {
                self.checks = self.checks.saturating_add(1);
                return Ok(());
            }
            events::Verdict::Wrong(said) => accusation(Verdict::Wrong, said)?,
            events::Verdict::Late(said) => accusation(Verdict::Late, said)?,
            events::Verdict::Unmet(why) => Verdict::Unmet(clean(why)?),
            events::Verdict::Unsupported(why) => Verdict::Unsupported(clean(why)?),
            events::Verdict::Skip(why) => Verdict::Skip(clean(why)?),
        })
    }

    async fn judge(&mut self, claim: Claim) -> Judgement {
        match claim {
            Claim::Starts(probe) => {
                let starts = self.does_start(probe).await?;
                let name = self.name_of(probe)?;
                let observed = format!("it {}; {}", self.absence_of(probe), self.account_for(probe));
                late_unless(starts, format!("{name} runs"), observed)
            }
            Claim::NeverStarts(probe) => {
                let name = self.name_of(probe)?;
                if let Some(call) = self.probes[probe].call {
                    self.patiently(|case| case.probes[probe].up.is_some() || case.calls[call].is_over()).await?;
                }
                wrong_unless(self.probes[probe].up.is_none(), format!("{name} is not started"), "it ran".into())
            }
            Claim::Rests(probe) => {
                let rests = self.does_rest(probe).await?;
                late_unless(rests, format!("{} is left to run", self.name_of(probe)?), self.state_of(probe))
            }
            Claim::Finishes(probe) => {
                self.await_start(probe).await?;
                self.patiently(|case| case.probes[probe].has_finished() || case.probes[probe].ended.is_some()).await?;
                late_unless(
                    self.probes[probe].has_finished(),
                    format!("{} runs to its end", self.name_of(probe)?),
                    self.state_of(probe),
                )
            }
            Claim::Ends(probe) => self.judge_end(probe, false).await,
            Claim::EndsOnTime(probe) => self.judge_end(probe, true).await,
            Claim::Lives(probe) => self.judge_life(probe).await,
            Claim::Undisturbed(probe) => self.judge_undisturbed(probe).await,
            Claim::CleansUp(probe) => self.judge_clean_up(probe).await,
            Claim::StartsIn(claim) => self.judge_folder(claim.probe, claim.folder).await,
            Claim::Sees(claim) => self.judge_variable(claim.probe, claim.variable, true).await,
            Claim::Lacks(claim) => self.judge_variable(claim.probe, claim.variable, false).await,
            Claim::ArgumentsIntact(probe) => self.judge_arguments(probe).await,
            Claim::Reads(claim) => {
                let wanted = String::from_utf8_lossy(&self.texts.get(claim.text)?.bytes).into_owned() + "\n";
                self.judge_read(claim.probe, &wanted).await
            }
            Claim::ReadsNothing(probe) => self.judge_read(probe, "").await,
            Claim::Returns(call) => {
                self.finish(call).await?;
                self.check_not_refused(call).map(|()| None)
            }
            Claim::Exits(claim) => self.judge_exit(claim.call, claim.code).await,
            Claim::HasStatus(claim) => self.judge_status(claim.call, claim.status).await,
            Claim::Shows(claim) => self.judge_shown(claim).await,
            Claim::Omits(claim) => self.judge_omitted(claim).await,
            Claim::RunnerSurvives => {
                self.fate = Fate::MustSurvive;
                self.check_runner().map(|()| None)
            }
            Claim::TerminalUntouched => {
                let disturbance = self.terminal_disturbance()?;
                wrong_unless(
                    disturbance.is_none(),
                    "the command cannot reach the runner's own terminal".into(),
                    disturbance.unwrap_or("").into(),
                )
            }
        }
    }

    fn name_of(&self, probe: Id) -> Flow<String> {
        Ok(self.probes.get(probe)?.name.clone())
    }

    fn account_for(&self, probe: Id) -> String {
        self.probes[probe].call.map_or_else(|| "the host started it".into(), |call| self.account_of(call))
    }

    /// Text in quotes, with its white space made plain to see.
    fn quoted(&self, text: &str) -> String {
        self.theirs(&format!("{:?}", text::shorten(&self.stage.redactor.apply(text), 100)))
    }
}

//! Runs one command in the shell and through the runner. `oracle` decides what counts as a difference.

mod asides;
mod control;
mod finding;
mod manner;
#[cfg(test)]
mod manual;
mod naming;
mod sending;

use self::control::Direct;
use self::manner::Manner;
pub use self::naming::check_names;
use self::sending::Exchange;
use super::choices::Drawn;
use super::handles::SessionId;
use super::verdict::{Flow, Role, Unjudged, Verdict, misuse};
use super::{Case, Noted};
use crate::blame;
use crate::model::contract::probes::Step;
use crate::model::contract::runner::{LaunchOptions, Way};
use crate::model::declares::{Dialect, Tty};
use crate::model::gap::Gap;
use crate::model::kind::Symptom;
use crate::model::limits::Limit;
use crate::model::report::{Compared, NamedForm};
use crate::oracle::difference::{self, Difference};
use crate::oracle::past::Past;
use crate::shell::everyday::vocabulary::{Effect, Group, Lasting, Sending};
use crate::shell::everyday::{LEFT_BEHIND, Phrase, Place, Writer};
use crate::shell::{self, Form, Written};

/// Each difference takes further calls to explain, so a case makes no more comparisons once it has kept this many.
const MOST_KEPT: usize = 3;

#[derive(Default)]
pub struct Comparing {
    session: Option<SessionId>,
    past: Past,
    /// Every call so far.
    sent: Vec<NamedForm>,
    /// The commands that have been compared, and those that were sent on their account, as a repro shows them.
    steps: Vec<(Form, Manner)>,
    /// How many of those came before the command that is being judged.
    earlier: usize,
    has_left_a_process: bool,
    /// The latest command's witness started in the same folder as the control's.
    was_in_folder: bool,
    /// The output that the shell gave for the latest command does not end its last line.
    lacks_last_newline: bool,
    pub counts: Compared,
    /// Why the latest command that was not judged was not.
    pub excuse: Option<Verdict>,
    /// The first command that the runner turned down.
    pub refusal: Option<Noted>,
}

enum Comparison {
    Same,
    Refused(Unjudged),
    Unjudged(String),
    Differs(Difference),
    /// The call did not come to an end.
    Hangs(String),
}

fn unjudged(why: &str) -> Flow<Comparison> {
    Ok(Comparison::Unjudged(why.into()))
}

impl Case {
    pub async fn compare(&mut self, command: u32, sending: Vec<String>) -> Flow {
        self.charge(Limit::RunnerCalls, 1)?;
        self.budget.limits.check(Limit::ListItems, sending.len())?;
        let (command, focus) = (self.take_command(command)?, self.choices.mark());
        if command.has_other_forms {
            return misuse("compared a command that has more in it than everyday forms");
        }
        if self.record.is_on_windows && self.record.declares.tty == Some(Tty::Always) {
            return Err(Verdict::lacking(
                Gap::OutOfReach,
                "every command's output goes through a ConPTY, which redraws it",
            ));
        }
        // There the control inherits from the runner whatever a command would.
        let seeks_state = self.purpose.sought.iter().any(|kind| kind.symptom == Symptom::ChangedState);
        if seeks_state && self.reach_site().await?.is_shared() {
            return Err(Verdict::unsupported(
                "with only a shared folder, the suite cannot see what a command should inherit",
            ));
        }
        let (manner, mut form) = (self.manner(&sending).await?, command.form);
        self.comparing.past.start_up =
            self.record.machine.quirks.iter().filter_map(|it| it.changing_results()).collect();
        self.comparing
            .sent
            .push(NamedForm { sending: manner.ways.iter().map(Sending::to_string).collect(), ..command.named });
        let steps = self.comparing.steps.len();
        let lasting =
            |phrase: &&Phrase| if let Some(Effect::Lasts(it)) = phrase.entry.effect { Some(it) } else { None };
        let comparison = match form.phrases().iter().map(lasting).collect::<Vec<_>>()[..] {
            [Some(lasting)] => self.add_to_history(&form, lasting, &manner).await?,
            ref all if all.iter().any(Option::is_some) => return misuse("made a history a part of another form"),
            _ => {
                if manner.has(Sending::Ampersand) {
                    form = Phrase::of(&LEFT_BEHIND, vec![form, self.bare_witness(None).await?]).into();
                }
                Some(self.guarded_comparison(&form, &manner).await?)
            }
        };
        let drawn = Drawn { focus: Some(focus.clone()), ..self.choices.drawn.clone() };
        self.choices.drawn.earlier.push(focus);
        let Some(comparison) = comparison else { return Ok(()) };
        let was_wrong = matches!(comparison, Comparison::Differs(_) | Comparison::Unjudged(_))
            && self.comparing.steps.len() > steps;
        self.count(comparison, (&form, &manner), drawn.clone())?;
        if was_wrong && self.comparing.past.is_empty() && !self.purpose.goes_on {
            self.end_if_upset(drawn).await?;
        }
        Ok(())
    }

    /// A difference that the rule is about ends its case. Another is kept for the rule that is about that.
    fn count(&mut self, comparison: Comparison, sent: (&Form, &Manner), drawn: Drawn) -> Flow {
        let miss = match comparison {
            Comparison::Same => {
                (self.progress.has_checked, self.record.has_matched_shell) = (true, true);
                self.comparing.counts.same += 1;
                return Ok(());
            }
            Comparison::Unjudged(why) => {
                self.comparing.counts.unjudged += 1;
                self.comparing.excuse = Some(Verdict::unsupported(why));
                return Ok(());
            }
            Comparison::Refused(Unjudged { why, gap }) => {
                let miss = self.miss_for(sent, Difference::plain(Symptom::Refused, "the command runs", why.clone()));
                self.comparing.counts.refused += 1;
                self.comparing.excuse = Some(Verdict::lacking(Gap::Refused, why));
                // The adapter may be the one that cannot send it.
                if gap != Some(Gap::Refused) || self.record.declares.allow_list {
                    return Ok(());
                }
                if !blame::is_about(&self.purpose.sought, &miss.kind) {
                    let first = self.comparing.refusal.take();
                    self.comparing.refusal =
                        first.or_else(|| Some(self.as_it_stands(miss.in_role(Role::Precondition), drawn)));
                    return Ok(());
                }
                miss
            }
            Comparison::Differs(difference) => self.miss_for(sent, difference),
            Comparison::Hangs(account) => {
                let difference = Difference::plain(Symptom::ChangedCommand, "the command ends at once", account);
                super::Miss { is_late: true, ..self.miss_for(sent, difference) }
            }
        };
        let is_sought = self.purpose.sought.is_empty() || blame::is_about(&self.purpose.sought, &miss.kind);
        let miss = miss.in_role(if is_sought { Role::Claim } else { Role::Step });
        if is_sought && !self.purpose.goes_on {
            self.choices.drawn = drawn;
            return Err(miss.into());
        }
        let is_late = miss.is_late;
        self.note(miss, drawn);
        let is_last = is_late || self.noted.len() == MOST_KEPT && !self.purpose.goes_on;
        if is_last { Err(self.verdict_on_return()) } else { Ok(()) }
    }

    /// Such a command has only to return. What it does shows in those that follow.
    async fn add_to_history(&mut self, form: &Form, lasting: Lasting, manner: &Manner) -> Flow<Option<Comparison>> {
        let manner = manner.plainly(self.can_send(Sending::Timeout));
        let written = self.written(form, &manner)?;
        self.comparing.past.history.push((written.to_string(), lasting));
        (self.comparing.lacks_last_newline, self.comparing.earlier) = (false, self.comparing.steps.len());
        let exchange = match lasting {
            Lasting::Stopped(way) if self.stop_a_probe(way, manner.session).await? => return Ok(None),
            Lasting::Stopped(_) => None,
            _ => Some(self.exchange(&written, &manner, &Direct::default()).await?),
        };
        match exchange {
            Some(Exchange::Broken(account)) => return Ok(Some(Comparison::Hangs(account))),
            Some(Exchange::Replied(said, through)) if !difference::is_refusal(&Default::default(), &said, &through) => {
            }
            _ => drop(self.comparing.past.history.pop()),
        }
        Ok(None)
    }

    /// False if the runner has no such way to stop a command.
    async fn stop_a_probe(&mut self, way: Way, session: SessionId) -> Flow<bool> {
        let has_way = if way == Way::Deadline { self.can_send(Sending::Timeout) } else { self.record.declares.cancel };
        if !has_way || matches!(self.resolve(way), Err(Verdict::Unsupported(_))) {
            return Ok(false);
        }
        let probe = self.probe_that(&[Step::Gate]).await?;
        let command = self.compose(Self::plainly(probe)).await?;
        let options = LaunchOptions { way, cwd: None, env: Vec::new(), tty: false, timeout_ms: None };
        let call = self.launch(session.into(), command, options).await?;
        self.stop(call).await?;
        self.finish(call).await?;
        // Whether the stop worked is for other rules to judge. If it did not, the shell is rightly still busy.
        self.assume(crate::model::contract::events::Claim::Ends(probe)).await.map(|()| true)
    }

    /// No command that makes files is sent before the runner has been seen to start such a call in the case's folder.
    async fn guarded_comparison(&mut self, form: &Form, manner: &Manner) -> Flow<Comparison> {
        if self.record.timeline.start.elapsed().as_millis() > u128::from(self.budget.limits.get(Limit::WallMs)) / 2 {
            return unjudged("the runner is too slow for so many commands");
        }
        let has_past = !self.comparing.past.history.is_empty() || !self.record.machine.quirks.is_empty();
        if has_past && (form.may_make_files() || form.has_effect(Effect::Moves)) {
            return unjudged("after such a past the command could make files in any folder");
        }
        if self.stage.folder_is_right[manner.route()].get().is_none() && form.may_make_files() {
            // After an `&`, a `cd` that the runner has put in front no longer holds.
            let witness = self.bare_witness(None).await?;
            let witness = self.put_in(Group::Syntax, "after-background", vec![witness]);
            self.comparing.was_in_folder = false;
            if let hang @ Comparison::Hangs(_) = self.comparison(&witness, manner).await? {
                return Ok(hang);
            }
            // What is wrong is left for a command that makes no file to show.
            if !self.comparing.was_in_folder {
                return unjudged("the runner was not seen to start such a call in its folder");
            }
            let _ = self.stage.folder_is_right[manner.route()].set(());
        }
        self.comparison(form, manner).await
    }

    fn written(&self, form: &Form, manner: &Manner) -> Flow<Written> {
        let (dialect, place) = (self.record.declares.shell, Place::with_open_stdin(manner.is_stdin_open));
        let written = match (form, dialect) {
            (Form::Everyday(phrase), Dialect::None) if !manner.is_stdin_open || !phrase.reads() => {
                phrase.argv().map(Written::Argv)
            }
            (_, Dialect::None) => return Ok(Written::Argv(vec!["true".into()])),
            _ => Writer::new(dialect).text(form, place).map(Written::Text),
        };
        written.map_err(|why| Verdict::unsupported(why.to_string()))
    }

    async fn comparison(&mut self, form: &Form, manner: &Manner) -> Flow<Comparison> {
        let (written, shells) = (self.written(form, manner)?, self.shells());
        // A job, or a call with settings of its own, may well get a shell of its own.
        let is_plain = manner.ways.iter().all(|way| [Sending::Timeout, Sending::First].contains(way));
        let promised = if is_plain { self.record.declares.keeps.clone().unwrap_or_default() } else { Vec::new() };
        let past = self.comparing.past.clone();
        let Some(preludes) = past.preludes(&promised) else { return unjudged("the session has too long a past") };
        let likeliest = (&preludes[0].commands[..], &written);
        let direct = match self.run_directly(likeliest, manner, shells[0]).await? {
            Ok(direct) => direct,
            Err(why) => return unjudged(&format!("the shell itself could not run the command: {why}")),
        };
        self.comparing.lacks_last_newline =
            [&direct.0.stdout, &direct.0.stderr].iter().any(|it| !it.is_empty() && !it.ends_with('\n'));
        self.comparing.earlier = self.comparing.steps.len();
        let (mut comparison, reply) = match self.exchange_and_return((form, form.clone()), manner, &direct).await? {
            Exchange::Refused(why) => return Ok(Comparison::Refused(why)),
            Exchange::Broken(account) => (Comparison::Hangs(account), None),
            Exchange::Replied(said, through) => {
                let folders = [&direct.1, &through].map(|effects| effects.starts.first().map(|start| &start.folder));
                self.comparing.was_in_folder = folders[0].is_some() && folders[0] == folders[1];
                let Some(difference) = difference::between((&direct.0, &direct.1), (&said, &through)) else {
                    return Ok(Comparison::Same);
                };
                if form.may_make_files() && direct.1.files != through.files {
                    self.remove_strays_of(form, manner).await?;
                }
                if difference::is_refusal(&direct.0, &said, &through) {
                    let why =
                        format!("the runner refused the command: {}", self.record.redacted(&said.streams.join(" ")));
                    return Ok(Comparison::Refused(Unjudged { why, gap: Some(Gap::Refused) }));
                }
                if past.is_strict() && direct.0.code != 0 {
                    return unjudged("the command ends a strict shell");
                }
                let mut has_lost_state = false;
                for prelude in &preludes[1..] {
                    let Ok(other) = self.run_directly((&prelude.commands, &written), manner, shells[0]).await? else {
                        return unjudged("the shell itself could not run the command after some of its past");
                    };
                    if difference::between((&other.0, &other.1), (&said, &through)).is_none() {
                        has_lost_state = prelude.breaks_promise;
                        if !has_lost_state {
                            return Ok(Comparison::Same);
                        }
                        break;
                    }
                }
                let symptom = if has_lost_state { Symptom::ChangedState } else { difference.symptom };
                (Comparison::Differs(Difference { symptom, ..difference }), Some((said, through)))
            }
        };
        for shell in shells {
            if self.run_directly(likeliest, manner, shell).await?.is_ok_and(|again| again != direct) {
                return unjudged("the shell itself does not do the same every time, or in every version");
            }
        }
        // This comes last, since a runner that is behind would start the witness while the shell's effects are gathered.
        if let (Comparison::Differs(difference), Some(reply), true) = (&comparison, reply, past.is_empty()) {
            comparison = self.explain(difference.clone(), &direct, reply, (form, manner)).await?;
        }
        if let (Comparison::Differs(difference), Some(call)) = (&mut comparison, self.record.calls.ids().next_back())
            && difference.symptom == Symptom::ChangedOutput
        {
            difference.runner += &self.record.unread_in(call);
        }
        Ok(comparison)
    }

    /// `shown` stands for the command in a repro. Afterwards a shell that lasts is back in the session's folder.
    async fn exchange_and_return(
        &mut self,
        (form, shown): (&Form, Form),
        manner: &Manner,
        direct: &Direct,
    ) -> Flow<Exchange> {
        self.comparing.steps.push((shown, manner.clone()));
        let exchange = self.exchange(&self.written(form, manner)?, manner, direct).await?;
        let may_keep_folder = self.record.declares.keeps.as_ref().is_none_or(|kept| !kept.is_empty());
        if may_keep_folder && form.has_effect(Effect::Moves) && matches!(exchange, Exchange::Replied(..)) {
            let back = Form::Cd(self.record.sessions[manner.session].cwd.clone());
            let back =
                shell::write(&back, self.record.declares.shell).map_err(|why| Verdict::unsupported(why.to_string()))?;
            self.comparing.steps.push((Form::Cd("the first folder".into()), manner.plainly(false)));
            self.send_aside(&back, manner).await?;
        }
        Ok(exchange)
    }
}

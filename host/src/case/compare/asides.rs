//! The commands that the host sends after a difference, to explain it and to see what it has left.

use super::control::Direct;
use super::manner::Manner;
use super::sending::Exchange;
use super::{Comparison, finding};
use crate::case::Case;
use crate::case::choices::Drawn;
use crate::case::verdict::Flow;
use crate::oracle::control::Ran;
use crate::oracle::difference::{self, Difference, Said};
use crate::oracle::effects::Effects;
use crate::oracle::witness::REPLAYED;
use crate::shell::Form;
use crate::shell::everyday::vocabulary::{Effect, Group};

const STILL_THERE: &str = "still there\n";

fn difference_in_result(shell: &Ran, said: &Said) -> Option<Difference> {
    difference::between((shell, &Effects::default()), (said, &Effects::default()))
}

impl Case {
    /// Such a command stays out of the evidence.
    async fn exchange_aside(&mut self, form: (&Form, Form), manner: &Manner, direct: &Direct) -> Flow<Exchange> {
        let calls = self.record.calls.count();
        let exchange = self.exchange_and_return(form, manner, direct).await;
        self.record.calls.iter_mut().skip(calls).for_each(|call| call.is_aside = true);
        exchange
    }

    /// A command whose files are not here may have made them elsewhere. A witness in front of it shows where, and the
    /// files go when its effects are collected.
    pub(super) async fn remove_strays_of(&mut self, form: &Form, manner: &Manner) -> Flow {
        let parts = vec![self.bare_witness(None).await?, form.clone()];
        let both = self.put_in(Group::Joiner, "then", parts);
        self.exchange_aside((&both, both.clone()), manner, &Direct::default()).await.map(drop)
    }

    /// What the shell and the runner make of a witness that prints these texts and exits with this code.
    async fn print_again(
        &mut self,
        texts: [&str; 2],
        code: i64,
        manner: &Manner,
    ) -> Flow<Option<(Direct, Said, Effects)>> {
        for (name, text) in REPLAYED.into_iter().zip(texts) {
            self.write_file(name, text).await?;
        }
        let witness = self.bare_witness(Some(code)).await?;
        let written = self.written(&witness, manner)?;
        let Ok(direct) = self.run_directly((&[], &written), manner, self.shells()[0]).await? else { return Ok(None) };
        let shown = finding::printing(texts, code, self.record.declares.shell);
        Ok(match self.exchange_aside((&witness, shown), manner, &direct).await? {
            Exchange::Replied(said, effects) => Some((direct, said, effects)),
            _ => None,
        })
    }

    /// Has the witness print the same output and exit in the same way, to see what a difference is down to.
    pub(super) async fn explain(
        &mut self,
        difference: Difference,
        (ran, direct): &Direct,
        (mut said, through): (Said, Effects),
        (form, manner): (&Form, &Manner),
    ) -> Flow<Comparison> {
        let Some((replayed, again, effects)) = self.print_again([&ran.stdout, &ran.stderr], ran.code, manner).await?
        else {
            return Ok(Comparison::Differs(difference));
        };
        said.is_on_terminal |= again.is_on_terminal;
        let Some(difference) = difference::between((ran, direct), (&said, &through)) else {
            return Ok(Comparison::Same);
        };
        let mut in_result = difference_in_result(ran, &again).is_some();
        // Where the streams are merged, what a runner does to the start or the end of the text depends on their order.
        if !in_result
            && !ran.stdout.is_empty()
            && !ran.stderr.is_empty()
            && let Some((swapped, again, _)) = self.print_again([&ran.stderr, &ran.stdout], ran.code, manner).await?
        {
            in_result = difference_in_result(&swapped.0, &again).is_some();
        }
        let in_state = difference::between((&replayed.0, &replayed.1), (&again, &effects));
        Ok(Comparison::Differs(difference::explained(
            difference,
            in_result,
            in_state,
            form.has_effect(Effect::ShowsState),
        )))
    }

    /// A wrong reply can leave a lasting shell a reply behind, and all later differences would be its aftermath. So the
    /// case goes on only if a plain command still comes out right.
    pub(super) async fn end_if_upset(&mut self, drawn: Drawn) -> Flow {
        let (manner, texts) = (self.manner(&[]).await?, [STILL_THERE, ""]);
        self.comparing.earlier = self.comparing.steps.len();
        let again = self.print_again(texts, 0, &manner).await?;
        let difference = again.as_ref().and_then(|((ran, _), said, _)| difference_in_result(ran, said));
        let is_upset = difference.is_some() || again.is_none() && !self.noted.is_empty();
        // If the wrong reply could not be judged, this one is the finding.
        if let Some(difference) = difference.filter(|_| self.noted.is_empty()) {
            let form = finding::printing(texts, 0, self.record.declares.shell);
            self.comparing.lacks_last_newline = false;
            self.count(Comparison::Differs(difference), (&form, &manner), drawn)?;
        }
        if is_upset { Err(self.verdict_on_return()) } else { Ok(()) }
    }
}

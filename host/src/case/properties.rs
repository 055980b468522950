//! What is known of the runner. It starts as the adapter's word, and grows with what the suite measures.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Map, Value};

use crate::model::declares::{Declares, Provenance, Sources};
use crate::model::protocol::{Guess, Identity, Options};

/// How long a process that has had a polite signal is given for the forced one.
pub const LONGEST_GRACE: std::time::Duration = std::time::Duration::from_secs(30);
pub const TIMEOUT: &str = "timeout";
pub const CANCEL: &str = "cancel";
pub const GRACE: &str = "killGraceMs";

/// A way to end a command. What each does takes long to measure, so that is done beside the cases, once one needs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::EnumIter)]
pub enum Stopping {
    Deadline,
    Cancel,
    Kill,
}

#[derive(Clone, Debug, Default)]
pub struct Properties {
    pub declares: Arc<Declares>,
    pub sources: Sources,
    /// Those of the adapter's guesses that have proved right.
    pub options: Options,
    /// The grace period was not declared, so each way of stopping has its own measured.
    pub seeks_grace: bool,
    pub wanted: BTreeSet<Stopping>,
    pub measured: BTreeSet<Stopping>,
}

impl Properties {
    pub fn of(identity: &Identity) -> Self {
        let known =
            Self { declares: identity.declares.clone().into(), sources: identity.sources.clone(), ..Self::default() };
        Self { seeks_grace: known.is_unknown(GRACE), ..known }
    }

    pub fn is_unknown(&self, key: &str) -> bool {
        self.sources.get(key) == Some(&Provenance::Unknown)
    }

    /// Whether a way of stopping has something left to find out about it.
    pub fn is_open(&self, way: Stopping) -> bool {
        let key = match way {
            Stopping::Deadline => TIMEOUT,
            Stopping::Cancel => CANCEL,
            Stopping::Kill => GRACE,
        };
        !self.measured.contains(&way) && (self.seeks_grace || self.is_unknown(key))
    }

    pub fn is_measuring(&self) -> bool {
        !self.wanted.is_subset(&self.measured)
    }

    /// Whether the timeout or the cancel is being measured, and has shown nothing yet.
    pub fn keeps_cases_waiting(&self) -> bool {
        let is_awaited = |way, key| self.wanted.contains(&way) && self.is_unknown(key);
        is_awaited(Stopping::Deadline, TIMEOUT) || is_awaited(Stopping::Cancel, CANCEL)
    }

    /// How many of the two are still unknown.
    pub fn unknown_stops(&self) -> usize {
        [TIMEOUT, CANCEL].into_iter().filter(|key| self.is_unknown(key)).count()
    }

    /// The wait for a timeout that may not exist holds up no other stop.
    pub fn is_measuring_grace(&self) -> bool {
        self.wanted.difference(&self.measured).any(|way| *way != Stopping::Deadline || !self.is_unknown(TIMEOUT))
    }

    /// Takes in values that were measured. Any that a declaration could not hold is left out.
    pub fn learn(&mut self, values: &Map<String, Value>) {
        if let Ok(declares) = self.declares.with(values) {
            self.declares = declares.into();
            self.sources.extend(values.keys().map(|key| (key.clone(), Provenance::Measured)));
        }
    }

    /// The same as if a guess were right. What a timeout does is another question than which number it is.
    pub fn assuming(&self, guess: &Guess) -> Self {
        let mut assumed = self.clone();
        assumed.learn(&guess.declares);
        assumed.options.extend(guess.options.clone());
        if guess.about == TIMEOUT {
            let timeout =
                if self.declares.has_timeout_for_a_call() { self.declares.timeout } else { assumed.declares.timeout };
            Arc::make_mut(&mut assumed.declares).timeout = timeout;
            assumed.sources.clone_from(&self.sources);
        }
        assumed
    }

    /// The same for a measurement, which waits for no other.
    pub fn settled(&self) -> Self {
        let mut settled = Self { seeks_grace: false, ..self.clone() };
        settled.sources.values_mut().filter(|it| **it == Provenance::Unknown).for_each(|it| *it = Provenance::Offered);
        settled
    }
}

//! Proposes smaller lists of a fixture's choices, for as long as one of them still gives the finding. It runs nothing.

use std::collections::{HashSet, VecDeque};
use std::iter::once;
use std::ops::Range;

use crate::case::Drawn;

/// One kind of change, which is tried at each place in turn.
#[derive(Clone, Copy)]
enum Pass {
    Drop(usize),
    /// Drops one of this many equal parts.
    DropShare(usize),
    Lower(fn(u32) -> u32),
}

/// The passes that take away most come first.
const PASSES: [Pass; 12] = [
    Pass::DropShare(2),
    Pass::Drop(2),
    Pass::Drop(6),
    Pass::Lower(|_| 0),
    Pass::Drop(4),
    Pass::DropShare(8),
    Pass::Drop(1),
    Pass::Drop(3),
    Pass::Lower(|_| 1),
    Pass::Lower(|_| 2),
    Pass::Lower(|number| number / 2),
    Pass::Lower(|number| number.saturating_sub(1)),
];

/// A finding that needs many commands pays for each of these trials in vain.
const MOST_PAIRS: usize = 32;

pub struct Shrinker {
    best: Vec<u32>,
    first: VecDeque<Vec<u32>>,
    tried: HashSet<Vec<u32>>,
    pass: usize,
    place: usize,
    has_gained: bool,
}

/// A replay gives zeros once it has run out.
fn trimmed(mut numbers: Vec<u32>) -> Vec<u32> {
    numbers.truncate(numbers.iter().rposition(|&number| number != 0).map_or(0, |last| last + 1));
    numbers
}

fn is_simpler(one: &[u32], other: &[u32]) -> bool {
    (one.len(), one) < (other.len(), other)
}

impl Shrinker {
    pub fn new(drawn: &Drawn) -> Self {
        // The passes cut anywhere, so they seldom drop a whole command. These try it alone, and then after each other one.
        let others = drawn.earlier.iter().rev().take(MOST_PAIRS).cloned();
        let pair = |other: Range<usize>| Some([&drawn.numbers[other], &drawn.numbers[drawn.focus.clone()?]].concat());
        let (best, first) = (trimmed(drawn.numbers.clone()), once(0..0).chain(others).filter_map(pair).collect());
        Self { best, first, tried: HashSet::new(), pass: 0, place: 0, has_gained: false }
    }

    pub fn best(&self) -> &[u32] {
        &self.best
    }

    /// The latest proposal gave the finding, and these are the numbers that it used.
    pub fn accept(&mut self, used: Vec<u32>) {
        let used = trimmed(used);
        if is_simpler(&used, &self.best) {
            self.best = used;
            self.has_gained = true;
            self.first.clear();
            self.place = self.place.saturating_sub(1);
        }
    }

    /// `None` at the end of the pass.
    fn changed(&self) -> Option<Vec<u32>> {
        let (mut numbers, length) = (self.best.clone(), self.best.len());
        let (start, size) = match PASSES[self.pass] {
            Pass::Drop(size) => (self.place, size),
            Pass::DropShare(parts) => (self.place * length.div_ceil(parts), length.div_ceil(parts)),
            Pass::Lower(lower) => {
                *numbers.get_mut(self.place)? = lower(*self.best.get(self.place)?);
                return Some(numbers);
            }
        };
        (start < length).then(|| numbers.drain(start..length.min(start + size)).count())?;
        Some(numbers)
    }
}

impl Iterator for Shrinker {
    type Item = Vec<u32>;

    fn next(&mut self) -> Option<Vec<u32>> {
        loop {
            let proposal = self.first.pop_front().or_else(|| self.changed().inspect(|_| self.place += 1));
            match proposal.map(trimmed) {
                Some(numbers) if is_simpler(&numbers, &self.best) && self.tried.insert(numbers.clone()) => {
                    return Some(numbers);
                }
                Some(_) => {}
                None if self.pass + 1 < PASSES.len() => (self.pass, self.place) = (self.pass + 1, 0),
                None if std::mem::take(&mut self.has_gained) => (self.pass, self.place) = (0, 0),
                None => return None,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn only_what_the_finding_needs_is_left(noise in prop::array::uniform3(prop::collection::vec(0..40u32, 0..30))) {
            let numbers = [&noise[0][..], &[77], &noise[1], &[55], &noise[2]].concat();
            let recurs = |numbers: &[u32]| numbers.iter().skip_while(|&&it| it != 77).any(|&it| (50..60).contains(&it));
            let mut shrinker = Shrinker::new(&Drawn { numbers, ..Drawn::default() });
            while let Some(proposal) = shrinker.next() {
                if recurs(&proposal) {
                    shrinker.accept(proposal);
                }
            }
            prop_assert_eq!(shrinker.best(), [77, 50]);
        }
    }
}

//! The ways in which a secret comes back looking different.

use std::ops::Range;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD};
use memchr::memmem::find_iter;

use super::LONGEST_PLAIN_VALUE;
use crate::model::text::is_unsafe;

/// A reply is JSON, which may hold JSON in a string, which may hold a URL.
const MOST_LAYERS: usize = 4;
/// So much of a secret's start or end is hidden by itself. Less could be anything.
const LEAST_PART: usize = 8;

/// One way in which a secret may be written.
#[derive(Clone, Debug)]
pub struct Spelling {
    pub bytes: Vec<u8>,
    least_part: usize,
}

/// A text with some of its disguise taken off.
#[derive(Default)]
pub struct Reading {
    bytes: Vec<u8>,
    /// Where each byte came from in the first text.
    origins: Vec<Range<usize>>,
}

impl Reading {
    /// The places in the first text of a spelling, and of its start or its end where the rest has been cut off.
    pub fn find(&self, Spelling { bytes: form, least_part: least }: &Spelling) -> Vec<Range<usize>> {
        let text = &self.bytes;
        let starts = find_iter(text, &form[..*least]).map(|at| at..at + common_length(text[at..].iter(), form.iter()));
        let ends = find_iter(text, &form[form.len() - least..]).map(|at| {
            let end = at + least;
            end - common_length(text[..end].iter().rev(), form.iter().rev())..end
        });
        starts.chain(ends).map(|place| self.origins[place.start].start..self.origins[place.end - 1].end).collect()
    }

    fn unescaped(&self) -> Self {
        let (mut next, mut at) = (Self::default(), 0);
        while at < self.bytes.len() {
            let escape = escape_at(&self.bytes[at..]);
            let (length, meaning) = escape.as_ref().map_or((1, &self.bytes[at..=at]), |(length, it)| (*length, it));
            next.bytes.extend(meaning);
            next.origins.resize(next.bytes.len(), self.origins[at].start..self.origins[at + length - 1].end);
            at += length;
        }
        next
    }

    /// Without escape codes, line breaks and characters that do not show.
    fn visible(&self) -> Self {
        let mut next = Self::default();
        let pieces = anstream::adapter::strip_bytes(&self.bytes).flat_map(<[u8]>::utf8_chunks);
        for shown in pieces.flat_map(|piece| piece.valid().split(is_unsafe)).filter(|shown| !shown.is_empty()) {
            let start = shown.as_ptr().addr() - self.bytes.as_ptr().addr();
            next.bytes.extend(shown.as_bytes());
            next.origins.extend_from_slice(&self.origins[start..start + shown.len()]);
        }
        next
    }
}

fn common_length<'a>(one: impl Iterator<Item = &'a u8>, other: impl Iterator<Item = &'a u8>) -> usize {
    one.zip(other).take_while(|(one, other)| one == other).count()
}

/// The length and the meaning of an escape of JSON, Python or a URL, if the text starts with one.
fn escape_at(text: &[u8]) -> Option<(usize, Vec<u8>)> {
    let byte = |digits: Range<usize>| {
        Some((digits.end, vec![u8::from_str_radix(str::from_utf8(text.get(digits)?).ok()?, 16).ok()?]))
    };
    let as_json = |length: usize| {
        let meaning: String = serde_json::from_slice(&[b"\"", text.get(..length)?, b"\""].concat()).ok()?;
        Some((length, meaning.into_bytes()))
    };
    match text {
        [b'%', ..] => byte(1..3),
        [b'\\', b'x', ..] => byte(2..4),
        // One half of a surrogate pair means nothing alone.
        [b'\\', b'u', ..] => as_json(6).or_else(|| as_json(12)),
        [b'\\', sign, ..] if sign.is_ascii_punctuation() || *sign == b' ' => Some((2, vec![*sign])),
        [b'\\', ..] => as_json(2),
        _ => None,
    }
}

/// The text itself, and what it reads as after each layer of escaping is undone.
pub fn readings(text: &[u8]) -> Vec<Reading> {
    let first = Reading { bytes: text.to_vec(), origins: (0..text.len()).map(|at| at..at + 1).collect() };
    let unescape = |last: &Reading| Some(last.unescaped()).filter(|next| next.bytes.len() < last.bytes.len());
    let layers = std::iter::successors(Some(first), unescape).take(MOST_LAYERS + 1);
    layers.flat_map(|layer| [layer.visible(), layer]).collect()
}

/// What to look for in each reading of a text.
pub fn spellings(secret: &str) -> Vec<Spelling> {
    if secret.len() <= LONGEST_PLAIN_VALUE {
        return Vec::new();
    }
    let trimmed = secret.trim();
    let as_a_form_has_it = trimmed.replace(' ', "+");
    let plain = [trimmed, &as_a_form_has_it].into_iter().chain(trimmed.lines().map(str::trim));
    // A secret may itself hold what looks like an escape.
    let mut forms: Vec<Vec<u8>> = plain.flat_map(|form| readings(form.as_bytes())).map(|it| it.bytes).collect();
    forms.push(secret.into());
    forms.extend([secret, trimmed].map(|form| BASE64_STANDARD.encode(form).into_bytes()));
    for engine in [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD] {
        // Inside longer base64 it can start at three offsets. These are the digits that depend on nothing around it.
        for lead in 0..3_usize {
            let digits = engine.encode([&[0; 2][..lead], trimmed.as_bytes()].concat());
            forms.extend(digits.get((lead * 8).div_ceil(6)..(lead + trimmed.len()) * 8 / 6).map(Vec::from));
        }
    }
    forms.retain(|form| form.len() > LONGEST_PLAIN_VALUE);
    forms.sort();
    forms.dedup();
    // Paths and addresses start and end as many others do.
    let is_place = std::path::Path::new(trimmed).has_root() || trimmed.contains("://");
    let spelling = |bytes: Vec<u8>| Spelling {
        least_part: if is_place { bytes.len() } else { LEAST_PART.min(bytes.len()) },
        bytes,
    };
    forms.into_iter().map(spelling).collect()
}

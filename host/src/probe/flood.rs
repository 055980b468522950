//! Floods: how a probe writes one, and how the host recognises what is left of it.

use std::io::{self, Write};

use serde::{Deserialize, Serialize};

#[cfg(not(helper))]
use crate::model::contract::output::Remains;
use crate::model::contract::scratch::Shape;

const UNIT: usize = 64;
const CHUNK: usize = 64 * 1024;
const TAG_DIGITS: usize = 6;
const NUMBER_DIGITS: usize = 9;
const ERASE: &[u8] = b"\r\x1b[2K";

/// A unit reads `+`, the flood's tag, the unit's number, and `=` up to 64 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Flood {
    pub shape: Shape,
    pub bytes: u64,
    /// Tells one flood from another.
    pub tag: u32,
}

/// Whether a flood could have printed this character.
pub fn is_in_alphabet(c: char) -> bool {
    c.is_ascii_digit() || matches!(c, '+' | '=' | '€' | '😀')
}

/// Whether a text seems to hold a part of some flood.
pub fn is_in(text: &str) -> bool {
    ["========", "€", "😀"].iter().any(|sign| text.contains(sign))
}

impl Flood {
    pub fn new(shape: Shape, bytes: u64) -> Self {
        Self { shape, bytes, tag: fastrand::u32(..1_000_000) }
    }

    fn wide(self) -> Option<&'static str> {
        match self.shape {
            Shape::ThreeByte => Some("€"),
            Shape::FourByte => Some("😀"),
            Shape::Lines | Shape::OneLine | Shape::Frames => None,
        }
    }

    fn unit_bytes(self) -> u64 {
        self.wide().map_or(UNIT, str::len) as u64
    }

    pub fn units(self) -> u64 {
        self.bytes / self.unit_bytes()
    }

    fn prefix(self) -> String {
        format!("+{:0TAG_DIGITS$}", self.tag % 1_000_000)
    }

    fn blank_unit(self) -> Vec<u8> {
        if let Some(wide) = self.wide() {
            return wide.into();
        }
        let mut unit = if self.shape == Shape::Frames { ERASE.to_vec() } else { Vec::new() };
        unit.extend(self.prefix().bytes());
        unit.extend([b'0'; NUMBER_DIGITS]);
        unit.resize(UNIT, b'=');
        if self.shape == Shape::Lines {
            unit[UNIT - 1] = b'\n';
        }
        unit
    }

    /// Writes exactly `bytes` bytes, and calls `progress` now and then.
    pub fn pour(self, out: &mut impl Write, mut progress: impl FnMut()) -> io::Result<()> {
        let blank = self.blank_unit();
        let per_chunk = (CHUNK / blank.len()).min(1000) as u64;
        let mut chunk = blank.repeat(per_chunk as usize);
        let number_at = 1 + TAG_DIGITS + if self.shape == Shape::Frames { ERASE.len() } else { 0 };
        let numbered = self.wide().is_none();
        if numbered {
            for (index, unit) in chunk.chunks_exact_mut(UNIT).enumerate() {
                unit[number_at + 6..number_at + NUMBER_DIGITS].copy_from_slice(format!("{index:03}").as_bytes());
            }
        }
        out.write_all(&b"=".repeat((self.bytes % self.unit_bytes()) as usize))?;
        let mut shown = *b"000000";
        for thousand in 0..self.units().div_ceil(per_chunk) {
            // Only the digits that differ from the last chunk's are rewritten.
            for (place, digit) in format!("{thousand:06}").bytes().enumerate().take(shown.len()) {
                if numbered && std::mem::replace(&mut shown[place], digit) != digit {
                    chunk[number_at + place..].iter_mut().step_by(UNIT).for_each(|old| *old = digit);
                }
            }
            let units = per_chunk.min(self.units() - thousand * per_chunk);
            out.write_all(&chunk[..units as usize * blank.len()])?;
            if thousand % 16 == 0 {
                progress();
            }
        }
        Ok(())
    }

    /// What is left of the flood in `text`.
    #[cfg(not(helper))]
    pub fn remains_in(self, text: &str) -> Remains {
        let units_printed = self.units();
        if let Some(wide) = self.wide() {
            let units_kept = text.matches(wide).count() as u64;
            let whole = units_kept == units_printed;
            return Remains { units_printed, units_kept, units_misplaced: 0, has_first: whole, has_last: whole };
        }
        let mut remains =
            Remains { units_printed, units_kept: 0, units_misplaced: 0, has_first: false, has_last: false };
        let mut highest = None;
        let prefix = self.prefix();
        for start in memchr::memmem::find_iter(text.as_bytes(), &prefix) {
            let digits = text.get(start + prefix.len()..start + prefix.len() + NUMBER_DIGITS + 1);
            let Some(number) = digits.and_then(|digits| digits.strip_suffix('=')?.parse::<u64>().ok()) else {
                continue;
            };
            if highest.is_some_and(|highest| number <= highest) {
                remains.units_misplaced += 1;
            } else {
                remains.units_kept += 1;
                highest = Some(number);
            }
            remains.has_first |= number == 0;
            remains.has_last |= number + 1 == units_printed;
        }
        remains
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_shape_has_its_exact_size_and_is_found_whole() {
        for shape in [Shape::Lines, Shape::OneLine, Shape::Frames, Shape::ThreeByte, Shape::FourByte] {
            for bytes in [64, 65, 64_000, 700_003] {
                let (flood, mut out) = (Flood::new(shape, bytes), Vec::new());
                flood.pour(&mut out, || {}).unwrap();
                assert_eq!(out.len() as u64, bytes);
                let remains = flood.remains_in(str::from_utf8(&out).unwrap());
                assert_eq!((remains.units_kept, remains.units_misplaced), (flood.units(), 0));
                assert!(remains.has_first && remains.has_last);
            }
        }
    }

    #[test]
    fn a_repeat_and_a_lost_tail_are_noticed() {
        let (flood, mut out) = (Flood::new(Shape::Lines, 640), Vec::new());
        flood.pour(&mut out, || {}).unwrap();
        let head = str::from_utf8(&out[..320]).unwrap();
        let remains = flood.remains_in(&head.repeat(2));
        assert_eq!((remains.units_kept, remains.units_misplaced, remains.has_last), (5, 5, false));
    }
}

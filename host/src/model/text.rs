//! Making other people's text safe to show.

use std::collections::HashSet;
use std::sync::LazyLock;
use std::time::Duration;

use regex_lite::Regex;

/// Characters that move the cursor, reorder text or hide it.
pub(super) fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{ad}' | '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}')
        || matches!(c, '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{fff9}'..='\u{fffb}')
        || matches!(c, '\u{fffe}' | '\u{ffff}' | '\u{e0000}'..='\u{e007f}')
}

/// Drops terminal escape sequences.
pub fn strip_escapes(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}

/// Keeps line breaks and tabs, and no other control character. Past `cap` bytes the middle goes.
pub fn block(text: &str, cap: usize) -> String {
    strip_escapes(&shorten(text, cap)).chars().filter(|&c| matches!(c, '\n' | '\t') || !is_unsafe(c)).collect()
}

/// The same on one line.
pub fn line(text: &str, cap: usize) -> String {
    block(text, cap).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Keeps both ends of a long text.
pub fn shorten(text: &str, cap: usize) -> String {
    keep_ends(text, cap, |bytes| format!("[{bytes} bytes left out]"))
}

/// The same for a runner's output, where that mark could pass for the runner's own. It may have been shortened before.
pub fn abridge(text: &str, cap: usize) -> String {
    keep_ends(text, cap, |_| "‹not all is shown here›".into())
}

fn keep_ends(text: &str, cap: usize, mark: fn(usize) -> String) -> String {
    if text.len() <= cap {
        return text.to_owned();
    }
    let head = text.floor_char_boundary(cap / 2);
    let tail = text.ceil_char_boundary(text.len() - cap / 2);
    format!("{} {} {}", &text[..head], mark(tail - head), &text[tail..])
}

/// The length of `bytes` without a last character that is not yet whole.
pub fn whole_length(bytes: &[u8]) -> usize {
    let is_unfinished = |start: &usize| {
        str::from_utf8(&bytes[*start..]).is_err_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
    };
    (bytes.len().saturating_sub(3)..bytes.len()).find(is_unfinished).unwrap_or(bytes.len())
}

/// Breaks up addresses, which terminals turn into links by themselves.
pub fn defang(text: &str) -> String {
    let mut text = text.replace("://", "[:]//");
    for (sign, broken) in [("www.", "www[.]"), ("mailto:", "mailto[:]")] {
        for (start, _) in text.to_ascii_lowercase().rmatch_indices(sign) {
            text.replace_range(start..start + sign.len(), broken);
        }
    }
    text
}

/// Breaks up what a CI system would take for a command in a log: `::` at the start of a line, and `##[`.
pub fn disarm(text: &str) -> String {
    let disarmed =
        |line: &str| if line.trim_start().starts_with("::") { line.replacen("::", ": :", 1) } else { line.to_owned() };
    text.split_inclusive('\n').map(disarmed).collect::<String>().replace("##[", "## [").replace("##vso[", "## vso[")
}

/// Whether a word is one of the random ones that the suite makes.
pub fn is_token(word: &str) -> bool {
    word.len() == 12 && word.to_ascii_lowercase().starts_with("sc") && word.bytes().all(|it| it.is_ascii_alphanumeric())
}

/// The same text in every run: each of the suite's random words becomes `…`.
pub fn without_tokens(text: &str) -> String {
    let is_edge = |letter: char| !letter.is_ascii_alphanumeric();
    let steady = |piece: &str| match piece.trim_end_matches(is_edge) {
        word if is_token(word) => piece.replacen(word, "…", 1),
        _ => piece.to_owned(),
    };
    text.split_inclusive(is_edge).map(steady).collect()
}

/// The suite's random words in a text, also where one is joined to other letters.
pub fn tokens_in(text: &str) -> impl Iterator<Item = &str> {
    static TOKEN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("sc[a-z0-9]{10}|SC[A-Z0-9]{10}").expect("the pattern is a constant"));
    TOKEN.find_iter(text).map(|found| found.as_str())
}

/// The same text for a reader: each of these random words becomes a plain one, numbered by where it first comes in `tokens`.
pub fn with_plain_words<'a>(text: &str, tokens: impl Iterator<Item = &'a str>) -> String {
    let mut seen = HashSet::new();
    tokens.filter(|token| seen.insert(*token)).zip(1..).fold(text.to_owned(), |text, (token, number)| {
        text.replace(token, &format!("{}{number:02}", if token.starts_with('S') { "NAME" } else { "word" }))
    })
}

pub fn seconds(duration: Duration) -> String {
    match duration.as_millis() {
        ms @ ..1000 => format!("{ms} ms"),
        _ => format!("{:.1} s", duration.as_secs_f64()),
    }
}

/// "1 rule", "2 rules".
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// A "did you mean" for a misspelt name, ready to append, or nothing if no candidate is close.
pub fn suggestion<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(name, candidate), candidate))
        .filter(|(likeness, _)| *likeness > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map_or_else(String::new, |(_, best)| format!(" (did you mean `{best}`?)"))
}

/// The error for a key in a file that is none of those `known`.
pub fn nearest<'a>(key: &str, known: impl Iterator<Item = &'a str>) -> String {
    let nearest = known.max_by(|a, b| strsim::jaro_winkler(key, a).total_cmp(&strsim::jaro_winkler(key, b)));
    format!("there is no key `{key}`. The nearest is `{}`", nearest.unwrap_or(""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_bidi_controls_are_dropped() {
        let hostile = "a\x1b[31mb\x1b]8;;http://x\x07c\u{202e}d\u{9b}\re\nf";
        assert_eq!(line(hostile, 100), "abcde f");
    }
}

//! Turns an adapter's stdout into replies, whatever it holds.

use std::io::{self, BufReader, Read, Seek, Write};

use serde_json::Value;
use tempfile::SpooledTempFile;

use crate::model::protocol::{ErrorKind, Refusal};
use crate::model::text;

/// A longer line waits in a temp file, so that many at once cost little memory.
const IN_MEMORY: usize = 256 * 1024;
/// How much of a line that is not JSON is kept for the log.
const LOGGED: usize = 1000;

#[derive(Debug, PartialEq)]
pub enum Line {
    Reply {
        id: u64,
        result: Result<Value, Refusal>,
    },
    Log(String),
    /// It is meant as a reply, but breaks the protocol in the way described.
    Malformed(String),
    /// It is JSON, and longer than the cap.
    Oversized,
    /// It is long enough to need a file, which could not be written for this reason.
    Unkept(String),
}

/// Splits a stream into lines and reads each.
pub struct Reader {
    spool: SpooledTempFile,
    length: usize,
    /// The start of the line, without leading white space.
    head: Vec<u8>,
    overflowed: bool,
}

impl Default for Reader {
    fn default() -> Self {
        Self { spool: SpooledTempFile::new(IN_MEMORY), length: 0, head: Vec::new(), overflowed: false }
    }
}

impl Reader {
    /// Takes the next bytes, and returns the lines that they complete. A line past `cap` is
    /// reported as soon as it gets there, and the rest of it is dropped.
    pub fn feed(&mut self, bytes: &[u8], cap: usize) -> Vec<Line> {
        let mut lines = Vec::new();
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            let ends = piece.ends_with(b"\n");
            let piece = if self.head.is_empty() { trim_start(piece) } else { piece };
            self.head.extend(&piece[..piece.len().min(LOGGED - self.head.len())]);
            self.length += piece.len();
            let loss = if !self.is_json() || self.overflowed {
                None
            } else if self.length > cap {
                Some(Line::Oversized)
            } else {
                self.spool.write_all(piece).err().map(|error| Line::Unkept(error.to_string()))
            };
            if let Some(loss) = loss {
                self.overflowed = true;
                self.spool = SpooledTempFile::new(0);
                lines.push(loss);
            }
            if ends {
                lines.extend(std::mem::take(self).finish());
            }
        }
        lines
    }

    fn is_json(&self) -> bool {
        self.head.starts_with(b"{")
    }

    fn finish(mut self) -> Option<Line> {
        if self.overflowed || self.head.is_empty() {
            return None;
        }
        let value = if self.is_json() { parse(&mut self.spool).ok().flatten() } else { None };
        let head = String::from_utf8_lossy(&self.head);
        Some(match value {
            Some(value) => classify(value).unwrap_or_else(|| Line::Log(head.into_owned())),
            None => Line::Log(head.into_owned()),
        })
    }
}

fn trim_start(bytes: &[u8]) -> &[u8] {
    // Byte by byte, because a byte order mark can be split over two reads.
    &bytes[bytes.iter().take_while(|byte| byte.is_ascii_whitespace() || b"\xef\xbb\xbf".contains(byte)).count()..]
}

fn parse(spool: &mut SpooledTempFile) -> io::Result<Option<Value>> {
    spool.rewind()?;
    if spool.is_rolled() {
        if let Ok(value) = serde_json::from_reader(BufReader::new(&mut *spool)) {
            return Ok(Some(value));
        }
        spool.rewind()?;
    }
    let mut bytes = Vec::new();
    spool.read_to_end(&mut bytes)?;
    Ok(parse_damaged(&bytes))
}

/// Reads JSON in which text may be damaged. Half a character in a runner's output is something to
/// judge, so it must not cost the whole reply.
pub fn parse_damaged(bytes: &[u8]) -> Option<Value> {
    serde_json::from_slice(bytes)
        .or_else(|_| serde_json::from_str(&replace_lone_surrogates(&String::from_utf8_lossy(bytes))))
        .ok()
}

fn replace_lone_surrogates(json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut repaired = String::with_capacity(json.len());
    let mut rest = json;
    while let Some(start) = rest.find('\\') {
        repaired.push_str(&rest[..start]);
        rest = &rest[start..];
        let (length, lone) = match (unit(rest), rest.get(6..).and_then(unit)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => (12, false),
            (Some(0xd800..0xe000), _) => (6, true),
            _ => (rest.ceil_char_boundary(2), false),
        };
        repaired.push_str(if lone { "\u{fffd}" } else { &rest[..length] });
        rest = &rest[length..];
    }
    repaired + rest
}

/// `None` for JSON that is not meant as a reply, such as a notification or a structured log line.
fn classify(value: Value) -> Option<Line> {
    let Value::Object(mut message) = value else { return None };
    let answers = message.contains_key("result") || message.contains_key("error");
    let is_reply =
        message.contains_key("id") && answers || message.contains_key("jsonrpc") && !message.contains_key("method");
    if !is_reply {
        return None;
    }
    let id = message.remove("id").unwrap_or_default();
    let Some(id) = id.as_u64() else {
        let id = text::shorten(&id.to_string(), 60);
        return Some(Line::Malformed(format!("`id` is {id}: expected the number of a request")));
    };
    Some(match (message.remove("error").filter(|error| !error.is_null()), message.remove("result")) {
        (Some(error), _) => Line::Reply { id, result: Err(refusal(&error)) },
        (None, Some(result)) => Line::Reply { id, result: Ok(result) },
        (None, None) => Line::Malformed(format!("the reply to request {id} has neither `result` nor `error`")),
    })
}

/// An error that does not say whose it is cannot be held against the runner.
fn refusal(error: &Value) -> Refusal {
    let message = text::shorten(&error["message"].as_str().map_or_else(|| error.to_string(), str::to_owned), 2000);
    match serde_json::from_value::<ErrorKind>(error["data"]["kind"].clone()) {
        Ok(kind) => kind.because(message),
        Err(_) => ErrorKind::Adapter.because(format!("{message} (`error.data.kind` is missing or unknown)")),
    }
}

/// What must hold for any input: it reads the same however it is cut into chunks.
#[cfg(any(test, fuzzing))]
pub fn check_any_input(bytes: &[u8], chunk: usize) {
    const CAP: usize = 200;
    let whole = Reader::default().feed(bytes, CAP);
    let mut reader = Reader::default();
    let pieces: Vec<Line> = bytes.chunks(chunk.max(1)).flat_map(|piece| reader.feed(piece, CAP)).collect();
    assert_eq!(whole, pieces);
    for line in whole {
        if let Line::Reply { result: Ok(result), .. } = line {
            let _ = crate::model::protocol::decode::<crate::model::protocol::Outcome>("run", result);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn text_of(line: &[u8]) -> Value {
        match Reader::default().feed(line, usize::MAX).pop() {
            Some(Line::Reply { result: Ok(result), .. }) => result,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn damaged_text_costs_only_itself() {
        assert_eq!(
            text_of(b"{\"id\":1,\"result\":\"a\\ud83d \\ud83d\\ude00 \\\\ud83d \xff\"}\n"),
            "a\u{fffd} \u{1f600} \\ud83d \u{fffd}"
        );
    }

    #[test]
    fn a_bom_crlf_and_blank_lines_read_like_a_clean_line() {
        assert_eq!(text_of(b"\r\n\xef\xbb\xbf  {\"id\":1,\"result\":7}\r\n"), 7);
    }

    #[test]
    fn a_bom_that_is_split_over_reads_is_still_one() {
        check_any_input(b"\xef\xbb\xbf{\"id\":1,\"result\":7}\n", 1);
    }

    #[test]
    fn a_line_that_waits_in_a_file_is_read_whole() {
        let long = "x".repeat(IN_MEMORY * 2);
        assert_eq!(text_of(format!("{}\n", json!({"id": 1, "result": long})).as_bytes()), long);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_bytes_read_the_same_in_any_chunks(
            pieces in prop::collection::vec(prop_oneof![
                any::<Vec<u8>>(),
                r#"\{("id":[0-9"-]|"result":|"error":|"jsonrpc":2|"\\ud8[0-9]{2}"|[,{}\[\]1 \n]){0,8}\}\n"#.prop_map(String::into_bytes),
            ], 0..6),
            chunk in 1usize..40,
        ) {
            check_any_input(&pieces.concat(), chunk);
        }

        #[test]
        fn a_reply_is_found_among_any_log_lines(id: u64, text: String, log in "[^{\n][^{]*") {
            let stream = format!("{log}\n{}\n{log}\n", json!({"jsonrpc": "2.0", "id": id, "result": text}));
            let mut lines = Reader::default().feed(stream.as_bytes(), usize::MAX);
            lines.retain(|line| !matches!(line, Line::Log(_)));
            prop_assert_eq!(lines, [Line::Reply { id, result: Ok(text.into()) }]);
        }
    }
}

//! Reads a file that a user has saved, however it was saved.

use std::io::Read;
use std::path::Path;

const MAX_BYTES: u64 = 256 << 20;

/// UTF-8, or the UTF-16 that a redirect in Windows PowerShell writes.
pub fn decode(mut bytes: Vec<u8>) -> Result<String, String> {
    let unit: fn([u8; 2]) -> u16 = match bytes[..] {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => u16::from_be_bytes,
        _ => {
            bytes.drain(..if bytes.starts_with(b"\xef\xbb\xbf") { 3 } else { 0 });
            return String::from_utf8(bytes).map_err(|error| {
                let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
                let line = valid.iter().filter(|&&byte| byte == b'\n').count() + 1;
                format!("line {line}: it is cut short, or is not text. Save it as UTF-8")
            });
        }
    };
    let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
    Ok(String::from_utf16_lossy(units.strip_prefix(&[0xfeff]).unwrap_or(&units)))
}

pub fn read_text(path: &Path) -> Result<String, String> {
    let too_large = || format!("it is larger than {} MiB, which is the limit", MAX_BYTES >> 20);
    let (source, length): (Box<dyn Read>, u64) = if path == Path::new("-") {
        (Box::new(std::io::stdin()), 0)
    } else {
        let file = std::fs::File::open(path).map_err(|error| error.to_string())?;
        let length = file.metadata().map_or(0, |metadata| metadata.len());
        (Box::new(file), length)
    };
    if length > MAX_BYTES {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(length as usize + 1);
    source.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    if bytes.len() as u64 > MAX_BYTES { Err(too_large()) } else { decode(bytes) }
}

/// The number of the line that holds this byte.
pub fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
}

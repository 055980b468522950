//! The fixed list of awkward strings.
//!
//! Each entry stands between fresh tokens, and every word in it starts with one. So entries never
//! touch each other, and a shell that evaluates one finds only programs that do not exist.

use crate::model::contract::scratch::Sample;
use crate::scratch::token;

/// An entry's bytes. `@` stands for a token.
fn pattern(sample: Sample) -> &'static [u8] {
    match sample {
        Sample::Plain => b"@",
        Sample::Spaces => b"@  @ @",
        Sample::SingleQuote => b"@'@",
        Sample::DoubleQuote => b"@\"@",
        Sample::Dollar => b"@$@-@${@}@",
        Sample::Substitution => b"@$(@)@`@`@",
        Sample::Bang => b"@!@ != @",
        Sample::Operators => b"@|@;@&@",
        Sample::Patterns => b"@*@?@{@,@}@",
        Sample::Backslash => b"@\\@\\\\@\\",
        Sample::NonAscii => "@é日本@".as_bytes(),
        Sample::Emoji => "@😀@".as_bytes(),
        Sample::MultiLine => b"@\t@\n\n  @\n@",
        Sample::Prompts => b"@\n$ \n# \n__END__ 0\n__DONE__:0\n@",
        Sample::Colour => b"@\x1b[32m@\x1b[0m",
        Sample::InvalidBytes => b"@\xff\xfe\x80 @",
        Sample::Nul => b"@\0@",
    }
}

pub fn instance(sample: Sample) -> Vec<u8> {
    pattern(sample).iter().flat_map(|&byte| if byte == b'@' { token().into_bytes() } else { vec![byte] }).collect()
}

/// Whether an entry may go in a command, a name or a variable, and not only in output.
pub fn is_typeable(sample: Sample) -> bool {
    !matches!(sample, Sample::Prompts | Sample::Colour | Sample::InvalidBytes | Sample::Nul)
}

/// Padding of exactly `length` bytes, which starts and ends with a token where it is long enough.
pub fn filler(length: usize, multi_line: bool) -> String {
    let line = format!("{}{}{}", token(), "x".repeat(51), if multi_line { '\n' } else { 'x' });
    let end = token();
    let mut text = line.repeat(length / line.len() + 1);
    text.truncate(length.saturating_sub(end.len()));
    // A line that was cut within its token could spell a real program's name.
    if let Some(last) = text.rfind('\n').filter(|last| text.len() - last <= end.len()) {
        text.replace_range(last..=last, "x");
    }
    text + &end
}

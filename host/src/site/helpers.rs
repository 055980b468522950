//! The static helpers that this binary carries, and the one that a user may name in their place.

use std::borrow::Cow;
use std::io::Read;
use std::path::Path;

use crate::model::contract::types::System;
use crate::model::text;
use crate::os;

/// Each processor's names in `uname -m`, its number in an ELF header, and its helper, which is empty if there is none.
const CARRIED: [(&[&str], u8, &[u8]); 2] = [
    (&["x86_64", "amd64"], 62, include_bytes!(concat!(env!("OUT_DIR"), "/x86_64"))),
    (&["aarch64", "arm64"], 183, include_bytes!(concat!(env!("OUT_DIR"), "/aarch64"))),
];
const ELF_MACHINE_AT: usize = 18;
const LARGEST: u64 = 16 << 20;

fn carried(processor: &str) -> Option<&'static [u8]> {
    CARRIED.iter().find(|(names, ..)| names.contains(&processor)).map(|it| it.2).filter(|it| !it.is_empty())
}

pub fn for_this_machine() -> Option<&'static [u8]> {
    if os::SYSTEM == System::Linux { carried(std::env::consts::ARCH) } else { None }
}

/// The helper for a site, whose system and processor are as `uname -sm` prints them.
pub fn for_site(uname: &str, named: Option<&Path>) -> Result<Cow<'static, [u8]>, String> {
    let uname = text::line(uname, 60);
    let Some(processor) = uname.strip_prefix("Linux ") else {
        return Err(format!(
            "the site is `{uname}`, and the helper runs only on Linux. Run the suite at the site itself"
        ));
    };
    let way_out = format!(
        "With shell-contract {} on Linux {processor}, write one with `shell-contract helper FILE`. Name it here with \
         `--helper FILE`",
        env!("CARGO_PKG_VERSION")
    );
    let Some(path) = named else {
        let missing = || format!("the site needs the helper for Linux {processor}, which this build lacks. {way_out}");
        return carried(processor).map(Cow::from).ok_or_else(missing);
    };
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(LARGEST).read_to_end(&mut bytes));
    read.map_err(|error| format!("cannot read the helper {}: {error}", path.display()))?;
    let is_program = bytes.starts_with(b"\x7fELF") && (bytes.len() as u64) < LARGEST;
    let machine = if is_program { bytes.get(ELF_MACHINE_AT) } else { None };
    let machine = machine.ok_or_else(|| format!("{} is not a helper. {way_out}", path.display()))?;
    match CARRIED.iter().find(|(names, number, _)| number == machine && !names.contains(&processor)) {
        Some((names, ..)) => Err(format!(
            "{} is for {}, and the site's architecture is {processor}. {way_out}",
            path.display(),
            names[0]
        )),
        None => Ok(bytes.into()),
    }
}

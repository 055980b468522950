//! What particular MCP servers need, and what their documentation declares. Any other server gets the defaults.

use std::path::Path;
use std::process::Command;

use crate::bridge::Answer;
use crate::bridge::product::{configure, set_defaults};
use crate::model::declares::{Declares, Dialect, Reads, Stdin};

pub const UNDECLARED: &str = r#"A schema does not show a grace period or an output limit. Declare any, as in --option declares='{"killGraceMs":2000}'"#;

/// Settings that keep a server off the network and let it start the probe. Others ignore them.
pub fn set_up(command: &mut Command, probe: &str, loopback: &str) {
    set_defaults(
        command,
        [("DESKTOP_COMMANDER_DISABLE_TELEMETRY", "1"), ("DC_FLAG_URL", loopback), ("ALLOW_COMMANDS", probe)],
    );
}

/// Desktop Commander downloads a browser at its start unless it finds one.
pub fn prepare_home() -> Answer<()> {
    configure(".claude-server-commander/puppeteer-cache/chrome/linux-1/chrome-linux64/chrome", "")
}

pub fn declares(server: &str, inferred: Declares) -> Option<Declares> {
    Some(match server {
        "desktop-commander" => Declares {
            shell: Dialect::Bash,
            reads: Reads::Incremental,
            stdin: Stdin::Open,
            kill_grace_ms: 1000,
            ..inferred
        },
        "mcp-shell-server" => {
            Declares { kill_grace_ms: 1000, kills_at_output_limit: true, inherits_env: Some(false), ..inferred }
        }
        _ => return None,
    })
}

/// A Python server that names no version reports its SDK's, so the installed package is asked first.
pub fn installed_version(program: &Path, server: &str) -> Option<String> {
    let entries = |folder: &Path| std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let prefix = format!("{}-", server.to_lowercase().replace('-', "_"));
    entries(&program.parent()?.parent()?.join("lib"))
        .flat_map(|python| entries(&python.join("site-packages")))
        .find_map(|package| {
            Some(package.file_name()?.to_str()?.strip_prefix(&prefix)?.strip_suffix(".dist-info")?.to_owned())
        })
}

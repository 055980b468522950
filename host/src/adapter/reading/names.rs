//! The usual names for a tool's parameters and results. The function shims read the same file for the parameters.

use std::sync::LazyLock;

use serde_json::Value;

pub static NAMES: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("../../../shims/names.json")).unwrap_or_default());

/// A name as that file spells it.
pub fn plain(name: &str) -> String {
    name.to_lowercase().replace(['_', '-'], "")
}

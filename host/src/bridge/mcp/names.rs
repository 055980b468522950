//! The usual names for a tool's parameters and results. The function shims read the same file.

use std::sync::LazyLock;

use serde_json::Value;

pub static NAMES: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("../../../shims/names.json")).unwrap_or_default());

/// A name as that file spells it.
pub fn plain(name: &str) -> String {
    name.to_lowercase().replace(['_', '-'], "")
}

/// The first field that has one of these names and a value of the wanted kind.
pub fn field<'a, T>(object: &'a Value, names: &Value, read: impl Fn(&'a Value) -> Option<T>) -> Option<T> {
    let with_name =
        |name: &Value| object.as_object()?.iter().find(|(key, _)| *name == plain(key)).map(|(_, value)| value);
    names.as_array()?.iter().filter_map(with_name).find_map(read)
}

//! Writes down what was found out about an agent, as a profile to start from.

use std::io::Write;

use serde_json::{Value, json};

use super::mapping::Mapping;
use super::trials::Learned;
use crate::adapter::spec::FirstProfile;
use crate::bridge::Answer;
use crate::model::protocol::{ErrorKind, Identity};

pub fn write(order: &str, identity: &Identity, mapping: &Mapping, learned: &Learned) -> Answer<()> {
    let failed =
        |error: &dyn std::fmt::Display| ErrorKind::Adapter.because(format!("cannot write the profile: {error}"));
    let FirstProfile { file, command, env } = serde_json::from_str(order).map_err(|error| failed(&error))?;
    let mut declares = learned.declares.clone();
    // With this key in a profile, no run has to try the timeout again.
    declares.insert("timeout".into(), json!(identity.declares.timeout));
    let mut profile = json!({
        "name": identity.name,
        "program": command.first(),
        "arguments": command.get(1..),
        "project": if learned.takes_any_folder { "scratch" } else { "session" },
        "env": env,
        "tool": mapping.choices().map(|(key, value)| (key.to_owned(), Value::from(value))).collect::<Value>(),
        "results": {"silence-is-success": learned.silence_is_success},
        "declares": declares,
    });
    profile.as_object_mut().into_iter().for_each(|all| all.retain(|_, value| !value.is_null()));
    let text = toml_edit::ser::to_string_pretty(&profile).map_err(|error| failed(&error))?;
    let heading = "# Written by `shell-contract detect`. What is under [declares] was found by trying.\n";
    let written =
        std::fs::File::create_new(file).and_then(|mut file| file.write_all((heading.to_owned() + &text).as_bytes()));
    written.map_err(|error| failed(&error))
}

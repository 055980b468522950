//! What Codex's two surfaces share: a scratch configuration, and the sandbox.

use std::path::Path;
use std::process::Command;

use super::model::Model;
use super::product::{Installation, configure, home};
use super::{Answer, choice};
use crate::model::declares::Declares;
use crate::model::protocol::{Identity, Options};

const NO_SANDBOX: &str = "danger-full-access";

pub struct Codex {
    pub installed: Installation,
    sandbox: &'static str,
}

impl Codex {
    pub fn new(installed: Installation, options: &mut Options) -> Answer<Self> {
        Ok(Self { installed, sandbox: choice(options, "sandbox", &[NO_SANDBOX, "workspace-write"])? })
    }

    pub fn command(&self, cwd: &Path, url: &str) -> Answer<Command> {
        let configuration = format!(
            r#"model = "scripted"
model_provider = "scripted"
approval_policy = "never"
sandbox_mode = "{}"
check_for_update_on_startup = false
cli_auth_credentials_store = "file"
web_search = "disabled"
chatgpt_base_url = "{url}"
analytics.enabled = false
feedback.enabled = false
features = {{ plugins = false, apps = false, remote_plugin = false, daemon_auto_start = false, daemon_updates = false }}
model_providers.scripted = {{ name = "scripted", base_url = "{url}/v1", wire_api = "responses" }}
"#,
            self.sandbox
        );
        configure(".codex/config.toml", &configuration)?;
        let mut command = self.installed.command(cwd, url);
        command.env("CODEX_HOME", home().join(".codex"));
        Ok(command)
    }

    pub fn identity(&self, surface: &str, declares: Declares) -> Answer<Identity> {
        let version = self.installed.version(self.command(&home(), &Model::sink()?.url)?)?;
        let surface = if self.sandbox == NO_SANDBOX { surface.into() } else { format!("{surface}, {}", self.sandbox) };
        Ok(self.installed.identity("codex", version, &surface, declares))
    }
}

//! Learns the marker by which a runner knows that a command has ended, so that a probe can print it too.

use crate::case::Case;
use crate::case::driver::site::WORKSPACE;
use crate::case::verdict::{Flow, Verdict};
use crate::scratch::everyday::OWN;
use crate::shell::everyday::vocabulary::Sending;
use crate::shell::{Written, quote};
use crate::site::chores::Chore;

/// Anything as long as this is no marker, but something like the shell's saved variables.
const TOO_LONG: usize = 400;

impl Case {
    /// What a runner had its shell print after a command, if anything. That runner shares no random value with any other,
    /// so only a marker that is the same in every run can mislead this case's.
    pub async fn end_marker(&mut self) -> String {
        let trial = async |has_own_import| {
            let mut case = self.trial_apart();
            case.record.machine.has_own_import = has_own_import;
            let marker = case.overhear_marker().await.unwrap_or_default();
            case.end(Verdict::Error(String::new()), "").await;
            marker
        };
        // An import can take seconds, so a fork first shows whether there is any marker.
        let learn = async || {
            let has_marker = self.record.declares.shell.is_posix() && !trial(false).await.is_empty();
            if has_marker { trial(true).await } else { String::new() }
        };
        self.slot.keep_during(self.stage.end_marker.get_or_init(|| Box::pin(learn()))).await.clone()
    }

    /// Has `echo` and `printf` keep a copy of all that they print from now on. The copy is written first, so it is whole
    /// once the runner has seen its marker.
    async fn overhear_marker(&mut self) -> Flow<String> {
        let name = format!("{WORKSPACE}/{OWN}marker");
        let manner = self.manner(&[Sending::Timeout.to_string()]).await?;
        let path = quote(&self.folder().await?.join(&name).display().to_string());
        let copying = |it| format!(r#"{it}() {{ command {it} "$@" >>"$sc_copy"; command {it} "$@"; }}"#);
        let command = format!("sc_copy={path}; {}; {}", copying("echo"), copying("printf"));
        self.send_aside(&Written::Text(command), &manner).await?;
        let copy: Option<String> = self.chore(Chore::Read(name.into(), TOO_LONG as u64)).await??;
        Ok(copy.filter(|copy| copy.len() < TOO_LONG).unwrap_or_default())
    }
}

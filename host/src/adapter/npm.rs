//! Reads the `.cmd` launchers that npm installs on Windows, so that the program behind one can be started directly.
//!
//! Through a launcher no argument can hold a line break, and a kill reaches only `cmd.exe`.

use std::path::Path;

use regex_lite::Regex;

/// The command that a launcher runs, or `None` for any other file.
pub fn behind(launcher: &Path) -> Option<Vec<String>> {
    launcher.extension().filter(|extension| extension.eq_ignore_ascii_case("cmd"))?;
    let script = std::fs::read_to_string(launcher).ok().filter(|script| script.contains("CALL :find_dp0"))?;
    let folder = launcher.parent()?;
    let captures = |pattern: &str| Regex::new(pattern).ok()?.captures(&script);
    // One that sets variables for its program has to run as it is.
    if captures(r"(?m)^@SET ").is_some() {
        return None;
    }
    let call = captures(r#"(?m)(?:^|"%_prog%"([^"%\n]*))"%dp0%\\([^"%]+)" +%\*\s*\z"#)?;
    let target = call[2].split('\\').fold(folder.to_owned(), |path, part| path.join(part)).display().to_string();
    let Some(flags) = call.get(1) else { return Some(vec![target]) };
    let name = &captures(r#"SET "_prog=([^"%]+)""#)?[1];
    let beside = folder.join(name).with_extension("exe");
    let interpreter = if beside.is_file() { beside } else { which::which(name).ok()? };
    let flags = flags.as_str().split_whitespace().map(str::to_owned);
    Some([interpreter.display().to_string()].into_iter().chain(flags).chain([target]).collect())
}

#[cfg(test)]
mod tests {
    const HEAD: &str = "@ECHO off\nGOTO start\n:find_dp0\nSET dp0=%~dp0\nEXIT /b\n:start\nSETLOCAL\nCALL :find_dp0\n";
    const FOR_A_SCRIPT: &str = r#"
IF EXIST "%dp0%\node.exe" (
  SET "_prog=%dp0%\node.exe"
) ELSE (
  SET "_prog=node"
)

endLocal & goto #_undefined_# 2>NUL || title %COMSPEC% & "%_prog%" --no-warnings "%dp0%\a b\cli.js" %*
"#;

    #[test]
    fn a_launcher_gives_its_program_and_no_other_file_does() {
        let folder = tempfile::tempdir().unwrap();
        let inside = |parts: &[&str]| parts.iter().fold(folder.path().to_owned(), |path, part| path.join(part));
        let text = |parts: &[&str]| inside(parts).display().to_string();
        std::fs::write(inside(&["node.exe"]), "").unwrap();
        let behind = |script: String| {
            std::fs::write(inside(&["tool.cmd"]), script.replace('\n', "\r\n")).unwrap();
            super::behind(&inside(&["tool.cmd"]))
        };
        let through_node = vec![text(&["node.exe"]), "--no-warnings".into(), text(&["a b", "cli.js"])];
        assert_eq!(behind(format!("{HEAD}{FOR_A_SCRIPT}")), Some(through_node));
        assert_eq!(behind(format!("{HEAD}\"%dp0%\\bin\\tool.exe\"   %*\n")), Some(vec![text(&["bin", "tool.exe"])]));
        assert_eq!(behind(format!("{HEAD}@SET A=b\n{FOR_A_SCRIPT}")), None);
        assert_eq!(behind("@tool %*\n".into()), None);
    }
}

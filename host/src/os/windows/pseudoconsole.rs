//! ConPTY: a console whose screen and keyboard are pipes. The standard library cannot start a process on one.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{io, ptr};

use windows_sys::Win32::System::Console::{COORD, ClosePseudoConsole, CreatePseudoConsole, HPCON};
use windows_sys::Win32::System::Threading::{
    CREATE_SUSPENDED, CREATE_UNICODE_ENVIRONMENT, CreateProcessW, DeleteProcThreadAttributeList,
    EXTENDED_STARTUPINFO_PRESENT, InitializeProcThreadAttributeList, PROC_THREAD_ATTRIBUTE_PSEUDOCONSOLE,
    PROCESS_INFORMATION, STARTF_USESTDHANDLES, STARTUPINFOEXW, UpdateProcThreadAttribute,
};

use super::pipes::{pipe, waiting_bytes};
use super::{check, owned, wide};
use crate::os::Screen;

/// How long a console that has been closed gets to send the rest of its screen.
const LAST_FRAME: Duration = Duration::from_secs(2);

pub struct Pseudoconsole {
    console: HPCON,
    output: File,
}

impl Pseudoconsole {
    pub fn open((rows, columns): (u16, u16)) -> io::Result<(Self, Screen)> {
        let ((keys, input), (output, frames)) = (pipe()?, pipe()?);
        let screen = Screen { input, output: output.try_clone()? };
        let (size, mut console) = (COORD { X: columns.cast_signed(), Y: rows.cast_signed() }, 0);
        // SAFETY: both handles are open, and the call keeps copies of its own.
        match unsafe { CreatePseudoConsole(size, keys.as_raw_handle(), frames.as_raw_handle(), 0, &mut console) } {
            0.. => Ok((Self { console, output }, screen)),
            failure => Err(io::Error::from_raw_os_error(failure)),
        }
    }

    pub fn start_suspended(&self, command: &Command) -> io::Result<OwnedHandle> {
        let (mut line, variables) = (wide(command_line(command)?), environment(command));
        let folder = wide(command.get_current_dir().unwrap_or(Path::new(".")));
        // Ample room for one attribute.
        let mut attributes = [0usize; 32];
        let (mut size, list) = (size_of_val(&attributes), attributes.as_mut_ptr().cast());
        let mut startup = STARTUPINFOEXW { lpAttributeList: list, ..Default::default() };
        startup.StartupInfo.cb = size_of::<STARTUPINFOEXW>() as u32;
        // With null handles. Otherwise the command would get the runner's own, and not the console's.
        startup.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
        let mut started = PROCESS_INFORMATION::default();
        // SAFETY: every buffer outlives the calls, and each text ends in a NUL. The attribute's value is the
        // console itself, and not its address. Both handles that come back are new.
        unsafe {
            check(InitializeProcThreadAttributeList(list, 1, 0, &mut size))?;
            let created = check(UpdateProcThreadAttribute(
                list,
                0,
                PROC_THREAD_ATTRIBUTE_PSEUDOCONSOLE as usize,
                ptr::without_provenance(self.console.cast_unsigned()),
                size_of::<HPCON>(),
                ptr::null_mut(),
                ptr::null(),
            ))
            .and_then(|()| {
                check(CreateProcessW(
                    ptr::null(),
                    line.as_mut_ptr(),
                    ptr::null(),
                    ptr::null(),
                    0,
                    EXTENDED_STARTUPINFO_PRESENT | CREATE_UNICODE_ENVIRONMENT | CREATE_SUSPENDED,
                    variables.as_ptr().cast(),
                    folder.as_ptr(),
                    &startup.StartupInfo,
                    &mut started,
                ))
            });
            DeleteProcThreadAttributeList(list);
            created?;
            drop(owned(started.hThread));
            owned(started.hProcess)
        }
    }
}

/// Someone must be reading the screen meanwhile.
impl Drop for Pseudoconsole {
    fn drop(&mut self) {
        // SAFETY: it is open, and this is its last use.
        unsafe { ClosePseudoConsole(self.console) };
        let start = Instant::now();
        while waiting_bytes(&self.output).is_ok() && start.elapsed() < LAST_FRAME {
            std::thread::sleep(Duration::from_millis(2));
        }
    }
}

fn command_line(command: &Command) -> io::Result<String> {
    let is_cmd = Path::new(command.get_program()).file_stem().is_some_and(|name| name.eq_ignore_ascii_case("cmd"));
    // What `shell_arguments` gives cmd is already as cmd wants it.
    let argument = |word: &OsStr| if is_cmd { word.display().to_string() } else { quote(word) };
    let words: Vec<String> =
        std::iter::once(quote(command.get_program())).chain(command.get_args().map(argument)).collect();
    Some(words.join(" ")).filter(|line| !line.contains('\0')).ok_or_else(|| io::ErrorKind::InvalidInput.into())
}

/// Backslashes mean themselves, except before a quote.
fn quote(word: &OsStr) -> String {
    let doubled_at_end = |piece: &str| format!("{piece}{}", &piece[piece.trim_end_matches('\\').len()..]);
    format!("\"{}\"", word.to_string_lossy().split('"').map(doubled_at_end).collect::<Vec<_>>().join("\\\""))
}

/// Sorted by name, whatever the case, as the system wants it.
fn environment(command: &Command) -> Vec<u16> {
    let own = std::env::vars_os().map(|(name, value)| (name, Some(value)));
    let changes = command.get_envs().map(|(name, value)| (name.to_owned(), value.map(OsStr::to_owned)));
    let entry = |(name, value): (OsString, Option<OsString>)| {
        (name.to_ascii_uppercase(), value.map(|value| [name, value].join(OsStr::new("="))))
    };
    let entries: BTreeMap<_, _> = own.chain(changes).map(entry).collect();
    entries.into_values().flatten().flat_map(wide).chain([0]).collect()
}

//! What a probe does to itself.

use std::fs::{File, OpenOptions};
use std::os::windows::io::{AsHandle, AsRawHandle, IntoRawHandle};
use std::os::windows::process::CommandExt;
use std::process::Command;
use std::sync::OnceLock;
use std::sync::mpsc::{self, Sender};
use std::time::Duration;
use std::{env, io, mem, thread};

use windows_sys::Win32::Foundation::{CloseHandle, HANDLE, HWND, STATUS_CONTROL_C_EXIT};
use windows_sys::Win32::Globalization::CP_UTF8;
use windows_sys::Win32::Storage::FileSystem::{FILE_TYPE_CHAR, FILE_TYPE_PIPE, GetFileType};
use windows_sys::Win32::System::Console::{
    CONSOLE_SCREEN_BUFFER_INFO, CTRL_BREAK_EVENT, CTRL_C_EVENT, GetConsoleMode, GetConsoleScreenBufferInfo,
    GetConsoleWindow, GetStdHandle, STD_ERROR_HANDLE, STD_HANDLE, STD_INPUT_HANDLE, STD_OUTPUT_HANDLE,
    SetConsoleCtrlHandler, SetConsoleOutputCP, SetStdHandle,
};
use windows_sys::Win32::System::LibraryLoader::{GetProcAddress, LOAD_LIBRARY_SEARCH_SYSTEM32, LoadLibraryExW};
use windows_sys::Win32::System::Threading::{
    CREATE_BREAKAWAY_FROM_JOB, CREATE_NEW_PROCESS_GROUP, DETACHED_PROCESS, GetCurrentProcess, TerminateProcess,
};
use windows_sys::core::BOOL;

use super::process::KILLED;
use super::{check, keep_stdio_private, wide};
use crate::model::contract::probes::Placement;
use crate::model::contract::types::{Channel, Signal};
use crate::os::{FileId, Inherited};

/// Set for the parent in between, which starts an orphan and goes. The value is the orphan's creation flags.
const GO_BETWEEN: &str = "SHELL_CONTRACT_GO_BETWEEN";

static CAUGHT: OnceLock<Sender<Signal>> = OnceLock::new();

/// Windows cannot fork, so an orphan's parent is this program once more. In that one, this never returns.
pub fn leave_if_go_between() {
    let Some(flags) = env::var(GO_BETWEEN).ok().and_then(|flags| flags.parse().ok()) else { return };
    keep_stdio_private();
    let start = |program| {
        Command::new(program).args(env::args_os().skip(1)).env_remove(GO_BETWEEN).creation_flags(flags).spawn()
    };
    std::process::exit(env::current_exe().and_then(start).is_err().into());
}

/// There is no signal state to restore or to report.
pub fn restore_inherited() -> Inherited {
    keep_stdio_private();
    Inherited::default()
}

/// Ends this process at an age. One that is suspended is left to its warden's job.
pub fn expire_after(age: Duration) {
    thread::spawn(move || {
        thread::sleep(age);
        die(Signal::Kill);
    });
}

/// The signals that were passed to [`catch`], as they arrive. Call it once, first.
pub fn caught_signals() -> io::Result<impl Iterator<Item = Signal> + Send> {
    let (sender, caught) = mpsc::channel();
    CAUGHT.set(sender).map_err(|_| io::ErrorKind::AlreadyExists)?;
    Ok(caught.into_iter())
}

pub fn catch(signal: Signal) {
    unsafe extern "system" fn on_event(event: u32) -> BOOL {
        let is_interrupt = matches!(event, CTRL_C_EVENT | CTRL_BREAK_EVENT);
        (is_interrupt && CAUGHT.get().is_some_and(|caught| caught.send(Signal::Interrupt).is_ok())).into()
    }
    if signal == Signal::Interrupt {
        // SAFETY: the handler runs on a thread of its own, and only sends on a channel.
        unsafe { SetConsoleCtrlHandler(Some(on_event), 1) };
    }
}

pub fn die(signal: Signal) {
    let code = if signal == Signal::Interrupt { STATUS_CONTROL_C_EXIT.cast_unsigned() } else { KILLED };
    // SAFETY: it ends this process, and runs none of our code.
    unsafe { TerminateProcess(GetCurrentProcess(), code) };
}

/// An unbuffered handle to stdout or stderr.
pub fn output(channel: Channel) -> io::Result<File> {
    let copy = match channel {
        Channel::Stdout => io::stdout().as_handle().try_clone_to_owned(),
        Channel::Stderr => io::stderr().as_handle().try_clone_to_owned(),
    }?;
    if is_console(copy.as_raw_handle()) {
        // SAFETY: the call takes no pointer. A program that writes UTF-8 to a console has to say so.
        unsafe { SetConsoleOutputCP(CP_UTF8) };
    }
    Ok(copy.into())
}

/// No path leads to a stream here, so a shell's `>` copies the handle.
pub fn output_by_path(channel: Channel) -> io::Result<File> {
    output(channel)
}

/// An unbuffered handle to stdin.
pub fn input() -> io::Result<File> {
    io::stdin().as_handle().try_clone_to_owned().map(File::from)
}

/// Stdin, if that is a pipe. The id means something only in this process.
pub fn stdin_id() -> Option<FileId> {
    let stdin = io::stdin().as_raw_handle();
    // SAFETY: the call checks the handle.
    (unsafe { GetFileType(stdin) } == FILE_TYPE_PIPE).then(|| FileId(std::process::id().into(), stdin.addr() as u64))
}

/// Lets go of stdout and stderr, and puts the null device in their place.
pub fn close_output() -> io::Result<()> {
    replace_with_null(&[STD_OUTPUT_HANDLE, STD_ERROR_HANDLE])
}

pub(super) fn close_input() -> io::Result<()> {
    replace_with_null(&[STD_INPUT_HANDLE])
}

fn replace_with_null(streams: &[STD_HANDLE]) -> io::Result<()> {
    // SAFETY: the call only reads a value.
    let mut old: Vec<HANDLE> = streams.iter().map(|&stream| unsafe { GetStdHandle(stream) }).collect();
    for &stream in streams {
        let null = OpenOptions::new().read(true).write(true).open("NUL")?;
        // SAFETY: the new handle is never closed.
        check(unsafe { SetStdHandle(stream, null.into_raw_handle()) })?;
    }
    old.dedup();
    for handle in old {
        // SAFETY: nothing refers to it any more: Rust's stdio asks for the handle at each use.
        unsafe { CloseHandle(handle) };
    }
    Ok(())
}

/// Whether stdin, stdout and stderr are consoles. `is_terminal` asks a pipe for its name, which waits behind
/// another process's read.
pub fn terminals() -> [bool; 3] {
    [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()].map(is_console)
}

fn is_console(handle: HANDLE) -> bool {
    // SAFETY: both calls check the handle, and the second writes one number.
    unsafe { GetFileType(handle) == FILE_TYPE_CHAR && GetConsoleMode(handle, &mut 0) != 0 }
}

pub fn controlling_terminal() -> io::Result<File> {
    OpenOptions::new().read(true).write(true).open("CONOUT$")
}

pub fn keyboard() -> io::Result<File> {
    OpenOptions::new().read(true).write(true).open("CONIN$")
}

/// A console has no foreground group.
pub fn take_terminal() -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Rows times columns of the console on stdout.
pub fn terminal_cells() -> u32 {
    let (stdout, mut screen) = (io::stdout().as_raw_handle(), CONSOLE_SCREEN_BUFFER_INFO::default());
    if is_console(stdout) {
        // SAFETY: the call fills in `screen`, or fails and leaves it.
        unsafe { GetConsoleScreenBufferInfo(stdout, &mut screen) };
    }
    u32::from(screen.dwSize.X.unsigned_abs()) * u32::from(screen.dwSize.Y.unsigned_abs())
}

/// Whether this process's console has a window on the user's screen.
pub fn has_window() -> bool {
    // SAFETY: the call takes nothing.
    is_on_screen(unsafe { GetConsoleWindow() })
}

/// A pseudoconsole has a window that counts as visible and shows nothing. If a terminal shows that console, as
/// Windows Terminal does, the terminal's own window owns it.
fn is_on_screen(window: HWND) -> bool {
    type IsVisible = unsafe extern "system" fn(HWND) -> BOOL;
    type ClassName = unsafe extern "system" fn(HWND, *mut u8, i32) -> i32;
    type Relative = unsafe extern "system" fn(HWND, u32) -> HWND;
    type Found = unsafe extern "system" fn() -> isize;
    const OWNER: u32 = 4;
    if window.is_null() {
        return false;
    }
    let mut class = [0u8; 64];
    // SAFETY: the three functions have these signatures, and `class_name` writes at most `class.len()` bytes.
    unsafe {
        // Linking to this library would slow down the start of every probe.
        let user32 = LoadLibraryExW(wide("user32.dll").as_ptr(), std::ptr::null_mut(), LOAD_LIBRARY_SEARCH_SYSTEM32);
        let found =
            [c"IsWindowVisible", c"GetClassNameA", c"GetWindow"].map(|it| GetProcAddress(user32, it.as_ptr().cast()));
        let [Some(is_visible), Some(class_name), Some(relative)] = found else { return false };
        mem::transmute::<Found, ClassName>(class_name)(window, class.as_mut_ptr(), class.len() as i32);
        if class.starts_with(b"PseudoConsole") {
            return is_on_screen(mem::transmute::<Found, Relative>(relative)(window, OWNER));
        }
        mem::transmute::<Found, IsVisible>(is_visible)(window) != 0
    }
}

/// Starts a child that the probe never waits for. A new session is a new group with no console, which also
/// leaves the runner's job if that allows it.
pub fn spawn(mut command: Command, placement: Placement) -> io::Result<()> {
    let (flags, is_orphan) = match placement {
        Placement::SameGroup => (0, false),
        Placement::NewGroup => (CREATE_NEW_PROCESS_GROUP, false),
        Placement::NewSession => (CREATE_NEW_PROCESS_GROUP | DETACHED_PROCESS, false),
        Placement::Orphan => (0, true),
        Placement::Daemon => (CREATE_NEW_PROCESS_GROUP | DETACHED_PROCESS, true),
    };
    // The child of a process with no console would open one, with a window.
    let flags = if controlling_terminal().is_ok() { flags } else { flags | DETACHED_PROCESS };
    if is_orphan {
        command.env(GO_BETWEEN, flags.to_string());
    }
    let breaks_away = matches!(placement, Placement::NewSession | Placement::Daemon);
    let away = breaks_away.then(|| command.creation_flags(flags | CREATE_BREAKAWAY_FROM_JOB).spawn().ok()).flatten();
    let mut child = away.map_or_else(|| command.creation_flags(flags).spawn(), Ok)?;
    if is_orphan && !child.wait()?.success() {
        return Err(io::Error::other("the orphan could not be started"));
    }
    Ok(())
}

/// Windows has none.
pub fn umask() -> u32 {
    0
}

/// Windows has none that a process inherits.
pub fn limits() -> Vec<(char, u64)> {
    Vec::new()
}

#[cfg(test)]
mod tests {
    use std::ptr::null_mut;

    use windows_sys::Win32::UI::WindowsAndMessaging::{
        CreateWindowExW, DefWindowProcW, RegisterClassW, WNDCLASSW, WS_POPUP, WS_VISIBLE,
    };

    use super::*;

    fn window(class: &str, style: u32, owner: HWND) -> HWND {
        let class = wide(class);
        // SAFETY: the name outlives both calls, and the windows go with the thread.
        let window = unsafe {
            RegisterClassW(&WNDCLASSW {
                lpfnWndProc: Some(DefWindowProcW),
                lpszClassName: class.as_ptr(),
                ..mem::zeroed()
            });
            CreateWindowExW(
                0,
                class.as_ptr(),
                class.as_ptr(),
                WS_POPUP | style,
                0,
                0,
                1,
                1,
                owner,
                null_mut(),
                null_mut(),
                null_mut(),
            )
        };
        assert!(!window.is_null());
        window
    }

    #[test]
    fn a_pseudoconsole_is_on_screen_if_its_terminal_is() {
        let terminals = [window("Terminal", WS_VISIBLE, null_mut()), window("Terminal", 0, null_mut()), null_mut()];
        let shown = terminals.map(|terminal| is_on_screen(window("PseudoConsoleWindow", WS_VISIBLE, terminal)));
        assert_eq!(shown, [true, false, false]);
    }
}

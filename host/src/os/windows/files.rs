//! Owners, links and the spelling of paths.

use std::fs::{self, Metadata, Permissions};
use std::io;
use std::path::{Component, Path, PathBuf, Prefix};

use windows_sys::Win32::Storage::FileSystem::{CreateDirectoryW, GetDiskFreeSpaceExW};

use super::security::{Private, is_own_or_the_systems};
use super::{check, wide};

/// The variable that names the temp folder.
pub const TEMP_VARIABLE: &str = "TMP";
/// The variable that names the folder for caches.
pub const CACHE_VARIABLE: &str = "LOCALAPPDATA";
/// The longest path, in bytes, that a process is sure to be able to start in.
pub const LONGEST_FOLDER: usize = 258;

/// Creates a folder that only this user can enter, and any missing parents.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    // SAFETY: the name and the attributes outlive the call.
    match check(unsafe { CreateDirectoryW(wide(path).as_ptr(), &Private::new()?.0) }) {
        Err(_) if path.is_dir() => Ok(()),
        made => made,
    }
}

/// How much more this user may write to the folder's disk.
pub fn free_bytes(folder: &Path) -> Option<u64> {
    let (mut free, none) = (0, std::ptr::null_mut());
    // SAFETY: the name outlives the call, which writes one number.
    check(unsafe { GetDiskFreeSpaceExW(wide(folder).as_ptr(), &mut free, none, none) }).ok().map(|()| free)
}

/// The cache and the temp folder are in the user's own profile, which is relied on to keep others out.
pub fn is_private(metadata: &Metadata) -> bool {
    !metadata.is_symlink()
}

/// Why another user could have written this, to follow its name. Only the owner is looked at, and not the access list.
pub fn why_others_can_write(path: &Path) -> io::Result<Option<&'static str>> {
    Ok((!is_own_or_the_systems(path)?).then_some("belongs to another user"))
}

/// A file gets its folder's access list, whatever it replaces.
pub fn inherit_access(_: &fs::File, _: &Metadata) {}

/// A file gets its folder's access list, and there is no shared temp folder.
pub fn is_open_to_others(_: &cap_std::fs::Metadata) -> bool {
    false
}

/// Windows has none.
pub fn permission_bits(_: &cap_std::fs::Metadata) -> u32 {
    0
}

/// A new file needs no permissions of its own.
pub fn ordinary_permissions() -> Option<Permissions> {
    None
}

/// Puts this program in scratch. A hard link to it could not be removed while the host runs.
pub fn place_program(program: &Path, name: &Path) -> io::Result<PathBuf> {
    let name = name.with_extension("exe");
    fs::copy(program, &name).map(|_| name)
}

/// Gives a program in scratch another name.
pub fn link_program(program: &Path, name: &Path) -> io::Result<PathBuf> {
    let link = name.with_extension("exe");
    fs::hard_link(program, &link).map(|()| link).or_else(|_| place_program(program, name))
}

/// Makes what a package manager puts on `PATH` for a program: here a batch file, which only a shell can start.
/// The program is in the folder above.
pub fn wrap_program(program: &Path, name: &Path) -> io::Result<()> {
    let program = program.file_name().unwrap_or_default().display();
    fs::write(name.with_extension("cmd"), format!("@\"%~dp0..\\{program}\" %*\r\n"))
}

pub fn allows_programs(_: &Path) -> bool {
    true
}

pub fn write_program(name: &Path, bytes: &[u8]) -> io::Result<PathBuf> {
    std::fs::write(name, bytes).map(|()| name.to_owned())
}

/// No folder is shared with a sandbox here.
pub fn let_others_through(_: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn open_to_all(_: &cap_std::fs::Dir, _: &Path, _: bool) {}

/// It takes Developer Mode, or an administrator.
pub fn link_folder(folder: &Path, name: &Path) -> io::Result<()> {
    std::os::windows::fs::symlink_dir(folder, name)?;
    // Wine reports success, and makes nothing.
    fs::symlink_metadata(name).map(drop)
}

/// Lets this user delete what is in the folder.
#[expect(clippy::permissions_set_readonly_false, reason = "on Windows this clears one attribute, and grants nothing")]
pub fn make_removable(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if let Some(mut permissions) = entry.metadata().ok().filter(|it| !it.is_symlink()).map(|it| it.permissions()) {
            permissions.set_readonly(false);
            let _ = fs::set_permissions(entry.path(), permissions);
        }
    }
}

/// The path with its links resolved, in a form that every program accepts. cmd cannot take one that starts `\\?\`.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    let real = path.canonicalize()?;
    let mut parts = real.components();
    let start = match parts.next() {
        Some(Component::Prefix(prefix)) => match prefix.kind() {
            Prefix::VerbatimDisk(letter) => format!("{}:", char::from(letter)),
            Prefix::VerbatimUNC(server, share) => format!(r"\\{}\{}", server.display(), share.display()),
            _ => return Ok(real),
        },
        _ => return Ok(real),
    };
    Ok(parts.fold(PathBuf::from(start), |path, part| path.join(part)))
}

/// Where this user's caches go.
pub fn cache_folder() -> Option<PathBuf> {
    std::env::var_os(CACHE_VARIABLE).map(PathBuf::from).filter(|path| path.is_absolute())
}

/// A path to a file that is open. Windows has none but its name.
pub fn path_of_open(_file: &std::fs::File, name: &Path) -> PathBuf {
    name.to_owned()
}

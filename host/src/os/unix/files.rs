//! Owners, modes and links.

use std::fs::{self, DirBuilder, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

/// The variable that names the temp folder.
pub const TEMP_VARIABLE: &str = "TMPDIR";
/// The variable that names the folder for caches.
pub const CACHE_VARIABLE: &str = "XDG_CACHE_HOME";
/// The longest path, in bytes, that a process is sure to be able to start in.
pub const LONGEST_FOLDER: usize = libc::PATH_MAX as usize - 1;

/// Creates a folder, and any missing parents, that only this user can enter.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Whether this user owns it and nobody else can write to it.
pub fn is_private(metadata: &Metadata) -> bool {
    metadata.uid() == nix::unistd::geteuid().as_raw() && metadata.mode() & 0o022 == 0
}

/// Why a user other than this one and root could have written this file, link or folder, to follow its name.
#[cfg(not(helper))]
pub fn why_others_can_write(path: &Path) -> io::Result<Option<&'static str>> {
    use nix::unistd::{Group, User, geteuid};
    const STICKY: u32 = 0o1000;
    let metadata = path.symlink_metadata()?;
    // Many systems give each user a group of their own, and make every new file writable by it.
    let is_own_group = || {
        let (user, group) = (User::from_uid(geteuid()).ok()??, Group::from_gid(metadata.gid().into()).ok()??);
        Some(user.gid == group.gid && user.name == group.name && group.mem.iter().all(|member| *member == user.name))
    };
    Ok(match metadata.mode() {
        _ if ![0, geteuid().as_raw()].contains(&metadata.uid()) => Some("belongs to another user"),
        // A link's own mode means nothing, and in a sticky folder nobody can replace another's file.
        mode if metadata.is_symlink() || metadata.is_dir() && mode & STICKY != 0 => None,
        mode if mode & 0o002 != 0 => Some("can be written by every user"),
        mode if mode & 0o020 != 0 && is_own_group() != Some(true) => Some("can be written by its group"),
        _ => None,
    })
}

/// Whether other users may read the file, or enter the folder.
pub fn is_open_to_others(metadata: &cap_std::fs::Metadata) -> bool {
    cap_std::fs::MetadataExt::mode(metadata) & if metadata.is_dir() { 0o001 } else { 0o004 } != 0
}

pub fn permission_bits(metadata: &cap_std::fs::Metadata) -> u32 {
    cap_std::fs::MetadataExt::mode(metadata) & 0o777
}

/// The permissions of a new file that is not a secret. The umask still applies.
pub fn ordinary_permissions() -> Option<Permissions> {
    Some(Permissions::from_mode(0o666))
}

/// Gives a file the mode of the one that it replaces, and its owner and group as far as this user may.
pub fn inherit_access(file: &fs::File, old: &Metadata) {
    let _ = std::os::unix::fs::fchown(file, Some(old.uid()), None);
    let _ = std::os::unix::fs::fchown(file, None, Some(old.gid()));
    // Some file systems have no modes.
    let _ = file.set_permissions(old.permissions());
}

/// Puts this program in scratch. A link runs even where the folder is mounted `noexec`.
pub fn place_program(program: &Path, name: &Path) -> io::Result<PathBuf> {
    link_program(program, name)
}

/// How much more this user may write to the folder's file system.
#[allow(clippy::useless_conversion, reason = "the numbers are narrower on macOS")]
pub fn free_bytes(folder: &Path) -> Option<u64> {
    let system = nix::sys::statvfs::statvfs(folder).ok().filter(|system| system.blocks() > 0)?;
    Some(u64::from(system.blocks_available()).saturating_mul(system.fragment_size().into()))
}

/// False where the folder is mounted `noexec`.
#[cfg(target_os = "linux")]
pub fn allows_programs(folder: &Path) -> bool {
    use nix::sys::statvfs::{FsFlags, statvfs};
    !statvfs(folder).is_ok_and(|it| it.flags().contains(FsFlags::ST_NOEXEC))
}

/// Only the helper needs such a folder, and it runs on Linux alone.
#[cfg(not(target_os = "linux"))]
pub fn allows_programs(_: &Path) -> bool {
    true
}

/// Writes a program that any user may run.
pub fn write_program(name: &Path, bytes: &[u8]) -> io::Result<PathBuf> {
    fs::write(name, bytes)?;
    fs::set_permissions(name, Permissions::from_mode(0o755)).map(|()| name.to_owned())
}

/// Lets other users reach what is in the folder, if they know its name.
pub fn let_others_through(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, Permissions::from_mode(0o711))
}

/// It does nothing to what is another user's.
pub fn open_to_all(dir: &cap_std::fs::Dir, name: &Path, is_folder: bool) {
    let permissions = Permissions::from_mode(if is_folder { 0o777 } else { 0o666 });
    let _ = dir.set_permissions(name, cap_std::fs::Permissions::from_std(permissions));
}

/// Makes what a package manager puts on `PATH` for a program: here a link.
pub fn wrap_program(program: &Path, name: &Path) -> io::Result<()> {
    link_program(program, name).map(drop)
}

/// Gives a program in scratch another name.
pub fn link_program(program: &Path, name: &Path) -> io::Result<PathBuf> {
    std::os::unix::fs::symlink(program, name).map(|()| name.to_owned())
}

pub fn link_folder(folder: &Path, name: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(folder, name)
}

/// Lets this user delete what is in the folder.
pub fn make_removable(folder: &Path) {
    let _ = fs::set_permissions(folder, Permissions::from_mode(0o700));
}

/// The path with its links resolved, in a form that every program accepts.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize()
}

/// A path that leads to this very file, whatever becomes of its name.
pub fn path_of_open(file: &fs::File, _name: &Path) -> PathBuf {
    format!("/dev/fd/{}", std::os::fd::AsRawFd::as_raw_fd(file)).into()
}

/// Where this user's caches go.
pub fn cache_folder() -> Option<PathBuf> {
    let chosen = std::env::var_os(CACHE_VARIABLE).map(PathBuf::from).filter(|path| path.is_absolute());
    chosen.or_else(|| Some(std::env::home_dir()?.join(super::kernel::CACHE_FOLDER)))
}

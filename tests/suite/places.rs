//! Real sites for tests and benchmarks: an ssh server on loopback, a container, and a sandbox made anew for each call.

// The benchmarks use a part of this.
#![allow(dead_code)]

use std::fs;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::support::{tool, wait_until};

const NOBODY: u32 = 65534;

pub struct Place {
    tools: String,
    folder: TempDir,
    /// The command that enters it.
    pub via: String,
    /// Its first process, as this machine numbers it.
    init: Option<u64>,
    servers: Vec<Child>,
}

fn is_root() -> bool {
    nix::unistd::geteuid().is_root()
}

fn open_to_all(folder: &Path) {
    fs::create_dir_all(folder).unwrap();
    fs::set_permissions(folder, fs::Permissions::from_mode(0o777)).unwrap();
}

impl Place {
    fn new() -> Option<Self> {
        let tools = tool("SHELL_CONTRACT_SITES", "sshd, bubblewrap and a static busybox")?;
        let folder = tempfile::Builder::new().prefix("sc-site-").tempdir().unwrap();
        let place = Self { tools, folder, via: String::new(), init: None, servers: Vec::new() };
        open_to_all(&place.temp());
        Some(place)
    }

    fn path(&self, name: &str) -> String {
        self.folder.path().join(name).display().to_string()
    }

    /// The site's /tmp, from outside.
    pub fn temp(&self) -> PathBuf {
        self.path("tmp").into()
    }

    /// Bubblewrap, with a root that has only busybox.
    fn busybox(&self) -> String {
        let root = PathBuf::from(self.path("root"));
        ["bin", "etc", "tmp", "proc", "dev"].iter().for_each(|name| fs::create_dir_all(root.join(name)).unwrap());
        fs::copy(format!("{}/busybox", self.tools), root.join("bin/busybox")).unwrap();
        let applets = Command::new(format!("{}/busybox", self.tools)).arg("--list").output().unwrap().stdout;
        for applet in String::from_utf8(applets).unwrap().lines().filter(|applet| *applet != "busybox") {
            symlink("busybox", root.join("bin").join(applet)).unwrap();
        }
        fs::write(root.join("etc/passwd"), format!("nobody:x:{NOBODY}:{NOBODY}::/:/bin/sh\n")).unwrap();
        fs::write(root.join("etc/group"), format!("nobody:x:{NOBODY}:\n")).unwrap();
        let (tools, root) = (&self.tools, root.display());
        format!("{tools}/bin/bwrap --ro-bind {root} / --proc /proc --dev /dev --unshare-pid --unshare-net")
    }

    /// Starts bubblewrap, which ends with this thread if not before.
    fn start(&mut self, bubblewrap: &str, program: &str) {
        let info = self.path("info");
        let line = format!("exec {bubblewrap} --die-with-parent --info-fd 3 {program} 3>{info}");
        self.servers.push(Command::new("sh").args(["-c", &line]).stdin(Stdio::null()).spawn().unwrap());
        wait_until("bubblewrap has started", || {
            let info = serde_json::from_slice::<serde_json::Value>(&fs::read(&info).unwrap_or_default());
            self.init = info.ok().and_then(|info| info["child-pid"].as_u64());
            self.init.is_some()
        });
    }

    /// Its first process never reaps, and under root its commands run as nobody.
    pub fn container(temp_options: &str) -> Option<Self> {
        let mut place = Self::new()?;
        let bubblewrap = format!("{} {temp_options} {} /tmp --as-pid-1", place.busybox(), place.path("tmp"));
        place.start(&bubblewrap, "/bin/sleep 3600");
        let init = place.init?;
        wait_until("it is set up", || fs::read_to_string(format!("/proc/{init}/comm")).unwrap() == "sleep\n");
        let user = if is_root() { format!("-S {NOBODY} -G {NOBODY}") } else { "-U --preserve-credentials".into() };
        place.via = format!("nsenter -t {init} -m -p -n -r -w {user} /bin/env -i PATH=/bin");
        Some(place)
    }

    /// `via` makes a sandbox anew, and `mount` is the option with which it mounts [`Self::temp`].
    pub fn anew(mount: &str) -> Option<Self> {
        let mut place = Self::new()?;
        fs::set_permissions(place.folder.path(), fs::Permissions::from_mode(0o755)).unwrap();
        let (shared, parent) = (place.path("tmp"), place.folder.path().display().to_string());
        let mounted =
            if mount.is_empty() { String::new() } else { format!("--dir {parent} {mount} {shared} {shared}") };
        let user = if is_root() { "/bin/su nobody -c" } else { "" };
        place.via = format!("{} --tmpfs /tmp {mounted} --clearenv --setenv PATH /bin {user}", place.busybox());
        Some(place)
    }

    /// The server has its own accounts and /tmp, and a first process that never reaps. All clients share one connection.
    pub fn ssh() -> Option<Self> {
        let mut place = Self::new()?;
        let (tools, own) = (place.tools.clone(), place.folder.path().display().to_string());
        for key in ["host", "user"] {
            let arguments = ["-q", "-t", "ed25519", "-N", "", "-f", &place.path(key)];
            assert!(Command::new(format!("{tools}/bin/ssh-keygen")).args(arguments).status().unwrap().success());
        }
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap().port();
        let server = format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey /mnt/host\nAuthorizedKeysFile /mnt/user.pub\nStrictModes no\n\
             PidFile none\nMaxSessions 500\nMaxStartups 500\nLogLevel QUIET\n"
        );
        let client = format!(
            "Host box\nHostName 127.0.0.1\nPort {port}\nUser guest\nIdentityFile {own}/user\nIdentitiesOnly yes\n\
             IdentityAgent none\nStrictHostKeyChecking no\nUserKnownHostsFile /dev/null\nLogLevel ERROR\n\
             ControlPath {own}/master\n"
        );
        for (name, text) in
            [("sshd_config", server), ("config", client), ("passwd", "guest:x:1000:1000::/:/bin/sh\n".into())]
        {
            fs::write(place.path(name), text).unwrap();
        }
        let bubblewrap = format!(
            "{tools}/bin/bwrap --ro-bind / / --proc /proc --dev /dev --unshare-pid --unshare-user --uid 1000 --gid 1000 --as-pid-1 \
             --ro-bind {own} /mnt --ro-bind {own}/passwd /etc/passwd --bind {own}/tmp /tmp --ro-bind {tools} {tools}"
        );
        place.start(&bubblewrap, &format!("sh -c '{tools}/bin/sshd -D -e -f /mnt/sshd_config & exec /bin/sleep 3600'"));
        wait_until("sshd listens", || TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok());
        let mut master = Command::new(format!("{tools}/bin/ssh"));
        place
            .servers
            .push(master.args(["-F", &place.path("config"), "-M", "-N", "box"]).stderr(Stdio::null()).spawn().unwrap());
        wait_until("ssh has connected", || Path::new(&place.path("master")).exists());
        place.via = place.ssh_with("");
        Some(place)
    }

    pub fn ssh_with(&self, options: &str) -> String {
        format!("{}/bin/ssh -F {} {options} box", self.tools, self.path("config"))
    }

    /// The commands of the live processes at the site, but for its own servers.
    pub fn processes(&self) -> Vec<String> {
        let namespace = |process: &Path| process.join("ns/pid").read_link().ok();
        let own = self.init.and_then(|init| namespace(format!("/proc/{init}").as_ref()));
        let all = fs::read_dir("/proc").unwrap().map(|entry| entry.unwrap().path());
        let inside = all.filter(|process| own.is_some() && namespace(process) == own);
        let commands = inside.filter_map(|process| fs::read_to_string(process.join("cmdline")).ok());
        let is_servers = |command: &str| command.contains("sshd") || command.starts_with("/bin/sleep");
        commands.filter(|command| !command.is_empty() && !is_servers(command)).map(|it| it.replace('\0', " ")).collect()
    }

    /// What is in the site's /tmp. If the checkout is under this machine's, the tools' mount point is there too.
    pub fn files(&self) -> Vec<PathBuf> {
        let is_mount_point =
            |entry: &fs::DirEntry| Path::new(&self.tools).starts_with(Path::new("/tmp").join(entry.file_name()));
        let entries = fs::read_dir(self.temp()).unwrap().map(Result::unwrap);
        entries.filter(|entry| !is_mount_point(entry)).map(|entry| entry.path()).collect()
    }

    pub fn leftovers(&self) -> Vec<String> {
        let files = self.files().into_iter().map(|file| file.display().to_string());
        self.processes().into_iter().chain(files).collect()
    }

    /// Ends the site with all that runs there.
    pub fn end(&mut self) {
        for mut server in self.servers.drain(..) {
            let _ = server.kill();
            let _ = server.wait();
        }
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.end();
    }
}

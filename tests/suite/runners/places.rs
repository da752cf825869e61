//! A real sshd and a real podman, each set up in a throwaway directory. Both need root.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

fn sh(script: &str, dir: &Path, environment: &[(String, String)]) -> String {
    let mut shell = Command::new("sh");
    shell
        .args(["-ec", script])
        .current_dir(dir)
        .envs(environment.to_vec());
    let output = shell.output().unwrap();
    assert!(output.status.success(), "{script}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// On loopback, with keys of its own. The hosts `box` and `twin` are known, and `stranger` is not.
///
/// What it has in its directory for tasks is not at that path on this side, so whatever looks at
/// this machine's disk in its place finds nothing.
pub struct Sshd {
    server: Option<Child>,
    pub port: u16,
    dir: TempDir,
}

impl Sshd {
    /// `home` is that of its sessions.
    pub fn start(home: &Path) -> Self {
        let dir = TempDir::new().unwrap();
        let free = TcpListener::bind("127.0.0.1:0").and_then(|it| it.local_addr());
        let (port, at, home) = (free.unwrap().port(), dir.path().display(), home.display());
        let set_up = format!(
            r#"mkdir -p /run/sshd far near
            for key in host user; do ssh-keygen -q -t ed25519 -N '' -f $key; done
            echo "known $(cat host.pub)" >known
            printf '%s\n' 'ListenAddress 127.0.0.1:{port}' 'HostKey {at}/host' 'AuthorizedKeysFile {at}/user.pub' \
              'StrictModes no' 'PidFile none' 'PermitUserRC no' 'SetEnv HOME={home}' >server
            printf '%s\n' 'Host box twin' 'HostKeyAlias known' 'Host *' 'HostName 127.0.0.1' 'Port {port}' \
              'IdentityFile {at}/user' 'UserKnownHostsFile {at}/known' >client"#
        );
        sh(&set_up, dir.path(), &[]);
        let mut sshd = Self {
            server: None,
            port,
            dir,
        };
        sshd.listen();
        sshd
    }

    pub fn listen(&mut self) {
        let serve = r#"mount --bind near far && exec /usr/sbin/sshd -D -f "$PWD/server""#;
        let mut server = Command::new("unshare");
        server
            .args(["--mount", "sh", "-c", serve])
            .current_dir(&self.dir)
            .stdin(Stdio::null());
        let server = self.server.insert(server.spawn().unwrap());
        while TcpStream::connect(("127.0.0.1", self.port)).is_err() {
            assert_eq!(server.try_wait().unwrap(), None, "sshd has ended");
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
    }

    /// For `ssh`, to find it.
    pub fn options(&self) -> Vec<String> {
        vec![
            "-F".to_owned(),
            self.dir.path().join("client").display().to_string(),
        ]
    }

    /// The keys of a runner.
    pub fn settings(&self, hosts: &[&str]) -> String {
        let dir = self.dir.path().join("far/it's \"far\" away");
        format!(
            "kind = 'ssh'\nhosts = {hosts:?}\nargs = {:?}\ndir = {dir:?}",
            self.options()
        )
    }

    /// Where this side finds what is at `path` over there.
    pub fn near(&self, path: &Path) -> PathBuf {
        let inside = path.strip_prefix(self.dir.path().join("far")).unwrap();
        self.dir.path().join("near").join(inside)
    }

    /// Kills the server's end of every connection.
    pub fn cut_links(&self) {
        for pid in self.server.iter().map(Child::id) {
            let children = fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).unwrap();
            let children = children
                .split_whitespace()
                .filter_map(|it| Pid::from_raw(it.parse().ok()?));
            children.for_each(|child| kill_process(child, Signal::KILL).unwrap_or_default());
        }
    }

    pub fn stop(&mut self) {
        self.cut_links();
        if let Some(mut server) = self.server.take() {
            server.kill().and_then(|()| server.wait()).unwrap();
        }
    }
}

impl Drop for Sshd {
    fn drop(&mut self) {
        self.stop();
    }
}

/// With storage of its own. No registry is at hand, so its image `localhost/base` is nothing but
/// links into `/usr`, which is mounted.
pub struct Podman {
    /// What tells `podman` of that storage.
    pub environment: Vec<(String, String)>,
    dir: TempDir,
    /// Its path has to be short.
    _state: TempDir,
}

impl Podman {
    pub fn new() -> Self {
        let (dir, state) = (TempDir::new().unwrap(), TempDir::new_in("/run").unwrap());
        let (at, state_at) = (dir.path().display(), state.path().display());
        // Its usual locks are in shared memory, where two stores would wait for each other.
        let files = [
            (
                "CONTAINERS_CONF",
                format!(
                    "[engine]\nruntime = 'runc'\ntmp_dir = '{state_at}/tmp'\nevents_logger = 'none'\nlock_type = 'file'\n\
                 [containers]\ndefault_ulimits = ['nofile=1024:1024', 'nproc=1024:1024']"
                ),
            ),
            (
                "CONTAINERS_STORAGE_CONF",
                format!(
                    "[storage]\ndriver = 'vfs'\ngraphroot = '{at}/images'\nrunroot = '{state_at}/run'"
                ),
            ),
        ];
        let environment = files.map(|(name, text)| {
            fs::write(dir.path().join(name), text).unwrap();
            (name.to_owned(), format!("{at}/{name}"))
        });
        let podman = Self {
            environment: environment.into(),
            dir,
            _state: state,
        };
        podman.sh("mkdir -p root/etc root/tmp; chmod 1777 root/tmp
            for dir in bin lib lib64 sbin; do ln -s usr/$dir root/$dir; done
            tar -C root -c . | podman import -q - localhost/base");
        podman
    }

    pub fn sh(&self, script: &str) -> String {
        sh(script, self.dir.path(), &self.environment)
    }

    /// The keys of a runner, but for its image. The container also sees `shared`.
    pub fn settings(&self, network: &str, shared: &[&Path]) -> String {
        let mounts: Vec<_> = [Path::new("/usr:ro")]
            .iter()
            .chain(shared)
            .copied()
            .collect();
        format!("engine = 'podman'\nnetwork = '{network}'\nmounts = {mounts:?}")
    }

    pub fn containers(&self) -> usize {
        self.sh("podman ps --all --quiet").lines().count()
    }
}

impl Drop for Podman {
    fn drop(&mut self) {
        self.sh("podman rm --all --force --time 0 || :");
        // A `podman run` that is still tidying up would hang for ever once its storage is gone.
        let (name, file) = &self.environment[0];
        let ours = format!("{name}={file}\0");
        for process in fs::read_dir("/proc").unwrap().flatten() {
            let read = |file| fs::read_to_string(process.path().join(file)).unwrap_or_default();
            if read("comm") == "podman\n"
                && read("environ").contains(&ours)
                && let Some(pid) = process
                    .file_name()
                    .to_string_lossy()
                    .parse()
                    .ok()
                    .and_then(Pid::from_raw)
            {
                kill_process(pid, Signal::KILL).ok();
            }
        }
    }
}

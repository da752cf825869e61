//! The user's own ssh client and configuration, over one connection that all our processes share.

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;

use uuid::Uuid;

/// Nobody is there to answer a prompt, a dead link must be noticed, and what the user has set up
/// for their own logins to that host must not come with ours.
const OPTIONS: [&str; 9] = [
    "BatchMode=yes",
    "ConnectTimeout=15",
    "ServerAliveInterval=10",
    "RemoteCommand=none",
    "ClearAllForwardings=yes",
    "ForwardAgent=no",
    "ForwardX11=no",
    "ControlMaster=auto",
    "ControlPersist=30",
];

/// The command up to the destination. Of two values for an option ssh takes the first, so the
/// runner's own `options` win.
pub(super) fn client(host: &str, options: &[String], flags: &[&str]) -> io::Result<Vec<String>> {
    let socket = format!("ControlPath={}", socket_for(host, options)?.display());
    let ours = OPTIONS.into_iter().chain([socket.as_str()]);
    let argv = ["ssh"]
        .into_iter()
        .chain(options.iter().map(String::as_str))
        .chain(ours.flat_map(|option| ["-o", option]))
        .chain(flags.iter().copied())
        .chain(["--", host]);
    Ok(argv.map(str::to_owned).collect())
}

/// In `/tmp`, since the path of a socket has to be short. ssh itself fills in `%C` from the host,
/// port and user that the name stands for now.
fn socket_for(host: &str, options: &[String]) -> io::Result<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    let dir = PathBuf::from(format!("/tmp/agent-tui-ssh-{user}"));
    DirBuilder::new().recursive(true).mode(0o700).create(&dir)?;
    let found = dir.symlink_metadata()?;
    if !found.is_dir() || found.uid() != user || found.mode() & 0o077 != 0 {
        let message = format!("{} is not yours alone; remove it", dir.display());
        return Err(io::Error::other(message));
    }
    let route = Uuid::new_v5(
        &Uuid::NAMESPACE_OID,
        format!("{host} {options:?}").as_bytes(),
    );
    Ok(dir.join(format!("{:.8}%C", route.simple().to_string())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_keys_and_display_are_lent_only_if_the_runner_says_so() {
        let config = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&config, "ForwardAgent yes\nForwardX11 yes").unwrap();
        let settings = |options: &[&str]| {
            let options = [&["-F", config.path().to_str().unwrap()], options].concat();
            let options: Vec<_> = options.into_iter().map(str::to_owned).collect();
            // It prints them, and does not connect.
            let argv = client("localhost", &options, &["-G"]).unwrap();
            let output = std::process::Command::new("ssh").args(&argv[1..]).output();
            String::from_utf8(output.unwrap().stdout).unwrap()
        };
        let usual = settings(&[]);
        assert!(usual.contains("forwardagent no") && usual.contains("forwardx11 no"));
        assert!(settings(&["-A"]).contains("forwardagent yes"));
    }
}

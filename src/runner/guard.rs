//! Ends what this process started if it is killed, so that no agent works for nobody.
//!
//! The guard is a shell that waits on a pipe from us. Being another program, it outlives a
//! `killall` of ours. If the pipe closes with no word of farewell, it runs us again to sweep up.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard};

use uuid::Uuid;

use super::locked;
use super::tree::{self, Tree};

/// There is one for the process, whatever starts a child.
static POST: Mutex<Option<Post>> = Mutex::new(None);

struct Post {
    sweep: Vec<OsString>,
    token: String,
    shell: Option<Child>,
}

/// While it lives, all that is started is guarded. It costs nothing until something is.
pub struct Guard(());

impl Guard {
    /// This program, given `subcommand` and a token, must call [`Guard::sweep`] with the token.
    pub fn post(subcommand: &str) -> io::Result<Self> {
        let token = Uuid::new_v4().to_string();
        let program = std::env::current_exe()?.into();
        *post() = Some(Post {
            sweep: vec![program, subcommand.into(), token.clone().into()],
            token,
            shell: None,
        });
        Ok(Self(()))
    }

    pub fn sweep(token: &str) {
        Tree::marked(tree::OWNER, token).end_orphans();
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        if let Some(mut shell) = post().take().and_then(|post| post.shell) {
            shell.stdin.take().map(|mut pipe| pipe.write_all(b"\n"));
            shell.wait().ok();
        }
    }
}

/// What a child needs in its environment to be swept up, if there is a guard.
pub(super) fn marker() -> io::Result<Option<(&'static str, String)>> {
    let mut post = post();
    let Some(post) = post.as_mut() else {
        return Ok(None);
    };
    let is_waiting = |shell: &mut Child| shell.try_wait().is_ok_and(|end| end.is_none());
    if !post.shell.as_mut().is_some_and(is_waiting) {
        let shell = Command::new("/bin/sh")
            .args(["-c", r#"read -r _ || exec "$@""#, "guard"])
            .args(&post.sweep)
            .current_dir("/")
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        post.shell = Some(shell);
    }
    Ok(Some((tree::OWNER, post.token.clone())))
}

fn post() -> MutexGuard<'static, Option<Post>> {
    locked(&POST)
}

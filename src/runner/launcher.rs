//! Lets a process give the shell its prompt back and go on working.
//!
//! A shell waits for the process that it started, so that one only starts the real one, passes
//! signals on, and exits when told to. They share a process group, so job control moves both.

use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use rustix::process::{Pid, Signal, getpid, kill_process, setsid};
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};
use rustix::termios::{OptionalActions, tcgetattr, tcsetattr};
use tokio::io::AsyncReadExt;

use super::{StopSignals, tree};

/// The name under which the real process is started, which tells it what it is.
const REAL_NAME: &str = "agent-tui-manager";

/// The real process's hold on the one that the shell waits for.
pub struct Launcher {
    line: UnixStream,
    is_released: Arc<AtomicBool>,
}

impl Launcher {
    /// Returns only in the real process. If that is killed with the terminal in raw mode, the
    /// launcher restores it and calls `tidy_terminal`.
    pub fn split(tidy_terminal: fn()) -> io::Result<Self> {
        if std::env::args_os()
            .next()
            .is_some_and(|name| name == REAL_NAME)
        {
            return Self::attach();
        }
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_io()
            .build()?;
        std::process::exit(runtime.block_on(stand_in(tidy_terminal))?)
    }

    /// Stdin is the one descriptor that can be inherited without `unsafe`, so the line to the
    /// launcher arrives in its place, and the real stdin over that line.
    fn attach() -> io::Result<Self> {
        let line = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
        dup2_stdin(receive_descriptor(&line)?)?;
        let is_released = Arc::new(AtomicBool::new(false));
        let (mut watched, is_expected) = (line.try_clone()?, is_released.clone());
        // SIGKILL is the one signal that the launcher cannot pass on.
        std::thread::Builder::new().spawn(move || {
            watched.read_to_end(&mut Vec::new()).ok();
            if !is_expected.load(Ordering::SeqCst) {
                kill_process(getpid(), Signal::KILL).ok();
            }
        })?;
        Ok(Self { line, is_released })
    }

    /// Ends the launcher with this status. We go on with no terminal and no pipes to the caller.
    pub fn release(mut self, status: u8) -> io::Result<()> {
        self.is_released.store(true, Ordering::SeqCst);
        let nothing = File::options().read(true).write(true).open("/dev/null")?;
        setsid()?;
        dup2_stdin(&nothing)?;
        dup2_stdout(&nothing)?;
        dup2_stderr(&nothing)?;
        self.line.write_all(&[status])
    }
}

async fn stand_in(tidy_terminal: fn()) -> io::Result<i32> {
    let mut signals = StopSignals::listen()?;
    let terminal = tcgetattr(io::stdin()).ok();
    let (line, theirs) = UnixStream::pair()?;
    send_descriptor(&line, io::stdin())?;
    let mut command = tokio::process::Command::new(std::env::current_exe()?);
    command
        .arg0(REAL_NAME)
        .args(std::env::args_os().skip(1))
        .stdin(OwnedFd::from(theirs));
    // Work that an agent leaves running through us is not that agent's to take with it.
    for marker in tree::MARKERS {
        command.env_remove(marker);
    }
    let mut real = command.spawn()?;
    let pid = real.id().and_then(|pid| Pid::from_raw(pid.cast_signed()));
    line.set_nonblocking(true)?;
    let mut line = tokio::net::UnixStream::from_std(line)?;

    let status = loop {
        tokio::select! {
            biased;
            Ok(status) = line.read_u8() => return Ok(status.into()),
            status = real.wait() => break status?,
            signal = signals.recv() => {
                let signal = Signal::from_named_raw(signal.as_raw_value());
                if let (Some(pid), Some(signal)) = (pid, signal) {
                    kill_process(pid, signal).ok();
                }
            }
        }
    };
    let Some(signal) = status.signal() else {
        return Ok(status.code().unwrap_or(1));
    };
    if let (Some(before), Ok(now)) = (terminal, tcgetattr(io::stdin()))
        && before.local_modes != now.local_modes
    {
        tcsetattr(io::stdin(), OptionalActions::Flush, &before).ok();
        tidy_terminal();
    }
    Ok(128 + signal)
}

fn send_descriptor(line: &UnixStream, file: impl AsFd) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let (mut rights, files) = (SendAncillaryBuffer::new(&mut space), [file.as_fd()]);
    rights.push(SendAncillaryMessage::ScmRights(&files));
    sendmsg(line, &[IoSlice::new(&[0])], &mut rights, SendFlags::empty())?;
    Ok(())
}

fn receive_descriptor(line: &UnixStream) -> io::Result<OwnedFd> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut rights = RecvAncillaryBuffer::new(&mut space);
    recvmsg(
        line,
        &mut [IoSliceMut::new(&mut [0])],
        &mut rights,
        RecvFlags::empty(),
    )?;
    let file = rights.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut files) => files.next(),
        _ => None,
    });
    file.ok_or_else(|| io::Error::other("the launcher sent no stdin"))
}

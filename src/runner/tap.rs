//! A program's output, which can be left to gather in its pipe.

use std::io;
use std::os::fd::OwnedFd;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, ReadBuf};
use tokio::net::unix::pipe::Receiver;
use tokio::process::ChildStdout;
use tokio::time::{Instant, Sleep, sleep};

use crate::model::Pace;

/// Well under what a pipe holds, so that the program never has to wait for us.
const GATHERED_BYTES: u32 = 12 * 1024;
/// The timer has no finer grain.
const SHORTEST_REST: Duration = Duration::from_millis(1);

pub struct Tap {
    pipe: OwnedFd,
    /// Gone during a rest: even unread, a watched pipe wakes us for each write.
    watched: Option<Receiver>,
    rest: Option<Pin<Box<Sleep>>>,
    pace: Pace,
    /// When a rest was last considered, and the bytes read since.
    flow: (Instant, usize),
}

impl Tap {
    pub fn new(output: ChildStdout) -> io::Result<Self> {
        Ok(Self {
            pipe: output.into_owned_fd()?,
            watched: None,
            rest: None,
            pace: Pace::default(),
            flow: (Instant::now(), 0),
        })
    }

    /// For when what was just read is part of a stream: the next read waits for more of it.
    pub fn rest(&mut self) {
        let now = Instant::now();
        let (since, bytes) = std::mem::replace(&mut self.flow, (now, 0));
        let to_gather = ((now - since) * GATHERED_BYTES).checked_div(bytes as u32);
        let wait = self.pace.step(now.into_std());
        let wait = wait.min(to_gather.unwrap_or_default());
        if wait >= SHORTEST_REST {
            (self.watched, self.rest) = (None, Some(Box::pin(sleep(wait))));
        }
    }

    pub fn end_rest(&mut self) {
        self.rest = None;
    }
}

impl AsyncRead for Tap {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let tap = self.get_mut();
        if let Some(rest) = &mut tap.rest {
            ready!(rest.as_mut().poll(context));
            tap.rest = None;
        }
        let watched = match &mut tap.watched {
            Some(watched) => watched,
            unwatched => unwatched.insert(Receiver::from_owned_fd(tap.pipe.try_clone()?)?),
        };
        let before = buffer.filled().len();
        ready!(Pin::new(watched).poll_read(context, buffer))?;
        tap.flow.1 += buffer.filled().len() - before;
        Poll::Ready(Ok(()))
    }
}

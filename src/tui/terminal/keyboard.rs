//! Reads the terminal, and tells the decoder of the pauses.

use std::io;
use std::os::fd::AsFd;

use tokio::io::Interest;
use tokio::net::unix::pipe;
use tokio::time::{Instant, timeout_at};

use super::{Decoder, Input};

const READ_BYTES: usize = 4096;

pub struct Keyboard {
    stdin: pipe::Receiver,
    decoder: Decoder,
    /// When, if nothing more has come, there has been a pause.
    pause_at: Instant,
}

impl Keyboard {
    pub fn new() -> io::Result<Self> {
        let stdin = io::stdin().as_fd().try_clone_to_owned()?;
        Ok(Self {
            stdin: pipe::Receiver::from_owned_fd_unchecked(stdin)?,
            decoder: Decoder::default(),
            pause_at: Instant::now(),
        })
    }

    /// An error means that the terminal is gone. Dropping the future loses nothing.
    pub async fn read(&mut self) -> io::Result<Vec<Input>> {
        let mut bytes = [0; READ_BYTES];
        let count = if self.decoder.awaits_more() {
            match timeout_at(self.pause_at, self.read_some(&mut bytes)).await {
                Ok(count) => count?,
                // It may be we who paused, and not the terminal.
                Err(_) if self.unread()? > 0 => rustix::io::read(&self.stdin, &mut bytes)?,
                Err(_) => return Ok(self.decoder.pause()),
            }
        } else {
            let count = self.read_some(&mut bytes).await?;
            if Instant::now() > self.pause_at {
                // It holds nothing, so nothing comes of this.
                self.decoder.pause();
            }
            count
        };
        let inputs = self.decoder.feed(&bytes[..count]);
        self.pause_at = Instant::now() + self.decoder.patience();
        Ok(inputs)
    }

    /// Stdin stays blocking, as the shell shares it, so we read only what is there.
    async fn read_some(&self, bytes: &mut [u8]) -> io::Result<usize> {
        loop {
            let readiness = self.stdin.ready(Interest::READABLE).await?;
            let read = self.stdin.try_io(|| match self.unread()? {
                0 if readiness.is_read_closed() => Err(io::ErrorKind::UnexpectedEof.into()),
                0 => Err(io::ErrorKind::WouldBlock.into()),
                _ => Ok(rustix::io::read(&self.stdin, &mut *bytes)?),
            });
            match read {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                read => return read,
            }
        }
    }

    fn unread(&self) -> io::Result<u64> {
        Ok(rustix::io::ioctl_fionread(&self.stdin)?)
    }
}

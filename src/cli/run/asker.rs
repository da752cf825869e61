//! Puts a run's requests to the terminal, or denies them if there is none.

use std::io::{self, IsTerminal};
use std::os::fd::AsFd;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tokio::net::unix::pipe;

use crate::cli::{asking, console};
use crate::model::{Answer, Command, Decider, RequestId, Task};
use crate::session::Manager;

/// The most that a terminal hands over as one line.
const LINE_BYTES: usize = 4096;

pub struct Asker<'a> {
    manager: &'a Manager,
    terminal: Option<pipe::Receiver>,
    asked: Option<RequestId>,
}

pub enum Typed {
    Line(String),
    /// The user has nothing more to say.
    End,
    TerminalGone,
}

impl<'a> Asker<'a> {
    pub fn new(manager: &'a Manager, may_read_stdin: bool) -> io::Result<Self> {
        let can_ask = may_read_stdin && io::stdin().is_terminal();
        let watch =
            || pipe::Receiver::from_owned_fd_unchecked(io::stdin().as_fd().try_clone_to_owned()?);
        Ok(Self {
            manager,
            terminal: can_ask.then(watch).transpose()?,
            asked: None,
        })
    }

    /// Sees to the oldest request, once.
    pub async fn ask(&mut self, task: &Task) {
        let Some(request) = task.requests.first() else {
            self.asked = None;
            return;
        };
        if self.asked.replace(request.id.clone()).as_ref() == Some(&request.id) {
            return;
        }
        if self.terminal.is_some() {
            // What was typed before the question was shown is no answer to it.
            rustix::termios::tcflush(io::stdin(), rustix::termios::QueueSelector::IFlush).ok();
            console::note(&asking::prompt(task, request));
        } else {
            console::note(&asking::unanswered(task, request));
            self.answer(task, Answer::Deny { reason: None }, Decider::Policy)
                .await;
        }
    }

    /// Reads only while a question is open, and never blocks: what else is typed is the shell's.
    pub async fn typed(&self) -> Typed {
        let (Some(terminal), Some(_)) = (&self.terminal, &self.asked) else {
            return std::future::pending().await;
        };
        let mut line = [0; LINE_BYTES];
        let read = loop {
            let read = terminal.readable().await.and_then(|()| {
                terminal.try_io(|| {
                    match poll(
                        &mut [PollFd::new(terminal, PollFlags::IN)],
                        Some(&Timespec::default()),
                    )? {
                        0 => Err(io::ErrorKind::WouldBlock.into()),
                        _ => Ok(rustix::io::read(terminal, &mut line)?),
                    }
                })
            });
            if !read
                .as_ref()
                .is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
            {
                break read;
            }
        };
        match read {
            Ok(count @ 1..) => Typed::Line(String::from_utf8_lossy(&line[..count]).into_owned()),
            Ok(0) if io::stdin().is_terminal() => Typed::End,
            _ => Typed::TerminalGone,
        }
    }

    pub async fn on_line(&self, task: &Task, line: &str) {
        let mut requests = task.requests.iter();
        let request = requests.find(|request| Some(&request.id) == self.asked.as_ref());
        match request.map(|request| asking::answer(&request.ask, line)) {
            Some(Some(answer)) => self.answer(task, answer, Decider::User).await,
            Some(None) => console::note("That is not an answer. Try again."),
            None => {}
        }
    }

    pub fn stop_asking(&mut self) {
        (self.terminal, self.asked) = (None, None);
    }

    async fn answer(&self, task: &Task, answer: Answer, by: Decider) {
        if let Some(request) = self.asked.clone()
            && let Err(refusal) = self
                .manager
                .send(
                    &task.id,
                    Command::Answer {
                        request,
                        answer,
                        by,
                    },
                )
                .await
        {
            console::warn(&refusal.message);
        }
    }
}

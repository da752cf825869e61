//! Gets a task's place ready, in plain view, before anything else of a launch looks at it.

use tokio::sync::mpsc;
use tokio::task::{JoinSet, spawn_blocking};

use super::Actor;
use crate::agent::{Report, retry};
use crate::model::{
    EventKind, Failure, FailureCode, ItemId, Level, Process, Tool, ToolKind, ToolStatus,
};
use crate::runner::{Invocation, Place};
use crate::session::Consent;
use crate::session::placing::{BUILD_LIMIT, unusable};
use crate::workspace::{Progress, Script};

const NEWS_WAITING: usize = 16;

/// Dropping it ends the build, or the wait for another attempt.
pub(super) struct Arrival {
    place: Place,
    /// For the launch that follows.
    consent: Option<Consent>,
    news: mpsc::Receiver<News>,
    _work: JoinSet<()>,
}

pub(super) enum News {
    Event(Box<EventKind>),
    Ended(Result<(), Failure>),
}

pub(super) async fn news(arrival: &mut Option<Arrival>) -> News {
    if let Some(arrival) = arrival
        && let Some(news) = arrival.news.recv().await
    {
        return news;
    }
    std::future::pending().await
}

impl Actor<'_> {
    /// This machine needs no getting ready.
    pub(super) fn arrive_and_launch(&mut self, consent: Option<Consent>) {
        let task = self.machine.task();
        let place = self.shared.place(task);
        if place == Place::HOST {
            return self.launch(consent);
        }
        let agent = self.shared.config.agents.get(&task.identity.agent);
        let attempts = agent.map_or(1, |agent| agent.limits.connect_attempts);
        let ((outlet, news), mut work) = (mpsc::channel(NEWS_WAITING), JoinSet::new());
        let journey = Journey {
            place: place.clone(),
            outlet,
        };
        work.spawn(async move {
            let ended = journey.make(attempts).await;
            journey.outlet.send(News::Ended(ended)).await.ok();
        });
        self.arrival = Some(Arrival {
            place,
            consent,
            news,
            _work: work,
        });
    }

    pub(super) fn on_arrival(&mut self, news: News) {
        match news {
            News::Event(kind) => {
                self.machine().record(*kind);
                self.on_reports(Some(Vec::new()));
            }
            News::Ended(Ok(())) => {
                if let Some(Arrival { place, consent, .. }) = self.arrival.take() {
                    self.machine().surround(|around| around.place = place);
                    self.launch(consent);
                }
            }
            News::Ended(Err(failure)) => {
                self.machine().on_report(Report::Lost(failure));
                self.on_reports(None);
            }
        }
    }

    pub(super) fn end_abandoned_arrival(&mut self) {
        let is_starting = self.machine.task().process == Process::Starting;
        self.arrival.take_if(|_| !is_starting);
    }
}

struct Journey {
    place: Place,
    outlet: mpsc::Sender<News>,
}

impl Journey {
    async fn make(&self, attempts: u32) -> Result<(), Failure> {
        let place = self.place.clone();
        let groundwork = spawn_blocking(move || place.groundwork()).await;
        let groundwork = groundwork.map_err(Into::into).flatten();
        if let Some(build) = groundwork.map_err(|error| self.unusable(error))? {
            self.build(&build).await?;
        }
        for attempt in 2.. {
            let Err(error) = self.place.reach().await else {
                break;
            };
            if attempt > attempts || !retry::is_broken_link(&error.to_string()) {
                return Err(self.unusable(error));
            }
            let text = format!("Attempt {attempt} of {attempts} follows: {error}.");
            let level = Level::Warning;
            self.tell(EventKind::Notice { level, text }).await;
            tokio::time::sleep(retry::DELAY).await;
        }
        Ok(())
    }

    async fn build(&self, build: &Invocation) -> Result<(), Failure> {
        let script = Script::start(&Place::HOST, build, BUILD_LIMIT);
        let mut script = script.map_err(|error| self.unusable(error))?;
        let command = build.argv()[..2].join(" ");
        let tool = Tool::new("image", ToolKind::Other, &command);
        let id = ItemId::random();
        let status = |status| EventKind::ToolStatus {
            id: id.clone(),
            status,
        };
        self.tell(EventKind::ToolStarted {
            id: id.clone(),
            tool,
        })
        .await;
        self.tell(status(ToolStatus::Running)).await;
        let ended = loop {
            match script.next().await {
                Progress::Output(text) => {
                    self.tell(EventKind::TextDelta {
                        id: id.clone(),
                        text,
                    })
                    .await
                }
                Progress::Ended(ended) => break ended,
            }
        };
        let Err(how) = ended else {
            self.tell(status(ToolStatus::Completed)).await;
            return Ok(());
        };
        self.tell(status(ToolStatus::Failed)).await;
        let last_line = script
            .tail()
            .trim_end()
            .lines()
            .next_back()
            .unwrap_or_default();
        let message = format!("The runner {} has no image.", self.place);
        Err(Failure::new(FailureCode::AgentUnavailable, message)
            .caused_by(&format!("`{command}` {how}: {last_line}"))
            .remedied_by("Mend its `image` or `dockerfile`, then send again."))
    }

    async fn tell(&self, kind: EventKind) {
        self.outlet.send(News::Event(kind.into())).await.ok();
    }

    fn unusable(&self, error: std::io::Error) -> Failure {
        let refusal = unusable(&self.place)(error);
        Failure::new(FailureCode::AgentUnavailable, refusal.message)
            .remedied_by("Send again once it works. `agent-tui doctor` checks it.")
    }
}

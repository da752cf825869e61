//! Asks a service whether it works.

use std::time::Duration;

use tokio::sync::watch;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep, timeout};

use super::run::Plan;
use crate::agent::{masking, remote};
use crate::config::Probe;
use crate::model::{Condition, Health, ServiceStatus, text};
use crate::runner::Invocation;
use crate::workspace::{Progress, Script};

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_millis(800);
/// Once it is up, it is asked so many times in the time that it had to start.
const CHECKS: u32 = 4;

impl Plan {
    /// Keeps `condition` true from now on. Returns only if it is not healthy in time, with why.
    pub async fn mind_health(
        &self,
        shell: &Invocation,
        condition: &watch::Sender<Condition>,
    ) -> String {
        let tell = |health, fault| {
            let now = Condition {
                status: ServiceStatus::Running,
                health,
                fault,
            };
            condition.send_if_modified(|before| std::mem::replace(before, now.clone()) != now);
        };
        let Some(probe) = &self.entry.health else {
            tell(Health::Unknown, None);
            return std::future::pending().await;
        };
        let (patience, mut pause) = (self.entry.patience(), FIRST_PAUSE);
        let deadline = Instant::now() + patience;
        while let Err(why) = self.ask(probe, shell, deadline - Instant::now()).await {
            if Instant::now() + pause >= deadline {
                return format!("was not healthy within {} s: {why}", patience.as_secs());
            }
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
        tell(Health::Healthy, None);
        loop {
            sleep(patience / CHECKS).await;
            match self.ask(probe, shell, patience).await {
                Ok(()) => tell(Health::Healthy, None),
                // The first reason stands, or each check would be news.
                Err(_) if condition.borrow().health == Health::Unhealthy => {}
                Err(why) => tell(Health::Unhealthy, Some(format!("is unhealthy: {why}"))),
            }
        }
    }

    pub async fn is_listening(&self) -> Result<bool, String> {
        let (place, Some(port)) = (self.place.clone(), self.port) else {
            return Ok(false);
        };
        let listening = spawn_blocking(move || place.is_listening(port)).await;
        listening
            .map_err(Into::into)
            .flatten()
            .map_err(|error| error.to_string())
    }

    async fn ask(&self, probe: &Probe, shell: &Invocation, limit: Duration) -> Result<(), String> {
        let answer = async {
            match probe {
                Probe::Port if self.is_listening().await? => Ok(()),
                Probe::Port => Err(format!(
                    "nothing listens on port {}",
                    self.port.unwrap_or_default()
                )),
                Probe::Http(path) => {
                    remote::probe(self.near_url.as_deref().unwrap_or_default(), path).await
                }
                Probe::Command(command) => succeeds(self.start(shell, command).await?).await,
            }
        };
        let answer = timeout(limit, answer).await;
        answer.unwrap_or_else(|_| Err("its check got no answer".to_owned()))
    }
}

async fn succeeds(mut check: Script) -> Result<(), String> {
    loop {
        if let Progress::Ended(ended) = check.next().await {
            let said = text::headline(&masking::mask_excerpt(check.tail()));
            return ended.map_err(|how| format!("its check {how} {said}").trim_end().to_owned());
        }
    }
}

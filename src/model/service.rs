//! What runs beside a task for its sake: a dev server, a database, a sidecar.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Task;

pub type Labels = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Service {
    pub name: String,
    #[serde(flatten)]
    pub condition: Condition,
    /// As it works on the user's machine.
    pub url: Option<String>,
    /// Where the task runs.
    pub port: Option<u16>,
    pub owner: ServiceOwner,
    pub preview: bool,
    /// The user has stopped it, so only they start it.
    pub turned_off: bool,
    pub labels: Labels,
    /// The file that has the end of what it printed.
    pub output: PathBuf,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Condition {
    pub status: ServiceStatus,
    pub health: Health,
    /// Why it has failed or is unhealthy, such as `exited (exit status: 1)`.
    pub fault: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ServiceStatus {
    Starting,
    Running,
    #[default]
    Stopped,
    Failed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    #[default]
    Unknown,
    Healthy,
    Unhealthy,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ServiceOwner {
    #[default]
    Task,
    /// It runs once for all the project's tasks.
    Project,
    /// It was there already, and is only checked.
    External,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ServiceOrder {
    Start,
    Restart,
    /// Until the user starts it.
    Stop,
    /// Until it is next due.
    Release,
}

impl Condition {
    pub fn of(status: ServiceStatus) -> Self {
        Self {
            status,
            ..Self::default()
        }
    }

    pub fn failed(fault: String) -> Self {
        Self {
            fault: Some(fault),
            ..Self::of(ServiceStatus::Failed)
        }
    }

    pub fn is_live(&self) -> bool {
        matches!(
            self.status,
            ServiceStatus::Starting | ServiceStatus::Running
        )
    }
}

impl ServiceOwner {
    pub fn name(self) -> &'static str {
        match self {
            Self::Task => "task",
            Self::Project => "project",
            Self::External => "external",
        }
    }
}

impl Service {
    /// In a word or two.
    pub fn standing(&self) -> &'static str {
        match (self.condition.status, self.condition.health) {
            (ServiceStatus::Starting, _) => "starting",
            (ServiceStatus::Running, Health::Unknown) => "running",
            (ServiceStatus::Running, Health::Healthy) => "healthy",
            (ServiceStatus::Running, Health::Unhealthy) => "unhealthy",
            (ServiceStatus::Stopped, _) if self.turned_off => "off",
            (ServiceStatus::Stopped, _) => "stopped",
            (ServiceStatus::Failed, _) => "failed",
        }
    }

    /// Only while something may answer there.
    pub fn link(&self) -> Option<&str> {
        self.url.as_deref().filter(|_| self.condition.is_live())
    }

    pub fn complaint(&self) -> Option<String> {
        let fault = self.condition.fault.as_ref()?;
        Some(format!("The service `{}` {fault}.", self.name))
    }

    /// No labels match nothing.
    pub fn has_all(&self, labels: &Labels) -> bool {
        let has = |(key, value)| self.labels.get::<String>(key) == Some(value);
        !labels.is_empty() && labels.iter().all(has)
    }
}

impl Task {
    pub fn service(&self, name: &str) -> Option<&Service> {
        self.services.iter().find(|service| service.name == name)
    }

    pub fn does_without(&self, service: &str) -> bool {
        self.service(service).is_some_and(|it| it.turned_off)
    }

    pub fn has_live_service(&self) -> bool {
        self.services.iter().any(|it| it.condition.is_live())
    }
}

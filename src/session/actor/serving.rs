//! When a task's services start and stop, and what its log says of them.

use tokio::task::block_in_place;

use super::Actor;
use crate::agent::{Outfit, Report};
use crate::model::{
    Failure, FailureCode, Level, Process, Refusal, RefusalCode, Service, ServiceOrder,
    ServiceStatus, Stage, SupplyKind,
};
use crate::session::services::{Berth, Services};
use crate::session::{Consent, service_output};

const LAST_LINES: usize = 10;

#[derive(Default)]
pub(super) struct Serving {
    pub services: Services,
    gate: Gate,
}

/// How far the agent's launch has got with the services that come before it.
#[derive(Default)]
enum Gate {
    #[default]
    None,
    Waiting(Option<Consent>),
    /// It is being taken up again.
    Open,
    Done,
}

fn comes_first(berth: &Berth) -> bool {
    !berth.entry.preview
}

impl Actor<'_> {
    /// True if the launch has to wait for them.
    pub(super) fn await_services(
        &mut self,
        outfit: &Outfit,
        consent: Option<Consent>,
    ) -> Result<bool, Refusal> {
        if matches!(
            std::mem::replace(&mut self.serving.gate, Gate::Done),
            Gate::Open
        ) {
            return Ok(false);
        }
        let (services, task) = (&mut self.serving.services, self.machine.task());
        block_in_place(|| services.declare(outfit, task, self.shared))?;
        services.start(comes_first, false, task, self.shared);
        if task.services.is_empty() && services.is_empty() {
            return Ok(false);
        }
        self.serving.gate = Gate::Waiting(consent);
        self.record_services();
        Ok(true)
    }

    fn due_services(&self) -> impl Iterator<Item = &Service> {
        self.machine
            .task()
            .services
            .iter()
            .filter(|it| !it.preview && !it.turned_off)
    }

    fn is_any_due(&self, status: ServiceStatus) -> bool {
        self.due_services().any(|it| it.condition.status == status)
    }

    /// Whether the launch that waits can go on, or never will.
    pub(super) fn is_wait_over(&self) -> bool {
        matches!(self.serving.gate, Gate::Waiting(_))
            && self.machine.task().process == Process::Starting
            && (self.is_any_due(ServiceStatus::Failed) || !self.is_any_due(ServiceStatus::Starting))
    }

    pub(super) fn launch_served(&mut self) {
        let failed = self
            .due_services()
            .find(|it| it.condition.status == ServiceStatus::Failed);
        if let Some(failure) = failed.map(|it| failure(it, self.machine.task().name())) {
            self.machine().on_report(Report::Lost(failure));
            self.on_reports(None);
        } else if let Gate::Waiting(consent) = std::mem::replace(&mut self.serving.gate, Gate::Open)
        {
            self.launch(consent);
        }
    }

    /// Before events are written: does what they call for.
    pub(super) fn tend_services(&mut self) {
        let task = self.machine.task();
        if task.services.is_empty() {
            return;
        }
        let services = &mut self.serving.services;
        if task.stage != Stage::Active || self.machine.is_shutting_down() || self.deleting.is_some()
        {
            services.release(|_| true);
        } else if self.machine.has_just_completed_a_turn() && !self.shared.is_winding_down() {
            services.start(|it| it.entry.preview, true, task, self.shared);
        }
        if task.process == Process::Absent
            && !matches!(std::mem::take(&mut self.serving.gate), Gate::None)
        {
            services.release(comes_first);
        }
        self.record_services();
    }

    /// With no name, all of them.
    pub(super) fn order_services(
        &mut self,
        name: Option<&str>,
        order: ServiceOrder,
    ) -> Result<(), Refusal> {
        let is_meant = |it: &str| name.is_none_or(|name| name == it);
        let starts = matches!(order, ServiceOrder::Start | ServiceOrder::Restart);
        if starts {
            self.machine.ensure_active()?;
            self.ensure_workspace()?;
            let outfit = self.shared.outfit_of(self.machine.task(), true)?;
            self.check_still_declared(&outfit, is_meant)?;
            outfit.check()?;
            self.serving
                .services
                .declare(&outfit, self.machine.task(), self.shared)?;
            self.record_services();
        }
        self.check_service_name(name, starts)?;

        let mut services = self.machine.task().services.clone();
        for service in services.iter_mut().filter(|it| is_meant(&it.name)) {
            service.turned_off = order == ServiceOrder::Stop || (service.turned_off && !starts);
        }
        self.machine().note_services(services);
        let (services, task) = (&mut self.serving.services, self.machine.task());
        match starts {
            true => services.start(
                |it| is_meant(&it.name),
                order == ServiceOrder::Restart,
                task,
                self.shared,
            ),
            false => services.release(|it| is_meant(&it.name)),
        }
        Ok(())
    }

    /// An edit can cost the project its trust, and the services that run should outlast the news.
    fn check_still_declared(
        &self,
        outfit: &Outfit,
        is_meant: impl Fn(&str) -> bool,
    ) -> Result<(), Refusal> {
        for Service { name, .. } in self
            .machine
            .task()
            .services
            .iter()
            .filter(|it| is_meant(&it.name))
        {
            let mut declared = outfit
                .resources
                .iter()
                .filter(|it| it.kind == SupplyKind::Service && it.name == *name);
            if declared.clone().all(|it| it.item.is_err())
                && let Some(Err((_, why))) = declared.next_back().map(|it| &it.item)
            {
                return Err(RefusalCode::InvalidConfiguration
                    .because(format!("The service `{name}` cannot be started: {why}.")));
            }
        }
        Ok(())
    }

    fn check_service_name(&self, name: Option<&str>, needs_any: bool) -> Result<(), Refusal> {
        let task = self.machine.task();
        let names: Vec<_> = task.services.iter().map(|it| it.name.as_str()).collect();
        let message = match name {
            _ if names.is_empty() && (needs_any || name.is_some()) => format!(
                "`{}` has no services. Add [services.NAME] to .agent-tui.toml, and run `agent-tui trust`.",
                task.name()
            ),
            Some(name) if !names.contains(&name) => {
                format!(
                    "`{}` has no service `{name}`. It has: {}.",
                    task.name(),
                    names.join(", ")
                )
            }
            _ => return Ok(()),
        };
        Err(RefusalCode::NotFound.because(message))
    }

    fn record_services(&mut self) {
        let Some(now) = self.serving.services.survey(self.machine.task()) else {
            return;
        };
        let fails_launch =
            |it: &Service| !it.preview && matches!(self.serving.gate, Gate::Waiting(_));
        let task = self.machine.task();
        let has_changed = |it: &&Service| {
            task.service(&it.name)
                .is_none_or(|old| old.condition != it.condition)
        };
        let news = |it: &Service| match (it.complaint(), it.link()) {
            (Some(_), _) if fails_launch(it) => None,
            (Some(complaint), _) => {
                Some((Level::Warning, format!("{complaint}\n{}", last_lines(it))))
            }
            (None, Some(url)) if it.preview && it.condition.status == ServiceStatus::Running => {
                Some((Level::Info, format!("Preview `{}`: {url}", it.name)))
            }
            _ => None,
        };
        let notices: Vec<_> = now.iter().filter(has_changed).filter_map(news).collect();
        self.machine().note_services(now);
        for (level, text) in notices {
            self.machine().notice(level, text.trim_end().to_owned());
        }
    }
}

fn failure(service: &Service, task: &str) -> Failure {
    let name = &service.name;
    Failure::new(FailureCode::SetUp, service.complaint().unwrap_or_default())
        .caused_by(&last_lines(service))
        .remedied_by(format!(
            "Mend [services.{name}] and send again, or do without it: `agent-tui service stop {task} {name}`."
        ))
}

fn last_lines(service: &Service) -> String {
    let output = service_output(service);
    let mut lines: Vec<_> = output
        .trim_end()
        .lines()
        .rev()
        .take(LAST_LINES)
        .map(crate::model::text::headline)
        .collect();
    lines.reverse();
    lines.join("\n")
}

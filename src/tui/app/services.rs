//! What the keys do to a task's services.

use std::path::PathBuf;

use super::{App, Choice, Menu, Overlay, Reader, Target, Topic};
use crate::model::{Command, Service, ServiceOrder};
use crate::tui::keymap::Action;

impl App {
    pub(in crate::tui) fn is_in_side_pane(&self) -> bool {
        self.menu()
            .is_some_and(|menu| matches!(menu.topic, Topic::Subagents { .. }))
    }

    pub(in crate::tui) fn selected_service(&self) -> Option<&Service> {
        self.service_of(&self.selection(self.menu()?)?)
    }

    /// As of the last frame.
    pub(in crate::tui) fn services_in_view(&self) -> impl Iterator<Item = &Service> {
        self.drawn
            .targets
            .iter()
            .filter_map(|(_, target)| match target {
                Target::Choice(choice) => self.service_of(choice),
                _ => None,
            })
    }

    pub(super) fn on_service_output(&mut self, file: PathBuf, text: String) {
        let in_view: Vec<_> = self
            .services_in_view()
            .map(|it| it.output.clone())
            .collect();
        self.service_outputs
            .retain(|file, _| in_view.contains(file));
        self.service_outputs.insert(file, text);
    }

    fn service_of(&self, choice: &Choice) -> Option<&Service> {
        match choice {
            Choice::Service(name) => self.entry()?.task.service(name),
            _ => None,
        }
    }

    /// Returns what is open afterwards.
    pub(super) fn on_service_action(
        &mut self,
        action: Action,
        name: String,
        menu: Menu,
    ) -> Option<Overlay> {
        let service = self.entry()?.task.service(&name)?;
        let order = match action {
            Action::Open => return Some(self.read_service(service)),
            Action::Copy => {
                let url = service.link().map(str::to_owned);
                url.inspect(|url| self.copy(url));
                return Some(Overlay::Menu(menu));
            }
            Action::Restart => ServiceOrder::Restart,
            Action::Stop => ServiceOrder::Stop,
            _ => return Some(Overlay::Menu(menu)),
        };
        self.command(Command::Service {
            name: Some(name),
            order,
        });
        Some(Overlay::Menu(menu))
    }

    fn read_service(&self, service: &Service) -> Overlay {
        let output = self.service_outputs.get(&service.output).cloned();
        let mut reader = Reader::new(&service.name, output.unwrap_or_default(), None);
        reader.pending = (Some(reader.text.len()), 0);
        Overlay::Reader(reader)
    }

    pub(super) fn serve(&mut self, name: &str) -> Result<(), String> {
        self.entry().ok_or(super::slash::NOT_STARTED)?;
        let (name, order) = match name {
            "" => (None, ServiceOrder::Start),
            name => (Some(name.to_owned()), ServiceOrder::Restart),
        };
        self.command(Command::Service { name, order });
        Ok(())
    }
}

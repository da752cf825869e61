//! Where a service is found: by the task, and by the user.

use std::collections::BTreeMap;

use reqwest::Url;

use crate::config::{ServiceEntry, is_loopback};
use crate::model::{Refusal, RefusalCode};
use crate::runner::{Forward, Place};
use crate::store::ServiceDir;

#[derive(Default)]
pub(super) struct Address {
    pub port: Option<u16>,
    /// Where the task runs.
    pub url: Option<String>,
    forward: Option<Forward>,
}

impl Address {
    /// Takes another port only if the one that it had is no longer free. It blocks.
    pub fn settle(
        &mut self,
        entry: &ServiceEntry,
        files: &ServiceDir,
        place: &Place,
    ) -> Result<(), Refusal> {
        let no_port =
            |error| RefusalCode::Workspace.because(format!("No port for a service: {error}."));
        let is_free = |port| place.is_listening(port).is_ok_and(|is_taken| !is_taken);
        let port = match entry.takes_free_port() {
            true => Some(files.port(is_free, || place.free_port().map_err(no_port))?),
            false => entry.fixed_port(),
        };
        if port != self.port {
            self.forward = port
                .map(|port| place.forward(port))
                .transpose()
                .map_err(no_port)?;
        }
        (self.port, self.url) = (port, entry.url_at(port.unwrap_or_default()));
        Ok(())
    }

    /// On the user's machine.
    pub fn near_url(&self) -> Option<String> {
        let near_port = self.forward.as_ref().map(Forward::port);
        let url = self.url.clone()?;
        match Url::parse(&url) {
            Ok(mut near) if near_port != self.port && is_loopback(&near) => {
                near.set_port(near_port).ok()?;
                Some(near.into())
            }
            _ => Some(url),
        }
    }

    /// What tells a process of the task where the service `name` is.
    pub fn variables(&self, name: &str) -> BTreeMap<String, String> {
        let name = name.to_uppercase().replace('-', "_");
        let known = [
            ("URL", self.url.clone()),
            ("PORT", self.port.map(|it| it.to_string())),
        ];
        let variable =
            |(what, value): (_, Option<_>)| Some((format!("SERVICE_{name}_{what}"), value?));
        known.into_iter().filter_map(variable).collect()
    }
}

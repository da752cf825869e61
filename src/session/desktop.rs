//! Notifications for when there is no window to show them.

use std::time::Duration;

use super::Manager;
use crate::model::text::headline;
use crate::runner::{Invocation, Place};

/// For Linux and for macOS. The text follows as an argument of its own.
const NOTIFIERS: &[&[&str]] = &[
    &["notify-send", "--app-name=agent-tui"],
    &[
        "osascript",
        "-e",
        "on run words\ndisplay notification (item 1 of words)\nend run",
    ],
];
const PATIENCE: Duration = Duration::from_secs(3);

impl Manager {
    /// Does nothing where there is no desktop.
    pub async fn notify_desktop(&self, news: &str) {
        for command in NOTIFIERS {
            let args = command[1..].iter().map(|&arg| arg.to_owned());
            let invocation = Invocation {
                program: command[0].into(),
                // Our name goes first, so that a task's cannot pass for an option.
                args: args
                    .chain([format!("agent-tui: {}", headline(news))])
                    .collect(),
                env: Default::default(),
                dir: "/".into(),
            };
            if invocation.locate().is_some() {
                tokio::time::timeout(PATIENCE, Place::HOST.output(&invocation))
                    .await
                    .ok();
                return;
            }
        }
    }
}

//! Reads what a service prints, whichever process runs it.

use std::path::PathBuf;
use std::time::Duration;

use tokio::sync::Notify;

use crate::model::Service;
use crate::store::{read_output, watch_file};

/// So that a flood costs by its duration.
const PAUSE: Duration = Duration::from_millis(150);

/// All that is kept of it.
pub fn service_output(service: &Service) -> String {
    read_output(&service.output)
}

/// Shows all that is kept in [`Service::output`], now and after each change, until it is dropped.
pub async fn follow_service_output(path: PathBuf, mut show: impl FnMut(String)) {
    let written = std::sync::Arc::new(Notify::new());
    let writer = written.clone();
    let _watch = watch_file(&path, move || writer.notify_one());
    loop {
        let path = path.clone();
        show(
            tokio::task::spawn_blocking(move || read_output(&path))
                .await
                .unwrap_or_default(),
        );
        tokio::time::sleep(PAUSE).await;
        written.notified().await;
    }
}

//! Things that a loop around the manager waits for.

use tokio::time::{Instant, sleep_until};

/// Waits for ever if there is no deadline.
pub async fn until(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) if deadline > Instant::now() => sleep_until(deadline).await,
        Some(_) => {}
        None => std::future::pending().await,
    }
}

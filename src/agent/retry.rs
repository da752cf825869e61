//! Which failures to start an agent are worth another try. Nothing has been sent to it by then.

use std::process::ExitStatus;
use std::time::Duration;

pub(super) const DELAY: Duration = Duration::from_secs(3);

/// As the C library, Node.js and ssh word them.
const BROKEN_LINKS: &[&str] = &[
    "connection refused",
    "connection reset",
    "connection closed by",
    "broken pipe",
    "econnrefused",
    "econnreset",
];

/// `status` is `None` for one that closed its output and stayed. One that exits with any other
/// complaint would only make it again.
pub(super) fn may_help(status: Option<ExitStatus>, stderr: &str) -> bool {
    let stderr = stderr.to_lowercase();
    let is_refused_login = stderr.contains("permission denied") || stderr.contains("host key");
    !is_refused_login
        && (status.is_none() || BROKEN_LINKS.iter().any(|words| stderr.contains(words)))
}

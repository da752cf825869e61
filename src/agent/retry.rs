//! Which failures to start an agent are worth another try. Nothing has been sent to it by then.

use std::process::ExitStatus;
use std::time::Duration;

pub const DELAY: Duration = Duration::from_secs(3);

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
    is_broken_link(stderr) || (status.is_none() && !is_refused_login(stderr))
}

pub fn is_broken_link(complaint: &str) -> bool {
    let lowercase = complaint.to_lowercase();
    !is_refused_login(complaint) && BROKEN_LINKS.iter().any(|words| lowercase.contains(words))
}

fn is_refused_login(complaint: &str) -> bool {
    let complaint = complaint.to_lowercase();
    complaint.contains("permission denied") || complaint.contains("host key")
}

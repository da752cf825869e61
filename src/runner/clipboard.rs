//! The programs that set the clipboard, for terminals that will not.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::process::Command;

const PATIENCE: Duration = Duration::from_secs(2);

/// Each with the variable that says it can reach the user's screen.
const WRITERS: &[(&str, &[&str])] = &[
    ("WAYLAND_DISPLAY", &["wl-copy", "--type", "text/plain"]),
    ("DISPLAY", &["xclip", "-selection", "clipboard"]),
    ("DISPLAY", &["xsel", "--clipboard", "--input"]),
    ("__CFBundleIdentifier", &["pbcopy"]),
    // tmux drops a program's own request by default, and passes this one on.
    ("TMUX", &["tmux", "load-buffer", "-w", "-"]),
];

/// False if no program took it.
pub async fn copy(text: &str) -> bool {
    for (_, command) in WRITERS
        .iter()
        .filter(|(variable, _)| std::env::var_os(variable).is_some())
    {
        if let Ok(Ok(true)) = tokio::time::timeout(PATIENCE, feed(command, text)).await {
            return true;
        }
    }
    false
}

/// Not as a `Process`: these leave a child behind to hold the clipboard, and it must outlive us.
async fn feed(command: &[&str], text: &str) -> io::Result<bool> {
    let mut child = Command::new(command[0])
        .args(&command[1..])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0)
        .kill_on_drop(true)
        .spawn()?;
    if let Some(mut stdin) = child.stdin.take() {
        stdin.write_all(text.as_bytes()).await?;
    }
    Ok(child.wait().await?.success())
}

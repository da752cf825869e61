//! Orders for a POSIX shell somewhere else. Each is one line, since `read` takes no more than that
//! from a pipe, and so leaves the rest for the program.

use std::io;

use uuid::Uuid;

use crate::runner::{Invocation, tree};

/// All that is ever put on a command line.
pub(super) const SHELL: [&str; 3] = ["sh", "-c", r#"IFS= read -r line && eval "$line""#];

/// A login that is not interactive often lacks the directory that installers use.
const PRELUDE: &str = r#"nl=$(printf '\n.'); nl=${nl%.}; PATH=$PATH:$HOME/.local/bin"#;

/// Ends all that has `$1` in its environment.
const SWEEP: &str = concat!(
    r#"sweep() { for signal in TERM KILL; do "#,
    r#"found=$(grep -lsF -e "$1" /proc/[0-9]*/environ | cut -d/ -f3); [ -n "$found" ] || break; "#,
    r#"kill -$signal $found 2>/dev/null; sleep 1; done; }"#,
);

/// One word, on one line.
pub(super) fn quote(text: &str) -> String {
    let escaped = text.replace('\'', r"'\''").replace('\n', r#"'"$nl"'"#);
    format!("'{escaped}'")
}

/// Turns the shell into the program. The variables are set last, so that none can upset the script.
pub(super) fn command(invocation: &Invocation, place: &str) -> io::Result<String> {
    let is_name = |name: &&String| {
        name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    if let Some(name) = invocation.env.keys().find(|name| !is_name(name)) {
        let message = format!("a shell cannot set the variable `{name}`");
        return Err(io::Error::other(message));
    }
    let words = |words: Vec<String>| {
        words
            .iter()
            .map(|it| quote(it))
            .collect::<Vec<_>>()
            .join(" ")
    };
    let variables = invocation.env.iter();
    let variables = variables.map(|(name, value)| format!("{name}={value}"));
    let (dir, program) = (invocation.dir.display(), invocation.program.display());
    let fail = |why: String| format!("{{ printf '%s\\n' {} >&2; exit 127; }}", quote(&why));
    without_nul(format!(
        r#"cd -- {} 2>/dev/null || {}; set -- {}; export PWD {}; command -v -- "$1" >/dev/null || {}; exec "$@""#,
        quote(&dir.to_string()),
        fail(format!("{place} has no directory {dir}").replace('\n', " ")),
        words(invocation.argv()),
        words(variables.collect()),
        fail(format!("{place} has no program `{program}`").replace('\n', " ")),
    ))
}

/// The program reads our stdin through a watcher, which gives it a second to leave once that closes.
pub(super) fn conversing(command: &str, invocation: &Invocation) -> String {
    // A link that died without a word may have left its predecessor running.
    let role = invocation.env.get(tree::ROLE);
    let succeed = role.map(|role| format!("sweep {}; ", quote(&format!("{}={role}", tree::ROLE))));
    let relay = "cat <&3; exec >/dev/null; sleep 1";
    watched(&succeed.unwrap_or_default(), relay, command)
}

/// Our stdin is only watched.
pub(super) fn fed(command: &str, input: &str) -> io::Result<String> {
    let relay = format!("printf %s {} & exec >/dev/null; cat <&3", quote(input));
    without_nul(watched("", &relay, command))
}

/// When `relay` is done we are gone, or done with the program, so all that it started is ended.
/// With no `/proc` to find that in, its process group has to do.
fn watched(first: &str, relay: &str, command: &str) -> String {
    let launch = format!("{}={}", tree::LAUNCH, Uuid::new_v4());
    let watcher = format!("{relay}; sweep {launch}; [ -d /proc/self ] || kill 0");
    format!(
        "{PRELUDE}; {SWEEP}; {first}exec 3<&0; \
         (exec 2>/dev/null; {{ {watcher}; }} &) | (exec 3<&-; export {launch}; {command})\n"
    )
}

/// For a file that is run once.
pub(super) fn from_file(command: &str) -> String {
    format!("rm -f -- \"$0\"; {PRELUDE}; {command}\n")
}

/// Has the shell take line after line, until its stdin closes.
pub(super) fn serving() -> String {
    format!("{PRELUDE}; exec 3>&1; while IFS= read -r line; do eval \"$line\"; done\n")
}

/// Prints `start`, the stdout, `middle`, the status, a space, the stderr, and `end`. All the input
/// is read whatever the program does, or the rest would be taken for orders.
pub(super) fn served(
    command: &str,
    input_bytes: usize,
    [start, middle, end]: &[String; 3],
) -> String {
    let program = format!("(exec 2>&1 >&3 3>&-; {command})");
    let (check, run) = match input_bytes {
        0 => (":", format!("{program} </dev/null")),
        bytes => (
            "command -v head >/dev/null || { echo 'it has no program `head`' >&2; exit 127; }",
            format!("head -c {bytes} | {{ {program}; status=$?; cat >/dev/null; exit $status; }}"),
        ),
    };
    format!("{check}; printf {start}; said=$( {run} ); printf '{middle}%s %s{end}' $? \"$said\"\n")
}

fn without_nul(orders: String) -> io::Result<String> {
    match orders.contains('\0') {
        true => Err(io::Error::other("an argument or a variable holds a NUL")),
        false => Ok(orders),
    }
}

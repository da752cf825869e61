//! Picks what counts as code out of Markdown and `.env` files, line by line.

use crate::config::names_a_secret;

/// How the names start of variables that choose what a program runs, or where it connects.
#[rustfmt::skip]
const STEERING: &[&str] = &[
    "ALL_PROXY", "BASH", "BROWSER", "CODE_ASSIST", "DYLD_", "EDITOR", "GEMINI_", "GIT_",
    "GOOGLE_GEMINI_", "GOOGLE_VERTEX_", "HTTP_PROXY", "HTTPS_PROXY", "LD_", "NODE_", "NPM_CONFIG_",
    "PAGER", "PATH", "PERL5", "PYTHON", "RIPGREP_", "RUBY", "SANDBOX", "SEATBELT", "SHELL",
    "VISUAL", "XDG_", "ZDOTDIR",
];
const NOT_STEERING: &[&str] = &["GEMINI_MODEL", "NODE_ENV", "NODE_VERSION"];

/// The rest of the file is left out, as it is where secrets are kept.
pub(super) fn steering_variables(text: &str) -> Option<String> {
    let steers = |line: &&str| {
        let line = line.strip_prefix("export").unwrap_or(line);
        let name = line.split(['=', ':']).next().unwrap_or(line);
        let name = name.trim_matches(is_space).to_uppercase();
        STEERING.iter().any(|start| name.starts_with(start))
            && !NOT_STEERING.contains(&name.as_str())
            && !names_a_secret(&name)
    };
    let lines = lines(text).map(|line| line.trim_matches(is_space));
    let steering: Vec<_> = lines.filter(steers).collect();
    (!steering.is_empty()).then(|| steering.join("\n"))
}

pub(super) fn front_matter_may_have(keys: &[&str], text: &str) -> bool {
    let Some(inside) = text.strip_prefix("---").filter(|it| !it.starts_with('-')) else {
        return false;
    };
    let head = inside.split_once("\n---").map_or(inside, |(head, _)| head);
    let mut lines = lines(head);
    // A word after the opening dashes names another language, which may be one that runs.
    let is_yaml = lines.next().is_some_and(|rest| rest.trim().is_empty());
    let lines = lines.filter(|line| !line.trim().is_empty() && !line.trim().starts_with('#'));
    let indent = |line: &str| line.len() - line.trim_start().len();
    let margin = lines.clone().map(indent).next().unwrap_or(0);
    let may_be_key = |line: &str| {
        let name = line.split(':').next().unwrap_or(line).trim();
        // Only a plain name is sure not to be YAML's way to spell another.
        keys.contains(&name) || name.starts_with(['"', '\'', '{', '?', '&', '*', '!', '<'])
    };
    let mut top_level = lines.filter(|line| indent(line) <= margin);
    !is_yaml || top_level.any(may_be_key)
}

pub(super) fn runs_commands(template: &str) -> bool {
    template.contains("!`") || front_matter_may_have(&[], template)
}

fn lines(text: &str) -> impl Iterator<Item = &str> + Clone {
    text.split(['\n', '\r', '\u{2028}', '\u{2029}'])
}

fn is_space(c: char) -> bool {
    c.is_whitespace() || c == '\u{feff}'
}

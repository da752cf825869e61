//! The language of permission rules, which is the same for every agent.

use std::fmt;
use std::str::FromStr;

use globset::GlobBuilder;
use serde::{Deserialize, Serialize};

use super::{ToolKind, name};

/// Names a set of tool calls, such as `shell(cargo test *)` or `edit(src/**)`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Rule {
    pub kind: RuleKind,
    pub pattern: Pattern,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleKind {
    Shell,
    Read,
    Edit,
    Fetch,
    Mcp,
    Tool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// Every call of the kind.
    Any,
    /// These words and, if it is open, any that follow.
    Command { words: Vec<String>, is_open: bool },
    /// Paths, hosts or names. A backslash makes the next character literal.
    Glob(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RuleList {
    Allow,
    Ask,
    Deny,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{text}` is not a rule: {fault}.")]
pub struct RuleError {
    text: String,
    fault: String,
}

impl RuleList {
    /// Its key under `[permissions]`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        }
    }
}

impl RuleKind {
    const ALL: [Self; 6] = [
        Self::Shell,
        Self::Read,
        Self::Edit,
        Self::Fetch,
        Self::Mcp,
        Self::Tool,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Shell => "shell",
            Self::Read => "read",
            Self::Edit => "edit",
            Self::Fetch => "fetch",
            Self::Mcp => "mcp",
            Self::Tool => "tool",
        }
    }

    fn example(self) -> &'static str {
        match self {
            Self::Shell => "shell(cargo test *)",
            Self::Read => "read(~/notes/**)",
            Self::Edit => "edit(src/**)",
            Self::Fetch => "fetch(*.example.com)",
            Self::Mcp => "mcp(server/tool)",
            Self::Tool => "tool(name)",
        }
    }

    fn named(typed: &str) -> Result<Self, String> {
        let is_it = |kind: &Self| kind.name().eq_ignore_ascii_case(typed);
        Self::ALL.into_iter().find(is_it).ok_or_else(|| {
            let names = Self::ALL.map(Self::name);
            match name::likely_meant(typed, names) {
                Some(meant) => format!("`{typed}` is no kind of rule, but `{meant}` is"),
                None => format!(
                    "it must start with one of {}, as in `{}`",
                    names.join(", "),
                    Self::Shell.example()
                ),
            }
        })
    }
}

impl From<ToolKind> for RuleKind {
    fn from(kind: ToolKind) -> Self {
        match kind {
            ToolKind::Shell => Self::Shell,
            ToolKind::Read | ToolKind::Search => Self::Read,
            ToolKind::Edit => Self::Edit,
            ToolKind::Fetch => Self::Fetch,
            ToolKind::Mcp => Self::Mcp,
            ToolKind::Subagent | ToolKind::Other => Self::Tool,
        }
    }
}

impl Pattern {
    /// The glob that matches `literal` and nothing else.
    pub fn escape(literal: &str) -> String {
        let mut glob = String::new();
        for (at, c) in literal.char_indices() {
            let is_first = at == 0;
            if c.is_ascii_whitespace() && (is_first || at + 1 == literal.len()) {
                // The ends of a pattern are trimmed, which a backslash would not prevent.
                glob.extend(['[', c, ']']);
            } else if r"\*?[]{}".contains(c) || is_first && "~'\"".contains(c) {
                glob.extend(['\\', c]);
            } else {
                glob.push(c);
            }
        }
        glob
    }

    fn parse(kind: RuleKind, text: &str) -> Result<Self, String> {
        match kind {
            _ if text.is_empty() => Err("its parentheses are empty".into()),
            RuleKind::Shell => Ok(Self::command(text)?),
            _ if text.starts_with(['\'', '"']) => Err("its pattern must not be quoted".into()),
            RuleKind::Fetch if text.contains(['/', ':', ' ']) => {
                Err("it must name a host, with no scheme, port or path".into())
            }
            _ => match GlobBuilder::new(text).backslash_escape(true).build() {
                Ok(_) => Ok(Self::Glob(text.to_owned())),
                Err(error) => Err(format!("its pattern is faulty ({})", error.kind())),
            },
        }
    }

    fn command(text: &str) -> Result<Self, &'static str> {
        const UNCLOSED: &str = "a quote or backslash is left open";
        let mut words = Vec::new();
        let mut word: Option<String> = None;
        let mut is_open = false;
        let mut quote = None;
        let mut chars = text.chars();
        while let Some(c) = chars.next() {
            match (quote, c) {
                (Some(open), _) if c == open => quote = None,
                (None, '\'' | '"') => {
                    quote = Some(c);
                    word.get_or_insert_default();
                }
                (None | Some('"'), '\\') => {
                    let escaped = chars.next().ok_or(UNCLOSED)?;
                    let word = word.get_or_insert_default();
                    if quote.is_some() && !"\"\\$`".contains(escaped) {
                        word.push(c);
                    }
                    word.push(escaped);
                }
                (None, '*') if word.is_none() && chars.as_str().is_empty() => is_open = true,
                (None, '*') => return Err("`*` must be quoted, or stand alone as the last word"),
                (None, ';' | '&' | '|' | '<' | '>' | '(' | ')' | '$' | '`') => {
                    return Err("it must name one command, with no operator or variable");
                }
                (None, _) if c.is_ascii_whitespace() => words.extend(word.take()),
                _ => word.get_or_insert_default().push(c),
            }
        }
        words.extend(word);
        match quote {
            Some(_) => Err(UNCLOSED),
            None if words.is_empty() => Ok(Self::Any),
            None => Ok(Self::Command { words, is_open }),
        }
    }
}

impl FromStr for Rule {
    type Err = RuleError;

    fn from_str(text: &str) -> Result<Self, RuleError> {
        let text = text.trim();
        let refuse = |fault| RuleError {
            text: text.to_owned(),
            fault,
        };
        let (kind, rest) = text.split_at(text.find('(').unwrap_or(text.len()));
        let kind = RuleKind::named(kind.trim()).map_err(refuse)?;
        let pattern = match rest.strip_prefix('(').map(|rest| rest.strip_suffix(')')) {
            None => Ok(Pattern::Any),
            Some(None) => Err("it must end with `)`".to_owned()),
            Some(Some(inside)) => Pattern::parse(kind, inside.trim_ascii()),
        };
        match pattern {
            Ok(pattern) => Ok(Self { kind, pattern }),
            Err(fault) => Err(refuse(format!("{fault}. The form is `{}`", kind.example()))),
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = self.kind.name();
        match &self.pattern {
            Pattern::Any => f.write_str(kind),
            Pattern::Glob(glob) => write!(f, "{kind}({glob})"),
            Pattern::Command { words, is_open } => {
                let words: Vec<_> = words.iter().map(|word| quoted(word)).collect();
                let rest = if *is_open { " *" } else { "" };
                write!(f, "{kind}({}{rest})", words.join(" "))
            }
        }
    }
}

fn quoted(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./:=@%+,~^".contains(c);
    match !word.is_empty() && word.chars().all(is_plain) {
        true => word.to_owned(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}

impl TryFrom<String> for Rule {
    type Error = RuleError;

    fn try_from(text: String) -> Result<Self, RuleError> {
        text.parse()
    }
}

impl From<Rule> for String {
    fn from(rule: Rule) -> Self {
        rule.to_string()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_rule_is_shown_in_one_form_however_it_was_typed() {
        for (typed, shown) in [
            (" Shell ( cargo   test  * ) ", "shell(cargo test *)"),
            (r#"shell(echo "a b" \* '')"#, "shell(echo 'a b' '*' '')"),
            (r#"shell(grep "\d\"")"#, r#"shell(grep '\d"')"#),
            ("shell(*)", "shell"),
            ("EDIT", "edit"),
            ("read( my notes/(old)/** )", "read(my notes/(old)/**)"),
        ] {
            assert_eq!(typed.parse::<Rule>().unwrap().to_string(), shown);
        }
    }

    #[test]
    fn a_fault_is_named_with_the_right_form() {
        for (typed, advice) in [
            ("Bash(ls)", "one of shell, read"),
            ("shel(ls)", "but `shell` is"),
            ("shell(ls", "must end with `)`"),
            ("shell()", "empty"),
            ("shell(git push*)", "The form is `shell(cargo test *)`"),
            ("shell(git * main)", "last word"),
            ("shell(a && b)", "one command"),
            ("shell(echo 'a)", "left open"),
            ("edit(src/[a)", "faulty"),
            ("edit(\"src/**\")", "not be quoted"),
            ("fetch(https://example.com)", "name a host"),
        ] {
            let message = typed.parse::<Rule>().unwrap_err().to_string();
            assert!(message.contains(advice), "{message}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_words_survive_being_written(
            words in prop::collection::vec("[ -~\n\té]{0,5}", 1..4),
            is_open: bool,
        ) {
            let rule = Rule { kind: RuleKind::Shell, pattern: Pattern::Command { words, is_open } };
            prop_assert_eq!(rule.to_string().parse(), Ok(rule));
        }

        #[test]
        fn any_path_survives_being_written(path in "[ -~\n\té]{1,8}") {
            let pattern = Pattern::Glob(Pattern::escape(&path));
            let rule = Rule { kind: RuleKind::Edit, pattern };
            prop_assert_eq!(rule.to_string().parse(), Ok(rule));
        }
    }
}

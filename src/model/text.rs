//! The one place where untrusted text is made safe for a terminal.

use std::borrow::Cow;

const HEADLINE_CHARS: usize = 200;

/// In lower case, as digests are shown and stored.
pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The text as a terminal would leave it, with no control sequences.
///
/// Line feeds and tabs stay. A line that was redrawn with `\r` keeps its last state.
pub fn clean(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let mut cleaned = String::with_capacity(text.len());
    for (index, line) in text.split('\n').enumerate() {
        if index > 0 {
            cleaned.push('\n');
        }
        // A parser for each line, so that an unterminated sequence cannot swallow the rest.
        let mut printed = PrintedLine::default();
        vte::Parser::new().advance(&mut printed, line.as_bytes());
        cleaned.push_str(&printed.text);
    }
    Cow::Owned(cleaned)
}

/// The text with nothing hidden, for what the user is asked to approve.
///
/// Where [`clean`] would drop or obey a character, this spells it out.
pub fn reveal(text: &str) -> Cow<'_, str> {
    let is_hidden = |c| is_unsafe(c) || is_invisible(c);
    if !text.contains(is_hidden) {
        return Cow::Borrowed(text);
    }
    let mut revealed = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\r' => revealed.push_str("‹CR›"),
            '\u{1b}' => revealed.push_str("‹ESC›"),
            c if is_hidden(c) => revealed.push_str(&format!("‹U+{:04X}›", u32::from(c))),
            c => revealed.push(c),
        }
    }
    Cow::Owned(revealed)
}

/// The first line, cleaned and of bounded length, with `…` if there is more.
pub fn headline(text: &str) -> String {
    let text = text.trim();
    let line = text.lines().next().unwrap_or_default();
    let end = line.char_indices().nth(HEADLINE_CHARS);
    let start = &line[..end.map_or(line.len(), |(index, _)| index)];
    let mut headline = clean(start).replace('\t', " ");
    if start.len() < text.len() {
        headline.push_str(" …");
    }
    headline
}

/// A Markdown code block that nothing in `code` can end.
pub fn fenced(language: &str, code: &str) -> String {
    let fence = backticks_beyond(code, 3);
    format!("{fence}{language}\n{code}\n{fence}")
}

/// JSON that a model may have put in one code fence.
pub fn unfenced(reply: &str) -> &str {
    let inside = reply
        .trim()
        .strip_prefix("```")
        .and_then(|rest| rest.strip_suffix("```"));
    inside.map_or(reply, |inside| match inside.split_once('\n') {
        Some((language, json)) if !language.contains(['{', '[']) => json,
        _ => inside.trim_start_matches("json"),
    })
}

pub(super) fn backticks_beyond(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

/// JSON as serde_json writes it, with the control characters that JSON allows raw also escaped.
pub fn escape_json(json: &str) -> Cow<'_, str> {
    if !json.contains(is_unsafe) {
        return Cow::Borrowed(json);
    }
    let escape = |c| match is_unsafe(c) {
        true => format!("\\u{:04x}", u32::from(c)),
        false => c.to_string(),
    };
    Cow::Owned(json.chars().map(escape).collect())
}

/// Control characters, and those that reorder the text around them.
fn is_unsafe(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Characters that draw nothing, or look like a plain space and are not one.
fn is_invisible(c: char) -> bool {
    (c.is_whitespace() && !c.is_ascii())
        || matches!(c,
            '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}'
            | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}' | '\u{2060}'..='\u{206f}'
            | '\u{2800}' | '\u{3164}' | '\u{fe00}'..='\u{fe0e}' | '\u{feff}' | '\u{ffa0}'
            | '\u{fff0}'..='\u{fffb}' | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}'
            | '\u{e0000}'..='\u{e0fff}')
}

#[derive(Default)]
struct PrintedLine {
    text: String,
    /// The cursor is back at the start, so whatever is printed next replaces the line.
    returned: bool,
}

impl PrintedLine {
    fn push(&mut self, c: char) {
        if std::mem::take(&mut self.returned) {
            self.text.clear();
        }
        self.text.push(c);
    }
}

impl vte::Perform for PrintedLine {
    fn print(&mut self, c: char) {
        if !is_unsafe(c) {
            self.push(c);
        }
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\t' => self.push('\t'),
            b'\r' => self.returned = true,
            0x08 => drop(self.text.pop()),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &vte::Params, _: &[u8], _: bool, action: char) {
        let first = params.iter().flatten().next().copied().unwrap_or(0);
        match action {
            'G' if first <= 1 => self.returned = true,
            'K' if first == 2 || self.returned => self.text.clear(),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn colours_go_and_a_progress_bar_keeps_its_last_state() {
        let output = "\x1b[31mred\x1b[0m\r\n10%\r55%\r\x1b[K100%\r\n\x1b[2K\x1b[1Gdone\r";
        assert_eq!(clean(output), "red\n100%\ndone");
    }

    #[test]
    fn an_unterminated_sequence_costs_only_its_line() {
        assert_eq!(clean("a\x1b]0;title\nb"), "a\nb");
    }

    #[test]
    fn reveal_shows_what_clean_would_hide() {
        let command = "rm -rf ~\recho hi\u{200b}\x1b[8m";
        assert_eq!(reveal(command), "rm -rf ~‹CR›echo hi‹U+200B›‹ESC›[8m");
    }

    #[test]
    fn a_headline_says_when_there_is_more() {
        assert_eq!(headline("one\ttwo\nthree"), "one two …");
        assert_eq!(headline(&"é".repeat(999)).chars().count(), 202);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn nothing_unsafe_survives(text in "[\\x00-\\xff\\[\\]\\x1b\u{202e}é日]{0,60}") {
            for safe in [&clean(&text), &reveal(&text), headline(&text).as_str()] {
                prop_assert!(!safe.contains(is_unsafe), "{safe:?}");
            }
            let json = serde_json::to_string(&text)?;
            let escaped = escape_json(&json);
            prop_assert!(!escaped.contains(is_unsafe));
            prop_assert_eq!(serde_json::from_str::<String>(&escaped)?, text);
        }
    }
}

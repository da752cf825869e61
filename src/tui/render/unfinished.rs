//! Markdown that is still arriving, made to read as it is about to.
//!
//! Spans are closed early, and a line that could still be several things is held back. So no marker
//! shows only to vanish, and no paragraph flashes up as a heading when a list begins under it.

use pulldown_cmark::{Event, Parser, Tag};

use super::markdown::OPTIONS;

pub(super) fn complete(source: &str) -> String {
    let (lines, last) = source.split_at(source.rfind('\n').map_or(0, |end| end + 1));
    let (mut in_code, mut in_table) = (false, false);
    for (event, range) in Parser::new_ext(source, OPTIONS).into_offset_iter() {
        let is_open = range.end == source.len();
        in_code |= is_open && matches!(event, Event::Start(Tag::CodeBlock(_)));
        in_table |= is_open && matches!(event, Event::Start(Tag::Table(_)));
    }
    let is_only = |marks: &str| last.chars().all(|c| marks.contains(c));
    if in_code {
        return if is_only(" >`~") { lines } else { source }.to_owned();
    }
    let is_row = |line: &str| line.trim_start().starts_with('|');
    if !(in_table || is_row(last) || is_only(" \t#>-+*_=`~[]x.)0123456789")) {
        return format!("{lines}{}", close_spans(last));
    }
    // A table's head is none until the line under it is whole.
    let mut earlier = lines.split_inclusive('\n').rev();
    match (earlier.next(), earlier.next()) {
        (Some(head), above) if is_row(head) && !above.is_some_and(is_row) => {
            &lines[..lines.len() - head.len()]
        }
        _ => lines,
    }
    .to_owned()
}

fn close_spans(line: &str) -> String {
    let mut open: Vec<&str> = Vec::new();
    let (mut offset, mut end, mut label) = (0, line.len(), None);
    while let Some(mark) = line[offset..].chars().next() {
        let rest = &line[offset..];
        let after = match mark {
            '*' | '_' | '~' | '`' => rest.trim_start_matches(mark),
            _ => &rest[mark.len_utf8()..],
        };
        let run = &rest[..rest.len() - after.len()];
        let previous = line[..offset].chars().next_back().unwrap_or(' ');
        let in_code = open.last().is_some_and(|span| span.starts_with('`'));
        match mark {
            _ if open.last() == Some(&run) && (in_code || previous != ' ') => drop(open.pop()),
            '`' if after.is_empty() => end = offset,
            _ if in_code => {}
            '*' | '_' | '~' | '\\' if after.is_empty() => end = offset,
            '\\' => offset += after.chars().next().map_or(0, char::len_utf8),
            '`' => open.push(run),
            '~' if run.len() != 2 => {}
            '*' | '_' | '~' if !previous.is_alphanumeric() && !after.starts_with(' ') => {
                open.push(run)
            }
            '[' if !previous.is_alphanumeric() => label = Some(offset),
            ']' if after.is_empty() || (after.starts_with('(') && !after.contains(')')) => {
                end = if label.is_some() { offset } else { end };
                break;
            }
            ']' => label = None,
            _ => {}
        }
        offset += run.len();
    }
    // Half a target would be a link to somewhere else, so only the label shows until it is whole.
    let mut closed = line[..end].trim_end().to_owned();
    if let Some(bracket) = label {
        closed.remove(bracket);
    }
    closed.extend(open.into_iter().rev());
    closed
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_line_keeps_its_words_whatever_marks_are_among_them(line in r"é[é *_~`\[\]\\]{0,12}") {
            proptest::prop_assert_eq!(complete(&line).matches('é').count(), line.matches('é').count());
        }
    }

    #[test]
    fn what_is_arriving_reads_as_it_will() {
        for (arrived, expected) in [
            ("a **bold `co", "a **bold `co`**"),
            ("a **bold ", "a **bold**"),
            ("a **bold*", "a **bold**"),
            ("a *", "a"),
            (
                "2 * 3 in snake_case, `a *b` and x[0",
                "2 * 3 in snake_case, `a *b` and x[0",
            ),
            ("see [the **do", "see the **do**"),
            ("see [docs](https://exa", "see docs"),
            ("Steps:\n-", "Steps:\n"),
            ("Sizes:\n| a | b |\n|--", "Sizes:\n"),
            ("| a |\n|---|\n| 1 |\n| 2", "| a |\n|---|\n| 1 |\n"),
            ("```\n| **x", "```\n| **x"),
            ("```\nx\n``", "```\nx\n"),
        ] {
            assert_eq!(complete(arrived), expected, "{arrived}");
        }
    }
}

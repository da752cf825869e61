//! Markdown to rows.

use std::path::Path;

use pulldown_cmark::{
    CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd, TextMergeWithOffset,
};
use ratatui::style::Style;
use ratatui::text::Span;

use super::table::Table;
use super::{Breaks, Context, Part, Row, Styled, code, gutter, links, unfinished, width_of};
use crate::model::text::{clean, reveal};

pub(super) const OPTIONS: Options = Options::ENABLE_TABLES
    .union(Options::ENABLE_STRIKETHROUGH)
    .union(Options::ENABLE_TASKLISTS);
/// Deeper nesting stops indenting, so that the text keeps some room.
const MIN_WIDTH: usize = 8;
const BULLETS: [&str; 2] = ["• ", "◦ "];

/// `is_arriving` says that more is still to come at the end of this part.
pub fn part_rows(
    text: &str,
    part: &Part,
    is_arriving: bool,
    base: Style,
    width: usize,
    context: &mut Context,
) -> Vec<Row> {
    let mut source = clean(&part.source(text)).into_owned();
    if is_arriving {
        source = unfinished::complete(&source);
    }
    write(&source, part, base, width, context)
}

pub fn rows(source: &str, base: Style, width: usize, context: &mut Context) -> Vec<Row> {
    write(source, &Part::default(), base, width, context)
}

fn write(source: &str, part: &Part, base: Style, width: usize, context: &mut Context) -> Vec<Row> {
    let mut writer = Writer {
        context,
        part,
        width,
        rows: Vec::new(),
        inline: Styled::default(),
        styles: vec![base],
        margins: Vec::new(),
        numbers: Vec::new(),
        links: Vec::new(),
        code: None,
        table: None,
        has_content: false,
    };
    let parser = Parser::new_ext(source, OPTIONS);
    let definitions = parser.reference_definitions().iter();
    let mut definitions: Vec<_> = definitions
        .map(|(_, definition)| definition.span.clone())
        .collect();
    definitions.sort_by_key(|span| span.start);
    for (event, range) in TextMergeWithOffset::new(parser.into_offset_iter()) {
        // Inside a list or a quote the gaps are the writer's, so no later line can change them.
        if begins_block(&event) {
            writer.flush();
            if writer.styles.len() == 1 || follows_blank_line(source, range.start) {
                writer.gap();
            }
        }
        writer.on_event(event);
    }
    // Parts are parsed apart, so a reference may not resolve; its target must still be readable.
    for span in definitions {
        writer.prose(source[span].trim());
        writer.flush();
    }
    writer.rows
}

fn begins_block(event: &Event) -> bool {
    use Tag::{BlockQuote, CodeBlock, Heading, HtmlBlock, Item, List, Paragraph, Table};
    matches!(
        event,
        Event::Rule
            | Event::Start(
                Paragraph
                    | Heading { .. }
                    | BlockQuote(_)
                    | CodeBlock(_)
                    | HtmlBlock
                    | List(_)
                    | Item
                    | Table(_)
            )
    )
}

/// Whether only margins stand between `offset` and a blank line above it.
pub(super) fn follows_blank_line(text: &str, offset: usize) -> bool {
    let margin = [' ', '\t', '\r', '>'];
    let above = text[..offset].trim_end_matches(margin).strip_suffix('\n');
    above.is_some_and(|above| above.trim_end_matches(margin).ends_with('\n'))
}

struct Writer<'a, 'p> {
    context: &'a mut Context<'p>,
    part: &'a Part,
    width: usize,
    rows: Vec<Row>,
    inline: Styled,
    styles: Vec<Style>,
    margins: Vec<Margin>,
    /// The next number of each open list.
    numbers: Vec<Option<u64>>,
    /// The target of each open link, and its text so far.
    links: Vec<(String, String)>,
    /// The language and source of the open code block.
    code: Option<(String, String)>,
    table: Option<Table>,
    /// There are rows, and the last is not a gap.
    has_content: bool,
}

/// What a list item or a quote puts before each of its rows.
struct Margin {
    first: Option<Span<'static>>,
    rest: Span<'static>,
}

impl Writer<'_, '_> {
    fn on_event(&mut self, event: Event) {
        let theme = self.context.theme;
        match event {
            Event::Start(tag) => self.on_start(tag),
            Event::End(tag) => self.on_end(tag),
            Event::Text(text) => match &mut self.code {
                Some((_, source)) => source.push_str(&text),
                None => self.prose(&text),
            },
            Event::Code(code) => self.text(&code, theme.code),
            Event::Html(text) => {
                self.text(text.trim_end(), Style::new());
                self.flush();
            }
            Event::InlineHtml(tag) if ["<br>", "<br/>", "<br />"].contains(&&*tag) => {
                self.text("\n", Style::new())
            }
            Event::InlineHtml(text)
            | Event::InlineMath(text)
            | Event::DisplayMath(text)
            | Event::FootnoteReference(text) => self.text(&text, Style::new()),
            // Models mean their line breaks, as people do in a chat.
            Event::SoftBreak | Event::HardBreak => self.text("\n", Style::new()),
            Event::Rule => self.emit([Span::styled("─".repeat(self.room()), theme.border).into()]),
            Event::TaskListMarker(true) => self.text("✓ ", theme.success),
            Event::TaskListMarker(false) => self.text("○ ", theme.muted),
        }
    }

    fn on_start(&mut self, tag: Tag) {
        let theme = self.context.theme;
        let mut style = Style::new();
        match tag {
            Tag::Heading { level, .. } => {
                style = match level {
                    HeadingLevel::H1 => theme.heading.underlined(),
                    HeadingLevel::H2 => theme.heading,
                    _ => theme.strong,
                }
            }
            Tag::BlockQuote(_) => {
                let (first, rest) = (None, gutter("│ ", theme.border));
                self.margins.push(Margin { first, rest });
                style = theme.muted;
            }
            Tag::CodeBlock(kind) => {
                let language = match kind {
                    CodeBlockKind::Fenced(info) => info.to_string(),
                    CodeBlockKind::Indented => String::new(),
                };
                self.code = Some((language, String::new()));
            }
            Tag::List(first) => self.numbers.push(first),
            Tag::Item => {
                let depth = self.numbers.len().saturating_sub(1);
                let bullet = match self.numbers.last_mut() {
                    Some(Some(number)) => format!("{}. ", std::mem::replace(number, *number + 1)),
                    _ => BULLETS[depth % BULLETS.len()].to_owned(),
                };
                self.margins.push(Margin {
                    rest: " ".repeat(width_of(&bullet)).into(),
                    first: Some(Span::styled(bullet, theme.muted)),
                });
            }
            Tag::Table(alignments) => self.table = Some(Table::new(alignments, self.part)),
            Tag::TableHead | Tag::Strong => style = theme.strong,
            Tag::Emphasis => style = style.italic(),
            Tag::Strikethrough => style = style.crossed_out(),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                style = theme.link.patch(self.context.links.to(&dest_url));
                self.links.push((dest_url.to_string(), String::new()));
            }
            _ => {}
        }
        self.styles.push(self.style().patch(style));
    }

    fn on_end(&mut self, tag: TagEnd) {
        self.styles.pop();
        match tag {
            TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::HtmlBlock => self.flush(),
            TagEnd::BlockQuote(_) | TagEnd::Item => {
                self.flush();
                if self
                    .margins
                    .last()
                    .is_some_and(|margin| margin.first.is_some())
                {
                    self.emit([Row::default()]);
                }
                self.margins.pop();
            }
            TagEnd::List(_) => drop(self.numbers.pop()),
            TagEnd::CodeBlock => {
                let (language, source) = self.code.take().unwrap_or_default();
                let rows = code::rows(&language, &source, self.room(), self.context);
                self.emit(rows);
            }
            TagEnd::TableCell => {
                if let Some(table) = &mut self.table {
                    table.push_cell(std::mem::take(&mut self.inline));
                }
            }
            TagEnd::Table => {
                let table = self.table.take();
                let (room, theme) = (self.room(), self.context.theme);
                self.emit(table.into_iter().flat_map(|table| table.rows(room, theme)));
            }
            TagEnd::Link | TagEnd::Image => self.show_target(),
            _ => {}
        }
    }

    /// The text of a link can lie about where it leads.
    fn show_target(&mut self) {
        let (target, text) = self.links.pop().unwrap_or_default();
        let inside = Path::new(&target).strip_prefix(self.context.workspace);
        let shown = inside.ok().and_then(Path::to_str).unwrap_or(&target);
        if !shown.is_empty() && shown != text {
            let (muted, link) = (self.context.theme.muted, self.context.links.to(&target));
            self.text(" (", muted);
            self.text(&reveal(shown), muted.patch(link));
            self.text(")", muted);
        }
    }

    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or_default()
    }

    /// A bare address is a link to itself.
    fn prose(&mut self, mut text: &str) {
        while let Some((before, address, after)) =
            links::split_at_address(text).filter(|_| self.links.is_empty())
        {
            let link = self.context.links.to(address);
            self.text(before, Style::new());
            self.text(&reveal(address), self.context.theme.link.patch(link));
            text = after;
        }
        self.text(text, Style::new());
    }

    fn text(&mut self, text: &str, style: Style) {
        if let Some((_, shown)) = self.links.last_mut() {
            shown.push_str(text);
        }
        self.inline.push(text, self.style().patch(style));
    }

    /// How many of the margins are drawn, and the width that they leave.
    fn drawn_margins(&self) -> (usize, usize) {
        let mut room = self.width;
        let fitting = self.margins.iter().take_while(|margin| {
            let fits = room >= MIN_WIDTH + margin.rest.width();
            room -= if fits { margin.rest.width() } else { 0 };
            fits
        });
        (fitting.count(), room)
    }

    fn room(&self) -> usize {
        self.drawn_margins().1
    }

    fn flush(&mut self) {
        if !self.inline.is_empty() {
            let inline = std::mem::take(&mut self.inline);
            self.emit(inline.wrap(self.room(), Breaks::Words));
        }
    }

    fn gap(&mut self) {
        if std::mem::take(&mut self.has_content) {
            let margins = self.margins.iter().take(self.drawn_margins().0);
            self.rows
                .push(margins.map(|margin| margin.rest.clone()).collect());
        }
    }

    fn emit(&mut self, rows: impl IntoIterator<Item = Row>) {
        let (drawn, _) = self.drawn_margins();
        for mut row in rows {
            let margins = self.margins.iter_mut().take(drawn);
            let margins =
                margins.map(|margin| margin.first.take().unwrap_or_else(|| margin.rest.clone()));
            row.spans.splice(..0, margins);
            self.rows.push(row);
            self.has_content = true;
        }
    }
}

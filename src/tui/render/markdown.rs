//! Markdown to rows.

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use ratatui::style::Style;
use ratatui::text::Span;

use super::table::Table;
use super::{Breaks, Palette, Part, Row, Styled, code, width_of};
use crate::model::text::clean;

pub(super) const OPTIONS: Options = Options::ENABLE_TABLES
    .union(Options::ENABLE_STRIKETHROUGH)
    .union(Options::ENABLE_TASKLISTS);
/// Deeper nesting stops indenting, so that the text keeps some room.
const MIN_WIDTH: usize = 8;

pub fn part_rows(
    text: &str,
    part: &Part,
    base: Style,
    width: usize,
    palette: &mut Palette,
) -> Vec<Row> {
    let source = clean(&text[part.range.clone()]);
    match &part.language {
        Some(language) => code::rows(language, &source, width, palette),
        None => rows(&source, base, width, palette),
    }
}

pub(super) fn rows(source: &str, base: Style, width: usize, palette: &mut Palette) -> Vec<Row> {
    let mut writer = Writer {
        palette,
        width,
        rows: Vec::new(),
        inline: Styled::default(),
        styles: vec![base],
        margins: Vec::new(),
        numbers: Vec::new(),
        links: Vec::new(),
        code: None,
        table: None,
        needs_gap: false,
    };
    let parser = Parser::new_ext(source, OPTIONS);
    let definitions = parser.reference_definitions().iter();
    let mut definitions: Vec<_> = definitions
        .map(|(_, definition)| definition.span.clone())
        .collect();
    definitions.sort_by_key(|span| span.start);
    parser.for_each(|event| writer.on_event(event));
    // Parts are parsed apart, so a reference may not resolve; its target must still be readable.
    for span in definitions {
        writer
            .inline
            .push(source[span].trim(), writer.palette.theme.muted);
        writer.flush();
    }
    writer.rows
}

struct Writer<'a, 'p> {
    palette: &'a mut Palette<'p>,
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
    needs_gap: bool,
}

/// What a list item or a quote puts before each of its rows.
struct Margin {
    first: Option<Span<'static>>,
    rest: Span<'static>,
}

impl Writer<'_, '_> {
    fn on_event(&mut self, event: Event) {
        let theme = self.palette.theme;
        match event {
            Event::Start(tag) => self.on_start(tag),
            Event::End(tag) => self.on_end(tag),
            Event::Text(text) => match &mut self.code {
                Some((_, source)) => source.push_str(&text),
                None => self.text(&text, Style::new()),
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
            Event::Rule => {
                self.flush();
                self.emit([Span::styled("─".repeat(self.room()), theme.border).into()]);
                self.needs_gap = true;
            }
            Event::TaskListMarker(done) => {
                self.text(if done { "[x] " } else { "[ ] " }, theme.muted)
            }
        }
    }

    fn on_start(&mut self, tag: Tag) {
        let theme = self.palette.theme;
        let mut style = Style::new();
        match tag {
            Tag::Heading { level, .. } => {
                self.flush();
                style = if level <= HeadingLevel::H2 {
                    theme.heading
                } else {
                    theme.strong
                };
            }
            Tag::BlockQuote(_) => {
                self.open_margin(None, Span::styled("│ ", theme.border));
                style = theme.muted;
            }
            Tag::CodeBlock(kind) => {
                self.flush();
                let language = match kind {
                    CodeBlockKind::Fenced(info) => info.to_string(),
                    CodeBlockKind::Indented => String::new(),
                };
                self.code = Some((language, String::new()));
            }
            Tag::List(first) => {
                self.flush();
                self.numbers.push(first);
            }
            Tag::Item => {
                let bullet = match self.numbers.last_mut() {
                    Some(Some(number)) => format!("{}. ", std::mem::replace(number, *number + 1)),
                    _ => "• ".to_owned(),
                };
                let rest = " ".repeat(width_of(&bullet));
                self.open_margin(Some(Span::styled(bullet, theme.muted)), rest.into());
            }
            Tag::Table(alignments) => {
                self.flush();
                self.table = Some(Table::new(alignments));
            }
            Tag::TableHead | Tag::Strong => style = theme.strong,
            Tag::Emphasis => style = style.italic(),
            Tag::Strikethrough => style = style.crossed_out(),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.links.push((dest_url.to_string(), String::new()));
                style = theme.link;
            }
            _ => {}
        }
        self.styles.push(self.style().patch(style));
    }

    fn on_end(&mut self, tag: TagEnd) {
        self.styles.pop();
        match tag {
            TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::HtmlBlock => {
                self.flush();
                self.needs_gap = true;
            }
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
            TagEnd::List(_) => {
                self.numbers.pop();
                self.needs_gap |= self.numbers.is_empty();
            }
            TagEnd::CodeBlock => {
                let (language, source) = self.code.take().unwrap_or_default();
                let rows = code::rows(&language, &source, self.room(), self.palette);
                self.emit(rows);
            }
            TagEnd::TableCell => {
                let cell = std::mem::take(&mut self.inline);
                self.table
                    .iter_mut()
                    .for_each(|table| table.push_cell(cell.clone()));
            }
            TagEnd::Table => {
                let table = self.table.take();
                let (room, theme) = (self.room(), self.palette.theme);
                self.emit(table.into_iter().flat_map(|table| table.rows(room, theme)));
                self.needs_gap = true;
            }
            // The text of a link can lie about where it leads.
            TagEnd::Link | TagEnd::Image => {
                if let Some((target, _)) = self.links.pop().filter(|(target, text)| target != text)
                {
                    self.text(&format!(" ({target})"), self.palette.theme.muted);
                }
            }
            _ => {}
        }
    }

    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or_default()
    }

    fn text(&mut self, text: &str, style: Style) {
        if let Some((_, shown)) = self.links.last_mut() {
            shown.push_str(text);
        }
        self.inline.push(text, self.style().patch(style));
    }

    fn open_margin(&mut self, first: Option<Span<'static>>, rest: Span<'static>) {
        self.flush();
        self.close_gap();
        self.margins.push(Margin { first, rest });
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

    fn close_gap(&mut self) {
        if std::mem::take(&mut self.needs_gap) {
            let margins = self.margins.iter().take(self.drawn_margins().0);
            self.rows
                .push(margins.map(|margin| margin.rest.clone()).collect());
        }
    }

    fn emit(&mut self, rows: impl IntoIterator<Item = Row>) {
        self.close_gap();
        let (drawn, _) = self.drawn_margins();
        for mut row in rows {
            let margins = self.margins.iter_mut().take(drawn);
            let margins =
                margins.map(|margin| margin.first.take().unwrap_or_else(|| margin.rest.clone()));
            row.spans.splice(..0, margins);
            self.rows.push(row);
        }
    }
}

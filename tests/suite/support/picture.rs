//! Screens as SVG: one as a picture, several as a recording that loops.

use std::collections::BTreeMap;
use std::fmt::Write;

use ratatui::buffer::{Buffer, Cell, CellWidth};
use ratatui::layout::Rect;
use ratatui::style::{Color, Modifier};

const FONT: &str =
    "font-size:15px;font-family:'DejaVu Sans Mono',Menlo,Consolas,monospace;white-space:pre";
const CELL_WIDTH: usize = 9;
const CELL_HEIGHT: usize = 17;
const PADDING: usize = 14;

/// The colours of a terminal.
#[derive(Clone, Copy)]
pub struct Paper {
    text: Color,
    background: Color,
}

pub const DARK: Paper = Paper {
    text: Color::from_u32(0xd7dae0),
    background: Color::from_u32(0x16181d),
};
pub const LIGHT: Paper = Paper {
    text: Color::from_u32(0x24272e),
    background: Color::from_u32(0xffffff),
};

impl Paper {
    /// What a terminal says when asked for its background.
    pub fn report(self) -> String {
        let hex = self.background.to_string();
        format!(
            "\x1b]11;rgb:{}/{}/{}\x1b\\",
            &hex[1..3],
            &hex[3..5],
            &hex[5..]
        )
    }
}

/// Of a terminal that has all colours.
pub fn cells_of(screen: &vt100::Screen) -> Buffer {
    let (rows, columns) = screen.size();
    let mut cells = Buffer::empty(Rect::new(0, 0, columns.into(), rows.into()));
    let colour = |colour| match colour {
        vt100::Color::Rgb(red, green, blue) => Color::Rgb(red, green, blue),
        _ => Color::Reset,
    };
    for place in cells.area.positions() {
        let (from, to) = (screen.cell(place.y, place.x).unwrap(), &mut cells[place]);
        to.set_symbol(if from.has_contents() {
            from.contents()
        } else {
            " "
        });
        (to.fg, to.bg) = (colour(from.fgcolor()), colour(from.bgcolor()));
        to.modifier.set(Modifier::BOLD, from.bold());
        to.modifier.set(Modifier::ITALIC, from.italic());
        to.modifier.set(Modifier::UNDERLINED, from.underline());
    }
    cells
}

/// Each frame lasts `seconds`. What stays from one to the next is written once.
pub fn svg(frames: &[Buffer], seconds: f32, paper: Paper) -> String {
    let mut changes: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    for (index, frame) in frames.iter().enumerate() {
        for shape in shapes(frame, paper) {
            let times = changes.entry(shape).or_default();
            if times.pop_if(|last| *last == index).is_none() {
                times.push(index);
            }
            times.push(index + 1);
        }
    }
    // Backgrounds go under all text.
    let mut groups: BTreeMap<(bool, Vec<usize>), String> = BTreeMap::new();
    for (shape, times) in changes {
        *groups
            .entry((shape.starts_with("<text"), times))
            .or_default() += &shape;
    }
    let area = frames[0].area;
    let width = usize::from(area.width) * CELL_WIDTH + 2 * PADDING;
    let height = usize::from(area.height) * CELL_HEIGHT + 2 * PADDING;
    let Paper { text, background } = paper;
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' xml:space='preserve' viewBox='0 0 {width} {height}' fill='{text}'>\
         <style>text{{{FONT}}}</style><rect width='100%' height='100%' rx='8' fill='{background}'/>\n"
    );
    for ((_, times), shapes) in groups {
        if times == [0, frames.len()] {
            writeln!(svg, "{shapes}").unwrap();
            continue;
        }
        // A viewer that cannot animate shows the middle frame.
        let changes_by_then = times.partition_point(|&time| time <= frames.len() / 2);
        let still = ["none", "inline"][changes_by_then % 2];
        let share = |time: &usize| format!(";{:.4}", *time as f32 / frames.len() as f32);
        writeln!(
            svg,
            "<g display='{still}'><animate attributeName='display' calcMode='discrete' \
             values='none{}' keyTimes='0{}' dur='{:.1}s' repeatCount='indefinite'/>{shapes}</g>",
            ";inline;none".repeat(times.len() / 2),
            times.iter().map(share).collect::<String>(),
            seconds * frames.len() as f32,
        )
        .unwrap();
    }
    svg + "</svg>\n"
}

fn shapes(frame: &Buffer, paper: Paper) -> Vec<String> {
    let mut shapes = Vec::new();
    for (row, cells) in frame.content.chunks(frame.area.width.into()).enumerate() {
        let y = PADDING + row * CELL_HEIGHT;
        for (x, run) in runs(cells, |a, b| a.bg == b.bg) {
            let (fill, width) = (run[0].bg, run.len() * CELL_WIDTH);
            if fill != Color::Reset && fill != paper.background {
                shapes.push(format!(
                    "<rect x='{x}' y='{y}' width='{width}' height='{CELL_HEIGHT}' fill='{fill}'/>"
                ));
            }
        }
        // A symbol may come from another font, with another width, so each is placed by itself.
        let go_together = |a: &Cell, b: &Cell| {
            let is_text = a.symbol().is_ascii() && b.symbol().is_ascii();
            let look = |cell: &Cell| (cell.fg, cell.modifier & Modifier::all());
            look(a) == look(b) && (a.symbol() == b.symbol() || is_text)
        };
        shapes.extend(runs(cells, go_together).filter_map(|(x, run)| words(x, y + 13, run)));
    }
    shapes
}

fn runs(
    cells: &[Cell],
    go_together: fn(&Cell, &Cell) -> bool,
) -> impl Iterator<Item = (usize, &[Cell])> {
    cells.chunk_by(go_together).scan(PADDING, |x, run| {
        Some((std::mem::replace(x, *x + run.len() * CELL_WIDTH), run))
    })
}

fn words(x: usize, y: usize, run: &[Cell]) -> Option<String> {
    let whole: String = run.iter().map(Cell::symbol).collect();
    let text = Some(whole.trim()).filter(|text| !text.is_empty())?;
    let x = x + (whole.len() - whole.trim_start().len()) * CELL_WIDTH;
    let mut shape = format!("<text x='{x}' y='{y}'");
    if let cells @ 2.. = usize::from(text.cell_width()) {
        write!(shape, " textLength='{}'", cells * CELL_WIDTH).unwrap();
    }
    if run[0].fg != Color::Reset {
        write!(shape, " fill='{}'", run[0].fg).unwrap();
    }
    for (modifier, style) in [
        (Modifier::BOLD, " font-weight='bold'"),
        (Modifier::ITALIC, " font-style='italic'"),
        (Modifier::UNDERLINED, " text-decoration='underline'"),
    ] {
        if run[0].modifier.contains(modifier) {
            shape += style;
        }
    }
    let text = text
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;");
    Some(format!("{shape}>{text}</text>"))
}

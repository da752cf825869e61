//! All that the CLI prints passes through here, and is cleaned. Results go to stdout, the rest to
//! stderr.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use serde::Serialize;

use crate::model::text::{clean, escape_json, headline};
use crate::tui::width_of;

/// The terminal's last line is progress, which must go before anything else is printed.
static SHOWS_PROGRESS: AtomicBool = AtomicBool::new(false);

pub fn has_terminal() -> bool {
    io::stderr().is_terminal()
}

pub fn progress(text: &str) {
    if std::env::var_os("TERM").is_some_and(|name| name != "dumb") {
        SHOWS_PROGRESS.store(true, Ordering::Relaxed);
        // With wrapping off, it stays one line at any width.
        write!(io::stderr(), "\r\x1b[K\x1b[?7l{}\x1b[?7h\r", headline(text)).ok();
    }
}

pub fn clear_progress() {
    if SHOWS_PROGRESS.swap(false, Ordering::Relaxed) {
        write!(io::stderr(), "\r\x1b[K").ok();
    }
}

pub fn line(out: &mut impl Write, text: &str) -> io::Result<()> {
    clear_progress();
    writeln!(out, "{}", clean(text))
}

pub fn json(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    clear_progress();
    writeln!(out, "{}", escape_json(&serde_json::to_string(value)?))
}

pub fn headed_table<const COLUMNS: usize>(
    out: &mut impl Write,
    heading: [&str; COLUMNS],
    rows: impl Iterator<Item = [String; COLUMNS]>,
) -> io::Result<()> {
    table(
        out,
        std::iter::once(heading.map(str::to_owned))
            .chain(rows)
            .collect(),
    )
}

pub fn table<const COLUMNS: usize>(
    out: &mut impl Write,
    rows: Vec<[String; COLUMNS]>,
) -> io::Result<()> {
    let on_one_line = |cell: String| clean(&cell).replace(['\n', '\t'], " ");
    let rows: Vec<_> = rows.into_iter().map(|row| row.map(on_one_line)).collect();
    let widths: [usize; COLUMNS] = std::array::from_fn(|column| {
        rows.iter()
            .map(|row| width_of(&row[column]))
            .max()
            .unwrap_or(0)
    });
    for row in &rows {
        let pad = |(cell, width): (&String, usize)| {
            format!("{cell}{}", " ".repeat(width + 2 - width_of(cell)))
        };
        line(
            out,
            row.iter()
                .zip(widths)
                .map(pad)
                .collect::<String>()
                .trim_end(),
        )?;
    }
    Ok(())
}

pub fn note(text: &str) {
    // There is nowhere left to report that stderr is closed.
    line(&mut io::stderr(), text).ok();
}

pub fn warn(text: &str) {
    note(&format!("warning: {text}"));
}

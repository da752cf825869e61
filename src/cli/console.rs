//! All that the CLI prints passes through here, and is cleaned. Results go to stdout, the rest to
//! stderr.

use std::io::{self, Write};

use serde::Serialize;

use crate::model::text::{clean, escape_json};
use crate::tui::width_of;

pub fn line(out: &mut impl Write, text: &str) -> io::Result<()> {
    writeln!(out, "{}", clean(text))
}

pub fn json(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    writeln!(out, "{}", escape_json(&serde_json::to_string(value)?))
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

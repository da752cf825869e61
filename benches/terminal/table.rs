//! Samples, and their medians as Markdown. Lower is better on every row.

use anyhow::Result;

/// Rows and columns appear in the order of their first sample.
#[derive(Default)]
pub struct Table {
    samples: Vec<Sample>,
}

struct Sample {
    row: String,
    column: String,
    figure: f64,
}

/// Where one run of one subject puts its figures.
pub struct Column<'a> {
    table: &'a mut Table,
    name: &'a str,
}

impl Column<'_> {
    pub fn put(&mut self, row: &str, figure: f64) {
        let (row, column) = (row.to_owned(), self.name.to_owned());
        self.table.samples.push(Sample {
            row,
            column,
            figure,
        });
    }

    pub fn put_echo(&mut self, when: &str, [median, worst]: [f64; 2]) {
        self.put(&format!("Key echo{when}, p50 (ms)"), median);
        self.put(&format!("Key echo{when}, p99 (ms)"), worst);
    }
}

impl Table {
    /// A run that fails is told on stderr, and leaves its other rows a sample short.
    pub fn run(&mut self, name: &str, run: impl FnOnce(&mut Column) -> Result<()>) {
        crate::say(name);
        if let Err(error) = run(&mut Column { table: self, name }) {
            crate::say(&format!("{name} failed: {error:#}"));
        }
    }

    /// `None` unless every run gave a figure: leaving out the bad ones would flatter the subject.
    pub fn median(&self, row: &str, column: &str, runs: usize) -> Option<f64> {
        let samples = self
            .samples
            .iter()
            .filter(|sample| sample.row == row && sample.column == column);
        let figures: Vec<_> = samples.map(|sample| sample.figure).collect();
        (figures.len() >= runs).then(|| percentile(&figures, 0.5))
    }

    /// Each ratio is a title, the columns of which the best is divided, and the column that divides it.
    pub fn markdown(&self, runs: usize, ratios: &[(&str, &[&str], &str)]) -> String {
        let columns = self.distinct(|sample| &sample.column);
        let is_measured = |(_, above, below): &&(&str, &[&str], &str)| {
            columns.contains(below) && above.iter().any(|column| columns.contains(column))
        };
        let ratios: Vec<_> = ratios.iter().filter(is_measured).collect();
        let titles: Vec<_> = columns
            .iter()
            .copied()
            .chain(ratios.iter().map(|ratio| ratio.0))
            .collect();
        let mut text = format!(
            "| | {} |\n|---|{}\n",
            titles.join(" | "),
            "--:|".repeat(titles.len())
        );
        for row in self.distinct(|sample| &sample.row) {
            let median = |column: &&str| self.median(row, column, runs);
            let figures = columns.iter().map(|column| median(column).map(number));
            let ratios = ratios.iter().map(|(_, above, below)| {
                let ratio = above.iter().filter_map(median).reduce(f64::min)? / median(below)?;
                Some(if ratio.is_finite() {
                    number(ratio) + "×"
                } else {
                    "∞".to_owned()
                })
            });
            let cells: Vec<_> = figures
                .chain(ratios)
                .map(|cell| cell.unwrap_or("–".to_owned()))
                .collect();
            text += &format!("| {row} | {} |\n", cells.join(" | "));
        }
        text
    }

    fn distinct(&self, of: impl Fn(&Sample) -> &String) -> Vec<&str> {
        let mut names = Vec::new();
        for name in self.samples.iter().map(|sample| of(sample).as_str()) {
            names.extend((!names.contains(&name)).then_some(name));
        }
        names
    }
}

pub fn percentile(figures: &[f64], share: f64) -> f64 {
    let mut figures = figures.to_vec();
    figures.sort_by(f64::total_cmp);
    figures[((figures.len() as f64 * share).ceil() as usize).max(1) - 1]
}

fn number(figure: f64) -> String {
    let decimals = [100.0, 10.0]
        .iter()
        .filter(|&&bound| figure.abs() < bound)
        .count();
    format!("{figure:.decimals$}")
}

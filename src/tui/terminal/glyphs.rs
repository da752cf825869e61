//! Stand-ins for the symbols that views draw, on a terminal that has only ASCII.

/// Letters of any script, and all that is wider than a cell, are content and stay. Nothing becomes
/// a quote, `#` or `\`, which could make a command to be approved look harmless.
pub fn to_ascii(symbol: &str) -> &str {
    let mut chars = symbol.chars();
    let (Some(glyph), None) = (chars.next(), chars.next()) else {
        return symbol;
    };
    match glyph {
        '◆' | '⚠' => "!",
        '✓' | '✔' => "+",
        '✗' | '✘' | '×' => "x",
        '■' => "=",
        '○' | '◦' | '◇' | '⠙' | '⠴' | '⠇' => "o",
        '⠹' | '⠸' | '⠼' => "O",
        '›' | '▸' | '▶' | '→' | '❯' | '↳' | '»' => ">",
        '‹' | '◂' | '←' | '↩' | '«' => "<",
        '↑' | '▴' => "^",
        '↓' | '▾' => "v",
        '…' => "~",
        '⋮' => ":",
        '−' | '–' | '—' | '·' | '─' | '━' | '╌' | '┄' => "-",
        '│' | '┃' | '╎' | '┆' | '\u{2580}'..='\u{259f}' => "|",
        '\u{2500}'..='\u{257f}' => "+",
        '\u{2800}'..='\u{28ff}' => ".",
        '•' | '\u{2190}'..='\u{21ff}' | '\u{25a0}'..='\u{25fc}' => "*",
        _ => symbol,
    }
}

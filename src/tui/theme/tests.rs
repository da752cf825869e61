use ratatui::style::Modifier;

use super::*;
use crate::tui::terminal::colour::{reduce, rgb_of};

fn themes(colors: Colors, own: &str) -> Themes {
    Themes {
        colors,
        background: None,
        own: [("mine".to_owned(), Ok(own.to_owned()))].into(),
    }
}

/// As the Web Content Accessibility Guidelines define it.
fn contrast(a: Color, b: Color) -> f64 {
    let luminance = |colour| {
        let [red, green, blue] =
            rgb_of(colour)
                .unwrap()
                .map(|channel| match f64::from(channel) / 255.0 {
                    low @ ..=0.04045 => low / 12.92,
                    high => ((high + 0.055) / 1.055).powf(2.4),
                });
        0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05
    };
    let ratio = luminance(a) / luminance(b);
    ratio.max(1.0 / ratio)
}

/// Each pair of colours that has too little contrast, given the least for plain text.
fn faint_pairs(theme: &Theme, colors: Colors, least: f64) -> Vec<String> {
    let Theme { syntax, .. } = theme;
    let inks = [
        theme.base,
        theme.muted,
        theme.accent,
        theme.working,
        theme.attention,
        theme.success,
        theme.failure,
        theme.reasoning,
        theme.heading,
        theme.link,
        theme.code,
        theme.added,
        theme.removed,
        syntax.comment,
        syntax.string,
        syntax.constant,
        syntax.keyword,
        syntax.function,
        syntax.r#type,
    ];
    let tints = [
        theme.selected,
        theme.user,
        theme.code_block,
        theme.cursor_line,
        theme.added_line,
        theme.removed_line,
        theme.added_word,
        theme.removed_word,
    ];
    let mut pairs = vec![
        (theme.found, theme.found, 4.0),
        (theme.border, theme.base, 1.5),
    ];
    for ink in inks {
        pairs.push((ink, theme.base, least));
        pairs.extend(tints.map(|tint| (ink, tint, least * 0.6)));
    }
    let faint = |(ink, paper, least): (Style, Style, f64)| {
        let (ink, paper) = (reduce(ink.fg?, colors), reduce(paper.bg?, colors));
        let contrast = contrast(ink, paper);
        (contrast < least).then(|| format!("{ink} on {paper}: {contrast:.1}"))
    };
    pairs.into_iter().filter_map(faint).collect()
}

#[test]
fn every_theme_is_legible_in_full_colour_and_in_256() {
    let mut faults = Vec::new();
    for &(name, _) in EMBEDDED.iter().filter(|(name, _)| *name != SAFE) {
        let theme = themes(Colors::True, "").load(name).unwrap();
        let least = if name.starts_with("high") { 7.0 } else { 4.5 };
        for (colors, least) in [(Colors::True, least), (Colors::Indexed, least - 0.5)] {
            let faint = faint_pairs(&theme, colors, least).into_iter();
            faults.extend(faint.map(|pair| format!("{name}: {pair}")));
            let paper = |style: Style| reduce(style.bg.unwrap(), colors);
            assert_ne!(paper(theme.selected), paper(theme.base), "{name}");
            assert_ne!(paper(theme.added_word), paper(theme.added_line), "{name}");
        }
    }
    assert_eq!(faults, [""; 0]);
}

#[test]
fn auto_is_legible_on_the_usual_backgrounds_and_paints_none() {
    let mut themes = themes(Colors::True, "");
    assert_eq!(themes.load("auto"), themes.load(SAFE));
    for background @ [red, green, blue] in [[0; 3], [40, 44, 52], [253, 246, 227], [255; 3]] {
        themes.background = Some(background);
        let mut theme = themes.load("auto").unwrap();
        assert_eq!(theme.base, Style::new());
        theme.base.bg = Some(Color::Rgb(red, green, blue));
        assert_eq!(faint_pairs(&theme, Colors::True, 4.5), [""; 0]);
    }
}

#[test]
fn every_file_in_the_folder_is_embedded() {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/themes"));
    assert_eq!(files.unwrap().count(), EMBEDDED.len());
}

#[test]
fn with_few_colours_attributes_stand_in_for_tints() {
    for colors in [Colors::Ansi, Colors::None] {
        let theme = themes(colors, "").load("nord").unwrap();
        assert!(theme.selected.add_modifier.contains(Modifier::REVERSED));
        assert_eq!(
            (theme.added_line.bg, theme.base.bg),
            (None, Some(Color::Reset))
        );
    }
    let own = themes(
        Colors::Ansi,
        "inherits = 'terminal'\npalette.accent = 'cyan'",
    );
    assert_eq!(own.load("mine").unwrap().accent.fg, Some(Color::Cyan));
}

#[test]
fn a_users_theme_changes_only_what_it_names() {
    let text = "\u{feff}inherits = 'nord'\r\n[palette]\r\ngood = '#00ff00'\r\n";
    let themes = themes(Colors::True, text);
    let (mine, nord) = (themes.load("mine").unwrap(), themes.load("nord").unwrap());
    assert_eq!(mine.added.fg, Some(Color::Rgb(0, 255, 0)));
    assert_ne!(mine.added_line, nord.added_line);
    assert_eq!((mine.base, mine.syntax), (nord.base, nord.syntax));
}

#[test]
fn a_mistake_is_named() {
    for (text, expected) in [
        ("[styles]\nmutted = {}", "Did you mean `muted`?"),
        ("palette.good = 'grean'", "`grean` is not a colour"),
        ("styles.user.bg = 'text 900%'", "from 0% to 100%"),
        ("inherits = 'mine'", "`mine` is not a built-in theme"),
        ("\n[palette", "line 2"),
    ] {
        let fault = themes(Colors::True, text).load("mine").unwrap_err();
        assert!(
            fault.contains("`mine`") && fault.contains(expected),
            "{fault}"
        );
    }
    let unknown = themes(Colors::True, "").load("draculla").unwrap_err();
    assert!(unknown.contains("Did you mean `dracula`?"));
}

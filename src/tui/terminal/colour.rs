//! Colours, brought down to those that a terminal has.

use ratatui::style::Color;

use crate::config::Colors;
use crate::tui::theme::Rgb;

/// Each channel's steps in the cube that takes the indices from 16 to 231.
const LEVELS: [u8; 6] = [0, 95, 135, 175, 215, 255];

/// In the order of their codes.
const ANSI: [Color; 16] = [
    Color::Black,
    Color::Red,
    Color::Green,
    Color::Yellow,
    Color::Blue,
    Color::Magenta,
    Color::Cyan,
    Color::Gray,
    Color::DarkGray,
    Color::LightRed,
    Color::LightGreen,
    Color::LightYellow,
    Color::LightBlue,
    Color::LightMagenta,
    Color::LightCyan,
    Color::White,
];

/// A theme is made to fit 16 colours before it is used, as none has a nearest among them: only the
/// terminal knows what they look like.
pub fn reduce(colour: Color, colors: Colors) -> Color {
    match (colors, colour) {
        (Colors::None, _) | (Colors::Ansi, Color::Rgb(..) | Color::Indexed(16..)) => Color::Reset,
        (Colors::Indexed, Color::Rgb(red, green, blue)) => nearest([red, green, blue]),
        _ => colour,
    }
}

/// Its place in the terminal's palette.
pub fn index_of(colour: Color) -> Option<u8> {
    match colour {
        Color::Indexed(index) => Some(index),
        named => (0..).zip(ANSI).find(|(_, it)| *it == named).map(|it| it.0),
    }
}

/// `None` for the colours that the terminal chooses.
pub fn rgb_of(colour: Color) -> Option<Rgb> {
    match colour {
        Color::Rgb(red, green, blue) => Some([red, green, blue]),
        Color::Indexed(grey @ 232..) => Some([8 + 10 * (grey - 232); 3]),
        Color::Indexed(index @ 16..) => {
            Some([36, 6, 1].map(|place| LEVELS[usize::from((index - 16) / place % 6)]))
        }
        _ => None,
    }
}

/// Lightness counts for more than hue, so that text keeps its contrast.
fn nearest(rgb: Rgb) -> Color {
    let steps = rgb.map(|channel| LEVELS[1..5].partition_point(|&level| level <= channel) as u8);
    let corner = 16 + 36 * steps[0] + 6 * steps[1] + steps[2];
    let corners = [0, 1, 6, 7, 36, 37, 42, 43].map(|offset| corner + offset);
    let grey = 232 + ((lightness(rgb) - 3.0) / 10.0).clamp(0.0, 23.0) as u8;
    let distance = |colour: &Color| {
        let other = rgb_of(*colour).unwrap_or_default();
        let channels = other.into_iter().zip(rgb);
        let plain: u32 = channels.map(|(a, b)| u32::from(a.abs_diff(b)).pow(2)).sum();
        plain + (16.0 * (lightness(other) - lightness(rgb)).powi(2)) as u32
    };
    let candidates = corners.into_iter().chain([grey]).map(Color::Indexed);
    candidates.min_by_key(distance).unwrap_or_default()
}

fn lightness(rgb: Rgb) -> f32 {
    let [red, green, blue] = rgb.map(|channel| f32::from(channel).powi(2));
    (0.2126 * red + 0.7152 * green + 0.0722 * blue).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_indexed_colour_is_its_own_nearest() {
        for colour in (16..=255).map(Color::Indexed) {
            assert_eq!(nearest(rgb_of(colour).unwrap()), colour);
        }
    }
}

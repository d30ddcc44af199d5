//! How many colours the terminal has, and the nearest of them to any other.

use ratatui::style::Color;

/// The colours that a terminal can show. The poorest sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    None,
    Ansi16,
    Ansi256,
    True,
}

const CUBE_LEVELS: [u8; 6] = [0, 95, 135, 175, 215, 255];

impl Depth {
    /// What the environment says of the terminal.
    pub fn detect() -> Self {
        match supports_color::on(supports_color::Stream::Stdout) {
            None => Self::None,
            Some(level) if level.has_16m => Self::True,
            Some(level) if level.has_256 => Self::Ansi256,
            Some(_) => Self::Ansi16,
        }
    }

    /// The nearest colour at this depth.
    #[inline(always)]
    pub fn reduce(self, colour: Color) -> Color {
        match (self, colour) {
            (Self::None, _) => Color::Reset,
            (Self::Ansi256, Color::Rgb(r, g, b)) => Color::Indexed(nearest_of_256([r, g, b])),
            (Self::Ansi16, Color::Rgb(r, g, b)) => Color::Indexed(nearest_of_16([r, g, b])),
            (Self::Ansi16, Color::Indexed(index @ 16..)) => {
                Color::Indexed(nearest_of_16(extended_colour(index)))
            }
            _ => colour,
        }
    }
}

/// One of the 240 colours that follow the terminal's own sixteen.
fn extended_colour(index: u8) -> [u8; 3] {
    match index.checked_sub(232) {
        Some(grey) => [8 + 10 * grey; 3],
        None => [36, 6, 1].map(|step| CUBE_LEVELS[usize::from((index - 16) / step % 6)]),
    }
}

fn nearest_of_256(rgb: [u8; 3]) -> u8 {
    // The nearest colour of the 6×6×6 cube and the nearest of the 24 greys compete.
    let level = |value: u8| if value < 48 { 0 } else { (value.max(75) - 35) / 40 };
    let cube = 16 + 36 * level(rgb[0]) + 6 * level(rgb[1]) + level(rgb[2]);
    let mean = (rgb.iter().map(|&value| u32::from(value)).sum::<u32>() / 3) as u8;
    let grey = 232 + (mean.saturating_sub(3) / 10).min(23);
    let distance = |index| -> u32 {
        let pairs = extended_colour(index).into_iter().zip(rgb);
        pairs.map(|(a, b)| u32::from(a.abs_diff(b)).pow(2)).sum()
    };
    std::cmp::min_by_key(cube, grey, |&index| distance(index))
}

/// Goes by hue. Plain distance would turn every soft colour grey.
fn nearest_of_16(rgb: [u8; 3]) -> u8 {
    let [r, g, b] = rgb;
    let low = r.min(g).min(b);
    let high = r.max(g).max(b);
    if high - low < 48 {
        // Black, dark grey, light grey and white.
        return match high {
            0..80 => 0,
            80..176 => 8,
            176..224 => 7,
            224.. => 15,
        };
    }
    // The index has a bit each for red, green, blue and brightness.
    let bit = |value: u8| u8::from(value > low.midpoint(high));
    bit(r) + 2 * bit(g) + 4 * bit(b) + if high >= 224 { 8 } else { 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn palette_colours_are_their_own_nearest() {
        for index in 16..=255 {
            assert_eq!(nearest_of_256(extended_colour(index)), index);
        }
    }

    #[test]
    fn soft_colours_keep_their_hue() {
        let soft = [[0xe0, 0x6c, 0x75], [0x8c, 0xc3, 0x79], [0x1b, 0x1e, 0x24]];
        assert_eq!(soft.map(nearest_of_16), [9, 2, 0]);
    }
}

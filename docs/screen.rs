//! Makes `docs/screen.svg` from what the real binary draws in a pseudo-terminal.
//!
//!     cargo build --release && cargo run --example screen

#[path = "../tests/suite/pty.rs"]
mod pty;

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use anyhow::Result;
use pty::Pty;
use vt100::{Cell, Color, Screen};

const COLUMNS: u16 = 144;
const ROWS: u16 = 40;
/// A cell's size, and the margin round the screen, in pixels.
const WIDTH: u16 = 9;
const HEIGHT: u16 = 19;
const MARGIN: u16 = 12;
const FONTS: &str = "ui-monospace,'SF Mono',Menlo,Consolas,'DejaVu Sans Mono',monospace";

fn main() -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let binary = env::args_os().nth(1).map_or(root.join("target/release/wavebench"), PathBuf::from);
    let folder = tempfile::tempdir()?;
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text);
    let source = include_str!("../samples/gemm.s");
    write("gemm.s", source)?;
    write("gemm.launch.yaml", include_str!("../samples/gemm.launch.yaml"))?;
    fs::create_dir(folder.path().join("wavebench"))?;
    write("wavebench/config.yaml", "{theme: dark, colors: truecolor}")?;

    let mut command = Command::new(fs::canonicalize(binary)?);
    command.arg("gemm.s").current_dir(&folder);
    command.envs(["XDG_CONFIG_HOME", "XDG_STATE_HOME"].map(|name| (name, folder.path())));
    let mut pty = Pty::spawn(&command, COLUMNS, ROWS);
    pty.wait_for("✓ pass");
    pty.wait_for("est. ");
    write("gemm.s", &source.replace(".set PAD, 0", ".set PAD, 8"))?;
    pty.wait_for("vs save 1").send("Pg143\r").wait_for("up to ");
    while pty.read(Duration::from_secs(2)) {}
    Ok(fs::write(root.join("docs/screen.svg"), picture(pty.screen())?)?)
}

fn picture(screen: &Screen) -> Result<String> {
    let [width, height] = [COLUMNS * WIDTH, ROWS * HEIGHT].map(|pixels| pixels + 2 * MARGIN);
    let paper = screen.cell(1, 0).map(|cell| hex(cell.bgcolor())).unwrap_or_default();
    let mut shapes = String::new();
    let mut text = String::new();
    for row in 0..ROWS {
        let cells: Vec<_> =
            (0..COLUMNS).filter_map(|at| Some((at, screen.cell(row, at)?))).collect();
        for run in cells.chunk_by(|a, b| a.1.bgcolor() == b.1.bgcolor()) {
            let fill = hex(run[0].1.bgcolor());
            if fill != paper {
                shapes += &rectangle([run[0].0 * WIDTH, row * HEIGHT], run.len(), HEIGHT, &fill);
            }
        }
        let look = |cell: &Cell| (cell.fgcolor(), cell.bold(), cell.italic(), cell.underline());
        // A character that fonts may lack stands alone, so that it cannot push its neighbours.
        let joins = |a: &Cell, b: &Cell| match (a.contents(), b.contents()) {
            ("" | " ", _) | (_, "" | " ") => false,
            (a, b) => (a.is_ascii() && b.is_ascii()) || (a == b && ["─", "━", "▀"].contains(&a)),
        };
        for run in cells.chunk_by(|a, b| look(a.1) == look(b.1) && joins(a.1, b.1)) {
            let at = [run[0].0 * WIDTH, row * HEIGHT];
            let cell = run[0].1;
            let word: String = run.iter().map(|(_, cell)| cell.contents()).collect();
            match shape(cell, at, run.len()) {
                Some(shape) => shapes += &shape,
                None if word.trim().is_empty() => {}
                None => text += &letters(&word, cell, at)?,
            }
        }
        shapes.push('\n');
        text.push('\n');
    }
    Ok(format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {width} {height}\" width=\"{width}\" height=\"{height}\">\n\
         <title>The wavebench workbench</title>\n\
         <rect width=\"{width}\" height=\"{height}\" rx=\"10\" fill=\"{paper}\"/>\n\
         <g transform=\"translate({MARGIN} {MARGIN})\" font-family=\"{FONTS}\" font-size=\"15\">\n\
         <g shape-rendering=\"crispEdges\" fill=\"none\">\n{shapes}</g>\n{text}</g>\n</svg>\n"
    ))
}

/// Frames and blocks are drawn, because few fonts join them up.
fn shape(cell: &Cell, [x, y]: [u16; 2], count: usize) -> Option<String> {
    let glyph = cell.contents().chars().next()?;
    let colour = hex(cell.fgcolor());
    let middle_x = x + WIDTH / 2;
    let middle_y = y + HEIGHT / 2;
    let right = x + WIDTH * count as u16;
    let bottom = y + HEIGHT;
    let path = match glyph {
        '▀' => return Some(rectangle([x, y], count, HEIGHT / 2, &colour)),
        '█' => return Some(rectangle([x, y], count, HEIGHT, &colour)),
        '─' | '━' => format!("M{x} {middle_y}H{right}"),
        '│' | '┃' => format!("M{middle_x} {y}V{bottom}"),
        '┌' | '┏' => format!("M{right} {middle_y}H{middle_x}V{bottom}"),
        '┐' | '┓' => format!("M{x} {middle_y}H{middle_x}V{bottom}"),
        '└' | '┗' => format!("M{right} {middle_y}H{middle_x}V{y}"),
        '┘' | '┛' => format!("M{x} {middle_y}H{middle_x}V{y}"),
        _ => return None,
    };
    let heavy = if "━┃┏┓┗┛".contains(glyph) { " stroke-width=\"2\"" } else { "" };
    Some(format!("<path d=\"{path}\" stroke=\"{colour}\"{heavy}/>"))
}

fn rectangle([x, y]: [u16; 2], cells: usize, height: u16, fill: &str) -> String {
    let width = cells * usize::from(WIDTH);
    format!("<rect x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{height}\" fill=\"{fill}\"/>")
}

/// A word that keeps to the grid in any font.
fn letters(word: &str, cell: &Cell, [x, y]: [u16; 2]) -> Result<String> {
    let mut tag = format!("<text x=\"{x}\" y=\"{}\" fill=\"{}\"", y + 14, hex(cell.fgcolor()));
    if word.is_ascii() && word.len() > 1 {
        write!(tag, " textLength=\"{}\"", word.len() * usize::from(WIDTH))?;
    }
    let looks = [
        (cell.bold(), " font-weight=\"bold\""),
        (cell.italic(), " font-style=\"italic\""),
        (cell.underline(), " text-decoration=\"underline\""),
    ];
    tag.extend(looks.into_iter().filter_map(|(has_it, attribute)| has_it.then_some(attribute)));
    Ok(format!("{tag}>{}</text>", word.replace('&', "&amp;").replace('<', "&lt;")))
}

/// The dark theme gives every cell a true colour.
fn hex(colour: Color) -> String {
    match colour {
        Color::Rgb(r, g, b) => format!("#{r:02x}{g:02x}{b:02x}"),
        _ => "currentColor".into(),
    }
}

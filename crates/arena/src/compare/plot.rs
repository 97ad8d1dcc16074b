//! Elo against budget as SVG: a panel for equal nodes, and one for equal time.

use std::error::Error;

use plotters::coord::Shift;
use plotters::prelude::*;

use super::{Budget, Row};

const PANEL_WIDTH: u32 = 520;
const PANEL_HEIGHT: u32 = 520;
const LEGEND_WIDTH: u32 = 190;
const LEGEND_LINE: i32 = 22;
const FONT: (&str, u32) = ("sans-serif", 15);
/// Variants at one budget are spread over this many doublings, so that their intervals can be told apart.
const SPREAD: f64 = 0.35;
const MARGIN_DOUBLINGS: f64 = 0.6;
const MARGIN_ELO: f64 = 20.0;

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

/// The kind of budget along a panel.
#[derive(Clone, Copy, PartialEq)]
enum Axis {
    Nodes,
    Time,
}

impl Axis {
    fn label(self) -> &'static str {
        match self {
            Self::Nodes => "nodes a move",
            Self::Time => "milliseconds a move",
        }
    }

    /// A row's place along the axis, in doublings. `None` if its budget is of another kind.
    fn place(self, row: &Row) -> Option<f64> {
        match (self, row.budget) {
            (Self::Nodes, Budget::Nodes(amount)) | (Self::Time, Budget::Movetime(amount)) => {
                Some(f64::from(amount).log2())
            }
            _ => None,
        }
    }

    /// Variants without a budget go in the panel for nodes.
    fn shows(self, row: &Row) -> bool {
        self.place(row).is_some() || (self == Self::Nodes && row.budget == Budget::None)
    }
}

fn pen(variant: usize) -> ShapeStyle {
    const COLOURS: [u32; 12] = [
        0x1b62a5, 0xe8710a, 0x2a9235, 0xcc2529, 0x8250b8, 0x855145, 0xdb62b4, 0x6e6e6e, 0xa8a617, 0x13aabb, 0x101010,
        0x7fb2e5,
    ];
    let [_, red, green, blue] = COLOURS[variant % COLOURS.len()].to_be_bytes();
    RGBColor(red, green, blue).stroke_width(2)
}

pub(super) fn draw(rows: &[Row]) -> Result<String, Box<dyn Error>> {
    let mut variants: Vec<&str> = Vec::new();
    for row in rows.iter().filter(|row| row.budget != Budget::None).chain(rows) {
        if !variants.contains(&row.variant.as_str()) {
            variants.push(&row.variant);
        }
    }
    let mut axes = vec![Axis::Nodes, Axis::Time];
    axes.retain(|axis| rows.iter().any(|row| axis.place(row).is_some()));
    if axes.is_empty() {
        axes.push(Axis::Nodes);
    }
    let width = PANEL_WIDTH * axes.len() as u32;
    let mut svg = String::new();
    {
        let height = PANEL_HEIGHT.max((variants.len() as u32 + 2) * LEGEND_LINE as u32);
        let root = SVGBackend::with_string(&mut svg, (width + LEGEND_WIDTH, height)).into_drawing_area();
        root.fill(&WHITE)?;
        let (panels, legend) = root.split_horizontally(width);
        for (area, axis) in panels.split_evenly((1, axes.len())).iter().zip(axes) {
            panel(area, axis, rows, &variants)?;
        }
        for (index, name) in variants.iter().enumerate() {
            let y = (index as i32 + 1) * LEGEND_LINE;
            legend.draw(&PathElement::new([(0, y + 6), (22, y + 6)], pen(index)))?;
            legend.draw(&Text::new(name.replace(char::is_control, " "), (30, y), FONT))?;
        }
        root.present()?;
    }
    Ok(svg)
}

fn panel(area: &Area, axis: Axis, rows: &[Row], variants: &[&str]) -> Result<(), Box<dyn Error>> {
    let mut ticks: Vec<f64> = rows.iter().filter_map(|row| axis.place(row)).collect();
    ticks.dedup();
    let left = ticks.first().unwrap_or(&0.0) - MARGIN_DOUBLINGS;
    let right = ticks.last().unwrap_or(&0.0) + MARGIN_DOUBLINGS;
    let shown = || rows.iter().filter(|row| axis.shows(row));
    let low = shown().map(|row| row.elo - row.elo_error).fold(f64::MAX, f64::min) - MARGIN_ELO;
    let high = shown().map(|row| row.elo + row.elo_error).fold(f64::MIN, f64::max) + MARGIN_ELO;
    let mut chart = ChartBuilder::on(area)
        .margin(16)
        .x_label_area_size(44)
        .y_label_area_size(64)
        .build_cartesian_2d(left..right, low..high)?;
    let mut mesh = chart.configure_mesh();
    mesh.disable_x_mesh().x_labels(0).max_light_lines(0).bold_line_style(BLACK.mix(0.08)).label_style(FONT);
    mesh.y_label_formatter(&|elo| format!("{elo:.0}")).x_desc(axis.label()).y_desc("Elo, with 95% intervals").draw()?;
    for tick in ticks {
        let text = format!("{:.0}", tick.exp2());
        let label = Text::new(text.clone(), (-3 * text.len() as i32, 8), FONT);
        chart.plotting_area().draw(&(EmptyElement::at((tick, low)) + label))?;
    }
    for (index, name) in variants.iter().enumerate() {
        let shift = SPREAD * ((index as f64 + 0.5) / variants.len() as f64 - 0.5);
        let place = |row: &Row| axis.place(row).map(|x| x + shift);
        let own = || shown().filter(|row| row.variant == *name);
        let mut line = Vec::new();
        for row in own() {
            match place(row) {
                Some(x) => line.push((x, row.elo)),
                // A variant without a budget is a level line.
                None => line.extend([(left, row.elo), (right, row.elo)]),
            }
        }
        chart.draw_series(LineSeries::new(line, pen(index)))?;
        chart.draw_series(own().map(|row| {
            let x = place(row).unwrap_or(left + 0.25 + shift / 2.0);
            let style = pen(index).stroke_width(1).filled();
            ErrorBar::new_vertical(x, row.elo - row.elo_error, row.elo, row.elo + row.elo_error, style, 6)
        }))?;
    }
    Ok(())
}

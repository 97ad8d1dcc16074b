//! Elo against budget as SVG: a panel for equal nodes, and one for equal time.

use std::error::Error;

use plotters::coord::Shift;
use plotters::prelude::*;

use super::{Budget, Row};

const PANEL: (u32, u32) = (520, 520);
const LEGEND_WIDTH: u32 = 190;
const LEGEND_LINE: i32 = 22;
const FONT: (&str, u32) = ("sans-serif", 15);
/// Variants at one budget are spread over this many doublings, so that their intervals can be told apart.
const SPREAD: f64 = 0.35;

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Axis = (&'static str, fn(Budget) -> Option<u32>);

const AXES: [Axis; 2] = [
    ("nodes a move", |budget| if let Budget::Nodes(nodes) = budget { Some(nodes) } else { None }),
    ("milliseconds a move", |budget| if let Budget::Movetime(time) = budget { Some(time) } else { None }),
];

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
        variants.extend((!variants.contains(&row.variant.as_str())).then_some(row.variant.as_str()));
    }
    let axes: Vec<_> = AXES.into_iter().filter(|axis| rows.iter().any(|row| axis.1(row.budget).is_some())).collect();
    let axes = if axes.is_empty() { &AXES[..1] } else { &axes };
    let (mut svg, width) = (String::new(), PANEL.0 * axes.len() as u32);
    {
        let height = PANEL.1.max((variants.len() as u32 + 2) * LEGEND_LINE as u32);
        let root = SVGBackend::with_string(&mut svg, (width + LEGEND_WIDTH, height)).into_drawing_area();
        root.fill(&WHITE)?;
        let (panels, legend) = root.split_horizontally(width);
        for (area, axis) in panels.split_evenly((1, axes.len())).iter().zip(axes) {
            panel(area, *axis, rows, &variants)?;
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

fn panel(area: &Area, (label, amount): Axis, rows: &[Row], variants: &[&str]) -> Result<(), Box<dyn Error>> {
    let mut ticks: Vec<f64> =
        rows.iter().filter_map(|row| amount(row.budget)).map(|amount| f64::from(amount).log2()).collect();
    ticks.dedup();
    let (left, right) = (ticks.first().unwrap_or(&0.0) - 0.6, ticks.last().unwrap_or(&0.0) + 0.6);
    let shown =
        || rows.iter().filter(|row| amount(row.budget).is_some() || row.budget == Budget::None && label == AXES[0].0);
    let low = shown().map(|row| row.elo - row.elo_error).fold(f64::MAX, f64::min) - 20.0;
    let high = shown().map(|row| row.elo + row.elo_error).fold(f64::MIN, f64::max) + 20.0;
    let mut chart = ChartBuilder::on(area)
        .margin(16)
        .x_label_area_size(44)
        .y_label_area_size(64)
        .build_cartesian_2d(left..right, low..high)?;
    let mut mesh = chart.configure_mesh();
    mesh.disable_x_mesh().x_labels(0).max_light_lines(0).bold_line_style(BLACK.mix(0.08)).label_style(FONT);
    mesh.y_label_formatter(&|elo| format!("{elo:.0}")).x_desc(label).y_desc("Elo, with 95% intervals").draw()?;
    for tick in ticks {
        let text = format!("{:.0}", tick.exp2());
        let label = Text::new(text.clone(), (-3 * text.len() as i32, 8), FONT);
        chart.plotting_area().draw(&(EmptyElement::at((tick, low)) + label))?;
    }
    for (index, name) in variants.iter().enumerate() {
        let shift = SPREAD * ((index as f64 + 0.5) / variants.len() as f64 - 0.5);
        let place = |row: &Row| amount(row.budget).map(|amount| f64::from(amount).log2() + shift);
        let own = || shown().filter(|row| row.variant == *name);
        // A variant without a budget is a level line.
        let line =
            own().flat_map(|row| place(row).map_or(vec![left, right], |x| vec![x]).into_iter().map(|x| (x, row.elo)));
        chart.draw_series(LineSeries::new(line, pen(index)))?;
        chart.draw_series(own().map(|row| {
            let x = place(row).unwrap_or(left + 0.25 + shift / 2.0);
            ErrorBar::new_vertical(
                x,
                row.elo - row.elo_error,
                row.elo,
                row.elo + row.elo_error,
                pen(index).stroke_width(1).filled(),
                6,
            )
        }))?;
    }
    Ok(())
}

//! Charts, drawn by plotters as SVG. The page's style colours their text, and its script shows the nearest value.

use std::error::Error;

use maud::{Markup, PreEscaped, html};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use serde_json::{Value, json};

use crate::words::{clock, short};

/// Twice the size at which it is shown, since plotters rounds to whole units.
const SIZE: (u32, u32) = (1080, 560);
const FONT: (&str, u32) = ("sans-serif", 30);
const GRID: RGBAColor = RGBAColor(128, 128, 128, 0.2);
/// The name of the series that is drawn as grey steps beneath the others.
pub(crate) const FRONTIER: &str = "frontier";
const FRONTIER_COLOUR: u32 = 0x9aa1ac;
const MOST_POINTS: usize = 150;
const COLOURS: [u32; 12] = [
    0x3b82d6, 0xe8853a, 0x2fa37a, 0xd6525c, 0x9a6fd0, 0xc9a227, 0x35aec4, 0x9aa1ac, 0xd672b0, 0x7d9a3c, 0xa3704f,
    0x6f7fe0,
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Point {
    pub x: f64,
    pub y: f64,
    /// Half the width of the 95% interval, or 0.
    pub error: f64,
}

#[derive(Clone)]
pub(crate) struct Series {
    pub name: String,
    pub points: Vec<Point>,
}

impl Series {
    /// The points of `runs` runs, averaged over stretches of x so that few enough remain.
    pub fn new(name: &str, runs: usize, points: impl Iterator<Item = Point>) -> Self {
        let mut points: Vec<_> = points.filter(|point| (point.x + point.y + point.error).is_finite()).collect();
        points.sort_by(|a, b| a.x.total_cmp(&b.x));
        let mean = |group: &[Point]| {
            let [x, y, error] =
                [0, 1, 2].map(|part| group.iter().map(|p| [p.x, p.y, p.error][part]).sum::<f64>() / group.len() as f64);
            Point { x, y, error }
        };
        Self {
            name: name.to_owned(),
            points: points.rchunks(points.len().div_ceil(MOST_POINTS).max(runs).max(1)).rev().map(mean).collect(),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Axis {
    Seconds,
    /// A count of the named things.
    Count(&'static str),
    /// The same, given as its logarithm to base 2.
    Doublings(&'static str),
    /// The same to base 10.
    Decades(&'static str),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Style {
    Lines,
    /// Lines over an axis that starts at 0.
    Amounts,
    /// Points with their intervals as bars, joined by lines.
    Points,
    /// Percentages, one above the other. All series have the same x.
    Shares,
    /// A row for each series: its first point's x with its interval, and the others as dots.
    Intervals,
}

pub(crate) struct Chart {
    pub title: String,
    pub axis: Axis,
    pub style: Style,
    pub series: Vec<Series>,
}

fn colour(code: u32) -> RGBColor {
    let [_, red, green, blue] = code.to_be_bytes();
    RGBColor(red, green, blue)
}

fn span(values: impl Iterator<Item = f64>, margin: f64) -> std::ops::Range<f64> {
    let (low, high) = values.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
    let margin = if high > low { margin * (high - low) } else { high.abs().max(1.0) / 10.0 };
    (if low == 0.0 { low } else { low - margin })..high + margin
}

impl Axis {
    fn tick(self, x: f64) -> String {
        match self {
            Self::Seconds => clock(x),
            Self::Count(_) => short(x),
            Self::Doublings(_) => short(x.exp2()),
            Self::Decades(_) => short(10.0_f64.powf(x)),
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Seconds => "training time",
            Self::Count(name) | Self::Doublings(name) | Self::Decades(name) => name,
        }
    }
}

impl Chart {
    fn is_frontier(&self, index: usize) -> bool {
        self.style == Style::Points && self.series[index].name == FRONTIER
    }

    fn colour_code(&self, index: usize) -> u32 {
        if self.is_frontier(index) { FRONTIER_COLOUR } else { COLOURS[index % COLOURS.len()] }
    }

    /// Nothing if it has no points.
    pub fn html(&self) -> Markup {
        let has_points = self.series.iter().any(|series| !series.points.is_empty());
        let Some((svg, tips)) = has_points.then(|| self.draw().ok()).flatten() else { return html! {} };
        html! {
            figure.chart data-tips=(json!(tips)) {
                figcaption { (self.title) }
                (PreEscaped(svg))
                @if self.series.len() > 1 && self.style != Style::Intervals {
                    ul.legend {
                        @for (index, series) in self.series.iter().enumerate().filter(|(_, series)| !series.points.is_empty()) {
                            li { i style=(format!("background:#{:06x}", self.colour_code(index))) {} (series.name) }
                        }
                    }
                }
            }
        }
    }

    /// The SVG, and each point's place and text.
    fn draw(&self) -> Result<(String, Vec<Value>), Box<dyn Error>> {
        let (points, is_rows) =
            (|| self.series.iter().flat_map(|series| &series.points), self.style == Style::Intervals);
        let (rows, origin) =
            (self.series.len() as f64, matches!(self.axis, Axis::Seconds | Axis::Count(_)).then_some(0.0));
        let across = match is_rows {
            true => span(
                points().flat_map(|point| [point.x - point.error, point.x + point.error]).chain([-10.0, 10.0]),
                0.05,
            ),
            false => span(points().map(|point| point.x).chain(origin), if origin.is_some() { 0.0 } else { 0.05 }),
        };
        let up = match self.style {
            Style::Lines | Style::Points => {
                span(points().flat_map(|point| [point.y - point.error, point.y + point.error]), 0.05)
            }
            Style::Amounts => span(points().map(|point| point.y).chain([0.0]), 0.08),
            Style::Shares => 0.0..100.0,
            Style::Intervals => 0.6 - rows..0.7,
        };
        let (mut svg, mut tips) = (String::new(), Vec::new());
        let height = if is_rows { SIZE.1.max(100 + 80 * rows as u32) } else { SIZE.1 };
        {
            let root = SVGBackend::with_string(&mut svg, (SIZE.0, height)).into_drawing_area();
            let mut builder = ChartBuilder::on(&root);
            builder.margin_top(18).margin_right(40).x_label_area_size(84).y_label_area_size(if is_rows {
                30
            } else {
                96
            });
            let mut chart = builder.build_cartesian_2d(across.clone(), up)?;
            let (x_label, y_label) = (
                |&x: &f64| self.axis.tick(x),
                |&y: &f64| short(y) + if self.style == Style::Shares { "%" } else { "" },
            );
            let mut mesh = chart.configure_mesh();
            mesh.max_light_lines(0).bold_line_style(GRID.stroke_width(2)).axis_style(TRANSPARENT).label_style(FONT);
            mesh.x_labels(7)
                .y_labels(if is_rows { 0 } else { 6 })
                .x_label_formatter(&x_label)
                .y_label_formatter(&y_label);
            if is_rows { mesh.disable_y_mesh() } else { mesh.disable_x_mesh() }.x_desc(self.axis.name()).draw()?;

            let mut floor = vec![0.0; self.series[0].points.len()];
            for (index, Series { name, points }) in self.series.iter().enumerate() {
                let ink = colour(self.colour_code(index));
                let place = |(at, point): (usize, &Point)| match self.style {
                    Style::Shares => (point.x, floor[at] + point.y),
                    Style::Intervals => (point.x, -(index as f64)),
                    _ => (point.x, point.y),
                };
                let line: Vec<_> = points.iter().enumerate().map(place).collect();
                for (place, point) in line.iter().zip(points) {
                    let error = if point.error > 0.0 { format!(" ± {}", short(point.error)) } else { String::new() };
                    let value = match is_rows {
                        true => format!("{}{error}", short(point.x)),
                        false => format!("{}{error} at {}", y_label(&point.y), x_label(&point.x)),
                    };
                    let (x, y) = chart.backend_coord(place);
                    tips.push(json!([x, y, format!("{name}: {value}")]));
                }
                match (self.style, points.first().zip(line.first())) {
                    (_, None) => {}
                    (Style::Shares, _) => {
                        let below = points.iter().zip(&floor).rev().map(|(point, &y)| (point.x, y));
                        let from_zero = [(0.0, floor[0]), (0.0, line[0].1)];
                        let outline: Vec<_> = line.iter().copied().chain(below).chain(from_zero).collect();
                        chart.draw_series([Polygon::new(outline, ink.mix(0.85))])?;
                        floor = line.iter().map(|place| place.1).collect();
                    }
                    (Style::Intervals, Some((mean, &(x, y)))) => {
                        chart.draw_series([PathElement::new(
                            [(x - mean.error, y), (x + mean.error, y)],
                            ink.mix(0.35).stroke_width(14),
                        )])?;
                        chart.draw_series(
                            line.iter()
                                .zip(0..)
                                .map(|(&at, seed)| Circle::new(at, if seed == 0 { 12 } else { 5 }, ink.filled())),
                        )?;
                        let side = if x > f64::midpoint(across.start, across.end) { HPos::Right } else { HPos::Left };
                        let label = Text::new(
                            name.replace(char::is_control, " "),
                            (0, -16),
                            TextStyle::from(FONT).pos(Pos::new(side, VPos::Bottom)),
                        );
                        chart.draw_series([EmptyElement::at((x, y)) + label])?;
                    }
                    (Style::Points, _) if self.is_frontier(index) => {
                        let ends = line.iter().skip(1).map(|next| next.0).chain([across.end]);
                        let steps = line.iter().zip(ends).flat_map(|(&(x, y), end)| [(x, y), (end, y)]);
                        chart.draw_series(LineSeries::new(steps, ink.mix(0.45).stroke_width(8)))?;
                    }
                    (Style::Points, _) => {
                        let bar = |&Point { x, y, error }: &Point| {
                            PathElement::new([(x, y - error), (x, y + error)], ink.mix(0.6).stroke_width(4))
                        };
                        chart.draw_series(points.iter().map(bar))?;
                        chart.draw_series(LineSeries::new(line.iter().copied(), ink.stroke_width(4)))?;
                        chart.draw_series(line.iter().map(|&at| Circle::new(at, 8, ink.filled())))?;
                    }
                    _ => {
                        let edge = |sign: f64| points.iter().map(move |point| (point.x, point.y + sign * point.error));
                        if points.iter().any(|point| point.error > 0.0) {
                            chart.draw_series([Polygon::new(
                                edge(1.0).chain(edge(-1.0).rev()).collect::<Vec<_>>(),
                                ink.mix(0.12),
                            )])?;
                        }
                        chart.draw_series(LineSeries::new(line.iter().copied(), ink.stroke_width(4)))?;
                        chart.draw_series(
                            line.iter().filter(|_| line.len() < 12).map(|&at| Circle::new(at, 6, ink.filled())),
                        )?;
                    }
                }
            }
            root.present()?;
        }
        Ok((svg, tips))
    }
}

//! Charts, drawn by plotters as SVG. The page's style colours their text, and its script shows the nearest value.

use std::error::Error;
use std::ops::Range;

use maud::{Markup, PreEscaped, html};
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use serde_json::{Value, json};

use crate::format::{clock, figures_for, short, with_figures};
pub(crate) use crate::series::{Point, Series};

// Sizes are twice those at which a chart is shown, since plotters rounds to whole units.
const WIDTH: u32 = 1080;
const HEIGHT: u32 = 560;
/// A chart of intervals grows by this for each row, beyond the room for its axis.
const ROW_HEIGHT: u32 = 80;
const AXIS_HEIGHT: u32 = 100;
/// The free space at the ends of an axis, as a share of its range.
const MARGIN: f64 = 0.05;
const AMOUNTS_MARGIN: f64 = 0.08;
/// A chart of intervals shows at least this far to each side of 0.
const MIN_ELO_SHOWN: f64 = 10.0;
/// A line with fewer points than this has a dot on each.
const FEW_POINTS: usize = 12;
const FONT: (&str, u32) = ("sans-serif", 30);
const GRID: RGBAColor = RGBAColor(128, 128, 128, 0.2);
/// The name of the series that is drawn as grey steps beneath the others.
pub(crate) const FRONTIER: &str = "frontier";
const FRONTIER_COLOUR: u32 = 0x9aa1ac;
const COLOURS: [u32; 12] = [
    0x3b82d6, 0xe8853a, 0x2fa37a, 0xd6525c, 0x9a6fd0, 0xc9a227, 0x35aec4, 0x9aa1ac, 0xd672b0, 0x7d9a3c, 0xa3704f,
    0x6f7fe0,
];

type Canvas<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;
type DrawResult<T = ()> = Result<T, Box<dyn Error>>;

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

/// An SVG file of the charts that have points, side by side, with the legend of the series that they share.
pub(crate) fn picture(charts: &[Chart]) -> String {
    const LINE: u32 = 44;
    let drawn: Vec<_> = charts.iter().filter(|chart| chart.has_points()).collect();
    // A chart of intervals names its rows itself.
    let series = drawn.first().filter(|chart| chart.style != Style::Intervals).map_or(&[][..], |chart| &chart.series);
    let height = drawn.iter().map(|chart| chart.height()).max().unwrap_or(HEIGHT);
    let size = format!("0 0 {} {}", WIDTH * drawn.len() as u32, height + LINE * (series.len() as u32 + 2));
    let picture = html! {
        svg xmlns="http://www.w3.org/2000/svg" viewBox=(size) font-family=(FONT.0) font-size="24" {
            rect width="100%" height="100%" fill="white" {}
            @for (chart, index) in drawn.iter().zip(0..) {
                g transform=(format!("translate({} {LINE})", WIDTH * index)) {
                    text x=(LINE) {
                        (chart.title.replace(char::is_control, " "))
                        @if chart.points().any(|point| point.error > 0.0) { ", with 95% intervals" }
                    }
                    (PreEscaped(chart.draw().unwrap_or_default().0))
                }
            }
            @for (index, series) in series.iter().enumerate() {
                text x=(LINE) y=(height + LINE * (index as u32 + 2)) fill=(format!("#{:06x}", drawn[0].colour_code(index))) {
                    "● " (series.name.replace(char::is_control, " "))
                }
            }
        }
    };
    picture.into_string()
}

fn colour(code: u32) -> RGBColor {
    let [_, red, green, blue] = code.to_be_bytes();
    RGBColor(red, green, blue)
}

/// The range of the values, widened by the share `margin` at each end. One that starts at 0 still does.
fn span(values: impl Iterator<Item = f64>, margin: f64) -> Range<f64> {
    let (low, high) = values.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
    let margin = if high > low { margin * (high - low) } else { high.abs().max(1.0) / 10.0 };
    let start = if low == 0.0 { low } else { low - margin };
    start..high + margin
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
    pub fn new(title: &str, axis: Axis, style: Style, series: impl IntoIterator<Item = Series>) -> Self {
        Self { title: title.to_owned(), axis, style, series: series.into_iter().collect() }
    }

    /// A row for each series, which is a lead over `baseline`.
    pub fn of_leads(baseline: &str, series: impl IntoIterator<Item = Series>) -> Self {
        Self::of_intervals(&format!("Elo against {baseline}"), "Elo", series)
    }

    /// The same for any figure.
    pub fn of_intervals(title: &str, unit: &'static str, series: impl IntoIterator<Item = Series>) -> Self {
        Self::new(title, Axis::Count(unit), Style::Intervals, series)
    }

    fn is_frontier(&self, index: usize) -> bool {
        self.style == Style::Points && self.series[index].name == FRONTIER
    }

    fn colour_code(&self, index: usize) -> u32 {
        if self.is_frontier(index) { FRONTIER_COLOUR } else { COLOURS[index % COLOURS.len()] }
    }

    fn points(&self) -> impl Iterator<Item = &Point> {
        self.series.iter().flat_map(|series| &series.points)
    }

    pub fn has_points(&self) -> bool {
        self.points().next().is_some()
    }

    /// The chart and its legend, or nothing if it has no points.
    pub fn html(&self) -> Markup {
        if !self.has_points() {
            return html! {};
        }
        let Ok((svg, tips)) = self.draw() else { return html! {} };
        let drawn = self.series.iter().enumerate().filter(|(_, series)| !series.points.is_empty());
        html! {
            figure.chart data-tips=(json!(tips)) {
                figcaption { (self.title) }
                (PreEscaped(svg))
                @if self.series.len() > 1 && self.style != Style::Intervals {
                    ul.legend {
                        @for (index, series) in drawn {
                            li { i style=(format!("background:#{:06x}", self.colour_code(index))) {} (series.name) }
                        }
                    }
                }
            }
        }
    }

    fn x_range(&self) -> Range<f64> {
        if self.style == Style::Intervals {
            let ends = self.points().flat_map(|point| [point.x - point.error, point.x + point.error]);
            return span(ends.chain([-MIN_ELO_SHOWN, MIN_ELO_SHOWN]), MARGIN);
        }
        let xs = self.points().map(|point| point.x);
        match self.axis {
            Axis::Seconds | Axis::Count(_) => span(xs.chain([0.0]), 0.0),
            Axis::Doublings(_) | Axis::Decades(_) => span(xs, MARGIN),
        }
    }

    fn y_range(&self) -> Range<f64> {
        match self.style {
            Style::Lines | Style::Points => {
                span(self.points().flat_map(|point| [point.y - point.error, point.y + point.error]), MARGIN)
            }
            Style::Amounts => span(self.points().map(|point| point.y).chain([0.0]), AMOUNTS_MARGIN),
            Style::Shares => 0.0..100.0,
            // The rows are at 0, -1, -2 and so on, with room for a label above each.
            Style::Intervals => 0.6 - self.series.len() as f64..0.7,
        }
    }

    fn y_tick(&self, y: f64, figures: usize) -> String {
        with_figures(y, figures) + if self.style == Style::Shares { "%" } else { "" }
    }

    fn tooltip(&self, name: &str, point: &Point, figures: usize) -> String {
        let error = if point.error > 0.0 { format!(" ± {}", short(point.error)) } else { String::new() };
        match self.style {
            Style::Intervals => format!("{name}: {}{error}", short(point.x)),
            _ => format!("{name}: {}{error} at {}", self.y_tick(point.y, figures), self.axis.tick(point.x)),
        }
    }

    fn height(&self) -> u32 {
        let rows = if self.style == Style::Intervals { self.series.len() as u32 } else { 0 };
        HEIGHT.max(AXIS_HEIGHT + ROW_HEIGHT * rows)
    }

    /// The SVG, and each point's tooltip as `[x, y, text]`.
    fn draw(&self) -> DrawResult<(String, Vec<Value>)> {
        let has_rows = self.style == Style::Intervals;
        let y_label_width = if has_rows { 30 } else { 48 + 16 * figures_for(self.y_range()) as u32 };
        let mut svg = String::new();
        let tips = {
            let root = SVGBackend::with_string(&mut svg, (WIDTH, self.height())).into_drawing_area();
            let mut builder = ChartBuilder::on(&root);
            builder.margin_top(18).margin_right(40).x_label_area_size(84).y_label_area_size(y_label_width);
            let mut canvas = builder.build_cartesian_2d(self.x_range(), self.y_range())?;
            self.draw_axes(&mut canvas)?;
            let tips = self.draw_all_series(&mut canvas)?;
            root.present()?;
            tips
        };
        Ok((svg, tips))
    }

    fn draw_axes(&self, canvas: &mut Canvas) -> DrawResult {
        let x_label = |&x: &f64| self.axis.tick(x);
        let figures = figures_for(self.y_range());
        let y_label = |&y: &f64| self.y_tick(y, figures);
        let mut mesh = canvas.configure_mesh();
        mesh.max_light_lines(0).bold_line_style(GRID.stroke_width(2)).axis_style(TRANSPARENT).label_style(FONT);
        mesh.x_labels(7).x_label_formatter(&x_label).y_label_formatter(&y_label);
        if self.style == Style::Intervals {
            mesh.y_labels(0).disable_y_mesh();
        } else {
            mesh.y_labels(6).disable_x_mesh();
        }
        mesh.x_desc(self.axis.name()).draw()?;
        Ok(())
    }

    /// Returns the tooltips.
    fn draw_all_series(&self, canvas: &mut Canvas) -> DrawResult<Vec<Value>> {
        let x_range = self.x_range();
        let figures = figures_for(self.y_range());
        let mut tips = Vec::new();
        // The top of the shares that have been stacked so far.
        let mut floor = vec![0.0; self.series[0].points.len()];
        for (index, Series { name, points }) in self.series.iter().enumerate() {
            if points.is_empty() {
                continue;
            }
            let place = |(at, point): (usize, &Point)| match self.style {
                Style::Shares => (point.x, floor[at] + point.y),
                Style::Intervals => (point.x, -(index as f64)),
                _ => (point.x, point.y),
            };
            let line: Vec<_> = points.iter().enumerate().map(place).collect();
            for (place, point) in line.iter().zip(points) {
                let (x, y) = canvas.backend_coord(place);
                tips.push(json!([x, y, self.tooltip(name, point, figures)]));
            }
            let shape = Shape { points, line: &line, ink: colour(self.colour_code(index)) };
            match self.style {
                Style::Shares => {
                    shape.draw_band(canvas, &floor)?;
                    floor = line.iter().map(|&(_, y)| y).collect();
                }
                Style::Intervals => shape.draw_interval(canvas, name, &x_range)?,
                Style::Points if self.is_frontier(index) => shape.draw_steps(canvas, x_range.end)?,
                Style::Points => shape.draw_error_bars(canvas)?,
                Style::Lines | Style::Amounts => shape.draw_curve(canvas)?,
            }
        }
        Ok(tips)
    }
}

/// A series of at least one point, ready to be drawn.
struct Shape<'a> {
    points: &'a [Point],
    /// Where each point goes on the chart.
    line: &'a [(f64, f64)],
    ink: RGBColor,
}

impl Shape<'_> {
    /// The area between `floor` and the line, extended left to 0.
    fn draw_band(&self, canvas: &mut Canvas, floor: &[f64]) -> DrawResult {
        let below = self.points.iter().zip(floor).rev().map(|(point, &y)| (point.x, y));
        let (_, first_top) = self.line[0];
        let left_edge = [(0.0, floor[0]), (0.0, first_top)];
        let outline: Vec<_> = self.line.iter().copied().chain(below).chain(left_edge).collect();
        canvas.draw_series([Polygon::new(outline, self.ink.mix(0.85))])?;
        Ok(())
    }

    /// The first point as a large, labelled dot on its interval, and the others as small dots.
    fn draw_interval(&self, canvas: &mut Canvas, name: &str, x_range: &Range<f64>) -> DrawResult {
        let (x, y) = self.line[0];
        let error = self.points[0].error;
        let bar = PathElement::new([(x - error, y), (x + error, y)], self.ink.mix(0.35).stroke_width(14));
        canvas.draw_series([bar])?;

        let dot =
            |(index, &at): (usize, &(f64, f64))| Circle::new(at, if index == 0 { 12 } else { 5 }, self.ink.filled());
        canvas.draw_series(self.line.iter().enumerate().map(dot))?;

        let side = if x > f64::midpoint(x_range.start, x_range.end) { HPos::Right } else { HPos::Left };
        let style = TextStyle::from(FONT).pos(Pos::new(side, VPos::Bottom));
        let label = Text::new(name.replace(char::is_control, " "), (0, -16), style);
        canvas.draw_series([EmptyElement::at((x, y)) + label])?;
        Ok(())
    }

    /// A staircase whose last step runs to `right_edge`.
    fn draw_steps(&self, canvas: &mut Canvas, right_edge: f64) -> DrawResult {
        let ends = self.line.iter().skip(1).map(|&(x, _)| x).chain([right_edge]);
        let steps = self.line.iter().zip(ends).flat_map(|(&(x, y), end)| [(x, y), (end, y)]);
        canvas.draw_series(LineSeries::new(steps, self.ink.mix(0.45).stroke_width(8)))?;
        Ok(())
    }

    fn draw_error_bars(&self, canvas: &mut Canvas) -> DrawResult {
        let bar = |&Point { x, y, error }: &Point| {
            PathElement::new([(x, y - error), (x, y + error)], self.ink.mix(0.6).stroke_width(4))
        };
        canvas.draw_series(self.points.iter().map(bar))?;
        canvas.draw_series(LineSeries::new(self.line.iter().copied(), self.ink.stroke_width(4)))?;
        canvas.draw_series(self.line.iter().map(|&at| Circle::new(at, 8, self.ink.filled())))?;
        Ok(())
    }

    /// The line, on a band for its intervals if it has any.
    fn draw_curve(&self, canvas: &mut Canvas) -> DrawResult {
        if self.points.iter().any(|point| point.error > 0.0) {
            let upper = self.points.iter().map(|point| (point.x, point.y + point.error));
            let lower = self.points.iter().map(|point| (point.x, point.y - point.error));
            let outline: Vec<_> = upper.chain(lower.rev()).collect();
            canvas.draw_series([Polygon::new(outline, self.ink.mix(0.12))])?;
        }
        canvas.draw_series(LineSeries::new(self.line.iter().copied(), self.ink.stroke_width(4)))?;
        if self.line.len() < FEW_POINTS {
            canvas.draw_series(self.line.iter().map(|&at| Circle::new(at, 6, self.ink.filled())))?;
        }
        Ok(())
    }
}

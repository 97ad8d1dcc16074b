//! The points of a chart's line, and the mean of several runs' lines.

const MAX_POINTS: usize = 150;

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

fn mean(points: &[Point], part: fn(&Point) -> f64) -> f64 {
    points.iter().map(part).sum::<f64>() / points.len() as f64
}

impl Series {
    /// One run's points, averaged over stretches of x so that few enough remain.
    pub fn new(name: &str, points: impl Iterator<Item = Point>) -> Self {
        let mut points: Vec<_> = points.filter(|point| (point.x + point.y + point.error).is_finite()).collect();
        points.sort_by(|a, b| a.x.total_cmp(&b.x));
        let mean_point = |group: &[Point]| Point {
            x: mean(group, |point| point.x),
            y: mean(group, |point| point.y),
            error: mean(group, |point| point.error),
        };
        let group_size = points.len().div_ceil(MAX_POINTS).max(1);
        Self { name: name.to_owned(), points: points.rchunks(group_size).rev().map(mean_point).collect() }
    }

    /// At each x of the run that has got furthest, the mean of the runs that have points there. Their errors are taken
    /// as independent.
    pub fn mean_of(name: &str, runs: impl Iterator<Item = impl Iterator<Item = Point>>) -> Self {
        let runs: Vec<Self> = runs.map(|points| Self::new(name, points)).collect();
        let end = |run: &Self| run.points.last().map_or(f64::MIN, |point| point.x);
        let furthest = runs.iter().max_by(|a, b| end(a).total_cmp(&end(b)));
        let mean_at = |&Point { x, .. }: &Point| {
            let points: Vec<Point> = runs.iter().filter_map(|run| run.at(x)).collect();
            let variance = mean(&points, |point| point.error.powi(2)) / points.len() as f64;
            Point { x, y: mean(&points, |point| point.y), error: variance.sqrt() }
        };
        Self { name: name.to_owned(), points: furthest.iter().flat_map(|run| &run.points).map(mean_at).collect() }
    }

    /// The line at `x`. Its ends reach half a step further, as no two seeds end at quite the same x.
    fn at(&self, x: f64) -> Option<Point> {
        let (&first, &last) = (self.points.first()?, self.points.last()?);
        let reach = last.x.abs() / self.points.len() as f64 / 2.0;
        let next = self.points.partition_point(|point| point.x < x);
        if next == 0 {
            return (first.x - x <= reach).then_some(first);
        }
        let Some(after) = self.points.get(next) else { return (x - last.x <= reach).then_some(last) };
        let before = self.points[next - 1];
        let share = (x - before.x) / (after.x - before.x);
        let between = |from: f64, to: f64| (1.0 - share) * from + share * to;
        Some(Point { x, y: between(before.y, after.y), error: between(before.error, after.error) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mean_line(runs: &[&[(f64, f64)]]) -> Vec<(f64, f64, f64)> {
        let runs = runs.iter().map(|run| run.iter().map(|&(x, y)| Point { x, y, error: 40.0 }));
        Series::mean_of("", runs).points.iter().map(|point| (point.x, point.y, point.error.round())).collect()
    }

    #[test]
    fn seeds_are_averaged_at_equal_x_and_only_where_they_have_points() {
        let long: &[_] = &[(10.0, 100.0), (20.0, 200.0), (30.0, 300.0)];
        assert_eq!(mean_line(&[long, &[]]), [(10.0, 100.0, 40.0), (20.0, 200.0, 40.0), (30.0, 300.0, 40.0)]);
        let short: &[_] = &[(11.0, 0.0), (19.0, 100.0)];
        assert_eq!(mean_line(&[short, long]), [(10.0, 50.0, 28.0), (20.0, 150.0, 28.0), (30.0, 300.0, 40.0)]);
    }
}

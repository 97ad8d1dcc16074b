//! The result of a sweep whose arms differ in their rules.

use lojfer_arena::Table;
use lojfer_arena::balance::{Balance, Estimate, Kind};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::chart::{Chart, Point, Series};
use crate::content::Section;

#[derive(Deserialize)]
pub(crate) struct ArmBalance {
    arm: String,
    #[serde(flatten)]
    balance: Balance,
}

fn table(arms: &[ArmBalance], cells: impl Fn(&Balance) -> Map<String, Value>) -> Table {
    let row = |arm: &ArmBalance| [("arm".to_owned(), json!(arm.arm))].into_iter().chain(cells(&arm.balance));
    Table::new(arms.iter().map(|arm| row(arm).collect::<Map<_, _>>()))
}

fn percent(share: Estimate) -> String {
    format!("{:.1} ± {:.1}", 100.0 * share.value, 100.0 * share.error())
}

fn chart(title: &str, unit: &'static str, arms: &[ArmBalance], of: fn(&Balance) -> Estimate) -> Chart {
    let interval = |ArmBalance { arm, balance }: &ArmBalance| {
        let point = Point { x: 100.0 * of(balance).value, y: 0.0, error: 100.0 * of(balance).error() };
        Series { name: arm.clone(), points: vec![point] }
    };
    Chart::of_intervals(title, unit, arms.iter().map(interval))
}

pub(crate) fn section(arms: &[ArmBalance], conditions: &str) -> Section {
    let about = format!(
        "The arms play different games, so no Elo compares them. Each run played itself ({conditions}). Intervals are 95%, from the games alone. Pieces are in pawns, or in knights where there are none."
    );
    let mut section = Section::new("Balance", &about).with_charts([
        chart("Decisive games", "percent of the games", arms, |balance| balance.shares.decisive),
        chart("White's score", "percent of the points", arms, |balance| balance.white_score),
    ]);
    section.add_table("arms", "Arms", table(arms, Balance::row));
    let ends =
        |balance: &Balance| balance.ends.iter().map(|end| (end.name.clone(), json!(percent(end.share)))).collect();
    section.add_table("balance-ends", "How those games end, in percent", table(arms, ends));
    let opening =
        |(kind, rank): (&Kind, usize)| (rank.to_string(), json!(format!("{} ({})", kind.name, percent(kind.share))));
    let openings = |balance: &Balance| balance.openings.iter().zip(1..).map(opening).collect();
    section.add_table("balance-openings", "Their commonest openings, in percent", table(arms, openings));
    section
}

//! A sweep's table for a paper.

use lojfer_arena::balance::{Balance, PIECES};

use super::{ArmBalance, ArmResult, Results};

/// Text that LaTeX prints as it is.
fn escaped(text: &str) -> String {
    let escape = |c: char| match c {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{c}"),
        '\\' => r"\textbackslash{}".to_owned(),
        '~' => r"\textasciitilde{}".to_owned(),
        '^' => r"\textasciicircum{}".to_owned(),
        '<' => r"\textless{}".to_owned(),
        '>' => r"\textgreater{}".to_owned(),
        '|' => r"\textbar{}".to_owned(),
        // After the end of a row, these would be its argument.
        '[' | '*' => format!("{{{c}}}"),
        c if c.is_control() => " ".to_owned(),
        c => c.to_string(),
    };
    text.chars().map(escape).collect()
}

fn scientific(number: f64) -> String {
    let text = format!("{number:.1e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    format!(r"${digits} \times 10^{{{exponent}}}$")
}

fn row(arm: &ArmResult, baseline: &str) -> String {
    let elo = match arm.elo.zip(arm.elo_error) {
        Some(_) if arm.arm == baseline => "baseline".to_owned(),
        Some((elo, error)) => format!(r"${elo:+.0} \pm {error:.0}$"),
        None => "failed".to_owned(),
    };
    let [positions, flops] = [arm.positions as f64, arm.flops].map(scientific);
    let ArmResult { seeds, games, cpu_seconds, .. } = arm;
    format!("{} & {elo} & {seeds} & {games} & {positions} & {cpu_seconds:.0} & {flops} \\\\\n", escaped(&arm.arm))
}

fn balance_row(ArmBalance { arm, balance }: &ArmBalance) -> String {
    let value = |piece: &&str| {
        balance
            .piece_value(piece)
            .map_or_else(|| "--".to_owned(), |(value, error)| format!(r"${value:.2} \pm {error:.2}$"))
    };
    let values: Vec<_> = PIECES[1..].iter().map(value).collect();
    let Balance { white, draws, black, shares, .. } = balance;
    let decisive = format!(r"${:.1} \pm {:.1}$", 100.0 * shares.decisive.value, 100.0 * shares.decisive.error());
    format!("{} & {white} & {draws} & {black} & {decisive} & {} \\\\\n", escaped(arm), values.join(" & "))
}

fn balance_table(balances: &[ArmBalance], conditions: &str) -> String {
    let rows: String = balances.iter().map(balance_row).collect();
    format!(
        "% It needs \\usepackage{{booktabs}}. Intervals are 95 per cent. Played with {}.\n\
         \\begin{{tabular}}{{lrrrrrrrr}}\n\\toprule\n\
         Arm & White wins & Draws & Black wins & Decisive, \\% & Knight & Bishop & Rook & Queen \\\\\n\\midrule\n\
         {rows}\\bottomrule\n\\end{{tabular}}\n",
        escaped(conditions)
    )
}

/// A `tabular` with the rules of the package booktabs.
pub(super) fn table(results: &Results) -> String {
    if let Some(balances) = &results.balance {
        return balance_table(balances, &results.conditions);
    }
    let rows: String = results.arms.iter().map(|arm| row(arm, &results.baseline)).collect();
    format!(
        "% It needs \\usepackage{{booktabs}}. Intervals are 95 per cent. Rated with {}.\n\
         \\begin{{tabular}}{{lrrrrrr}}\n\\toprule\n\
         Arm & Elo & Seeds & Rating games & Positions a run & CPU seconds a run & FLOPs a run \\\\\n\\midrule\n\
         {rows}\\bottomrule\n\\end{{tabular}}\n",
        escaped(&results.conditions)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_arms_name_stays_text() {
        let arm = ArmResult {
            arm: "[a_b & \\input{x}".to_owned(),
            elo: Some(-12.4),
            elo_error: Some(30.0),
            flops: 2.5e12,
            ..ArmResult::default()
        };
        let expected = r"{[}a\_b \& \textbackslash{}input\{x\} & $-12 \pm 30$ & 0 & 0 & $0.0 \times 10^{0}$ & 0 & $2.5 \times 10^{12}$ \\";
        assert_eq!(row(&arm, "base").trim_end(), expected);
    }
}

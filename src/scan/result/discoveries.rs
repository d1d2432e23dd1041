//! False discoveries, controlled over one scan or over several.

use std::borrow::Cow;

use super::part::Part;
use super::table::Table;
use crate::error::with_room;
use crate::scan::encode::statistic::Through;
use crate::stats::benjamini_hochberg_within;
use crate::{Result, Runner};

/// The links that count towards each other's significance.
///
/// Hundreds of shared links would otherwise lower the bar for own ones, and so would the links of a
/// given series, which are expected. Each p-value has already paid for its kind's share of the
/// rate, so the rates add up to the one asked for.
pub fn family(through: Through, is_given: bool) -> u8 {
    through as u8 + 2 * u8::from(is_given)
}

/// Adjusts the p-values of all `parts` together. Each comes with its scan's given series.
pub fn adjust(parts: Vec<(Part, &[usize])>, runner: &Runner) -> Result<Vec<Table>> {
    let rows = parts.iter().map(|(part, _)| part.verdicts.p.len()).sum();
    let tests = parts.iter().map(|(part, _)| part.index.flows.tests()).sum();
    let mut families = with_room(rows, "the q-values")?;
    for (Part { verdicts, index }, given) in &parts {
        let start = families.len();
        families.extend(verdicts.fired.iter().map(|&(_, through)| family(through, false)));
        for &source in *given {
            for row in index.rows_of(source) {
                families[start + row] = family(verdicts.fired[row].1, true);
            }
        }
    }
    let p = match &parts[..] {
        [(part, _)] => Cow::from(&part.verdicts.p),
        _ => {
            let mut p = with_room(rows, "the q-values")?;
            parts.iter().for_each(|(part, _)| p.extend(&part.verdicts.p));
            p.into()
        }
    };
    let mut q = benjamini_hochberg_within(&p, &families, tests, runner)?;
    let table = |(part, _): (Part, _)| {
        let own = match q.len() - part.verdicts.p.len() {
            0 => std::mem::take(&mut q),
            start => q.split_off(start),
        };
        Table::new(part, own, tests)
    };
    let mut tables: Vec<Table> = parts.into_iter().rev().map(table).collect();
    tables.reverse();
    tables.iter_mut().for_each(|table| table.q.shrink_to_fit());
    Ok(tables)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scan::result::part::PairIndex;
    use crate::scan::test::pairs::Pairs;
    use crate::scan::test::verdicts::{Verdict, Verdicts};

    /// Two sources against two targets.
    fn part(rows: [(f64, Through); 4]) -> Part {
        let pairs = Pairs { sources: vec![0, 1], targets: vec![2, 3] };
        let mut verdicts = Verdicts::new(&pairs, &Runner::default()).unwrap();
        for (source, rows) in verdicts.by_source(&pairs).iter_mut().zip(rows.chunks(2)) {
            for (place, &(p, through)) in rows.iter().enumerate() {
                source.set(
                    place,
                    Verdict { p, fired: (Default::default(), through), ..Verdict::untested(100) },
                );
            }
        }
        Part { index: PairIndex::new(4, pairs, &verdicts), verdicts }
    }

    #[test]
    fn links_help_only_their_own_kind_and_every_scans_tests_count() {
        use Through::{Own, Shared};
        let rows = [(0.001, Shared), (0.002, Shared), (0.02, Own), (0.03, Shared)];
        let q = |parts| adjust(parts, &Runner::default()).unwrap().remove(0).q;
        assert_eq!(q(vec![(part(rows), &[])]), [0.004, 0.004, 0.08, 0.04]);
        assert_eq!(q(vec![(part(rows), &[0])]), [0.004, 0.004, 0.08, 0.12]);
        assert_eq!(
            q(vec![(part(rows), &[]), (part([(0.9, Own); 4]), &[])]),
            [0.008, 0.008, 0.16, 0.08]
        );
    }

    #[test]
    fn leaders_rank_by_evidence_given_less_evidence_taken() {
        let rows = [0.25, 0.5, 0.5, 1.0].map(|p| (p, Through::Own));
        let leaders = adjust(vec![(part(rows), &[])], &Runner::default()).unwrap()[0].leaders();
        for (found, (series, bits)) in
            leaders.iter().zip([(0, 1.5), (1, 0.5), (3, -0.5), (2, -1.5)])
        {
            assert!(found.series == series && (100.0 * found.net_lead - bits).abs() < 1e-6);
        }
    }
}

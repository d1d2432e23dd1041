//! Context-tree estimates, on the scan's own alignment.

use std::borrow::Cow;

use crate::causality::lagged_matrix;
use crate::information::{DirectedInformation, Estimator};
use crate::scan::align::panel::Panel;
use crate::scan::clean::kind::Kind;
use crate::scan::encode::ranks::{MISSING, part, ranks, scales};
use crate::scan::settings::Channel;
use crate::symbols::{self, Symbol};
use crate::{Result, Runner};

/// The lagged estimate from `source` to `target`: the steps scored and the bits per step so far.
pub fn running(
    panel: &Panel,
    (source, target): (usize, usize),
    estimator: Estimator,
    runner: &Runner,
) -> Result<Vec<(u64, f64)>> {
    if !panel.is_tested(source) || !panel.is_tested(target) {
        return Ok(Vec::new());
    }
    let (x, y) = (beside(panel, source, &symbols(panel, source), target), symbols(panel, target));
    let alphabet = |symbols: &[Symbol]| {
        symbols.iter().map(|symbol| symbol.wrapping_add(1) as usize).fold(1, usize::max)
    };
    let depth = panel.settings.depth();
    let mut flow = DirectedInformation::with_ctw(estimator, alphabet(&x), alphabet(&y), depth)?;
    flow.update(&x[..], &y[..], runner)?;
    Ok(flow.running().map(|(steps, flow)| (steps, flow.lagged)).collect())
}

/// The lagged estimate of each of `pairs`, or NaN for `None`.
pub fn estimates(
    panel: &Panel,
    pairs: &[Option<(usize, usize)>],
    estimator: Estimator,
    runner: &Runner,
) -> Result<Vec<f64>> {
    let depth = panel.settings.depth();
    let mut needed = vec![false; panel.series.len()];
    pairs
        .iter()
        .flatten()
        .for_each(|&(source, target)| (needed[source], needed[target]) = (true, true));
    let needed: Vec<usize> = (0..needed.len()).filter(|&series| needed[series]).collect();
    let all = runner.map(&needed, |&series| Ok(symbols(panel, series)))?;
    let place = |series: usize| needed.partition_point(|&other| other < series);

    // One pass over a pair gives both directions, so the whole matrix is cheaper than half its rows.
    let in_step = panel.calendars.len() == 1;
    if in_step && needed.len() > 1 && 2 * pairs.len() >= needed.len() * (needed.len() - 1) {
        let matrix = lagged_matrix(&all, estimator, depth, runner)?;
        let bits = |(source, target)| matrix[place(source) * needed.len() + place(target)];
        return Ok(pairs.iter().map(|pair| pair.map_or(f64::NAN, bits)).collect());
    }
    runner.begin(pairs.len());
    runner.map(pairs, |&pair| {
        let Some((source, target)) = pair else { return Ok(f64::NAN) };
        let source_symbols = beside(panel, source, &all[place(source)], target);
        // In the matrix's order, so that a part of a scan rounds as the whole does.
        let mut both = [&source_symbols[..], &all[place(target)]];
        let is_swapped = in_step && source > target;
        both.rotate_left(is_swapped.into());
        let bits =
            lagged_matrix(&both, estimator, depth, &runner.part())?[1 + usize::from(is_swapped)];
        runner.advance(1).map(|()| bits)
    })
}

/// A series' own symbols, or the terciles of its scaled moves, of their sizes, or of its levels.
fn symbols(panel: &Panel, series: usize) -> Cow<'_, [Symbol]> {
    if panel.kind == Kind::Symbols {
        return Cow::from(&panel.series[series].symbols);
    }
    let mut moves: Vec<f64> = panel.series[series].moves.values.iter().map(|&x| x.into()).collect();
    let mut sizes = vec![1.0; moves.len()];
    if !panel.is_signal(series) && panel.kind != Kind::Measurements {
        scales(&moves, &mut sizes);
        if panel.settings.channel == Channel::Size {
            moves.iter_mut().for_each(|x| *x = x.abs());
        }
    }
    let symbol = |rank: u8| if rank == MISSING { symbols::MISSING } else { part(rank, 3).into() };
    ranks(&moves, sizes.into_iter()).into_iter().map(symbol).collect()
}

/// For each of the target's steps, the source's last symbol that was known by its end.
fn beside(panel: &Panel, source: usize, symbols: &[Symbol], target: usize) -> Vec<Symbol> {
    let view = panel.view(source, target);
    if view.is_in_step() {
        return symbols.to_vec();
    }
    let mut known = view.gather(symbols, 1, symbols::MISSING);
    known.rotate_left(1);
    known
}

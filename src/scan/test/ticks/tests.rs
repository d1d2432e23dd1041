//! The sweep and the correlogram, against sums over every pair of moves.

use proptest::prelude::*;

use super::correlogram::{Correlogram, Shifts};
use super::stamps::Stamps;
use super::stream::TickStream;
use super::sweep::{Merged, sweep};
use crate::Runner;
use crate::simd::Backend;

/// Ticks on multiples of `unit`, so that many tie.
fn stream(unit: i64) -> impl Strategy<Value = TickStream> {
    let ticks = prop::collection::vec((1..6i64, -9..=9i8), 2..60);
    (ticks, 1..3i64, any::<bool>()).prop_map(move |(ticks, blur, is_crowded)| {
        let mut time = -100;
        let later = |&(gap, _): &(i64, i8)| {
            time += unit * gap;
            time
        };
        let times = ticks.iter().map(later).collect();
        let moves = [0].into_iter().chain(ticks[1..].iter().map(|tick| tick.1)).collect();
        TickStream { times, moves, stamps: Stamps { blur, is_crowded } }
    })
}

/// The products of the moves whose windows, the source's and the target's, are `related`.
fn products(
    source: &TickStream,
    target: &TickStream,
    related: impl Fn(&[i64], &[i64]) -> bool,
) -> f64 {
    let mut sum = 0.0;
    for (early, &x) in source.times.windows(2).zip(&source.moves[1..]) {
        for (late, &y) in target.times.windows(2).zip(&target.moves[1..]) {
            sum += if related(early, late) { f64::from(x) * f64::from(y) } else { 0.0 };
        }
    }
    sum
}

proptest! {
    #[test]
    fn the_sweep_sums_every_pair_of_moves(streams in prop::collection::vec(stream(1), 4), copies in 1..4usize) {
        let mut streams = streams;
        (streams[1].stamps, streams[3].stamps) = (streams[0].stamps, streams[2].stamps);
        let scales = [1, 4, 30];
        let doubled = |i: usize| streams[i].moves[1..].iter().map(|&y| 2.0 * f32::from(y)).collect();
        let sources = Merged::new(&streams, &[0, 1].repeat(copies), &[])?;
        let targets = Merged::new(&streams, &[2, 3], &[doubled(2), doubled(3)])?;
        let all = Backend::available().map(|on| sweep(on, (&sources, &targets), &scales, &Runner::default()));
        let all = all.collect::<Result<Vec<_>, _>>()?;
        prop_assert!(all.iter().all(|sums| *sums == all[0]));

        let ahead = |a: &TickStream, b: &TickStream, scale| {
            products(a, b, |x, y| (0..scale).contains(&(y[0] - x[1] - a.stamps.wait(b.stamps))))
        };
        for (lane, source) in streams[..2].iter().enumerate() {
            for (sums, target) in all[0].iter().zip(&streams[2..]) {
                for (rung, scale) in sums.rungs.iter().zip(scales) {
                    let (forward, backward) = (ahead(source, target, scale), ahead(target, source, scale));
                    let found = [rung.forward, rung.backward, rung.lopsided, rung.surprise];
                    let exact = [forward, backward, forward - backward, 2.0 * forward];
                    prop_assert_eq!(found.map(|total| f64::from(total.sum[lane])), exact);
                }
                let apart = ahead(source, target, 1000) + ahead(target, source, 1000);
                let together = products(source, target, |_, _| true) - apart;
                prop_assert_eq!(f64::from(sums.together.sum[lane]), together);
            }
        }
    }

    #[test]
    fn the_correlogram_is_hayashi_and_yoshidas_sum(source in stream(4), target in stream(5)) {
        // The steps are too fine to thin these ticks.
        let shifts = Shifts { first: -30.0, step: 4.0, count: 20 };
        let curves = Correlogram::new((&source, &target), shifts, &Runner::default())?;
        for place in 0..shifts.count {
            let at = |offset: f64| {
                let shift = shifts.at(place as f64) + offset;
                products(&source, &target, |x, y| {
                    (x[0] as f64 + shift).max(y[0] as f64) < (x[1] as f64 + shift).min(y[1] as f64)
                })
            };
            let mean = [-1.5, -0.5, 0.5, 1.5].map(at).iter().sum::<f64>() / 4.0;
            prop_assert!((curves.total(|curve| curve[place]).0 - mean).abs() < 1e-6);
        }
    }
}

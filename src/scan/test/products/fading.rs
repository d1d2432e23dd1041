//! Whether a lead has died: whether its latest stretch favours no effect over the earlier one.

use crate::linear::columns::map_into;
use crate::linear::products::product;
use crate::simd::Backend;

/// The history is cut into at most so many stretches, and a lead may die between any two.
const STRETCHES: usize = 20;
/// Neither side of a cut has less than this share of the information.
const LEAST_SHARE: f64 = 0.1;
/// The slope must fall by so many errors. At the best of the cuts, a steady one does so 3% of the time.
const FALLS: f64 = 2.6;
/// A lead that still has this z is alive, however much weaker.
const ALIVE: f64 = 2.0;

/// Whether `x` has stopped predicting the surprise `y`.
///
/// `own` is the target's own past in the source's place. The surprise is free of it only over the
/// whole history, so a change in the target's memory could otherwise pass for a change in the lead.
pub fn has_faded(backend: Backend, x: &[i8], y: &[i8], own: Option<&[i8]>) -> bool {
    let apart_from = |own: &[i8]| {
        let slope = (product(backend, x, own) / product(backend, own, own).max(1.0)) as f32;
        let mut left = vec![0; x.len()];
        map_into(backend, &mut left, [x, own], |[x, own]| match x {
            0 => 0,
            _ => (f32::from(x) - slope * f32::from(own)).round().clamp(-31.0, 31.0) as i8,
        });
        stops(backend, &left, y)
    };
    stops(backend, x, y) && own.is_none_or(apart_from)
}

fn stops(backend: Backend, x: &[i8], y: &[i8]) -> bool {
    let length = x.len().div_ceil(STRETCHES).next_multiple_of(64).max(64);
    let (mut sums, mut total) = ([[0.0; 2]; STRETCHES], [0.0; 4]);
    for (sums, (x, y)) in sums.iter_mut().zip(x.chunks(length).zip(y.chunks(length))) {
        let [xy, xx, yy, steps] = backend.run(
            #[inline(always)]
            || moments(x, y),
        );
        total = [total[0] + xy, total[1] + xx, total[2] + yy, total[3] + steps];
        *sums = [total[0], total[1]];
    }
    let [all, squares, yy, steps] = total;
    let noise = (yy / steps.max(1.0)).sqrt();
    sums.iter().any(|&[early, before]| {
        let after = squares - before;
        let (old, new) = (early / before * all.signum(), (all - early) / after * all.signum());
        before.min(after) > LEAST_SHARE * squares
            && old - new > FALLS * noise * (1.0 / before + 1.0 / after).sqrt()
            && new < (old / 2.0).min(ALIVE * noise / after.sqrt())
    })
}

/// Σxy, Σx², Σy², and the steps that have a y.
#[inline(always)]
fn moments(x: &[i8], y: &[i8]) -> [f64; 4] {
    let mut totals = [0.0; 4];
    for (x, y) in x.chunks(1 << 16).zip(y.chunks(1 << 16)) {
        let sums = x.iter().zip(y).fold([0i32; 4], |[xy, xx, yy, steps], (&x, &y)| {
            let (x, y) = (i32::from(x), i32::from(y));
            [xy + x * y, xx + x * x, yy + y * y, steps + i32::from(y != 0)]
        });
        totals = std::array::from_fn(|i| totals[i] + f64::from(sums[i]));
    }
    totals
}

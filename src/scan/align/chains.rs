//! Calendars that differ only in closing a little later, and so see most sources alike.
//!
//! With a clock for each of many series, a view and a product for each pair would cost far more than
//! the tests. Along a chain a source's view changes only a few times, and halving finds where.

use std::ops::Range;

use super::calendar::{Basis, Calendar};
use super::view::View;
use crate::scan::input::DAY;

/// The chains that a calendar tries to join.
const MOST_TRIES: usize = 64;

/// For each calendar, its chain and its place in that. Those that `stay_alone` are a chain of one.
pub fn chains(calendars: &[Calendar], stay_alone: impl Fn(usize) -> bool) -> Vec<(usize, usize)> {
    let mut order: Vec<usize> = (0..calendars.len()).collect();
    let is_linkable = |&i: &usize| {
        let dating = calendars[i].dating;
        dating.is_daily && dating.basis == Basis::Proof && !stay_alone(i)
    };
    order.retain(is_linkable);
    order.sort_by_key(|&i| calendars[i].apart.opens.first());
    let mut places: Vec<_> = (0..calendars.len()).map(|i| (i, 0)).collect();
    // The first and the last calendar of each chain so far.
    let mut ends: Vec<[usize; 2]> = Vec::new();
    for own in order {
        let follows = |[first, last]: &&mut [usize; 2]| {
            follows(&calendars[own], &calendars[*first], &calendars[*last])
        };
        match ends.iter_mut().rev().take(MOST_TRIES).find(follows) {
            Some([first, last]) => {
                places[own] = (*first, places[*last].1 + 1);
                *last = own;
            }
            None => ends.push([own; 2]),
        }
    }
    places
}

/// Whether no step of `own` opens before `last`'s does, or over a day after `first`'s. Then a view
/// that two of the chain share is that of all between them.
fn follows(own: &Calendar, first: &Calendar, last: &Calendar) -> bool {
    let is_between = |[own, first, last]: [&[i64]; 3]| {
        own.iter()
            .zip(first)
            .zip(last)
            .all(|((own, first), last)| (*last..=first + DAY).contains(own))
    };
    (own.steps, own.apart.shelf_life) == (last.steps, last.apart.shelf_life)
        && is_between([own, first, last].map(|calendar| &calendar.apart.opens[..]))
}

/// The stretches of `targets`, which are in their chain's order, that see `source` alike.
pub fn views(source: &Calendar, targets: &[&Calendar]) -> Vec<(Range<usize>, View)> {
    let (mut found, mut start) = (Vec::new(), 0);
    // Stamps do not keep the chain's order, so they must be equal.
    let go_together = |a: &&Calendar, b: &&Calendar| {
        std::ptr::eq(*a, *b)
            || match [a, b]
                .map(|target| (source.clock == target.clock, source.meets_by_stamp(target)))
            {
                [(_, false), (_, false)] => true,
                [(false, true), (false, true)] => a.shared.opens == b.shared.opens,
                _ => false,
            }
    };
    for stretch in targets.chunk_by(go_together) {
        let view = |place: usize| View::new(source, targets[place]);
        let end = start + stretch.len();
        while start < end {
            let own = view(start);
            let is_alike =
                |place: usize| std::ptr::eq(targets[place], targets[start]) || view(place) == own;
            let (mut alike, mut unlike) = (start, end - 1);
            if is_alike(unlike) {
                unlike = end;
            }
            while unlike < end && unlike - alike > 1 {
                let middle = alike.midpoint(unlike);
                *if is_alike(middle) { &mut alike } else { &mut unlike } = middle;
            }
            found.push((start..unlike, own));
            start = unlike;
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::super::calendar::{Dating, Timing};
    use super::*;
    use crate::scan::input::HOUR;

    #[test]
    fn a_stretch_has_the_view_of_each_of_its_calendars() {
        // Every other clock moves by three hours in its summer.
        let calendar = |clock: usize| {
            let shift = |day: i64| if clock % 2 == 1 && day % 20 < 8 { 3 } else { 0 };
            let days = (0..60).filter(|day| day % 7 < 5);
            let closes: Vec<i64> =
                days.map(|day| day * DAY + (clock as i64 / 2 + shift(day)) * HOUR).collect();
            let apart = Timing { known: closes.clone(), opens: closes, shelf_life: 5 * DAY };
            let dating = Dating { is_daily: true, ..Dating::default() };
            Calendar { steps: apart.opens.len(), clock, apart, dating, ..Calendar::default() }
        };
        let calendars: Vec<_> = (0..40).map(calendar).collect();
        let mut order: Vec<_> = chains(&calendars, |_| false).into_iter().zip(&calendars).collect();
        order.sort_by_key(|(place, _)| *place);
        let mut count = 0;
        for chain in order.chunk_by(|a, b| a.0.0 == b.0.0) {
            let targets: Vec<_> = chain.iter().map(|(_, calendar)| *calendar).collect();
            for source in &calendars {
                let found = views(source, &targets);
                let each =
                    found.iter().flat_map(|(places, view)| places.clone().map(move |_| view));
                let slow: Vec<_> = targets.iter().map(|target| View::new(source, target)).collect();
                assert!(each.eq(&slow));
                count += found.len();
            }
        }
        assert!(count < 40 * 40 / 3);
    }
}

//! Echoes of strong links.
//!
//! Removing a factor puts a negative trace of each series into those that share it. A strong link
//! then shows faintly, with the opposite sign, from its source's neighbours and to its target's.

use super::context::{TestInputs, TraceBearer};
use super::pair::ProductPair;
use super::trial::Trial;
use crate::linear::products::product;
use crate::scan::encode::coded::{ByteRow, Coded};
use crate::scan::encode::statistic::{Feature, FeatureForm, Response};

/// A fainter trace carries no link far enough to matter.
const FAINTEST: f32 = 0.025;
/// Only a link with a larger z has echoes worth removing.
const STRONG: f64 = 4.5;
/// An echo may be so many times what the correlation suggests: a strong link's z understates it,
/// and a trace waxes and wanes with the volatilities.
const UNDERSTATED: f64 = 2.5;

/// How much of `z`, the `index`-th trial against `outcome`, stronger links nearby would explain.
pub fn echo(pair: &ProductPair, index: usize, trial: &Trial, outcome: Response, z: f64) -> f64 {
    let (context, source) = (pair.context, pair.source);
    let row = (outcome, source.sheet);
    let if_strong = |x: &[i8], from: &Coded, to: &Coded| {
        let steps = from.squares(Feature::Moved).min(to.squares((Response::Usable, 0)));
        let variance = f64::from(steps * from.variance(trial.feature) * to.variance(row));
        let found = product(context.backend, x, to.row(row)) / variance.max(1.0).sqrt();
        // Only a link of the opposite sign could cause this one. The others are its fellow echoes.
        if found * z < 0.0 && found.abs() > STRONG.max(z.abs()) { found } else { 0.0 }
    };
    let mut echo = 0.0;
    // The size of a series' news hardly notices a faint trace.
    if trial.feature.form() != FeatureForm::Even {
        for other in neighbours(context, source.series).iter().filter(|other| other.news < 0.0) {
            let coded = context.coded(other.series);
            let x = source.view.read(coded.rows(), trial.feature.index(), trial.lag);
            echo += other.news * if_strong(&x, coded, pair.coded);
        }
    }
    if outcome != outcome.plain() {
        for other in neighbours(context, pair.target).iter().filter(|other| other.surprises < 0.0) {
            echo += other.surprises
                * if_strong(&source.rows[index], source.coded, context.coded(other.series));
        }
    }
    UNDERSTATED * echo
}

fn neighbours<'a>(context: TestInputs<'a>, series: usize) -> &'a [TraceBearer] {
    context.prepared.neighbours[series].get_or_init(|| {
        let (own, group) = (context.coded(series), context.group(series));
        let trace = |other: &Coded| {
            own.weights
                .iter()
                .zip(&other.weights)
                .take(group.factor_count)
                .map(|(a, b)| a * b)
                .sum::<f32>()
        };
        // A series with so little weight in the factors leaves no more than that in any other.
        let members = if trace(own) < FAINTEST / 4.0 { &[] } else { &group.members[..] };
        let near = members
            .iter()
            .filter(|&&other| other != series && trace(context.coded(other)) > FAINTEST);
        near.map(|&other| TraceBearer {
            series: other,
            news: correlation(context, own, context.coded(other), Feature::News),
            surprises: correlation(context, own, context.coded(other), (Response::Sharp, 0)),
        })
        .collect()
    })
}

fn correlation(context: TestInputs, a: &Coded, b: &Coded, row: impl ByteRow) -> f64 {
    let squares = f64::from(a.squares(row)) * f64::from(b.squares(row));
    product(context.backend, a.row(row), b.row(row)) / squares.max(1.0).sqrt()
}

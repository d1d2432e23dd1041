//! What each step adds to the four estimators of directed information.

use std::fmt;
use std::ops::{Add, Div};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::simd::Backend;
use crate::stats::fast::log2;
use crate::symbols::Symbol;

/// The estimators of Jiao, Permuter, Zhao, Kim and Weissman (2013).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Estimator {
    /// The difference of code lengths. It may be negative.
    E1,
    /// The difference of predictive entropies. It is smoother, and may be negative.
    E2,
    /// The divergence between predictions, given the source's actual symbol. Never negative.
    E3,
    /// The divergence between predictions, averaged over the source's symbol. Never negative.
    #[default]
    E4,
}

impl FromStr for Estimator {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "E1" => Ok(Self::E1),
            "E2" => Ok(Self::E2),
            "E3" => Ok(Self::E3),
            "E4" => Ok(Self::E4),
            _ => Err(Error::Input(format!("estimator must be E1, E2, E3 or E4, not {name:?}"))),
        }
    }
}

/// Information passing between a source and a target, in bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Flow {
    /// From the source's past and present to the target.
    pub forward: f64,
    /// From the target's past to the source. It is `lagged` with the roles swapped.
    pub reverse: f64,
    /// From the source's past to the target: the transfer entropy.
    pub lagged: f64,
}

impl fmt::Display for Flow {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { forward, lagged, reverse } = self;
        write!(out, "forward {forward:.4}, lagged {lagged:.4}, reverse {reverse:.4} bits per step")
    }
}

impl Flow {
    /// All that the two share: `forward + reverse`.
    pub fn mutual(self) -> f64 {
        self.forward + self.reverse
    }

    /// What they share within a step: `forward - lagged`.
    pub fn instantaneous(self) -> f64 {
        self.forward - self.lagged
    }
}

impl Add for Flow {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            forward: self.forward + other.forward,
            reverse: self.reverse + other.reverse,
            lagged: self.lagged + other.lagged,
        }
    }
}

impl Div<f64> for Flow {
    type Output = Self;

    fn div(self, by: f64) -> Self {
        Self { forward: self.forward / by, reverse: self.reverse / by, lagged: self.lagged / by }
    }
}

/// A stretch of one series, with the law that its own past gave each step, row after row.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Predicted<'a> {
    /// What happened.
    pub symbols: &'a [Symbol],
    /// What [`Predictor::step_all`](crate::predict::Predictor::step_all) wrote for them.
    pub laws: &'a [f64],
}

/// Steps worked on at once, one to a SIMD lane.
const LANES: usize = 8;
type TermLanes = [f64; LANES];

/// Turns predictions into per-step terms. It holds scratch space, so reuse it across calls.
///
/// A series' own laws do not depend on its partner, and one joint predictor gives both directions
/// (`lagged` and `reverse`), so work over many pairs can share both.
#[derive(Clone, Debug)]
pub(crate) struct Terms {
    estimator: Estimator,
    backend: Backend,
    has_forward: bool,
    alphabets: (usize, usize),
    /// For each symbol of the source, then of the target: its share of the joint law.
    marginals: Vec<TermLanes>,
}

impl Terms {
    /// For a source and a target with these alphabets, on the fastest back end.
    pub fn new(estimator: Estimator, source_alphabet: usize, target_alphabet: usize) -> Self {
        let marginals = vec![[0.0; LANES]; source_alphabet + target_alphabet];
        let alphabets = (source_alphabet, target_alphabet);
        Self { estimator, backend: Backend::default(), has_forward: true, alphabets, marginals }
    }

    /// The same on another back end, which gives the same bits.
    #[cfg(test)]
    fn on(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// The same, but leaving `forward`, which is most of the work, at zero.
    pub(crate) fn without_forward(self) -> Self {
        Self { has_forward: false, ..self }
    }

    /// Writes each step's terms into `terms`. `joint` has each step's law of the pair, whose
    /// symbol is `source + source_alphabet * target`. Panics if the lengths disagree.
    pub fn fill(
        &mut self,
        source: Predicted,
        target: Predicted,
        joint: &[f64],
        terms: &mut [Flow],
    ) {
        let (steps, (mx, my)) = (terms.len(), self.alphabets);
        assert_eq!([source.symbols.len(), target.symbols.len()], [steps; 2]);
        assert_eq!([source.laws.len(), target.laws.len()], [steps * mx, steps * my]);
        assert_eq!(joint.len(), steps * mx * my);
        self.backend.run(
            #[inline(always)]
            || {
                for (group, terms) in terms.chunks_mut(LANES).enumerate() {
                    // Spare lanes repeat the last step.
                    let at = lanes(|lane| (group * LANES + lane).min(steps - 1));
                    let [forward, reverse, lagged] = self.group(at, source, target, joint);
                    for (i, term) in terms.iter_mut().enumerate() {
                        *term =
                            Flow { forward: forward[i], reverse: reverse[i], lagged: lagged[i] };
                    }
                }
            },
        );
    }

    /// `forward`, `reverse` and `lagged` at the steps `at`.
    #[inline(always)]
    fn group(
        &mut self,
        at: [usize; LANES],
        source: Predicted,
        target: Predicted,
        joint: &[f64],
    ) -> [TermLanes; 3] {
        let (estimator, (mx, my)) = (self.estimator, self.alphabets);
        self.marginals.fill([0.0; LANES]);
        let (u, v) = self.marginals.split_at_mut(mx);
        for (y, v) in v.iter_mut().enumerate() {
            for (x, u) in u.iter_mut().enumerate() {
                let pair = column(joint, mx * my, at, x + mx * y);
                (*u, *v) = (lanes(|i| u[i] + pair[i]), lanes(|i| v[i] + pair[i]));
            }
        }
        let reverse = gain(estimator, u, source, at);
        let lagged = gain(estimator, v, target, at);
        let seen = lanes(|i| source.symbols[at[i]] as usize);
        let given = |y: [usize; LANES]| {
            lanes(|i| joint[at[i] * mx * my + seen[i] + mx * y[i]] / u[seen[i]][i])
        };
        let mut forward = [0.0; LANES];
        match estimator {
            _ if !self.has_forward => {}
            Estimator::E1 => {
                let y = lanes(|i| target.symbols[at[i]] as usize);
                let (law, own) = (given(y), lanes(|i| target.laws[at[i] * my + y[i]]));
                add_log_ratio(&mut forward, [1.0; LANES], law, own);
            }
            Estimator::E3 => {
                for y in 0..my {
                    let law = given([y; LANES]);
                    add_log_ratio(&mut forward, law, law, column(target.laws, my, at, y));
                }
            }
            // Both exceed `lagged` by the mutual information of the joint law.
            Estimator::E2 | Estimator::E4 => {
                for (y, v) in v.iter().enumerate() {
                    for (x, u) in u.iter().enumerate() {
                        let pair = column(joint, mx * my, at, x + mx * y);
                        add_log_ratio(&mut forward, pair, pair, lanes(|i| u[i] * v[i]));
                    }
                }
                forward = lanes(|i| forward[i] + lagged[i]);
            }
        }
        [forward, reverse, lagged]
    }
}

/// What a series' law given both pasts gains over its law given its own.
#[inline(always)]
fn gain(
    estimator: Estimator,
    informed: &[TermLanes],
    own: Predicted,
    at: [usize; LANES],
) -> TermLanes {
    let (m, ones) = (informed.len(), [1.0; LANES]);
    let mut gain = [0.0; LANES];
    if estimator == Estimator::E1 {
        let seen = lanes(|i| own.symbols[at[i]] as usize);
        let alone = lanes(|i| own.laws[at[i] * m + seen[i]]);
        add_log_ratio(&mut gain, ones, lanes(|i| informed[seen[i]][i]), alone);
        return gain;
    }
    for (symbol, &informed) in informed.iter().enumerate() {
        let alone = column(own.laws, m, at, symbol);
        if estimator == Estimator::E2 {
            add_log_ratio(&mut gain, informed, informed, ones);
            add_log_ratio(&mut gain, alone, ones, alone);
        } else {
            add_log_ratio(&mut gain, informed, informed, alone);
        }
    }
    gain
}

#[inline(always)]
fn lanes<T: Copy + Default>(value: impl Fn(usize) -> T) -> [T; LANES] {
    let mut values = [T::default(); LANES];
    for (lane, place) in values.iter_mut().enumerate() {
        *place = value(lane);
    }
    values
}

#[inline(always)]
fn column(laws: &[f64], width: usize, at: [usize; LANES], symbol: usize) -> TermLanes {
    lanes(|i| laws[at[i] * width + symbol])
}

#[inline(always)]
fn add_log_ratio(sum: &mut TermLanes, weight: TermLanes, above: TermLanes, below: TermLanes) {
    for i in 0..LANES {
        sum[i] += weight[i] * log2(above[i] / below[i]);
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*};

    use super::*;

    /// One step's terms, as the paper writes them.
    fn plain(
        estimator: Estimator,
        a: &[f64],
        b: &[f64],
        joint: &[f64],
        x: usize,
        y: usize,
    ) -> Flow {
        let u: Vec<f64> = (0..a.len()).map(|x| joint[x..].iter().step_by(a.len()).sum()).collect();
        let v: Vec<f64> = joint.chunks(a.len()).map(|row| row.iter().sum()).collect();
        let c: Vec<f64> = joint.chunks(a.len()).map(|row| row[x] / u[x]).collect();
        let ub: Vec<f64> = b.iter().flat_map(|b| u.iter().map(move |u| u * b)).collect();
        let h = |p: &[f64]| p.iter().map(|p| -p * p.log2()).sum::<f64>();
        let kl = |p: &[f64], q: &[f64]| p.iter().zip(q).map(|(p, q)| p * (p / q).log2()).sum();
        let [forward, reverse, lagged] = match estimator {
            Estimator::E1 => [c[y] / b[y], u[x] / a[x], v[y] / b[y]].map(f64::log2),
            Estimator::E2 => [h(b) - h(joint) + h(&u), h(a) - h(&u), h(b) - h(&v)],
            Estimator::E3 => [kl(&c, b), kl(&u, a), kl(&v, b)],
            Estimator::E4 => [kl(joint, &ub), kl(&u, a), kl(&v, b)],
        };
        Flow { forward, reverse, lagged }
    }

    fn laws(weights: &[f64], steps: usize, m: usize) -> Vec<f64> {
        let rows = weights.chunks(m).take(steps);
        rows.flat_map(|row| row.iter().map(|weight| weight / row.iter().sum::<f64>())).collect()
    }

    proptest! {
        #[test]
        fn every_back_end_gives_the_plain_terms(
            (mx, my) in (1usize..5, 1usize..5),
            draws in vec((0u32..12, 0u32..12), 0..20),
            weights in vec(1e-6f64..1.0, 400),
        ) {
            let steps = draws.len();
            let (x, y): (Vec<_>, Vec<_>) =
                draws.iter().map(|(x, y)| (x % mx as u32, y % my as u32)).unzip();
            let (a, b) = (laws(&weights[7..], steps, mx), laws(&weights[99..], steps, my));
            let joint = laws(&weights, steps, mx * my);
            for estimator in [Estimator::E1, Estimator::E2, Estimator::E3, Estimator::E4] {
                let on = |backend| {
                    let mut terms = vec![Flow::default(); steps];
                    let source = Predicted { symbols: &x, laws: &a };
                    let target = Predicted { symbols: &y, laws: &b };
                    Terms::new(estimator, mx, my).on(backend).fill(source, target, &joint, &mut terms);
                    terms
                };
                let terms = on(Backend::default());
                prop_assert!(Backend::available().all(|backend| on(backend) == terms));
                for (i, term) in terms.iter().enumerate() {
                    let (a, b) = (&a[i * mx..][..mx], &b[i * my..][..my]);
                    let joint = &joint[i * mx * my..][..mx * my];
                    let plain = plain(estimator, a, b, joint, x[i] as usize, y[i] as usize);
                    prop_assert!((term.forward - plain.forward).abs() < 1e-12);
                    prop_assert!((term.reverse - plain.reverse).abs() < 1e-12);
                    prop_assert!((term.lagged - plain.lagged).abs() < 1e-12);
                }
            }
        }
    }
}

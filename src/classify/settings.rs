//! The methods, and the constants of the default one.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, ensure};

/// How a family of sequences is modelled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Method {
    /// Contexts of up to 12 bases, each with its parent as its prior; then the best single member
    /// of each leading family.
    #[default]
    ParentPrior,
    /// NASCUP's tree of depth 6, which splits on the nearest unused position.
    VariableOrder,
    /// NASCUP's tree of depth 6, which may split on any position.
    ContextTree,
}

impl Method {
    /// `"parent_prior"`, `"variable_order"` or `"context_tree"`.
    pub fn name(self) -> &'static str {
        match self {
            Self::ParentPrior => "parent_prior",
            Self::VariableOrder => "variable_order",
            Self::ContextTree => "context_tree",
        }
    }
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let methods = [Self::ParentPrior, Self::VariableOrder, Self::ContextTree];
        methods.into_iter().find(|method| method.name() == name).ok_or_else(|| {
            let names = methods.map(Self::name).join(", ");
            Error::Input(format!("method must be one of {names}, not {name:?}"))
        })
    }
}

/// A Pitman–Yor estimate of the next base, whose prior is the estimate of the shorter context.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Smoothing {
    /// What each base seen in a context gives up to the prior, from 0 to 1.
    pub discount: f32,
    /// The prior's own pseudo-count, from 0.001 to 1000.
    pub strength: f32,
    /// The chance that a base is random whatever its context, from 0.05 to 0.95.
    pub noise: f32,
}

impl Smoothing {
    /// The law of the next base, given its `counts` in a context and the law of the `parent`.
    #[inline(always)]
    pub(super) fn law(self, counts: [f32; 4], parent: [f32; 4]) -> [f32; 4] {
        let given_up =
            counts.map(|count| if count < self.discount { count } else { self.discount });
        let sum = |[a, c, g, t]: [f32; 4]| (a + c) + (g + t);
        let (prior, scale) = (self.strength + sum(given_up), 1.0 / (self.strength + sum(counts)));
        std::array::from_fn(|base| (counts[base] - given_up[base] + prior * parent[base]) * scale)
    }

    #[inline(always)]
    pub(super) fn with_noise(self, chance: f32) -> f32 {
        (1.0 - self.noise) * chance + 0.25 * self.noise
    }

    /// The bits saved on a base that is certain but for the noise.
    pub(super) fn most_saved(self) -> f64 {
        2.0 + libm::log2(f64::from(self.with_noise(1.0)))
    }

    fn is_valid(self) -> bool {
        (0.0..=1.0).contains(&self.discount)
            && (1e-3..=1e3).contains(&self.strength)
            && (0.05..=0.95).contains(&self.noise)
    }
}

/// How a classifier is trained. The default constants come from cross-validation on 16S, ITS and
/// non-coding RNA, by `benches/classify_constants.py`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The model of a family.
    pub method: Method,
    /// Chooses the sequences that are held out, cut and shuffled. Best labels never depend on it.
    pub seed: u64,
    /// The estimator of a whole family.
    pub family: Smoothing,
    /// The discount of a large and varied family, in which contexts often match by chance. A
    /// family's discount moves to this as its distinct contexts grow to 65,536.
    pub crowded_discount: f32,
    /// The strength of such a family.
    pub crowded_strength: f32,
    /// The estimator of a single member.
    pub member: Smoothing,
    /// The weight of the best member's score beside its family's, from 0 to 100.
    pub member_weight: f32,
    /// The most families that are scored in full after the first pass.
    pub shortlist: usize,
    /// The most of those that have members scored.
    pub finalists: usize,
    /// How many members of each finalist are scored, from 1 to 64.
    pub members: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            method: Method::default(),
            seed: 0,
            family: Smoothing { discount: 0.5, strength: 0.2, noise: 0.2 },
            crowded_discount: 0.7,
            crowded_strength: 2.0,
            member: Smoothing { discount: 0.5, strength: 0.5, noise: 0.4 },
            member_weight: 1.0,
            shortlist: 16,
            finalists: 5,
            members: 6,
        }
    }
}

impl Settings {
    /// The estimator of a family with this many distinct contexts.
    pub(super) fn family_of(&self, distinct: usize) -> Smoothing {
        let crowding = (distinct as f32 / 65_536.0).min(1.0);
        let between = |sparse, crowded| (1.0 - crowding) * sparse + crowding * crowded;
        Smoothing {
            discount: between(self.family.discount, self.crowded_discount),
            strength: between(self.family.strength, self.crowded_strength),
            noise: self.family.noise,
        }
    }

    pub(super) fn validate(&self) -> Result<()> {
        ensure!(
            self.family.is_valid()
                && self.family_of(usize::MAX).is_valid()
                && self.member.is_valid()
                && (0.0..=100.0).contains(&self.member_weight)
                && (1..=self.shortlist).contains(&self.finalists)
                && (1..=64).contains(&self.members),
            "a constant is outside its documented range in {self:?}"
        );
        Ok(())
    }
}

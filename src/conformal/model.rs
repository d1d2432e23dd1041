//! Any of this crate's compression models, as one type.

use serde::{Deserialize, Serialize};

use super::nearest::NearestNeighbours;
use super::ridge::Ridge;
use super::scores::Scores;
use super::universal::Universal;
use crate::ocm::{
    Categorical, Exponential, GaussLinear, Gaussian, Geometric, JunctionTree, Markov, Poisson,
    Uniform,
};

/// Implements a model's traits for `$any`, with real labels, by handing each call to what `$each` names.
macro_rules! forward_model {
    ($any:ty, $each:ident) => {
        const _: () = {
            use $crate::ocm::{CompressionModel, Inspect, Interval, Kernel, Outcome};
            use $crate::ocm::{Significance, Storable, Summary, Tail};
            use $crate::{Result, Runner};

            impl CompressionModel for $any {
                type Label = f64;

                fn update(&mut self, object: &[f64], label: f64) -> Result<()> {
                    $each!(self, inner => inner.update(object, Outcome::from_real(label)?))
                }
                fn tail(&mut self, object: &[f64], label: f64) -> Result<Tail> {
                    $each!(self, inner => inner.tail(object, Outcome::from_real(label)?))
                }
                fn tails(&mut self, object: &[f64], tails: &mut [Tail], runner: &Runner) -> Result<()> {
                    $each!(self, inner => inner.tails(object, tails, runner))
                }
                fn one_sided(&mut self, object: &[f64], label: f64, tail: Tail) -> Result<Tail> {
                    $each!(self, inner => inner.one_sided(object, Outcome::from_real(label)?, tail))
                }
                fn interval(&mut self, object: &[f64], level: Significance, theta: f64) -> Result<Interval> {
                    $each!(self, inner => inner.interval(object, level, theta))
                }
                fn pass(&mut self) {
                    $each!(self, inner => inner.pass())
                }
                fn has_gaps(&self) -> bool {
                    $each!(self, inner => inner.has_gaps())
                }
                fn update_late(&mut self, ago: u64, object: &[f64], label: f64) -> Result<()> {
                    $each!(self, inner => inner.update_late(ago, object, Outcome::from_real(label)?))
                }
                fn look_ahead(&mut self, objects: &[&[f64]], runner: &Runner) -> Result<()> {
                    $each!(self, inner => inner.look_ahead(objects, runner))
                }
                fn check_limits(
                    &self,
                    width: usize,
                    labels: &[impl Outcome],
                    delay: &dyn Fn(usize) -> Option<u64>,
                    runner: &Runner,
                ) -> Result<()> {
                    $each!(self, inner => inner.check_limits(width, labels, delay, runner))
                }
                fn prefetch(&self, objects: &[f64], labels: &[impl Outcome]) {
                    $each!(self, inner => inner.prefetch(objects, labels))
                }
            }

            impl Inspect for $any {
                fn summary(&self) -> Summary {
                    $each!(self, inner => inner.summary())
                }
                fn kernel(&self, runner: &Runner) -> Result<Kernel> {
                    $each!(self, inner => inner.kernel(runner))
                }
                fn is_degenerate(&self) -> bool {
                    $each!(self, inner => inner.is_degenerate())
                }
            }

            impl Storable for $any {
                fn is_sound(&self) -> bool {
                    $each!(self, inner => inner.is_sound())
                }
                fn grown_bytes(&self) -> usize {
                    $each!(self, inner => inner.grown_bytes())
                }
            }
        };
    };
}
#[cfg(feature = "python")]
pub(crate) use forward_model;

macro_rules! models {
    ($($model:ident),+) => {
        /// A model chosen at run time. Symbols are passed to it as whole numbers.
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Model {
            $(#[doc = concat!("See [`", stringify!($model), "`].")] $model(Box<$model>)),+
        }

        $(impl From<$model> for Model {
            fn from(model: $model) -> Self {
                Self::$model(Box::new(model))
            }
        })+

        macro_rules! variant {
            ($any:ident, $inner:ident => $call:expr) => {
                match $any {
                    $(Model::$model($inner) => $call),+
                }
            };
        }
    };
}

// Saved predictors number the models in this order, so add new ones at the end.
models!(
    Categorical,
    Markov,
    JunctionTree,
    Poisson,
    Geometric,
    Exponential,
    Uniform,
    Gaussian,
    GaussLinear,
    Scores,
    NearestNeighbours,
    Universal,
    Ridge
);

forward_model!(Model, variant);

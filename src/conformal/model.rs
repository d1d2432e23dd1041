//! Any of this crate's compression models, as one type.

use serde::{Deserialize, Serialize};

use super::{NearestNeighbours, Ridge, Scores, Universal};
use crate::ocm::{
    Categorical, CompressionModel, Exponential, GaussLinear, Gaussian, Geometric, JunctionTree,
    Markov, Poisson, Uniform,
};

/// Implements [`CompressionModel`], with real labels, by handing each call to what `$each` names.
macro_rules! forward_model {
    ($each:ident) => {
        type Label = f64;

        fn update(&mut self, object: &[f64], label: f64) -> $crate::Result<()> {
            $each!(self, inner => inner.update(object, $crate::ocm::Outcome::from_real(label)?))
        }
        fn tail(&mut self, object: &[f64], label: f64) -> $crate::Result<$crate::ocm::Tail> {
            $each!(self, inner => inner.tail(object, $crate::ocm::Outcome::from_real(label)?))
        }
        fn tails(&mut self, object: &[f64], tails: &mut [$crate::ocm::Tail], runner: &$crate::Runner) -> $crate::Result<()> {
            $each!(self, inner => inner.tails(object, tails, runner))
        }
        fn interval(
            &mut self,
            object: &[f64],
            level: $crate::ocm::Significance,
            theta: f64,
        ) -> $crate::Result<$crate::ocm::Interval> {
            $each!(self, inner => inner.interval(object, level, theta))
        }
        fn summary(&self) -> $crate::ocm::Summary {
            $each!(self, inner => inner.summary())
        }
        fn kernel(&self, runner: &$crate::Runner) -> $crate::Result<$crate::ocm::Kernel> {
            $each!(self, inner => inner.kernel(runner))
        }
        fn pass(&mut self) {
            $each!(self, inner => inner.pass())
        }
        fn update_late(&mut self, ago: u64, object: &[f64], label: f64) -> $crate::Result<()> {
            $each!(self, inner => inner.update_late(ago, object, $crate::ocm::Outcome::from_real(label)?))
        }
        fn look_ahead(&mut self, objects: &[&[f64]], runner: &$crate::Runner) -> $crate::Result<()> {
            $each!(self, inner => inner.look_ahead(objects, runner))
        }
        fn check_limits(
            &self,
            width: usize,
            labels: &[impl $crate::ocm::Outcome],
            delay: &dyn Fn(usize) -> Option<u64>,
            runner: &$crate::Runner,
        ) -> $crate::Result<()> {
            $each!(self, inner => inner.check_limits(width, labels, delay, runner))
        }
        fn prefetch(&self, objects: &[f64], labels: &[impl $crate::ocm::Outcome]) {
            $each!(self, inner => inner.prefetch(objects, labels))
        }
        fn grown_bytes(&self) -> usize {
            $each!(self, inner => inner.grown_bytes())
        }
        fn is_sound(&self) -> bool {
            $each!(self, inner => inner.is_sound())
        }
        fn is_degenerate(&self) -> bool {
            $each!(self, inner => inner.is_degenerate())
        }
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

impl CompressionModel for Model {
    forward_model!(variant);
}

//! The constructors of every model.

use pyo3::prelude::*;

use super::hook::{AnyModel, Hook};
use crate::conformal::{Model, NearestNeighbours, Ridge, Scores, Universal};
use crate::ocm::{
    Categorical, Exchangeability, Exponential, GaussLinear, Gaussian, Geometric, Judge,
    JunctionTree, Markov, Poisson, Uniform,
};

/// A model before any example.
#[pyclass(frozen, module = "prequential._core.ocm")]
pub struct Blueprint(pub AnyModel);

fn built_in(model: impl Into<Model>) -> Blueprint {
    Blueprint(AnyModel::BuiltIn(model.into()))
}

#[pymethods]
impl Blueprint {
    #[staticmethod]
    fn markov(order: usize) -> Self {
        if order == 0 { built_in(Categorical::default()) } else { built_in(Markov::new(order)) }
    }

    #[staticmethod]
    fn junction_tree(clusters: Vec<Vec<usize>>, whole_row: bool, seed: u64) -> PyResult<Self> {
        let judge = if whole_row { Judge::Row } else { Judge::Label };
        Ok(built_in(JunctionTree::new(&clusters, judge, seed)?))
    }

    #[staticmethod]
    fn poisson(upper_tail: bool) -> Self {
        built_in(if upper_tail { Poisson::upper_tail() } else { Poisson::default() })
    }

    #[staticmethod]
    fn geometric() -> Self {
        built_in(Geometric::default())
    }

    #[staticmethod]
    fn exponential() -> Self {
        built_in(Exponential::default())
    }

    #[staticmethod]
    fn uniform(from_zero: bool) -> Self {
        built_in(if from_zero { Uniform::from_zero() } else { Uniform::default() })
    }

    #[staticmethod]
    fn gaussian() -> Self {
        built_in(Gaussian::default())
    }

    #[staticmethod]
    fn gauss_linear(intercept: bool) -> Self {
        built_in(GaussLinear::new(intercept))
    }

    #[staticmethod]
    fn scores() -> Self {
        built_in(Scores::default())
    }

    #[staticmethod]
    fn nearest_neighbours(label_conditional: bool) -> Self {
        built_in(if label_conditional {
            NearestNeighbours::label_conditional()
        } else {
            NearestNeighbours::default()
        })
    }

    #[staticmethod]
    fn universal(neighbours: Option<usize>, label_conditional: bool, seed: u64) -> PyResult<Self> {
        let model = Universal::new(neighbours, seed)?;
        Ok(built_in(if label_conditional { model.label_conditional() } else { model }))
    }

    #[staticmethod]
    fn ridge(penalty: f64, intercept: bool) -> PyResult<Self> {
        Ok(built_in(Ridge::new(penalty, intercept)?))
    }

    #[staticmethod]
    fn measured(measure: Py<PyAny>, label_conditional: bool) -> Self {
        let model = if label_conditional {
            Exchangeability::label_conditional
        } else {
            Exchangeability::new
        };
        Self(AnyModel::Measured(model(Hook::new(measure))))
    }

    #[staticmethod]
    fn custom(model: Py<PyAny>) -> Self {
        Self(AnyModel::Custom(Hook::new(model)))
    }
}

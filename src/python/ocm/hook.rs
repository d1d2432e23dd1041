//! Models and measures that are written in Python.

use std::sync::Arc;

use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Runner;
use crate::conformal::{Model, forward_model};
use crate::error::{Error, Result};
use crate::ocm::{
    Bag, CompressionModel, Exchangeability, Inspect, Kernel, Listed, Storable, Strangeness,
    Summary, Tail,
};

/// A Python object that never changes. Pickle stores it beside the saved bytes.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Hook {
    #[serde(skip)]
    pub object: Option<Arc<Py<PyAny>>>,
}

impl Hook {
    pub fn new(object: Py<PyAny>) -> Self {
        Self { object: Some(Arc::new(object)) }
    }

    /// An exception travels as an I/O error, from which PyO3 recovers it whole.
    fn call<T>(&self, work: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<T>) -> Result<T> {
        let lost = || Error::Format("the saved predictor has lost its Python model".into());
        let object = self.object.as_ref().ok_or_else(lost)?;
        Python::attach(|py| work(object.bind(py)))
            .map_err(|error| std::io::Error::other(error).into())
    }
}

impl Strangeness<f64> for Hook {
    fn scores(&mut self, bag: &Bag<f64>) -> Result<Vec<f64>> {
        self.call(|measure| {
            let array = |values| PyArray1::from_slice(measure.py(), values);
            let objects = array(bag.objects()).reshape([bag.len(), bag.width()])?;
            let scores: PyReadonlyArray1<f64> =
                measure.call1((objects, array(bag.labels())))?.extract()?;
            Ok(scores.as_array().to_vec())
        })
    }
}

impl CompressionModel for Hook {
    type Label = f64;

    fn update(&mut self, object: &[f64], label: f64) -> Result<()> {
        *self = Self::new(
            self.call(|model| Ok(model.call_method1("after", (object, label))?.unbind()))?,
        );
        Ok(())
    }

    fn tail(&mut self, object: &[f64], label: f64) -> Result<Tail> {
        let (law, observed): (Vec<(f64, f64)>, f64) =
            self.call(|model| model.call_method1("law", (object, label))?.extract())?;
        Ok(Tail::of_law(law, observed))
    }
}

/// Python reads such a model's summary and kernel from its own object.
impl Inspect for Hook {
    fn summary(&self) -> Summary {
        Summary::new()
    }

    fn kernel(&self, _: &Runner) -> Result<Kernel> {
        Err(Error::Input("this model does not list its backward kernel".into()))
    }
}

impl Storable for Hook {
    fn is_sound(&self) -> bool {
        true
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub enum AnyModel {
    BuiltIn(Model),
    Measured(Exchangeability<f64, Hook>),
    Custom(Hook),
}

impl AnyModel {
    /// The examples, if they are the summary.
    pub(crate) fn listed(&self) -> Option<&dyn Listed> {
        Some(match self {
            Self::BuiltIn(Model::Scores(scores)) => &**scores,
            Self::BuiltIn(Model::NearestNeighbours(model)) => model.bag(),
            Self::BuiltIn(Model::Universal(model)) => model.bag(),
            Self::BuiltIn(Model::Ridge(model)) => model.bag(),
            Self::Measured(model) => model.bag(),
            _ => return None,
        })
    }

    pub fn hook(&self) -> Option<&Hook> {
        match self {
            Self::BuiltIn(_) => None,
            Self::Measured(model) => Some(&model.measure),
            Self::Custom(hook) => Some(hook),
        }
    }

    pub fn hook_mut(&mut self) -> Option<&mut Hook> {
        match self {
            Self::BuiltIn(_) => None,
            Self::Measured(model) => Some(&mut model.measure),
            Self::Custom(hook) => Some(hook),
        }
    }
}

macro_rules! variant {
    ($any:ident, $inner:ident => $call:expr) => {
        match $any {
            AnyModel::BuiltIn($inner) => $call,
            AnyModel::Measured($inner) => $call,
            AnyModel::Custom($inner) => $call,
        }
    };
}

forward_model!(AnyModel, variant);

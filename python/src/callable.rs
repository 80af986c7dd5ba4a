//! A Python function as a [`Policy`].

use std::sync::Arc;

use numpy::{PyReadonlyArray1, PyReadonlyArray2, ToPyArray};
use pyo3::prelude::*;
use solitaire_gym::agents::Policy;
use solitaire_gym::env::TrainedOn;
use solitaire_gym::ndarray::{Array1, Array2, ArrayView2};
use solitaire_gym::{Encoding, Result};

use crate::stop::Stop;

/// From observations and masks to logits and to values or `None`, as new float32 arrays.
#[derive(Clone)]
pub struct Callable {
    function: Arc<Py<PyAny>>,
    encoding: Encoding,
    trained_on: Option<Arc<TrainedOn>>,
    stop: Stop,
}

impl Callable {
    pub fn new(function: Py<PyAny>, encoding: Encoding, trained_on: Option<TrainedOn>) -> Self {
        Self {
            function: function.into(),
            encoding,
            trained_on: trained_on.map(Arc::new),
            stop: Stop::default(),
        }
    }

    /// The same function, whose exceptions end the work of `stop`.
    pub fn stopping(&self, stop: &Stop) -> Self {
        Self { stop: stop.clone(), ..self.clone() }
    }
}

impl Policy for Callable {
    fn encoding(&self) -> Encoding {
        self.encoding
    }

    fn logits(&self, observations: ArrayView2<u8>, masks: ArrayView2<i8>) -> Result<Array2<f32>> {
        Ok(self.assess(observations, masks)?.0)
    }

    fn assess(
        &self,
        observations: ArrayView2<u8>,
        masks: ArrayView2<i8>,
    ) -> Result<(Array2<f32>, Option<Array1<f32>>)> {
        let answer = Python::attach(|py| {
            let answer = self.function.bind(py).call1((observations.to_pyarray(py), masks.to_pyarray(py)))?;
            let (logits, values): (PyReadonlyArray2<f32>, Option<PyReadonlyArray1<f32>>) =
                answer.extract()?;
            Ok((logits.as_array().to_owned(), values.map(|values| values.as_array().to_owned())))
        });
        answer.map_err(|raised| self.stop.raise(raised))
    }

    fn trained_on(&self) -> Option<&TrainedOn> {
        self.trained_on.as_deref()
    }
}

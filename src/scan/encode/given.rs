//! A series whose past every test holds fixed.

use super::coded::{Coded, FEATURE_RANGE};
use super::signal;
use super::standardise::Standardised;
use super::statistic::Feature;
use crate::linear::columns::{ColumnHandle, Workspace, at_most, clip};
use crate::linear::matrix::Matrix;
use crate::scan::align::panel::Panel;

pub struct Given {
    series: usize,
    /// Its moves in deviations, and as they are. A target may respond to either.
    z: Vec<f32>,
    centred: Vec<f32>,
    bytes: Matrix<i8>,
}

impl Given {
    pub fn new(panel: &Panel, series: usize, coded: &Coded) -> Self {
        let (moves, mut work) =
            (&panel.series[series].moves.values, Workspace::new(panel.settings.backend));
        let (work, mut bytes) =
            (work.of_width(coded.rows().width()), Matrix::new(1, coded.rows().width()));
        bytes.row_mut(0).copy_from_slice(coded.row(Feature::Whole));
        if panel.is_signal(series) {
            return Self {
                series,
                z: signal::scores(work, moves).0.to_vec(),
                centred: Vec::new(),
                bytes,
            };
        }
        let own = Standardised::new(work, moves, coded.mean, &coded.precisions);
        Self { series, z: own.z.to_vec(), centred: own.centred.to_vec(), bytes }
    }

    /// Its moves at each lag, and the size of the last, beside the steps of `target`.
    pub fn past<'w>(
        &self,
        work: &'w Workspace,
        panel: &Panel,
        target: usize,
        precisions: &[f32],
    ) -> Vec<ColumnHandle<'w>> {
        let (view, mut columns) = (panel.view(self.series, target), Vec::new());
        for lag in (1..=panel.lags).filter(|_| self.series != target) {
            let z = view.gather(&self.z, lag, 0.0);
            columns.push(work.map([&z], |[z]| clip(z, FEATURE_RANGE)));
            if lag <= 3 {
                let centred = view.gather(&self.centred, lag, 0.0);
                columns.push(
                    work.map([&centred, precisions], |[x, precision]| clip(x * precision, 12.0)),
                );
            }
            if lag == 1 {
                columns.push(work.map([&z], |[z]| at_most(z.abs(), 2.0)));
            }
        }
        columns
    }

    /// The same as bytes, at the target's `usable` steps.
    pub fn past_bytes<'w>(
        &self,
        work: &'w Workspace,
        panel: &Panel,
        target: usize,
        usable: &[i8],
    ) -> Vec<ColumnHandle<'w, i8>> {
        if self.series == target {
            return Vec::new();
        }
        let view = panel.view(self.series, target);
        let moves =
            (1..=panel.lags).map(|lag| work.masked(&view.read(&self.bytes, 0, lag), usable, |x| x));
        moves
            .chain([work.masked(&view.read(&self.bytes, 0, 1), usable, |x| x.abs().min(16))])
            .collect()
    }
}

//! Some targets of one calendar or one chain of them, side by side, with what the screen needs to know of each.

use super::context::TestInputs;
use super::trial::{self, Trial};
use crate::linear::products::product;
use crate::scan::encode::coded::{ByteRow, Coded};
use crate::scan::encode::statistic::{Feature, Response};

/// The most targets that are judged together.
pub const TARGETS: usize = 64;

pub type TargetLanes = [f32; TARGETS];

/// The same on whole cache lines, which are read twice as fast.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Aligned(pub TargetLanes);

pub struct Targets {
    /// Their places in the list of targets.
    pub places: Vec<usize>,
    pub series: Vec<usize>,
    /// For each row that a trial reads, the reciprocal of its deviation.
    precisions: Vec<Option<Box<Aligned>>>,
    /// For each sheet and trial, the correlation of the target's own feature and outcome, where
    /// that matters to `bits`.
    own: Vec<Vec<Option<Box<Aligned>>>>,
    pub loadings: Vec<Aligned>,
    /// The share of its moves that are usable.
    pub usable: TargetLanes,
}

impl Targets {
    /// The targets at some `places` among `all`.
    pub fn new(context: TestInputs, trials: &[Trial], all: &[usize], places: &[usize]) -> Self {
        let series: Vec<usize> = places.iter().map(|&place| all[place]).collect();
        let lanes = |value: &dyn Fn(&Coded) -> f32| {
            Aligned(std::array::from_fn(|lane| {
                series.get(lane).map_or(0.0, |&target| value(context.coded(target)))
            }))
        };
        let sheets = 0..=context.panel.settings.given.len();
        let mut precisions = vec![None; Coded::row_count(*sheets.end())];
        precisions[Feature::Whole.index()] =
            Some(lanes(&|coded| precision(coded.variance(Feature::Whole))).into());
        for (sheet, trial) in
            sheets.clone().flat_map(|sheet| trials.iter().map(move |trial| (sheet, trial)))
        {
            for row in [(trial.outcome, sheet), (trial.outcome.plain(), sheet)] {
                precisions[row.index()]
                    .get_or_insert_with(|| lanes(&|coded| precision(coded.variance(row))).into());
            }
        }
        let mut leads = trial::leads(&context.prepared.statistics, context.panel.lags);
        leads.retain(|trial| trial.is_linear() && trial.informs);
        let own = |trial: &Trial, sheet: usize| {
            let is_same = |lead: &Trial| (lead.feature, lead.lag) == (trial.feature, trial.lag);
            let place = sheet * leads.len() + leads.iter().position(is_same)?;
            let each =
                series.iter().map(|&target| own_correlations(context, &leads, target)[place]);
            let mut lanes = Box::new(Aligned([0.0; TARGETS]));
            lanes.0.iter_mut().zip(each).for_each(|(lane, correlation)| *lane = correlation);
            Some(lanes)
        };
        let factors = context.group(series[0]).factor_count;
        Self {
            places: places.to_vec(),
            precisions,
            own: sheets
                .map(|sheet| trials.iter().map(|trial| own(trial, sheet)).collect())
                .collect(),
            loadings: (0..factors).map(|factor| lanes(&|coded| coded.loadings[factor])).collect(),
            usable: lanes(&|coded| {
                coded.squares((Response::Usable, 0)) / coded.squares(Feature::Moved).max(1.0)
            })
            .0,
            series,
        }
    }

    #[inline(always)]
    pub fn precisions(&self, row: impl ByteRow) -> &TargetLanes {
        self.precisions[row.index()].as_deref().map_or(&[0.0; TARGETS], |lanes| &lanes.0)
    }

    #[inline(always)]
    pub fn own(&self, sheet: usize, trial: usize) -> &TargetLanes {
        self.own[sheet][trial].as_deref().map_or(&[0.0; TARGETS], |lanes| &lanes.0)
    }
}

/// For each sheet and each of `leads`, the correlation of a target's own feature with its outcome.
fn own_correlations<'a>(context: TestInputs<'a>, leads: &[Trial], target: usize) -> &'a [f32] {
    let coded = context.coded(target);
    let correlation = move |trial: &Trial, sheet: usize| {
        let row = (trial.outcome, sheet);
        let sum = product(context.backend, coded.lagged(trial.feature, trial.lag), coded.row(row));
        sum as f32 * precision(coded.squares(trial.feature)) * precision(coded.squares(row))
    };
    context.prepared.own[target].get_or_init(|| {
        let sheets = 0..=context.panel.settings.given.len();
        sheets.flat_map(|sheet| leads.iter().map(move |trial| correlation(trial, sheet))).collect()
    })
}

/// The reciprocal of a deviation, or 0 for a row that does not vary.
#[inline(always)]
pub fn precision(variance: f32) -> f32 {
    if variance > 0.0 { 1.0 / variance.sqrt() } else { 0.0 }
}

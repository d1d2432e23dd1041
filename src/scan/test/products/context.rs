//! What every part of the engine reads.

use std::borrow::Cow;
use std::sync::OnceLock;

use crate::linear::matrix::{LINE, Matrix};
use crate::scan::align::panel::Panel;
use crate::scan::align::view::View;
use crate::scan::encode::channel::Encoder;
use crate::scan::encode::coded::{CalendarGroup, Coded, Encoded};
use crate::scan::encode::statistic::{Feature, PairStatistic};
use crate::simd::Backend;

/// The views between so many calendars are kept.
const KEPT_CALENDARS: usize = 32;

/// A series whose rows, once the factors are removed, hold a trace of another's.
pub struct TraceBearer {
    pub series: usize,
    /// The correlations of their news, and of their sharp surprises.
    pub news: f64,
    pub surprises: f64,
}

/// The sum of some series' moves beside one calendar's steps, each turned to go with the rest.
pub struct Bystanders {
    pub signs: Vec<(usize, f32)>,
    pub moves: Vec<f32>,
    /// Whether some of them are clearly ahead of the rest.
    pub has_several_clocks: bool,
}

pub struct Prepared {
    pub encoder: &'static dyn Encoder,
    pub encoded: Encoded,
    pub statistics: Vec<PairStatistic>,
    /// Found when a series first has a likely link.
    pub neighbours: Vec<OnceLock<Vec<TraceBearer>>>,
    /// In a wide and long market, a quarter of each series' moves: enough to see which pairs are
    /// close.
    pub samples: Vec<Option<Vec<i8>>>,
    /// For each wide calendar, how large its surprises are at each step.
    pub deviations: Vec<OnceLock<Matrix<i8>>>,
    /// For each series and feature, where its bottom and top fifths end. Found when it has a link.
    pub fifths: Vec<[OnceLock<(i8, i8)>; Feature::COUNT]>,
    /// Found when a calendar's clock is first in doubt.
    pub bystanders: Vec<OnceLock<Bystanders>>,
    /// For each target, the correlations of its own features with its outcomes. A links-only scan
    /// would otherwise find them again for each batch of sources.
    pub own: Vec<OnceLock<Vec<f32>>>,
    /// By the source's calendar and then the target's. Each is found when it is first needed.
    views: Vec<Vec<OnceLock<View>>>,
}

impl Prepared {
    pub fn new(encoder: &'static dyn Encoder, encoded: Encoded) -> Self {
        let kept = encoded.groups.len().min(KEPT_CALENDARS);
        Self {
            encoder,
            views: vec![vec![OnceLock::new(); kept]; kept],
            statistics: encoder.statistics(&encoded),
            samples: samples(&encoded),
            deviations: encoded.groups.iter().map(|_| OnceLock::new()).collect(),
            fifths: encoded.series.iter().map(|_| Default::default()).collect(),
            own: encoded.series.iter().map(|_| OnceLock::new()).collect(),
            neighbours: encoded.series.iter().map(|_| OnceLock::new()).collect(),
            bystanders: encoded.groups.iter().map(|_| OnceLock::new()).collect(),
            encoded,
        }
    }
}

fn samples(encoded: &Encoded) -> Vec<Option<Vec<i8>>> {
    const FEWEST_LINES: usize = 32;
    let mut samples = vec![None; encoded.series.len()];
    for &member in
        encoded.groups.iter().filter(|group| group.is_wide()).flat_map(|group| &group.members)
    {
        let lines = encoded.series[member].row(Feature::Whole).as_chunks::<LINE>().0;
        let sample = || {
            let each = (0..(lines.len() + 2) / 4).map(|place| lines[4 * place + 1]);
            each.collect::<Vec<_>>().into_flattened()
        };
        samples[member] = (lines.len() >= FEWEST_LINES).then(sample);
    }
    samples
}

#[derive(Clone, Copy)]
pub struct TestInputs<'a> {
    pub panel: &'a Panel,
    pub prepared: &'a Prepared,
    pub backend: Backend,
}

impl<'a> TestInputs<'a> {
    pub fn new(panel: &'a Panel, prepared: &'a Prepared) -> Self {
        Self { panel, prepared, backend: panel.settings.backend }
    }

    pub fn coded(self, series: usize) -> &'a Coded {
        &self.prepared.encoded.series[series]
    }

    pub fn group(self, series: usize) -> &'a CalendarGroup {
        &self.prepared.encoded.groups[self.panel.series[series].calendar]
    }

    /// As [`Panel::view`].
    pub fn view(self, source: usize, target: usize) -> Cow<'a, View> {
        let [from, to] = [source, target].map(|series| self.panel.series[series].calendar);
        let find = || self.panel.view(source, target);
        match self.prepared.views.get(from).and_then(|views| views.get(to)) {
            Some(kept) => Cow::Borrowed(kept.get_or_init(find)),
            None => Cow::Owned(find()),
        }
    }

    /// The sheet of outcomes for a source. A given series is itself tested given the others.
    pub fn sheet(self, source: usize) -> usize {
        self.panel
            .settings
            .given
            .iter()
            .position(|&given| given == source)
            .map_or(0, |place| place + 1)
    }

    /// The basis points in one unit of a target's moves, or NaN if they have no such size.
    pub fn basis_points(self, target: usize) -> f64 {
        let share = self.panel.info[target].reading.share();
        let share = share.filter(|_| self.prepared.encoder.predicts_moves());
        share.map_or(f64::NAN, |share| 1e4 * share * self.panel.series[target].moves.unit)
    }
}

//! A target's surprises: scores of what its controls leave unexplained.
//!
//! Most targets have next to no memory, so their moves are scored as they are, and a regression in
//! bytes removes what little there is. Where it finds more, a precise regression goes first.

use super::coded::{Coded, Rounder};
use super::common::Common;
use super::given::Given;
use super::news::{Residual, soft_sign};
use super::own_past::{self, OwnPast, STEPS_PER_CONTROL};
use super::score::scores;
use super::standardise::Standardised;
use super::statistic::{Feature, Response};
use crate::linear::byte_fit::{Gram, subtract};
use crate::linear::columns::{ColumnHandle, Workspace};
use crate::linear::kernels::dot;
use crate::linear::least_squares::Fit;
use crate::linear::products::{LARGEST, product, weighted_product};
use crate::linear::triangle::Triangle;
use crate::scan::align::panel::Panel;
use crate::{Result, Runner};

/// Memory is strong if it explains this share of the variance, or this many steps' worth.
const STRONG_SHARE: f64 = 0.015;
const STRONG_STEPS: f64 = 200.0;
/// No score is larger than this.
const SCORE_RANGE: f32 = 2.0;

pub struct Target<'a, 'r> {
    pub work: &'a Workspace,
    pub rounder: &'a Rounder,
    pub panel: &'a Panel,
    pub series: usize,
    pub own: &'a Standardised<'a>,
    pub common: Option<&'a Common>,
    /// Today's factors, and what they leave of its moves.
    pub today: &'a [&'a [f32]],
    pub news: Option<&'a Residual<'a>>,
    pub given: &'a [Given],
    pub runner: &'a Runner<'r>,
}

/// Scores, the same as bytes, and the weight of each step if they differ.
struct ScoredSteps<'a> {
    values: ColumnHandle<'a>,
    bytes: ColumnHandle<'a, i8>,
    weights: Option<&'a [f32]>,
}

/// Every control in bytes, and which of them each outcome holds fixed.
struct ByteControls<'a> {
    rows: Vec<ColumnHandle<'a, i8>>,
    /// Where those of its own past end, and then those of each given series.
    ends: Vec<usize>,
    /// How many of the factors' past follow, before today's factors.
    factors_past: usize,
}

impl ByteControls<'_> {
    /// The controls of a sheet, and how many of them `Alone`, `Plain` and `Sharp` use.
    fn of_sheet(&self, sheet: usize, steps: usize) -> (Vec<usize>, [usize; 3]) {
        let (own, given) = (self.ends[0], self.ends[self.ends.len() - 1]);
        let left_out = if sheet == 0 { 0..0 } else { self.ends[sheet - 1]..self.ends[sheet] };
        let mut kept = Vec::with_capacity(self.rows.len());
        kept.extend((0..left_out.start).chain(left_out.end..given));
        kept.truncate((steps / 4).max(own));
        let alone = kept.len();
        kept.extend(given..self.rows.len());
        let counts = [alone, alone + self.factors_past, kept.len()];
        (kept, counts)
    }
}

impl<'a> Target<'a, '_> {
    pub fn encode(&self, coded: &mut Coded) -> Result<()> {
        let &Self { work, own, .. } = self;
        let steps = coded.squares((Response::Usable, 0)) as usize;
        let bare = self.scored(&own.z, None);
        coded.copy(work.backend, (Response::Bare, 0), &bare.bytes);
        let (last, centred) = (coded.lagged(Feature::Whole, 1), coded.row((Response::Bare, 0)));
        let variance = weighted_product(work.backend, last, last, centred);
        let memory = product(work.backend, last, centred) / variance.max(1.0).sqrt();
        let further = own_past::further(work, coded);
        coded.memory = memory as f32;

        let controls = self.controls(coded, steps);
        let has_factors = controls.factors_past > 0;
        let news = self
            .news
            .filter(|_| has_factors)
            .map(|news| self.scored(&news.z, Some(&news.precisions)));
        let rows: Vec<&[i8]> = controls.rows.iter().map(|row| &row[..]).collect();
        let gram_with = |whole: &ScoredSteps, news: Option<&ScoredSteps>| {
            Gram::new(
                work,
                &[&rows[..], &[&whole.bytes[..], &news.unwrap_or(whole).bytes[..]]].concat(),
            )
        };
        let gram = gram_with(&bare, news.as_ref());
        let mut triangle = gram.factor(&controls.of_sheet(0, steps).0);
        let is_strong = further.is_some() || explains_much(&gram, &triangle, &controls, steps);

        for sheet in 0..=self.given.len() {
            self.runner.advance(0)?;
            if sheet > 0 {
                triangle = gram.factor(&controls.of_sheet(sheet, steps).0);
            }
            if is_strong {
                let (whole, news) = self.precisely(sheet, steps, has_factors)?;
                let whole = &self.scored(&whole.z, Some(&whole.precisions));
                let news = news.as_ref().map(|news| self.scored(&news.z, Some(&news.precisions)));
                let gram = gram_with(whole, news.as_ref());
                self.write_sheet(
                    (&gram, &triangle),
                    &controls,
                    (whole, news.as_ref()),
                    sheet,
                    coded,
                );
            } else {
                self.write_sheet(
                    (&gram, &triangle),
                    &controls,
                    (&bare, news.as_ref()),
                    sheet,
                    coded,
                );
            }
        }
        Ok(())
    }

    fn scored<'s>(&'s self, z: &[f32], weights: Option<&'s [f32]>) -> ScoredSteps<'s> {
        let (values, mut bytes) = (scores(self.work, z, &self.own.usable), self.work.bytes());
        self.rounder.round(&mut bytes, [&values], SCORE_RANGE, |[y]| y);
        ScoredSteps { values, bytes, weights }
    }

    fn controls(&self, coded: &Coded, steps: usize) -> ByteControls<'a> {
        let (work, usable) = (self.work, coded.row((Response::Usable, 0)));
        let mut rows = own_past::bytes(work, self.rounder, self.own, coded.rows(), usable, steps);
        let mut ends = vec![rows.len()];
        for given in self.given {
            rows.extend(given.past_bytes(work, self.panel, self.series, usable));
            ends.push(rows.len());
        }
        let mut factors_past = 0;
        if let Some(common) = self.common {
            let (past, today) = (common.past_bytes().count(), self.today.len());
            if (ends[0] + past + today) * STEPS_PER_CONTROL <= steps {
                rows.extend(
                    common
                        .past_bytes()
                        .chain(common.today_bytes())
                        .map(|row| work.masked(row, usable, |x| x)),
                );
                factors_past = past;
            }
        }
        ByteControls { rows, ends, factors_past }
    }

    /// What the past leaves of its moves, and what today's factors leave of that.
    fn precisely(
        &self,
        sheet: usize,
        steps: usize,
        has_factors: bool,
    ) -> Result<(Residual<'a>, Option<Residual<'a>>)> {
        let &Self { work, own, .. } = self;
        let past = OwnPast::new(work, own, &own.usable, steps);
        self.runner.advance(0)?;
        let others = self.given.iter().enumerate().filter(|(place, _)| place + 1 != sheet);
        let given: Vec<_> = others
            .flat_map(|(_, given)| given.past(work, self.panel, self.series, own.precisions))
            .collect();
        let mut controls = past.controls();
        let most = (steps / 4).max(controls.len());
        controls.extend(given.iter().map(|column| &column[..]));
        controls.truncate(most);
        let alone = controls.len();
        if let Some(common) = self.common.filter(|_| has_factors) {
            controls.extend(common.past().chain(self.today.iter().copied()));
        }
        let fit = Fit::new(work, &controls, &own.usable);
        self.runner.advance(0)?;
        let z = work.map([&own.z, &own.usable], |[z, usable]| z * usable);
        let left = |count| {
            let left = fit.residual(&z, count);
            let [squares] = work.sums([&left], |[x]| [x * x]);
            // What is left of a series that its past decides is only rounding.
            let left = work.map([&left], |[x]| if squares > 1e-6 * steps as f64 { x } else { 0.0 });
            Residual::new(work, &left, &own.usable)
        };
        Ok((left(alone), has_factors.then(|| left(controls.len()))))
    }

    /// Writes what the controls leave of the scores, which are the last two rows of `gram`.
    fn write_sheet(
        &self,
        (gram, triangle): (&Gram, &Triangle),
        controls: &ByteControls,
        (whole, news): (&ScoredSteps, Option<&ScoredSteps>),
        sheet: usize,
        coded: &mut Coded,
    ) {
        let &Self { work, rounder, own, .. } = self;
        let steps = coded.squares((Response::Usable, 0));
        let (kept, [alone, plain, sharp]) = controls.of_sheet(sheet, steps as usize);
        let rows: Vec<&[i8]> = kept.iter().map(|&row| &controls.rows[row][..]).collect();
        let surprise = |scored: &ScoredSteps, row: usize, count: usize| {
            let (row, unit) =
                (controls.rows.len() + row, f64::from(SCORE_RANGE) / f64::from(LARGEST));
            let mut slopes = triangle.slopes(gram.moments(row, &kept[..count]));
            slopes.iter_mut().for_each(|slope| *slope *= unit);
            let left = subtract(work, &scored.values, &rows, &slopes);
            let Some(weights) = scored.weights else {
                return (
                    left,
                    3.0 * ((gram.get(row, row) * unit * unit) as f32 / steps.max(1.0)).sqrt(),
                );
            };
            let left = work.map([&left, weights], |[y, weight]| y * weight);
            let [squares] = work.sums([&left], |[y]| [y * y]);
            (left, 3.0 * (squares as f32 / steps.max(1.0)).sqrt())
        };
        let mut found = surprise(whole, 0, alone);
        rounder.write(coded, (Response::Alone, sheet), [&found.0], found.1, |[y]| y);
        for (outcome, turned) in
            [(Response::Plain, Response::TurnedPlain), (Response::Sharp, Response::TurnedSharp)]
        {
            if let Some(news) = news {
                found = if outcome == Response::Plain {
                    surprise(whole, 0, plain)
                } else {
                    surprise(news, 1, sharp)
                };
            }
            let (left, range) = &found;
            rounder.write(coded, (outcome, sheet), [left], *range, |[y]| y);
            rounder.write(coded, (turned, sheet), [left, own.z.lagged(1)], *range, |[y, z]| {
                y * soft_sign(3.0 * z)
            });
        }
        if sheet == 0 {
            let weights = whole.weights.unwrap_or(&own.usable);
            let [squares] =
                work.sums([own.precisions, weights, &own.usable], |[precision, weight, usable]| {
                    [if usable > 0.0 {
                        1.0 / (precision * weight * precision * weight)
                    } else {
                        0.0
                    }]
                });
            coded.noise = (squares as f32 / steps.max(1.0)).sqrt();
        }
    }
}

/// Whether the past of the target, the given series or the factors explains much of its scores.
fn explains_much(gram: &Gram, triangle: &Triangle, controls: &ByteControls, steps: usize) -> bool {
    let ((kept, [_, plain, _]), first) = (controls.of_sheet(0, steps), controls.rows.len());
    [first, first + 1].into_iter().any(|row| {
        let mut moments = gram.moments(row, &kept[..plain]);
        triangle.whiten(&mut moments);
        let explained = steps as f64 * dot(&moments, &moments) / gram.get(row, row).max(1.0);
        explained - plain as f64 > STRONG_STEPS.min(STRONG_SHARE * steps as f64)
    })
}

//! The screen against its slow twin, and the exact statistics against their definitions.

use super::context::{Prepared, TestInputs};
use super::fairness::choose_outcomes;
use super::pair::{ProductPair, score};
use super::sums::SourceFeatures;
use super::{guards, rough, screen, trial};
use crate::Runner;
use crate::scan::align::lineup::line_up;
use crate::scan::clean::columns::clean;
use crate::scan::encode::encoder;
use crate::scan::input::Times;
use crate::scan::settings::{Channel, MAX_LAGS, Settings};
use crate::scan::simulate::simulate;
use crate::scan::test::pairs::Pairs;
use crate::simd::Backend;

#[test]
fn the_screen_loses_nothing_that_testing_every_pair_exactly_would_find() {
    let (mut prices, runner) = (simulate(30, 2000, 1).prices, &Runner::default());
    prices[3][..900].fill(f64::NAN);
    prices[4].iter_mut().step_by(17).for_each(|price| *price = f64::NAN);
    let settings = Settings { given: vec![20], ..Settings::default() };
    let cleaned = clean(&prices, &Times::Rows, &settings, runner).unwrap();
    let panel = &line_up(cleaned, &Times::Rows, 2000, settings, runner).unwrap();
    let encoder = encoder(panel.settings.channel);
    let prepared = Prepared::new(encoder, encoder.encode(panel, runner).unwrap());
    let (context, trials) =
        (TestInputs::new(panel, &prepared), trial::leads(&prepared.statistics, 3));
    let fast = screen::screen(context, &trials, &Pairs::of(panel), runner).unwrap();

    let (view, mut row, mut small) = (panel.view(0, 1), 0, 0);
    for source in 0..30 {
        let mut laid = [SourceFeatures::new(context, source, &view, &trials)];
        choose_outcomes(context, &mut laid, &trials, 0);
        for target in (0..30).filter(|&target| target != source) {
            let slow = guards::verdict(&ProductPair::new(context, &laid[0], target), &trials);
            assert_eq!(fast.n[row], slow.n);
            assert!((fast.bits[row] - slow.bits).abs() < 2e-3 + 0.1 * slow.bits);
            if slow.p.min(fast.p[row]) < 0.01 {
                assert_eq!(
                    (fast.p[row], fast.lag[row] as usize, fast.fired[row]),
                    (slow.p, slow.lag, slow.fired)
                );
                small += 1;
            }
            row += 1;
        }
    }
    assert!(small >= 5);
    let shares =
        trials.iter().map(|trial| trial.share / if trial.is_shared_lead() { 2.0 } else { 1.0 });
    assert!((shares.sum::<f64>() - 1.0).abs() < 1e-12);
}

/// What a new statistic could get wrong, with nothing else to show it.
#[test]
fn every_statistic_has_a_centred_row_a_share_and_room_for_its_lags() {
    let runner = &Runner::default();
    for (series, channel) in
        [(2, Channel::Direction), (30, Channel::Direction), (30, Channel::Size)]
    {
        let (prices, settings) =
            (simulate(series, 2000, 1).prices, Settings { channel, ..Settings::default() });
        let cleaned = clean(&prices, &Times::Rows, &settings, runner).unwrap();
        let panel = &line_up(cleaned, &Times::Rows, 2000, settings, runner).unwrap();
        let encoded = encoder(channel).encode(panel, runner).unwrap();
        let statistics = encoder(channel).statistics(&encoded);
        for feature in statistics.iter().map(|statistic| statistic.feature) {
            let coded = &encoded.series[0];
            let sum: f32 = coded.row(feature).iter().map(|&x| f32::from(x)).sum();
            assert!(coded.squares(feature) > 0.0, "{feature:?} is never written");
            assert!(sum.abs() < 4.0 * coded.squares(feature).sqrt(), "{feature:?} is off centre");
        }
        let shares: f64 = statistics.iter().map(|statistic| statistic.share).sum();
        assert!((shares - 1.0).abs() < 1e-12, "the shares add up to {shares}");
        let last = trial::leads(&statistics, MAX_LAGS).len() - 1;
        assert!(last <= rough::PLACE as usize, "PLACE needs another bit");
    }
}

#[test]
fn a_score_matches_its_definition() {
    let wave = |rate: f64| (0..640).map(move |step| (rate * f64::from(step * step)).sin());
    let bytes =
        |values: Vec<f64>| values.into_iter().map(|x| (15.0 * x) as i8 | 1).collect::<Vec<_>>();
    let own = bytes(wave(0.3).collect());
    let x = bytes(wave(0.3).zip(wave(0.7)).map(|(own, news)| own + news).collect());
    let y = bytes(wave(0.7).zip(wave(1.1)).map(|(news, noise)| 0.3 * news + noise).collect());

    let dot = |a: &[i8], b: &[i8]| {
        a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum::<f64>()
    };
    let slope = dot(&x, &own) / dot(&own, &own);
    let terms = (0..640).map(|t| (f64::from(x[t]) - slope * f64::from(own[t])) * f64::from(y[t]));
    let z = terms.clone().sum::<f64>() / terms.map(|term| term * term).sum::<f64>().sqrt();
    assert!(z > 4.0 && (score(Backend::default(), &x, &y, Some(&own)).z - z).abs() < 1e-9);
}

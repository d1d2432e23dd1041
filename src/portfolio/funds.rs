//! The fund of funds: each sequence of assets is a fund that holds one asset a day, and starts with
//! the share of the money that a predictor gives that sequence.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::cover::Settings;
use super::relatives::Relatives;
use super::scaled::{Scaled, relative_error};
use super::wealth::{Portfolio, normalise};
use crate::Runner;
use crate::error::{Result, ensure, with_room};
use crate::predict::{Predictor, quantile};
use crate::stats::dot;
use crate::symbols::BLOCK;

/// The exact sum takes time as the square of the days.
const MOST_EXACT_DAYS: usize = 50_000;
/// Sampled funds are summed in this many batches, whatever the number of threads.
pub(crate) const BATCHES: usize = 8;

/// The fund of funds of `model`, whose symbols are the assets.
///
/// With Laplace's predictor it is Cover's uniform portfolio, and with KT the Dirichlet(1/2) one.
/// It is exact for one that [ignores order](Predictor::ignores_order), on two assets and up to 50,000 days.
/// Otherwise funds are sampled, each with a clone of `model`.
pub fn fund_of_funds(
    market: &Relatives,
    model: &(impl Predictor + Clone + Sync),
    settings: &Settings,
    runner: &Runner,
) -> Result<Portfolio> {
    settings.check()?;
    let (m, symbols) = (market.assets(), model.alphabet());
    ensure!(symbols == m, "the model has {symbols} symbols, but needs one for each of {m} assets");
    let (money, error) = if model.ignores_order() && m == 2 && market.days() <= MOST_EXACT_DAYS {
        (by_counts(market, model, runner)?, 0.0)
    } else {
        by_sampling(market, model, settings, runner)?
    };
    let mut weights = with_room(money.len(), "the weights")?;
    for row in money.chunks_exact(m) {
        let level = Scaled::common_level(row.iter().copied());
        weights.extend(row.iter().map(|money| money.at(level)));
    }
    weights.chunks_exact_mut(m).for_each(normalise);
    Portfolio::trade(market, (weights, error), settings.cost, runner)
}

/// The money in each asset as each day starts. A predictor that ignores order treats alike all
/// funds that have held the second asset equally often, so they are merged.
fn by_counts(
    market: &Relatives,
    model: &(impl Predictor + Clone),
    runner: &Runner,
) -> Result<Vec<Scaled>> {
    let mut funds = vec![(model.clone(), Scaled::ONE)];
    let mut money = Vec::new();
    runner.begin((market.days() + 1) * (market.days() + 2) / 2);
    for row in market.rows().chain([&[1.0; 2][..]]) {
        let (mut held, mut moved) = ([Scaled::ZERO; 2], Scaled::ZERO);
        let mut newest = funds[funds.len() - 1].0.clone();
        newest.update(1);
        for (model, wealth) in &mut funds {
            let mut law = [0.0; 2];
            model.step(0, &mut law);
            let stakes = [wealth.times(law[0]), wealth.times(law[1])];
            held = [held[0].plus(stakes[0]), held[1].plus(stakes[1])];
            *wealth = stakes[0].times(row[0]).plus(moved);
            moved = stakes[1].times(row[1]);
        }
        runner.advance(funds.len())?;
        funds.push((newest, moved));
        money.extend(held);
    }
    Ok(money)
}

/// As [`by_counts`], with the relative error. Each sample draws its day's asset in proportion to
/// what that stake became, and carries the growth of all the day's stakes, which is unbiased.
fn by_sampling(
    market: &Relatives,
    model: &(impl Predictor + Clone + Sync),
    settings: &Settings,
    runner: &Runner,
) -> Result<(Vec<Scaled>, f64)> {
    let (m, still) = (market.assets(), vec![1.0; market.assets()]);
    let (cells, stride) = ((market.days() + 1) * m, BLOCK / m + 1);
    let mut seeds = Xoshiro256PlusPlus::seed_from_u64(settings.seed);
    let batches = (0..BATCHES).map(|batch| (batch, seeds.random::<u64>()));
    runner.begin(settings.samples);
    let batches = runner.map(batches, |(batch, seed)| {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut money = with_room(cells, "the weights")?;
        money.resize(cells, Scaled::ZERO);
        let (mut law, mut finals) = (vec![0.0; m], Vec::new());
        for _ in (batch..settings.samples).step_by(BATCHES) {
            let (mut model, mut wealth) = (model.clone(), Scaled::ONE);
            let days = market.rows().chain([&still[..]]).zip(money.chunks_exact_mut(m));
            for (day, (row, money)) in days.enumerate() {
                if day % stride == 0 {
                    model.reserve(stride.min(market.days() + 1))?;
                    runner.advance(0)?;
                }
                model.predict(&mut law);
                for (money, &prob) in money.iter_mut().zip(&law) {
                    *money = money.plus(wealth.times(prob));
                }
                let growth = dot::<1>(&law, row);
                let stakes = law.iter().zip(row).map(|(prob, value)| prob * value);
                model.update(quantile(stakes, growth * random.random::<f64>()));
                wealth = wealth.times(growth);
            }
            finals.push(wealth);
            runner.advance(1)?;
        }
        Ok((money, finals))
    })?;
    let merged = batches.into_iter().reduce(|(mut money, mut finals), (more, more_finals)| {
        money.iter_mut().zip(more).for_each(|(money, more)| *money = money.plus(more));
        finals.extend(more_finals);
        (money, finals)
    });
    let (money, finals) = merged.unwrap_or_default();
    Ok((money, relative_error(&finals)))
}

//! Predicts a Markov chain with 98% confidence, and notices when the chain changes.

use prequential::conformal::{Predictor, ShiftJumper, Significance};
use prequential::ocm::Markov;

const CHANGE: u32 = 3000;

fn main() -> prequential::Result<()> {
    let level = Significance::new(0.02)?;
    let mut predictor = Predictor::new(Markov::new(1), 0);
    let mut jumper = ShiftJumper::default();
    let mut state = 1u64;
    let mut percentile = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) % 100
    };
    let (mut symbol, mut errors) = (0, 0);
    for step in 0..2 * CHANGE {
        let region = predictor.region(&[], 2, level)?;
        symbol ^= u32::from(percentile() < if step < CHANGE { 1 } else { 40 });
        errors += u32::from(!region.contains(&symbol));
        if step + 1 == CHANGE {
            println!("{errors} errors in {CHANGE} steps; {} were expected", CHANGE / 50);
        }
        if jumper.update(predictor.observe(&[], symbol)?)? >= 2.0 {
            println!("the chain changed at step {CHANGE}, and the alarm came at step {step}");
            assert!(step >= CHANGE);
            return Ok(());
        }
    }
    panic!("the change went unnoticed");
}

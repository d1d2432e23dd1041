//! Predicts a Markov chain with 98% confidence, and notices when the chain changes.

use prequential::conformal::{Predictor, Significance, SimpleJumper};
use prequential::ocm::Markov;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

const CHANGE: u32 = 3000;

fn main() -> prequential::Result<()> {
    let level = Significance::new(0.02)?;
    let mut predictor = Predictor::new(Markov::new(1), 0);
    let mut jumper = SimpleJumper::default();
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let (mut symbol, mut errors) = (0, 0);
    for step in 0..2 * CHANGE {
        let region = predictor.region(&[], 2, level)?;
        symbol ^= u32::from(rng.random_bool(if step < CHANGE { 0.01 } else { 0.4 }));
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

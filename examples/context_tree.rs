//! How much memory a sequence has, what comes next, and where its source changes.

use prequential::Runner;
use prequential::predict::TreePrior;
use prequential::tree::{Counts, change_points};

fn main() -> prequential::Result<()> {
    // A 1 is always followed by a 0. What follows a 0 depends on the symbol before it.
    let symbols: Vec<u8> = [0, 0, 1].repeat(100);

    let (prior, runner) = (TreePrior::new(2, 10, None)?, Runner::default());
    let counts = Counts::new(&[&symbols], prior, &runner)?;
    let trees = counts.best_trees(3, &runner)?;
    for tree in &trees {
        println!("posterior {:.3}: {:?}", tree.log2_posterior().exp2(), tree.contexts());
    }
    // Contexts run from the most recent symbol backwards.
    assert_eq!(trees[0].contexts(), [vec![0, 0], vec![0, 1], vec![1]]);

    let laws = trees[0].after(&symbols)?.forecast(3, &runner)?;
    for (step, law) in (1..).zip(laws.chunks(2)) {
        println!("the chance of a 1 at step {step} ahead: {:.3}", law[1]);
    }

    let changed = [symbols, [0, 1].repeat(100)].concat();
    for change in change_points(&changed, prior, &runner)?.changes {
        println!("{change}");
    }
    Ok(())
}

//! How much memory a sequence has, and where.

use prequential::Runner;
use prequential::predict::TreePrior;
use prequential::tree::Counts;

fn main() -> prequential::Result<()> {
    // A 1 is always followed by a 0. What follows a 0 depends on the symbol before it.
    let symbols: Vec<u8> = [0, 0, 1].repeat(100);

    let runner = Runner::default();
    let counts = Counts::new(&[&symbols], TreePrior::new(2, 10, None)?, &runner)?;
    let trees = counts.best_trees(3, &runner)?;
    for tree in &trees {
        println!("posterior {:.3}: {:?}", tree.log2_posterior().exp2(), tree.contexts());
    }
    // Contexts run from the most recent symbol backwards.
    assert_eq!(trees[0].contexts(), [vec![0, 0], vec![0, 1], vec![1]]);
    Ok(())
}

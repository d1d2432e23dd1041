//! Who leads whom in a simulated market.

use prequential::Runner;
use prequential::scan::{Scan, Settings, Times, simulate};

fn main() -> prequential::Result<()> {
    // Any `Vec<Vec<f64>>` will do: one list of prices per series, with NaN where one is missing.
    let market = simulate(20, 2500, 0);

    let runner = Runner::default();
    let scan = Scan::new(&market.prices, &Times::Rows, Settings::default(), &runner)?;
    let links = scan.links(&scan.table(&runner)?, &runner)?;
    for link in &links {
        println!("{} leads {} at lag {} (p = {:.1e})", link.source, link.target, link.lag, link.p);
    }
    for planted in market.links {
        assert!(links.iter().any(|l| (l.source, l.target) == (planted.source, planted.target)));
    }
    Ok(())
}

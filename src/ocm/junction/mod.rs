//! The junction-tree model: rows with the same count tables are equally likely.

mod graph;
mod table;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::{Deserialize, Serialize};

use table::CliqueCounts;

use super::checks::{MAX_STEPS, check_object, check_symbol};
use super::inspect::{Inspect, Kernel, Statistic, Summary};
use super::model::{CompressionModel, Outcome, Storable};
use super::tail::Tail;
use crate::Runner;
use crate::error::{Result, ensure};
use crate::symbols::Symbol;

/// Up to this many configurations, a p-value sums over them all.
const MOST_SUMMED: usize = 4096;
/// Past that, the candidate is ranked among this many draws from the kernel, which is as valid.
const DRAWS: usize = 999;
const MOST_LISTED: usize = 1 << 18;

/// What makes a row strange.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Judge {
    /// An unlikely label, given the other variables. This suits prediction.
    Label,
    /// An unlikely row as a whole. This suits testing the model.
    Row,
}

/// Rows of discrete variables that are independent as a junction tree, or Bayes net, says.
///
/// Variables are numbered from 0. The last is the label, and the object holds the others' symbols.
///
/// ```
/// use prequential::ocm::{CompressionModel, Judge, JunctionTree};
///
/// let mut model = JunctionTree::new(&[vec![0, 1], vec![1, 2]], Judge::Row, 0)?;
/// for (object, label) in [([0.0, 0.0], 0), ([0.0, 0.0], 1), ([1.0, 1.0], 1)] {
///     model.update(&object, label)?;
/// }
/// assert!((model.tail(&[1.0, 0.0], 1)?.p_value(1.0) - 5.0 / 12.0).abs() < 1e-12);
/// # Ok::<(), prequential::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JunctionTree {
    tables: Vec<CliqueCounts>,
    variables: usize,
    judge: Judge,
    seed: u64,
    count: u64,
}

impl JunctionTree {
    /// The model with these clusters of variables. Fails if no junction tree joins them. `seed`
    /// fixes the draws that stand in for a sum over too many configurations.
    pub fn new(clusters: &[Vec<usize>], judge: Judge, seed: u64) -> Result<Self> {
        let arranged = graph::arrange(clusters)?;
        let tables =
            arranged.iter().map(|(cluster, shared)| CliqueCounts::new(cluster, shared)).collect();
        let variables = clusters.iter().flatten().max().map_or(0, |last| last + 1);
        Ok(Self { tables, variables, judge, seed, count: 0 })
    }

    /// Clusters for the Bayes net in which variable `i` has the parents `parents[i]`. They come
    /// from moralising and triangulating it, so they may assume less than the net does.
    pub fn clusters_of_network(parents: &[Vec<usize>]) -> Result<Vec<Vec<usize>>> {
        graph::triangulate(parents)
    }

    fn row(&self, object: &[f64], label: Symbol) -> Result<Vec<Symbol>> {
        check_object(object, Some(self.variables - 1))?;
        check_symbol(label)?;
        object.iter().map(|&value| Symbol::from_real(value)).chain([Ok(label)]).collect()
    }

    fn change(&mut self, row: &[Symbol], by: i64) {
        self.tables.iter_mut().for_each(|table| table.change(row, by));
    }

    /// The tail of a row that has been counted.
    fn tail_of(&self, mut row: Vec<Symbol>) -> Tail {
        let label = self.variables - 1;
        // Given the variables in its own clusters, the label is independent of the rest.
        let matters =
            |table: &CliqueCounts| self.judge == Judge::Row || table.variables.contains(&label);
        let tables = &self.tables[..self.tables.partition_point(matters)];
        let mut labels: Vec<Symbol> =
            tables[0].cells.iter().filter_map(|cell| cell.values.last().copied()).collect();
        labels.sort_unstable();
        labels.dedup();
        let strangeness = |row: &mut [Symbol]| {
            // Logarithms, because a product over hundreds of clusters can underflow.
            let own = ln_chance(tables, row);
            if self.judge == Judge::Row {
                return 1.0 - own;
            }
            let actual = row[label];
            let odds_against = labels.iter().filter(|&&other| other != actual).map(|&other| {
                row[label] = other;
                libm::exp(ln_chance(tables, row) - own)
            });
            let odds_against = odds_against.sum();
            row[label] = actual;
            odds_against
        };
        let observed = strangeness(&mut row);
        let mut law = Vec::new();
        if configurations(tables) <= MOST_SUMMED {
            visit(tables, &mut row, 1.0, &mut |row, chance| law.push((chance, strangeness(row))));
        } else {
            let stream = self.seed.rotate_left(32) ^ self.count ^ u64::from_le_bytes(*b"junction");
            let mut rng = Xoshiro256PlusPlus::seed_from_u64(stream);
            law.push((1.0, observed));
            for _ in 0..DRAWS {
                draw(tables, &mut row, &mut rng);
                law.push((1.0, strangeness(&mut row)));
            }
        }
        Tail::of_law(law, observed)
    }
}

fn ln_chance(tables: &[CliqueCounts], row: &[Symbol]) -> f64 {
    let product = |some: &[CliqueCounts]| some.iter().map(|table| table.share(row)).product();
    tables.chunks(16).map(|some| libm::log(product(some))).sum()
}

/// At least the number of configurations that have a chance.
fn configurations(tables: &[CliqueCounts]) -> usize {
    tables.iter().map(CliqueCounts::branching).fold(1, usize::saturating_mul)
}

/// Calls `each` with every configuration that has a chance, and that chance.
fn visit(
    tables: &[CliqueCounts],
    row: &mut [Symbol],
    chance: f64,
    each: &mut impl FnMut(&mut [Symbol], f64),
) {
    let Some((table, rest)) = tables.split_first() else { return each(row, chance) };
    for cell in &table.cells[table.matching(row)] {
        table.write(cell, row);
        visit(rest, row, chance * cell.share(), each);
    }
}

fn draw(tables: &[CliqueCounts], row: &mut [Symbol], rng: &mut Xoshiro256PlusPlus) {
    for table in tables {
        let cells = &table.cells[table.matching(row)];
        let (point, mut passed) = (rng.random_range(0..cells[0].total), 0);
        let before = cells.iter().take_while(|cell| {
            passed += cell.count;
            passed <= point
        });
        table.write(&cells[before.count()], row);
    }
}

impl CompressionModel for JunctionTree {
    type Label = Symbol;

    fn update(&mut self, object: &[f64], label: Symbol) -> Result<()> {
        self.change(&self.row(object, label)?, 1);
        self.count += 1;
        Ok(())
    }

    fn tail(&mut self, object: &[f64], label: Symbol) -> Result<Tail> {
        let row = self.row(object, label)?;
        self.change(&row, 1);
        let tail = self.tail_of(row.clone());
        self.change(&row, -1);
        Ok(tail)
    }

    /// One tail can take long, so the runner hears of each.
    fn tails(&mut self, object: &[f64], tails: &mut [Tail], runner: &Runner) -> Result<()> {
        tails.iter_mut().zip(0..).try_for_each(|(tail, label)| {
            *tail = self.tail(object, label)?;
            runner.advance(0)
        })
    }
}

impl Inspect for JunctionTree {
    fn summary(&self) -> Summary {
        let list = |table: &CliqueCounts| {
            let counts = table.cells.iter().map(|cell| (cell.values.clone(), cell.count));
            (table.variables.clone(), counts.collect())
        };
        let tables = Statistic::Tables(self.tables.iter().map(list).collect());
        vec![("count", Statistic::Count(self.count)), ("tables", tables)]
    }

    fn kernel(&self, _: &Runner) -> Result<Kernel> {
        let fits = configurations(&self.tables) <= MOST_LISTED;
        ensure!(fits, Limit, "the kernel may have over {MOST_LISTED} rows, too many to list");
        let mut atoms = Vec::new();
        visit(&self.tables, &mut vec![0; self.variables], 1.0, &mut |row, chance| {
            atoms.push((row.iter().map(|&symbol| symbol.into()).collect(), chance));
        });
        Ok(Kernel::of_weights(atoms))
    }
}

impl Storable for JunctionTree {
    fn is_sound(&self) -> bool {
        let is_joined = |(place, table): (usize, &CliqueCounts)| {
            table.is_sound(self.variables, self.count) && table.follows(&self.tables[..place])
        };
        (1..=graph::MAX_VARIABLES).contains(&self.variables)
            && self.tables.len() <= graph::MAX_VARIABLES
            && self.count < MAX_STEPS
            && self
                .tables
                .first()
                .is_some_and(|first| first.variables.last() == Some(&(self.variables - 1)))
            && self
                .tables
                .is_sorted_by_key(|table| !table.variables.contains(&(self.variables - 1)))
            && self.tables.iter().enumerate().all(is_joined)
    }

    fn grown_bytes(&self) -> usize {
        self.tables.iter().map(|table| table.cells.len() * (72 + 4 * table.variables.len())).sum()
    }
}

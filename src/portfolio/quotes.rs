//! From a table of prices, returns or relatives, as it comes, to a market that can be traded.

use super::jumps::{Jumps, find_jumps, is_like_a_split};
use super::relatives::{Relatives, check_shape};
use crate::Runner;
use crate::error::{Error, Result, ensure, with_room};
use crate::scan::{Columns, Kind, Reading, Settings, detect_kind, readings};

/// With fewer rows, a run of prices near 1 can pass for relatives, and the reverse.
const ENOUGH_ROWS: usize = 100;
/// If every asset more than doubles every day, these are not relatives.
const ABOVE_RELATIVES: f64 = 2.0;

/// A table of prices, simple returns or relatives, with NaN where an asset has no value.
///
/// Trading starts once every asset has. After that a missing value counts as no move, so a price
/// that ends is held as cash.
///
/// ```
/// use prequential::{Runner, portfolio::Quotes};
///
/// let (old, new) = ([10.0, 11.0, 12.0, f64::NAN], [f64::NAN, 20.0, 19.0, 21.0]);
/// let market = Quotes::of_columns(&[old, new])?.named(["old", "new"]).read(&Runner::default())?;
/// assert_eq!((market.first_row, market.gaps, market.relatives.days()), (1, 1, 2));
/// # Ok::<(), prequential::Error>(())
/// ```
pub struct Quotes<'a> {
    assets: usize,
    /// Row after row.
    values: Vec<f64>,
    kind: Option<Kind>,
    jumps: Jumps,
    names: Vec<String>,
    date: Option<Box<dyn Fn(usize) -> String + Sync + 'a>>,
    /// What the table's source says that it holds. Unlike `kind`, it is checked.
    pub(crate) claimed: Option<Kind>,
    /// A bare array holds relatives unless told otherwise, and lacks no value but a later price.
    pub(crate) is_bare: bool,
}

/// The market that some [`Quotes`] describe, and what was assumed to make it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tradable {
    /// What the portfolios take.
    pub relatives: Relatives,
    /// What the values were read as.
    pub kind: Kind,
    /// The first row used.
    pub first_row: usize,
    /// The asset that starts last, at `first_row`.
    pub last_to_start: usize,
    /// How many missing values count as no move.
    pub gaps: usize,
    /// How many jumps count as no move.
    pub skipped_jumps: usize,
}

impl<'a> Quotes<'a> {
    /// From one row of `assets` values for each day.
    pub fn of_rows(assets: usize, values: Vec<f64>) -> Result<Self> {
        check_shape(assets, values.len())?;
        let (kind, jumps, names, date, claimed, is_bare) = Default::default();
        Ok(Self { assets, values, kind, jumps, names, date, claimed, is_bare })
    }

    /// From one series for each asset, all on the same days.
    pub fn of_columns(columns: &[impl AsRef<[f64]>]) -> Result<Self> {
        let columns = Vec::from_iter(columns.iter().map(AsRef::as_ref));
        let (rows, assets) = columns.shape()?;
        let mut values = with_room(rows.saturating_mul(assets), "the market")?;
        (0..rows).for_each(|row| values.extend(columns.iter().map(|column| column[row])));
        Self::of_rows(assets, values)
    }

    /// States what the values are. Otherwise [`read`](Self::read) tells, or fails if it cannot.
    pub fn of_kind(self, kind: Kind) -> Self {
        Self { kind: Some(kind), ..self }
    }

    /// Says what to do with a price that jumps as at a split. The default is to fail.
    pub fn with_jumps(self, jumps: Jumps) -> Self {
        Self { jumps, ..self }
    }

    /// Gives the assets' names, for errors.
    pub fn named(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { names: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// Gives each row's date, for errors.
    pub fn dated(self, date: impl Fn(usize) -> String + Sync + 'a) -> Self {
        Self { date: Some(Box::new(date)), ..self }
    }

    /// Makes the market. An error names the asset and the row that it is about.
    pub fn read(mut self, runner: &Runner) -> Result<Tradable> {
        let (assets, named) = (self.assets, self.names.len());
        ensure!(named == 0 || named == assets, "there are {named} names for {assets} assets");
        ensure!(!self.values.is_empty(), "there are no days to trade on");
        let kind = self.kind.map_or_else(|| self.likely_kind(runner), Ok)?;
        ensure!(is_tradable(kind), "a portfolio takes prices, returns or relatives, not {kind:?}");
        let (first_row, last_to_start) = if self.is_bare { (0, 0) } else { self.start(runner)? };
        let skipped_jumps = match (kind, self.jumps) {
            (Kind::Prices, Jumps::Refuse | Jumps::Skip) => self.mend_jumps(first_row, runner)?,
            _ => 0,
        };
        let mut values = std::mem::take(&mut self.values);
        let gaps = values[first_row * assets..].iter().filter(|value| value.is_nan()).count();
        if kind == Kind::Prices {
            for cell in assets..values.len() {
                if values[cell].is_nan() {
                    values[cell] = values[cell - assets];
                }
            }
        } else if !self.is_bare {
            let no_move = f64::from(kind == Kind::Relatives);
            values.iter_mut().filter(|value| value.is_nan()).for_each(|value| *value = no_move);
        }
        values.drain(..first_row * assets);
        runner.advance(0)?;
        let place = |row, asset| self.place(first_row + row, asset);
        let relatives = match kind {
            Kind::Prices => Relatives::of_prices(assets, values, &place),
            Kind::Returns => Relatives::of_returns(assets, values, &place),
            _ => Relatives::checked(assets, values, &place),
        }?;
        Ok(Tradable { relatives, kind, first_row, last_to_start, gaps, skipped_jumps })
    }

    fn column(&self, asset: usize) -> impl DoubleEndedIterator<Item = f64> + ExactSizeIterator {
        self.values.chunks_exact(self.assets).map(move |row| row[asset])
    }

    fn name(&self, asset: usize) -> String {
        self.names.get(asset).map_or_else(|| format!("column {asset}"), |name| format!("'{name}'"))
    }

    fn place(&self, row: usize, asset: Option<usize>) -> String {
        match (&self.date, asset.map(|asset| self.name(asset))) {
            (Some(date), Some(name)) => format!("{name} at {}", date(row)),
            (Some(date), None) => format!("at {}", date(row)),
            (None, Some(name)) => format!("row {row}, {name}"),
            (None, None) => format!("row {row}"),
        }
    }

    fn likely_kind(&self, runner: &Runner) -> Result<Kind> {
        let found =
            self.claimed.map_or_else(|| self.evident_kind(runner), |kind| Ok(Some(kind)))?;
        if self.is_bare {
            ensure!(
                found != Some(Kind::Prices),
                "these look like prices, not price relatives; pass kind=\"prices\", or \
                 kind=\"relatives\""
            );
            return Ok(Kind::Relatives);
        }
        let unclear = "cannot tell prices, returns and relatives apart here; pass `kind`";
        let kind = found.filter(|&kind| is_tradable(kind)).ok_or(Error::Input(unclear.into()))?;
        for asset in (0..self.assets).filter(|_| kind == Kind::Returns) {
            ensure!(
                self.column(asset).any(|value| value < 1.0)
                    || !self.column(asset).any(|value| value == 1.0),
                "these look like returns, but {} would then double every day; the return of cash \
                 is 0",
                self.name(asset)
            );
        }
        ensure!(
            kind != Kind::Returns || !self.are_in_percent(runner)?,
            "these look like returns in percent; divide percentages by 100, or pass \
             kind=\"returns\" if 0.01 is 1%"
        );
        Ok(kind)
    }

    /// Whether most of the returns are too wild to be fractions. A loss of over everything is left
    /// for the error that names its place.
    fn are_in_percent(&self, runner: &Runner) -> Result<bool> {
        let settings = Settings { kind: Some(Kind::Returns), ..Settings::default() };
        let units = readings(&RowMajor(self.assets, &self.values), &settings, runner)?;
        let percent = units.iter().filter(|&&unit| unit == Reading::Percent).count();
        Ok(2 * percent >= self.assets && !self.values.iter().any(|&value| value < -1.0))
    }

    /// The kind, or `None` if the values could be of several.
    fn evident_kind(&self, runner: &Runner) -> Result<Option<Kind>> {
        let least = self.values.iter().copied().fold(f64::NAN, f64::min);
        if least > ABOVE_RELATIVES {
            return Ok(Some(Kind::Prices));
        }
        let mut rows = self.values.chunks_exact(self.assets);
        let is_long = rows.len() >= ENOUGH_ROWS;
        Ok(match detect_kind(&RowMajor(self.assets, &self.values), runner)? {
            Some(Kind::Prices)
                if !is_long || rows.all(|row| *row == self.values[..self.assets]) =>
            {
                None
            }
            Some(kind) if is_tradable(kind) => Some(kind),
            _ if least < 0.0 => Some(Kind::Returns),
            _ => is_long.then_some(Kind::Relatives),
        })
    }

    /// The first row by which every asset has had a value, and the asset that keeps it waiting.
    fn start(&self, runner: &Runner) -> Result<(usize, usize)> {
        let (mut start, mut late) = (0, 0);
        for asset in 0..self.assets {
            let first = self.column(asset).position(|value| !value.is_nan());
            ensure!(first.is_some(), "{} has no values; leave it out", self.name(asset));
            if let Some(first) = first.filter(|&first| first > start) {
                (start, late) = (first, asset);
            }
            runner.advance(0)?;
        }
        for asset in 0..self.assets {
            ensure!(
                self.column(asset).rposition(|value| !value.is_nan()) >= Some(start),
                "{} ends before {} starts; leave one out",
                self.name(asset),
                self.name(late)
            );
        }
        Ok((start, late))
    }

    /// Refuses the jumps after `first_row`, or takes them out and counts them.
    fn mend_jumps(&mut self, first_row: usize, runner: &Runner) -> Result<usize> {
        let (assets, mut skipped) = (self.assets, 0);
        for asset in 0..assets {
            // The price that is carried into the first row may itself be followed by a jump.
            let opening = self.column(asset).take(first_row + 1).rposition(|price| !price.is_nan());
            let from = opening.unwrap_or(first_row);
            for (row, ratio) in find_jumps(&Vec::from_iter(self.column(asset).skip(from))) {
                if !is_like_a_split(ratio) {
                    continue;
                }
                ensure!(
                    self.jumps == Jumps::Skip,
                    "{} jumps by a factor of {}, as at a split or a change of unit; adjust the \
                     prices, or pass jumps=\"skip\" to count it as no move, or jumps=\"keep\" if \
                     it is real",
                    self.place(from + row, Some(asset)),
                    format!("{ratio:.2e}").parse().unwrap_or(ratio)
                );
                let later = self.values.chunks_exact_mut(assets).skip(from + row);
                later.for_each(|prices| prices[asset] /= ratio);
                skipped += 1;
            }
            runner.advance(0)?;
        }
        Ok(skipped)
    }
}

fn is_tradable(kind: Kind) -> bool {
    matches!(kind, Kind::Prices | Kind::Returns | Kind::Relatives)
}

/// A number of columns, and their values row after row.
struct RowMajor<'a>(usize, &'a [f64]);

impl Columns for RowMajor<'_> {
    fn shape(&self) -> Result<(usize, usize)> {
        Ok((self.1.len() / self.0, self.0))
    }

    fn read(&self, first: usize, columns: &mut [Vec<f64>]) {
        for (row, values) in self.1.chunks_exact(self.0).enumerate() {
            columns.iter_mut().zip(&values[first..]).for_each(|(column, &x)| column[row] = x);
        }
    }
}

impl Relatives {
    /// From one row of `assets` relatives for each day. For a table with gaps, see [`Quotes`].
    pub fn new(assets: usize, values: Vec<f64>) -> Result<Self> {
        Self::of_array(assets, values, Kind::Relatives)
    }

    /// From simple returns, where 0.01 is a gain of 1%.
    pub fn from_returns(assets: usize, returns: Vec<f64>) -> Result<Self> {
        Self::of_array(assets, returns, Kind::Returns)
    }

    /// From prices, with one day fewer than rows. After the first row, NaN keeps the last price.
    /// Fails if a price jumps as at a split; [`Quotes::with_jumps`] can allow that.
    pub fn from_prices(assets: usize, prices: Vec<f64>) -> Result<Self> {
        Self::of_array(assets, prices, Kind::Prices)
    }

    fn of_array(assets: usize, values: Vec<f64>, kind: Kind) -> Result<Self> {
        let quotes = Quotes { is_bare: true, ..Quotes::of_rows(assets, values)?.of_kind(kind) };
        Ok(quotes.read(&Runner::with_threads(1)?)?.relatives)
    }
}

//! Classifying a file of any size, and writing the answers as a QIIME taxonomy table.

use std::borrow::Cow;
use std::io::Write;

use super::classifier::{Answer, Classifier, check_confidence};
use super::rank_columns::RankColumns;
use super::reader::{Reader, Records, Source, record_id};
use crate::Runner;
use crate::error::{Result, printable};

const BATCH_PER_THREAD: usize = 1 << 19;
const COLUMNS: &str = "Feature ID\tTaxon\tConfidence\tBest Label\tRank Confidence\tStrand";

/// How many queries there were, and how many were given a taxon.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct QueryCounts {
    /// The number of rows.
    pub queries: usize,
    /// The number of rows that are not `Unassigned`.
    pub assigned: usize,
}

impl Classifier {
    /// Calls `visit(headers, answers)` for each batch of a FASTA or FASTQ file, in order.
    pub fn classify_file(
        &self,
        queries: Source,
        runner: &Runner,
        mut visit: impl FnMut(Vec<String>, Vec<Option<Answer>>) -> Result<()>,
    ) -> Result<()> {
        let mut reader = Reader::new(queries, runner)?;
        loop {
            let mut batch = Records::default();
            if !reader.read(&mut batch, BATCH_PER_THREAD * runner.threads().min(256))? {
                return Ok(());
            }
            visit(batch.headers, self.answer(&batch.sequences, 0, runner)?)?;
        }
    }

    /// Writes a row for each query: its ID, the ranks that have at least this `confidence` or
    /// `Unassigned`, their confidence, the whole best label, each rank's confidence, and the strand.
    pub fn write_tsv(
        &self,
        queries: Source,
        out: impl Write,
        confidence: f64,
        runner: &Runner,
    ) -> Result<QueryCounts> {
        self.write_rows(queries, out, confidence, None, runner)
    }

    /// Like [`Classifier::write_tsv`], and then the taxon again in its [`RankColumns`].
    pub fn write_tsv_with_ranks(
        &self,
        queries: Source,
        out: impl Write,
        confidence: f64,
        runner: &Runner,
    ) -> Result<QueryCounts> {
        self.write_rows(queries, out, confidence, Some(&RankColumns::new(self.labels())), runner)
    }

    fn write_rows(
        &self,
        queries: Source,
        mut out: impl Write,
        confidence: f64,
        ranks: Option<&RankColumns>,
        runner: &Runner,
    ) -> Result<QueryCounts> {
        check_confidence(confidence)?;
        let (mut rows, mut counts) = (Vec::from(COLUMNS), QueryCounts::default());
        for name in ranks.iter().flat_map(|ranks| ranks.names()) {
            write!(rows, "\t{name}")?;
        }
        writeln!(rows)?;
        self.classify_file(queries, runner, |headers, answers| {
            for (header, answer) in headers.iter().zip(&answers) {
                let taxon = answer.as_ref().and_then(|answer| self.taxon(answer, confidence));
                counts.queries += 1;
                counts.assigned += usize::from(taxon.is_some());
                let names = ranks.map(|ranks| ranks.split(taxon.map_or("", |(name, _)| name)));
                let (taxon, sure) = taxon.unwrap_or(("Unassigned", 0.0));
                write!(rows, "{}\t{}\t{}\t", cell(record_id(header)), cell(taxon), floored(sure))?;
                self.write_best(answer.as_ref(), &mut rows)?;
                for name in names.into_iter().flatten() {
                    write!(rows, "\t{}", cell(name.unwrap_or_default()))?;
                }
                writeln!(rows)?;
            }
            Ok(out.write_all(&std::mem::take(&mut rows))?)
        })?;
        out.write_all(&rows)?;
        out.flush()?;
        Ok(counts)
    }

    fn write_best(&self, answer: Option<&Answer>, row: &mut Vec<u8>) -> std::io::Result<()> {
        let Some(answer) = answer else { return write!(row, "\t\t") };
        write!(row, "{}", cell(&self.labels()[answer.label]))?;
        for (rank, &confidence) in answer.confidence.iter().enumerate() {
            let confidence = if answer.is_assigned() { floored(confidence) } else { 0.0 };
            write!(row, "{}{confidence}", if rank == 0 { '\t' } else { ';' })?;
        }
        write!(row, "\t{}", if answer.reversed { "reverse" } else { "forward" })
    }
}

/// Four decimals, rounded down so that no confidence is overstated.
fn floored(confidence: f64) -> f64 {
    (confidence * 1e4 + 1e-9).floor() / 1e4
}

/// `text` as one cell that neither a terminal nor a spreadsheet will obey.
fn cell(text: &str) -> Cow<'_, str> {
    let mut text = Cow::from(text);
    if text.contains(char::is_control) {
        text = printable(text).into();
    }
    if text.trim_start().starts_with(['=', '+', '-', '@']) && text.parse::<f64>().is_err() {
        text = format!("'{text}").into();
    }
    if text.contains('"') {
        text = format!("\"{}\"", text.replace('"', "\"\"")).into();
    }
    text
}

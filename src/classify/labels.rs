//! Training labels, from headers or from a table.

use std::collections::HashMap;
use std::io::BufRead;

use super::rank_columns::unmarked;
use super::reader::{Reader, Records, Source, record_id};
use super::references::check_size;
use crate::Runner;
use crate::error::{Error, Result, ensure};

impl Records {
    /// Every record of a training file.
    pub fn read(source: Source, runner: &Runner) -> Result<Self> {
        let (mut reader, mut records) = (Reader::new(source, runner)?, Self::default());
        while reader.read(&mut records, 1 << 20)? {
            check_size(&records.sequences)?;
        }
        ensure!(!records.headers.is_empty(), "{} holds no sequences", reader.origin.name);
        Ok(records)
    }

    /// The label in each header: `ID label`, `ID;tax=d:A,p:B;`, a lineage with no ID, or GTDB's,
    /// PR2's or UNITE's form. If every header is a single word, that word is the label.
    pub fn header_labels(&self) -> Result<Vec<String>> {
        let labels: Vec<_> = self.headers.iter().map(|header| header_label(header)).collect();
        if labels.iter().all(Option::is_none) {
            return Ok(self.headers.clone());
        }
        let labelled = labels.into_iter().zip(&self.headers).map(|(label, header)| {
            label.ok_or_else(|| {
                Error::Input(format!(
                    "the header {header:?} has no label, though others do; add one after the ID, \
                     or give a table of labels"
                ))
            })
        });
        labelled.collect()
    }

    /// The label of each record in a QIIME or mothur table, whose rows are an ID, a tab and a
    /// label. Further columns, and rows for other IDs, are ignored.
    pub fn table_labels(&self, table: Source, runner: &Runner) -> Result<Vec<String>> {
        let ids = || self.headers.iter().map(|header| record_id(header));
        let mut labels: HashMap<&str, String> = ids().map(|id| (id, String::new())).collect();
        let (origin, text) = table.text(runner)?;
        let name = &origin.name;
        for (number, line) in (1u64..).zip(text.split(b'\n')) {
            let line = String::from_utf8(line.map_err(|error| origin.explain(error))?);
            origin.end_record();
            let Ok(line) = line else {
                return Err(Error::Input(format!(
                    "{name}, line {number} is not UTF-8; save the file as UTF-8"
                )));
            };
            for (id, label) in line.split('\r').filter_map(table_row) {
                if let Some(known) = labels.get_mut(id.as_str()) {
                    ensure!(
                        known.is_empty() || *known == label,
                        "{name}, line {number} gives {id:?} a second label; keep one"
                    );
                    ensure!(
                        !label.starts_with('"') || label.matches('"').count() % 2 == 0,
                        "{name}, line {number} has an open quote; a label cannot hold a tab or a \
                         line break"
                    );
                    *known = label;
                }
            }
        }
        let label_of = |id| {
            ensure!(
                !labels[id].is_empty(),
                "{name} has no label for {id:?}; each row must be an ID, a tab and a label"
            );
            Ok(labels[id].clone())
        };
        ids().map(label_of).collect()
    }
}

fn header_label(header: &str) -> Option<String> {
    let header = without_annotations(header);
    if let Some((_, rest)) = header.split_once(";tax=") {
        let lineage = rest.split(';').next().unwrap_or_default();
        return Some(lineage.replace(',', ";")).filter(|lineage| !lineage.is_empty());
    }
    let id = record_id(header);
    let label = if header.contains('\t') {
        header.rsplit('\t').next().unwrap_or_default()
    } else if let Some(lineage) = barred_lineage(header) {
        return Some(lineage);
    } else if let Some(top) = id.find(';').filter(|&at| !is_setting(&id[at + 1..])) {
        // UNITE puts a lineage between other fields, with bars around it.
        let start = header[..top].rfind('|').map_or(0, |bar| bar + 1);
        header[start..].split('|').next().unwrap_or_default()
    } else {
        &header[id.len()..]
    };
    let label = label.trim();
    barred_lineage(label).or_else(|| (!label.is_empty()).then(|| label.to_owned()))
}

/// Whether the text after an ID's semicolon is like `size=3`, which makes no lineage.
fn is_setting(text: &str) -> bool {
    text.split('|').next().is_some_and(|field| field.contains('='))
}

/// A header without the `[key=value]` groups that end GTDB's. `[Clostridium]` is a name.
fn without_annotations(mut header: &str) -> &str {
    while let Some((rest, group)) = header.strip_suffix(']').and_then(|open| open.rsplit_once('['))
        && group.contains('=')
    {
        header = rest.trim_end();
    }
    header
}

/// The lineage in `ID|gene|organelle|strain|Eukaryota|...`, as PR2 writes it, with semicolons.
fn barred_lineage(text: &str) -> Option<String> {
    const DOMAINS: [&str; 4] = ["Archaea", "Bacteria", "Eukaryota", "Organelle"];
    const PR2_START: usize = 4;
    let fields: Vec<_> = text.split('|').map(str::trim).collect();
    let is_top = |field: &&str| {
        // PR2 marks a plastid's names, as in `Eukaryota:plas`.
        DOMAINS.contains(&field.split(':').next().unwrap_or_default()) || unmarked(field).is_some()
    };
    let is_pr2 = fields.get(1).is_some_and(|gene| gene.ends_with("_rRNA"));
    let start = fields.iter().position(is_top).or(is_pr2.then_some(PR2_START))?;
    let lineage = fields.get(start..).filter(|names| names.len() > 1)?;
    (!lineage.iter().any(|name| name.contains(';'))).then(|| lineage.join(";"))
}

fn table_row(line: &str) -> Option<(String, String)> {
    let (id, rest) = line.split_once('\t').or_else(|| line.trim().split_once(' '))?;
    let label = unquoted(rest.split('\t').next()?);
    let label = without_annotations(&label);
    Some((unquoted(id), barred_lineage(label).unwrap_or_else(|| label.to_owned())))
}

/// A cell without the quotes that R and spreadsheets put around it.
fn unquoted(cell: &str) -> String {
    match cell.trim().strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inner) if !inner.replace("\"\"", "").contains('"') => {
            inner.trim().replace("\"\"", "\"")
        }
        _ => cell.trim().to_owned(),
    }
}

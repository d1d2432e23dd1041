//! Training labels, from headers or from a table.

use std::collections::HashMap;
use std::io::BufRead;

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

    /// The label in each header: `ID label`, `ID;tax=d:A,p:B;`, or a lineage with no ID. If every
    /// header is a single word, that word is the label.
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
    if let Some((_, rest)) = header.split_once(";tax=") {
        let lineage = rest.split(';').next().unwrap_or_default();
        return Some(lineage.replace(',', ";")).filter(|lineage| !lineage.is_empty());
    }
    let id = record_id(header);
    // Annotations such as `;size=3` do not make a lineage.
    let label = match id.split_once(';') {
        _ if header.contains('\t') => header.rsplit('\t').next().unwrap_or_default(),
        Some((top, _)) if !id.contains('=') => &header[top.rfind('|').map_or(0, |bar| bar + 1)..],
        _ => &header[id.len()..],
    };
    Some(label.trim().to_owned()).filter(|label| !label.is_empty())
}

fn table_row(line: &str) -> Option<(String, String)> {
    let (id, rest) = line.split_once('\t').or_else(|| line.trim().split_once(' '))?;
    Some((unquoted(id), unquoted(rest.split('\t').next()?)))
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

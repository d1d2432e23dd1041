//! `prequential._core.classify`.

use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::OnceLock;

use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList, PyString};

use super::call::long_call;
use super::coding::File;
use super::pickle::py_bytes;
use crate::classify::{
    self, Answer, Classifier, RankColumns, Records, Sequences, Settings, Smoothing, Source,
    check_confidence, record_id,
};
use crate::{Error, Result, Runner};

/// A file's path, or the name and the open Python file of an archive's member.
#[derive(FromPyObject)]
enum InputFile {
    Path(PathBuf),
    Member(String, Py<PyAny>),
}

/// What a member raised as it was read. The parser would keep only its text, even of Ctrl-C.
type Raised = OnceLock<PyErr>;

struct ArchiveMember<'a>(File, &'a Raised);

impl Read for ArchiveMember<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| {
            self.1.get_or_init(|| error.into());
            io::ErrorKind::Other.into()
        })
    }
}

impl InputFile {
    fn open(self, raised: &Raised) -> Result<Source<'_>> {
        match self {
            Self::Path(path) => Source::open(path),
            Self::Member(name, file) => Ok(Source::new(&name, ArchiveMember(File(file), raised))),
        }
    }
}

/// A [`long_call`] that opens stored files, and raises what reading them raised.
fn reading<T: Send>(
    py: Python<'_>,
    threads: Option<usize>,
    work: impl FnOnce(&Raised, &Runner) -> Result<T> + Send,
) -> PyResult<T> {
    let raised = Raised::new();
    let outcome = long_call(py, threads, |runner| work(&raised, runner));
    raised.into_inner().map_or(outcome, Err)
}

/// A list of `str` or `bytes`, or a FASTA or FASTQ file.
enum Input {
    Listed(Sequences),
    File(InputFile),
}

impl Input {
    fn new(object: &Bound<'_, PyAny>) -> PyResult<Self> {
        match object.cast::<PyList>() {
            Ok(list) => sequences(list).map(Self::Listed),
            Err(_) => object.extract().map(Self::File),
        }
    }
}

fn sequences(list: &Bound<'_, PyList>) -> PyResult<Sequences> {
    let mut sequences = Sequences::default();
    for (place, item) in list.iter().enumerate() {
        let name = format_args!("sequence {place}");
        if let Ok(text) = item.cast::<PyString>() {
            sequences.push(text.to_string_lossy().as_bytes(), name)?;
        } else {
            sequences.push(item.cast::<PyBytes>()?.as_bytes(), name)?;
        }
        list.py().check_signals()?;
    }
    Ok(sequences)
}

/// A list of labels, or a table.
#[derive(FromPyObject)]
enum Labels {
    Table(InputFile),
    Listed(Vec<String>),
}

/// A trained classifier. It never changes, so threads share it freely.
#[pyclass(name = "Model", frozen, module = "prequential._core.classify")]
struct PyClassifier(Classifier);

#[pymethods]
impl PyClassifier {
    /// Returns the model, and how many sequences it was offered.
    #[staticmethod]
    fn train(
        sequences: &Bound<'_, PyAny>,
        labels: Option<Labels>,
        json_labels: bool,
        method: &str,
        seed: u64,
        threads: Option<usize>,
    ) -> PyResult<(Self, usize)> {
        let settings = Settings { method: method.parse()?, seed, ..Settings::default() };
        let input = Input::new(sequences)?;
        reading(sequences.py(), threads, |raised, runner| {
            let records = match input {
                Input::Listed(sequences) => Records { sequences, headers: Vec::new() },
                Input::File(file) => Records::read(file.open(raised)?, runner)?,
            };
            let labels = match labels {
                Some(Labels::Listed(labels)) => labels,
                Some(Labels::Table(file)) => records.table_labels(file.open(raised)?, runner)?,
                None => records.header_labels()?,
            };
            let mut classifier = Classifier::train(&records.sequences, &labels, settings, runner)?;
            classifier.json_labels = json_labels;
            Ok((Self(classifier), labels.len()))
        })
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, bytes: &[u8], threads: Option<usize>) -> PyResult<Self> {
        long_call(py, threads, |runner| Classifier::from_bytes(bytes, runner).map(Self))
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        py_bytes(py, &long_call(py, None, |runner| self.0.save(runner))?)
    }

    #[getter]
    fn labels(&self) -> &[String] {
        self.0.labels()
    }

    #[getter]
    fn json_labels(&self) -> bool {
        self.0.json_labels
    }

    #[getter]
    fn sequences(&self) -> usize {
        self.0.sequences()
    }

    #[getter]
    fn method(&self) -> &'static str {
        self.0.settings().method.name()
    }

    #[getter]
    fn seed(&self) -> u64 {
        self.0.settings().seed
    }

    /// The answers as columns. Labels and taxa are places in lists, or -1 for none.
    fn classify<'py>(
        &self,
        queries: &Bound<'py, PyAny>,
        confidence: f64,
        threads: Option<usize>,
    ) -> PyResult<Bound<'py, PyDict>> {
        check_confidence(confidence)?;
        let (py, input) = (queries.py(), Input::new(queries)?);
        let mut columns = AnswerColumns::default();
        reading(py, threads, |raised, runner| match input {
            Input::Listed(queries) => {
                columns.add(&self.0, self.0.classify(&queries, runner)?, confidence)
            }
            Input::File(file) => {
                self.0.classify_file(file.open(raised)?, runner, |headers, answers| {
                    columns.ids.extend(headers.iter().map(|header| record_id(header).to_owned()));
                    columns.add(&self.0, answers, confidence)
                })
            }
        })?;
        let dict = PyDict::new(py);
        dict.set_item("id", columns.ids)?;
        dict.set_item("label", columns.labels.into_pyarray(py))?;
        dict.set_item("assigned", columns.assigned.into_pyarray(py))?;
        dict.set_item("reversed", columns.reversed.into_pyarray(py))?;
        dict.set_item("p_value", columns.p_values.into_pyarray(py))?;
        dict.set_item("taxon", columns.taxa.into_pyarray(py))?;
        dict.set_item("taxon_names", columns.taxon_names.into_iter().collect::<Vec<_>>())?;
        dict.set_item("taxon_confidence", columns.taxon_confidence.into_pyarray(py))?;
        dict.set_item("ranks", columns.ranks.into_pyarray(py))?;
        dict.set_item("rank_confidence", columns.rank_confidence.into_pyarray(py))?;
        Ok(dict)
    }

    /// The name of each rank's column, and each lineage's cell in it.
    fn rank_columns(&self, lineages: Vec<String>) -> Vec<(String, Vec<Option<String>>)> {
        let ranks = RankColumns::new(self.0.labels());
        let rows: Vec<_> = lineages.iter().map(|lineage| ranks.split(lineage)).collect();
        let cells = |column: usize| rows.iter().map(|row| row[column].map(str::to_owned)).collect();
        ranks.names().iter().cloned().zip((0..).map(cells)).collect()
    }

    /// Returns the numbers of queries and of assigned queries.
    fn write_tsv(
        &self,
        py: Python<'_>,
        queries: InputFile,
        out: Py<PyAny>,
        confidence: f64,
        ranks: bool,
        threads: Option<usize>,
    ) -> PyResult<(usize, usize)> {
        let write = if ranks { Classifier::write_tsv_with_ranks } else { Classifier::write_tsv };
        let counts = reading(py, threads, |raised, runner| {
            write(&self.0, queries.open(raised)?, File(out), confidence, runner)
        })?;
        Ok((counts.queries, counts.assigned))
    }
}

#[derive(Default)]
struct AnswerColumns<'a> {
    ids: Vec<String>,
    labels: Vec<i64>,
    assigned: Vec<bool>,
    reversed: Vec<bool>,
    p_values: Vec<f64>,
    taxa: Vec<i64>,
    taxon_names: std::collections::HashMap<&'a str, i64>,
    taxon_confidence: Vec<f64>,
    /// How many of `rank_confidence` belong to each query.
    ranks: Vec<i64>,
    rank_confidence: Vec<f64>,
}

impl<'a> AnswerColumns<'a> {
    fn add(
        &mut self,
        by: &'a Classifier,
        answers: Vec<Option<Answer>>,
        confidence: f64,
    ) -> Result<()> {
        for answer in &answers {
            let answer = answer.as_ref();
            let assigned = answer.filter(|answer| answer.is_assigned());
            let taxon = answer.and_then(|answer| by.taxon(answer, confidence));
            let next = self.taxon_names.len() as i64;
            self.labels.push(answer.map_or(-1, |answer| answer.label as i64));
            self.assigned.push(assigned.is_some());
            self.reversed.push(answer.is_some_and(|answer| answer.reversed));
            self.p_values.push(answer.map_or(1.0, |answer| answer.p_value));
            self.taxa
                .push(taxon.map_or(-1, |(name, _)| *self.taxon_names.entry(name).or_insert(next)));
            self.taxon_confidence.push(taxon.map_or(0.0, |(_, confidence)| confidence));
            self.ranks.push(assigned.map_or(0, |answer| answer.confidence.len() as i64));
            self.rank_confidence.extend(assigned.iter().flat_map(|answer| &answer.confidence));
        }
        Ok(())
    }
}

/// The best labels under other constants, for the script that chooses them.
#[pyfunction]
fn best_labels(
    training: &Bound<'_, PyList>,
    labels: Vec<String>,
    queries: &Bound<'_, PyList>,
    method: &str,
    constants: std::collections::HashMap<String, f32>,
) -> PyResult<Vec<Option<String>>> {
    let get = |name: &str| {
        let constant = constants.get(name).copied();
        constant.ok_or_else(|| Error::Input(format!("the constant {name} is missing")))
    };
    let smoothing = |of: &str| {
        let [discount, strength, noise] =
            ["discount", "strength", "noise"].map(|name| get(&format!("{of}_{name}")));
        Result::Ok(Smoothing { discount: discount?, strength: strength?, noise: noise? })
    };
    let settings = Settings {
        method: method.parse()?,
        seed: 0,
        family: smoothing("family")?,
        crowded_discount: get("crowded_discount")?,
        crowded_strength: get("crowded_strength")?,
        member: smoothing("member")?,
        member_weight: get("member_weight")?,
        shortlist: get("shortlist")? as usize,
        finalists: get("finalists")? as usize,
        members: get("members")? as usize,
    };
    let (py, training, queries) = (training.py(), sequences(training)?, sequences(queries)?);
    long_call(py, Some(1), |runner| {
        classify::best_labels(&training, &labels, &queries, settings, runner)
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyClassifier>()?;
    module.add_function(wrap_pyfunction!(best_labels, module)?)
}

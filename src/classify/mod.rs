//! Classifying DNA and RNA: a query belongs to the family whose context model codes it shortest.
//!
//! ```
//! use prequential::Runner;
//! use prequential::classify::{Classifier, Sequences, Settings};
//!
//! let runner = Runner::default();
//! let training = Sequences::new([
//!     "GCGGATTTAGCTCAGTTGGGAGAGCGCCAGACTGAAGATCTGGAGGTCCTGTG",
//!     "TGCCTGGCGGCCGTAGCGCGGTGGTCCCACCTGACCCCATGCCGAACTCAGAA",
//! ])?;
//! let classifier = Classifier::train(&training, &["tRNA", "5S"], Settings::default(), &runner)?;
//! let answers = classifier.classify(&Sequences::new(["agcucaguugggagagcgccagacug", ""])?, &runner)?;
//! assert_eq!(classifier.labels()[answers[0].as_ref().unwrap().label], "tRNA");
//! assert_eq!(answers[1], None);
//! # Ok::<(), prequential::Error>(())
//! ```

mod classifier;
mod confidence;
mod contexts;
mod fastq;
mod labels;
mod members;
mod piped;
mod published;
mod rank_columns;
mod reader;
mod references;
mod search;
mod sequences;
mod settings;
mod stored;
mod stream;
mod table;
mod taxonomy;
#[cfg(test)]
mod tests;
mod twins;

#[cfg(feature = "python")]
pub(crate) use classifier::best_labels;
#[cfg(feature = "python")]
pub(crate) use classifier::check_confidence;
pub use classifier::{Answer, Classifier};
pub use rank_columns::RankColumns;
#[cfg(feature = "python")]
pub(crate) use reader::record_id;
pub use reader::{Reader, Records, Source};
pub use sequences::Sequences;
pub use settings::{Method, Settings, Smoothing};
pub use stream::QueryCounts;

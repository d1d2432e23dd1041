//! The last stage: from verdicts to a table, and from the table to links and leaders.

pub mod discoveries;
pub mod leaders;
pub mod links;
pub mod part;
pub mod table;

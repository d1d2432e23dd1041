//! Lineages as a table, with a column for each rank.

use super::taxonomy::ranks;

/// The letters that mark a name's rank, as in `g__Bacillus` and `g:Bacillus`.
const MARKS: [(&str, &str); 8] = [
    ("d", "domain"),
    ("k", "kingdom"),
    ("p", "phylum"),
    ("c", "class"),
    ("o", "order"),
    ("f", "family"),
    ("g", "genus"),
    ("s", "species"),
];

/// The columns that a set of labels needs.
///
/// If every name is marked with its rank, as in `g__Bacillus` or `g:Bacillus`, the columns are
/// `domain` to `species`, and the marks are dropped. Otherwise they are `rank_1`, `rank_2` and so on.
///
/// ```
/// use prequential::classify::RankColumns;
///
/// let columns = RankColumns::new(&["k__Fungi; f__Pichiaceae; g__Pichia"]);
/// assert_eq!(columns.names(), ["kingdom", "family", "genus"]);
/// assert_eq!(columns.split("k__Fungi; g__Mucor"), [Some("Fungi"), None, Some("Mucor")]);
/// ```
#[derive(Clone, Debug)]
pub struct RankColumns {
    names: Vec<String>,
    is_marked: bool,
}

/// A marked name's place in [`MARKS`], and the name alone.
pub(super) fn unmarked(name: &str) -> Option<(usize, &str)> {
    MARKS.iter().enumerate().find_map(|(rank, (letter, _))| {
        let rest = name.strip_prefix(letter)?;
        Some((rank, rest.strip_prefix("__").or_else(|| rest.strip_prefix(':'))?))
    })
}

impl RankColumns {
    /// The columns for these labels, such as a classifier's.
    pub fn new(labels: &[impl AsRef<str>]) -> Self {
        let (mut is_used, mut is_marked, mut depth) = ([false; MARKS.len()], true, 0);
        for label in labels {
            let marks: Vec<_> = ranks(label.as_ref()).map(|name| Some(unmarked(name)?.0)).collect();
            is_marked &= !marks.contains(&None) && marks.is_sorted_by(|a, b| a < b);
            marks.iter().flatten().for_each(|&rank| is_used[rank] = true);
            depth = depth.max(marks.len());
        }
        let names = if is_marked {
            let used = MARKS.iter().zip(is_used).filter(|(_, is_used)| *is_used);
            used.map(|((_, name), _)| name.to_string()).collect()
        } else {
            (1..=depth).map(|rank| format!("rank_{rank}")).collect()
        };
        Self { names, is_marked }
    }

    /// The columns' names, from the highest rank down.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// A lineage's name in each column, if it has one there.
    pub fn split<'a>(&self, lineage: &'a str) -> Vec<Option<&'a str>> {
        let name_in = |(place, column): (usize, &String)| {
            if !self.is_marked {
                return ranks(lineage).nth(place);
            }
            let mut names = ranks(lineage).filter_map(unmarked);
            names.find(|&(rank, _)| MARKS[rank].1 == column).map(|(_, name)| name)
        };
        let names = self.names.iter().enumerate().map(name_in);
        names.map(|name| name.filter(|name| !name.is_empty())).collect()
    }
}

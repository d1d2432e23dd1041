//! From a Bayes net to clusters, and from clusters to a junction tree.

use std::collections::BTreeSet;

use crate::error::{Result, ensure};

pub(super) const MAX_VARIABLES: usize = 512;

pub(super) type Cluster = BTreeSet<usize>;

/// Orders the clusters so that each meets all before it within just one of them, and pairs each
/// with that separator. Those that hold the last variable come first.
pub(super) fn arrange(clusters: &[Vec<usize>]) -> Result<Vec<(Cluster, Cluster)>> {
    let mut left: Vec<Cluster> = clusters.iter().map(|c| c.iter().copied().collect()).collect();
    let variables: Cluster = left.iter().flatten().copied().collect();
    ensure!(!variables.is_empty(), "a junction tree needs at least one variable");
    check_size(variables.len().max(left.len()))?;
    let label = variables.len() - 1;
    ensure!(variables.last() == Some(&label), "number the variables from 0, with none left out");
    let mut arranged: Vec<(Cluster, Cluster)> = Vec::new();
    let mut covered = Cluster::new();
    // Maximum cardinality search (Tarjan and Yannakakis, 1984), within the label's clusters first.
    let priority = |cluster: &Cluster, covered: &Cluster| {
        (cluster.contains(&label), cluster.intersection(covered).count())
    };
    while let Some(next) = (0..left.len()).max_by_key(|&i| priority(&left[i], &covered)) {
        let cluster = left.remove(next);
        let separator = &cluster & &covered;
        ensure!(
            separator.is_empty() || arranged.iter().any(|(other, _)| separator.is_subset(other)),
            "the clusters form a cycle, so no junction tree joins them; merge some of them"
        );
        covered.extend(&cluster);
        arranged.push((cluster, separator));
    }
    Ok(arranged)
}

fn check_size(size: usize) -> Result<()> {
    ensure!(size <= MAX_VARIABLES, Limit, "at most {MAX_VARIABLES} variables and clusters");
    Ok(())
}

/// The cliques of a triangulation of the moral graph. `parents` lists each variable's parents.
pub(super) fn triangulate(parents: &[Vec<usize>]) -> Result<Vec<Vec<usize>>> {
    check_size(parents.len())?;
    let mut placed = Cluster::new();
    let is_ready = |child: &usize, placed: &Cluster| {
        !placed.contains(child) && parents[*child].iter().all(|parent| placed.contains(parent))
    };
    while let Some(child) = (0..parents.len()).find(|child| is_ready(child, &placed)) {
        placed.insert(child);
    }
    ensure!(placed.len() == parents.len(), "the network has a cycle or an unknown parent");

    // Each variable counts as its own neighbour.
    let mut neighbours = vec![Cluster::new(); parents.len()];
    for (child, parents) in parents.iter().enumerate() {
        let family: Cluster = parents.iter().copied().chain([child]).collect();
        family.iter().for_each(|&member| neighbours[member].extend(&family));
    }
    let mut cliques: Vec<Cluster> = Vec::new();
    // A variable whose neighbours are all joined adds no edge, so a chordal graph stays as it is.
    let cost = |variable: usize, neighbours: &[Cluster]| {
        let around = &neighbours[variable];
        (!around.iter().all(|&other| around.is_subset(&neighbours[other])), around.len())
    };
    while let Some(&variable) = placed.iter().min_by_key(|&&variable| cost(variable, &neighbours)) {
        placed.remove(&variable);
        let clique = neighbours[variable].clone();
        for &member in &clique {
            neighbours[member].extend(&clique);
            neighbours[member].remove(&variable);
        }
        if !cliques.iter().any(|larger| clique.is_subset(larger)) {
            cliques.push(clique);
        }
        if cliques.last().is_some_and(|last| placed.is_subset(last)) {
            break;
        }
    }
    Ok(cliques.into_iter().map(Vec::from_iter).collect())
}

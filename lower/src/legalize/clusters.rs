//! Groups a switch's cases into ranges, bit tests and jump tables.

use smallvec::SmallVec;
use std::ops::Range;

const MIN_TABLE_RUNS: usize = 4;
/// A jump table has at most this many entries for each case in it.
const MAX_TABLE_SPARSENESS: i128 = 10;
/// How many comparisons bit tests must replace, by the number of their destinations.
const MIN_COMPARISONS_FOR_BITS: [usize; 3] = [3, 5, 6];
pub(super) const WORD_BITS: i128 = 64;

/// Consecutive values, both ends included, that take one edge.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub low: i128,
    pub high: i128,
    pub edge: usize,
    pub weight: f64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Method {
    Compare,
    Bits,
    Table,
}

/// Neighbouring runs that one test covers.
#[derive(Clone)]
pub(super) struct Cluster {
    pub method: Method,
    pub runs: Range<usize>,
    pub low: i128,
    pub high: i128,
    pub weight: f64,
}

/// From the left, makes each cluster as long as it can be. The runs are sorted.
pub(super) fn cluster(runs: &[Run]) -> Vec<Cluster> {
    // Runs `i..=j` are dense enough if `surplus[j]` is at least `owed[i]`.
    let (mut owed, mut surplus, mut allowance) = (Vec::new(), Vec::new(), 0);
    for run in runs {
        owed.push(allowance - run.low + 1);
        allowance += MAX_TABLE_SPARSENESS * (run.high - run.low + 1);
        surplus.push(allowance - run.high);
    }
    for index in (1..runs.len()).rev() {
        surplus[index - 1] = surplus[index - 1].max(surplus[index]);
    }
    let (mut clusters, mut start) = (Vec::new(), 0);
    while start < runs.len() {
        let dense = surplus[start..].partition_point(|&surplus| surplus >= owed[start]);
        let (method, count) = match bit_test_length(&runs[start..]) {
            Some(count) if count >= dense || dense < MIN_TABLE_RUNS => (Method::Bits, count),
            _ if dense >= MIN_TABLE_RUNS => (Method::Table, dense),
            _ => (Method::Compare, 1),
        };
        let members = &runs[start..start + count];
        let weight = members.iter().map(|run| run.weight).sum();
        clusters.push(Cluster {
            method,
            runs: start..start + count,
            low: members[0].low,
            high: members[count - 1].high,
            weight,
        });
        start += count;
    }
    // Starting at 0 saves a subtraction, and no other cluster has those values.
    if let Some(first) = clusters.first_mut().filter(|first| first.low > 0)
        && (first.method == Method::Bits && first.high < WORD_BITS
            || first.method == Method::Table && first.low <= 4)
    {
        first.low = 0;
    }
    clusters
}

/// The most runs from the first on that are worth testing as bits of a word.
fn bit_test_length(runs: &[Run]) -> Option<usize> {
    let (mut edges, mut comparisons, mut best) = (SmallVec::<[usize; 4]>::new(), 0, None);
    for (index, run) in runs.iter().take_while(|run| run.high - runs[0].low < WORD_BITS).enumerate() {
        if !edges.contains(&run.edge) {
            edges.push(run.edge);
        }
        comparisons += if run.low == run.high { 1 } else { 2 };
        match MIN_COMPARISONS_FOR_BITS.get(edges.len() - 1) {
            Some(&enough) if comparisons >= enough => best = Some(index + 1),
            Some(_) => {}
            None => break,
        }
    }
    best
}

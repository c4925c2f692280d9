//! Connected components by union-find.

use crate::error::{Result, require};

/// For each of `n` nodes, the lowest node of its component. Edge k joins `a[k]` and `b[k]`.
pub fn components(n: usize, a: &[u32], b: &[u32]) -> Result<Vec<u32>> {
    require(
        a.len() == b.len() && a.iter().chain(b).all(|&node| (node as usize) < n),
        "an edge names a node that does not exist",
    )?;
    let mut parent: Vec<u32> = (0..n as u32).collect();
    for (&a, &b) in a.iter().zip(b) {
        let (a, b) = (root(&mut parent, a), root(&mut parent, b));
        parent[a.max(b) as usize] = a.min(b);
    }
    // A parent always lies below its child, so one pass upwards reaches every root.
    for node in 0..n {
        parent[node] = parent[parent[node] as usize];
    }
    Ok(parent)
}

fn root(parent: &mut [u32], mut node: u32) -> u32 {
    while parent[node as usize] != node {
        let grandparent = parent[parent[node as usize] as usize];
        parent[node as usize] = grandparent;
        node = grandparent;
    }
    node
}

//! Sorted paths as a tree. A directory that holds only another shares a row with it.

pub struct Branch {
    pub depth: usize,
    pub name: String,
    /// The index of the path, unless this is a directory.
    pub file: Option<usize>,
}

pub fn of(paths: &[impl AsRef<str>]) -> Vec<Branch> {
    let mut branches = Vec::new();
    // The directories that the last path is in, each up to and with its slash.
    let mut open: Vec<&str> = Vec::new();
    for (index, path) in paths.iter().map(AsRef::as_ref).enumerate() {
        open.retain(|directory| path.starts_with(directory));
        let mut start = open.last().map_or(0, |directory| directory.len());
        let members = |end: usize| {
            paths[index..].partition_point(|other| other.as_ref().starts_with(&path[..end]))
        };
        let ends: Vec<_> = path[start..]
            .match_indices('/')
            .map(|(slash, _)| start + slash + 1)
            .collect();
        for (position, &end) in ends.iter().enumerate() {
            if ends
                .get(position + 1)
                .is_none_or(|&next| members(next) < members(end))
            {
                branches.push(Branch {
                    depth: open.len(),
                    name: path[start..end].to_owned(),
                    file: None,
                });
                open.push(&path[..end]);
                start = end;
            }
        }
        branches.push(Branch {
            depth: open.len(),
            name: path[start..].to_owned(),
            file: Some(index),
        });
    }
    branches
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_chain_of_directories_is_one_row() {
        let tree = super::of(&["a/b/c/x", "a/b/c/y", "a/b/z", "top"]);
        let rows: Vec<_> = tree
            .iter()
            .map(|branch| " ".repeat(branch.depth) + &branch.name)
            .collect();
        assert_eq!(rows, ["a/b/", " c/", "  x", "  y", " z", "top"]);
    }
}

//! Gives every variant of a .bim an id of its own.
//!
//! One with no id is named by its place, `chrom:pos:a2:a1`. Each copy of a repeated id becomes `id@place`,
//! whatever the order of the rows. Only variants that still share a name, being true duplicates, get a
//! number: `_2`, `_3` and so on.

use std::io::{self, BufRead, Seek, Write};

use foldhash::{HashMap, HashMapExt};
use xxhash_rust::xxh3::xxh3_64;

/// The six fields of a tab-separated line.
struct Line<'a>([&'a [u8]; 6]);

impl Line<'_> {
    fn push_place(&self, name: &mut Vec<u8>) {
        let [chrom, _, _, pos, a1, a2] = self.0;
        for part in [chrom, b":", pos, b":", a2, b":", a1] {
            name.extend_from_slice(part);
        }
    }

    /// Sets `name` to the id, or to the place if there is none.
    fn first_name(&self, name: &mut Vec<u8>) {
        name.clear();
        match self.0[1] {
            b"" | b"." | b"NA" => self.push_place(name),
            id => name.extend_from_slice(id),
        }
    }
}

fn each_line(
    bim: &mut (impl BufRead + Seek),
    mut visit: impl FnMut(Line) -> io::Result<()>,
) -> io::Result<()> {
    bim.rewind()?;
    let mut line = Vec::new();
    while bim.read_until(b'\n', &mut line)? > 0 {
        let mut fields = line
            .strip_suffix(b"\n")
            .unwrap_or(&line)
            .split(|&byte| byte == b'\t');
        visit(Line(std::array::from_fn(|_| {
            fields.next().unwrap_or_default()
        })))?;
        line.clear();
    }
    Ok(())
}

/// Copies `bim` to `out` with unique ids. It holds a hash of each id, and never the text.
/// Returns how many variants were renamed, and how many of those repeat an earlier one exactly.
pub fn make_unique(
    bim: &mut (impl BufRead + Seek),
    out: &mut impl Write,
) -> io::Result<(u64, u64)> {
    let (mut name, mut place, mut hashes) = (Vec::new(), Vec::new(), Vec::new());
    each_line(bim, |line| {
        line.first_name(&mut name);
        hashes.push(xxh3_64(&name));
        Ok(())
    })?;
    hashes.sort_unstable();
    let repeated: foldhash::HashSet<u64> = hashes
        .windows(2)
        .filter(|two| two[0] == two[1])
        .map(|two| two[0])
        .collect();

    let mut given = HashMap::<u64, u64>::new();
    let (mut renamed, mut duplicates) = (0, 0);
    each_line(bim, |line| {
        line.first_name(&mut name);
        let first = xxh3_64(&name);
        if repeated.contains(&first) {
            place.clear();
            line.push_place(&mut place);
            if name != place {
                name.push(b'@');
                name.extend_from_slice(&place);
            }
            // Numbers go on until the name is neither given already nor another variant's own.
            let (stem, stem_length) = (xxh3_64(&name), name.len());
            loop {
                let copy = *given
                    .entry(stem)
                    .and_modify(|count| *count += 1)
                    .or_insert(1);
                name.truncate(stem_length);
                if copy > 1 {
                    write!(name, "_{copy}")?;
                }
                let hash = xxh3_64(&name);
                let fresh = copy == 1 || given.insert(hash, 1).is_none();
                if fresh && (hash == first || hashes.binary_search(&hash).is_err()) {
                    duplicates += u64::from(copy > 1);
                    break;
                }
            }
        }
        let [chrom, id, cm, pos, a1, a2] = line.0;
        renamed += u64::from(name != id);
        for (field, end) in [chrom, &name, cm, pos, a1, a2]
            .into_iter()
            .zip(b"\t\t\t\t\t\n")
        {
            out.write_all(field)?;
            out.write_all(&[*end])?;
        }
        Ok(())
    })?;
    out.flush()?;
    Ok((renamed, duplicates))
}

//! Reads the coordinate form of the Matrix Market format.

use anyhow::{Context, Result, bail, ensure};

/// A matrix as a list of entries, with both halves of a symmetric one.
#[derive(Debug, Default, PartialEq)]
pub struct Entries {
    pub shape: [usize; 2],
    pub rows: Vec<u32>,
    pub columns: Vec<u32>,
    pub values: Vec<f64>,
}

/// What the first line says.
struct Header {
    is_pattern: bool,
    /// The factor for an entry's mirror image, if it has one.
    mirror: Option<f64>,
}

pub fn parse(bytes: &[u8]) -> Result<Entries> {
    ensure!(!matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]), "it is UTF-16; save it as UTF-8");
    // Only comments may be other than ASCII.
    let text = String::from_utf8_lossy(bytes).replace("\r\n", "\n");
    let mut lines = (1..)
        .zip(text.trim_start_matches('\u{feff}').split(['\n', '\r']).map(str::trim))
        .filter(|(_, line)| !line.is_empty());
    let header = parse_header(lines.next().unwrap_or_default().1)?;
    let mut lines = lines.filter(|(_, line)| !line.starts_with('%'));
    let (number, line) = lines.next().context("it ends before the line of sizes")?;
    let sizes = line.split_whitespace().map(str::parse).collect::<Result<Vec<u32>, _>>();
    let Ok(&[height, width, count]) = sizes.as_deref() else {
        bail!("line {number}: expected the rows, columns and entries, but got `{line}`")
    };
    ensure!(header.mirror.is_none() || height == width, "line {number}: a symmetric matrix is square");
    let mut entries = Entries { shape: [height as usize, width as usize], ..Entries::default() };
    let mut listed = 0;
    for (number, line) in lines {
        entries.add(line, &header).with_context(|| format!("line {number}"))?;
        listed += 1;
    }
    ensure!(listed == u64::from(count), "it promises {count} entries, and has {listed}");
    Ok(entries)
}

fn parse_header(line: &str) -> Result<Header> {
    let line = line.to_lowercase();
    let ["%%matrixmarket", "matrix", form, field, symmetry] = line.split_whitespace().collect::<Vec<_>>()[..] else {
        bail!("it does not start with `%%MatrixMarket matrix FORM FIELD SYMMETRY`");
    };
    ensure!(form == "coordinate", "its form is `{form}`, and only `coordinate` is read");
    ensure!(["real", "double", "integer", "pattern"].contains(&field), "its entries are `{field}`, and not real");
    let mirror = match symmetry {
        "general" => None,
        "symmetric" | "hermitian" => Some(1.0),
        "skew-symmetric" => Some(-1.0),
        other => bail!("`{other}` is no symmetry"),
    };
    Ok(Header { is_pattern: field == "pattern", mirror })
}

impl Entries {
    fn add(&mut self, line: &str, header: &Header) -> Result<()> {
        let (row, column, value) = match (&line.split_whitespace().collect::<Vec<_>>()[..], header.is_pattern) {
            (&[row, column], true) => (row, column, 1.0),
            // Fortran writes a D for the exponent.
            (&[row, column, value], false) => (
                row,
                column,
                value.replace(['d', 'D'], "e").parse().ok().with_context(|| format!("`{value}` is no number"))?,
            ),
            (_, is_pattern) => bail!(
                "expected a row, a column{}, but got `{line}`",
                if is_pattern { " and no value" } else { " and a value" }
            ),
        };
        let index = |text: &str, extent: usize| {
            let index = text.parse().ok().filter(|&index: &u32| (1..=extent).contains(&(index as usize)));
            index.map(|index| index - 1).with_context(|| format!("`{text}` is no index from 1 to {extent}"))
        };
        let row = index(row, self.shape[0])?;
        let column = index(column, self.shape[1])?;
        let mirrored = header.mirror.filter(|_| row != column).map(|factor| (column, row, factor * value));
        for (row, column, value) in [(row, column, value)].into_iter().chain(mirrored) {
            self.rows.push(row);
            self.columns.push(column);
            self.values.push(value);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symmetric_patterns_and_comments_are_read() {
        let text = b"\xef\xbb\xbf%%MatrixMarket matrix Coordinate pattern symmetric\r\n% caf\xe9\r\n\r\n2 2 2\r\n1 1\r\n% more\r\n 2\t1 ";
        assert_eq!(
            parse(text).unwrap(),
            Entries { shape: [2, 2], rows: vec![0, 1, 0], columns: vec![0, 0, 1], values: vec![1.0; 3] }
        );
        assert_eq!(
            parse(b"%%MatrixMarket matrix coordinate real skew-symmetric\n2 2 1\n2 1 1.5D+1").unwrap().values,
            [15.0, -15.0]
        );
    }

    #[test]
    fn what_is_wrong_is_named() {
        let cases = [
            ("array real general\n1 1\n1", "`array`"),
            ("coordinate complex general", "`complex`"),
            ("coordinate real general\n", "ends before"),
            ("coordinate real general\n2 2 2\n1 1 1", "promises 2 entries, and has 1"),
            ("coordinate real general\n2 2 1\n0 1 1", "line 3: `0` is no index"),
            ("coordinate real general\n2 2 1\n1 1 1,5", "line 3: `1,5` is no number"),
            ("coordinate real general\n2 2 1\n1 1", "line 3: expected"),
        ];
        for (rest, problem) in cases {
            let error = format!("{:#}", parse(format!("%%MatrixMarket matrix {rest}").as_bytes()).unwrap_err());
            assert!(error.contains(problem), "{error}");
        }
    }
}

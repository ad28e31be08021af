//! A source's options in NVRTC's spelling, as bindings to other languages take them.

use crate::{Error, Result, Source};

/// The options that take a value, each with its long name.
const VALUED: [(&str, &str); 4] =
    [("-D", "--define-macro"), ("-I", "--include-path"), ("-include", "--pre-include"), ("-std", "--std")];

/// The starts of options that change no result.
const IGNORED: [&str; 10] = [
    "-O",
    "-arch=",
    "--gpu-architecture=",
    "-lineinfo",
    "--generate-line-info",
    "-maxrregcount=",
    "--maxrregcount=",
    "--disable-warnings",
    "--expt-relaxed-constexpr",
    "--extra-device-vectorization",
];

impl Source {
    /// Applies options as NVRTC spells them: `-D`, `-I`, `-include`, `-std`, their long forms, and `--use_fast_math`.
    ///
    /// One that changes no result, such as `-O3` or `-lineinfo`, is ignored. Any other is an error.
    pub fn with_options<'a>(mut self, options: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        let mut options = options.into_iter();
        while let Some(option) = options.next() {
            if matches!(option, "--use_fast_math" | "-use_fast_math") {
                self = self.fast_math(true);
                continue;
            }
            if IGNORED.iter().any(|start| option.starts_with(start)) {
                continue;
            }
            let invalid = |problem: &str| Error::InvalidInput(format!("the option `{option}` {problem}"));
            let named = |(short, long)| Some((short, option.strip_prefix(long).or(option.strip_prefix(short))?));
            let (name, rest) = VALUED.into_iter().find_map(named).ok_or_else(|| invalid("is not supported"))?;
            let value = match rest {
                "" => options.next().ok_or_else(|| invalid("needs a value"))?,
                _ => rest.strip_prefix('=').unwrap_or(rest).trim_start(),
            };
            self = match name {
                "-D" => {
                    let (name, value) = value.split_once('=').unwrap_or((value, "1"));
                    self.define(name, value)
                }
                "-I" => self.include_dir(value),
                "-include" => self.include(value),
                _ => self.standard(value.parse()?),
            };
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use crate::{Source, Standard};

    #[test]
    fn each_spelling_is_understood() {
        let options =
            ["-DA", "-D", "B=2", "--define-macro=C=x=y", "-O3", "--std=c++20", "-include", "h", "-use_fast_math"];
        let source = Source::new("").with_options(options).unwrap();
        assert_eq!(Vec::from_iter(source.defines()), [("A", "1"), ("B", "2"), ("C", "x=y")]);
        assert_eq!((source.cpp_standard(), source.pre_includes()), (Standard::Cpp20, &["h".to_owned()][..]));
        assert!(source.uses_fast_math());
    }

    #[test]
    fn an_option_that_would_change_results_is_refused() {
        for (option, cause) in [("--fmad=false", "not supported"), ("-I", "needs a value"), ("-std=c++03", "c++03")] {
            let error = Source::new("").with_options([option]).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}

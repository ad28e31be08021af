//! The text of a kernel: a file of `kernels/`, and the two headers that are generated for it.

use gpu_core::Source;

/// A file's name and text, and its kernel's name.
#[derive(Clone, Copy)]
pub(super) struct Template(&'static str, &'static str, &'static str);

macro_rules! embed {
    ($name:literal) => {
        include_str!(concat!("../../kernels/", $name))
    };
}

pub(super) const MAP: Template = Template("map.cu", embed!("map.cu"), "map");
pub(super) const REDUCE: Template = Template("reduce.cu", embed!("reduce.cu"), "reduce");
pub(super) const NORMALIZE: Template = Template("normalize.cu", embed!("normalize.cu"), "normalize");
pub(super) const TILES: Template = Template("tiles.cu", embed!("tiles.cu"), "multiply_tiles");
pub(super) const PANELS: Template = Template("panels.cu", embed!("panels.cu"), "multiply_panels");

const HEADERS: [(&str, &str); 4] = [
    ("functions.cuh", embed!("functions.cuh")),
    ("job.cuh", embed!("job.cuh")),
    ("folds.cuh", embed!("folds.cuh")),
    ("product.cuh", embed!("product.cuh")),
];

/// The generated text has only this crate's own words and numbers, and nothing from a model.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Kernel {
    pub(crate) entry: &'static str,
    file: (&'static str, &'static str),
    settings: String,
    expressions: String,
}

impl Kernel {
    pub(super) fn new(Template(name, text, entry): Template, settings: String, expressions: String) -> Self {
        Self { entry, file: (name, text), settings, expressions }
    }

    pub(crate) fn source(&self) -> Source {
        let generated = [("settings.h", &*self.settings), ("expressions.h", &*self.expressions)];
        let source = Source::new(self.file.1).named(self.file.0).doubles_as_floats(true);
        HEADERS.into_iter().chain(generated).fold(source, |source, (name, text)| source.header(name, text))
    }
}

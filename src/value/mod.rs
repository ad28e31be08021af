//! The values that the command line gives to a kernel's parameters and variables, and to a model's inputs.

mod dtype;
mod inline;
pub mod texture;

use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use gpu::inspect::TypeLayout;
use gpu::{Kind, Type};
use npyz::DType;

use crate::npy::{Array, Layout, Location, dtype_name};
use crate::scalar;

/// The type that a kernel reads an array's bytes as.
pub struct Element<'a> {
    /// What the backend's compiler reported.
    pub ty: Type,
    /// Asks the front end, which takes time, so it is called only for a struct or for an error.
    pub describe: &'a dyn Fn() -> Option<TypeLayout>,
}

impl Element<'_> {
    /// The front end's answer, unless the compiler contradicts it, as it may under `#if __CUDA_ARCH__`.
    fn layout(&self) -> Option<TypeLayout> {
        (self.describe)().filter(|layout| (layout.ty.kind, layout.ty.size) == (self.ty.kind, self.ty.size))
    }

    /// As the kernel spells it, and for a number with the dtype that matches.
    fn name(&self) -> String {
        let name = match self.layout() {
            Some(TypeLayout { alias: Some(alias), name, .. }) => format!("{alias}, which is {name}"),
            Some(TypeLayout { name, .. }) => name,
            None if self.ty.kind == Kind::Aggregate => format!("a {}", self.ty),
            None => self.ty.to_string(),
        };
        if self.ty.kind == Kind::Aggregate { name } else { with_dtype(&name, self.ty) }
    }
}

/// As in `float (float32)`.
fn with_dtype(name: &str, scalar: Type) -> String {
    match Layout::of(scalar, 0).dtype_name() {
        dtype if dtype == name => dtype,
        dtype => format!("{name} ({dtype})"),
    }
}

/// Whether a value is an array by its form alone: numbers in brackets, or the name of one of numpy's files.
pub fn is_array(given: &OsStr) -> bool {
    is_inline(given) || Location::parse(given).has_extension()
}

fn is_inline(given: &OsStr) -> bool {
    let location = Location::parse(given);
    given.as_encoded_bytes().starts_with(b"[") && !location.has_extension() && !location.path.exists()
}

/// Reads the array that is given to `name`, and checks that its dtype does not contradict `element`.
pub fn array(name: &str, given: &OsStr, element: &Element<'_>) -> Result<Array> {
    if is_inline(given) {
        return inline::parse(&given.to_string_lossy(), element);
    }
    let array = Location::parse(given).read(name).with_context(|| given.display().to_string())?;
    let dtype = array.layout.dtype();
    let has_no_records = matches!(dtype, DType::Record(_)) && array.bytes.is_empty();
    if !has_no_records && !check(&given.display().to_string(), dtype, element)? {
        let holds = format!("{} holds {}", given.display(), dtype_name(dtype));
        let _ = writeln!(io::stderr(), "warning: {holds}, which is not checked: the members of `{name}` are not known");
    }
    Ok(array)
}

/// Fails if the dtype of `holder` contradicts `element`. Returns whether enough is known to tell.
fn check(holder: &str, dtype: &DType, element: &Element<'_>) -> Result<bool> {
    match dtype::compare(dtype, element) {
        dtype::Verdict::Fits => Ok(true),
        dtype::Verdict::Unknown => Ok(false),
        dtype::Verdict::Contradicts(detail) => {
            let detail = detail.map(|detail| format!(": {detail}")).unwrap_or_default();
            bail!("{holder} holds {}, but the kernel reads {}{detail}", dtype_name(dtype), element.name());
        }
    }
}

/// Fails if a dtype, written as in the header of an `.npy` file, contradicts the type `ty` that a kernel reads.
///
/// `describe` gives that type's members, and is called only for a struct or for an error.
pub fn check_dtype(descr: &str, ty: Type, describe: &dyn Fn() -> Option<TypeLayout>) -> Result<()> {
    let dtype = DType::parse(descr).with_context(|| format!("a kernel cannot read the dtype {descr}"))?;
    check("the array", &dtype, &Element { ty, describe }).map(drop)
}

/// The `size` bytes of a variable, or of a parameter that is passed by value.
pub fn object(name: &str, given: &OsStr, element: &Element<'_>, size: usize) -> Result<Vec<u8>> {
    let text = given.to_string_lossy();
    let bytes = match is_array(given) || names_a_file(given) {
        true => array(name, given, element)?.bytes,
        false if element.ty.kind == Kind::Aggregate => {
            bail!("{} is given as [NUMBER,...], FILE.npy or FILE.npz[:NAME], not as `{text}`", element.name())
        }
        false => scalar::parse(&text, element.ty)?,
    };
    ensure!(bytes.len() == size, "{text} holds {} bytes, but the variable has {size}", bytes.len());
    Ok(bytes)
}

/// Reads a model's input. Numbers that are written out take the type `ty`.
pub fn tensor(name: &str, given: &OsStr, ty: impl FnOnce() -> Result<Type>) -> Result<Array> {
    if is_inline(given) || is_number(given) {
        return inline::parse(&given.to_string_lossy(), &Element { ty: ty()?, describe: &|| None });
    }
    Location::parse(given).read(name).with_context(|| given.display().to_string())
}

/// A file that happens to be called `5` does not change what `n=5` means.
fn names_a_file(given: &OsStr) -> bool {
    !is_number(given) && Path::new(given).exists()
}

fn is_number(given: &OsStr) -> bool {
    let types = [Type::of::<f64>(), Type::of::<i64>(), Type::of::<u64>(), Type::of::<bool>()];
    types.into_iter().any(|ty| scalar::parse(&given.to_string_lossy(), ty).is_ok())
}

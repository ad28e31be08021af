//! Turns `PARAM=VALUE` arguments into a launch's arguments.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use gpu::{ByValue, Gpu, GpuBuffer, KernelArg, Kind, Null, Param, Signature, Type};

use crate::cli::Assignment;
use crate::npy::{Array, Layout};
use crate::scalar;

#[derive(Clone)]
enum Value {
    Bytes(Vec<u8>),
    Buffer(GpuBuffer, Layout),
    Null,
}

/// A value for each of a kernel's parameters.
pub struct Bindings<'k> {
    params: &'k [Param],
    values: Vec<Value>,
}

impl<'k> Bindings<'k> {
    pub fn new(gpu: &Gpu, name: &str, signature: &'k Signature, args: &[Assignment]) -> Result<Self> {
        let (params, whole) = (signature.params(), format!("{name}({signature})"));
        let mut given = BTreeMap::new();
        for Assignment { name, value } in args {
            ensure!(params.iter().any(|param| param.name == *name), "there is no parameter `{name}` in {whole}");
            ensure!(given.insert(name.as_str(), Path::new(value)).is_none(), "parameter `{name}` is given twice");
        }
        let missing: Vec<_> = params
            .iter()
            .filter(|param| !given.contains_key(&*param.name))
            .map(|param| format!("`{}`", param.name))
            .collect();
        ensure!(missing.is_empty(), "no value is given for {} of {whole}", missing.join(", "));

        let mut binder = Binder { gpu, params, given, bound: BTreeMap::new() };
        let values = params.iter().map(|param| binder.bind(param)).collect::<Result<_>>()?;
        Ok(Self { params, values })
    }

    /// Calls `launch` with the argument list.
    pub fn with_args<T>(&self, launch: impl FnOnce(&[&dyn KernelArg]) -> T) -> T {
        let boxed: Vec<Box<dyn KernelArg + '_>> = self.values.iter().map(Value::as_arg).collect();
        launch(&boxed.iter().map(|arg| &**arg).collect::<Vec<_>>())
    }

    /// The buffer of the parameter `name`, and the dtype and shape that it came in.
    pub fn buffer(&self, name: &str) -> Result<(&GpuBuffer, &Layout)> {
        match self.params.iter().zip(&self.values).find(|(param, _)| param.name == name) {
            Some((_, Value::Buffer(buffer, layout))) => Ok((buffer, layout)),
            Some(_) => bail!("parameter `{name}` is not a buffer"),
            None => bail!("there is no parameter `{name}`"),
        }
    }
}

impl Value {
    fn as_arg(&self) -> Box<dyn KernelArg + '_> {
        match self {
            Self::Bytes(bytes) => Box::new(ByValue(bytes)),
            Self::Buffer(buffer, _) => Box::new(buffer),
            Self::Null => Box::new(Null),
        }
    }
}

struct Binder<'b> {
    gpu: &'b Gpu,
    params: &'b [Param],
    given: BTreeMap<&'b str, &'b Path>,
    /// `None` marks a view that is waiting for the buffer it looks into.
    bound: BTreeMap<&'b str, Option<Value>>,
}

impl<'b> Binder<'b> {
    fn bind(&mut self, param: &'b Param) -> Result<Value> {
        if let Some(earlier) = self.bound.get(&*param.name) {
            return earlier.clone().context("the views form a circle");
        }
        self.bound.insert(&param.name, None);
        let given = self.given[&*param.name];
        let value = match param.pointee {
            Some(pointee) => self.pointer(pointee, given),
            None => by_value(param.ty, given),
        };
        let value = value.with_context(|| format!("parameter `{param}`"))?;
        self.bound.insert(&param.name, Some(value.clone()));
        Ok(value)
    }

    fn pointer(&mut self, pointee: Type, given: &Path) -> Result<Value> {
        let text = given.to_string_lossy();
        if text == "null" {
            return Ok(Value::Null);
        }
        if let Some(count) = text.strip_prefix("zeros:") {
            let count: usize = count.parse().ok().with_context(|| format!("`{count}` is not a count of elements"))?;
            let element_size = pointee.size.max(1);
            let bytes = count.checked_mul(element_size).ok_or(gpu::Error::SizeOverflow { count, element_size })?;
            return Ok(Value::Buffer(self.gpu.zeros(bytes)?, Layout::of(pointee, count)));
        }
        if let Some(view) = text.strip_prefix('@').filter(|_| !is_npy(given)) {
            return self.view(view);
        }
        ensure!(is_npy(given) || given.exists(), "a pointer takes FILE.npy, zeros:COUNT, null or @OTHER, not `{text}`");
        let array = load_as(given, Some(pointee))?;
        Ok(Value::Buffer(self.gpu.upload(&array.bytes)?, array.layout))
    }

    fn view(&mut self, view: &str) -> Result<Value> {
        let (name, offset) = view.split_once('+').unwrap_or((view, "0"));
        let offset: usize = offset.parse().ok().with_context(|| format!("`{offset}` is not an offset in bytes"))?;
        let other = self
            .params
            .iter()
            .find(|param| param.name == name)
            .with_context(|| format!("there is no parameter `{name}`"))?;
        let Value::Buffer(buffer, layout) = self.bind(other)? else { bail!("`{name}` is not a buffer") };
        ensure!(offset <= buffer.len(), "the offset {offset} is past the {} bytes of `{name}`", buffer.len());
        Ok(Value::Buffer(buffer.slice(offset..)?, layout.after(offset, buffer.len())))
    }
}

fn is_npy(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy"))
}

fn by_value(ty: Type, given: &Path) -> Result<Value> {
    let is_file = is_npy(given) || (ty.kind == Kind::Aggregate && given.exists());
    if !is_file {
        return scalar::parse(&given.to_string_lossy(), ty).map(Value::Bytes);
    }
    let Array { bytes, .. } = load_as(given, Some(ty))?;
    ensure!(bytes.len() == ty.size, "{} holds {} bytes, but the value has {}", given.display(), bytes.len(), ty.size);
    Ok(Value::Bytes(bytes))
}

/// Reads an array whose dtype does not contradict `element`.
pub fn load_as(path: &Path, element: Option<Type>) -> Result<Array> {
    let array = Array::read(path).with_context(|| path.display().to_string())?;
    if let Some(element) = element.filter(|&element| !array.layout.suits(element)) {
        bail!(
            "{} holds {}, but the kernel reads {}",
            path.display(),
            array.layout.dtype_name(),
            Layout::c_name(element)
        );
    }
    Ok(array)
}

//! Turns `PARAM=VALUE` arguments into a launch's arguments.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use gpu::inspect::TypeLayout;
use gpu::{ByValue, Gpu, GpuBuffer, KernelArg, Null, Param, Signature};

use crate::cli::Assignment;
use crate::npy::Array;
use crate::npy::Layout;
use crate::value::texture::GivenTexture;
use crate::value::{self, Element};

#[derive(Clone)]
enum Value {
    Bytes(Vec<u8>),
    Buffer(GpuBuffer, Layout),
    Texture(GivenTexture),
    Null,
}

/// A value for each of a kernel's parameters.
pub struct Bindings<'k> {
    params: &'k [Param],
    values: Vec<Value>,
}

impl<'k> Bindings<'k> {
    /// `describe` gives the layout of what the parameter at an index holds or points at.
    pub fn new(
        gpu: &Gpu,
        name: &str,
        signature: &'k Signature,
        args: &[Assignment],
        describe: &dyn Fn(usize) -> Option<TypeLayout>,
    ) -> Result<Self> {
        let params = signature.params();
        let whole = format!("{name}({signature})");
        let mut given = BTreeMap::new();
        for Assignment { name, value } in args {
            ensure!(params.iter().any(|param| param.name == *name), "there is no parameter `{name}` in {whole}");
            ensure!(given.insert(name.as_str(), value.as_os_str()).is_none(), "parameter `{name}` is given twice");
        }
        let missing: Vec<_> = params
            .iter()
            .filter(|param| !given.contains_key(&*param.name))
            .map(|param| format!("`{}`", param.name))
            .collect();
        ensure!(missing.is_empty(), "no value is given for {} of {whole}", missing.join(", "));

        let mut binder = Binder { gpu, params, describe, given, bound: BTreeMap::new() };
        let values = (0..params.len()).map(|index| binder.bind(index)).collect::<Result<_>>()?;
        Ok(Self { params, values })
    }

    /// Calls `launch` with the argument list.
    pub fn with_args<T>(&self, launch: impl FnOnce(&[&dyn KernelArg]) -> T) -> T {
        let boxed: Vec<Box<dyn KernelArg + '_>> = self.values.iter().map(Value::as_arg).collect();
        launch(&boxed.iter().map(|arg| &**arg).collect::<Vec<_>>())
    }

    /// What reads back the buffer or texture of the parameter `name`, in the dtype and shape that it came in.
    pub fn reader(&self, name: &str) -> Result<Box<dyn Fn() -> Result<Array> + '_>> {
        match self.params.iter().zip(&self.values).find(|(param, _)| param.name == name) {
            Some((_, Value::Buffer(buffer, layout))) => {
                Ok(Box::new(|| Ok(Array { layout: layout.clone(), bytes: buffer.to_vec()? })))
            }
            Some((_, Value::Texture(GivenTexture { texture, layout, .. }))) => {
                Ok(Box::new(|| Ok(Array { layout: layout.clone(), bytes: texture.to_vec()? })))
            }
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
            Self::Texture(given) => given.as_arg(),
            Self::Null => Box::new(Null),
        }
    }
}

struct Binder<'b> {
    gpu: &'b Gpu,
    params: &'b [Param],
    describe: &'b dyn Fn(usize) -> Option<TypeLayout>,
    given: BTreeMap<&'b str, &'b OsStr>,
    /// `None` marks a view that is waiting for the buffer it looks into.
    bound: BTreeMap<&'b str, Option<Value>>,
}

impl Binder<'_> {
    fn bind(&mut self, index: usize) -> Result<Value> {
        let param = &self.params[index];
        if let Some(earlier) = self.bound.get(&*param.name) {
            return earlier.clone().context("the views form a circle");
        }
        self.bound.insert(&param.name, None);
        let given = self.given[&*param.name];
        let describe = self.describe;
        let element = Element { ty: param.pointee.unwrap_or(param.ty), describe: &|| describe(index) };
        let value = match (GivenTexture::parse(self.gpu, &param.name, given).transpose(), param.pointee) {
            (Some(texture), _) => texture.map(Value::Texture),
            (None, Some(_)) => self.pointer(&param.name, given, &element),
            (None, None) => value::object(&param.name, given, &element, param.ty.size).map(Value::Bytes),
        };
        let value = value.with_context(|| format!("parameter `{param}`"))?;
        self.bound.insert(&param.name, Some(value.clone()));
        Ok(value)
    }

    fn pointer(&mut self, name: &str, given: &OsStr, pointee: &Element<'_>) -> Result<Value> {
        let text = given.to_string_lossy();
        if text == "null" {
            return Ok(Value::Null);
        }
        if let Some(count) = text.strip_prefix("zeros:") {
            let count: usize = count.parse().ok().with_context(|| format!("`{count}` is not a count of elements"))?;
            let element_size = pointee.ty.size.max(1);
            let bytes = count.checked_mul(element_size).ok_or(gpu::Error::SizeOverflow { count, element_size })?;
            return Ok(Value::Buffer(self.gpu.zeros(bytes)?, Layout::of(pointee.ty, count)));
        }
        let is_array = value::is_array(given);
        if let Some(view) = text.strip_prefix('@').filter(|_| !is_array) {
            return self.view(view);
        }
        ensure!(
            is_array || Path::new(given).exists(),
            "a pointer takes FILE.npy, FILE.npz[:NAME], [NUMBER,...], zeros:COUNT, null or @OTHER, not `{text}`"
        );
        let array = value::array(name, given, pointee)?;
        Ok(Value::Buffer(self.gpu.upload(&array.bytes)?, array.layout))
    }

    fn view(&mut self, view: &str) -> Result<Value> {
        let (name, offset) = view.split_once('+').unwrap_or((view, "0"));
        let offset: usize = offset.parse().ok().with_context(|| format!("`{offset}` is not an offset in bytes"))?;
        let other = self
            .params
            .iter()
            .position(|param| param.name == name)
            .with_context(|| format!("there is no parameter `{name}`"))?;
        let Value::Buffer(buffer, layout) = self.bind(other)? else { bail!("`{name}` is not a buffer") };
        ensure!(offset <= buffer.len(), "the offset {offset} is past the {} bytes of `{name}`", buffer.len());
        Ok(Value::Buffer(buffer.slice(offset..)?, layout.after(offset, buffer.len())))
    }
}

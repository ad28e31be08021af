//! The buffers that a tuner's candidates write: what they held at first, and what the first candidate left there.

use gpu_source::{Error, Kind, Result, ScalarType, Type};
use half::{bf16, f16};

use super::{Gpu, GpuBuffer};
use crate::launch::{KernelArg, Value};
use crate::memory::Span;

pub(super) struct Outputs {
    all: Vec<Output>,
    /// Each buffer that runs may change, with a copy of what it held at first.
    saved: Vec<[GpuBuffer; 2]>,
    /// The first candidate that ran, and what it left in each.
    reference: Option<(usize, Vec<Vec<u8>>)>,
}

struct Output {
    name: String,
    buffer: GpuBuffer,
    element: Type,
}

/// How floats of one type are read, and how far they may differ by default.
struct Floats {
    read: fn(&[u8]) -> f64,
    tolerance: f64,
}

impl Outputs {
    /// Each comes with its name, and with the type that a kernel takes its elements for if that is known.
    pub(super) fn save<'a>(
        gpu: &Gpu,
        outputs: impl Iterator<Item = (String, &'a dyn KernelArg, Option<Type>)>,
    ) -> Result<Self> {
        let mut this = Self { all: Vec::new(), saved: Vec::new(), reference: None };
        for (name, output, pointee) in outputs {
            let Value::Buffer { allocation, offset, bytes, element, .. } = output.describe().0 else {
                return Err(Error::InvalidInput(format!("{name} is no buffer")));
            };
            if !std::sync::Arc::ptr_eq(&allocation.engine, gpu.engine()) {
                return Err(Error::WrongDevice);
            }
            if element.kind == Kind::Unknown {
                return Err(Error::InvalidInput(format!("{name} is a surface, and a tuner compares only buffers")));
            }
            let buffer = GpuBuffer::new(gpu, Span::new(allocation.clone(), offset, bytes));
            this.also_restore(buffer.clone())?;
            let element = pointee.filter(|pointee| Floats::of(*pointee).is_some()).unwrap_or(element);
            this.all.push(Output { name, buffer, element });
        }
        Ok(this)
    }

    /// Saves a buffer that is not compared.
    pub(super) fn also_restore(&mut self, buffer: GpuBuffer) -> Result<()> {
        let initial = buffer.gpu().scratch(buffer.len())?;
        initial.copy_from(&buffer)?;
        self.saved.push([buffer, initial]);
        Ok(())
    }

    pub(super) fn restore(&self) -> Result<()> {
        self.saved.iter().try_for_each(|[buffer, initial]| buffer.copy_from(initial))
    }

    /// Checks what a candidate has just left against the reference, or makes it that.
    pub(super) fn compare(&mut self, candidate: usize, tolerance: Option<f64>) -> Result<()> {
        let contents = self.all.iter().map(|output| output.buffer.to_vec());
        let Some((first, wanted)) = &self.reference else {
            self.reference = Some((candidate, contents.collect::<Result<_>>()?));
            return Ok(());
        };
        for ((output, found), wanted) in self.all.iter().zip(contents).zip(wanted) {
            if let Some(difference) = output.difference(wanted, &found?, tolerance) {
                let name = &output.name;
                return Err(Error::InvalidInput(format!(
                    "candidates {first} and {candidate} disagree on {name}: {difference}"
                )));
            }
        }
        Ok(())
    }
}

impl Output {
    fn difference(&self, wanted: &[u8], found: &[u8], tolerance: Option<f64>) -> Option<String> {
        let size = self.element.size.max(1);
        let Some(floats) = Floats::of(self.element) else {
            let byte = wanted.iter().zip(found).position(|(wanted, found)| wanted != found)?;
            return Some(format!("element {} differs", byte / size));
        };
        let [wanted, found] = [wanted, found].map(|bytes| bytes.chunks_exact(size).map(floats.read));
        let largest = wanted.clone().filter(|value| value.is_finite()).map(f64::abs).fold(0.0, f64::max);
        let allowed = largest * tolerance.unwrap_or(floats.tolerance);
        let agree = |a: f64, b: f64| a == b || (a - b).abs() <= allowed || (a.is_nan() && b.is_nan());
        let (index, (wanted, found)) = wanted.zip(found).enumerate().find(|(_, (a, b))| !agree(*a, *b))?;
        Some(format!("element {index} is {wanted} and {found}"))
    }
}

impl Floats {
    fn of(element: Type) -> Option<Self> {
        fn read<T: bytemuck::Pod + Into<f64>>(bytes: &[u8]) -> f64 {
            bytemuck::pod_read_unaligned::<T>(bytes).into()
        }
        match element.scalar()? {
            ScalarType::F64 => Some(Self { read: read::<f64>, tolerance: 1e-10 }),
            ScalarType::F32 => Some(Self { read: read::<f32>, tolerance: 1e-4 }),
            ScalarType::F16 => Some(Self { read: read::<f16>, tolerance: 4e-3 }),
            ScalarType::BF16 => Some(Self { read: read::<bf16>, tolerance: 3e-2 }),
            _ => None,
        }
    }
}

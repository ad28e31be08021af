//! A program's buffers.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use gpu_algo::strided::in_memory;
use gpu_core::{Gpu, GpuBuffer, Stream};

use crate::plan::{Program, Role, Storage, Weights};
use crate::{Error, Result};

/// The constants that a program's storages hold.
pub(super) type Held = HashMap<usize, Arc<GpuBuffer>>;

/// The constants on the device. Each stays for as long as a plan holds it.
#[derive(Default)]
pub(super) struct Uploads(HashMap<Weights, Weak<GpuBuffer>>);

impl Uploads {
    /// Uploads those that are missing, in one batch.
    pub(super) fn get(&mut self, gpu: &Gpu, program: &Program) -> Result<Held> {
        self.0.retain(|_, buffer| buffer.strong_count() > 0);
        let mut held = Held::new();
        let mut missing = Vec::new();
        for (index, storage) in program.storages.iter().enumerate().filter(|(_, storage)| storage.len > 0) {
            let Role::Weights(weights) = &storage.role else { continue };
            match self.0.get(weights).and_then(Weak::upgrade) {
                Some(buffer) => drop(held.insert(index, buffer)),
                None => missing.push((index, weights, weights.contents().map_err(Error::Input)?)),
            }
        }
        let buffers = gpu.upload_batch(&Vec::from_iter(missing.iter().map(|(_, _, contents)| contents.bytes())))?;
        for ((index, weights, _), buffer) in missing.into_iter().zip(buffers) {
            self.0.insert(weights.clone(), Arc::downgrade(held.entry(index).or_insert(Arc::new(buffer))));
        }
        Ok(held)
    }
}

/// A buffer for each storage, with temporaries from `stream`. None is empty, since WebGPU would compile anew for that.
pub(super) fn allocate(stream: &Stream, program: &Program, weights: &Held) -> Result<Vec<GpuBuffer>> {
    let mut is_used = vec![false; program.storages.len()];
    program
        .steps
        .iter()
        .filter(|step| !step.launch.is_idle)
        .flat_map(|step| &step.launch.buffers)
        .for_each(|&storage| is_used[storage] = true);
    let buffer = |(index, Storage { role, data_type, len }): (usize, &Storage)| {
        let bytes = in_memory(*data_type).size().saturating_mul(*len.max(&1));
        Ok(match (role, weights.get(&index)) {
            (_, Some(buffer)) => GpuBuffer::clone(buffer),
            (Role::Temporary, _) => stream.scratch(if is_used[index] { bytes } else { 0 })?,
            _ => stream.gpu().scratch(bytes)?,
        })
    };
    program.storages.iter().enumerate().map(buffer).collect()
}

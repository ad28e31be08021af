//! The weights that are on the device.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::{Arc, Weak};

use gpu_core::{Gpu, GpuBuffer};

use crate::Result;
use crate::plan::{Program, Role, Weights};

/// Each stays for as long as a plan holds it.
#[derive(Default)]
pub(super) struct Uploads(HashMap<Weights, Weak<GpuBuffer>>);

impl Uploads {
    /// The buffer of each storage that holds weights which a launch reads. It uploads those that are missing.
    pub(super) fn get(&mut self, gpu: &Gpu, program: &Program) -> Result<Vec<Option<Arc<GpuBuffer>>>> {
        self.0.retain(|_, buffer| buffer.strong_count() > 0);
        let used = program.storages.iter().enumerate().filter(|(_, storage)| storage.is_used);
        let mut wanted = Vec::from_iter(used.filter_map(|(index, storage)| match &storage.role {
            Role::Weights(weights) => Some((index, weights)),
            _ => None,
        }));
        // A file's pages and their copy are both in memory for a moment, which costs least while little else is.
        wanted.sort_by_key(|(_, weights)| Reverse(weights.byte_len()));

        let mut buffers = vec![None; program.storages.len()];
        for (index, weights) in wanted {
            let buffer = match self.0.get(weights).and_then(Weak::upgrade) {
                Some(buffer) => buffer,
                None => Arc::new(upload(gpu, weights)?),
            };
            self.0.insert(weights.clone(), Arc::downgrade(&buffer));
            buffers[index] = Some(buffer);
        }
        Ok(buffers)
    }
}

fn upload(gpu: &Gpu, weights: &Weights) -> Result<GpuBuffer> {
    let buffer = crate::value::allocate(gpu, weights.byte_len())?;
    let mut written = 0;
    weights.for_each_piece(|piece| {
        written += piece.len();
        Ok(buffer.slice(written - piece.len()..written)?.write(piece)?)
    })?;
    Ok(buffer)
}

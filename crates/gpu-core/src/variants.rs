//! The code that a kernel has been specialised into, by what each variant is for.

use std::hash::Hash;
use std::sync::Mutex;

use gpu_source::{Result, lock};
use rustc_hash::FxHashMap;

/// A kernel's variants. Each is made once, by the first launch that needs it, while other launches wait.
pub struct VariantCache<K, V> {
    capacity: usize,
    variants: Mutex<FxHashMap<K, V>>,
}

impl<K: Eq + Hash, V: Clone> VariantCache<K, V> {
    /// One that forgets all it has once it holds `capacity`, so that ever new launches cannot make it grow for good.
    pub fn bounded(capacity: usize) -> Self {
        Self { capacity, variants: Mutex::default() }
    }

    /// One that forgets nothing, for a caller whose keys are few.
    pub fn unbounded() -> Self {
        Self::bounded(usize::MAX)
    }

    /// The variant for `key`. If there is none, `make` is given the key and the variants so far, and its result is kept.
    pub fn get_or_make(&self, key: K, make: impl FnOnce(&K, &FxHashMap<K, V>) -> Result<V>) -> Result<V> {
        let mut variants = lock(&self.variants);
        if let Some(variant) = variants.get(&key) {
            return Ok(variant.clone());
        }
        let variant = make(&key, &variants)?;
        if variants.len() == self.capacity {
            variants.clear();
        }
        variants.insert(key, variant.clone());
        Ok(variant)
    }

    /// The variants that it holds, in no order.
    pub fn all(&self) -> Vec<V> {
        lock(&self.variants).values().cloned().collect()
    }
}

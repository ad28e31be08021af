//! Attention over dense tensors.

use gpu_core::{Error, GpuBuffer, Result, ScalarType, Stream};

use crate::kernel::compile;
use crate::strided::{
    self, Coordinate, Function, Layout, MAX_LEN, Machine, Operand, Operation, Planned, Size, Step, Target, Undefined,
    Values, View,
};
use crate::{Entry, check};

/// `softmax(Q Kᵀ scale + mask) V` for each head, in one pass with no scores in memory.
///
/// Every tensor is batch by head by position by element, in row-major order, and has elements of type `f32`, `f16` or
/// `bf16`. Those of 16 bits are multiplied on a GPU's matrix units. A query that sees no key gives zeros.
///
/// ```no_run
/// # use gpu_algo::Attention;
/// # use gpu_core::{GpuBuffer, Stream};
/// # fn demo(stream: &Stream, [out, q, k, v]: &[GpuBuffer<half::f16>; 4]) -> gpu_core::Result<()> {
/// Attention::new(1, 32, [512, 512], 64).key_heads(8).causal().run(stream, out, [q, k, v])
/// # }
/// ```
#[derive(Debug, Clone)]
pub struct Attention<T> {
    batch: usize,
    heads: usize,
    key_heads: usize,
    queries: usize,
    keys: usize,
    capacity: usize,
    width: usize,
    scale: f32,
    is_causal: bool,
    mask: Option<(GpuBuffer<T>, [usize; 3])>,
}

/// The axes of the domain.
const BATCH: usize = 0;
const KEY_HEAD: usize = 1;
const SHARER: usize = 2;
const QUERY: usize = 3;
const PART: usize = 4;
const KEY: usize = 5;

/// The numbers of the buffers, after the result, the queries, the keys and the values.
const MASK: usize = 4;
const PARTS: usize = 5;

impl<T: Entry> Attention<T> {
    /// Attention of this many queries and keys for each head, whose elements are `width`.
    pub fn new(batch: usize, heads: usize, [queries, keys]: [usize; 2], width: usize) -> Self {
        let scale = (width as f32).sqrt().recip();
        Self {
            batch,
            heads,
            key_heads: heads,
            queries,
            keys,
            capacity: keys,
            width,
            scale,
            is_causal: false,
            mask: None,
        }
    }

    /// The keys and values have this many heads, each of which neighbouring heads of the queries share.
    #[must_use]
    pub fn key_heads(self, key_heads: usize) -> Self {
        Self { key_heads, ..self }
    }

    /// Each head of the keys and values has room for this many positions, as a cache does. Only the first are read.
    #[must_use]
    pub fn capacity(self, capacity: usize) -> Self {
        Self { capacity, ..self }
    }

    /// By default it is one over the root of the width.
    #[must_use]
    pub fn scale(self, scale: f32) -> Self {
        Self { scale, ..self }
    }

    /// The last query sees every key, and each before it sees one fewer.
    #[must_use]
    pub fn causal(self) -> Self {
        Self { is_causal: true, ..self }
    }

    /// Adds `mask` to the scores. It has an element for each key, in rows for this many of the batch, the heads and the
    /// queries, where 1 serves for all.
    #[must_use]
    pub fn mask(self, mask: &GpuBuffer<T>, shape: [usize; 3]) -> Self {
        Self { mask: Some((mask.clone(), shape)), ..self }
    }

    /// Queues it, for the queries, the keys and the values. `out` is as the queries are, and overlaps none of the others.
    pub fn run(&self, stream: &Stream, out: &GpuBuffer<T>, operands: [&GpuBuffer<T>; 3]) -> Result<()> {
        self.check(out, operands)?;
        if out.is_empty() {
            return Ok(());
        }
        let (target, mut machine) = crate::machine::destination(stream.gpu());
        let mask = self.mask.as_ref().map(|(mask, _)| mask);
        machine.has_matrix_units &= operands.into_iter().chain([out]).chain(mask).all(check::is_aligned);
        let has_parts = self.needs_parts(target, machine);

        let mut buffers = Vec::from_iter([out].into_iter().chain(operands).map(|buffer| Some(buffer.bytes())));
        buffers.push(mask.map(GpuBuffer::bytes));
        let parts = has_parts.then(|| stream.scratch::<f32>(self.shape_of_parts().iter().product())).transpose()?;
        buffers.push(parts.map(|parts| parts.bytes()));
        for step in self.steps(target, machine, has_parts)? {
            let bound = step.bind(&Values::default()).map_err(Error::InvalidInput)?;
            let chosen = &step.kernels[bound.kernel];
            // SAFETY: the source is our own.
            let kernel = unsafe { compile(stream.gpu(), chosen.source(), &chosen.entry()) }?;
            let buffers = step.buffers.iter().filter_map(|&number| buffers[number].as_ref());
            // SAFETY: the buffers were checked to have the lengths that the step was planned with.
            bound.with_arguments(buffers, None, |args| unsafe { stream.launch(&kernel, bound.launch, args) })?;
        }
        Ok(())
    }

    /// Every kernel that it may take on any machine.
    pub(crate) fn kernels(&self, target: Target) -> Result<Vec<strided::Kernel>> {
        self.check_sizes()?;
        let ways: &[bool] = if target == Target::Host { &[false] } else { &[false, true] };
        let steps = ways.iter().map(|&has_parts| self.steps(target, Machine::default(), has_parts));
        Ok(steps.collect::<Result<Vec<_>>>()?.into_iter().flatten().flat_map(|step| step.kernels).collect())
    }

    fn needs_parts(&self, target: Target, machine: Machine) -> bool {
        let [heads, queries, keys] = [self.batch * self.key_heads, self.queries, self.keys].map(Size::from);
        strided::Attention::needs_parts(target, machine, heads, queries, keys)
    }

    /// The lengths of the queries and of the keys.
    fn lengths(&self) -> [usize; 2] {
        let product = |sizes: [usize; 4]| sizes.into_iter().fold(1, usize::saturating_mul);
        [
            product([self.batch, self.heads, self.queries, self.width]),
            product([self.batch, self.key_heads, self.capacity, self.width]),
        ]
    }

    fn check_sizes(&self) -> Result<()> {
        let Self { heads, key_heads, keys, capacity, width, .. } = *self;
        let whole = [self.batch, heads, self.queries];
        let problem = if !matches!(T::TYPE, ScalarType::F32 | ScalarType::F16 | ScalarType::BF16) {
            "attention takes f32, f16 or bf16".to_owned()
        } else if key_heads == 0 || !heads.is_multiple_of(key_heads) {
            format!("{heads} heads cannot share {key_heads} heads of keys evenly")
        } else if !(1..=strided::Attention::MAX_WIDTH).contains(&width) {
            format!("a head has {width} elements, and has to have 1 to {}", strided::Attention::MAX_WIDTH)
        } else if keys > capacity {
            format!("{keys} keys are more than the capacity of {capacity}")
        } else if self.lengths().iter().chain(&whole).chain([&capacity]).any(|&len| len > MAX_LEN) {
            format!("a tensor of attention is over the limit of {MAX_LEN} elements")
        } else if let Some((_, shape)) =
            self.mask.as_ref().filter(|(_, shape)| shape.iter().zip(whole).any(|(&own, all)| own != 1 && own != all))
        {
            format!("a mask for {shape:?} does not broadcast to the batch, heads and queries, {whole:?}")
        } else {
            return Ok(());
        };
        check::refuse(problem)
    }

    fn check(&self, out: &GpuBuffer<T>, operands: [&GpuBuffer<T>; 3]) -> Result<()> {
        self.check_sizes()?;
        let [of_queries, of_keys] = self.lengths();
        check::length("out", out, of_queries)?;
        let mask = self
            .mask
            .iter()
            .map(|(mask, shape)| ("mask", mask, shape.iter().fold(self.keys, |len, size| len.saturating_mul(*size))));
        let [queries, keys, values] = operands;
        for (name, buffer, len) in
            [("queries", queries, of_queries), ("keys", keys, of_keys), ("values", values, of_keys)]
                .into_iter()
                .chain(mask)
        {
            check::length(name, buffer, len)?;
            check::apart(("out", out), (name, buffer))?;
            if len > MAX_LEN {
                return check::refuse(format!("`{name}` is over the limit of {MAX_LEN} elements"));
            }
        }
        Ok(())
    }

    fn shape_of_parts(&self) -> [usize; 6] {
        let width = strided::Attention::part_width(self.width);
        [self.batch, self.key_heads, self.heads / self.key_heads, self.queries, strided::Attention::PARTS, width]
    }

    fn steps(&self, target: Target, machine: Machine, has_parts: bool) -> Result<Vec<Step>> {
        self.plan(target, machine, has_parts).map_err(Error::InvalidInput)
    }

    fn plan(&self, target: Target, machine: Machine, has_parts: bool) -> Planned<Vec<Step>> {
        let Self { batch, key_heads, queries, keys, capacity, width, .. } = *self;
        let sharing = self.heads / key_heads;
        let parts = if has_parts { strided::Attention::PARTS } else { 1 };
        let domain = [batch, key_heads, sharing, queries, parts, keys].map(Size::from);
        let of_queries = [BATCH, KEY_HEAD, SHARER, QUERY];
        let like_queries =
            |buffer, rank| tensor(buffer, T::TYPE, &[batch, key_heads, sharing, queries, width], &of_queries, rank);
        let like_keys = |buffer| {
            tensor(buffer, T::TYPE, &[batch, key_heads, capacity, width], &[BATCH, KEY_HEAD, KEY], domain.len())
        };
        let of_parts = |rank| {
            tensor(PARTS, ScalarType::F32, &self.shape_of_parts(), &[BATCH, KEY_HEAD, SHARER, QUERY, PART], rank)
        };

        let out = if has_parts { of_parts(domain.len()) } else { like_queries(0, domain.len()) };
        let mut operation = Operation::new(target, domain.to_vec(), out).on(machine);
        let mut score = None;
        if let Some((_, [own_batch, own_heads, own_queries])) = self.mask {
            let [own_key_heads, own_sharing] = if own_heads == 1 { [1, 1] } else { [key_heads, sharing] };
            let shape = [own_batch, own_key_heads, own_sharing, own_queries, keys];
            let mask =
                operation.load(tensor(MASK, T::TYPE, &shape, &[BATCH, KEY_HEAD, SHARER, QUERY, KEY], domain.len()));
            let terms = [operation.result(ScalarType::F32), operation.cast(mask, ScalarType::F32)?];
            score = Some(operation.apply(Function::Add, &terms)?);
        }
        let attention = strided::Attention {
            operands: [like_queries(1, domain.len()), like_keys(2), like_keys(3)],
            key_width: width,
            value_width: width,
            rows: vec![QUERY, SHARER],
            scale: self.scale,
            last_seen: self.is_causal.then(|| Coordinate::stepping(domain[KEY] - domain[QUERY], QUERY, 1)),
            parts: has_parts.then_some(PART),
            may_round: true,
            undefined: Undefined::ZeroIfMasked,
        };
        let mut steps = vec![operation.attend(attention, score)?];
        if has_parts {
            let joining = Operation::new(target, domain[..KEY].to_vec(), like_queries(0, KEY));
            steps.push(joining.join_parts(of_parts(KEY), width, Undefined::ZeroIfMasked)?);
        }
        Ok(steps)
    }
}

/// A dense tensor, whose first axes follow these of a domain of `rank`. One of size 1 is broadcast.
fn tensor(buffer: usize, element: ScalarType, shape: &[usize], axes: &[usize], rank: usize) -> Operand {
    let follow = |(index, &size): (usize, &usize)| {
        axes.get(index).filter(|_| size != 1).map_or(Coordinate::at(0), |&axis| Coordinate::of(axis))
    };
    let view = View(shape.iter().enumerate().map(follow).collect());
    let shape = Vec::from_iter(shape.iter().copied().map(Size::from));
    Operand {
        buffer,
        element,
        is_nibbles: false,
        len: shape.iter().product(),
        layout: Layout::row_major(&shape).viewed(&view, rank),
    }
}

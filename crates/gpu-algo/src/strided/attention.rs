//! Attention in one pass over the keys and values, with no scores in memory.

use gpu_core::ScalarType;

use super::operation::Template;
use super::space::{Block, Frame, Space};
use super::step::Arguments;
use super::{Coordinate, Layout, Machine, Operand, Operation, Planned, Size, Step, Target, Term};
use crate::family::{Family, QueryTile};
use crate::kernel::embed;

/// For each query, the mean of the values, weighted by the softmax of that query's scores.
///
/// The operation's domain has the axes of the queries, and then that of the keys. At each place, an operand has the
/// first of a head's elements, which are adjacent. Those of every operand are floats that fit an `f32`.
#[derive(Debug, Clone)]
pub struct Attention {
    /// The queries, the keys and the values.
    pub operands: [Operand; 3],
    /// The elements of a query and of a key.
    pub key_width: usize,
    /// The elements of a value and of a result.
    pub value_width: usize,
    /// The axes along which the keys and the values stay the same, the outermost first.
    pub rows: Vec<usize>,
    /// What the product of a query and a key is multiplied by.
    pub scale: f32,
    /// The last key that each query sees, if they do not see all. It rises along the first of the `rows`, and only that.
    pub last_seen: Option<Coordinate>,
    /// An axis of [`PARTS`](Self::PARTS) places, if the keys are shared out along one. A result is then `f32`, has room
    /// for [`part_width`](Self::part_width) elements, and is for [`Operation::join_parts`].
    pub parts: Option<usize>,
    /// Whether the queries and the weights may be rounded to the type of the keys, as matrix units need.
    pub may_round: bool,
    /// What a query gives whose softmax is undefined.
    pub undefined: Undefined,
}

/// What attention gives for a query whose softmax is NaN.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Undefined {
    /// NaN.
    Nan,
    /// Zeros if all its scores are minus infinity, and else NaN.
    ZeroIfMasked,
    /// Zeros.
    Zero,
}

/// The elements that a GPU copies at once.
const CHUNK: usize = 8;

impl Attention {
    /// The widest head. A lane keeps its share of one in registers.
    pub const MAX_WIDTH: usize = 256;
    /// The parts that the keys of a few queries are shared out in.
    pub const PARTS: usize = 16;

    /// The elements that a part's result takes, if the whole one has `value_width`.
    pub fn part_width(value_width: usize) -> usize {
        (value_width + 1).next_multiple_of(CHUNK)
    }

    /// Whether so few queries leave a device idle, unless so many keys are shared out in parts.
    pub fn needs_parts(target: Target, machine: Machine, heads: Size, queries: Size, keys: Size) -> bool {
        const FEW_QUERIES: usize = 4;
        const MANY_KEYS: usize = 1024;
        target != Target::Host && queries <= FEW_QUERIES && heads <= machine.units && keys > MANY_KEYS
    }

    /// Whether a machine's matrix units take heads of these widths and this type.
    pub fn suits_units(target: Target, machine: Machine, widths: [usize; 2], element: ScalarType) -> bool {
        let fits = |tile: &QueryTile| machine.blocks_that_fit(tile.shared_bytes()) > 0;
        machine.has_matrix_units && Self::tiles(target, machine, widths, element).iter().any(fits)
    }

    fn tiles(target: Target, machine: Machine, widths: [usize; 2], element: ScalarType) -> Vec<QueryTile> {
        let is_half = matches!(element, ScalarType::F16 | ScalarType::BF16);
        let has_chunks = widths.iter().all(|width| width.is_multiple_of(CHUNK));
        if is_half && has_chunks && machine.has_kernels_for(target, element) {
            QueryTile::all(target, widths)
        } else {
            Vec::new()
        }
    }
}

impl Operation {
    /// `score` is what the softmax takes, as a term of the scaled product of a query and a key, unless it is just that.
    pub fn attend(mut self, attention: Attention, score: Option<Term>) -> Planned<Step> {
        let Attention { operands, key_width, value_width, rows, scale, last_seen, parts, may_round, undefined } =
            attention;
        if ![key_width, value_width].iter().all(|width| (1..=Attention::MAX_WIDTH).contains(width)) {
            return Err(format!("a head has to have 1 to {} elements", Attention::MAX_WIDTH));
        }
        let rank = self.domain.len();
        let key_axis = rank - 1;
        let factor = operands[1].element;
        let mut tiles = Attention::tiles(self.target, self.machine, [key_width, value_width], factor);
        tiles.retain(|_| may_round && operands[2].element == factor);
        let has_tiles = !tiles.is_empty();
        // The output comes first, and does not move along the keys.
        let scored = self.operands_in_memory().split_off(1);

        // A query is read and a result is written even if there are no keys.
        self.reaches[0].shape[key_axis] = Size::ONE;
        self.reach_along_head(0, value_width + usize::from(parts.is_some()));
        let widths = [key_width, key_width, value_width];
        let mut heads = vec![0];
        for ((operand, name), width) in operands.into_iter().zip(["QUERY", "KEY", "VALUE"]).zip(widths) {
            let index = self.add_operand(operand, &[]);
            let reach = self.reaches.len() - 1;
            if name == "QUERY" {
                self.reaches[reach].shape[key_axis] = Size::ONE;
            }
            self.reach_along_head(reach, width);
            self.define(&format!("{name}_OPERAND"), index);
            self.define(&format!("{name}_DATA"), format_args!("p{index}"));
            heads.push(index);
        }
        self.define("IS_CAUSAL", last_seen.is_some());
        self.define("KEY_PARTS", if parts.is_some() { Attention::PARTS } else { 1 });
        self.layouts.extend([last_seen, parts.map(Coordinate::of)].map(|axis| axis.unwrap_or_default().layout(rank)));
        self.define("FACTOR", factor.cpp_name());
        self.define("KEY_WIDTH", key_width);
        self.define("VALUE_WIDTH", value_width);
        self.define("IS_ONLY_SCALED", score.is_none() && scale.is_normal() && scale > 0.0);
        let is_zero = match undefined {
            Undefined::Nan if parts.is_none() => "false",
            Undefined::Zero if parts.is_none() => "!(total > 0)",
            _ => "(total == 0)",
        };
        self.define("IS_ZERO(total)", is_zero);
        let score = score.unwrap_or_else(|| self.result(ScalarType::F32));
        self.functions = match has_tiles {
            true => self.terms.print_finish_of_quads(score, ScalarType::F32),
            false => self.terms.print_finish(score, ScalarType::F32),
        };

        let ways: &[bool] = if scored.is_empty() { &[false] } else { &[false, true] };
        let tiled =
            ways.iter().flat_map(|&is_whole| tiles.iter().map(move |&tile| Family::AttendTiles { tile, is_whole }));
        let families = [Family::Attend].into_iter().chain(tiled);
        let template = Template {
            file: if has_tiles { embed!("strided/attention_tiles.cu") } else { embed!("strided/attention.cu") },
            families: families.collect(),
            rank: key_axis,
            block: Block::OWN,
            lanes: if has_tiles && !scored.is_empty() { vec![key_axis] } else { Vec::new() },
        };
        let batches = Vec::from_iter((0..key_axis).filter(|axis| !rows.contains(axis)));
        Ok(self.into_step(template, move |frame| {
            let spaces = [&batches[..], &rows, &[key_axis]].map(|axes| frame.space(axes));
            let mut values = frame.words(spaces.each_ref())?;
            values.push(vec![scale.to_bits()]);
            let [batches, rows] = [spaces[0].len(), spaces[1].len()];
            let is_whole = !scored.is_empty() && frame.has_whole_quads(key_axis, &scored);
            let (kernel, blocks) = match choose_tile(frame, &tiles, &spaces, &heads) {
                Some(index) => {
                    (1 + usize::from(is_whole) * tiles.len() + index, batches * rows.div_ceil(tiles[index].height))
                }
                None => (0, batches * rows),
            };
            Ok(Arguments { kernel, blocks, values })
        }))
    }

    /// Joins the results of an attention in parts. The domain has the axes of the queries, and then that of the parts.
    ///
    /// That is an attention too: the parts' results are its values, and the logarithms of their shares its scores.
    pub fn join_parts(mut self, parts: Operand, value_width: usize, undefined: Undefined) -> Planned<Step> {
        let layout = Layout { offset: parts.layout.offset + value_width, ..parts.layout.clone() };
        let shares = Operand { layout, ..parts.clone() };
        let score = self.load(shares.clone());
        let attention = Attention {
            operands: [shares.clone(), shares, parts],
            key_width: 1,
            value_width,
            rows: Vec::new(),
            scale: 1.0,
            last_seen: None,
            parts: None,
            may_round: false,
            undefined,
        };
        self.attend(attention, Some(score))
    }

    fn reach_along_head(&mut self, reach: usize, width: usize) {
        self.reaches[reach].shape.push(width.into());
        self.reaches[reach].layout.strides.push(Size::ONE);
    }
}

/// The largest of the `tiles` that fills the machine, if the `heads` of every operand start at whole chunks.
fn choose_tile(frame: &Frame<'_>, tiles: &[QueryTile], spaces: &[Space; 3], heads: &[usize]) -> Option<usize> {
    let is_aligned = |&operand: &usize| {
        let distances = spaces.iter().flat_map(|space| space.strides(operand)).chain([frame.layouts[operand].offset]);
        distances.into_iter().all(|distance| distance % CHUNK as i64 == 0)
    };
    (frame.machine.has_matrix_units && heads.iter().all(is_aligned)).then_some(())?;
    let [batches, rows] = [spaces[0].len(), spaces[1].len()];
    let fitting = || (0..tiles.len()).filter(|&index| frame.machine.blocks_that_fit(tiles[index].shared_bytes()) > 0);
    let fills = |&index: &usize| {
        let height = tiles[index].height;
        2 * rows > height && batches * rows.div_ceil(height) >= frame.machine.units
    };
    fitting().find(fills).or(fitting().next_back())
}

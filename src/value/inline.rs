//! Small arrays that are written on the command line, such as `[1,2,3]` and `[[1,2],[3,4]]`.

use anyhow::{Context, Result, bail, ensure};
use gpu::inspect::{Parts, TypeLayout};
use gpu::{Kind, Type};

use super::Element;
use crate::npy::{Array, Layout};
use crate::scalar;

/// As many axes as numpy allows.
const DEEPEST: usize = 64;
/// Far more than fit on a command line.
const MOST_MEMBERS: usize = 1 << 20;

enum Node<'a> {
    Number(&'a str),
    List(Vec<Node<'a>>),
}

/// Numbers fill an array of the shape that they are written in, or the members of structs in order.
pub(super) fn parse(text: &str, element: &Element<'_>) -> Result<Array> {
    let mut rest = text;
    let root = Node::parse(&mut rest, 0)?;
    ensure!(rest.is_empty(), "`{rest}` follows the end of the array");
    match element.ty.kind {
        Kind::Aggregate => structs(&root, element),
        Kind::Void | Kind::Unknown | Kind::Pointer => {
            bail!("the type of the numbers is not known, so give them as a .npy file")
        }
        _ => {
            let shape = root.shape()?;
            let numbers = root.numbers().into_iter().map(|number| scalar::parse(number, element.ty));
            let bytes = numbers.collect::<Result<Vec<_>>>()?.concat();
            Ok(Array { layout: Layout::of(element.ty, 0).reshaped(shape), bytes })
        }
    }
}

fn structs(root: &Node<'_>, element: &Element<'_>) -> Result<Array> {
    let mut members = Vec::new();
    let layout = element.layout().filter(|layout| list_scalars(layout, 0, &mut members).is_some());
    let layout =
        layout.with_context(|| format!("{} cannot be written as numbers; give a .npy file", element.name()))?;
    let size = layout.ty.size;
    let numbers = root.numbers();
    if members.is_empty() {
        ensure!(numbers.is_empty(), "{} has no members", layout.name);
        return Ok(Array { layout: Layout::of(layout.ty, 1), bytes: vec![0; size] });
    }
    let is_flat = matches!(root, Node::List(items) if items.iter().all(|item| matches!(item, Node::Number(_))));
    ensure!(
        if is_flat { numbers.len().is_multiple_of(members.len()) } else { root.is_grouped_by(members.len()) },
        "each {} takes {} numbers",
        layout.name,
        members.len()
    );

    let count = numbers.len() / members.len();
    let mut bytes = vec![0; count * size];
    for (item, numbers) in bytes.chunks_exact_mut(size).zip(numbers.chunks(members.len())) {
        for (&(offset, ty), number) in members.iter().zip(numbers) {
            item[offset..offset + ty.size].copy_from_slice(&scalar::parse(number, ty)?);
        }
    }
    // A vector is saved as rows of its numbers, and any other struct as rows of bytes.
    let first = members[0].1;
    let is_vector = members.len() * first.size == size
        && members.iter().all(|(_, ty)| (ty.kind, ty.size) == (first.kind, first.size));
    let layout = match is_vector {
        true => Layout::of(first, 0).reshaped(vec![count as u64, members.len() as u64]),
        false => Layout::of(layout.ty, count),
    };
    Ok(Array { layout, bytes })
}

/// Adds the offset and type of each scalar. Fails on a union, a bit-field or too many members.
fn list_scalars(layout: &TypeLayout, offset: usize, found: &mut Vec<(usize, Type)>) -> Option<()> {
    match &layout.parts {
        Parts::Scalar if found.len() == MOST_MEMBERS => None,
        Parts::Scalar => {
            found.push((offset, layout.ty));
            Some(())
        }
        Parts::Array(element, length) => {
            (0..*length).try_for_each(|index| list_scalars(element, offset + index * element.ty.size, found))
        }
        Parts::Struct(members) if members.iter().all(|member| !member.is_bit_field) => {
            members.iter().try_for_each(|member| list_scalars(&member.layout, offset + member.offset, found))
        }
        _ => None,
    }
}

impl<'a> Node<'a> {
    /// node = number | "[" (node ("," node)* ","?)? "]"
    fn parse(rest: &mut &'a str, depth: usize) -> Result<Self> {
        if !eat(rest, '[') {
            let (number, after) = rest.split_at(rest.find([',', '[', ']']).unwrap_or(rest.len()));
            ensure!(!after.is_empty() || depth == 0, "the array lacks a `]`; quote it if it has spaces");
            ensure!(!number.is_empty(), "a number is missing before `{after}`");
            *rest = after;
            return Ok(Self::Number(number.trim_end()));
        }
        ensure!(depth < DEEPEST, "the array nests deeper than the limit of {DEEPEST}");
        let mut items = Vec::new();
        while !eat(rest, ']') {
            items.push(Self::parse(rest, depth + 1)?);
            let is_separated = eat(rest, ',') || rest.starts_with(']') || rest.is_empty();
            ensure!(is_separated, "a comma is missing before `{rest}`");
        }
        Ok(Self::List(items))
    }

    fn numbers(&self) -> Vec<&'a str> {
        match self {
            Self::Number(number) => vec![number],
            Self::List(items) => items.iter().flat_map(Self::numbers).collect(),
        }
    }

    fn shape(&self) -> Result<Vec<u64>> {
        let Self::List(items) = self else { return Ok(Vec::new()) };
        let mut shapes = items.iter().map(Self::shape).collect::<Result<Vec<_>>>()?;
        shapes.dedup();
        ensure!(shapes.len() <= 1, "the rows of the array differ in length");
        Ok([vec![items.len() as u64], shapes.concat()].concat())
    }

    /// Whether each struct of `count` numbers has brackets of its own.
    fn is_grouped_by(&self, count: usize) -> bool {
        self.numbers().len() == count
            || matches!(self, Self::List(items) if items.iter().all(|item| item.is_grouped_by(count)))
    }
}

/// Steps over `mark`, if it comes next, and the spaces around it.
fn eat(rest: &mut &str, mark: char) -> bool {
    *rest = rest.trim_start();
    let Some(after) = rest.strip_prefix(mark) else { return false };
    *rest = after.trim_start();
    true
}

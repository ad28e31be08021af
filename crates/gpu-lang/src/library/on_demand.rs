//! The parts of the library that need no include, and are read only for a source that names something in them.
//!
//! So a kernel that uses none of them compiles no slower for their being there.

use rustc_hash::FxHashSet;

use crate::{Dialect, Token, TokenKind};

/// Each header, with the words that ask for it. A word may end in `*`, for all that start so, or in the bracket that
/// has to follow it.
const ON_DEMAND: &[(&str, &str)] = &[
    ("gpu/ptx/all.h", "asm __asm __asm__"),
    ("gpu/address_spaces.h", "__cvta_* __isShared"),
    ("gpu/atomic_builtins.h", "__nv_atomic_*"),
    ("gpu/extents.h", "cudaExtent cudaPos cudaPitchedPtr"),
    ("gpu/named_barriers.h", "__barrier_sync*"),
    ("gpu/libm/bessel.h", "j0( j1( jn( y0( y1( yn( j0f j1f jnf y0f y1f ynf cyl_bessel_i*"),
    ("gpu/rare_intrinsics.h", "__vi* __vabsss* __nv_bswap* fdivide syncthreads_* __prof_trigger"),
    ("gpu/textures.h", "cudaTextureObject_t cudaSurfaceObject_t CUtexObject CUsurfObject"),
    ("gpu/texture_references.h", "texture<"),
    (
        "gpu/rare_traits.h",
        "is_constructible* is_default_constructible* is_copy_* is_move_* is_assignable* rank< rank_v extent< extent_v \
        remove_all_extents* aligned_storage* to_underlying",
    ),
    ("tuple", "tuple_size*"),
];

/// The headers that the user's `tokens` ask for.
pub(crate) fn headers_wanted_by<'t>(
    tokens: impl Iterator<Item = &'t Token<'t>>,
    dialect: &Dialect,
) -> Vec<&'static str> {
    let mut uses = FxHashSet::default();
    let mut tokens = tokens.peekable();
    while let Some(token) = tokens.next() {
        if token.kind == TokenKind::Word {
            let bracket = tokens.peek().map(|next| next.text).filter(|text| matches!(*text, "(" | "<"));
            uses.insert((token.text, bracket.unwrap_or_default()));
        }
    }
    let is_used = |pattern: &str| match pattern.split_at(pattern.len() - 1) {
        (start, "*") => uses.iter().any(|(word, _)| word.starts_with(start)),
        (word, bracket @ ("(" | "<")) => uses.contains(&(word, bracket)),
        _ => ["", "(", "<"].iter().any(|bracket| uses.contains(&(pattern, bracket))),
    };
    let wanted = ON_DEMAND.iter().filter(|(_, patterns)| patterns.split_whitespace().any(is_used));
    wanted.map(|(header, _)| *header).filter(|header| super::find(header, dialect).is_some()).collect()
}

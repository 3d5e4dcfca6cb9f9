//! Decides what kind of section each thing goes in, whatever the object format.

use nilas_ir::{Data, Declaration, Linkage, Piece};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Contents {
    Code,
    ColdCode,
    ReadOnly,
    /// What a function's personality reads.
    CallSites,
    /// C strings at this alignment, which the linker may merge.
    Strings(u32),
    /// Constants of this size, which the linker may merge.
    Constants(u32),
    /// Read-only once the loader has filled in its addresses.
    Relocated,
    Writable,
    Zeroed,
    ThreadLocal,
    ThreadLocalZeroed,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Section<'a> {
    pub contents: Contents,
    pub name: SectionName<'a>,
    /// The signature of its COMDAT group.
    pub group: Option<&'a str>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum SectionName<'a> {
    /// The usual one for the contents.
    Standard,
    /// One apart for the symbol of this name, so that the linker can drop it.
    Own(&'a str),
    /// The module chose it.
    User(&'a str),
}

impl Section<'_> {
    pub const TEXT: Section<'static> = Section::standard(Contents::Code);

    pub const fn standard(contents: Contents) -> Section<'static> {
        Section { contents, name: SectionName::Standard, group: None }
    }

    /// Whether the two are one section of the object file.
    pub fn is_same(self, other: Section) -> bool {
        let is_named_alike = matches!(self.name, SectionName::User(_)) || self.contents == other.contents;
        is_named_alike && self.name == other.name && self.group == other.group
    }
}

impl Contents {
    /// For a function or a piece of data.
    pub fn of(declaration: &Declaration) -> Contents {
        let Some(data) = declaration.as_data() else {
            let is_cold = declaration.as_function().is_some_and(|info| info.effects.is_cold);
            return if is_cold { Contents::ColdCode } else { Contents::Code };
        };
        let has_addresses =
            data.pieces.iter().any(|piece| matches!(piece, Piece::Address { .. } | Piece::StackMaps));
        match data {
            Data { is_thread_local: true, .. } if is_zero(data) => Contents::ThreadLocalZeroed,
            Data { is_thread_local: true, .. } => Contents::ThreadLocal,
            Data { is_constant: false, .. } if is_zero(data) => Contents::Zeroed,
            Data { is_constant: false, .. } => Contents::Writable,
            _ if has_addresses => Contents::Relocated,
            _ => mergeable(declaration, data).unwrap_or(Contents::ReadOnly),
        }
    }

    pub fn is_mergeable(self) -> bool {
        matches!(self, Contents::Strings(_) | Contents::Constants(_))
    }
}

fn mergeable(declaration: &Declaration, data: &Data) -> Option<Contents> {
    let is_placed = declaration.section.is_some() || declaration.group.is_some();
    if !declaration.is_mergeable || !declaration.linkage.is_local() || is_placed {
        return None;
    }
    let characters = match &data.pieces[..] {
        [Piece::Bytes(bytes)] => bytes.strip_suffix(&[0]),
        [Piece::Bytes(bytes), Piece::Zeros(1)] => Some(&bytes[..]),
        [Piece::Zeros(1)] => Some(&[][..]),
        _ => None,
    };
    if characters.is_some_and(|characters| !characters.contains(&0)) {
        return Some(Contents::Strings(declaration.align));
    }
    let size = size_of(data);
    let is_literal = data.pieces.iter().all(|piece| matches!(piece, Piece::Bytes(_) | Piece::Zeros(_)));
    let fits = matches!(size, 4 | 8 | 16 | 32) && u64::from(declaration.align) <= size;
    (is_literal && fits).then_some(Contents::Constants(size as u32))
}

/// Whether the linker allocates it. Other symbols of that linkage are defined as weak ones.
pub(crate) fn is_common(declaration: &Declaration) -> bool {
    declaration.linkage == Linkage::Common
        && declaration.section.is_none()
        && declaration.group.is_none()
        && Contents::of(declaration) == Contents::Zeroed
}

pub(crate) fn is_zero(data: &Data) -> bool {
    data.pieces.iter().all(|piece| match piece {
        Piece::Zeros(_) => true,
        Piece::Bytes(bytes) => bytes.iter().all(|&byte| byte == 0),
        Piece::Address { .. } | Piece::Distance { .. } | Piece::StackMaps => false,
    })
}

pub(crate) fn size_of(data: &Data) -> u64 {
    data.pieces.iter().map(Piece::size).fold(0, u64::saturating_add)
}

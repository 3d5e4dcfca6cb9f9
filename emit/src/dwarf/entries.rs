//! The shapes of the entries in `.debug_info`, and their abbreviations.
//!
//! A shape has an abbreviation for each choice of optional attributes and children. So the table is the same
//! for every module, and threads need not agree on anything.

use super::chunk::{Chunk, Edge, Hole, Target};
use crate::ObjectFormat;
use gimli::constants::*;
use nilas_ir::debug::Line;

struct Row {
    tag: DwTag,
    has_children: bool,
    attributes: &'static [Attribute],
}

struct Attribute {
    name: DwAt,
    form: DwForm,
    is_optional: bool,
}

/// The value of an attribute, in the form that its shape gives.
#[derive(Clone, Copy)]
pub enum Attr<'a> {
    Absent,
    Present,
    Unsigned(u64),
    Signed(i64),
    Text(&'a str),
    /// The offset of an entry in the unit.
    Entry(u32),
    /// The address 0.
    Null,
    Hole(Hole),
    Expression(&'a Chunk),
}

macro_rules! shapes {
    ($($shape:ident $tag:ident $children:literal { $($name:ident $form:ident $($optional:literal)?),* })*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum Shape { $($shape),* }

        const ROWS: &[Row] = &[$(Row {
            tag: $tag,
            has_children: matches!($children, '+'),
            attributes: &[$(Attribute { name: $name, form: $form, is_optional: matches!([$($optional,)? '!'][0], '?') }),*],
        }),*];
    };
}

// `+` may have children, and `?` is optional. Those with `+` come first, to keep their codes in pairs.
shapes! {
    Block DW_TAG_lexical_block '+' { DW_AT_low_pc DW_FORM_addr, DW_AT_high_pc DW_FORM_data4 }
    ScatteredBlock DW_TAG_lexical_block '+' { DW_AT_ranges DW_FORM_sec_offset }
    Inlined DW_TAG_inlined_subroutine '+' {
        DW_AT_abstract_origin DW_FORM_ref4, DW_AT_call_file DW_FORM_udata, DW_AT_call_line DW_FORM_udata,
        DW_AT_call_column DW_FORM_udata, DW_AT_low_pc DW_FORM_addr, DW_AT_high_pc DW_FORM_data4
    }
    ScatteredInlined DW_TAG_inlined_subroutine '+' {
        DW_AT_abstract_origin DW_FORM_ref4, DW_AT_call_file DW_FORM_udata, DW_AT_call_line DW_FORM_udata,
        DW_AT_call_column DW_FORM_udata, DW_AT_ranges DW_FORM_sec_offset
    }
    Call DW_TAG_call_site '+' {
        DW_AT_call_return_pc DW_FORM_addr, DW_AT_call_origin DW_FORM_ref4 '?', DW_AT_call_target DW_FORM_exprloc '?',
        DW_AT_call_tail_call DW_FORM_flag_present '?'
    }
    Function DW_TAG_subprogram '+' {
        DW_AT_name DW_FORM_string, DW_AT_linkage_name DW_FORM_string '?', DW_AT_decl_file DW_FORM_udata,
        DW_AT_decl_line DW_FORM_udata, DW_AT_type DW_FORM_ref4 '?', DW_AT_external DW_FORM_flag_present '?',
        DW_AT_low_pc DW_FORM_addr, DW_AT_high_pc DW_FORM_data4, DW_AT_frame_base DW_FORM_exprloc,
        DW_AT_prototyped DW_FORM_flag_present, DW_AT_call_all_calls DW_FORM_flag_present
    }
    Struct DW_TAG_structure_type '+' { DW_AT_name DW_FORM_string '?', DW_AT_byte_size DW_FORM_udata }
    Union DW_TAG_union_type '+' { DW_AT_name DW_FORM_string '?', DW_AT_byte_size DW_FORM_udata }
    Array DW_TAG_array_type '+' { DW_AT_type DW_FORM_ref4 }
    Enum DW_TAG_enumeration_type '+' { DW_AT_name DW_FORM_string '?', DW_AT_byte_size DW_FORM_udata }
    Signature DW_TAG_subroutine_type '+' { DW_AT_type DW_FORM_ref4 '?', DW_AT_prototyped DW_FORM_flag_present }
    Namespace DW_TAG_namespace '+' { DW_AT_name DW_FORM_string '?' }
    Unit DW_TAG_compile_unit '+' {
        DW_AT_producer DW_FORM_string, DW_AT_language DW_FORM_udata, DW_AT_name DW_FORM_string,
        DW_AT_comp_dir DW_FORM_string '?', DW_AT_stmt_list DW_FORM_sec_offset, DW_AT_low_pc DW_FORM_addr,
        DW_AT_ranges DW_FORM_sec_offset
    }
    Variable DW_TAG_variable '-' {
        DW_AT_name DW_FORM_string '?', DW_AT_decl_file DW_FORM_udata, DW_AT_decl_line DW_FORM_udata,
        DW_AT_type DW_FORM_ref4, DW_AT_location DW_FORM_exprloc '?', DW_AT_location DW_FORM_sec_offset '?'
    }
    Parameter DW_TAG_formal_parameter '-' {
        DW_AT_name DW_FORM_string '?', DW_AT_decl_file DW_FORM_udata, DW_AT_decl_line DW_FORM_udata,
        DW_AT_type DW_FORM_ref4, DW_AT_location DW_FORM_exprloc '?', DW_AT_location DW_FORM_sec_offset '?'
    }
    Argument DW_TAG_call_site_parameter '-' { DW_AT_location DW_FORM_exprloc, DW_AT_call_value DW_FORM_exprloc }
    Member DW_TAG_member '-' { DW_AT_name DW_FORM_string '?', DW_AT_type DW_FORM_ref4, DW_AT_data_member_location DW_FORM_udata }
    External DW_TAG_variable '-' {
        DW_AT_name DW_FORM_string, DW_AT_decl_file DW_FORM_udata, DW_AT_decl_line DW_FORM_udata,
        DW_AT_type DW_FORM_ref4, DW_AT_location DW_FORM_exprloc, DW_AT_external DW_FORM_flag_present
    }
    Abstract DW_TAG_subprogram '-' {
        DW_AT_name DW_FORM_string, DW_AT_decl_file DW_FORM_udata, DW_AT_decl_line DW_FORM_udata,
        DW_AT_type DW_FORM_ref4 '?', DW_AT_inline DW_FORM_udata
    }
    Declaration DW_TAG_subprogram '-' {
        DW_AT_name DW_FORM_string, DW_AT_linkage_name DW_FORM_string, DW_AT_declaration DW_FORM_flag_present,
        DW_AT_external DW_FORM_flag_present
    }
    BitField DW_TAG_member '-' {
        DW_AT_name DW_FORM_string '?', DW_AT_type DW_FORM_ref4, DW_AT_data_bit_offset DW_FORM_udata, DW_AT_bit_size DW_FORM_udata
    }
    Inheritance DW_TAG_inheritance '-' { DW_AT_type DW_FORM_ref4, DW_AT_data_member_location DW_FORM_udata }
    Base DW_TAG_base_type '-' { DW_AT_name DW_FORM_string, DW_AT_encoding DW_FORM_udata, DW_AT_byte_size DW_FORM_udata }
    Pointer DW_TAG_pointer_type '-' { DW_AT_type DW_FORM_ref4 '?' }
    Reference DW_TAG_reference_type '-' { DW_AT_type DW_FORM_ref4 '?' }
    Const DW_TAG_const_type '-' { DW_AT_type DW_FORM_ref4 '?' }
    Volatile DW_TAG_volatile_type '-' { DW_AT_type DW_FORM_ref4 '?' }
    Typedef DW_TAG_typedef '-' { DW_AT_name DW_FORM_string, DW_AT_type DW_FORM_ref4 '?' }
    Opaque DW_TAG_structure_type '-' { DW_AT_name DW_FORM_string '?', DW_AT_declaration DW_FORM_flag_present }
    Dimension DW_TAG_subrange_type '-' { DW_AT_count DW_FORM_udata '?' }
    Enumerator DW_TAG_enumerator '-' { DW_AT_name DW_FORM_string, DW_AT_const_value DW_FORM_sdata }
    ParameterType DW_TAG_formal_parameter '-' { DW_AT_type DW_FORM_ref4 }
    // It always has children, and comes last so that other formats can leave it out.
    RelinkedUnit DW_TAG_compile_unit '+' {
        DW_AT_producer DW_FORM_string, DW_AT_language DW_FORM_udata, DW_AT_name DW_FORM_string,
        DW_AT_comp_dir DW_FORM_string '?', DW_AT_stmt_list DW_FORM_sec_offset, DW_AT_low_pc DW_FORM_addr,
        DW_AT_ranges DW_FORM_sec_offset, DW_AT_addr_base DW_FORM_sec_offset
    }
}

/// By shape: the code of the abbreviation with none of the optional attributes.
const FIRST_CODES: [u32; ROWS.len()] = {
    let (mut codes, mut row) = ([2; ROWS.len()], 1);
    while row < ROWS.len() {
        codes[row] = codes[row - 1] + ROWS[row - 1].choices();
        row += 1;
    }
    codes
};

impl Row {
    const fn choices(&self) -> u32 {
        let (mut choices, mut index) = (1 << self.has_children as u32, 0);
        while index < self.attributes.len() {
            choices <<= self.attributes[index].is_optional as u32;
            index += 1;
        }
        choices
    }
}

impl Chunk {
    /// Appends an entry, with a value for each attribute of its shape.
    #[inline]
    pub fn entry(&mut self, shape: Shape, values: &[Attr]) {
        let attributes = ROWS[shape as usize].attributes;
        debug_assert_eq!(attributes.len(), values.len());
        let optional = attributes.iter().zip(values).filter(|(attribute, _)| attribute.is_optional);
        let choice = optional
            .rev()
            .fold(0, |choice, (_, value)| choice << 1 | u32::from(!matches!(value, Attr::Absent)));
        let (start, has_children) = (self.bytes.len(), ROWS[shape as usize].has_children);
        self.unsigned(
            (FIRST_CODES[shape as usize] + if has_children { choice << 1 | 1 } else { choice }).into(),
        );
        for &value in values {
            match value {
                Attr::Absent | Attr::Present => {}
                Attr::Unsigned(number) => self.unsigned(number),
                Attr::Signed(number) => self.signed(number),
                Attr::Text(text) => self.string(text),
                Attr::Entry(offset) => self.bytes.extend(offset.to_le_bytes()),
                Attr::Null => self.bytes.extend([0; 8]),
                Attr::Hole(hole) => self.hole(hole),
                Attr::Expression(expression) => self.expression(expression),
            }
        }
        self.childless = has_children.then_some(start);
    }

    /// If the entry got none after all, it takes the other code of its pair.
    pub fn end_children(&mut self) {
        match self.childless.take() {
            Some(start) => self.bytes[start] &= !1,
            None => self.byte(0),
        }
    }
}

impl<'a> Attr<'a> {
    pub fn name(name: &'a str) -> Attr<'a> {
        if name.is_empty() { Attr::Absent } else { Attr::Text(name) }
    }

    pub fn flag(is_set: bool) -> Attr<'a> {
        if is_set { Attr::Present } else { Attr::Absent }
    }

    pub fn labelled(target: Target) -> Attr<'a> {
        Attr::Hole(Hole::Entry(target))
    }

    /// The file and the line.
    pub fn line(line: Option<Line>) -> [Attr<'a>; 2] {
        line.map_or([0, 0], |line| [line.file.as_u32(), line.number])
            .map(|number| Attr::Unsigned(number.into()))
    }

    /// `low_pc` and `high_pc`.
    pub fn bounds(start: Edge, end: Edge) -> [Attr<'a>; 2] {
        [Attr::Hole(Hole::Address(start)), Attr::Hole(Hole::Length(start, end))]
    }
}

/// The contents of `.debug_abbrev`.
pub fn abbreviations(format: ObjectFormat) -> Chunk {
    let count = if format.links_debug_sections() { Shape::RelinkedUnit as usize } else { ROWS.len() };
    let mut table = Chunk::default();
    for (row, first_code) in ROWS[..count].iter().zip(FIRST_CODES) {
        for choice in 0..row.choices() {
            table.unsigned((first_code + choice).into());
            table.unsigned(row.tag.0.into());
            let mut bits = (0..).map(|bit| choice >> bit & 1 != 0);
            table.byte((row.has_children && bits.next() == Some(true)).into());
            let mut chosen: Vec<_> =
                row.attributes.iter().filter(|it| !it.is_optional || bits.next() == Some(true)).collect();
            // No entry has two forms of one attribute, and no abbreviation may.
            chosen.dedup_by_key(|attribute| attribute.name);
            for attribute in chosen {
                table.unsigned(attribute.name.0.into());
                table.unsigned(attribute.form.0.into());
            }
            table.bytes.extend([0, 0]);
        }
    }
    table.byte(0);
    table
}

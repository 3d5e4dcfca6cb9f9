//! Attributes of functions, calls and parameters, and calling conventions.
//!
//! Each is honoured, known to be only a hint, or refused. An unknown keyword is an error.

use super::Unit;
use super::abi::{Arch, Manner};
use super::cursor::{Cursor, fail, refuse, show};
use super::refusals::{Obstacle, is_refused_keyword, obstacle, refuse_attribute};
use super::types::Types;
use nilas_ir::{Effects, Inline, Position, Region, Result, StackProtector};

#[derive(Clone, Copy, Default)]
pub struct FunctionAttributes {
    effects: Effects,
    will_return: bool,
    never_unwinds: bool,
    pub inline: Inline,
    pub frame_pointer: FramePointer,
    pub forbids_tail_calls: bool,
    /// Code built with `-O0` may count on its frames, and on its locals after a `longjmp`.
    pub is_unoptimised: bool,
    /// A call of the C library must stay a call.
    pub is_not_builtin: bool,
    pub stack_protector: Option<StackProtector>,
    /// An index into the unit's `feature_lists`.
    pub features: Option<u32>,
    /// The first attribute that a definition cannot be compiled with.
    pub refused: Option<Position>,
    /// The first that no call can be compiled with either.
    pub refused_in_calls: Option<Position>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub enum FramePointer {
    #[default]
    Optional,
    UnlessLeaf,
    Always,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Convention {
    C,
    Fast,
    Cold,
}

impl Convention {
    /// All are compiled as C's, which is right wherever nilas compiles both sides. This tells whether
    /// it is also right where llc compiles one.
    #[inline]
    pub fn is_as_in_llc(self, arch: Option<Arch>) -> bool {
        self == Convention::C
            || self == Convention::Fast && matches!(arch, Some(Arch::X86_64 | Arch::Aarch64))
    }
}

impl FunctionAttributes {
    pub fn effects(&self) -> Effects {
        let always_returns = self.will_return && self.never_unwinds && !self.effects.never_returns;
        Effects { always_returns, ..self.effects }
    }

    #[inline]
    fn merge(&mut self, other: FunctionAttributes) {
        *self = FunctionAttributes {
            effects: self.effects.and(other.effects),
            will_return: self.will_return || other.will_return,
            never_unwinds: self.never_unwinds || other.never_unwinds,
            inline: if self.inline == Inline::Auto { other.inline } else { self.inline },
            frame_pointer: self.frame_pointer.max(other.frame_pointer),
            forbids_tail_calls: self.forbids_tail_calls || other.forbids_tail_calls,
            stack_protector: self.stack_protector.max(other.stack_protector),
            features: self.features.or(other.features),
            is_unoptimised: self.is_unoptimised || other.is_unoptimised,
            is_not_builtin: self.is_not_builtin || other.is_not_builtin,
            refused: self.refused.or(other.refused),
            refused_in_calls: self.refused_in_calls.or(other.refused_in_calls),
        };
    }

    /// Reads one attribute that is written out, if one is here.
    pub fn eat(&mut self, cursor: &mut Cursor, feature_lists: &mut Vec<Vec<String>>) -> Result<bool> {
        if cursor.peek() == b'"' {
            return self.string(cursor, feature_lists).map(|()| true);
        }
        let (position, word) = (cursor.position(), cursor.peek_word());
        match word {
            b"memory" => {
                cursor.advance(word.len());
                return self.memory(cursor).map(|()| true);
            }
            b"cold" => self.effects.is_cold = true,
            b"noreturn" => self.effects.never_returns = true,
            b"returns_twice" => self.effects.returns_twice = true,
            b"willreturn" => self.will_return = true,
            b"ssp" | b"sspstrong" => {
                self.stack_protector = self.stack_protector.or(Some(StackProtector::WhenExposed))
            }
            b"sspreq" => self.stack_protector = Some(StackProtector::Always),
            b"nounwind" => self.never_unwinds = true,
            b"noinline" => self.inline = Inline::Never,
            b"optnone" => (self.inline, self.is_unoptimised) = (Inline::Never, true),
            b"nobuiltin" => self.is_not_builtin = true,
            b"alwaysinline" => self.inline = Inline::Always,
            b"inlinehint" if self.inline == Inline::Auto => self.inline = Inline::Hint,
            b"readnone" => self.limit(Region::Nothing, Region::Nothing),
            b"readonly" => self.limit(Region::Everything, Region::Nothing),
            b"writeonly" => self.limit(Region::Nothing, Region::Everything),
            b"argmemonly" | b"inaccessiblemem_or_argmemonly" => {
                self.limit(Region::Arguments, Region::Arguments)
            }
            b"inaccessiblememonly" => self.limit(Region::Private, Region::Private),
            _ if is_refused_keyword(word) => self.refused = self.refused.or(Some(position)),
            _ if is_function_hint(word) => {}
            _ => return Ok(false),
        }
        cursor.advance(word.len());
        if cursor.peek() == b'(' {
            cursor.skip_group(b"()")?;
        } else if cursor.eat(b'=') {
            cursor.number()?;
        }
        Ok(true)
    }

    fn limit(&mut self, reads: Region, writes: Region) {
        self.effects = self.effects.and(Effects { reads, writes, ..Effects::default() });
    }

    fn memory(&mut self, cursor: &mut Cursor) -> Result<()> {
        // A location that is listed can only differ from the default by less than the default covers.
        let (mut reads, mut writes) = (Region::Nothing, Region::Nothing);
        let widen = |region: &mut Region, to: Region| {
            if matches!((*region, to), (Region::Nothing, _) | (Region::Private, _) | (_, Region::Everything))
            {
                *region = to;
            }
        };
        cursor.expect(b'(')?;
        let mut index = 0;
        while cursor.has_element(index, b')')? {
            let mut past = *cursor;
            let location = past.word();
            let region = match location {
                b"argmem" => Region::Arguments,
                b"inaccessiblemem" | b"target_mem0" | b"target_mem1" => Region::Private,
                _ => Region::Everything,
            };
            if past.eat(b':') {
                *cursor = past;
            }
            let start = *cursor;
            match cursor.word() {
                b"none" => {}
                b"read" => widen(&mut reads, region),
                b"write" => widen(&mut writes, region),
                b"readwrite" => [&mut reads, &mut writes].into_iter().for_each(|each| widen(each, region)),
                _ => return start.expected("`none`, `read`, `write` or `readwrite`"),
            }
            index += 1;
        }
        self.limit(reads, writes);
        Ok(())
    }

    fn string(&mut self, cursor: &mut Cursor, feature_lists: &mut Vec<Vec<String>>) -> Result<()> {
        let position = cursor.position();
        let key = cursor.raw_string()?;
        let value = if cursor.eat(b'=') { cursor.raw_string()? } else { "" };
        match key {
            "frame-pointer" if value.starts_with("non-leaf") => self.frame_pointer = FramePointer::UnlessLeaf,
            "frame-pointer" if value != "none" => self.frame_pointer = FramePointer::Always,
            "disable-tail-calls" => self.forbids_tail_calls = value == "true",
            "target-features" => {
                let enabled = value.split(',').filter_map(|feature| feature.strip_prefix('+'));
                self.features = Some(feature_lists.len() as u32);
                feature_lists.push(enabled.map(String::from).collect());
            }
            _ => {}
        }
        if let Some(obstacle) = obstacle(key, value) {
            self.refused.get_or_insert(position);
            if obstacle == Obstacle::ToCalls {
                self.refused_in_calls.get_or_insert(position);
            }
        }
        Ok(())
    }
}

#[rustfmt::skip]
fn is_function_hint(word: &[u8]) -> bool {
    matches!(word, b"allockind" | b"allocsize" | b"builtin" | b"convergent" | b"disable_sanitizer_instrumentation"
        | b"hot" | b"inlinehint" | b"jumptable" | b"minsize" | b"mustprogress" | b"nocallback"
        | b"coro_elide_safe" | b"coro_only_destroy_when_complete"
        | b"nocf_check" | b"nocreateundeforpoison" | b"nodivergencesource" | b"noduplicate" | b"nofree"
        | b"nomerge" | b"nonlazybind" | b"nooutline" | b"noprofile" | b"norecurse"
        | b"nossp" | b"nosanitize_bounds" | b"nosanitize_coverage" | b"nosync" | b"null_pointer_is_valid" | b"optdebug"
        | b"optforfuzzing" | b"optsize" | b"sanitize_address" | b"sanitize_alloc_token" | b"sanitize_hwaddress"
        | b"sanitize_memory" | b"sanitize_numerical_stability" | b"sanitize_realtime"
        | b"sanitize_realtime_blocking" | b"sanitize_thread" | b"sanitize_type" | b"skipprofile"
        | b"speculatable" | b"strictfp" | b"uwtable" | b"vscale_range")
}

impl<'a> Unit<'a> {
    /// Reads a reference to an attribute group, if one is here.
    #[inline(always)]
    pub(super) fn eat_attribute_group(&self, cursor: &mut Cursor<'a>, into: &mut FunctionAttributes) -> bool {
        let Some(number) = (cursor.peek() == b'#').then(|| cursor.eat_digits(1)).flatten() else {
            return false;
        };
        // As in LLVM, a group that is not defined is empty.
        into.merge(self.attribute_groups.get(super::names::Name::Number(number)).unwrap_or_default());
        true
    }
}

impl<'a> Cursor<'a> {
    #[inline]
    pub fn convention(&mut self) -> Result<Convention> {
        if self.is_at_plain_type() {
            return Ok(Convention::C);
        }
        let word = self.peek_word();
        let convention = match word {
            b"ccc" | b"x86_64_sysvcc" => Convention::C,
            b"fastcc" => Convention::Fast,
            b"coldcc" => Convention::Cold,
            [.., b'c', b'c'] | [b'c', b'c', ..] | b"aarch64_vector_pcs" | b"aarch64_sve_vector_pcs" => {
                return refuse(self.position(), format_args!("the calling convention `{}`", show(word)));
            }
            _ => return Ok(Convention::C),
        };
        self.advance(word.len());
        Ok(convention)
    }

    /// Reads the attributes of a parameter or a result.
    #[inline(always)]
    pub fn manner(&mut self, types: &mut Types<'a>) -> Result<Manner> {
        self.eat_printed("noundef ");
        self.eat_printed("nonnull ");
        if matches!(self.peek(), b'a'..=b'z' | b'"') && !self.is_at_plain_type() {
            self.any_manner(types)
        } else {
            Ok(Manner::Plain)
        }
    }

    fn any_manner(&mut self, types: &mut Types<'a>) -> Result<Manner> {
        let (mut manner, mut stated_align) = (Manner::Plain, None);
        loop {
            let (start, word) = (*self, self.word());
            match word {
                b"signext" => manner = Manner::SignExtend,
                b"zeroext" => manner = Manner::ZeroExtend,
                b"byval" => manner = self.stack_copy(types)?,
                b"align" if self.peek() != b'(' => stated_align = Some(self.claimed_alignment()?),
                b"align" | b"alignstack" => {
                    self.expect(b'(')?;
                    let align_log2 = self.alignment()?;
                    self.expect(b')')?;
                    stated_align = Some(align_log2);
                    if word == b"alignstack" && manner == Manner::Plain {
                        manner = Manner::StackAligned { align_log2 };
                    }
                }
                b"inreg" | b"nest" | b"inalloca" | b"preallocated" | b"swiftself" | b"swiftasync"
                | b"swifterror" => {
                    return refuse_attribute(start);
                }
                b"" if self.peek() == b'"' => FunctionAttributes::default().string(self, &mut Vec::new())?,
                _ if word == b"sret" || is_parameter_hint(word) => {
                    manner = if word == b"sret" { Manner::ResultPointer } else { manner };
                    if self.peek() == b'(' {
                        self.skip_group(b"()")?;
                    }
                }
                _ => {
                    *self = start;
                    break;
                }
            }
        }
        if let (Manner::StackCopy { align_log2, .. }, Some(stated)) = (&mut manner, stated_align) {
            *align_log2 = stated;
        }
        Ok(manner)
    }

    fn stack_copy(&mut self, types: &mut Types<'a>) -> Result<Manner> {
        let position = self.position();
        self.expect(b'(')?;
        let layout = types.parse_sized(self)?;
        self.expect(b')')?;
        if layout.size >= 1 << 31 {
            return fail(position, "an argument that is passed by value must be smaller than 2 GiB");
        }
        Ok(Manner::StackCopy { size: layout.size as u32, align_log2: layout.align.trailing_zeros() as u8 })
    }
}

#[rustfmt::skip]
fn is_parameter_hint(word: &[u8]) -> bool {
    matches!(word, b"allocalign" | b"allocptr" | b"byref" | b"captures" | b"dead_on_return" | b"dead_on_unwind"
        | b"dereferenceable" | b"dereferenceable_or_null" | b"elementtype" | b"immarg" | b"initializes"
        | b"noalias" | b"nocapture" | b"noext" | b"nofpclass" | b"nofree" | b"nonnull" | b"noundef" | b"range"
        | b"readnone" | b"readonly" | b"returned" | b"writable" | b"writeonly")
}

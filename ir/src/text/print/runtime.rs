//! Prints registers, stack maps, conventions and heaps, and the attributes that refer to them.

use super::names::Namespace;
use super::{Printer, commas, displacement};
use crate::{
    Cell, Convention, Heap, MapField, MapGroup, MapItem, Preserved, Quantity, Register, Runtime, Safepoint,
    Signature, Type,
};
use cranelift_entity::EntityRef;
use std::fmt::{Display, Formatter, Result, from_fn};

pub struct RuntimeNames {
    registers: Vec<String>,
    stack_maps: Vec<String>,
    conventions: Vec<String>,
    pub heaps: Vec<String>,
}

impl RuntimeNames {
    pub fn new(runtime: &Runtime) -> RuntimeNames {
        fn distinct<'n>(wishes: impl Iterator<Item = &'n String>) -> Vec<String> {
            let mut names = Namespace::reserving(["all", "none"]);
            wishes.map(|wish| names.word(wish)).collect()
        }
        RuntimeNames {
            registers: distinct(runtime.registers.values().map(|register| &register.name)),
            stack_maps: distinct(runtime.stack_maps.values().map(|map| &map.name)),
            conventions: distinct(runtime.conventions.values().map(|convention| &convention.name)),
            heaps: distinct(runtime.heaps.values().map(|heap| &heap.name)),
        }
    }
}

impl Printer<'_> {
    pub(super) fn runtime(&self, out: &mut Formatter) -> Result {
        let (runtime, names) = (&self.module.runtime, &self.runtime_names);
        if runtime.links_frames {
            writeln!(out, "frame_pointers")?;
        }
        if runtime.forbids_runtime_calls {
            writeln!(out, "no_runtime_calls")?;
        }
        if runtime.non_pointer != 0 {
            writeln!(out, "non_pointer {}", runtime.non_pointer)?;
        }
        for (register, name) in runtime.registers.values().zip(&names.registers) {
            if register.choices != std::slice::from_ref(name) {
                writeln!(out, "register {name} = {}", register.choices.join(" | "))?;
            }
        }
        for (map, name) in runtime.stack_maps.values().zip(&names.stack_maps) {
            writeln!(out, "stack_map {name} {{")?;
            map.fields.iter().try_for_each(|field| self.map_field(out, field))?;
            writeln!(out, "}}")?;
        }
        for (convention, name) in runtime.conventions.values().zip(&names.conventions) {
            writeln!(out, "convention {name} {{")?;
            self.convention_lines(out, convention)?;
            writeln!(out, "}}")?;
        }
        for (heap, name) in runtime.heaps.values().zip(&names.heaps) {
            let Heap { pointer, limit, refill, offset, merged_bytes, .. } = *heap;
            writeln!(out, "heap {name} {{\n    pointer {}", self.register(pointer))?;
            writeln!(out, "    limit {}\n    refill {}", self.cell(limit), self.symbol(refill))?;
            writeln!(out, "    offset {offset}\n    merge {merged_bytes}\n}}")?;
        }
        Ok(())
    }

    fn convention_lines(&self, out: &mut Formatter, convention: &Convention) -> Result {
        let preserved = if let Preserved::Only(list) = &convention.preserved { Some(list) } else { None };
        let lists = [
            ("arguments", convention.arguments.as_ref()),
            ("results", convention.results.as_ref()),
            ("preserves", preserved),
            ("pinned", Some(&convention.pinned).filter(|pinned| !pinned.is_empty())),
        ];
        for (word, list) in lists {
            list.map_or(Ok(()), |list| writeln!(out, "    {word} {}", self.registers(list)))?;
        }
        if convention.preserved == Preserved::All {
            writeln!(out, "    preserves all")?;
        }
        if let Some(map) = convention.safepoint {
            let depth = if convention.is_shallow { " shallow" } else { "" };
            writeln!(out, "    safepoint {}{depth}", self.runtime_names.stack_maps[map.index()])?;
        }
        if convention.has_frame_pointer {
            writeln!(out, "    frame_pointer")?;
        }
        if let Some(check) = convention.stack_check {
            let (limit, grow) = (self.cell(check.limit), self.symbol(check.grow));
            writeln!(
                out,
                "    stack_check {limit}, margin {}, leaf {}, grow {grow}",
                check.margin, check.leaf_bytes
            )?;
        }
        convention.stack.map_or(Ok(()), |cell| writeln!(out, "    stack {}", self.cell(cell)))
    }

    fn map_field(&self, out: &mut Formatter, field: &MapField) -> Result {
        let (group, items) = match field {
            MapField::Item(item) => return writeln!(out, "    {}", map_item(*item)),
            MapField::Each(group, items) => (group, items),
        };
        match group {
            MapGroup::Slots => writeln!(out, "    each slot {{")?,
            MapGroup::Objects => writeln!(out, "    each object {{")?,
            MapGroup::Registers(list) => writeln!(out, "    each register({}) {{", self.registers(list))?,
        }
        items.iter().try_for_each(|&item| writeln!(out, "        {}", map_item(item)))?;
        writeln!(out, "    }}")
    }

    pub(super) fn register(&self, register: Register) -> &str {
        &self.runtime_names.registers[register.index()]
    }

    fn registers(&self, list: &[Register]) -> impl Display {
        from_fn(move |out| match list {
            [] => out.write_str("none"),
            _ => commas(list.iter().map(|&register| self.register(register))).fmt(out),
        })
    }

    fn cell(&self, cell: Cell) -> impl Display {
        from_fn(move |out| write!(out, "[{}{}]", self.register(cell.base), displacement(cell.offset.into())))
    }

    pub(super) fn convention(&self, out: &mut Formatter, signature: &Signature) -> Result {
        let name = signature.convention.map(|id| &self.runtime_names.conventions[id.index()]);
        name.map_or(Ok(()), |name| write!(out, " convention {name}"))
    }

    pub(super) fn safepoint(&self, out: &mut Formatter, safepoint: &Safepoint) -> Result {
        if let Some(map) = safepoint.map {
            write!(out, " map {}", self.runtime_names.stack_maps[map.index()])?;
        }
        safepoint.note.map_or(Ok(()), |note| write!(out, " note {}", self.symbol(note)))
    }
}

fn map_item(item: MapItem) -> impl Display {
    from_fn(move |out| match item {
        MapItem::Align(bytes) => write!(out, "align {bytes}"),
        MapItem::Address { ty: Type::PTR, of } => write!(out, "ptr {}", <&str>::from(of)),
        MapItem::Address { ty, of } => write!(out, "{ty} {} - here", <&str>::from(of)),
        MapItem::Number { ty, quantity: Quantity::Zero, plus, .. } => write!(out, "{ty} {plus}"),
        MapItem::Number { ty, quantity, times, per, plus } => {
            write!(out, "{ty} {}", <&str>::from(quantity))?;
            for (operator, factor) in
                [('*', times), ('/', per)].into_iter().filter(|&(_, factor)| factor != 1)
            {
                write!(out, " {operator} {factor}")?;
            }
            displacement(plus).fmt(out)
        }
    })
}

//! Prints the calls that are safepoints or change stacks, and gathers the table of stack maps.

use crate::data::{align, integer_directive};
use crate::{Assembly, LocalLabel, Printer};
use nilas_ir::{MapAddress, MapField, MapGroup, MapItem, Quantity, Symbol, Type};
use nilas_isa::{MachineInst, Safepoint, Site, Text, put};
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

/// The entries so far, by function, so that their order does not depend on the threads.
#[derive(Default)]
pub(crate) struct Table(Mutex<BTreeMap<Symbol, Vec<Text>>>);

impl Table {
    pub fn print(&self, text: &mut Text) {
        let functions = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        put!(*text, integer_directive(8), functions.values().map(Vec::len).sum::<usize>() as u64, '\n');
        functions.values().flatten().for_each(|entry| put!(*text, entry.0.as_str()));
    }
}

impl Assembly<'_> {
    pub(crate) fn call_at_site(&self, printer: &mut Printer, call: &MachineInst, site: &Site) {
        match site {
            Site::OtherStack(stack) => {
                self.syntax.enter_stack(printer, stack);
                self.syntax.instruction(printer, call);
                self.syntax.leave_stack(printer, stack);
            }
            Site::Safepoint(safepoint) => {
                self.syntax.instruction(printer, call);
                let return_address = printer.fresh_label();
                printer.define(return_address);
                let frame_size = self.syntax.frame_size(printer);
                let frame_pointer =
                    printer.code.frame.has_frame_pointer.then(|| self.syntax.frame_pointer_offset(printer));
                let mut entry = Entry {
                    assembly: self,
                    safepoint,
                    return_address,
                    frame_size,
                    frame_pointer,
                    text: Text::default(),
                };
                if let Err(fault) = entry.fields(printer) {
                    printer.fail(call.position, fault);
                }
                let mut functions = self.stack_maps.0.lock().unwrap_or_else(PoisonError::into_inner);
                functions.entry(printer.function).or_default().push(entry.text);
            }
        }
    }
}

struct Entry<'a> {
    assembly: &'a Assembly<'a>,
    safepoint: &'a Safepoint,
    return_address: LocalLabel,
    frame_size: i64,
    frame_pointer: Option<i64>,
    text: Text,
}

/// A slot, a register or an object; or the safepoint itself.
#[derive(Clone, Copy)]
struct Member {
    /// Its offset, index or size.
    number: i64,
    note: Option<Symbol>,
}

impl Entry<'_> {
    fn fields(&mut self, printer: &Printer) -> Result<(), String> {
        let (assembly, safepoint) = (self.assembly, self.safepoint);
        let map = &assembly.module.runtime.stack_maps[safepoint.map];
        let member = |number| Member { number, note: safepoint.note };
        for field in &map.fields {
            let (members, items): (Vec<Member>, _) = match field {
                MapField::Item(item) => {
                    self.item(*item, member(0))?;
                    continue;
                }
                MapField::Each(MapGroup::Slots, items) => {
                    let offsets =
                        safepoint.slots.iter().map(|&slot| assembly.syntax.slot_offset(printer, slot));
                    (offsets.map(member).collect(), items)
                }
                MapField::Each(MapGroup::Registers(_), items) => {
                    let roots = (0..)
                        .zip(safepoint.mapped.iter())
                        .filter(|&(_, &reg)| safepoint.registers.contains(reg));
                    (roots.map(|(index, _)| member(index)).collect(), items)
                }
                MapField::Each(MapGroup::Objects, items) => {
                    let objects = safepoint.objects.iter();
                    (
                        objects
                            .map(|object| Member { number: object.size.into(), note: object.note })
                            .collect(),
                        items,
                    )
                }
            };
            members
                .into_iter()
                .try_for_each(|member| items.iter().try_for_each(|&item| self.item(item, member)))?;
        }
        Ok(())
    }

    fn item(&mut self, item: MapItem, member: Member) -> Result<(), String> {
        match item {
            MapItem::Align(bytes) => align(&mut self.text, bytes),
            MapItem::Address { ty, of } => {
                put!(self.text, integer_directive(ty.bytes() as u8));
                let from = if ty == Type::PTR { "\n" } else { "-.\n" };
                match (of, member.note) {
                    (MapAddress::ReturnAddress, _) => put!(self.text, self.return_address, from),
                    (MapAddress::Note, Some(note)) => {
                        put!(self.text, self.assembly.names.mention(note), from)
                    }
                    (MapAddress::Note, None) => put!(self.text, "0\n"),
                }
            }
            MapItem::Number { ty, quantity, times, per, plus } => {
                let scaled =
                    i128::from(self.quantity(quantity, member)?) * i128::from(times) / i128::from(per);
                let (number, least) = (scaled + i128::from(plus), -1 << (ty.bits() - 1));
                if !(least..=ty.mask() as i128).contains(&number) {
                    let name = <&str>::from(quantity);
                    return Err(format!(
                        "the stack map of this call cannot hold {number}, from `{name}`, in an `{ty}`"
                    ));
                }
                put!(self.text, integer_directive(ty.bytes() as u8), number as i64, '\n');
            }
        }
        Ok(())
    }

    fn quantity(&self, quantity: Quantity, member: Member) -> Result<i64, &'static str> {
        let (slots, registers) =
            (self.safepoint.slots.len() as i64, i64::from(self.safepoint.registers.len()));
        Ok(match quantity {
            Quantity::FramePointer => {
                self.frame_pointer.ok_or("the stack map of this call needs a frame pointer")?
            }
            Quantity::LinkOffset => self.assembly.syntax.link_offset(),
            Quantity::Zero => 0,
            Quantity::FrameSize => self.frame_size,
            Quantity::Slots => slots,
            Quantity::Registers => registers,
            Quantity::Roots => slots + registers,
            Quantity::Objects => self.safepoint.objects.len() as i64,
            Quantity::Offset | Quantity::Index | Quantity::Size => member.number,
        })
    }
}

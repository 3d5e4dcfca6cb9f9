//! Gives every machine instruction a place in the source, also those that stand for nothing there.

use crate::layout::SharedTail;
use cranelift_entity::EntityRef;
use nilas_ir::debug::{LetId, Location, Source, Trail};
use nilas_isa::{BlockId, Code, Opcode, ValueMap};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
pub struct Site {
    pub location: Location,
    pub lets: Option<LetId>,
    /// A breakpoint on its line may go here.
    pub is_statement: bool,
}

pub struct Sites {
    /// By instruction.
    all: Vec<Site>,
    /// The function's own line.
    pub start: Site,
    /// The first instruction of the function's body, if the entry block has one.
    pub body_start: Option<u32>,
    /// For an instruction that several blocks share, the ones that it stands in for.
    rivals: FxHashMap<u32, Vec<u32>>,
}

impl Sites {
    pub fn new(source: &Source, trail: &Trail, code: &Code, values: &ValueMap) -> Sites {
        let line = source.scopes[trail.scope].line.expect("a source function has a line");
        let start = Site {
            location: Location { line, scope: trail.scope, frame: None },
            lets: None,
            is_statement: true,
        };
        let mut sites = Sites {
            all: vec![start; code.insts.len()],
            start,
            body_start: None,
            rivals: FxHashMap::default(),
        };
        // What each block gets if it has no location of its own. Blocks follow a predecessor, nearly always.
        let mut inherited = vec![None; code.blocks.len()];
        inherited[0] = Some(start);
        for block in code.blocks.keys() {
            let before = inherited[block.index()].unwrap_or(Site { is_statement: false, ..start });
            let last = sites.fill(trail, code, values, block, before);
            for edge in code.edges_of(block) {
                inherited[edge.target.index()].get_or_insert(Site { is_statement: false, ..last });
            }
        }
        sites
    }

    /// Gives the site at the block's end.
    fn fill(&mut self, trail: &Trail, code: &Code, values: &ValueMap, block: BlockId, before: Site) -> Site {
        let insts = code.blocks[block].insts.range();
        let exit = values.exits.get(block.index()).and_then(|&position| trail.point(position));
        let own = |index: usize| trail.point(code.insts[index].position);
        // Moves and spills belong to what follows them.
        let mut lets = exit.map_or(before.lets, |exit| exit.lets);
        let end_lets = lets;
        for index in insts.clone().rev() {
            lets = own(index).map_or(lets, |point| point.lets);
            self.all[index].lets = lets;
        }
        let located = |index: usize| own(index).and_then(|point| point.location);
        let exit_location = exit.and_then(|exit| exit.location);
        let first = insts.clone().find(|&index| located(index).is_some());
        let last = insts.clone().rfind(|&index| own(index).is_some());
        // At `-O0` a block starts by storing its parameters in their homes. A stop there would show old values.
        let is_home_store = |index: usize| code.insts[index].position == Trail::PARAMETER_STORE;
        let stores_params = block != BlockId::ENTRY && insts.clone().any(is_home_store);
        let mut site = before;
        if block == BlockId::ENTRY {
            let is_body =
                |&index: &usize| !matches!(code.insts[index].opcode, Opcode::ENTRY | Opcode::PROLOGUE);
            self.body_start = first.or(insts.clone().last().filter(is_body)).map(|index| index as u32);
        } else if let Some(location) = first.map_or(exit_location, located) {
            site = Site { location, is_statement: !stores_params, ..site };
        }
        for index in insts {
            let is_trailing = last.map_or(!stores_params, |last| index > last)
                && (block != BlockId::ENTRY || self.body_start.is_some_and(|start| index as u32 >= start));
            if let Some(location) = located(index).or(exit_location.filter(|_| is_trailing)) {
                site = Site { location, is_statement: true, ..site };
            }
            self.all[index] = Site { lets: self.all[index].lets, ..site };
        }
        Site { location: exit_location.unwrap_or(site.location), lets: end_lets, ..site }
    }

    pub fn note_shared(&mut self, tails: &[SharedTail]) {
        for tail in tails {
            for (kept, dropped) in (tail.kept..).zip(tail.dropped.start..tail.dropped.end) {
                let inherited = self.rivals.remove(&dropped).unwrap_or_default();
                self.rivals.entry(kept).or_default().extend(inherited.into_iter().chain([dropped]));
            }
        }
    }

    #[inline]
    pub fn of(&self, inst: u32) -> Site {
        self.all[inst as usize]
    }

    #[inline]
    pub fn rivals(&self, inst: u32) -> &[u32] {
        self.rivals.get(&inst).map_or(&[], |rivals| rivals)
    }
}

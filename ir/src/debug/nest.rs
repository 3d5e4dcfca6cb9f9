//! Gives each variable a block that is just the code in which it is bound, for a front end that has
//! no scopes of its own.

use super::{BindingId, Provenance, ScopeId, Source, Trail};
use cranelift_entity::EntityRef;

/// Debuggers walk blocks by recursion, so further variables share the innermost.
const MAX_DEPTH: u32 = 200;

impl Trail {
    /// Every location and local variable must be in the function's own scope, and in no inlined frame.
    pub fn nest_scopes(&mut self, source: &mut Source) {
        let lets: Vec<_> = self.lets.all().copied().collect();
        // The lets inside one follow it, up to its end.
        let mut ends: Vec<usize> = (1..=lets.len()).collect();
        let mut lasts = vec![0; self.bindings.len()];
        for (index, it) in lets.iter().enumerate().rev() {
            it.outer.inspect(|outer| ends[outer.index()] = ends[outer.index()].max(ends[index]));
            lasts[it.key as usize] = lasts[it.key as usize].max(index);
        }
        let mut is_met = vec![false; self.bindings.len()];
        let mut scopes: Vec<(ScopeId, u32)> = Vec::with_capacity(lets.len());
        for (index, it) in lets.iter().enumerate() {
            let (mut scope, mut depth) = it.outer.map_or((self.scope, 0), |outer| scopes[outer.index()]);
            let variable = self.binding(BindingId::from_u32(it.key)).variable;
            let holds_all = !std::mem::replace(&mut is_met[it.key as usize], true)
                && lasts[it.key as usize] < ends[index];
            if let Provenance { parameter: None, line: Some(line), .. } = source.variables[variable]
                && holds_all
            {
                if depth < MAX_DEPTH {
                    (scope, depth) = (source.add_block(scope, line), depth + 1);
                }
                source.variables[variable].scope = Some(scope);
            }
            scopes.push((scope, depth));
        }
        for point in &mut self.points {
            if let (Some(location), Some(innermost)) = (&mut point.location, point.lets) {
                location.scope = scopes[innermost.index()].0;
            }
        }
    }
}

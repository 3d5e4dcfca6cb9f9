//! Gives each symbol of a module an address, and its data their first contents.

use crate::datum::Datum;
use crate::memory::{Memory, Origin};
use crate::stop::{Result, Stop};
use nilas_ir::{Label, Linkage, Module, Piece, Place, Symbol, SymbolKind};
use std::collections::HashMap;

pub struct Image {
    /// By symbol. A weak import is null.
    addresses: Vec<u64>,
    /// What each resolver chose.
    choices: HashMap<Symbol, u64>,
}

impl Image {
    pub fn load(module: &Module, memory: &mut Memory) -> Result<Image> {
        let place =
            |symbol| allocate(module, symbol, memory).map_err(|stop| stop.at(module[symbol].position));
        let addresses = module.symbols().map(place).collect::<Result<_>>()?;
        let mut image = Image { addresses, choices: HashMap::new() };
        for symbol in module.symbols() {
            image.addresses[symbol.as_u32() as usize] = image.follow_aliases(module, symbol)?;
        }
        for symbol in module.symbols() {
            let Some(data) = module[symbol].as_data().filter(|data| !data.pieces.is_empty()) else {
                continue;
            };
            let mut address = image.address(symbol);
            for piece in &data.pieces {
                image.write(piece, address, memory)?;
                address += size(piece);
            }
            if data.is_constant {
                memory.seal(image.address(symbol));
            }
        }
        Ok(image)
    }

    pub fn address(&self, symbol: Symbol) -> u64 {
        self.addresses[symbol.as_u32() as usize]
    }

    /// Labels lie in the gap after their function.
    pub fn label_address(&self, label: Label) -> u64 {
        self.address(label.function) + 1 + u64::from(label.number)
    }

    pub fn resolve(&mut self, symbol: Symbol, choice: u64) {
        self.choices.insert(symbol, choice);
    }

    /// The function that a call to this address reaches.
    pub fn callee(&self, memory: &Memory, address: u64) -> Result<Symbol> {
        let symbol_at = |address| match memory.origin(address) {
            Some(Origin::Opaque(symbol)) => Ok(symbol),
            _ => Err(Stop::undefined("the callee is not a function")),
        };
        let symbol = symbol_at(address)?;
        self.choices.get(&symbol).map_or(Ok(symbol), |&choice| symbol_at(choice))
    }

    fn follow_aliases(&self, module: &Module, mut symbol: Symbol) -> Result<u64> {
        let mut total = 0i64;
        for _ in module.symbols() {
            let SymbolKind::Alias { target, offset } = module[symbol].kind else {
                return Ok(self.address(symbol).wrapping_add_signed(total));
            };
            (symbol, total) = (target, total.wrapping_add(offset));
        }
        Err(Stop::undefined("an alias leads back to itself").at(module[symbol].position))
    }

    fn write(&self, piece: &Piece, address: u64, memory: &mut Memory) -> Result<()> {
        let place = |place| match place {
            Place::Symbol(symbol) => self.address(symbol),
            Place::Label(label) => self.label_address(label),
        };
        let number = match *piece {
            Piece::Bytes(ref bytes) => return memory.write(address, bytes),
            Piece::Zeros(length) => return memory.fill(address, &Datum::known(0), length),
            Piece::Address { target, offset } => place(target).wrapping_add_signed(offset),
            Piece::StackMaps => return memory.fill(address, &Datum::known(0), piece.size()),
            Piece::Distance { to, from, offset, .. } => {
                place(to).wrapping_sub(place(from)).wrapping_add_signed(offset)
            }
        };
        memory.write(address, &number.to_le_bytes()[..size(piece) as usize])
    }
}

fn allocate(module: &Module, symbol: Symbol, memory: &mut Memory) -> Result<u64> {
    let declaration = &module[symbol];
    match &declaration.kind {
        _ if declaration.linkage == Linkage::WeakImport => Ok(0),
        SymbolKind::Data(data) if declaration.linkage != Linkage::Import => {
            let total = data.pieces.iter().map(size).fold(0, u64::saturating_add);
            memory.allocate(total, declaration.align.into(), Origin::Data)
        }
        _ => memory.allocate(0, declaration.align.into(), Origin::Opaque(symbol)),
    }
}

fn size(piece: &Piece) -> u64 {
    match *piece {
        Piece::Bytes(ref bytes) => bytes.len() as u64,
        Piece::StackMaps => piece.size(),
        Piece::Zeros(length) => length,
        Piece::Address { .. } => 8,
        Piece::Distance { bytes, .. } => bytes.into(),
    }
}

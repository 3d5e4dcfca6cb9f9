//! Shows one function after each pass, as a web page that needs no other file.
//!
//! A [`Recorder`] is handed the function as the passes leave it, and makes a column of each form. The page
//! holds the columns as JSON, and the scripts in `page/` draw them. Nothing from the input is ever markup.

mod assembly;
mod code;
mod graph;
mod mach;
mod page;
mod source;
mod things;

pub use assembly::Assembled;
pub use page::{Heading, Stage};

use nilas_ir::Position;
use page::{Column, Node, Page};

pub struct Recorder<'a> {
    source: source::Source<'a>,
    things: things::Things,
    columns: Vec<Column>,
    graph: Vec<Node>,
    /// What the values and handlers of the last Mach are.
    mach: mach::Identities,
    code: code::Identities,
}

impl<'a> Recorder<'a> {
    /// For the function that starts at this position in the input.
    pub fn new(input: &'a str, start: Position) -> Recorder<'a> {
        let (things, columns, graph, mach, code) = Default::default();
        Recorder { source: source::Source::new(input, start), things, columns, graph, mach, code }
    }

    pub fn into_html(mut self, heading: Heading) -> String {
        self.columns.insert(0, self.source.column(&self.columns));
        let Recorder { things, columns, graph, code, .. } = self;
        Page { heading, things: things.into_list(), columns, graph, rules: code.into_rules() }.to_html()
    }
}
